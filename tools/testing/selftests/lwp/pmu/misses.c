// SPDX-License-Identifier: GPL-2.0
/* Data cache misses. The cases assume only that caches are smaller than walked[]. */
#include <sys/param.h>

#include "harness.h"

#define LINE	64
#define LOADS	(2 * WALKED_SIZE / LINE)

static void set_walk(u64 stride, u64 size)
{
	walk_stride = stride;
	walk_size = size;
}

/* Equal numbers of loads that memory serves, and that each outer cache may. */
static void walk_near_and_far(unsigned long loads)
{
	for (u64 size = WALKED_SIZE; size >= WALKED_SIZE >> 8; size >>= 4) {
		set_walk(LINE, size);
		walk(loads / 3);
	}
}

/* Leaves the caches as every later walk does, so that all of them miss alike. */
static void prepare(void)
{
	require_event("dcache_miss");
	pin_to(0);
	count_of(lwp_attr("dcache_miss"), walk_near_and_far, LOADS);
}

static u64 misses(const char *terms)
{
	return count_of(lwp_attr("dcache_miss%s", terms), walk_near_and_far, LOADS);
}

static struct recording *miss_profile(const char *terms)
{
	struct perf_event_attr attr = lwp_attr("dcache_miss,period=%d%s", PERIOD, terms);
	struct recording *recording;

	attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
	recording = profile_of(attr, walk_near_and_far, LOADS);
	end_recording(recording);
	return recording;
}

static bool is_from_dram(const struct sample *sample)
{
	return sample->source.mem_lvl_num == PERF_MEM_LVLNUM_RAM;
}

CASE(strided_walk_misses_more_than_sequential)
{
	prepare();
	set_walk(LINE, WALKED_SIZE);
	expect_near(count_of(lwp_attr("dcache_miss"), walk, 400000), 400000, 4000);
	set_walk(LINE / 8, WALKED_SIZE);
	expect_near(count_of(lwp_attr("dcache_miss"), walk, 400000), 400000 / 8, 4000);
}

CASE(miss_samples_carry_address_latency_and_source)
{
	u64 slowest_cache = 0, fastest_dram = UINT64_MAX;
	struct recording *recording;
	size_t nr_walking = 0;

	prepare();
	recording = miss_profile("");
	for_each_sample(sample, recording) {
		if (sample->ip != ADDRESS(walk_load))
			continue;
		nr_walking++;
		expect_between(sample->addr, ADDRESS(walked), ADDRESS(walked) + WALKED_SIZE - 1);
		expect_eq(sample->addr % LINE, 0);
		expect_eq(sample->source.mem_op, PERF_MEM_OP_LOAD);
		if (is_from_dram(sample))
			fastest_dram = MIN(fastest_dram, sample->weight);
		else
			slowest_cache = MAX(slowest_cache, sample->weight);
	}
	expect_near(nr_walking, LOADS / PERIOD, 10);
	expect_between(fastest_dram, 2, 0xffff);
	expect_between(slowest_cache, 1, fastest_dram - 1);
}

static size_t nr_slower_than(const struct recording *recording, u64 latency)
{
	size_t nr = 0;

	for_each_sample(sample, recording)
		nr += sample->weight > latency;
	return nr;
}

static void expect_latency_filter(const struct recording *all, u64 latency)
{
	size_t expected = nr_slower_than(all, latency);
	struct recording *recording;
	char terms[32];

	snprintf(terms, sizeof(terms), ",ldlat=%lu", latency);
	recording = miss_profile(terms);
	expect_eq(nr_slower_than(recording, latency), recording->nr_samples);
	expect_near(recording->nr_samples, expected, 10);
	if (latency % LWP_FILTER_LATENCY_UNIT == 0)
		expect_near(misses(terms), expected * PERIOD, 10 * PERIOD);
}

CASE(latency_filter)
{
	u64 slowest = 0;
	struct recording *all;

	prepare();
	require_cap("cache_latency");
	all = miss_profile("");
	for_each_sample(sample, all)
		slowest = MAX(slowest, sample->weight);

	expect_latency_filter(all, slowest - 1);
	expect_latency_filter(all, slowest);
	expect_latency_filter(all, (slowest - 1) & -LWP_FILTER_LATENCY_UNIT);
	expect_latency_filter(all, roundup(slowest, LWP_FILTER_LATENCY_UNIT));
}

static size_t nr_from_level(const struct recording *recording, unsigned int level)
{
	size_t nr = 0;

	for_each_sample(sample, recording)
		nr += sample->source.mem_lvl_num == level;
	return nr;
}

static u64 expect_source_filter(const struct recording *all, const char *terms, unsigned int level)
{
	struct recording *recording = miss_profile(terms);
	u64 count = misses(terms);

	expect_at_least(recording->nr_samples, 100);
	expect_eq(nr_from_level(recording, level), recording->nr_samples);
	expect_near(recording->nr_samples, nr_from_level(all, level), 10);
	expect_near(count, recording->nr_samples * PERIOD, 10 * PERIOD);
	return count;
}

CASE(source_filter)
{
	struct recording *all;
	u64 sum;

	prepare();
	require_cap("cache_levels");
	all = miss_profile("");
	sum = expect_source_filter(all, ",src_dram", PERF_MEM_LVLNUM_RAM) +
	      expect_source_filter(all, ",src_l3", PERF_MEM_LVLNUM_L3);
	expect_near(misses(",src_dram,src_l3"), sum, sum / 100);
	expect_eq(misses(",src_other"), 0);
}

/* The farthest walk alone gets past the first 2 MB, and misses each line there once. */
CASE(data_range)
{
	u64 base = ADDRESS(walked) + (4 << 20), limit = base + (4 << 20) - 1;
	size_t nr_inside = (4 << 20) / LINE / PERIOD;

	prepare();
	require_cap("data_address");
	for (int invert = 0; invert <= 1; invert++) {
		struct recording *recording;
		char terms[128];

		snprintf(terms, sizeof(terms), ",data_range,ip_base=%lu,ip_limit=%lu,ip_invert=%d",
			 base, limit, invert);
		recording = miss_profile(terms);
		expect_near(recording->nr_samples, invert ? LOADS / PERIOD - nr_inside : nr_inside,
			    10);
		for_each_sample(sample, recording)
			expect_eq(sample->addr < base || sample->addr > limit, invert);
	}
}
