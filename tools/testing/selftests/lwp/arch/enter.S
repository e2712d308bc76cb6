/* SPDX-License-Identifier: GPL-2.0 */
/* A far call to far_target with the registers of "current", a struct machine. */

#define FLAGS	(current + 16 * 8)
#define DS	(current + 17 * 8)

.macro EACH_REGISTER operation
	.set	slot, current
	.irp	reg, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	.ifnc	\reg, rsp
	\operation %\reg
	.endif
	.set	slot, slot + 8
	.endr
.endm

.macro LOAD reg
	mov	slot, \reg
.endm

.macro STORE reg
	mov	\reg, slot
.endm

	.bss
	.balign	16
	/* 32-bit code needs a stack below 4 GiB. Signal frames land on it too. */
	.skip	65536
low_stack:
saved_rsp:
	.skip	8

	.text
	.globl	enter_code, leave_code
enter_code:
	.irp	reg, rbx, rbp, r12, r13, r14, r15
	push	%\reg
	.endr
	mov	%rsp, saved_rsp
	mov	$low_stack, %esp
	mov	DS, %ds
	push	FLAGS
	popf
	EACH_REGISTER LOAD
	lcall	*far_target
leave_code:
	mov	saved_rsp, %rsp
	EACH_REGISTER STORE
	pushf
	pop	FLAGS
	.irp	reg, r15, r14, r13, r12, rbp, rbx
	pop	%\reg
	.endr
	ret

	.section .note.GNU-stack, "", @progbits
