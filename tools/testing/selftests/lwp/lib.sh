# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests that source this use its variables
# For tests: TAP output, a scratch directory to work in, and the LWP machine.

set -uo pipefail

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../../.." && pwd)
SUITE_DIR=$(cd "$(dirname "$0")" && pwd)
PROGRAMS=$TOP/build/selftests/$(basename "$SUITE_DIR")
LWP_RUN=$TOP/build/bin/lwp-run
OUR_PERF=$TOP/build/bin/perf
STOCK_PERF=/usr/bin/perf
read -ra MODELS <<<"${LWP_MODELS:-full bulldozer excavator 4700s sloppy}"
GUEST_SECONDS=${GUEST_SECONDS:-300}
LOG_LINES_SHOWN=${LOG_LINES_SHOWN:-200}

SCRATCH=$(mktemp -d /tmp/lwp-test.XXXXXX)
trap 'rm -rf "$SCRATCH"' EXIT
cd "$SCRATCH" || exit
# perf's build-id cache and configuration must not be the user's.
export PERF_BUILDID_DIR=$SCRATCH/.debug PERF_CONFIG=/dev/null LC_ALL=C
# A make that a test runs is no part of the one that runs the tests.
unset MAKEFLAGS MAKELEVEL MFLAGS PREFIX DESTDIR

# Results go to a descriptor of their own, whatever a test does with its output.
exec {tap}>&1

pass() { echo "ok - $*" >&$tap; }
fail() { echo "not ok - $*" >&$tap; }
skip() { echo "ok - $1 # SKIP $2" >&$tap; }
diagnose() { sed 's/^/# /' >&$tap; }

# Every test ends with this, so that one which stops early is noticed.
finish() { echo "# finished" >&$tap; }

# usage: check NAME COMMAND...
# One test, passed if COMMAND succeeds. Its output is shown if not.
check() {
	local name=$1 output
	shift

	if output=$("$@" 2>&1); then
		pass "$name"
	else
		fail "$name"
		diagnose <<<"$output"
	fi
}

# usage: equal ACTUAL EXPECTED
equal() {
	[[ $1 == "$2" ]] || { printf 'got:      %s\nexpected: %s\n' "$1" "$2"; false; }
}

# usage: has_complaint LOG
# A test that provokes a call trace sets EXPECTED_TRACE to the message before it.
has_complaint() {
	awk -v expected="${EXPECTED_TRACE-}" '
		expected && index($0, expected) { excused = 1 }
		/Call Trace:/ && excused { excused = 0; next }
		/WARNING:|BUG:|Oops|Kernel panic|Call Trace:|NMI received for unknown/ { found = 1 }
		END { exit !found }' "$1"
}

# usage: guest [LWP-RUN OPTION...] COMMAND...
# lwp-run, except that a hang or a kernel complaint is a failed test, with the log.
guest() {
	local log status problem=''

	log=$(mktemp "$SCRATCH/guest-log.XXXXXX")
	timeout --foreground --kill-after=10 "$GUEST_SECONDS" "$LWP_RUN" --log "$log" "$@"
	status=$?

	((status == 125)) && problem="the machine failed"
	((status == 124 || (status == 137 && SECONDS >= GUEST_SECONDS))) && problem="the guest hung"
	has_complaint "$log" && problem="the kernel complained"
	if [[ $problem ]]; then
		fail "$problem: lwp-run $*"
		tail -n "$LOG_LINES_SHOWN" "$log" | diagnose
	fi
	return $status
}

# usage: guest_tap LABEL [LWP-RUN OPTION...] COMMAND...
# Runs a command that prints TAP, and reports its results under LABEL. A missing
# result or a failure that TAP does not explain is a failed test too.
guest_tap() {
	local label=$1 output status
	shift

	output=$(mktemp "$SCRATCH/tap.XXXXXX")
	guest "$@" >"$output" 2>&1 </dev/null
	status=$?
	awk -v label="$label" -v status=$status '
		/^1\.\.[0-9]+/ { planned += substr($1, 4); next }
		/^TAP version/ { next }
		/^not ok/ { failed++ }
		/^(not )?ok/ { seen++; sub(/ok( [0-9]+)?( -)? /, "ok - " label ": ") }
		{ print }
		END {
			if (!seen || seen != planned || (status && !failed))
				printf "not ok - %s: %d results of %d, exit status %d\n",
					label, seen, planned, status
		}' "$output" >&$tap
}
