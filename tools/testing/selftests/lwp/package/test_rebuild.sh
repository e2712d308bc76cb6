#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What make rebuilds after an edit. The steps are stand-ins that only note that they ran.

# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

readonly KERNEL_FILE=arch/x86/include/asm/lwp.h PERF_FILE=tools/perf/builtin-lwp.c
readonly QEMU_FILE=qemu/target/i386/tcg/lwp/meter.c

mkdir checkout
(cd "$TOP" && cp -r --parents Makefile scripts patches configs $KERNEL_FILE $PERF_FILE \
	$QEMU_FILE arch/x86/include/uapi kernel/guest tools/lwp/elfutils_search.c "$OLDPWD/checkout")
cd checkout || exit

# The pauses are longer than a tick of the clock that stamps files.
cat >scripts/step <<'END'
#!/bin/bash
case $1 in
kernel) product=build/libexec/lwp/vmlinux ;;
qemu) product=build/libexec/lwp/qemu-system-x86_64 ;;
perf) product=build/bin/perf ;;
*) exit 0 ;;
esac
echo "$1"
sleep 0.02
[[ ! $EDITED ]] || touch "$EDITED"
sleep 0.02
install -D /dev/null $product
END

# usage: rebuilds "STEP..."
rebuilds() {
	sleep 0.02
	equal "$(make -s -o packages kernel perf qemu | sort | xargs)" "$1"
}

# usage: after_edit FILE "STEP..."
after_edit() {
	touch "$1" && rebuilds "$2" && rebuilds ''
}

# usage: after_edit_during STEP FILE
after_edit_during() {
	touch "$2" && equal "$(EDITED=$2 make -s -o packages "$1")" "$1" &&
		rebuilds "$1" && rebuilds ''
}

after_removal() {
	rm "$1" && rebuilds "kernel perf" && rebuilds ''
}

unset LINUX_SRC QEMU_SRC
check "the first make builds all three trees" rebuilds "kernel perf qemu"
check "the second builds nothing" rebuilds ''
check "an edit of the kernel rebuilds it alone" after_edit $KERNEL_FILE kernel
check "so does one of perf" after_edit $PERF_FILE perf
check "and one of QEMU" after_edit $QEMU_FILE qemu
check "an edit while the kernel builds is not missed" after_edit_during kernel $KERNEL_FILE
check "nor while perf does" after_edit_during perf $PERF_FILE
check "nor while QEMU does" after_edit_during qemu $QEMU_FILE
check "nor is the removal of a patch" after_removal patches/linux/0016-*
finish
