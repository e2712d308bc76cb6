#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Machines on which the kernel must leave LWP off: by request, or for want of it on some CPU.

# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# Leaves the conformance program's output, the PMUs and the log in files.
# shellcheck disable=SC2016 # for the guest's shell
SURVEY='"$0" >tap; ls /sys/bus/event_source/devices >pmus; dmesg >log'

# usage: survey COMMANDS LWP-RUN-OPTION...
survey() {
	local first=$1
	shift

	rm -f tap pmus log
	guest --root "$@" sh -c "$first; $SURVEY" "$PROGRAMS/../arch/lwp-conformance"
}

is_off() {
	cat tap pmus
	grep -qx software pmus && ! grep -qx lwp pmus &&
		grep -q '^# CPU 0: .* XCR0 0' tap && ! grep -q 'XCR0 4' tap &&
		grep -q '^ok .* without LWP, an invalid opcode' tap && ! grep -q '^not ok' tap
}

logs_one_reason() {
	grep x86/lwp: log
	equal "$(grep -c x86/lwp: log)" 1
}

lwp_bits() {
	sed -n 's/^# CPU [0-9]*: LWP bit \(.\).*/\1/p' tap | xargs
}

survey : --cpus 2 --kernel-args nolwp
check "nolwp: no PMU, XCR0[62] is clear and the instructions are invalid" is_off
check "nolwp: the processors do have LWP" equal "$(lwp_bits)" "1 1"

for row in "1:0 1" "2:1 0" "3:0 0"; do
	setting=hide-lwp=${row%:*}
	survey : --cpus 2 --cpu "bulldozer,$setting"
	check "$setting: the CPUs' LWP bits are ${row#*:}" equal "$(lwp_bits)" "${row#*:}"
	check "$setting: the leaves still advertise LWP" \
		grep -q '^# CPUID 8000001C.00: 00000000 80032013 00010200 8000000' tap
	check "$setting: no PMU, XCR0[62] is clear and the instructions are invalid" is_off
	check "$setting: the log says why, once" logs_one_reason
done

# A task with LWP on could migrate to the newcomer, so it stays out or LWP goes.
is_uniform() {
	if [[ $(<online) == 0 ]]; then
		cat tap
		grep -q '^# CPU 0: .* XCR0 4' tap && ! grep -q '^not ok' tap
	else
		is_off
	fi
}

CPUS=/sys/devices/system/cpu
survey "exec 2>/dev/null; echo 1 >$CPUS/cpu1/online; cat $CPUS/online >online" \
	--cpus 2 --cpu bulldozer,hide-lwp=2 --kernel-args maxcpus=1
check "a CPU without LWP that comes late never runs beside CPUs with LWP on" is_uniform

finish
