#!/bin/bash
# LWP aux recordings in each command
# SPDX-License-Identifier: GPL-2.0

# shellcheck disable=SC2317 # run_cases calls them by name
# shellcheck source=tools/perf/tests/shell/lib/lwp.sh
. "$(dirname "$0")/lib/lwp.sh"

AUX=lwp/insn_retired,aux/u
SPIN_SAMPLES=$((4 * 300001 / PERIOD))

# usage: spin_samples PERF-REPORT-OPTION...
spin_samples() {
	perf report --stdio -n --sort symbol "$@" | awk '$4 == "lwp_spin" { print $2 }'
}

# usage: spin_is_right PERF-REPORT-OPTION...
spin_is_right() {
	between "$(spin_samples "$@")" $((SPIN_SAMPLES - 20)) $((SPIN_SAMPLES + 20))
}

# usage: stats_of TYPE
# Adds up what the events have of this record type.
stats_of() {
	perf report -i perf.data --stats |
		awk -v type="$1" '/^lwp.* stats:/ { n = 1 } n && $1 == type { sum += $3 }
			END { print sum + 0 }'
}

test_report_annotate_and_diff() {
	record -o ordinary.data -e lwp/insn_retired/u -c "$PERIOD" "${WORKLOAD[@]}"
	record -o perf.data -e "$AUX" -c "$PERIOD" "${WORKLOAD[@]}"
	spin_is_right -i perf.data

	# The same columns, with none for call chains.
	equal "$(perf report -i perf.data --stdio | awk '/Overhead/ { $1 = $1; print }')" \
		"# Overhead Command Shared Object Symbol"

	perf annotate -i perf.data --stdio -s lwp_spin >annotated
	equal "$(awk '$1 > 30 && $1 < 37 { print $4 }' annotated | xargs)" "dec test jne"

	# Baseline and difference are on one line only if perf diff pairs the events.
	perf diff --sort symbol ordinary.data perf.data |
		grep -E '% +[-+][0-2]\.[0-9]+% .* lwp_spin'
	perf inject -i perf.data -o - | perf diff --sort symbol ordinary.data - |
		grep -E '% .* lwp_spin'
}

test_pipe() {
	record -o - -e "$AUX" -c "$PERIOD" "${WORKLOAD[@]}" >piped
	# shellcheck disable=SC2002 # it has to be a pipe
	cat piped | spin_is_right -i -
	equal "$(perf script -i - <piped | grep -c ' lwp_spin+0x')" "$(spin_samples -i piped)"
	equal "$(perf inject --itrace -i - <piped | spin_samples -i -)" "$(spin_samples -i piped)"
}

test_inject() {
	record -o perf.data -e "$AUX" -e lwp/marker,aux,period=1/u -c "$PERIOD" "${WORKLOAD[@]}"
	perf inject --itrace --strip -i perf.data -o injected.data
	perf script -i perf.data --ns >before
	perf script -i injected.data --ns --no-itrace | diff before - | head
	spin_is_right -i injected.data --no-itrace
}

test_groups() {
	record -o perf.data -e task-clock:u -e "{lwp/branch_retired/u,$AUX}" -c "$PERIOD" \
		-e lwp/marker,period=1/u "$PERF" --version
	perf evlist -i perf.data -g | grep -F "{lwp/branch_retired/u,$AUX}"
	samples event | grep -c "$AUX"
}

test_snapshot() {
	record -o perf.data -e "$AUX" -c "$PERIOD" -m ,4 --snapshot=e --per-thread \
		"${WORKLOAD[@]}" 1000000
	samples ip,sym >decoded 2>warnings
	equal "$(<warnings)" ""

	# 16 KiB hold 512 records, less the frames' heads and the oldest frame.
	between "$(wc -l <decoded)" 200 510
	grep -q lwp_miss decoded
}

test_snapshots_do_not_overlap() {
	mkfifo control ack
	# shellcheck disable=SC2016
	record -o perf.data -e lwp/marker,aux/u -c 1 -S --control fifo:control,ack bash -c '
		for _ in 1 2; do
			"$@" 1
			echo snapshot >control; read -r <ack
			echo ping >control; read -r <ack
		done
		"$@" 1' - "${WORKLOAD[@]}"
	equal "$(samples synth | wc -l)" 16
}

# The twin's buffer is large enough, so it says how many samples there were.
test_loss() {
	local lost

	# shellcheck disable=SC2016
	perf record --no-buildid --no-bpf-event -o perf.data -m 128,1 -c "$PERIOD" \
		-e lwp/insn_retired/u -e "$AUX" \
		bash -c 'kill -STOP $PPID; "$@"; kill -CONT $PPID; "$@"' - "${WORKLOAD[@]}" 2>log
	lost=$(stats_of LOST_SAMPLES)
	between "$lost" $((SPIN_SAMPLES - 128)) 100000
	samples event >events 2>warnings
	equal $(($(grep -c aux events) + lost)) "$(grep -vc aux events)"

	grep "$AUX lost $lost samples" log
	grep "$AUX lost $lost samples" warnings
	says "Lost [0-9]+ samples of $AUX" perf script -i perf.data --itrace=e
}

skip_without_lwp
run_cases
