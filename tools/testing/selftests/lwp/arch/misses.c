// SPDX-License-Identifier: GPL-2.0
/* The data cache miss event and its filters. */
#include <sys/param.h>

#include "workload.h"

#define LOADS		20000
#define STRAY		(LOADS / 100)	/* the stack, and lines that interrupts evict */
#define LINE		64
#define LATENCY_UNIT	16

enum { SRC_NONE, SRC_L3, SRC_REMOTE, SRC_DRAM, SRC_OTHER = 7 };

static long count_misses(uint32_t filters, const char *workload)
{
	return count_events(CACHE_MISS, filters, workload, LOADS);
}

static struct lwpcb *sample_misses(uint32_t filters)
{
	struct lwpcb *cb = sampling_block(CACHE_MISS, filters);

	sample(cb, CACHE_MISS, scattered_loads);
	return cb;
}

static bool is_walk(const struct record *record)
{
	return record->ip == (uintptr_t)scattered_loads_access;
}

TEST(loads_only, "loads that miss count; hits and stores do not", .features = F_DME)
{
	prepare_walk(0);
	CHECK_RANGE(count_misses(0, scattered_loads), LOADS / 2, LOADS + STRAY);
	CHECK_RANGE(count_misses(0, repeated_loads), 0, STRAY);
	CHECK_RANGE(count_misses(0, scattered_stores), 0, STRAY);
}

TEST(own_accesses, "LWP's own accesses do not count", .features = F_DME)
{
	CHECK_RANGE(count_with(new_block(F_DME, LOADS), CACHE_MISS, markers, LOADS), 0, STRAY);
}

TEST(record_format, "a record has a source, a latency and the load's address", .features = F_DME)
{
	unsigned int others = 0;
	struct lwpcb *cb;

	prepare_walk(0);
	cb = sample_misses(0);
	CHECK_MIN(nr_records(cb), 2);
	for_each_record(record, cb) {
		int source = record->flags >> SRC_SHIFT;

		CHECK_EQ(record->id, CACHE_MISS);
		CHECK_EQ(record->flags & FLAGS_RESERVED, 0);
		CHECK_EQ(!(record->flags & DAV), !(cpu.caps & CAP_DATA_ADDRESS));
		CHECK(source <= SRC_DRAM || source == SRC_OTHER);
		CHECK_EQ(record->data1 >> cpu.latency_bits, 0);
		CHECK_EQ(record->data1 % BIT(cpu.latency_rounding), 0);
		others += !is_walk(record);
	}
	/* The only other load is the return's. */
	CHECK_RANGE(others, 0, 1);
}

TEST(linear_address, "the data address includes the segment base",
	.features = F_DME, .caps = CAP_DATA_ADDRESS)
{
	uintptr_t start = (uintptr_t)prepare_walk(8);
	struct lwpcb *cb = sample_misses(0);

	CHECK_MIN(nr_records(cb), 2);
	for_each_record(record, cb) {
		if (!is_walk(record))
			continue;
		CHECK_RANGE(record->data2 - start, 0, WALK_SIZE - 1);
		CHECK_EQ((record->data2 - start) % (2 * LINE), 0);
	}
}

TEST(misaligned, "a load that misses twice counts once, at the lower address",
	.features = F_DME, .caps = CAP_DATA_ADDRESS)
{
	uintptr_t start = (uintptr_t)prepare_walk(LINE - 4);
	struct lwpcb *cb = sample_misses(0);
	unsigned int lower = 0;

	CHECK_RANGE(count_misses(0, scattered_loads), LOADS / 2, LOADS + STRAY);
	for_each_record(record, cb)
		lower += !((record->data2 - start) % (2 * LINE));
	CHECK_MIN(lower, nr_records(cb) / 2 + 1);
}

TEST(latency_filter, "MinLatency keeps only slower misses",
	.features = F_DME, .caps = CAP_CACHE_LATENCY)
{
	uint32_t ceiling = BIT(cpu.latency_bits) - LATENCY_UNIT, fastest = UINT32_MAX, units;
	struct lwpcb *cb;

	prepare_walk(0);
	cb = sample_misses(0);
	CHECK_MIN(nr_records(cb), 1);
	for_each_record(record, cb)
		fastest = MIN(fastest, record->data1);

	units = MIN(fastest / LATENCY_UNIT, 0xfe);
	/* A new buffer, since the first walk has brought the old one nearer. */
	prepare_walk(0);
	CHECK_MIN(count_misses(units / 2, scattered_loads), LOADS / 2);
	for (units++; units <= 0xff; units = 2 * units + 1) {
		cb = sample_misses(units);
		for_each_record(record, cb)
			CHECK_MIN(record->data1, MIN(units * LATENCY_UNIT, ceiling));
	}
}

TEST(level_filter, "CLF keeps only the chosen sources", .features = F_DME, .caps = CAP_CACHE_LEVELS)
{
	static const struct { uint32_t filter; int source; } levels[] = {
		{ NBC, SRC_L3 }, { RDC, SRC_REMOTE }, { RAM, SRC_DRAM }, { OTH, SRC_OTHER },
	};
	unsigned int total = 0;

	prepare_walk(0);
	CHECK_EQ(count_misses(CLF, scattered_loads), 0);
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		struct lwpcb *cb = sample_misses(CLF | levels[i].filter);

		for_each_record(record, cb)
			CHECK_EQ(record->flags >> SRC_SHIFT, levels[i].source);
		total += nr_records(cb);
	}
	CHECK_MIN(total, 1);
}

TEST(idle_filters, "sources are ignored without CLF, as are unsupported filters", .features = F_DME)
{
	uint32_t filters = OTH | (cpu.caps & CAP_CACHE_LEVELS ? 0 : CLF) |
			   (cpu.caps & CAP_CACHE_LATENCY ? 0 : 0xff);

	prepare_walk(0);
	CHECK_MIN(count_misses(filters, scattered_loads), LOADS / 2);
}
