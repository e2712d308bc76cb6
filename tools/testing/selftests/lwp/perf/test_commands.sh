#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf's everyday commands give a true answer, or say why they cannot.
# shellcheck disable=SC2016 # for other shells, and for perf probe

# shellcheck source=tools/testing/selftests/lwp/perf/habits.sh
. "$(dirname "$0")/habits.sh"

record_status_of_the_command() {
	local command crash=(sh -c 'kill -SEGV $$')

	ulimit -c 0
	mkfifo ctl
	for command in stat 'stat -I 100' 'stat --timeout 100000' 'stat --control fifo:ctl' \
		'stat record' 'record -B' 'trace -s'; do
		# shellcheck disable=SC2086 # it has several words
		echo "$(status_of perf $command "${crash[@]}") $(status_of perf $command sh -c 'exit 7')"
	done >statuses
	status_of perf stat -r 2 sh -c 'test -e second || { : >second; exit 7; }' >repeats
	status_of perf stat --timeout 100 sleep 1000 >timeout
	echo "$(status_of perf stat --pre false true) $(status_of perf stat --post false true)" >hooks
}
verify_status_of_the_command() {
	equal "$(uniq -c statuses | xargs)" "7 139 7" && equal "$(<repeats) $(<timeout)" "7 0" &&
		equal "$(<hooks)" "255 1"
}

# The pipe is full, so perf is stuck in printing the first interval until the command has ended.
record_last_interval() {
	mkfifo pipe
	{
		until [[ -e ended ]]; do sleep 0.1; done
		sleep 0.5
		tr -d '\0' >counts
	} <pipe &
	{
		dd if=/dev/zero of=pipe oflag=nonblock bs=4096 status=none || true
		perf stat -x, -I 10 -e "$INSNS" sh -c 'sleep 0.5; ../threads 1 50000000; : >ended' 2>&1
	} >pipe
	wait
}
verify_last_interval() {
	between "$(awk -F, '{ n += $2 } END { printf "%.0f", n }' counts)" 100000000 110000000
}

record_events_without_a_model() {
	local events=dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses,L1-dcache-prefetches

	perf stat -x ';' -o counts -e $events,node-loads,r1234,r1c2,r440,r10000c0,cpu/event=0xc0,inv/ true
	equal "$(status_of perf record -e dTLB-load-misses true)" 255
	equal "$(status_of perf record -e node-stores true)" 255
}
verify_events_without_a_model() {
	equal "$(grep -c '^<not supported>' counts)" 11 &&
		equal "$(grep -c 'no such event; perf-lwp' log)" 2
}

# usage: events_in_the_manual Exact | Modelled
events_in_the_manual() {
	sed -n "/^$1::/,/^\$/p" "$TOP/tools/perf/Documentation/perf-lwp.txt" |
		grep -oE '\b(r[0-9a-f]{2,}|(L1|LLC|stalled|cache|branch)-[a-z-]+|cycles)\b'
}

# Each runs alone, since there are more of them than counters.
record_events_of_the_manual() {
	local kind event

	for kind in Exact Modelled; do
		while read -r event; do
			perf stat -o $kind --append -e "$event" true
		done <"../$kind.list"
	done
}
verify_events_of_the_manual() {
	lacks 'not supported|Modelled' Exact && lacks 'not supported' Modelled &&
		sed -n 's/^# Modelled: \([^,]*\),.*/\1/p' Modelled | diff - ../Modelled.list &&
		(($(wc -l <../Exact.list) > 8 && $(wc -l <../Modelled.list) > 20))
}

record_plain_stat() {
	perf stat -o plain true
	perf stat -j -o json -d true
	perf stat -o lwp -e task-clock,lwp/insn_retired/,lwp/dcache_miss/ true
	perf stat record -e cycles,task-clock true
	perf stat -o ratios -x, --metric-only -e cycles,instructions,branches,branch-misses true
}
verify_plain_stat() {
	"$PERF" stat report 2>stored
	has '^# Modelled: cycles, stalled.*, branch-misses, and' plain && has 'insn per cycle' plain &&
		lacks 'Modelled.*instructions|GHz|branches.*/sec' plain &&
		lacks 'Modelled|GHz|"L1.*/sec' json &&
		has '^# Modelled: lwp/dcache_miss/, and' lwp && lacks /sec lwp &&
		has '^# Modelled: cycles, and' stored && lacks GHz stored &&
		has '^insn per cycle,.*of all branches,$' ratios && has '^[0-9.]+,[0-9.]+,$' ratios
}

