#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Call graphs of what real programs do, under a distribution's limits and without privilege.

# shellcheck source=tools/testing/selftests/lwp/callgraph/common.sh
. "$(dirname "$0")/common.sh"

SMALL=22
LARGE=200002

# usage: has NAME 'KIND FIELD...' VALUE
has() {
	local fields

	read -ra fields <<<"$2"
	equal "$2: $(row "$1" "${fields[@]}")" "$2: $3"
}

# usage: calls_of NAME KIND FIELD...
calls_of() { row "$@" | cut -d' ' -f1; }
cost_of() { row "$@" | cut -d' ' -f2; }

# usage: folds NAME PATTERN
folds() { [[ $1 == *.plain ]] || grep -- "$2" "$1.folded"; }

# What follows the jump is no part of the calls that it has left.
long_jumps() {
	is_whole "$1" && has "$1" "call long_jumps large" "5 $((5 * LARGE))" &&
		has "$1" "call leaps small" "5 $((5 * SMALL))" &&
		between "$(cost_of "$1" into passes)" $((5 * SMALL)) 20000
}

handler_jumps() {
	is_whole "$1" && has "$1" "call handler_jumps large" "5 $((5 * LARGE))" &&
		equal "$(calls_of "$1" call faults escapes)" 5 &&
		between "$(cost_of "$1" into faults)" $((5 * SMALL)) 20000
}

alarms() {
	is_whole "$1" && equal "$(calls_of "$1" into on_alarm)" 50 &&
		has "$1" "call on_alarm small" "50 $((50 * SMALL))" &&
		has "$1" "self large" $(($(calls_of "$1" into large) * LARGE))
}

marks() {
	is_whole "$1" && has "$1" "call marks small" "5 $((5 * SMALL))" &&
		has "$1" "call marks large" "5 $((5 * LARGE))" && has "$1" "line scenes.c:0" ""
}

protects() { is_whole protects && equal "$(calls_of protects call protects mprotect)" 4000; }

threads() {
	is_whole "$1" && equal "$(calls_of "$1" into works)" 8 &&
		has "$1" "call works large" "24 $((24 * LARGE))"
}

children() {
	is_whole "$1" && has "$1" "call children large" "3 $((3 * LARGE))" &&
		has "$1" "call execs small" "3 $((3 * SMALL))" &&
		has "$1" "call works large" "72 $((72 * LARGE))" &&
		between "$(cost_of "$1" call main children)" $((3 * LARGE)) $((4 * LARGE))
}

# The first call of each goes through the resolver, and none shows its stub.
library_calls() {
	is_whole "$1" && equal "$(calls_of "$1" call library_calls getppid)" 7 &&
		equal "$(calls_of "$1" call library_calls clock_gettime)" 7 &&
		grep -F '[vdso]' "$1.out" && ! grep @plt "$1.out"
}

deep() {
	is_whole "$1" && has "$1" "call descends descends" "199999 0" &&
		has "$1" "call deep descends" "1 $(($(row "$1" self descends) + 200000 * SMALL))" &&
		folds "$1" ";deep;descends;small $((200000 * SMALL))\$"
}

coroutines() {
	is_whole "$1" && has "$1" "call heavy large" "5 $((5 * LARGE))" &&
		has "$1" "call light small" "5 $((5 * SMALL))" &&
		between "$(cost_of "$1" into coroutines)" 100 20000 &&
		between "$(cost_of "$1" into yields)" 100 2000
}

crashes() { is_whole "$1" 139 && has "$1" "call crashes large" "1 $LARGE"; }

# Nothing waits for the reader then, so the 32-bit vDSO may be gone before it is read.
is_killed() {
	equal "$(<"$1.status")" 137 && has "$1" "call is_killed large" "1 $LARGE"
}

plugins() {
	is_whole plugins && has plugins "call run one" "4 808" && has plugins "call run two" "2 404"
}

deleted() {
	is_whole deleted && [[ ! -e doomed ]] && has deleted "into large" "1 $LARGE" &&
		table deleted $'line\tscenes.c:'
}

