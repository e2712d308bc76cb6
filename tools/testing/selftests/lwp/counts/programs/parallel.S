/* SPDX-License-Identifier: GPL-2.0 */
/* Four children and four threads that change CPUs after every PARAMETER rounds of a loop. */
#include "freestanding.inc"

#define CLONE_AS_THREAD	0x10900		/* CLONE_THREAD | CLONE_SIGHAND | CLONE_VM */

/* No task uses the stack. */
.macro	spawn flags
	repeat	4
	sys	__NR_clone, $\flags
	test	%eax, %eax
	jz	work
	again
.endm

	spawn	SIGCHLD
	spawn	CLONE_AS_THREAD
	repeat	4
	sys	__NR_wait4, $-1
	again
	exit

work:	repeat	8
	mov	%ebp, %eax
	and	$3, %eax
	lea	cpu_masks(, AX, 8), %eax
	sys	__NR_sched_setaffinity, $0, $8, %eax
	mov	$PARAMETER, %ecx
1:	lock incl shared
	mov	$2f, %eax
	jmp	*AX
2:	jmp	3f
3:	loop	1b
	again
	exit

	.data
cpu_masks:
	.quad	3, 6, 12, 9
shared:	.long	0
