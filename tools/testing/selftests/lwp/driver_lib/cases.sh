# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the scripts of counts/, pmu/, profile/ and stress/ share.
# LWP_CASES="NAME..." picks cases, as LWP_MODELS picks models.

# shellcheck source=tools/testing/selftests/lwp/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# usage: chosen NAME...
# Prints those of the cases that LWP_CASES asks for.
chosen() {
	local name

	for name; do
		[[ ${LWP_CASES-} && " $LWP_CASES " != *" $name "* ]] || echo "$name"
	done
}

# usage: skid_of MODEL
# How many occurrences late a record may be.
skid_of() {
	if [[ $1 == sloppy* ]]; then echo 2048; else echo 0; fi
}

# usage: between VALUE LOW HIGH [WHAT]
between() {
	[[ $1 =~ ^[0-9]+$ ]] && (($1 >= $2 && $1 <= $3)) && return
	echo "${4:-got} '$1', expected $2 to $3"
	false
}
