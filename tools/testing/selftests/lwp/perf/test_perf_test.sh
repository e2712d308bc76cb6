#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "perf test lwp", on this machine and on each LWP processor.

# shellcheck source=tools/testing/selftests/lwp/lib.sh
. "$(dirname "$0")/../lib.sh"

# perf looks for its shell tests below the current directory.
cd "$TOP" || exit
PATH=$(dirname "$OUR_PERF"):$PATH

# usage: results LABEL COMMAND...
# Reports each case of a "perf test -vv". The cases of a shell test come before its own result.
results() {
	local label=$1
	shift

	"$@" 2>&1 </dev/null | awk -v label="$label" '
		function result(verdict, name, why) {
			print verdict " - " label ": " name (why ? " # SKIP " why : "")
			seen++
		}
		/ \[Success.*\]$/ { result("ok", $1); cases++; next }
		/ \[Skipped: .*\]$/ { result("ok", $1, substr($0, index($0, "[") + 10)); cases++; next }
		/ \[Failed\]$/ { result("not ok", $1); cases++; failed = 1; next }
		/: (Ok|Skip|FAILED!)/ {
			name = $0
			gsub(/^[ 0-9.]+: | *: (Ok|Skip|FAILED!).*/, "", name)
			if (/FAILED!/ && !failed)
				result("not ok", name)
			else if (!cases && /: Skip/)
				result(label == "host" ? "ok" : "not ok", name, "no LWP")
			else if (!cases)
				result("ok", name)
			cases = failed = 0
			next
		}
		failed || /^FAILED|^Round/ { print "# " $0 }
		END { if (!seen) result("not ok", "no test ran") }' | sed 's/\]$//' >&$tap
}

results host perf test -vv lwp

# The other processors get the tests whose outcome depends on the processor.
for model in "${MODELS[@]}"; do
	if [[ $model == full ]]; then
		chosen=("LWP decoder" "LWP aux" "LWP branch" "LWP in everyday" "LWP refusals")
	else
		chosen=("LWP aux samples" "LWP refusals")
	fi
	results "$model" guest --cpu "$model" --root perf test -vv "${chosen[@]}"
done
finish
