#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lwp-run notices by itself that the machine hangs, and takes no long run for that.

# shellcheck source=tools/testing/selftests/lwp/launcher/common.sh
. "$(dirname "$0")/common.sh"

guest sleep 155 &
sleeper=$!

timeout --signal=KILL 300 "$LWP_RUN" "$PROBE" spin $FOR_EVER >started 2>errors &
watcher=$!
eventually test -s started
kill -STOP "$(pgrep -P "$(pgrep -P $watcher)")"
wait $watcher
check "a machine that hangs ends the run" equal "$?" 125
check "the hang is explained" grep 'does not respond' errors

wait $sleeper
check "a command that is only quiet goes on" equal "$?" 0

finish
