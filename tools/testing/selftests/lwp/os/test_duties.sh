#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the kernel owes a program that runs its own control block, on every model.

# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# All but "cost", which needs the steadier machine of test_switch_cost.sh.
read -ra topics < <(sed -n 's/\<cost\>//; s/^TOPICS :=//p' "$TOP/tools/testing/selftests/lwp/os/Makefile")

for model in "${MODELS[@]}"; do
	guest_tap "$model" --cpu "$model" --cpus 2 --root "$PROGRAMS/lwp-os" "${topics[@]}"
done

finish
