# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion of lwp-run and lwp-collect, for the bash-completion package.

_lwp_words() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# usage: _lwp_command OPTIONS-WITH-A-VALUE NEEDS-DASHES
# If the cursor is in the command to run, completes that as if it stood alone.
_lwp_command() {
	local i

	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--) _command_offset $((i + 1)); return 0 ;;
		=) ((i++)) ;;
		-*) [[ " $1 " == *" ${COMP_WORDS[i]} "* && ${COMP_WORDS[i + 1]} != = ]] && ((i++)) ;;
		*) $2 || { _command_offset "$i"; return 0; } ;;
		esac
	done
	return 1
}

_lwp_run() {
	local cur prev

	_lwp_command "--cpu --cpus --memory --log --kernel --kernel-args" false && return
	_init_completion -s || return
	case $prev in
	--cpu) _lwp_words "full bulldozer excavator 4700s sloppy none" ;;
	--log | --kernel) _filedir ;;
	--cpus | --memory | --kernel-args) ;;
	*)
		if [[ $cur == -* ]]; then
			_lwp_words "$(_parse_help "$1") --version"
		else
			_command_offset "$COMP_CWORD"
		fi
		;;
	esac
}

_lwp_collect() {
	local cur prev

	_lwp_command "" true && return
	_init_completion -s || return
	case $prev in
	-f | --format) _lwp_words "perf text json" ;;
	-e | --event)
		_lwp_words "insn_retired branch_retired dcache_miss cpu_clocks ref_clocks value marker"
		;;
	-c | --count | -m | --ring) ;;
	-d | --dir) _filedir -d ;;
	*)
		if [[ $cur == -* ]]; then
			_lwp_words "$(_parse_help "$1") --version"
		else
			_filedir
		fi
		;;
	esac
}

complete -F _lwp_run lwp-run
complete -F _lwp_collect lwp-collect
