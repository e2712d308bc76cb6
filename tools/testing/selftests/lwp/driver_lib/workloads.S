/* SPDX-License-Identifier: GPL-2.0 */
/* See workloads.h. */
#include <asm/unistd.h>

#include "work.inc"
#include "workloads.h"

#define PR_TASK_PERF_EVENTS_DISABLE	31
#define PR_TASK_PERF_EVENTS_ENABLE	32

	work_function work_a
	work_function work_b

	function measure
	push	%rbp
	mov	%rsp, %rbp
	mov	%rdi, %r8
	mov	$PR_TASK_PERF_EVENTS_ENABLE, %edi
	mov	$__NR_prctl, %eax
	syscall
.Lm0:	mov	%rsi, %rdi
.Lm1:	call	*%r8
.Lm2:	mov	$PR_TASK_PERF_EVENTS_DISABLE, %edi
.Lm3:	mov	$__NR_prctl, %eax
	syscall
	pop	%rbp
	ret
	end_function measure

	function branch_mix
1:	test	%rdi, %rdi
.Lb0:	jz	1b
.Lb1:	call	.Lb2
2:	lea	.Lb4(%rip), %rax
.Lb3:	call	*%rax
.Lb5:	jmp	3f
.Lb2:	ret
.Lb4:	ret
3:	lea	4f(%rip), %rax
.Lb6:	jmp	*%rax
	ud2
4:	dec	%rdi
.Lb7:	jnz	1b
	ret
	end_function branch_mix

	.data
	label	measure_steps
	.quad	.Lm0, .Lm1, .Lm2, .Lm3
	label	branch_sites
	.quad	.Lb0, 0, .Lb1, .Lb2, .Lb2, 2b, .Lb3, .Lb4
	.quad	.Lb4, .Lb5, .Lb5, 3b, .Lb6, 4b, .Lb7, 1b

	function coin_flips
	mov	$1, %eax
	movabs	$6364136223846793005, %rdx
1:	imul	%rdx, %rax
	inc	%rax
	label	coin_flip
	js	2f
	nop
2:	dec	%rdi
	jnz	1b
	ret
	end_function coin_flips

	function walk
	lea	walked(%rip), %rsi
	mov	walk_stride(%rip), %rdx
	mov	walk_size(%rip), %rcx
	dec	%rcx
	xor	%eax, %eax
	label	walk_load
	mov	(%rsi, %rax), %r8
	add	%rdx, %rax
	and	%rcx, %rax
	dec	%rdi
	jnz	walk_load
	ret
	end_function walk

.macro	payload_function name, instruction
	function \name
1:	mov	%rdi, %rax
	not	%rax
	label	\name\()_site
	\instruction $PAYLOAD_FLAGS, %edi, %rax
	dec	%rdi
	jnz	1b
	ret
	end_function \name
.endm

	payload_function values, lwpval
	payload_function markers, lwpins

	.bss
	.balign	4096
	label	walked
	.skip	WALKED_SIZE
	label	walk_stride
	.skip	8
	label	walk_size
	.skip	8
