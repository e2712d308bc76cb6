#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What LWP adds to a context switch between tasks that do not use it.

# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# Enough to read LWP_CBADDR and to see that there is nothing to save or restore.
MOST_INSTRUCTIONS=10

# A switch takes a few instructions more or less with what else the kernel has pending.
machine=(--root --reproducible)

# usage: cost CIRCUMSTANCES [LWP-RUN OPTION...]
cost() {
	guest "${machine[@]}" "${@:2}" "$PROGRAMS/lwp-os" cost |
		sed -n "s/^# instructions per switch $1: //p"
}

idle=$(cost "before use")
patched_out=$(cost "without LWP" --kernel-args nolwp)

adds_little() {
	echo "$idle instructions, and $patched_out with nolwp"
	((0 < patched_out && patched_out < idle && idle <= patched_out + MOST_INSTRUCTIONS))
}

check "a switch costs a few instructions more, which nolwp removes" adds_little
for model in "${MODELS[@]}"; do
	guest_tap "$model" --cpu "$model" "${machine[@]}" "$PROGRAMS/lwp-os" cost
done

finish
