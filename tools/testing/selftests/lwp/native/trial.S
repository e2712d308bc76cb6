/* SPDX-License-Identifier: GPL-2.0 */
#include "trial.h"

#define REGS	rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
#define VECTORS	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

	.globl	trial_run, trial_end
	.comm	trial_state, STATE_VECTORS + 16 * 32, 32
	.lcomm	own_stack, 8
	.lcomm	entry, 8

trial_run:
	.irp	reg, rbx, rbp, r12, r13, r14, r15
	push	%\reg
	.endr
	mov	%rsp, own_stack
	mov	%rdi, entry
	ldmxcsr	trial_state + STATE_MXCSR
	push	trial_state + STATE_FLAGS
	popf
	.irp	n, VECTORS
	vmovdqu	trial_state + STATE_VECTORS + 32 * \n, %ymm\n
	.endr
	offset = STATE_REGS
	.irp	reg, REGS
	mov	trial_state + offset, %\reg
	offset = offset + 8
	.endr
	jmp	*entry

trial_end:
	offset = STATE_REGS
	.irp	reg, REGS
	mov	%\reg, trial_state + offset
	offset = offset + 8
	.endr
	mov	own_stack, %rsp
	pushf
	pop	trial_state + STATE_FLAGS
	stmxcsr	trial_state + STATE_MXCSR
	.irp	n, VECTORS
	vmovdqu	%ymm\n, trial_state + STATE_VECTORS + 32 * \n
	.endr
	vzeroupper
	.irp	reg, r15, r14, r13, r12, rbp, rbx
	pop	%\reg
	.endr
	ret

	.section .note.GNU-stack, "", @progbits
