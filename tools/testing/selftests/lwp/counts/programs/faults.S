/* SPDX-License-Identifier: GPL-2.0 */
/* Instructions that fault in the middle of a block, and restart or are skipped. */
#include "freestanding.inc"

.macro	forbidden instruction:vararg
	sys	__NR_mprotect, $guarded, $PAGE, $PROT_NONE
	mov	$guarded - 3, %edi
	mov	$6, %ecx
	\instruction
	nop
	nop
.endm

	handle	SIGSEGV, allow
	handle	SIGFPE, mend_divisor
	handle	SIGILL, skip_ud2

	repeat	25
	forbidden incl guarded + 8
	forbidden rep stosb
	movl	$leaf, guarded
	forbidden call *guarded

	movl	$0, divisor
	xor	%edx, %edx
	divl	divisor
	nop
	ud2
	nop

	/* The kernel mends this one without a signal. */
	imul	$PAGE, %ebp, %eax
	incl	untouched(AX)
	again
	exit

leaf:	ret
allow:	sys	__NR_mprotect, $guarded, $PAGE, $PROT_RW
	ret
mend_divisor:
	incl	divisor
	ret
skip_ud2:
	addl	$2, SAVED_IP
	ret

	.bss
	.balign	PAGE
divisor:
	.skip	PAGE
guarded:
	.skip	PAGE
untouched:
	.skip	26 * PAGE
