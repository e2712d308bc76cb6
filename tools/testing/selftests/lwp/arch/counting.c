// SPDX-License-Identifier: GPL-2.0
/* What counts as an instruction, as a branch of each kind, and as a clock. */
#include <string.h>

#include "execute.h"
#include "workload.h"

/* The figures are for the body, without the loop around it. */
struct body {
	const char *name;
	const char *workload;
	int instructions;
	int conditional, indirect, relative;
};

#define NO_BRANCH	.conditional = 0

static const struct body plain_bodies[] = {
	{ "an empty loop", empty_loop, 0, NO_BRANCH },
	{ "a long block across pages", long_block, 700, NO_BRANCH },
	{ "PAUSE", pauses, 1, NO_BRANCH },
	{ "PUSHF, POPF", flag_pops, 2, NO_BRANCH },
	{ "MOV to SS", stack_switches, 2, NO_BRANCH },
	{ "locked instructions", locked_adds, 2, NO_BRANCH },
	{ "SSE and x87", vector_adds, 3, NO_BRANCH },
	{ "LWPINS", markers, 1, NO_BRANCH },
	{ "LWPVAL", values, 1, NO_BRANCH },
	{ "SLWPCB", flushes, 1, NO_BRANCH },
	{ "far JMP", far_jumps, 1, NO_BRANCH },
	{ "far CALL and RET", far_calls, 5, NO_BRANCH },
	{ "IRET within user mode", interrupt_returns, 8, NO_BRANCH },
	{ "SYSCALL and the kernel are left out", system_calls, 1, NO_BRANCH },
	{ "INT and the kernel are left out", software_interrupts, 1, NO_BRANCH },
	{ "an instruction that faults counts once", page_faults, 6, NO_BRANCH },
};

static const struct body rep_bodies[] = {
	{ "no bytes", empty_reps, 3, NO_BRANCH },
	{ "1 and 100 bytes", short_reps, 6, NO_BRANCH },
	{ "with page faults on the way", faulting_reps, 7, NO_BRANCH },
};

static const struct body branch_bodies[] = {
	{ "relative JMP", relative_jumps, 2, 0, 0, 2 },
	{ "JMP through a register", register_jumps, 2, 0, 1, 0 },
	{ "JMP through memory", memory_jumps, 2, 0, 1, 0 },
	{ "relative CALL and RET", relative_calls, 3, 0, 0, 2 },
	{ "RET with an immediate", popping_returns, 3, 0, 0, 2 },
	{ "CALL through a register", register_calls, 3, 0, 1, 1 },
	{ "CALL through memory", memory_calls, 3, 0, 1, 1 },
	{ "taken Jcc", taken_jccs, 4, 2, 0, 0 },
	{ "untaken Jcc", untaken_jccs, 5, 2, 0, 0 },
	{ "Jcc to the next instruction", jccs_to_next, 3, 2, 0, 0 },
	{ "JRCXZ", jrcxzs, 6, 2, 0, 0 },
	{ "JECXZ", jecxzs, 6, 2, 0, 0 },
	{ "LOOP", loops, 6, 2, 0, 0 },
	{ "LOOPE", loopes, 6, 2, 0, 0 },
	{ "LOOPNE", loopnes, 6, 2, 0, 0 },
	{ "a mix", mixed_branches, 8, 2, 1, 2 },
};

static void check_body(const struct body *body, uint32_t filters)
{
	check_rate(INSTRUCTION, filters, body->workload, body->instructions + LOOP_INSTRUCTIONS);
	check_rate(BRANCH, filters, body->workload,
		   (filters & NCB ? 0 : body->conditional + LOOP_BRANCHES) +
		   (filters & NAB ? 0 : body->indirect) +
		   (filters & NRB ? 0 : body->relative));
}

TEST_EACH(plain, plain_bodies, "not a branch", .features = F_IRE | F_BRE)
{
	check_body(row, 0);
}

TEST_EACH(rep, rep_bodies, "REP counts once", .features = F_IRE | F_BRE, .unconfirmed = true)
{
	check_body(row, 0);
}

TEST_EACH(branch, branch_bodies, "under each mix of NAB, NCB and NRB", .features = F_IRE | F_BRE)
{
	for (uint32_t filters = 0; filters <= (NAB | NCB | NRB); filters += NAB)
		check_body(row, filters);
}

static uint32_t filter_for(const struct site *site)
{
	return site->kind == SITE_INDIRECT ? NAB : site->kind == SITE_RELATIVE ? NRB : NCB;
}

TEST_EACH(branch_records, branch_bodies, "records are exact and eligible", .features = F_BRE)
{
	const struct { uint32_t filter; int count; } kinds[] = {
		{ NCB, row->conditional }, { NAB, row->indirect }, { NRB, row->relative },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct lwpcb *cb;

		if (!kinds[i].count)
			continue;
		cb = sampling_block(BRANCH, (NAB | NCB | NRB) & ~kinds[i].filter);
		sample(cb, BRANCH, row->workload);
		CHECK_MIN(nr_records(cb), 1);
		for_each_record(record, cb)
			CHECK_EQ(filter_for(check_branch_record(record)), kinds[i].filter);
	}
}

TEST(edges, "counting starts and stops at LLWPCB", .features = F_IRE | F_BRE)
{
	/* The call, one round of the loop, the return and an XOR */
	long own = count_events(INSTRUCTION, 0, empty_loop, 1) - (LOOP_INSTRUCTIONS + 3);

	note("of the two LLWPCBs around a run, %ld counted", own);
	CHECK_RANGE(own, 0, 2);
	CHECK_EQ(count_events(BRANCH, 0, empty_loop, 1), LOOP_BRANCHES + 2);
}

TEST_EACH(interrupts, exact_events, "timer interrupts and sleep are left out")
{
	int rate = row->id == BRANCH ? LOOP_BRANCHES : LOOP_INSTRUCTIONS;
	int sleep_rate = rate + (row->id == BRANCH ? 0 : 3);
	long iterations = 12000000, overhead;

	require(BIT(row->id), 0);
	overhead = count_events(row->id, 0, empty_loop, 1) - rate;
	CHECK_EQ(count_events(row->id, 0, empty_loop, iterations) - overhead, rate * iterations);
	CHECK_EQ(count_events(row->id, 0, sleeps, 2) - overhead, 2 * sleep_rate);
}

TEST(self_modifying, "code that rewrites itself counts once", .features = F_IRE)
{
	static const uint8_t loop[] = {
		0x88, 0x1d, 0x01, 0x00, 0x00, 0x00,	/* mov %bl, 1(%rip) */
		0xb0, 0x00,				/* mov $0, %al */
		0x48, 0xff, 0xcb,			/* dec %rbx */
		0x75, 0xf3,				/* jnz to the start */
		0xc3,					/* ret */
	};

	check_rate(INSTRUCTION, 0, memcpy(code_page(), loop, sizeof(loop)), 4);
}

static const struct event_row clocks[] = {
	{ "core clocks", CORE_CLOCK },
	{ "reference clocks", REF_CLOCK },
};

TEST_EACH(clock, clocks, "a clock runs with the program, and stands while it sleeps")
{
	long brief, lengthy;

	require(BIT(row->id), 0);
	brief = count_events(row->id, 0, long_block, 10);
	lengthy = count_events(row->id, 0, long_block, 1000);
	CHECK_RANGE(brief, 1, lengthy / 2);
	CHECK_RANGE(count_events(row->id, 0, sleeps, 2), 0, lengthy / 2);
}
