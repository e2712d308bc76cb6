#!/bin/bash
# LWP stored recording of frame version 1, whole and damaged
# SPDX-License-Identifier: GPL-2.0

# shellcheck disable=SC2317 # run_cases calls them by name
# shellcheck source=tools/perf/tests/shell/lib/lwp.sh
. "$(dirname "$0")/lib/lwp.sh"

# Every later perf must read this file, so never record it again. It is of
# "perf test -w lwp", with each of five events both with and without the aux term.
STORED=$SHELL_DIR/lwp/version1.data
NR_AUX_SAMPLES=93

# Copies the file, and sets "frames" to the offsets of its frames.
copy_stored() {
	cat "$STORED" >perf.data
	mapfile -t frames < <(grep -obUaP '\x00LWP\x01' perf.data | cut -d : -f 1)
}

# usage: records_in FRAME-OFFSET...
records_in() {
	local offset sum=0

	for offset; do
		sum=$((sum + $(od -An -tu1 -j $((offset + 8)) -N 1 perf.data)))
	done
	echo "$sum"
}

# usage: overwrite OFFSET BYTES
overwrite() {
	printf '%b' "$2" | dd of=perf.data bs=1 seek="$1" conv=notrunc status=none
}

hex() { printf '%#x' "$1"; }

# usage: leaves NR-DECODED PATTERN
# That many samples come from frames, each of the whole file, and the warning matches.
leaves() {
	local fields=tid,time,period,ip

	perf script -i "$STORED" -F "$fields" --ns | sort >whole
	samples "$fields" --ns 2>warnings | sort >left
	equal "$(comm -13 whole left)" ""
	equal $(($(wc -l <left) - $(samples "$fields" --no-itrace 2>/dev/null | wc -l))) "$1"
	grep -E "$2" warnings || { cat warnings; false; }
}

test_whole() {
	copy_stored
	twins_agree comm,pid,tid,cpu,time,period,synth,addr,data_src,weight,ip,dso,brstack --ns
	equal "$(wc -l <decoded)" "$NR_AUX_SAMPLES"
	equal "$(records_in "${frames[@]}")" "$NR_AUX_SAMPLES"
}

test_dump() {
	perf report -i "$STORED" -D >dump
	equal "$(grep -cE '^\.  [0-9a-f]{8}:    [a-z_]+ id=' dump)" "$NR_AUX_SAMPLES"
	grep 'frame version=1 .* period=100003 cpu=0 pid=' dump
	grep 'marker id=255 .* ip=0x.* data1=0x7 data2=0x100000007 flags=0xaa' dump
	grep -E 'branch_retired id=3 .* next=0x[0-9a-f]+ taken predicted' dump
	grep 'dcache_miss id=4 .* latency=200 source=dram address=0x' dump
}

test_truncated_in_a_record() {
	local size

	copy_stored
	size=$((frames[5] + 64 + 13))
	truncate -s "$size" perf.data
	leaves "$(records_in "${frames[@]:0:5}")" "truncated at offset $(hex "$size")"
	grep "damaged at file offset $(hex $((frames[5] + 64)))" warnings
	says lwp/insn_retired/ samples event
}

test_truncated_anywhere() {
	local size

	copy_stored
	for ((size = frames[-1]; size > frames[1]; size -= 997)); do
		truncate -s "$size" perf.data
		samples ip >left 2>warnings
		[[ -s left ]]
		grep -q "truncated at offset $(hex "$size")" warnings
	done
}

# The header's data size is still 0, and nothing follows the data.
test_recorder_killed() {
	copy_stored
	truncate -s "$(od -An -tu8 -j 40 -N 16 perf.data | awk '{ print $1 + $2 }')" perf.data
	overwrite 48 '\0\0\0\0'
	leaves "$NR_AUX_SAMPLES" "truncated at offset"
}

test_truncated_pipe() {
	perf inject -i "$STORED" -o - >perf.data
	mapfile -t frames < <(grep -obUaP '\x00LWP\x01' perf.data | cut -d : -f 1)
	head -c $((frames[5] + 13)) perf.data | perf script -i - -F event >left 2>warnings
	equal "$(grep -c aux left)" "$(records_in "${frames[@]:0:5}")"
	grep "damaged at offset $(hex $((frames[5] - frames[0]))) of AUX area 0" warnings
}

test_damaged_frame() {
	copy_stored
	overwrite $((frames[5] + 1)) X
	leaves $((NR_AUX_SAMPLES - $(records_in "${frames[5]}"))) \
		"damaged at file offset $(hex "${frames[5]}"): no frame"
}

test_frame_of_an_unknown_event() {
	copy_stored
	overwrite $((frames[5] + 20)) X
	leaves $((NR_AUX_SAMPLES - $(records_in "${frames[5]}"))) \
		"damaged at file offset $(hex "${frames[5]}"): .*unknown event"
}

# The event behind the first PERF_RECORD_AUXTRACE loses its header.
test_damaged_event() {
	local end frame before=()

	copy_stored
	end=$((frames[0] + $(od -An -tu8 -j $((frames[0] - 40)) -N 8 perf.data)))
	for frame in "${frames[@]}"; do
		((frame >= end)) || before+=("$frame")
	done
	overwrite "$end" '\0\0\0\0\0\0\0\0'
	perf script -i perf.data -F event >left 2>warnings
	equal "$(grep -c aux left)" "$(records_in "${before[@]}")"
	grep "event at offset $(hex "$end") is damaged" warnings
}

test_unknown_record_id() {
	copy_stored
	overwrite $((frames[2] + 64)) '\x07'
	overwrite $((frames[5] + 64)) '\x80'
	leaves $((NR_AUX_SAMPLES - 2)) "Skipped 2 LWP records with an unknown id"
}

# Without the recorder's own count, which a damaged file may lack, the frames' is used.
test_loss_in_a_frame() {
	copy_stored
	overwrite $((frames[5] + 12)) '\x2a'
	leaves "$NR_AUX_SAMPLES" "aux/u lost 42 samples"
	says "Total Lost Samples: 42" perf report -i perf.data --stdio
}

test_newer_frame_version() {
	copy_stored
	overwrite $((frames[0] + 4)) '\x02'
	refuses "LWP frame version 2 at file offset $(hex "${frames[0]}").*newer perf" \
		perf report -i perf.data --stdio
}

run_cases
