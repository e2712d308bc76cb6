/* SPDX-License-Identifier: GPL-2.0 */
/* The LOOP family. A LOOP to itself retires every time, unlike a REP. */
#include "freestanding.inc"

	mov	$1000, %ecx
	loop	.

	repeat	30
	mov	$20, %ecx
1:	cmp	$5, %ecx
	loopne	1b
	mov	$20, %ecx
2:	test	$8, %ecx
	loope	2b
	mov	$1, %ecx
	loop	_start
	again
	exit
