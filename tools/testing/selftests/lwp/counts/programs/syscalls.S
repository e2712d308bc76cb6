/* SPDX-License-Identifier: GPL-2.0 */
/* System calls, some of which switch tasks. */
#include "freestanding.inc"

#define GETPID_32 20

	repeat	100
	sys	__NR_getpid
	sys	__NR_sched_yield
	sys	-1
	mov	$GETPID_32, %eax
	int	$0x80
	again

	repeat	10
	sys	__NR_nanosleep, $nap
	again
	exit

	.data
nap:	WORD	0, 100000