jit() {
	local name='compiled (version 1; hot)' cost=$((5000 * 106 + 5000 * 103))

	is_whole "$1" && ! grep 'several callers' "$1.log" &&
		equal "$(row "$1" self "$name")" $cost &&
		equal "$(row "$1" into "$name")" "10000 $cost" &&
		equal "$(cost_of "$1" into run_code)" $((cost + $(row "$1" self run_code))) &&
		folds "$1" ";run_code;compiled (version 1? hot) $cost\$"
}

jit_named_late() { is_whole late && has late "call run_code late" "3 $((3 * 106))"; }

# Each of the 20 calls ran 3 instructions more than the code that perf reads.
jit_shared() {
	is_whole jit_shared && equal "$(row jit_shared self shared)" $((20 * 106)) &&
		between "$(sed -n 's/.*off by up to \([0-9]*\) .*/\1/p' jit_shared.log)" 30 60
}

exceptions() {
	is_whole throws && has throws "call main after" "5 $((5 * LARGE))" &&
		equal "$(row throws call 'deep::passes(int)' cleanup)" "5 $((5 * SMALL))" &&
		between "$(cost_of throws into 'deep::passes(int)')" 1000 $((2 * LARGE))
}

aborts() { is_whole aborts && has aborts "call aborts small" "1 $SMALL"; }

has_gap() {
	equal "$(<hides.status)" 2 && table hides >/dev/null && grep 'The trace has gaps' hides.log
}

address_of() { nm "$PROGRAMS/scenes" | awk -v name="$1" '$3 == name { print "0x" $1 }'; }

stripped() {
	local name

	is_whole stripped || return
	for name in main long_jumps passes leaps small large; do
		equal "$name $(row stripped self "$(address_of $name)")" \
			"$name $(row long_jumps self $name)" || return
	done
	has stripped "call $(address_of long_jumps) $(address_of large)" "5 $((5 * LARGE))"
}

SCENES=(long_jumps handler_jumps alarms threads children library_calls deep coroutines crashes
	is_killed marks)

cp "$PROGRAMS/scenes" doomed
{
	for scene in "${SCENES[@]}"; do
		if [[ $scene == @(long_jumps|library_calls) ]]; then
			echo "$scene $PROGRAMS/scenes $scene"
		else
			echo "$scene $PROGRAMS/scenes.static $scene"
		fi
		echo "$scene.32.plain $PROGRAMS/scenes.32 $scene"
	done
	echo "plugins $PROGRAMS/scenes plugins $PROGRAMS/one.so $PROGRAMS/two.so"
	echo "deleted ./doomed deletes_itself doomed"
	echo "jit $PROGRAMS/scenes jit"
	echo "late $PROGRAMS/scenes jit_named_late"
	echo "aborts $PROGRAMS/scenes.static aborts"
	echo "protects $PROGRAMS/scenes.static protects"
	echo "hides $PROGRAMS/scenes.static hides"
	echo "throws $PROGRAMS/throws"
	echo "stripped $PROGRAMS/scenes.stripped long_jumps"
} | profile_all --cpus 3 --root "$WITH_DEFAULTS"
# Memory that perf has not set is then not zero by luck.
MALLOC_PERTURB_=85 profile_all <<<"jit.plain $PROGRAMS/scenes.static jit"
# On any other machine, perf might happen to read the code before it changes.
profile_all --reproducible <<<"jit_shared $PROGRAMS/scenes jit_shared"
sed -n 's|^pid: \(.*\)|/tmp/perf-\1.map|p' jit*.out late.out | xargs rm -f

for scene in "${SCENES[@]}"; do
	check "$scene" "$scene" "$scene"
	check "$scene, in 32 bits and without --folded" "$scene" "$scene.32.plain"
done
check "two libraries that take turns at one address" plugins
check "a program that deletes itself" deleted
check "JIT code that changes" jit jit
check "the same without --folded" jit jit.plain
check "JIT code that is named at the exit" jit_named_late
check "perf says how far the callers of changed code can be off" jit_shared
check "C++ exceptions" exceptions
check "stripped code is grouped by its entries" stripped
check "an aborted restartable sequence" aborts
check "no mapping is lost to a slow reader" protects
check "a program that stops LWP leaves a gap, which is an error" has_gap
finish
