#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What a context switch does for tasks that do not use LWP, as the MSR tracepoints show it.

# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

cat >trace.sh <<'END'
set -e
cd /sys/kernel/tracing
for event in msr/read_msr msr/write_msr; do
	echo 'msr == 0xc0000105 || msr == 0xc0000106' >events/$event/filter
done
echo 0 >tracing_on
echo msr:read_msr msr:write_msr sched:sched_switch >set_event
exec 3<>/dev/ptmx
echo 1 >tracing_on
for i in {1..100}; do
	read -rt 0.002 -u 3 || :
done
echo 0 >tracing_on
cat trace
END

count() { grep -c " $1" trace; }

within() {
	echo "$1 is not from $2 to $3"
	(($2 <= $1 && $1 <= $3))
}

guest --root bash trace.sh >trace
switches=$(count sched_switch:)
check "the trace has context switches" within "$switches" 100 10000
check "a switch reads LWP_CBADDR at most once" within "$(count 'read_msr: c0000106')" 1 "$switches"
check "and does nothing else with LWP's MSRs" \
	equal "$(count 'read_msr: c0000105') $(count write_msr:)" "0 0"

guest --root --kernel-args nolwp bash trace.sh >trace
check "nolwp: the trace has context switches" within "$(count sched_switch:)" 100 10000
check "nolwp: a switch leaves LWP's MSRs alone" equal "$(count '[a-z]*_msr:')" 0

finish
