#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The models are deterministic, and sloppy's liberties follow from its seed.

# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# usage: digests MODEL >FILE
digests() {
	guest --reproducible --cpu "$1" "$PROGRAMS/lwp-models" fingerprint | grep '^# digest'
}

# usage: differing FILE FILE COUNT
# Both have a digest for each of the five hardware events, and COUNT of them differ.
differing() {
	cat "$1" "$2"
	equal "$(wc -l <"$1") $(wc -l <"$2") $(grep -cvxFf "$1" "$2")" "5 5 $3"
}

digests full >full.a
digests full >full.b
check "full makes the same records in every run" differing full.a full.b 0

digests sloppy,seed=7 >seven.a
digests sloppy,seed=7 >seven.b
digests sloppy,seed=8 >eight
check "sloppy makes the same records from the same seed" differing seven.a seven.b 0
check "and other records from another" differing seven.a eight 5

finish
