// SPDX-License-Identifier: GPL-2.0
/*
 * What profiling costs the kernel, in its instructions. For a machine with one
 * CPU and nothing else to do. Prints one figure.
 */
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "check.h"
#include "recording.h"

#define MILLION		1000000UL
#define PERIOD		1009
/* Holds every sample, and is far from waking its reader. */
#define BUFFER_PAGES	16384
#define SETTLING_US	300000
#define SWITCH_BATCH	20
#define SWITCH_TRIES	500

static int kernel_counter;

static void open_kernel_counter(void)
{
	struct perf_event_attr attr = generic_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);

	attr.disabled = 0;
	attr.exclude_kernel = 0;
	attr.exclude_user = 1;
	kernel_counter = must(try_open(attr, -1, 0, -1));
}

static void work(unsigned long instructions)
{
	unsigned long rounds = instructions / 2;

	asm volatile("1: dec %0; jnz 1b" : "+r" (rounds));
}

/* Works in slices of @instructions, and yields after each if @yield. */
static double cost_of(unsigned long slices, unsigned long instructions, bool yield)
{
	u64 before = read_count(kernel_counter);

	while (slices--) {
		if (instructions)
			work(instructions);
		if (yield)
			sched_yield();
	}
	return read_count(kernel_counter) - before;
}

/* Whenever this process yields, the partner does the same work and yields back. */
static pid_t start_partner(unsigned long instructions)
{
	static const struct sched_param priority = { .sched_priority = 1 };
	pid_t pid;

	must(sched_setscheduler(0, SCHED_FIFO, &priority));
	pid = must(fork());
	while (!pid) {
		if (instructions)
			work(instructions);
		sched_yield();
	}
	return pid;
}

static void end_partner(pid_t pid)
{
	must(kill(pid, SIGKILL));
	must(waitpid(pid, NULL, 0));
}

static double per_sample(struct perf_event_attr attr, unsigned long millions)
{
	double cost = -cost_of(millions, MILLION, false);
	struct reading reading;
	int fd;

	/* As perf record sets it. */
	attr.sample_period = PERIOD;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	fd = record_with(attr, 0, -1, BUFFER_PAGES)->fd;

	must(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	cost += cost_of(millions, MILLION, false);
	reading = read_event(fd);
	expect_eq(reading.lost, 0);
	expect_eq(reading.count / MILLION, millions);

	return cost / (reading.count / PERIOD);
}

static double percent_added_by_counting(unsigned long millions)
{
	static const char *const events[] = {
		"insn_retired", "branch_retired", "dcache_miss", "cpu_clocks"
	};
	pid_t partner = start_partner(MILLION);
	struct reading reading;
	double cost;
	int fd = -1;

	/* The page faults after the fork would make the baseline look dearer. */
	cost_of(2, MILLION, true);
	cost = -cost_of(millions / 2, MILLION, true);

	for (size_t i = 0; i < 2 * ARRAY_SIZE(events); i++) {
		fd = open_on(lwp_attr("%s", events[i / 2]), i % 2 ? partner : 0);
		must(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	}
	/* Lets the partner map its ring. */
	sched_yield();
	cost += cost_of(millions / 2, MILLION, true);

	reading = read_event(fd);
	expect_eq(reading.running, reading.enabled);
	end_partner(partner);
	return 100 * cost / (millions * MILLION);
}

/* The cheapest batch is one that no tick fell into. The difference drops the cost of reading. */
static double per_switch(void)
{
	pid_t partner = start_partner(0);
	double one = 1e9, two = 1e9;

	for (int i = 0; i < SWITCH_TRIES; i++) {
		double batch = cost_of(SWITCH_BATCH, 0, true);
		double two_batches = cost_of(2 * SWITCH_BATCH, 0, true);

		one = MIN(one, batch);
		two = MIN(two, two_batches);
	}
	end_partner(partner);
	return (two - one) / (2 * SWITCH_BATCH);
}

static double measure(const char *what, unsigned long millions)
{
	if (!strcmp(what, "nmi"))
		return per_sample(generic_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS),
				  millions);
	if (!strcmp(what, "sample"))
		return per_sample(lwp_attr("insn_retired"), millions);
	if (!strcmp(what, "aux"))
		return per_sample(lwp_attr("insn_retired,aux"), millions);
	if (!strcmp(what, "counting"))
		return percent_added_by_counting(millions);

	expect(!strcmp(what, "switch"));
	return per_switch();
}

int main(int argc, char **argv)
{
	if (argc != 3)
		fail("usage: %s nmi|sample|aux|counting|switch MILLIONS-OF-INSTRUCTIONS", argv[0]);

	/* Let the kernel finish what the boot has left it to do. */
	usleep(SETTLING_US);
	open_kernel_counter();
	printf("%.3f\n", measure(argv[1], strtoul(argv[2], NULL, 10)));
	return 0;
}
