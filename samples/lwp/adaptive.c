// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/*
 * A runtime that adapts. A stack machine samples the blocks that it enters with
 * LWPVAL, reads its own ring now and then, and rewrites the hot blocks into
 * register instructions that do the work of four.
 *
 * usage: adaptive [--plain] <TEXT
 * Its program digests digits along one path, and other bytes along another.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <lwp/lwp.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

#define TAG_BLOCK		1
#define SAMPLE_PERIOD		101
#define BRANCHES_PER_REVIEW	10000
#define HOT_PERCENT		10

enum opcode {
	ADD, SUB, MUL, XOR, SHR,			/* on the stack */
	ADD_REG, SUB_REG, MUL_REG, XOR_REG, SHR_REG,	/* the same, made by specialise() */
	PUSH, LOAD, STORE, READ, JUMP, JUMP_BELOW, HALT,
};

struct instruction {
	enum opcode	opcode;
	uint32_t	operand;
	uint16_t	target, left, right;	/* registers */
};

/* The program's variables are the first registers. specialise() puts constants in the rest. */
enum { BYTE, NUMBER, SQUARES, HASH, MIX, SCRATCH, NR_VARIABLES, NR_REGISTERS = 64 };

#define OP(code, value)			{ .opcode = code, .operand = value }
#define VAR(name)			OP(LOAD, name)
#define NUM(value)			OP(PUSH, value)
#define SEQUENCE(...)			__VA_ARGS__
#define SET(name, left, code, right)	SEQUENCE(VAR(left), right, OP(code, 0), OP(STORE, name))
#define SET_LENGTH			4

enum {
	NEXT_BYTE	= 0,
	CLASSIFY	= NEXT_BYTE + 5,
	OTHER		= CLASSIFY + SET_LENGTH + 3,
	DIGIT		= OTHER + 6 * SET_LENGTH + 1,
	END		= DIGIT + 6 * SET_LENGTH + 1,
};

static struct instruction code[] = {
	/* READ gives a byte plus one, or 0 at the end. */
	OP(READ, 0), OP(STORE, BYTE), VAR(BYTE), NUM(1), OP(JUMP_BELOW, END),

	[CLASSIFY] = SET(SCRATCH, BYTE, SUB, NUM('0' + 1)),
	VAR(SCRATCH), NUM(10), OP(JUMP_BELOW, DIGIT),

	[OTHER] = SET(HASH, HASH, XOR, VAR(BYTE)),
	SET(HASH, HASH, MUL, NUM(16777619)),
	SET(SCRATCH, HASH, SHR, NUM(29)),
	SET(MIX, MIX, ADD, VAR(SCRATCH)),
	SET(MIX, MIX, MUL, NUM(33)),
	SET(MIX, MIX, XOR, VAR(HASH)),
	OP(JUMP, NEXT_BYTE),

	[DIGIT] = SET(NUMBER, NUMBER, MUL, NUM(10)),
	SET(NUMBER, NUMBER, ADD, VAR(SCRATCH)),
	SET(SCRATCH, SCRATCH, MUL, VAR(SCRATCH)),
	SET(SQUARES, SQUARES, ADD, VAR(SCRATCH)),
	SET(SCRATCH, NUMBER, SHR, NUM(40)),
	SET(SQUARES, SQUARES, XOR, VAR(SCRATCH)),
	OP(JUMP, NEXT_BYTE),

	[END] = OP(HALT, 0),
};

static const char *const block_names[ARRAY_SIZE(code)] = {
	[NEXT_BYTE] = "next_byte", [CLASSIFY] = "classify", [OTHER] = "other", [DIGIT] = "digit",
};

static uint64_t registers[NR_REGISTERS];
static union lwp_cb_storage block;
static struct lwp_record ring[256];

static bool is_fusable(const struct instruction *at)
{
	return at[0].opcode == LOAD && (at[1].opcode == LOAD || at[1].opcode == PUSH) &&
	       at[2].opcode < ADD_REG && at[3].opcode == STORE;
}

