/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SPIN_H
#define SPIN_H

#define SPIN_SIZE	6

#define DEFINE_SPIN(name)	DEFINE_SPIN_AS(name)

/* A function that retires two instructions, one of them a branch, in each turn. */
#define DEFINE_SPIN_AS(name)							\
	asm(".pushsection .text; .globl " #name "; .type " #name ", @function;"	\
	    #name ": 1: dec %rdi; jnz 1b; ret;"					\
	    ".size " #name ", . - " #name "; .popsection");			\
	void name(long turns)

#endif
