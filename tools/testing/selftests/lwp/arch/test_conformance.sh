#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The conformance program, on every model that has LWP. LWP_SEEDS lists more seeds for sloppy.

# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

for model in "${MODELS[@]}"; do
	guest_tap "$model" --cpu "$model" --cpus 2 "$PROGRAMS/lwp-conformance"
done

guest_tap "full, plain TCG" --cpu full,native=0 "$PROGRAMS/lwp-conformance"
guest_tap "full, reproducible" --reproducible "$PROGRAMS/lwp-conformance"

if [[ " ${MODELS[*]} " == *" sloppy "* ]]; then
	for seed in ${LWP_SEEDS:-2 3}; do
		guest_tap "sloppy, seed $seed" --cpu "sloppy,seed=$seed" "$PROGRAMS/lwp-conformance"
	done
fi

finish
