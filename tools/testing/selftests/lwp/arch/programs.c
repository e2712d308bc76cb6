// SPDX-License-Identifier: GPL-2.0
/* The control blocks of three programs that were written for real hardware. */
#include <sys/param.h>

#include "workload.h"

/* They all hard-code the layout of version 1. */
static struct lwpcb *fixed_block(void *memory, uint32_t flags, uint32_t size, void *ring)
{
	struct lwpcb *cb = memory;

	if (cpu.event_offset != 128)
		skip("the events are not at offset 128");
	cb->flags = flags;
	cb->size = size;
	cb->base = (uintptr_t)ring;
	return cb;
}

static void set_branch_words(struct lwpcb *cb, uint32_t interval, uint32_t counter)
{
	((uint32_t *)cb)[144 / 4] = interval;
	((uint32_t *)cb)[148 / 4] = counter;
}

/* These programs leave LWP on while C code runs, whose branches are not listed. */
static void check_branches(const struct lwpcb *cb, unsigned int count)
{
	unsigned int listed = 0;

	for (const struct record *record = ring_of(cb); record < ring_of(cb) + count; record++) {
		CHECK_EQ(record->id, BRANCH);
		if (record->ip - (uintptr_t)workloads_start < (size_t)(workloads_end - workloads_start)) {
			check_branch_record(record);
			listed++;
		}
	}
	CHECK_MIN(listed, count / 2 + 1);
}

static const struct {
	const char *name;
	uint32_t flags, counter;
} rr_runs[] = {
	{ "a time slice that does not end", 0x80000008, 0xffffff },
	{ "a time slice that ends", 0x80000008, 1000 },
	{ "with its earlier flags", 0xe0000008, 1000 },
};

TEST_EACH(rr, rr_runs, "rr counts conditional branches", .features = F_BRE | F_INT)
{
	char *pages = map_at(0x70001000, 0x3000);
	struct lwpcb *cb = fixed_block(pages, row->flags, 0x2000, pages + 0x1000);
	struct xsave_area *area = new_area();
	struct image *image = image_of(area);
	long iterations = 5000, ticks = 3 * iterations;
	bool ends = row->counter < ticks;

	cb->filters = 0x28000000;
	set_branch_words(cb, 0x1ffffff, row->counter);
	llwpcb(cb);
	run_workload(mixed_branches, iterations);
	xsave(area, XSTATE_LWP);
	discard_state();

	CHECK_EQ(((uint8_t *)area)[519], 0x40);
	CHECK_EQ(image->block, 0x70001000);
	CHECK_EQ(image->base, 0x70002000);
	CHECK_EQ(image->size, 0x2000);
	CHECK_EQ(image->flags & ~F_MODES, 8);
	CHECK_EQ(image->filters, 0x28000000);
	CHECK_EQ(image->head, ends * RECORD);
	CHECK_EQ(sign_extend(image->counters[BRANCH - 1]), row->counter - ticks + ends * 0x2000000);
	if (ends)
		check_branches(cb, 1);
}

TEST(falkervisor, "falkervisor samples branches at random into 128 MiB", .features = F_BRE)
{
	struct lwpcb *cb = fixed_block(map_at(0, PAGE), 8, 0x68000000, map_at(0, 128 << 20));
	long interval = min_interval(BRANCH), longest = (interval | 63) + 1;
	long iterations = 50 * longest + MAX_SKID, branches = 6 * iterations;
	unsigned int count;

	set_branch_words(cb, 0, 0xb7);
	llwpcb(cb);
	run_workload(mixed_branches, iterations);
	slwpcb();
	discard_state();

	count = cb->head / 32;
	CHECK_EQ(cb->flags, 8);
	CHECK_EQ(cb->missed, 0);
	CHECK_RANGE(count, (branches - 0xb7 - MAX_SKID) / longest / 2,
		    branches / ((interval & ~63) + 1) + 2);
	check_branches(cb, count);
}

TEST_EACH(prototype, exact_events, "AMD's perf prototype starts LWP with XRSTOR", .features = F_INT)
{
	char *pages = map_low(2 * PAGE);
	struct lwpcb *cb = fixed_block(pages, 0x80000000 | BIT(row->id), 0x1000, pages + PAGE);
	struct xsave_area *area;
	unsigned int count;
	int interval;

	require(BIT(row->id), 0);
	/* XRSTOR does not raise the interval, so its floor of 15 may not be enough. */
	interval = min_interval(row->id);
	interval = MAX(interval, 15);
	cb->threshold = 32;
	set_event(cb, row->id, interval, 0);
	area = area_for(cb);
	xrstor(area, XSTATE_LWP);
	run_workload(empty_loop, 20L * interval + MAX_SKID);
	xsave(area, XSTATE_LWP);
	discard_state();

	count = image_of(area)->head / RECORD;
	CHECK_RANGE(count, 10, 127);
	CHECK_MIN(cb->head, 32);
	CHECK_EQ(nr_records_of(cb, row->id), nr_records(cb));
	if (row->id == BRANCH)
		check_branches(cb, count);
}
