/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SCENES_H
#define SCENES_H

#define KEEP	__attribute__((noipa))

/* Defines a function of 2 * @rounds + 2 instructions, whatever the compiler. */
#define SPINNER(name, rounds)	SPINNER_(name, rounds)
#define SPINNER_(name, rounds)							\
	asm(".text; .type " #name ", @function\n" #name ":\n"			\
	    "mov $" #rounds ", %eax; 1: dec %eax; jnz 1b; ret\n"		\
	    ".size " #name ", . - " #name)

void jit(void);
void jit_named_late(void);
void jit_shared(void);

#endif /* SCENES_H */
