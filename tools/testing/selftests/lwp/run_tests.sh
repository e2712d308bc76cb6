#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: run_tests.sh [SUITE | SUITE/NAME]...
# Runs SUITE/test_NAME.sh, by default all of them, and adds up their TAP results.
# With TEST_KIND=stress it runs SUITE/stress_NAME.sh instead.

set -uo pipefail
shopt -s nullglob
cd "$(dirname "$0")" || exit

prefix=${TEST_KIND:-test}_
tests=()
(($#)) || tests=(*/"$prefix"*.sh)
for name; do
	if [[ $name == */?* ]]; then
		chosen=("${name%%/*}/$prefix${name#*/}".s[h])
	else
		chosen=("${name%/}/$prefix"*.sh)
	fi
	if ((!${#chosen[@]})); then
		echo "error: no test '$name'. There are:" */"$prefix"*.sh |
			sed "s|/$prefix|/|g; s/\.sh//g" >&2
		exit 2
	fi
	tests+=("${chosen[@]}")
done

logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

# Not through awk: Debian's holds its input back, and so would show no progress.
for test in "${tests[@]}"; do
	echo "# $test"
	SECONDS=0
	"./$test" </dev/null 2>&1 | tee "$logs/one" | grep --line-buffered -avx '# finished'
	grep -qax '# finished' "$logs/one" || echo "not ok - $test stopped early"
	echo "# $test took $SECONDS s"
done | tee "$logs/all"

awk '
	/^ok .*# SKIP/ { skipped++; next }
	/^ok / { passed++ }
	/^not ok / { failures = failures $0 "\n"; failed++ }
	END {
		printf "\n%s%s%d passed, %d failed", failed ? "# Failures:\n" : "", failures, passed, failed
		print skipped ? ", " skipped " skipped" : ""
		exit failed || !passed
	}' "$logs/all"
