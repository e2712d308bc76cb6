#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The conformance program, on every model that has LWP.

# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

for model in "${MODELS[@]}"; do
	guest_tap "$model" --cpu "$model" --cpus 2 "$PROGRAMS/lwp-conformance"
done

finish