/* Returns how many sequences it fused. No jump leads into the middle of a block. */
static unsigned int specialise(struct instruction *at)
{
	static unsigned int next_register = NR_VARIABLES;
	unsigned int fused = 0;

	for (; at->opcode < JUMP && next_register < NR_REGISTERS; at++) {
		uint16_t right = at[1].operand;

		if (!is_fusable(at))
			continue;
		if (at[1].opcode == PUSH) {
			right = next_register++;
			registers[right] = at[1].operand;
		}
		*at = (struct instruction) {
			.opcode	= at[2].opcode - ADD + ADD_REG,
			.target	= at[3].operand,
			.left	= at[0].operand,
			.right	= right,
		};
		fused++;
	}
	return fused;
}

/* Each review stands alone, so a block that becomes hot late is found too. */
static void review_profile(void)
{
	unsigned int samples[ARRAY_SIZE(code)] = { 0 }, total = 0;
	const struct lwp_record *record;
	struct lwp_iter iter;

	lwp_iter_begin(&iter, &block.cb);
	for (; (record = lwp_iter_next(&iter)); total++)
		samples[record->data1]++;
	lwp_iter_end(&iter);

	for (size_t start = 0; start < ARRAY_SIZE(code); start++) {
		if (100 * samples[start] > HOT_PERCENT * total && specialise(&code[start]))
			printf("specialised %s\n", block_names[start]);
	}
}

#define ARITHMETIC(name, expression)						\
	case name:								\
		b = *--top;							\
		a = top[-1];							\
		top[-1] = expression;						\
		continue;							\
	case name##_REG:							\
		a = registers[now->left];					\
		b = registers[now->right];					\
		registers[now->target] = expression;				\
		next = now + SET_LENGTH;					\
		continue

/* Compiled twice, so that the plain interpreter pays nothing for profiling. */
static inline __attribute__((always_inline)) void interpret(bool adapt)
{
	unsigned int until_review = BRANCHES_PER_REVIEW;
	uint64_t stack[8], *top = stack, a, b;
	const struct instruction *next = code;

	for (;;) {
		const struct instruction *now = next++;

		switch (now->opcode) {
		ARITHMETIC(ADD, a + b);
		ARITHMETIC(SUB, a - b);
		ARITHMETIC(MUL, a * b);
		ARITHMETIC(XOR, a ^ b);
		ARITHMETIC(SHR, a >> b);
		case PUSH:
			*top++ = now->operand;
			continue;
		case LOAD:
			*top++ = registers[now->operand];
			continue;
		case STORE:
			registers[now->operand] = *--top;
			continue;
		case READ:
			*top++ = getchar_unlocked() - EOF;
			continue;
		case JUMP:
			next = code + now->operand;
			break;
		case JUMP_BELOW:
			top -= 2;
			if (top[0] < top[1])
				next = code + now->operand;
			break;
		case HALT:
			return;
		}

		if (adapt) {
			lwp_value(TAG_BLOCK, next - code, 0);
			if (!--until_review) {
				review_profile();
				until_review = BRANCHES_PER_REVIEW;
			}
		}
	}
}

static bool start_profiling(void)
{
	struct lwp_config config = { .period[LWP_EVENT_VALUE] = SAMPLE_PERIOD };
	int error = lwp_cb_init(&block.cb, sizeof(block), ring, sizeof(ring), &config);

	if (!error)
		error = lwp_start(&block.cb);
	if (error)
		printf("not profiling: %s\n", lwp_strerror(error));
	return !error;
}

int main(int argc, char **argv)
{
	bool plain = argc == 2 && !strcmp(argv[1], "--plain");

	if (argc > 1 && !plain) {
		fputs("usage: adaptive [--plain] <TEXT\n", stderr);
		return 2;
	}

	if (!plain && start_profiling())
		interpret(true);
	else
		interpret(false);

	printf("result %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 "\n", registers[NUMBER],
	       registers[SQUARES], registers[HASH], registers[MIX]);
	return 0;
}
