/* SPDX-License-Identifier: GPL-2.0 */
/* Lets one source assemble as a 32-bit and as a 64-bit program. Addresses fit in 32 bits. */
#include <asm/unistd.h>

#define PAGE		4096
#define PROT_NONE	0
#define PROT_RW		3
#define PROT_RWX	7
#define SIGILL		4
#define SIGTRAP		5
#define SIGFPE		8
#define SIGUSR1		10
#define SIGSEGV		11
#define SIGCHLD		17
#define HANDLER_FLAGS	0x44000004	/* SA_NODEFER | SA_RESTORER | SA_SIGINFO */

#ifdef __x86_64__
#define AX		%rax
#define WORD		.quad
#define WORD_SIZE	8
#define SAVED_IP	176(%rsp)	/* in a signal frame */
#define ARG1		%edi
#define ARG2		%esi
#define ARG4		%r10d
#define ENTER_KERNEL	syscall
#else
#define AX		%eax
#define WORD		.long
#define WORD_SIZE	4
#define SAVED_IP	220(%esp)
#define ARG1		%ebx
#define ARG2		%ecx
#define ARG4		%esi
#define ENTER_KERNEL	int $0x80
#endif

/* Only %ebp survives. */
.macro	sys number, arg1=$0, arg2=$0, arg3=$0, arg4=$0
	mov	\arg1, ARG1
	mov	\arg2, ARG2
	mov	\arg3, %edx
	mov	\arg4, ARG4
	mov	$\number, %eax
	ENTER_KERNEL
.endm

.macro	exit
	sys	__NR_exit
.endm

.macro	handle signal, handler
	.pushsection .text, 1
return\@:
	sys	__NR_rt_sigreturn
action\@:
	WORD	\handler, HANDLER_FLAGS, return\@, 0, 0
	.popsection
	sys	__NR_rt_sigaction, $\signal, $action\@, $0, $8
.endm

/* Runs what lies between the two, with %ebp falling from @rounds to 1. */
.macro	repeat rounds
	mov	$\rounds, %ebp
99:
.endm

.macro	again
	dec	%ebp
	jnz	99b
.endm

	.text
	.globl	_start
_start:
