/* SPDX-License-Identifier: GPL-2.0 */
/* Direct and indirect calls and jumps, and every near return. */
#include "freestanding.inc"

	repeat	120
	call	plain
	mov	$prefixed, %eax
	call	*AX
	push	AX
	call	*pointer
	mov	%ebp, %eax
	and	$1, %eax
	jmp	*table(, AX, WORD_SIZE)
even:	mov	$odd, %eax
	jmp	*AX
odd:	mov	$3, %ecx
	call	recursive
	again
	exit

plain:	ret
prefixed:
	rep ret
popping:
	ret	$WORD_SIZE
recursive:
	dec	%ecx
	jz	1f
	call	recursive
1:	ret

	.data
pointer:
	WORD	popping
table:	WORD	even, odd
