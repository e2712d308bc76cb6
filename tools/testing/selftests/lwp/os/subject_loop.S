/* SPDX-License-Identifier: GPL-2.0 */
#include "subject.h"

#define YMM_NUMBERS	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

/* %rbx is the struct subject. Its vectors stay in the registers throughout. */
WORKLOAD subject_loop
	.irp	n, YMM_NUMBERS
	vmovdqu	SUBJECT_VECTORS_IN + 32 * \n(%rbx), %ymm\n
	.endr
1:	lwpval	$0, SUBJECT_ROUNDS(%rbx), %rbx
	incq	SUBJECT_ROUNDS(%rbx)
	cmpq	$0, SUBJECT_STOP(%rbx)
	je	1b
	.irp	n, YMM_NUMBERS
	vmovdqu	%ymm\n, SUBJECT_VECTORS_OUT + 32 * \n(%rbx)
	.endr
	ret

/* Only ever interrupts the loop, so %rbx is the same. */
WORKLOAD subject_handler
	vzeroall
	incq	SUBJECT_SIGNALS(%rbx)
	ret

	.section .note.GNU-stack, "", @progbits
