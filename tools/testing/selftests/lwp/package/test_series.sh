#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The exported patches give the tree that we build, and checkpatch accepts them.

# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

linux=$TOP/build/src/linux

applies() {
	local patch

	for patch in series/*.patch; do
		(cd tree && git apply) <"$patch" || return
	done
}

# Apart from the files of the patches that only the guest takes.
matches_the_build() {
	local file

	while read -r file; do
		grep -qxF "+++ b/$file" "$TOP"/patches/linux/09*.patch ||
			cmp "tree/$file" "$linux/$file" || return
	done <"$linux/.lwp/laid"
}

check "exporting works" "$TOP/scripts/export-series" series
cp -r "$linux/.lwp/pristine" tree
cp "$linux/MAINTAINERS" tree
check "the series applies in order" applies
check "it gives the sources that are built" matches_the_build
check "it has nothing of the guest's" equal "$(grep -l '^Subject:.*guest:' series/*)" ""
for patch in series/*.patch; do
	options=(--root "$linux" --no-signoff --terse)
	# perf test takes a script's second line for its name. libFuzzer has no header.
	[[ $patch == *-perf-test-* ]] && options+=(--ignore "SPDX_LICENSE_TAG,AVOID_EXTERNS")
	check "checkpatch: ${patch#*/}" env GIT_DIR=/nonexistent \
		"$linux/scripts/checkpatch.pl" "${options[@]}" "$patch"
done

finish
