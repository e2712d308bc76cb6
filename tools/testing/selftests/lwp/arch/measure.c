// SPDX-License-Identifier: GPL-2.0
/* Counting and sampling the workloads. */
#include <asm/prctl.h>
#include <inttypes.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

#define RATE_ITERATIONS	50
#define SAMPLES		64

extern const struct site __start_sites[], __stop_sites[];

const struct event_row hardware_events[] = {
	{ "instructions", INSTRUCTION },
	{ "branches", BRANCH },
	{ "cache misses", CACHE_MISS },
	{ "core clocks", CORE_CLOCK },
	{ "reference clocks", REF_CLOCK },
};

/* Those that a program can count for itself */
const struct event_row exact_events[] = {
	{ "instructions", INSTRUCTION },
	{ "branches", BRANCH },
};

/* Includes the few events of profile() itself. */
long count_with(struct lwpcb *cb, int id, const char *workload, long iterations)
{
	set_event(cb, id, COUNTER_MAX, COUNTER_MAX);
	profile(cb, workload, iterations);
	return COUNTER_MAX - counter_of(cb, id);
}

long count_events(int id, uint32_t filters, const char *workload, long iterations)
{
	struct lwpcb *cb = new_block(BIT(id), 0);

	cb->filters = filters;
	return count_with(cb, id, workload, iterations);
}

/* Compares two runs, because it is open whether LLWPCB counts itself. */
void check_rate(int id, uint32_t filters, const char *workload, int per_iteration)
{
	long extra = count_events(id, filters, workload, 1 + RATE_ITERATIONS) -
		     count_events(id, filters, workload, 1);

	if (extra != per_iteration * RATE_ITERATIONS)
		fail("event %d with filters %#x: %ld in %d iterations, not %d in each",
		     id, filters, extra, RATE_ITERATIONS, per_iteration);
}

/* Skid does not change this, since overrun is taken off the next reload. */
long occurrences(const struct lwpcb *cb, int id, int start, long stores)
{
	return start - counter_of(cb, id) + stores * (sign_extend(event_of(cb, id)->interval) + 1L);
}

struct lwpcb *sampling_block(int id, uint32_t filters)
{
	struct lwpcb *cb = new_block(BIT(id), 4 * SAMPLES);
	int interval = usable_period(id, 101) - 1;

	cb->filters = filters;
	set_event(cb, id, interval, interval);
	return cb;
}

/* Runs long enough for dozens of records, if each iteration has an event. */
void sample(struct lwpcb *cb, int id, const char *workload)
{
	profile(cb, workload, SAMPLES * (event_of(cb, id)->interval + 1L) + MAX_SKID);
}

/* Instruction and clock records have nothing but an address. */
void check_plain_record(const struct record *record, int id)
{
	CHECK_EQ(record->id, id);
	CHECK_EQ(record->flags, 0);
	CHECK_EQ(record->data1, 0);
	CHECK_EQ(record->data2, 0);
	CHECK_RANGE(record->ip, (uintptr_t)workloads_start, (uintptr_t)workloads_end);
}

static const struct site *find_site(const struct record *record)
{
	for (const struct site *site = __start_sites; site < __stop_sites; site++)
		if (record->ip && record->ip == (record->flags & FUS ? site->setter : site->ip))
			return site;
	fail("no branch at %#" PRIx64 " fits the flags %#x", record->ip, record->flags);
}

const struct site *check_branch_record(const struct record *record)
{
	const struct site *site;

	CHECK_EQ(record->id, BRANCH);
	CHECK_EQ(record->flags & FLAGS_RESERVED, 0);
	CHECK_EQ(record->data1, 0);

	site = find_site(record);
	if (site->kind != SITE_EITHER)
		CHECK_EQ(!(record->flags & TKN), site->kind == SITE_NOT_TAKEN);
	if (!(record->flags & TKN))
		CHECK_EQ(record->data2, site->next);
	else if (site->target)
		CHECK_EQ(record->data2, site->target);
	if (site->kind > SITE_EITHER && record->flags & PRV)
		CHECK(record->flags & PRD);
	return site;
}

/* Points the walks @offset bytes into a new buffer, and returns that address. */
char *prepare_walk(int offset)
{
	char *start = (char *)map_low(WALK_SIZE + PAGE) + offset;

	CHECK_CALL(syscall(SYS_arch_prctl, ARCH_SET_GS, start));
	return start;
}
