/* SPDX-License-Identifier: GPL-2.0 */
/* Instructions that lie across a page boundary, at every offset. */
#include "freestanding.inc"

.macro	straddle instruction:vararg
	.irp	before, 1, 2, 3, 4
	jmp	1f
	.balign	PAGE
	.skip	PAGE - 2 - \before
1:	nop
	nop
	\instruction
2:
	.endr
.endm

	repeat	40
	straddle mov $0x12345678, %eax
	straddle {disp32} jz 2f
	straddle {disp32} jnz 2f
	straddle call leaf
	again
	exit

leaf:	ret
