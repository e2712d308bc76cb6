// SPDX-License-Identifier: GPL-2.0
/*
 * Makes trials for every opcode, valid or not, that cannot leave the program.
 * It does not know which have an immediate: what follows the address is harmless
 * both as one and as code.
 */
#include <string.h>

#include "trial.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define ONE_OF(...) ({ \
	static const uint64_t choices[] = { __VA_ARGS__ }; \
	choices[below(ARRAY_SIZE(choices))]; })

enum { CF = 0x1, PF = 0x4, AF = 0x10, ZF = 0x40, SF = 0x80, OF = 0x800 };
enum { RAX, RCX, RDX, RBX, RSP, RBP };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum shape { LEFT_OUT, BARE, MODRM, BRANCH };

#define NOP		0x90
#define CMC		0xf5
#define PROBE_SIZE	5
#define ARITHMETIC_FLAGS (CF | PF | AF | ZF | SF | OF)

struct form {
	unsigned int opcode, map, prefix;
	bool vex;
};

static uint64_t random_state;

static uint64_t random64(void)
{
	uint64_t x = random_state += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

static unsigned int below(unsigned int limit)
{
	return random64() % limit;
}

static uint64_t interesting(void)
{
	if (below(2))
		return random64() >> (below(2) ? 0 : below(64));
	return ONE_OF(0, 1, 2, -1, 0x7f, 0x80, 0x8000, 0x80000000, 0xffffffff, 1UL << 63,
		      0x3ff8000000000000, 0x3fc000003f800000, 0x7ff0000000000000);
}

static enum shape one_byte_shape(unsigned int opcode)
{
	switch (opcode) {
	case 0x00 ... 0x3f:
		return opcode % 8 < 4 ? MODRM : opcode % 8 < 6 ? BARE : LEFT_OUT;
	case 0x63: case 0x69: case 0x6b: case 0x80 ... 0x8b: case 0x8d: case 0xc0 ... 0xc1:
	case 0xc6 ... 0xc7: case 0xd0 ... 0xd3: case 0xf6 ... 0xf7: case 0xfe ... 0xff:
		return MODRM;
	case 0x50 ... 0x5f: case 0x68: case 0x6a: case 0x90 ... 0x99: case 0x9c:
	case 0x9e ... 0x9f: case 0xa8 ... 0xa9: case 0xb0 ... 0xbf: case 0xc9: case 0xf5:
	case 0xf8 ... 0xfb:
		return BARE;
	case 0x70 ... 0x7f: case 0xeb:
		return BRANCH;
	}
	return LEFT_OUT;
}

static enum shape shape_of(struct form form)
{
	if (!form.map)
		return form.vex ? LEFT_OUT : one_byte_shape(form.opcode);
	if (form.map > 1)
		return MODRM;
	switch (form.opcode) {
	case 0x0d: case 0x10 ... 0x1f: case 0x28 ... 0x2f: case 0x40 ... 0x76:
	case 0x7c ... 0x7f: case 0x90 ... 0x9f: case 0xa3 ... 0xa5: case 0xab ... 0xad:
	case 0xaf ... 0xb1: case 0xb3: case 0xb6 ... 0xc7: case 0xd0 ... 0xfe:
		return MODRM;
	case 0x77: case 0xc8 ... 0xcf:
		return BARE;
	}
	return LEFT_OUT;
}

/* ModRM.reg, short of what jumps away or gives another answer each time. */
static unsigned int choose_digit(struct form form)
{
	if (form.map == 0 && form.opcode == 0xff)
		return ONE_OF(0, 1, 6, 7);
	if (form.map == 0 && (form.opcode | 1) == 0xc7)
		return ONE_OF(0, 0, 0, 1);
	if (form.map == 1 && form.opcode == 0xc7)
		return 1;
	return below(8);
}

static uint64_t undefined_flags(struct form form, unsigned int digit)
{
	switch (form.map << 8 | form.opcode) {
	case 0xf6 ... 0xf7:
		return digit >= 6 ? ARITHMETIC_FLAGS : digit >= 4 ? SF | ZF | AF | PF : 0;
	case 0x69: case 0x6b: case 0x1af:
		return SF | ZF | AF | PF;
	case 0xc0 ... 0xc1: case 0xd0 ... 0xd1:
		return AF;
	case 0x1bc ... 0x1bd:
		return OF | SF | AF | PF | (form.prefix == 2 ? 0 : CF);
	case 0x2f2 ... 0x2f3: case 0x2f5: case 0x2f7:
		return form.prefix ? 0 : AF | PF | (form.opcode == 0xf7 ? SF : 0);
	}
	return 0;
}

static void put(struct trial *trial, uint64_t value, int size)
{
	memcpy(trial->code + trial->length, &value, size);
	trial->length += size;
}

static void put_legacy_opcode(struct trial *trial, struct form form, int rex)
{
	static const uint8_t prefixes[] = { 0, 0x66, 0xf3, 0xf2 };

	put(trial, 0xf0, !below(12));
	put(trial, 0x66, !below(12));
	put(trial, prefixes[form.prefix], !!form.prefix);
	put(trial, 0x40 | rex, rex || !below(4));
	put(trial, form.map == 3 ? 0x3a0f : 0x380f, form.map < 2 ? form.map : 2);
	put(trial, form.opcode, 1);
}

static void put_vex_opcode(struct trial *trial, struct form form, int rex)
{
	unsigned int vvvv = below(2) ? 0 : below(16);
	unsigned int last = (~vvvv & 15) << 3 | below(2) << 2 | form.prefix;

	if (form.map == 1 && !(rex & ~REX_R)) {
		put(trial, 0xc5, 1);
		put(trial, (rex ? 0 : 0x80) | last, 1);
	} else {
		put(trial, 0xc4, 1);
		put(trial, ~rex << 5 | form.map, 1);
		put(trial, (rex & REX_W) << 4 | last, 1);
	}
	put(trial, form.opcode, 1);
}

/* Chooses a way to address @target, and sets the registers to suit. */
static void put_address(struct trial *trial, int digit, int rex, uint64_t target, uint64_t code)
{
	unsigned int mod = below(3), rm = below(3) ? below(8) : RSP, base = rm;
	uint64_t *regs = trial->state.regs;
	int32_t displacement = mod == 1 ? (int8_t)random64() : mod == 2 ? (int32_t)random64() : 0;

	put(trial, mod << 6 | digit << 3 | rm, 1);
	if (rm == RSP) {
		unsigned int scale = below(4), index = below(8) | (rex & REX_X) << 2;

		do
			base = below(8);
		while (base == index % 8);
		put(trial, scale << 6 | index % 8 << 3 | base, 1);
		if (index != RSP) {
			regs[index] = (int16_t)random64();
			target -= regs[index] << scale;
		}
	}
	if (!mod && base == RBP) {
		put(trial, rm == RSP ? target : target - (code + trial->length + 4), 4);
		return;
	}
	regs[base | (rex & REX_B) << 3] = target - displacement;
	put(trial, displacement, mod == 2 ? 4 : mod);
}

/* MOV R15B, [reg + distance] */
static void put_probe(uint8_t *code, int reg, int distance)
{
	const uint8_t probe[PROBE_SIZE] = { 0x44 | reg / 8, 0x8a, 0x7c, 0x20 | reg % 8, distance };

	memcpy(code, probe, PROBE_SIZE);
}

/* Mostly where a wrong idea of its size or alignment would show. */
static uint64_t choose_operand(void)
{
	if (below(2))
		return DATA + PAGE / 2 + (below(3) ? 0 : ONE_OF(1, 4, 8, 16));
	return ONE_OF(DATA + PAGE, DATA_HOLE, DATA_HOLE, DATA_READ_ONLY + PAGE / 2) -
	       ONE_OF(0, 1, 2, 3, 4, 7, 8, 15, 16, 31, 32);
}

static void choose_state(struct trial *trial)
{
	struct state *state = &trial->state;

	for (int i = 0; i < 16; i++) {
		state->regs[i] = interesting();
		for (int j = 0; j < 4; j++)
			state->vectors[i][j] = interesting();
	}
	for (size_t i = 0; i < ARRAY_SIZE(trial->memory); i++)
		trial->memory[i] = interesting();
	state->flags = random64() & ARITHMETIC_FLAGS;
	/* Any rounding, with or without denormals; all exceptions masked */
	state->mxcsr = 0x1f80 | (below(4) ? 0 : random64() & 0xe040);
	trial->operand = choose_operand();
	state->regs[RSP] = state->regs[RBP] = trial->operand + 8 * below(2);
}

/* The one-byte opcodes are the common ones, and get this many times the trials. */
#define ONE_BYTE_WEIGHT	5
#define FORMS_PER_MAP	(256 * 4)

unsigned int trial_count(void)
{
	return (ONE_BYTE_WEIGHT + 2 * 3) * FORMS_PER_MAP;
}

static struct form form_of(unsigned int number)
{
	unsigned int group = number % trial_count() / FORMS_PER_MAP;
	struct form form = { .opcode = number % 256, .prefix = number / 256 % 4 };

	if (group >= ONE_BYTE_WEIGHT) {
		form.map = (group - ONE_BYTE_WEIGHT) / 2 + 1;
		form.vex = (group - ONE_BYTE_WEIGHT) % 2;
	} else if (group) {
		form.prefix = form.prefix == 1;
	}
	return form;
}

/* Returns false if @number stands for an opcode that is left out. */
bool generate(struct trial *trial, unsigned int number, uint64_t seed, uint64_t address)
{
	struct form form = form_of(number);
	enum shape shape = shape_of(form);
	unsigned int digit = 0;
	bool in_gs;
	int rex, probed;

	if (shape == LEFT_OUT)
		return false;
	random_state = seed << 32 | number;
	memset(trial, 0, sizeof(*trial));
	choose_state(trial);

	/* Loads before and after show whether a change to their base is noticed. */
	probed = below(3) ? -1 : (int)below(below(2) ? 4 : 16);
	if (probed >= 0) {
		trial->state.regs[probed] = trial->operand;
		put_probe(trial->code, probed, -16);
		trial->length = PROBE_SIZE;
	}
	/* CMP RAX, RCX: flags that are fresh take other paths than old ones. */
	put(trial, 0xc83948, below(2) ? 3 : 0);
	in_gs = !below(8);
	put(trial, 0x65, in_gs);
	rex = below(2) ? 0 : below(16);
	if (form.vex)
		put_vex_opcode(trial, form, rex);
	else
		put_legacy_opcode(trial, form, rex);

	if (shape == MODRM) {
		digit = choose_digit(form);
		if (below(2))
			put(trial, 0xc0 | digit << 3 | below(8), 1);
		else
			put_address(trial, digit, rex, trial->operand - in_gs * GS_BASE, address);
	}
	if (shape == BRANCH)
		put(trial, CMC << 8 | 1, 2);
	else
		put(trial, ONE_OF(NOP, NOP, 0x40, 0x41, 0x42, 0x46, 0x48), 1);
	memset(trial->code + trial->length, NOP, SLOT_SIZE - trial->length);
	if (probed >= 0)
		put_probe(trial->code + SLOT_SIZE - JUMP_SIZE - PROBE_SIZE, probed, -below(24));
	trial->undefined_flags = undefined_flags(form, digit);
	return true;
}
