#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The stress program, on the kernel that checks itself. The machines share DURATION.

LWP_MODELS=${LWP_MODELS:-full bulldozer sloppy}
# shellcheck source=tools/testing/selftests/lwp/driver_lib/cases.sh
. "$(dirname "$0")/../driver_lib/cases.sh"

KERNEL=${STRESS_KERNEL:-$TOP/build/libexec/lwp/vmlinux-stress}
read -ra CPU_COUNTS <<<"${LWP_CPUS:-1 2 4}"
seconds=$(((DURATION - 1) / (${#MODELS[@]} * ${#CPU_COUNTS[@]}) + 1))
GUEST_SECONDS=$((seconds + 400))

for model in "${MODELS[@]}"; do
	for cpus in "${CPU_COUNTS[@]}"; do
		echo "# DURATION=$seconds SEED=$SEED LWP_MODELS=$model LWP_CPUS=$cpus"
		# Each machine has choices of its own, which are the same when it runs alone.
		choices=$(cksum <<<"$SEED $model $cpus" | cut -d' ' -f1)
		guest_tap "$model, $cpus CPUs" --cpu "$model,seed=$choices" --cpus "$cpus" --root \
			--kernel "$KERNEL" --kernel-args "panic_on_warn=1 kasan.fault=panic" \
			env DURATION="$seconds" SEED="$choices" LWP_SKID="$(skid_of "$model")" \
			PROGRAMS="$PROGRAMS" "$PROGRAMS/chaos"
	done
done
finish
