#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf record loses nothing by default, tells the true share if it does, and writes whole files.

# shellcheck source=tools/testing/selftests/lwp/perf/habits.sh
. "$(dirname "$0")/habits.sh"

# usage: spin_has SAMPLES SLACK [FILE...]
spin_has() {
	local file files=("${@:3}")

	between "$(for file in "${files[@]:-perf.data}"; do
		DATA=$file samples ip,sym --hide-call-graph -f
	done | grep -c ' spin$')" $(($1 - $2)) $(($1 + $2)) samples
}

nothing_lost() { "$PERF" report --stats >stats && has SAMPLE stats && lacks LOST stats; }

# Each of these writes several times what its buffer holds. Some periods end outside spin.
record_stacks_of_64_threads() {
	perf record -B -e $INSNS -c 20011 --call-graph dwarf ../threads 64 1000000
}
verify_stacks_of_64_threads() { nothing_lost && spin_has $((64 * 2000000 / 20011)) 128; }

record_5000_threads() { perf record -B -e $INSNS -c $PERIOD ../threads 5000 50000; }
verify_5000_threads() { nothing_lost && spin_has $((5000 * 100000 / PERIOD)) 10000; }

record_default_rates() {
	perf record -B -o stacks.data -e $INSNS --call-graph dwarf true
	perf record -B -o cycles.data true
	perf record -B -o plain.data -e $INSNS true
	perf record -B -o asked.data -F 4000 --call-graph dwarf true
}
verify_default_rates() {
	equal "$(for file in {stacks,cycles,plain,asked}.data; do
		"$PERF" evlist -F -i "$file" | sed -n '1s/.*sample_freq=//p'
	done | xargs)" "1000 1000 4000 4000"
}

# head keeps its data on the stack, so these samples need more than one compressed record.
record_end_of_compressed_data() {
	local n

	for n in 9 10 11; do
		perf record -z -o $n.data -e syscalls:sys_enter_write --call-graph dwarf,12000 \
			head -c $((n * 8192)) /dev/urandom >/dev/null
	done
}
verify_end_of_compressed_data() {
	local file

	for file in *.data; do
		"$PERF" report -i "$file" --stats
	done >stats
	equal "$(grep -cE ' EXIT events: +1 ' stats)" 3
}

record_inject_into_compressed_data() {
	profile -z ../threads 1 1000000
	perf record -z -o aux.data -e lwp/insn_retired,aux/ -c $PERIOD ../threads 1 1000000
}
verify_inject_into_compressed_data() {
	"$PERF" inject -b -i perf.data -o ids.data && "$PERF" buildid-list -i ids.data >ids &&
		has "^$(readelf -n ../threads | sed -n 's/.*Build ID: //p') .*/threads" ids &&
		"$PERF" inject --itrace --strip -i aux.data -o plain.data &&
		PERF=$STOCK_PERF spin_has $((2 * (2000000 / PERIOD))) 2 ids.data plain.data
}

# A sample with a call chain costs several thousand instructions, which must not count.
record_short_periods_in_the_kernel() {
	perf record -B -e instructions -c 10000 --call-graph dwarf ../threads 1 1000000
	perf record -B -o fastest.data -F max true
	perf record -B -o misses.data -e branch-misses -c 100 true
	perf record -B -o user.data -e instructions:u -c 1000 true
	equal "$(status_of perf record -o refused.data -e instructions -c 1000 true)" 255
}
verify_short_periods_in_the_kernel() { spin_has 215 45 && has "too short.*add ':u'" log; }

# Without the kernel's build id, a reader on the host would take the host's kernel for it.
record_build_ids_of_compressed_data() { perf record -z -e instructions -c 10007 true; }
verify_build_ids_of_compressed_data() {
	"$PERF" buildid-list >ids && has '^[0-9a-f]+ \[kernel.kallsyms\]' ids
}

# The reader is stopped while the program runs, so the area keeps only the first records.
record_share_of_lost_samples() {
	# shellcheck disable=SC2016 # for that shell
	perf record -e lwp/branch_retired,aux/ -c 1 -m ,4M \
		sh -c 'kill -STOP $PPID; ../threads 1 500000; kill -CONT $PPID'
}
verify_share_of_lost_samples() {
	local kept lost warning option

	"$PERF" report --stats >stats 2>/dev/null
	kept=$(awk '/SAMPLE events/ { n = $3 } END { print n }' stats)
	lost=$(awk '/LOST_SAMPLES events/ { n = $3 } END { print n }' stats)
	between $((kept + lost)) 500000 700000 && between "$lost" 300000 600000 || return
	warning=$(awk -v kept="$kept" -v lost="$lost" 'BEGIN {
		printf "lost %d samples, %.2f%% of %d.", lost, 100 * lost / (kept + lost), kept + lost }')

	for option in --itrace --itrace=b --itrace=l64; do
		"$PERF" report --stdio $option 2>>log >/dev/null
	done
	equal "$(grep -o 'lost .*%.*' log | uniq -c | xargs)" "4 $warning"
}

# A file is named by the hundredth of a second. At 1K each, several end within one.
record_many_switched_outputs() {
	perf record -B -N --synth=no -e "$INSNS" -c $PERIOD -m 256 --no-buffering \
		--switch-output=1K ../threads 1 5000000
}
verify_many_switched_outputs() {
	local files=(perf.data.*)

	((${#files[@]} > 5)) && equal "$(grep -c 'Dump perf.data' log)" ${#files[@]}
}

# Options that change how the file is written, or what a sample holds
aux_options() {
	cat <<-'END'
		--aio
		--aio=4 -z --sample-cpu --switch-events
		--aio -o - >perf.data
		-z -o - >perf.data
		--switch-output=100K --aio
		--switch-output=100K -z
		-r 1 --no-buffering --affinity=cpu
		--mmap-flush 1M --timestamp-filename --timestamp-boundary
		-R -s -d -W -T -P --sample-identifier --transaction --running-time
		--no-timestamp --no-period --all-user --user-callchains
		-k realtime --namespaces --buildid-mmap --num-thread-synthesize 2
		-D 0-1000000 --synth=no -e sched:sched_switch
	END
}

record_aux_with_other_options() {
	local options n=0

	aux_options | while read -r options; do
		mkdir $((++n))
		(cd $n && eval "perf record -B -e lwp/insn_retired,aux/ -c $PERIOD -m 64,64 $options \
			../../threads 1 10000000")
	done
}
verify_aux_with_other_options() {
	local options n=0

	aux_options | while read -r options; do
		spin_has $((20000000 / PERIOD)) 1 $((++n))/perf.data* || { echo "with $options"; exit 1; }
	done
}

record_aux_refuses_the_rest() {
	local option

	for option in --tail-synthesize --no-samples --overwrite --threads -I --all-kernel; do
		status_of perf record -e lwp/insn_retired,aux/ $option true
	done
}
verify_aux_refuses_the_rest() {
	lacks '^0' expected && equal "$(grep -ciE 'aux (term|area|records)|only user mode' log)" 7
}

build threads.c threads
run_habits
finish
