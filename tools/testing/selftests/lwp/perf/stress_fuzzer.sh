#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Fuzzes perf's LWP decoder under ASan and UBSan, for a quarter of DURATION or FUZZ_SECONDS.

# shellcheck source=tools/testing/selftests/lwp/lib.sh
. "$(dirname "$0")/../lib.sh"

SECONDS_TO_RUN=${FUZZ_SECONDS:-$((${DURATION:-120} / 4 + 1))}
STORED=$TOP/tools/perf/tests/shell/lwp/version1.data

build() {
	clang -g -O1 -Wall -Wextra -Werror -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all -I"$TOP/build/src/linux/tools/include" -o fuzzer \
		"$TOP/tools/perf/tests/lwp-fuzzer.c" "$TOP/tools/perf/util/lwp/decoder.c"
}

# Real frames to start from.
make_corpus() {
	local offset

	mkdir corpus
	grep -obUaP '\x00LWP\x01' "$STORED" | cut -d : -f 1 | while read -r offset; do
		tail -c +$((offset + 1)) "$STORED" | head -c 512 >"corpus/$offset"
	done
}

fuzz() {
	./fuzzer -seed="${SEED:-1}" -max_total_time="$SECONDS_TO_RUN" -max_len=4096 corpus 2>log ||
		{ tail -n 40 log; return 1; }
	tail -n 2 log | diagnose
}

if [[ -e $(clang -print-file-name=libclang_rt.fuzzer-x86_64.a 2>/dev/null) ]]; then
	make_corpus
	check "the fuzzer builds" build
	check "$SECONDS_TO_RUN s of fuzzing find nothing" fuzz
else
	skip "fuzzing" "no clang with libFuzzer"
fi
finish
