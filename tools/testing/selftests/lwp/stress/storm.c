// SPDX-License-Identifier: GPL-2.0
/* A task that provokes threshold interrupts as fast as it can slows only itself. */
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <x86intrin.h>

#include "harness.h"

#define WATCH_NS 1000000000

static void storm_with_own_block(unsigned long rounds)
{
	struct own_block *own = own_block(0);

	own->cb.flags |= LWP_FEATURE_INTERRUPT;
	__llwpcb(own);
	for (;;) {
		markers(rounds);
		own->cb.tail = own->cb.head;
	}
}

static void storm_with_an_event(unsigned long rounds)
{
	struct perf_event_attr attr = lwp_attr("marker,period=1");

	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr.disabled = 0;
	record(attr, 0);
	for (;;)
		markers(rounds);
}

/* On the same CPU, this task gets the half that it would get beside any busy one. */
static void expect_fair_share(work_t *storm)
{
	u64 interrupts = lwp_interrupts(), rounds = 0, calls = 0, began, used;
	int fd = counter("insn_retired");
	int kernel;
	struct perf_event_attr attr = generic_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
	pid_t pid;

	pin_to(0);
	pid = spawn(storm, 100);
	attr.exclude_kernel = 0;
	attr.exclude_user = 1;
	kernel = open_on(attr, 0);
	start(pid);

	began = now(CLOCK_MONOTONIC);
	used = now(CLOCK_THREAD_CPUTIME_ID);
	for (; now(CLOCK_MONOTONIC) < began + WATCH_NS; rounds += 100000, calls++)
		measure(work_a, 100000);
	used = now(CLOCK_THREAD_CPUTIME_ID) - used;

	expect_between(100 * used / (now(CLOCK_MONOTONIC) - began), 35, 65);
	expect_eq(read_count(fd), calls * MEASURED_INSNS(100000));
	/* The interrupts are not taken in this task's time. */
	expect_between(read_count(kernel), 1, rounds * ROUND / 20);
	expect_at_least(lwp_interrupts() - interrupts, 200);
	expect_eq(waitpid(pid, NULL, WNOHANG), 0);
}

CASE(storm_from_an_own_block)
{
	expect_fair_share(storm_with_own_block);
}

CASE(storm_from_an_event)
{
	expect_fair_share(storm_with_an_event);
}
