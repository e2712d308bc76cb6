/* SPDX-License-Identifier: GPL-2.0 */
/* Assembler macros for the functions of work.h. */
#include "work.h"

#ifdef __x86_64__
#define ROUNDS %rdi
#else
#define ROUNDS %eax
#endif

.macro	label name
	.globl	\name
\name:
.endm

.macro	function name
	.text
	.type	\name, @function
	label	\name
	.cfi_startproc
.endm

.macro	end_function name
	.cfi_endproc
	.size	\name, . - \name
.endm

.macro	work_function name
	function \name
1:	.rept	ROUND - 2
	nop
	.endr
	dec	ROUNDS
	jnz	1b
	ret
	end_function \name
.endm
