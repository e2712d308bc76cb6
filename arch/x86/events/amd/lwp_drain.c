// SPDX-License-Identifier: GPL-2.0
/*
 * Goes through the ring of a finished run, and finds the records that end a
 * period of some event. The task can change any record at any time.
 */

#include <linux/nospec.h>

#include "lwp_run.h"

/**
 * struct lwp_cursor - a drain's way through one source's records, in occurrences
 * @passed:	those that its records have stood for so far
 * @unusable:	those of a record that cannot be a sample
 * @next:	those that its next record stands for
 * @step:	and each one after that
 */
struct lwp_cursor {
	u64	passed;
	u32	unusable;
	u32	next;
	u32	step;
};

static void lwp_feed_event(struct lwp_event *le, const struct lwp_record *record, u32 occurrences)
{
	struct lwp_period *period = &le->period;
	u64 length = period->running;

	if (!le->config.sampling && !le->sifted)
		return;

	/* Every marker is a record, so their range can apply before their period. */
	if (le->sifted && record->id == LWP_EVENT_MARKER) {
		if (!lwp_in_range(le, record->ip))
			return;
		local64_inc(&le->event->count);
		if (!le->config.sampling)
			return;
	}

	period->left -= occurrences;
	if (period->left > 0)
		return;

	period->left += period->length;
	period->running = period->length;
	lwp_output(le, record, length);
}

/* Returns false for a record that the processor cannot have written. */
static bool lwp_feed_record(struct lwp_run *run, struct lwp_cursor *cursors,
			    const struct lwp_record *shared)
{
	struct lwp_record record;
	struct lwp_cursor *cursor;
	struct lwp_event *le;
	unsigned int index;

	if (!lwp_copy_record(&record, shared))
		return false;

	index = lwp_source_of(record.id);
	if (index >= LWP_NR_SOURCES)
		return false;

	index = array_index_nospec(index, LWP_NR_SOURCES);
	cursor = &cursors[index];
	for_each_fed_event(le, &run->sources[index])
		lwp_feed_event(le, &record, cursor->next);

	cursor->passed += cursor->next;
	cursor->next = cursor->step;
	return true;
}

/* The processor may have saved it before it knew all the fields. */
static bool lwp_feed_pending(struct lwp_run *run, struct lwp_cursor *cursors,
			     const struct lwp_record *record)
{
	unsigned int index = lwp_source_of(record->id);

	if (index >= LWP_NR_SOURCES ||
	    (record->ip && (record->id != LWP_EVENT_BRANCH_RETIRED || record->data2)))
		return lwp_feed_record(run, cursors, record);

	index = array_index_nospec(index, LWP_NR_SOURCES);
	cursors[index].unusable = cursors[index].next;
	return true;
}

/* Accounts for the missed records, and for what the counter has seen since its last one. */
static void lwp_feed_rest(struct lwp_event *le, const struct lwp_source *source,
			  const struct lwp_cursor *cursor, s64 occurrences)
{
	u64 missed = source->missed * cursor->step + cursor->unusable;

	if (missed && (le->config.sampling || le->sifted))
		lwp_output_lost(le, lwp_period_skip(&le->period, missed));

	if (le->config.sampling && le->config.id != LWP_EVENT_MARKER) {
		le->period.left -= occurrences - cursor->passed - missed;
		/* lwp_occurrences() has added the halves of a random step. */
		if (le->config.random)
			le->period.left += (source->records + source->missed) / 2;
	}
}

/* The usual case: all records are for one event, which takes them as they are. */
static struct lwp_event *lwp_sole_taker(const struct lwp_run *run)
{
	struct lwp_event *le, *taker = NULL;

	for (unsigned int index = 0; index < LWP_NR_SOURCES; index++) {
		if (run->sources[index].records != run->scanned)
			continue;

		for_each_fed_event(le, &run->sources[index]) {
			if (le->sifted || le->live || (taker && le->config.sampling))
				return NULL;
			if (le->config.sampling)
				taker = le;
		}
	}
	return taker;
}

/* Whether each further record is a sample, with the same period. */
static bool lwp_is_in_step(const struct lwp_period *period, const struct lwp_cursor *cursor)
{
	return period->left == cursor->step && period->running == cursor->step &&
	       period->length == cursor->step && cursor->next == cursor->step;
}

/* Feeds the records of the sources in @wanted. Returns the number that were not sound. */
static u32 lwp_feed_ring(struct lwp_run *run, struct lwp_cursor *cursors,
			 const struct lwp_ring *ring, unsigned long wanted)
{
	struct lwp_event *taker = lwp_sole_taker(run);
	unsigned int source = taker ? lwp_source_of(taker->config.id) : 0;
	struct lwp_cursor *cursor = &cursors[source];
	u32 nr, unsound = 0;

	if (taker && !(wanted & BIT(source)))
		return 0;

	for (u32 index = 0; index < run->scanned; index += nr) {
		const struct lwp_record *record = lwp_ring_record(ring, index);

		if (taker && lwp_is_in_step(&taker->period, cursor)) {
			nr = lwp_records_in_page(record, run->scanned - index);
			unsound += lwp_output_all(taker, record, nr, cursor->step);
			cursor->passed += (u64)nr * cursor->step;
			continue;
		}

		nr = 1;
		if (wanted & BIT(min(lwp_source_of(READ_ONCE(record->id)), LWP_NR_SOURCES)))
			unsound += !lwp_feed_record(run, cursors, record);
	}
	return unsound;
}

/* Returns the number of records that were not sound. */
u32 lwp_drain(struct lwp_run *run, const struct lwp_ring *ring, const struct lwp_state *state)
{
	const struct lwp_record *pending = lwp_pending_record(state);
	struct lwp_cursor cursors[LWP_NR_SOURCES];
	/* A frame is of one event, so aux sources that took turns would get one for each record. */
	unsigned long apart = run->aux_sources & (run->aux_sources - 1);
	struct lwp_event *le;
	unsigned int index;
	u32 unsound;

	for (index = 0; index < LWP_NR_SOURCES; index++) {
		cursors[index] = (struct lwp_cursor) {
			.next = run->setup.counters[index].counter + 1,
			.step = lwp_step(&run->setup, index),
		};
	}

	lwp_output_begin(run);
	unsound = lwp_feed_ring(run, cursors, ring, ~apart);
	for_each_set_bit(index, &apart, LWP_NR_SOURCES)
		unsound += lwp_feed_ring(run, cursors, ring, BIT(index));
	if (pending)
		unsound += !lwp_feed_pending(run, cursors, pending);
	lwp_output_end();

	for (index = 0; index < LWP_NR_SOURCES; index++) {
		for_each_fed_event(le, &run->sources[index])
			lwp_feed_rest(le, &run->sources[index], &cursors[index],
				      lwp_occurrences(run, state, index));
	}
	return unsound;
}
