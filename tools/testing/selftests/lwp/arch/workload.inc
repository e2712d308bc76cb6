/* SPDX-License-Identifier: GPL-2.0 */
/* Assembler macros for writing workloads. */

/* A branch and its struct site. @target is 0 if it varies. */
.macro SITE kind, target, setter, instruction:vararg
.Lsite\@:
	\instruction
.Lnext\@:
	.pushsection sites, "a"
	.quad .Lsite\@, .Lnext\@, \target, \setter, \kind
	.popsection
.endm

/* A workload runs its body %rbx times, and may change what a C function may. */
.macro WORKLOAD name
	.text
	.balign 16
	.globl \name
\name:
.endm

.macro REPEAT name
.Lsetter\@:
	dec	%rbx
	SITE	SITE_EITHER, \name, .Lsetter\@, jnz \name
	SITE	SITE_RELATIVE, 0, 0, ret
.endm
