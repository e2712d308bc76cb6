// SPDX-License-Identifier: GPL-2.0
/* The fields that all records share, and the records that have no others. */
#include <time.h>
#include <unistd.h>

#include "workload.h"

#define PTSC_MASK	((1ULL << 40) - 1)	/* the narrowest that it can be */
#define NS_PER_TICK	10

static const struct event_row plain_events[] = {
	{ "instructions", INSTRUCTION },
	{ "core clocks", CORE_CLOCK },
	{ "reference clocks", REF_CLOCK },
};

TEST_EACH(plain, plain_events, "unused fields are zero")
{
	struct lwpcb *cb;

	require(BIT(row->id), 0);
	cb = sampling_block(row->id, 0);
	sample(cb, row->id, mixed_branches);
	CHECK_MIN(nr_records(cb), 1);
	for_each_record(record, cb)
		check_plain_record(record, row->id);
}

TEST(branch_flags, "FUS and PRV are optional, and true when set", .features = F_BRE)
{
	struct lwpcb *cb = sampling_block(BRANCH, 0);
	unsigned int fused = 0, valid = 0;

	sample(cb, BRANCH, mixed_branches);
	CHECK_MIN(nr_records(cb), 1);
	for_each_record(record, cb) {
		check_branch_record(record);
		fused += !!(record->flags & FUS);
		valid += !!(record->flags & PRV);
	}
	note("of %u branch records, %u have FUS and %u have PRV", nr_records(cb), fused, valid);
}

TEST(marker_and_instruction, "LWPINS keeps its record when an instruction record is due too",
	.features = F_IRE)
{
	int period = usable_period(INSTRUCTION, 5), iterations = 3 * period + MAX_SKID;
	struct lwpcb *cb = new_block(F_IRE, 2 * iterations);
	int left = iterations;

	set_event(cb, INSTRUCTION, period - 1, 0);
	profile(cb, markers, iterations);
	CHECK_MIN(nr_records_of(cb, INSTRUCTION), 1);
	for_each_record(record, cb) {
		if (record->id == MARKER)
			CHECK_EQ(record->data1, left--);
		else
			check_plain_record(record, INSTRUCTION);
	}
	CHECK_EQ(left, 0);
}

/* A marker, records of every available event, and a marker. */
static struct lwpcb *record_everything(uint32_t modes)
{
	struct lwpcb *cb = new_block(F_EVENTS | modes, 1024);
	int longest = 0;

	for (int id = VALUE; id <= REF_CLOCK; id++) {
		if (cpu.features & BIT(id)) {
			longest = usable_period(id, longest ?: MAX_SKID);
			set_event(cb, id, longest - 1, 0);
		}
	}
	llwpcb(cb);
	lwpins(0);
	run_workload(values, 4L * longest + 1);
	lwpins(0);
	llwpcb(NULL);
	CHECK_EQ(nr_records_of(cb, MARKER), 2);
	return cb;
}

TEST(core_id, "all records of one CPU have the same CoreId")
{
	on_each_cpu(number) {
		struct lwpcb *cb = record_everything(0);

		for_each_record(record, cb)
			CHECK_EQ(record->core, ring_of(cb)->core);
	}
}

TEST(no_time, "the time stamp is 0 unless PTSC is asked for and available")
{
	struct lwpcb *cb = record_everything(~cpu.features & F_PTSC);

	for_each_record(record, cb)
		CHECK_EQ(record->time, 0);
}

static uint64_t read_ptsc(void)
{
	static struct lwpcb *cb;

	cb = cb ?: new_block(F_PTSC, 0);
	cb->head = 0;
	profile(cb, markers, 1);
	return ring_of(cb)->time;
}

TEST(time_order, "every record is stamped while it is made", .features = F_PTSC)
{
	uint64_t start, length;
	struct lwpcb *cb;

	move_to_cpu(0, next_cpu(-1));
	start = read_ptsc();
	cb = record_everything(F_PTSC);
	length = (read_ptsc() - start) & PTSC_MASK;
	for_each_record(record, cb) {
		CHECK(record->time);
		CHECK_RANGE((record->time - start) & PTSC_MASK, 0, length);
	}
}

TEST(time_across_cpus, "the CPUs of a node agree on the time", .features = F_PTSC)
{
	uint64_t last = read_ptsc();

	if (!access("/sys/devices/system/node/node1", F_OK))
		skip("more than one node");
	for (int lap = 0; lap < 3; lap++) {
		on_each_cpu(number) {
			uint64_t now = read_ptsc();

			CHECK_RANGE((now + 1 - last) & PTSC_MASK, 0, PTSC_MASK / 2);
			last = now;
		}
	}
}

static int64_t now_in_ticks(void)
{
	struct timespec now;

	CHECK_CALL(clock_gettime(CLOCK_MONOTONIC_RAW, &now));
	return (now.tv_sec * 1000000000LL + now.tv_nsec) / NS_PER_TICK;
}

/* Each stamp lies between two readings of the clock, so a delay only widens the bounds. */
TEST(time_rate, "the time stamp runs at 100 MHz, also during sleep", .features = F_PTSC)
{
	int64_t before[2], stamp[2], after[2];

	move_to_cpu(0, next_cpu(-1));
	read_ptsc();
	for (int i = 0; i < 2; i++) {
		usleep(i * 100000);
		before[i] = now_in_ticks();
		stamp[i] = read_ptsc();
		after[i] = now_in_ticks();
	}
	CHECK_RANGE((stamp[1] - stamp[0]) & PTSC_MASK,
		    (before[1] - after[0]) * 9 / 10, (after[1] - before[0]) * 11 / 10);
}
