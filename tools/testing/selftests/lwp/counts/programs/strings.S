/* SPDX-License-Identifier: GPL-2.0 */
/* String instructions that run out, end early, run backwards or do not repeat. */
#include "freestanding.inc"

.macro	string count, instruction:vararg
	mov	$text, %esi
	mov	$zeros + 16, %edi
	mov	$\count, %ecx
	\instruction
.endm

	xor	%eax, %eax
	repeat	60
	string	0, rep movsb
	string	1, rep movsl
	string	4, repe cmpsb
	string	9, repe cmpsb
	string	9, repne cmpsb
	string	9, repne scasb
	string	9, repe scasb
	string	9, stosb
	std
	string	3, rep stosl
	cld
	again
	exit

	.data
text:	.byte	0, 0, 0, 0, 0, 1, 1, 1, 1
	.lcomm	zeros, 64
