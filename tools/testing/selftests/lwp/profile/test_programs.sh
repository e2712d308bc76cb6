#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Real programs work as they do on the host, and LWP agrees with the core PMU about them.

# shellcheck source=tools/testing/selftests/lwp/profile/profiles.sh
. "$(dirname "$0")/profiles.sh"

MODELS=("${MODELS[0]}")

# Each job prints something that depends on all its work.
job_gzip() { seq 100000 | gzip -9 | cksum; }
job_xz() { seq 20000 | xz -1 | cksum; }
job_threaded_xz() { seq 40000 | xz -0 -T3 --block-size=32KiB | cksum; }
job_python3() { python3 -c 'print(sum(len(str(n ** 3)) for n in range(50000)))'; }
job_gcc() { echo 'int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }' | gcc -O1 -S -xc -o- -; }

profile_job() {
	perf record -c 100003 -e "$INSNS" -e instructions:u bash -c "$(declare -f "job_$1"); job_$1"
}

# usage: job_agrees JOB COMMAND
job_agrees() {
	local lwp core

	"job_$1" | cmp - expected && is_orderly || return
	read -r lwp core < <(samples comm,event | awk -v command="$2" '
		$1 == command { n[$2 ~ /^lwp/]++ } END { print n[1], n[0] }')
	between "$core" 100 1000000 "samples of instructions:u:" &&
		between "$lwp" $((core - core / 100 - 8)) $((core + core / 100 + 8)) "samples:"
}

record_gzip() { profile_job gzip; }
verify_gzip() { job_agrees gzip gzip; }

record_xz() { profile_job xz; }
verify_xz() { job_agrees xz xz; }

record_threaded_xz() { profile_job threaded_xz; }
verify_threaded_xz() {
	job_agrees threaded_xz xz &&
		between "$(samples comm,tid | sort -u | grep -c xz)" 2 4 threads:
}

record_python3() { profile_job python3; }
verify_python3() { job_agrees python3 python3 && samples ip,sym | grep -c _PyEval_EvalFrameDefault; }

record_gcc() { profile_job gcc; }
verify_gcc() { job_agrees gcc cc1; }

run_cases