record_raw_dump() {
	perf list --raw-dump | tr ' ' '\n' >names
	# Tracepoints take long to parse, and have no patterns.
	perf record --dry-run -e "$(grep -vE '^\w+:\w+$|^$' names | paste -sd ,)"
}
verify_raw_dump() { has '^lwp/insn_retired/$' names && has ^sched:sched_switch names; }

record_report_without_tips() { profile true; }
verify_report_without_tips() {
	"$PERF" report --stdio >shown && has Overhead shown && lacks 'tips.txt|\(\)' shown
}

record_trace() {
	perf trace -o calls dd if=/dev/zero of=/dev/null bs=123 count=3000 status=none
	perf stat -x, -o counts -e syscalls:sys_enter_write dd if=/dev/zero of=/dev/null count=7 status=none
}
verify_trace() {
	equal "$(grep -c ' write(.*count: 123) *= 123' calls)" 3000 && lacks LOST calls &&
		has 'openat.*filename: 0x[0-9a-f]{12}' calls &&
		equal "$(count_of syscalls:sys_enter_write)" 7
}

# How soon the profile comes depends on the host, so check for the priority that makes it soon.
record_top() {
	local busy top

	../threads 8 1000000000000 &
	busy=$!
	perf top --stdio >screens </dev/null &
	top=$!
	for _ in {1..120}; do
		grep -q '%.* spin' screens && break
		sleep 1
	done
	chrt -p $top
	kill -KILL $busy $top
}
verify_top() { has '%.* spin' screens && lacks 'Mapped keys' screens && has SCHED_RR expected; }

record_mem() { perf mem record -c 101 perf test -w lwp 1; }
verify_mem() { "$PERF" mem report --stdio >shown && has ' 200 +RAM hit.* lwp_miss' shown; }

record_uprobes() {
	perf probe -x ../threads -a 'spin rounds=%di:s64' -a 'middle%return $retval'
	perf record -e 'probe_threads:*' ../threads 3 4321
	perf probe -d '*'
}
verify_uprobes() {
	equal "$(samples trace | grep -oE '(rounds|arg1)=.*' | sort | uniq -c | xargs)" \
		"3 arg1=0x1 3 rounds=4321"
}

record_io_uring_and_numa() { printf text >file && ../features file; }
verify_io_uring_and_numa() { equal "$(<expected)" "text on node 0"; }

record_namespaces() {
	mkdir hidden
	profile --namespaces unshare -Urmpfn --mount-proc sh -c '
		mount -t tmpfs none hidden && : >hidden/file && echo $$ $(id -u) >ids &&
		stat -c %u ids >>ids && ../threads 1 1000000'
	equal "$(stat -c %u ids)" $UID
}
verify_namespaces() {
	equal "$(xargs <ids)" "1 0 0" && equal "$(ls hidden)" "" &&
		between "$(samples ip,sym | grep -c ' spin$')" $((2000000 / PERIOD)) $((2000000 / PERIOD + 1))
}

record_what_is_left_out() {
	local pattern command

	profile true
	: >script.py
	while IFS='|' read -r pattern command; do
		if eval "perf $command" >said 2>&1 </dev/null; then
			echo "perf $command succeeded"
		fi
		has "$pattern" said
	done <<-'END'
		no Python.*host's perf|script -s script.py
		no Python|script -g perl
		no Python|script -l
		no Python|script report flamegraph
		no Python|script flamegraph true
		host's perf for archive|archive
		cannot see cache lines.*perf mem|c2c record true
		cannot sample stores|mem -t store record true
		no BPF.*perf sched|record --off-cpu true
		no BPF|record -e cycles --filter 'ip > 0' true
		no BPF|stat --bpf-counters true
		no metrics|stat -M IPC true
		no metrics|stat --topdown true
		no kprobes.*perf probe -x|probe schedule
		no function tracer|ftrace true
		no LBR.*lwp/branch_retired/|record -b true
		no precise mode|record -e cycles:pp true
	END
}
verify_what_is_left_out() { lacks . expected; }

events_in_the_manual Exact >Exact.list
events_in_the_manual Modelled >Modelled.list
build threads.c threads
build features.c features
run_habits
finish
