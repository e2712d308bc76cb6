/* SPDX-License-Identifier: GPL-2.0 */
/* A trial is one random instruction, run from one random state. */
#ifndef TRIAL_H
#define TRIAL_H

#define STATE_REGS	0
#define STATE_FLAGS	128
#define STATE_MXCSR	136
#define STATE_VECTORS	144

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

#define PAGE		4096
/* Two pages that are far apart in memory, a hole, and a read-only page */
#define DATA		0x60000000UL
#define DATA_HOLE	(DATA + 2 * PAGE)
#define DATA_READ_ONLY	(DATA + 3 * PAGE)
#define CODE		0x70000000UL
#define GS_BASE		64
#define SLOT_SIZE	48
#define JUMP_SIZE	5
/* The memory that a trial fills and checks, on each side of its operand */
#define WINDOW		48

struct state {
	uint64_t regs[16];
	uint64_t flags;
	uint64_t mxcsr;
	uint64_t vectors[16][4];
};

struct trial {
	uint8_t code[SLOT_SIZE];
	int length;
	struct state state;
	uint64_t operand;
	uint64_t memory[2 * WINDOW / 8];
	uint64_t undefined_flags;
};

unsigned int trial_count(void);
bool generate(struct trial *trial, unsigned int number, uint64_t seed, uint64_t address);

/* Runs @code from trial_state, which must jump to trial_end. */
void trial_run(void *code);
void trial_end(void);
extern struct state trial_state;
#endif

#endif
