// SPDX-License-Identifier: GPL-2.0
/* The IP range and the prediction filters. Branch kinds are in counting.c. */
#include "workload.h"

#define ITERATIONS	20000

static struct lwpcb *set_range(struct lwpcb *cb, uint32_t filters, const char *base,
			       const char *limit)
{
	cb->filters = filters;
	cb->base_ip = (uintptr_t)base;
	cb->limit_ip = (uintptr_t)limit;
	return cb;
}

/* Offsets are in bytes, from the start of the NOP sled. */
static const struct {
	const char *name;
	int base, limit, inside;
} ranges[] = {
	{ "both ends are included", 10 * NOP_SIZE, 19 * NOP_SIZE, 10 },
	{ "a single address", 10 * NOP_SIZE, 10 * NOP_SIZE, 1 },
	{ "only the first byte matters", 10 * NOP_SIZE + 1, 19 * NOP_SIZE - 1, 8 },
	{ "across pages", 0, 4000 * NOP_SIZE, 4001 },
	{ "a base above the limit", 19 * NOP_SIZE, 10 * NOP_SIZE, 0 },
};

static long count_in_range(int id, uint32_t filters, const char *workload, int base, int limit)
{
	struct lwpcb *cb = new_block(BIT(id), 0);

	return count_with(set_range(cb, filters, workload + base, workload + limit), id,
			  workload, 2);
}

TEST_EACH(range, ranges, "IP range and its inverse", .features = F_IRE, .caps = CAP_IP_FILTER)
{
	long total = count_events(INSTRUCTION, 0, nop_sled, 2);

	CHECK_EQ(count_in_range(INSTRUCTION, IPF, nop_sled, row->base, row->limit),
		 2 * row->inside);
	CHECK_EQ(count_in_range(INSTRUCTION, IPF | IPI, nop_sled, row->base, row->limit),
		 total - 2 * row->inside);
}

TEST(wide_range, "the IP range has 64 unsigned bits", .features = F_IRE, .caps = CAP_IP_FILTER)
{
	struct lwpcb *cb = set_range(new_block(F_IRE, 0), IPF, NULL, (char *)UINT64_MAX);

	CHECK_EQ(count_with(cb, INSTRUCTION, empty_loop, 9),
		 count_events(INSTRUCTION, 0, empty_loop, 9));
	cb->base_ip = 1ULL << 32;
	CHECK_EQ(count_with(cb, INSTRUCTION, empty_loop, 9), 0);
}

TEST(branch_range, "a branch is in range by its own address, not its target's",
	.features = F_BRE, .caps = CAP_IP_FILTER)
{
	CHECK_EQ(count_in_range(BRANCH, IPF, jump_sled, 0, 4 * JUMP_SIZE), 2 * 5);
	CHECK_EQ(count_in_range(BRANCH, IPF | NRB, jump_sled, 0, 4 * JUMP_SIZE), 0);
}

TEST(value_range, "the IP range applies to LWPVAL", .features = F_VAL, .caps = CAP_IP_FILTER)
{
	CHECK_EQ(count_in_range(VALUE, IPF, values, 0, 0), 2);
	CHECK_EQ(count_in_range(VALUE, IPF | IPI, values, 0, 0), 0);
}

TEST_EACH(sampled_range, hardware_events, "records stay in the IP range", .caps = CAP_IP_FILTER)
{
	/* From the load to the branch: what is left out comes before them. */
	const char *base = scattered_loads_access, *limit = base + 7;
	struct lwpcb *cb;

	require(BIT(row->id), 0);
	prepare_walk(0);
	cb = set_range(sampling_block(row->id, 0), IPF, base, limit);
	sample(cb, row->id, scattered_loads);
	CHECK_MIN(nr_records(cb), 1);
	for_each_record(record, cb)
		CHECK_RANGE(record->ip, (uintptr_t)base, (uintptr_t)limit);

	set_range(cb, IPF | IPI, workloads_start, workloads_end);
	CHECK_EQ(count_with(cb, row->id, scattered_loads, ITERATIONS), 0);
}

TEST(marker_range, "the IP range does not apply to LWPINS",
	.caps = CAP_IP_FILTER, .unconfirmed = true)
{
	struct lwpcb *cb = set_range(new_block(0, 0), IPF, NULL, NULL);

	profile(cb, markers, 3);
	CHECK_EQ(nr_records(cb), 3);
}

TEST(idle_range, "the IP range is ignored without IPF, or without support", .features = F_IRE)
{
	uint32_t ignored = cpu.caps & CAP_IP_FILTER ? 0 : IPF;
	long total = count_events(INSTRUCTION, 0, nop_sled, 2);

	CHECK_EQ(count_in_range(INSTRUCTION, ignored, nop_sled, 30, 60), total);
	CHECK_EQ(count_in_range(INSTRUCTION, ignored | IPI, nop_sled, 30, 60), total);
}

TEST(both_predictions, "NMB with NPB excludes every branch, unless they are unsupported",
	.features = F_BRE)
{
	check_rate(BRANCH, NMB | NPB, mixed_branches, cpu.caps & CAP_PREDICTION ? 0 : 6);
}

TEST(direct_branches, "direct branches count as predicted",
	.features = F_BRE, .caps = CAP_PREDICTION)
{
	/* The workload's return may go either way. */
	CHECK_RANGE(count_events(BRANCH, NPB | NCB | NAB, relative_jumps, 100), 0, 1);
	CHECK_RANGE(count_events(BRANCH, NMB | NCB | NAB, relative_jumps, 100), 200, 201);
}

TEST(coin_tosses, "a random branch is mispredicted at times",
	.features = F_BRE, .caps = CAP_PREDICTION)
{
	CHECK_RANGE(count_events(BRANCH, NPB, random_branches, ITERATIONS),
		    ITERATIONS / 10, ITERATIONS);
	CHECK_RANGE(count_events(BRANCH, NMB, random_branches, ITERATIONS),
		    ITERATIONS, 2 * ITERATIONS - ITERATIONS / 10);
}

static const struct {
	const char *name;
	uint32_t filter, flag;
} predictions[] = {
	{ "NMB", NMB, PRD },
	{ "NPB", NPB, 0 },
};

TEST_EACH(prediction_flag, predictions, "PRD, where valid, agrees with the filter",
	  .features = F_BRE, .caps = CAP_PREDICTION)
{
	struct lwpcb *cb = sampling_block(BRANCH, row->filter | NAB | NRB);

	sample(cb, BRANCH, random_branches);
	CHECK_MIN(nr_records(cb), 1);
	for_each_record(record, cb) {
		check_branch_record(record);
		if (record->flags & PRV)
			CHECK_EQ(record->flags & PRD, row->flag);
	}
}

TEST(foreign_filters, "branch and cache filters leave other events alone",
	.features = F_VAL | F_IRE | F_BRE)
{
	uint32_t cache = CLF | 0xff, branch = NMB | NPB | NAB | NCB | NRB;

	check_rate(VALUE, cache | branch, values, 1);
	check_rate(INSTRUCTION, cache | branch, values, 1 + LOOP_INSTRUCTIONS);
	check_rate(BRANCH, cache, values, LOOP_BRANCHES);
}
