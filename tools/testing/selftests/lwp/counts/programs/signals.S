/* SPDX-License-Identifier: GPL-2.0 */
/* Work in signal handlers, reached by a system call and by a breakpoint. */
#include "freestanding.inc"

	handle	SIGUSR1, work
	handle	SIGTRAP, work

	repeat	20
	sys	__NR_getpid
	sys	__NR_kill, %eax, $SIGUSR1
	nop
	int3
	nop
	again
	exit

work:	mov	$37, %ecx
1:	nop
	loop	1b
	ret
