#!/bin/bash
# LWP branch traces
# SPDX-License-Identifier: GPL-2.0

# shellcheck disable=SC2317 # run_cases calls them by name
# shellcheck source=tools/perf/tests/shell/lib/lwp.sh
. "$(dirname "$0")/lib/lwp.sh"

TRACE=(-e "lwp/branch_retired,aux/u" -c 1)

can_trace() {
	[[ $(<"$LWP_SYSFS/caps/min_period") == 1 ]]
}

# Prints "FROM TO" for each taken branch, from the event's own samples.
taken_branches() {
	samples addr,ip | awk '$1 != 0 { print $2, $1 }'
}

# usage: stacks N
# Prints each stack on a line, oldest branch first, as "FROM TO FROM TO...".
stacks() {
	samples brstack --itrace="l$1" | awk -F '[ /]+' '{
		for (i = NF; i > 0; i--) {
			if ($i ~ /^0x/ && $(i + 1) ~ /^0x/)
				printf "%s %s ", substr($i, 3), substr($(i + 1), 3)
		}
		print ""
	}'
}

test_single_branches() {
	record -o perf.data -e lwp/branch_retired,aux/u -c "$PERIOD" -d "${WORKLOAD[@]}"
	taken_branches >expected
	samples ip,addr --itrace=b | awk '{ print $1, $3 }' | diff expected - | head
	samples flags,ip,sym,addr --itrace=b | grep -c 'jcc.* lwp_spin => .* lwp_spin'
}

test_calls_and_returns() {
	needs can_trace
	record -o perf.data "${TRACE[@]}" --filter "filter lwp_mark @ $PERF" "${WORKLOAD[@]}" 1
	equal "$(samples flags,ip --itrace=cr | awk '{ print $1 }' | uniq -c | xargs)" \
		"8 call 1 return"
	equal "$(samples flags,ip --itrace=r | awk '{ print $1 }')" return
	refuses "needs every branch.*has a filter" perf script -i perf.data --itrace=l8
}

test_stacks() {
	needs can_trace
	record -o perf.data "${TRACE[@]}" -d /bin/true
	taken_branches >expected
	stacks 13 >actual

	# The stacks are the whole trace, and only the last may be short.
	awk '{ for (i = 1; i < NF; i += 2) print $i, $(i + 1) }' actual | diff expected - | head
	equal "$(sed '$d' actual | awk '{ print NF / 2 }' | sort -u)" 13
}

# A buffer of one page makes many gaps. Each must end a stack.
test_stacks_end_at_gaps() {
	needs can_trace
	record -o perf.data "${TRACE[@]}" -m ,1 "$PERF" --version
	perf report -i perf.data -D | awk '
		$3 == "frame" && $6 != epoch { if (taken) print taken; taken = 0; epoch = $6 }
		$3 == "branch_retired" && $9 == "taken" { taken++ }
		END { if (taken) print taken }' >runs
	between "$(wc -l <runs)" 2 1000000

	awk '{ for (n = $1; n > 0; n -= 50) print n < 50 ? n : 50 }' runs >expected
	stacks 50 | awk '{ print NF / 2 }' | diff expected - | head
}

test_stacks_need_period_1() {
	record -o perf.data -e lwp/branch_retired,aux/u -c "$PERIOD" /bin/true
	refuses "has a period other than 1.*-c 1" perf script -i perf.data --itrace=l64
	refuses "has a period other than 1" perf inject -i perf.data --itrace=l64 -o injected.data
}

skip_without_lwp
run_cases
