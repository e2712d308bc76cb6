// SPDX-License-Identifier: GPL-2.0
/* The kernel's instructions in one context switch. */
#include <limits.h>
#include <sys/param.h>

#include "core_pmu.h"
#include "lwp.h"

#define ROUND_TRIPS	8
#define TRIES		50

/* The cheapest try is one that no interrupt fell into. */
static long cheapest(int counter, int round_trips)
{
	long least = LONG_MAX;

	for (int try = 0; try < TRIES; try++) {
		long cost = -read_core_counter(counter);

		for (int i = 0; i < round_trips; i++)
			sched_yield();
		cost += read_core_counter(counter);
		least = MIN(least, cost);
	}
	return least;
}

/* Under SCHED_FIFO every yield switches, and always by the same path. */
static int start_switching(void)
{
	if (geteuid())
		skip("needs root");
	move_to_cpu(0, next_cpu(-1));
	CHECK_CALL(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param) { 1 }));
	if (!spawn())
		for (;;)
			sched_yield();
	return open_core_counter(PERF_COUNT_HW_INSTRUCTIONS, true);
}

static long switch_cost(int counter, const char *circumstances)
{
	long cost = cheapest(counter, 2 * ROUND_TRIPS) - cheapest(counter, ROUND_TRIPS);

	cost /= 2 * ROUND_TRIPS;
	note("instructions per switch %s: %ld", circumstances, cost);
	return cost;
}

TEST(users_pay, "only a task that has LWP on pays for saving and restoring it")
{
	int counter = start_switching();
	long before = switch_cost(counter, "before use");

	llwpcb(new_block(0, 0));
	CHECK_MIN(switch_cost(counter, "during use"), before + 1);
	llwpcb(NULL);
	CHECK_EQ(switch_cost(counter, "after use"), before);
}

TEST(baseline, "a switch can be measured without LWP", .without_lwp = true)
{
	CHECK_MIN(switch_cost(start_switching(), "without LWP"), 1);
}
