#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each model is what its name promises.

# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

for model in "${MODELS[@]}"; do
	export LWP_MODEL=$model
	topics=(parts msrs estimates)
	if [[ $model == full || $model == sloppy ]]; then
		topics+=(liberties)
	else
		guest_tap "$model, nolwp" --cpu "$model" --kernel-args nolwp "$PROGRAMS/lwp-models" parts
	fi
	guest_tap "$model" --cpu "$model" --cpus 2 --root --kernel-args msr.allow_writes=on \
		"$PROGRAMS/lwp-models" "${topics[@]}"
done

finish
