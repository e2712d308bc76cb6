#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The driver's KUnit tests. They need no LWP, so they run on the machine without.

# shellcheck source=tools/testing/selftests/lwp/lib.sh
. "$(dirname "$0")/../lib.sh"

guest --cpu none --root --kernel-args kunit.enable=1 dmesg --notime >results

check "the suite passes" grep -x 'ok [0-9]* amd_lwp' results
sed -nE 's/^ +((not )?ok) [0-9]+ /\1 - /p; s/^ +(# .*FAILED.*|Expected .*)/# \1/p' results >&$tap
finish
