/* SPDX-License-Identifier: GPL-2.0 */
/* What an emulator treats apart: long blocks, atomics, far transfers, changing code. */
#include "freestanding.inc"

	/* QEMU's 32-bit far call drops the upper half of the stack pointer. */
	mov	$stack + PAGE, %esp
	sys	__NR_mprotect, $patched, $PAGE, $PROT_RWX

	repeat	5
	.rept	700
	inc	%eax
	.endr
	pause
	rdtsc
	mfence
	lock incl words
	lock incl words + 1
	xchg	%eax, words + 5
	fld1
	fstp	%st
	pxor	%xmm0, %xmm0
	mov	%ds, %eax
	mov	%eax, %ds
	mov	%cs, far_pointer + 4
	lcall	*far_pointer
	call	patched
	again
	exit

far_leaf:
	lretl

	.balign	PAGE
patched:
	nop
	incb	1f + 1
	nop
1:	mov	$0, %al
	ret

	.data
	.balign	64
words:	.skip	16
far_pointer:
	.long	far_leaf, 0

	.lcomm	stack, PAGE
