/* SPDX-License-Identifier: GPL-2.0 */
/* Jumps: taken and untaken, short and near, alone and after a compare. */
#include "freestanding.inc"

	repeat	200
	test	$1, %ebp
	jz	1f
	nop
1:	cmp	$90, %ebp
	{disp32} jb 2f
	nop
	nop
2:	stc
	jnc	_start
	jc	3f
3:	jmp	4f
	ud2
4:	{disp32} jmp 5f
	ud2
5:	mov	%ebp, %ecx
	and	$3, %ecx
	jecxz	6f
	nop
6:	again
	exit
