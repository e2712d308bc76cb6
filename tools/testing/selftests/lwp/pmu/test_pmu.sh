#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The lwp PMU through perf_event_open(2).

# shellcheck source=tools/testing/selftests/lwp/driver_lib/cases.sh
. "$(dirname "$0")/../driver_lib/cases.sh"

read -ra names <<<"${LWP_CASES-}"
for model in "${MODELS[@]}"; do
	LWP_SKID=$(skid_of "$model") \
		guest_tap "$model" --cpu "$model" --cpus 2 --root "$PROGRAMS/pmu" "${names[@]}"
done
finish
