// SPDX-License-Identifier: GPL-2.0
/* Clocks, cache misses and branch prediction, through LWP and through the core PMU. */
#include <unistd.h>

#include "core_pmu.h"
#include "model.h"

#define ITERATIONS	50000
#define LINE_LOADS	8	/* a sequential walk's loads in one cache line */

static const struct estimate {
	const char *name;
	const char *cheap, *dear;
	int id;
	uint32_t filters, caps;
	int core_event;
	double ratio;		/* the least by which the two differ */
} estimates[] = {
	{ "cache misses of a strided and a sequential walk", sequential_loads, strided_loads,
	  CACHE_MISS, 0, 0, PERF_COUNT_HW_CACHE_MISSES, LINE_LOADS / 2 },
	{ "mispredictions of a random and a fixed branch", fixed_branches, random_branches,
	  BRANCH, NPB, CAP_PREDICTION, PERF_COUNT_HW_BRANCH_MISSES, 20 },
	{ "clocks of a strided and a sequential walk", sequential_loads, strided_loads,
	  CORE_CLOCK, 0, 0, PERF_COUNT_HW_CPU_CYCLES, 1.5 },
	{ "clocks of a random and a fixed branch", fixed_branches, random_branches,
	  CORE_CLOCK, 0, 0, PERF_COUNT_HW_CPU_CYCLES, 1.1 },
};

/* Each run has a new buffer, so that none finds another's lines in the cache. */
static long lwp_count(const struct estimate *estimate, const char *workload)
{
	prepare_walk(0);
	return count_events(estimate->id, estimate->filters, workload, ITERATIONS);
}

static long core_count(const struct estimate *estimate, const char *workload)
{
	long count;
	int event;

	prepare_walk(0);
	event = open_core_counter(estimate->core_event, false);
	run_workload(workload, ITERATIONS);
	count = read_core_counter(event);
	close(event);
	return count;
}

static void check_order(const struct estimate *estimate,
			long (*count)(const struct estimate *, const char *))
{
	long cheap = count(estimate, estimate->cheap), dear = count(estimate, estimate->dear);

	CHECK_MIN(dear, ITERATIONS / 10);
	CHECK_MIN(dear, cheap * estimate->ratio);
}

TEST_EACH(through_lwp, estimates, "LWP tells apart")
{
	require(BIT(row->id), row->caps);
	check_order(row, lwp_count);
}

TEST_EACH(through_core, estimates, "the core PMU tells apart")
{
	check_order(row, core_count);
}

/* The margin is for the lines and the history that interrupts disturb. */
TEST_EACH(agreement, estimates, "both agree within 5%")
{
	long expected;

	require(BIT(row->id), row->caps);
	expected = lwp_count(row, row->dear);
	CHECK_RANGE(core_count(row, row->dear), expected * 0.95, expected * 1.05);
}
