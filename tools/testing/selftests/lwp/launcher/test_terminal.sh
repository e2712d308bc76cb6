#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lwp-run under an interactive shell, in tmux.
# shellcheck disable=SC2016 # the shell in the terminal expands these

# shellcheck source=tools/testing/selftests/lwp/launcher/common.sh
. "$(dirname "$0")/common.sh"

terminal() { tmux -S "$SCRATCH/tmux" -f /dev/null "$@"; }
screen() { terminal capture-pane -p; }
is_shown() { screen | grep -E -- "$1" >/dev/null; }
shows() { eventually is_shown "$1" || { screen; false; }; }
press() { terminal send-keys "$@"; }
enter() { press -l "$1" && press Enter; }
host_prompt() { shows '^host [0-9]+>$'; }

# Clears the screen and has the host's shell run a command.
run() {
	enter 'clear; echo clear""ed'
	shows '^cleared' >/dev/null
	enter "$1"
}

modes_are_restored() {
	host_prompt || return
	run 'echo "modes $(stty -g)"'
	shows "^modes $(<modes)\$"
}

trap 'terminal kill-server; rm -rf "$SCRATCH"' EXIT
# Unlike bash, dash does not repair the terminal after a command.
terminal new-session -d -x 150 -y 40 env "PATH=${LWP_RUN%/*}:$PROGRAMS:$PATH" SHELL=/bin/bash \
	"HOME=$SCRATCH" 'PS1=host $?>' dash -i
run 'stty -g >modes'

run 'lwp-run'
shows '[#$]$' >/dev/null
enter 'PS1="guest>"; test -t 0 -a -t 1 -a -t 2 && uname -r >/dev/tty'
check "a shell, on a terminal" shows '^6\..*-lwp'
enter 'probe spin 1000000000000'
shows '^spinning' >/dev/null
press C-z
check "Ctrl-Z stops a job of the guest's shell" shows 'Stopped +probe'
enter 'clear; fg'
shows '^probe spin' >/dev/null
press C-c
enter 'echo "status $?"'
check "Ctrl-C ends that job and not the shell" shows '^status 130'
terminal resize-window -x 160 -y 33
enter 'until stty size | grep "^33"; do sleep 0.1; done'
check "a resize" shows '^33 160'
enter 'stty sane && read -rsp "secret""?" word && echo "<${#word}>"'
shows '^secret\?' >/dev/null
enter hidden
check "input without echo" shows '^secret\?<6>'
enter 'clear; perf top -e cpu-clock'
check "perf top" shows 'Overhead +Shared'
press q
shows '^guest>' >/dev/null
enter 'exit 7'
check "the shell's exit status" shows '^host 7>'
check "the modes are restored after a shell" modes_are_restored

run 'lwp-run sh -c "echo reading; wc"'
shows '^reading' >/dev/null
press one Enter twx BSpace o Enter C-d
check "line editing and end of file" shows '^ +2 +2 +8$'

run 'lwp-run perf record -e lwp/insn_retired/ -c 1000003 probe spin 1000000000000'
shows '^spinning' >/dev/null
press C-z
check "Ctrl-Z stops lwp-run" shows 'Stopped'
run fg
shows '^lwp-run perf' >/dev/null
sleep 1
press C-c
host_prompt >/dev/null
check "Ctrl-C leaves a complete perf.data" in_profile perf.data spin_for

run 'lwp-run perf report'
check "perf report's browser" shows '% +probe +probe +\[\.\] spin_for'
press h
check "the browser takes keys" shows 'Zoom into current DSO'
kill -TERM "$(pgrep -P "$(terminal display-message -p '#{pane_pid}')")"
check "the modes are restored after SIGTERM" modes_are_restored

run 'lwp-run sh -c "stty raw -echo; kill -KILL \$\$"'
check "the modes are restored after a crash" modes_are_restored

run 'lwp-run echo back""ground & wait'
check "a run in the background" shows '^background$'

finish
