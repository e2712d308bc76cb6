/* SPDX-License-Identifier: GPL-2.0 */
/* A 32-bit program for tasks to exec. */
#include <asm/unistd.h>

#include "work.inc"

	work_function work

	function _start
	mov	$2000, ROUNDS
	call	work
	xor	%ebx, %ebx
	mov	$__NR_exit, %eax
	int	$0x80
	end_function _start
