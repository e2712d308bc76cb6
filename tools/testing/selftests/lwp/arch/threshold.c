// SPDX-License-Identifier: GPL-2.0
/* The threshold: the head's write-back, and the interrupt as /proc/interrupts shows it. */
#include <unistd.h>

#include "workload.h"

#define SLOTS		256
#define LATE_RECORDS	64	/* an interrupt may come this long after its record */
#define ATTEMPTS	5

static struct lwpcb *threshold_block(uint32_t flags, uint32_t threshold)
{
	struct lwpcb *cb = new_block(flags, SLOTS);

	cb->threshold = threshold;
	return cb;
}

/* The manual says both "equals or exceeds" and "exceeds", so go one record past it. */
TEST(write_back, "passing it writes the head to memory", .features = F_INT)
{
	for (unsigned int records = 0; records < 30; records += 7) {
		struct lwpcb *cb = threshold_block(F_INT, records * RECORD + RECORD / 2);

		cb->tail = cb->size - 3 * RECORD;
		cb->head = cb->tail;
		llwpcb(cb);
		insert_markers(0, records + 1);
		run_workload(empty_loop, 10 * MAX_SKID);
		CHECK_RANGE(nr_records(cb), records ?: 1, records + 1);
	}
}

/* The interrupts that @count more markers bring to the running block. */
static long interrupts_from(unsigned int count)
{
	long before = threshold_interrupts();

	insert_markers(0, count);
	usleep(1000);
	return threshold_interrupts() - before;
}

/* A late interrupt of some earlier block can spoil one attempt, but not all. */
static void check_silent(long (*attempt)(const void *), const void *argument)
{
	for (int i = 0; i < ATTEMPTS; i++)
		if (!attempt(argument))
			return;
	fail("an interrupt came in each of %d attempts", ATTEMPTS);
}

struct setting {
	const char *name;
	uint32_t flags;
	int threshold;		/* in bytes; negative: ~bytes beyond BufferSize */
	unsigned int filled;	/* records at the start; SLOTS: as many as fit */
	unsigned int markers;
};

static long try_setting(const void *argument)
{
	const struct setting *setting = argument;
	struct lwpcb *cb = threshold_block(setting->flags, setting->threshold);

	if (setting->threshold < 0)
		cb->threshold = cb->size + ~setting->threshold;
	cb->head = setting->filled == SLOTS ? cb->size - RECORD : setting->filled * RECORD;
	llwpcb(cb);
	return interrupts_from(setting->markers);
}

static const struct setting loud[] = {
	{ "on the way past it", F_INT, 100 * RECORD, 0, 100 + LATE_RECORDS },
	{ "at threshold 0", F_INT, 0, 0, LATE_RECORDS },
	{ "in a ring that starts above it", F_INT, 10 * RECORD, 50, LATE_RECORDS },
	{ "across the wrap of a continuous ring", F_INT | F_CONT, RECORD, SLOTS, LATE_RECORDS },
};

TEST_EACH(interrupt, loud, "an interrupt")
{
	require(row->flags, 0);
	CHECK_MIN(try_setting(row), 1);
}

static const struct setting silent[] = {
	{ "one record below it", F_INT, 100 * RECORD, 0, 99 },
	{ "without INT", 0, 0, 0, 100 },
	{ "at BufferSize", F_INT, ~0, 0, 2 * SLOTS },
	{ "above BufferSize", F_INT, ~RECORD, 0, 2 * SLOTS },
	{ "from a full ring", F_INT, RECORD, SLOTS, 100 },
};

TEST_EACH(no_interrupt, silent, "no interrupt", .features = F_INT)
{
	check_silent(try_setting, row);
}

TEST(repeats, "records above it go on interrupting", .features = F_INT)
{
	llwpcb(threshold_block(F_INT, RECORD));
	for (int round = 0; round < 3; round++)
		CHECK_MIN(interrupts_from(LATE_RECORDS), 1);
}

static long try_after_draining(const void *unused ATTRIBUTE(unused))
{
	struct lwpcb *cb = threshold_block(F_INT, 200 * RECORD);

	llwpcb(cb);
	insert_markers(0, 210);
	cb->tail = 210 * RECORD;
	interrupts_from(2 * LATE_RECORDS);
	return interrupts_from(LATE_RECORDS);
}

TEST(drained, "the interrupts stop once the tail has moved on", .features = F_INT)
{
	check_silent(try_after_draining, NULL);
}

static long try_restore(const void *area)
{
	long before = threshold_interrupts();

	xrstor((struct xsave_area *)area, XSTATE_LWP);
	usleep(1000);
	return threshold_interrupts() - before;
}

TEST(restored, "XRSTOR above it does not interrupt, but the next records do", .features = F_INT)
{
	struct lwpcb *cb = threshold_block(F_INT, RECORD);

	cb->head = 50 * RECORD;
	check_silent(try_restore, area_for(cb));
	CHECK_MIN(interrupts_from(LATE_RECORDS), 1);
}
