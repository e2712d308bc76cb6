/* SPDX-License-Identifier: GPL-2.0 */
/* Functions whose cost is known: ROUND instructions and one branch per round, then a RET. */
#ifndef WORK_H
#define WORK_H

#define ROUND 100

#ifdef __ASSEMBLER__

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

#else

#ifdef __x86_64__
typedef void work_t(unsigned long rounds);
#else
typedef void __attribute__((regparm(1))) work_t(unsigned long rounds);
#endif

#endif
#endif
