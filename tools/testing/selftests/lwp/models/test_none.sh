#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The machine without LWP.

# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# shellcheck disable=SC2016 # for the guest's shell
LWP_MODEL=none guest_tap none --cpu none sh -c '
	ls /sys/bus/event_source/devices >pmus
	perf stat -e lwp/insn_retired/ true 2>complaint
	echo $? >status
	"$0/lwp-models" parts && "$0/../arch/lwp-conformance"' "$PROGRAMS"

names_missing_event() {
	cat complaint
	(($(<status))) && grep -qiE "(cannot|unable to) find PMU.*lwp|no lwp PMU" complaint
}

check "there is a core PMU and no lwp PMU" equal "$(grep -xE 'cpu|lwp' pmus)" cpu
check "perf says that the event is missing" names_missing_event

finish
