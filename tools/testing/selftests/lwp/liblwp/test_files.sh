#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lwp-collect on the host, under ASan and UBSan, with a stored segment of version 1.
#
# The program behind segment-v1.lwp.gz had a ring of 32 slots. It offered the values
# 1 to 30 at a period of 10, inserted markers 0 to 34, and died of SIGKILL unflushed.

# shellcheck source=tools/testing/selftests/lwp/liblwp/common.sh
. "$(dirname "$0")/common.sh"

BUILD_ID=00112233445566778899aabbccddeeff00112233
NAME_OFFSET=128
RING_OFFSET=$((1 << 20))

collect() { "$PROGRAMS/lwp-collect" "$@"; }
fixture() { gzip -dc "$SUITE_DIR/segment-v1.lwp.gz" >"$1"; }
poke() { printf %b "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none; }
json() { python3 -c "import json, sys; rows = [json.loads(x) for x in sys.stdin]; print($1)"; }

export LWP_DIR=$SCRATCH/segments
mkdir -m 700 "$LWP_DIR"
fixture 'a b.lwp'

as_json() {
	collect -f json 'a b.lwp' >out || return
	equal "$(json '*(r["data1"] for r in rows if r["type"] == "record")' <out)" \
		"10 20 30 $(seq -s ' ' 0 27)" &&
	equal "$(json 'rows[0]["name"], rows[1]["build_id"], rows[1]["path"], rows[-2]["data2"],
		       rows[-1]["records"]' <out)" \
		"fixture $BUILD_ID /tmp/fixture/fixture 0x1122334455667788 7"
}
check "version 1 reads as JSON lines" as_json

as_text() {
	collect --format ' TEXT' 'a b.lwp' >out 2>errors &&
	equal "$(cut -d ' ' -f 3 out | uniq -c | xargs)" "1 thread 2 mapping 3 value 28 marker 1 lost" &&
	contains "$(<errors)" "7 records were lost"
}
check "version 1 reads as text, and its loss is reported" as_text

as_perf_data() {
	collect 'a b.lwp' && collect 'a b.lwp' && cmp perf.data perf.data.old || return
	equal "$(stat -c %a perf.data)" 600 &&
	contains "$("$1" report --stdio 2>&1)" "Total Lost Samples: 7" &&
	equal "$("$1" script -F comm,period,event,ip,dso 2>/dev/null | awk '{ print $1, $2, $3, $5 }' |
		 uniq -c | xargs)" \
		"3 fixture 10 lwp/value/: (/tmp/fixture/fixture) 28 fixture 1 lwp/marker/: (/tmp/fixture/fixture)" &&
	contains "$("$1" buildid-list 2>&1)" "$BUILD_ID /tmp/fixture/fixture"
}
check "stock perf reads its samples, names, build-id and loss" as_perf_data "$STOCK_PERF"
check "so does this project's perf" as_perf_data "$OUR_PERF"

# Marker 5, as PERF_SAMPLE_RAW: the size, then struct lwp_payload.
check "a marker's operands are the sample's raw data" contains "$(od -An -v -tx4 perf.data | xargs)" \
	"00000014 00000005 00000001 55667788 11223344"

odd_name() {
	fixture odd.lwp
	poke odd.lwp $NAME_OFFSET '"\\\n\033\xff\xc3\xa9%n\0'
	equal "$(collect -f json odd.lwp | json 'ascii(rows[0]["name"])')" \
		"'\"\\\\\\n\\x1b\\ufffd\\xe9%n'" &&
	contains "$(collect -l odd.lwp)" $'"\\\\\\x0a\\x1b\\xff\xc3\xa9%n'
}
check "any bytes in a name stay one line of text or JSON" odd_name

damaged() {
	fixture bad.lwp
	poke bad.lwp $((RING_OFFSET + 5 * 32)) '\x63'
	echo text >other.lwp
	exits 1 "bad.lwp: skipped 1 damaged record" collect -f text -o out other.lwp bad.lwp &&
	equal "$(grep -c ip= out)" 30 || return
	truncate -s $((RING_OFFSET + 4 * 32 + 1)) bad.lwp
	exits 1 "truncated" collect -o bad.data bad.lwp &&
	equal "$("$STOCK_PERF" script -i bad.data -F ip 2>/dev/null | wc -l)" 4
}
check "damage gives a message, and the sound records" damaged

scrambled() {
	local areas=(12 128 1024 4096 "$RING_OFFSET") round format

	RANDOM=${SEED:-1}
	for round in {1..12}; do
		fixture "scrambled$round.lwp"
		for _ in {1..6}; do
			poke "scrambled$round.lwp" $((areas[RANDOM % 5] + RANDOM % 100)) \
				"\\x$(printf %x $((RANDOM % 256)))"
		done
	done
	for format in perf text json; do
		ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99 \
			exits 1 "of 12 threads" collect -f $format -o out scrambled*.lwp || return
	done
	json 'len(rows)' <out
}
check "scrambled segments do no harm" scrambled

list_and_clean() {
	mkdir "$LWP_DIR/run.killed"
	fixture "$LWP_DIR/7-7-1.lwp"
	fixture "$LWP_DIR/run.killed/70-70-1.lwp"
	echo mine >"$LWP_DIR/notes"
	touch -d yesterday "$LWP_DIR/8-8-1.lwp.new"
	touch "$LWP_DIR/9-9-1.lwp.new"
	equal "$(collect --list | awk '{ print $3, $4, $5, $7 }' | xargs)" \
		"STATE UNREAD MISSED NAME cut-off 31 7 fixture cut-off 31 7 fixture" &&
	equal "$(collect -l -f json 7 | json '[r["path"] for r in rows]')" "['$LWP_DIR/7-7-1.lwp']" &&
	exits 0 "removed 3" collect --clean &&
	equal "$(cd "$LWP_DIR" && echo *)" "9-9-1.lwp.new notes"
}
check "--list shows segments, and --clean removes only stale ones" list_and_clean

refusals() {
	exits 1 "not an LWP segment; to run a program, put --" collect "$PROGRAMS/app" &&
	exits 1 "No such file" collect missing.lwp &&
	exits 1 "process 1 has no segments" collect 1 &&
	exits 1 "no segments in $LWP_DIR" collect &&
	exits 1 "No space left" collect -f text -o /dev/full 'a b.lwp' &&
	exits 2 "unknown format 'xml'" collect -f xml &&
	exits 2 "unknown event 'cycles'" collect -e cycles -- true &&
	exits 2 "from 1 to 33554432, not '34M'" collect -c 34M -- true &&
	exits 2 "not '-1'" collect -e value:-1 -- true &&
	exits 2 "not '1G'" collect -m 1G -- true &&
	exits 2 "need a command" collect -c 5 &&
	exits 2 "a command must follow" collect -- &&
	exits 2 "choose one" collect --list --clean &&
	exits 2 "needs a file" collect -o - &&
	exits 1 "statically linked, so it takes no preloaded library; use: perf record" \
		collect -- "$PROGRAMS/app_static" &&
	PATH=$PROGRAMS exits 1 "statically linked" collect -- app_static &&
	LWP_PART=bulldozer exits 1 "has no dcache_miss" collect -e LWP/Dcache_Miss/ -- true &&
	exits 1 "shortest period for insn_retired is 16, not 3" collect -c 3 -- true &&
	exits 1 "smallest ring is 1024 bytes" collect -m 100 -- true
}
check "each refusal names its cause" refusals

finish
