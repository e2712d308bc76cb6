# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests that source this use its variables

# shellcheck source=tools/testing/selftests/lwp/driver_lib/cases.sh
. "$(dirname "${BASH_SOURCE[0]}")/../driver_lib/cases.sh"

COLLECT=$TOP/build/bin/lwp-collect
SAMPLES=$TOP/build/samples

# usage: contains TEXT PART
contains() {
	[[ $1 == *"$2"* ]] || { printf 'expected "%s" in:\n%s\n' "$2" "$1"; false; }
}

# usage: exits STATUS PART COMMAND...
# COMMAND must exit with STATUS, and print PART on one of its streams.
exits() {
	local status=$1 part=$2 output
	shift 2

	output=$("$@" 2>&1)
	equal "status $?" "status $status" && contains "$output" "$part" && return
	echo "$output"
	false
}

# usage: has_profile FILE 'COMMAND SYMBOL SAMPLES'...
# Stock perf must find these work_* functions and no others, each within two samples.
has_profile() {
	local file=$1 rows row command symbol samples
	shift

	rows=$("$STOCK_PERF" report -i "$file" --stdio -q -F sample,comm,sym --sort comm,sym 2>&1) ||
		{ echo "$rows"; return 1; }
	echo "$rows"
	equal "$(grep -c ' work_' <<<"$rows")" $# || return
	for row; do
		read -r command symbol samples <<<"$row"
		between "$(awk -v c="$command" -v s="$symbol" '$2 == c && $4 == s { print $1 }' \
			<<<"$rows")" $((samples - 2)) $((samples + 2)) "$row:" || return
	done
}
