// SPDX-License-Identifier: GPL-2.0
/*
 * usage: liblwp loop|mark|iterator|segment|leave RECORDS
 * Does one thing for so many records. bench/liblwp compares the instruction counts.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include <lwp/segment.h>

#define BATCH		1000
#define RING_SIZE	(2 * BATCH * sizeof(struct lwp_record))

static const struct lwp_config config = { .mode = LWP_FEATURE_TIMESTAMP };
static uint64_t seen;

static void check(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", lwp_strerror(result));
}

static __attribute__((noinline)) void loop(void)
{
	for (int i = 0; i < BATCH; i++)
		asm volatile("" : : "r"(i));
}

static __attribute__((noinline)) void mark(void)
{
	for (int i = 0; i < BATCH; i++)
		lwp_mark(0, i, 1);
}

static void through_iterator(long records)
{
	static union lwp_cb_storage block;
	const struct lwp_record *record;
	struct lwp_iter iter;

	check(lwp_cb_init(&block.cb, sizeof(block), malloc(RING_SIZE), RING_SIZE, &config));
	check(lwp_start(&block.cb));
	for (; records > 0; records -= BATCH) {
		uint64_t sum = 0;

		mark();
		check(lwp_iter_begin(&iter, &block.cb));
		while ((record = lwp_iter_next(&iter)))
			sum += record->data2;
		lwp_iter_end(&iter);
		seen += sum;
	}
}

static void visit(void *context, const struct lwp_record *record,
		  uint64_t time __attribute__((unused)))
{
	*(uint64_t *)context += record->data2;
}

static void through_segment(long records)
{
	static const struct lwp_visitor visitor = { .record = visit };
	struct lwp_segment *segment;

	check(lwp_attach(&config, RING_SIZE));
	check(lwp_segment_open(&segment, lwp_attached_path(), LWP_CONSUME));
	for (; records > 0; records -= BATCH) {
		mark();
		check(lwp_publish());
		check(lwp_segment_read(segment, &visitor, &seen));
	}
}

int main(int argc, char **argv)
{
	long records = argc == 3 ? atol(argv[2]) : 0;

	if (records <= 0 || records % BATCH)
		errx(EXIT_FAILURE, "give a way, and a multiple of %d records", BATCH);

	if (!strcmp(argv[1], "iterator")) {
		through_iterator(records);
	} else if (!strcmp(argv[1], "segment")) {
		through_segment(records);
	} else {
		void (*step)(void) = strcmp(argv[1], "loop") ? mark : loop;

		if (!strcmp(argv[1], "leave"))
			check(lwp_attach(&config, (records + 1) * sizeof(struct lwp_record)));
		for (; seen < (uint64_t)records; seen += BATCH)
			step();
	}

	if (seen != (uint64_t)records)
		errx(EXIT_FAILURE, "saw %lu records of %ld", seen, records);
	return 0;
}
