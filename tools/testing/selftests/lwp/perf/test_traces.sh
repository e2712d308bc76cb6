#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Traces of every branch: against single-stepping on this machine's processor, and at length.

# shellcheck source=tools/testing/selftests/lwp/driver_lib/cases.sh
. "$(dirname "$0")/../driver_lib/cases.sh"

COUNTS=$TOP/build/selftests/counts
WORKLOAD=$TOP/build/selftests/profile/workload
STEPPED=(branches.64 branches.32 calls.64 compiled.64 compiled.32 faults.64 signals.64)
# As perf-lwp(1) recommends.
TRACE=(perf record --quiet --no-buildid -e "lwp/branch_retired,aux/u" -c 1 -m ",64M")
LONG_ROUNDS=4000000

# Prints each branch and the instruction after it.
step_through() {
	"$COUNTS/oracle" "$COUNTS/$1" |
		awk 'from { print from, $1; from = "" } $2 ~ /conditional|indirect|relative/ { from = $1 }'
}

# usage: follows_the_steps PROGRAM
follows_the_steps() {
	step_through "$1" >"$1.steps" && [[ -s $1.steps ]] || return

	# Where a branch leads to a fault or a signal, the next step is not its target.
	if [[ $1 == faults.* || $1 == signals.* ]]; then
		"$OUR_PERF" script -i "$1.data" -F ip | tr -d ' ' | diff <(cut -d' ' -f1 "$1.steps") - | head
	else
		"$OUR_PERF" report -i "$1.data" -D |
			sed -nE 's/.* branch_retired .* ip=0x([^ ]*) .* next=0x([^ ]*).*/\1 \2/p' |
			diff "$1.steps" - | head
	fi
}

# usage: branches_in_work PERF-REPORT-OPTION...
# The file has 128 MB of records, twice what perf may allocate here.
branches_in_work() {
	(ulimit -d 64000 && "$OUR_PERF" report --stdio -n --sort symbol "$@") |
		awk '$4 == "work_1" { print $2 }'
}

# work_1 makes a branch for each round, and returns.
long_trace_is_whole() {
	equal "$(branches_in_work -i long.data)" $((LONG_ROUNDS + 1))
}

long_trace_is_whole_from_a_pipe() {
	equal "$("$OUR_PERF" inject -i long.data -o - | branches_in_work -i -)" $((LONG_ROUNDS + 1))
}

{
	for name in "${STEPPED[@]}"; do
		echo "${TRACE[*]} -o $name.data '$COUNTS/$name'"
	done
	echo "${TRACE[*]} -o long.data '$WORKLOAD' only $LONG_ROUNDS 1 >/dev/null"
} >record.sh
guest sh -e record.sh 2>&1 | diagnose

for name in "${STEPPED[@]}"; do
	check "$name: the trace equals single-stepping" follows_the_steps "$name"
done
check "a long trace loses nothing, and is read in bounded memory" long_trace_is_whole
check "the same from a pipe" long_trace_is_whole_from_a_pipe
finish
