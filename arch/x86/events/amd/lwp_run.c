// SPDX-License-Identifier: GPL-2.0
/*
 * One run of a control block: starting it, and turning what it leaves in the
 * counters and the ring into counts, samples and losses.
 *
 * The task can write the control block and the ring, and can load any state
 * with XRSTOR. Whatever comes back is read once and bounded.
 */

#include <linux/nospec.h>
#include <linux/sched/clock.h>

#include "lwp.h"

#define for_each_counter(id, setup) \
	for (id = 0; (id = lwp_next_counter(setup, id)) <= LWP_NR_COUNTERS;)

#define for_each_fed_event(le, source) \
	for (le = (source)->events; le; le = le->next)

/* The first event id above @id that is turned on, or one that has no counter. */
static unsigned int lwp_next_counter(const struct lwp_setup *setup, unsigned int id)
{
	return __ffs((setup->cb.flags | BIT(LWP_NR_COUNTERS + 1)) & GENMASK(31, id + 1));
}

static struct lwp_cb *lwp_ring_cb(const struct lwp_ring *ring)
{
	return ring->pages[0];
}

static struct lwp_record *lwp_ring_record(const struct lwp_ring *ring, u32 index)
{
	u32 offset = ring->offset + index * LWP_RECORD_SIZE;

	return ring->pages[offset / PAGE_SIZE] + offset % PAGE_SIZE;
}

/* How many of the @nr records from @first on are in its page. */
static u32 lwp_records_in_page(const struct lwp_record *first, u32 nr)
{
	return min_t(u32, nr, (PAGE_SIZE - offset_in_page(first)) / LWP_RECORD_SIZE);
}

static const struct lwp_record *lwp_pending_record(const struct lwp_state *state)
{
	const struct lwp_record *record = (const void *)state->pending;

	return record->id ? record : NULL;
}

static void lwp_run_add(struct lwp_run *run, struct lwp_event *le)
{
	struct lwp_source *source = &run->sources[lwp_source_of(le->config.id)];
	u64 sample_type = le->config.sampling ? le->event->attr.sample_type : 0;

	le->live = le->config.sampling && lwp_needs_live_state(le->event);
	le->sifted = lwp_is_sifted(&le->config);
	le->next = source->events;
	source->events = le;

	run->sampled |= le->config.sampling || le->sifted;
	run->timed |= le->config.freq;
	run->patient |= !!le->config.long_period;

	lwp_setup_add(&run->setup, le);
	if (lwp_has_timestamps && (sample_type & PERF_SAMPLE_TIME))
		run->setup.cb.flags |= LWP_FEATURE_TIMESTAMP;
	if (le->config.id == LWP_EVENT_DCACHE_MISS && (sample_type & PERF_SAMPLE_ADDR))
		lwp_watch_data_mappings(current->mm);
}

/* Starts LWP for those of @events that are not stopped. Returns whether there are any. */
bool lwp_run_start(struct lwp_run *run, struct lwp_ring *ring, struct list_head *events)
{
	struct lwp_setup *setup = &run->setup;
	struct lwp_cb *cb = lwp_ring_cb(ring);
	struct lwp_state state;
	struct lwp_event *le;
	bool wanted = false;
	unsigned int id;

	memset_after(run, 0, setup);
	lwp_setup_init(setup, ring->address + ring->offset, ring->size);
	list_for_each_entry(le, events, entry) {
		if (le->event->hw.state & PERF_HES_STOPPED)
			continue;
		lwp_run_add(run, le);
		wanted = true;
	}
	if (!wanted)
		return false;

	*cb = setup->cb;
	for_each_counter(id, setup)
		*lwp_cb_counter(cb, id) = setup->counters[id];

	if (run->timed)
		run->start_ns = local_clock();
	if (setup->cb.flags & LWP_FEATURE_TIMESTAMP)
		run->start_stamp = lwp_read_timestamp();

	lwp_setup_to_state(setup, ring->address, &lwp_info, &state);
	lwp_load(&state);
	return true;
}

/* The occurrences from one of a source's records to the next. */
static u32 lwp_step(const struct lwp_setup *setup, unsigned int source)
{
	return lwp_mean_step(setup->counters[source].interval,
			     source == LWP_MARKER_SOURCE ? 0 : setup->cb.size_random >> LWP_RANDOM_SHIFT);
}

static void lwp_scan_ring(struct lwp_run *run, const struct lwp_ring *ring, u32 head)
{
	u32 nr = min(head, ring->size - (u32)LWP_RECORD_SIZE) / LWP_RECORD_SIZE;

	/* Records tend to be like their neighbours, so take a stretch of them at a time. */
	while (run->scanned < nr) {
		const struct lwp_record *first = lwp_ring_record(ring, run->scanned);
		const struct lwp_record *end = first + lwp_records_in_page(first, nr - run->scanned);
		const struct lwp_record *other = first + 1;
		u8 id = READ_ONCE(first->id);
		unsigned int source = lwp_source_of(id);

		while (other < end && other->id == id)
			other++;

		if (source < LWP_NR_SOURCES)
			run->sources[array_index_nospec(source, LWP_NR_SOURCES)].records += other - first;
		run->scanned += other - first;
	}
}

/* MissedEvents is one total. The sources get shares like those that they have in the ring. */
static void lwp_share_missed(struct lwp_run *run, const struct lwp_ring *ring)
{
	u64 missed = min_t(u64, READ_ONCE(lwp_ring_cb(ring)->missed), U32_MAX);
	u32 records = run->scanned;

	if (records < ring->size / LWP_RECORD_SIZE - 1)
		return;

	for (struct lwp_source *source = run->sources;
	     source < run->sources + LWP_NR_SOURCES && records; source++) {
		source->missed = missed * source->records / records;
		missed -= source->missed;
		records -= source->records;
	}
}

static s64 lwp_occurrences(const struct lwp_run *run, const struct lwp_state *state,
			   unsigned int index)
{
	const struct lwp_record *pending = lwp_pending_record(state);
	bool is_pending = pending && lwp_source_of(pending->id) == index;
	u64 reloads = run->sources[index].records + run->sources[index].missed;
	s32 counter;

	if (index == LWP_MARKER_SOURCE)
		return reloads + is_pending;

	/* A counter that is still negative has not been reloaded for its pending record. */
	counter = sign_extend32(state->counters[index - 1], LWP_COUNTER_BITS - 1);
	reloads += is_pending && counter >= 0;

	return (s64)run->setup.counters[index].counter - counter +
	       reloads * lwp_step(&run->setup, index) +
	       (run->setup.cb.size_random >> LWP_RANDOM_SHIFT ? reloads / 2 : 0);
}

static void lwp_update_counts(struct lwp_run *run, const struct lwp_ring *ring,
			      const struct lwp_state *state)
{
	lwp_scan_ring(run, ring, state->head);
	lwp_share_missed(run, ring);

	for (unsigned int index = 0; index < LWP_NR_SOURCES; index++) {
		struct lwp_source *source = &run->sources[index];
		struct lwp_event *le;
		s64 delta;

		if (!source->events)
			continue;

		/* An estimate can go down, but a count must not. */
		delta = lwp_occurrences(run, state, index) - source->counted;
		if (delta <= 0)
			continue;

		source->counted += delta;
		for_each_fed_event(le, source) {
			if (!le->sifted)
				local64_add(delta, &le->event->count);
		}
	}
}

/* Returns false if the task has loaded something else, or stopped LWP. */
static bool lwp_save_own_state(const struct lwp_run *run, const struct lwp_ring *ring,
			       struct lwp_state *state)
{
	if (lwp_running_cb() != ring->address)
		return false;

	lwp_save(state);
	return state->ring == run->setup.cb.ring && state->size == ring->size &&
	       !((state->flags ^ run->setup.cb.flags) & LWP_FEATURE_EVENTS);
}

/* Brings the counts up to date and leaves the run going, unless it has been ended. NMI-safe. */
bool lwp_run_count(struct lwp_run *run, struct lwp_ring *ring)
{
	struct lwp_state state;

	if (!lwp_save_own_state(run, ring, &state))
		return false;

	lwp_update_counts(run, ring, &state);
	return true;
}

/* The task's LLWPCB wrote this out. After its XRSTOR it is still what we put there. */
static void lwp_read_flushed_state(const struct lwp_run *run, const struct lwp_ring *ring,
				   struct lwp_state *state)
{
	struct lwp_cb *cb = lwp_ring_cb(ring);
	unsigned int id;

	*state = (struct lwp_state) { .head = READ_ONCE(cb->head) };
	for_each_counter(id, &run->setup)
		state->counters[id - 1] = READ_ONCE(lwp_cb_counter(cb, id)->counter);
}

static bool lwp_cb_is_intact(const struct lwp_setup *setup, const struct lwp_ring *ring)
{
	struct lwp_cb *cb = lwp_ring_cb(ring);
	unsigned int id;

	for_each_counter(id, setup) {
		if (lwp_cb_counter(cb, id)->interval != setup->counters[id].interval)
			return false;
	}

	return cb->flags == setup->cb.flags && cb->size_random == setup->cb.size_random &&
	       cb->threshold == setup->cb.threshold && cb->filters == setup->cb.filters &&
	       cb->ip_base == setup->cb.ip_base && cb->ip_limit == setup->cb.ip_limit &&
	       !cb->tail;
}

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

/* Returns the number of records that were not sound. */
static u32 lwp_feed_ring(struct lwp_run *run, struct lwp_cursor *cursors,
			 const struct lwp_ring *ring)
{
	struct lwp_event *taker = lwp_sole_taker(run);
	struct lwp_cursor *cursor = taker ? &cursors[lwp_source_of(taker->config.id)] : NULL;
	u32 nr, unsound = 0;

	for (u32 index = 0; index < run->scanned; index += nr) {
		const struct lwp_record *record = lwp_ring_record(ring, index);

		if (taker && lwp_is_in_step(&taker->period, cursor)) {
			nr = lwp_records_in_page(record, run->scanned - index);
			unsound += lwp_output_all(taker, record, nr, cursor->step);
			cursor->passed += (u64)nr * cursor->step;
		} else {
			nr = 1;
			unsound += !lwp_feed_record(run, cursors, record);
		}
	}
	return unsound;
}

/* Returns the number of records that were not sound. */
static u32 lwp_drain(struct lwp_run *run, const struct lwp_ring *ring,
		     const struct lwp_state *state)
{
	const struct lwp_record *pending = lwp_pending_record(state);
	struct lwp_cursor cursors[LWP_NR_SOURCES];
	struct lwp_event *le;
	u32 unsound;

	for (unsigned int index = 0; index < LWP_NR_SOURCES; index++) {
		cursors[index] = (struct lwp_cursor) {
			.next = run->setup.counters[index].counter + 1,
			.step = lwp_step(&run->setup, index),
		};
	}

	lwp_output_begin(run);
	unsound = lwp_feed_ring(run, cursors, ring);
	if (pending)
		unsound += !lwp_feed_pending(run, cursors, pending);
	lwp_output_end();

	for (unsigned int index = 0; index < LWP_NR_SOURCES; index++) {
		for_each_fed_event(le, &run->sources[index])
			lwp_feed_rest(le, &run->sources[index], &cursors[index],
				      lwp_occurrences(run, state, index));
	}
	return unsound;
}

/* An XSAVE image that the task restores can move the head over old records. */
static void lwp_erase_records(const struct lwp_ring *ring, u32 nr)
{
	for (u32 index = 0, in_page; index < nr; index += in_page) {
		struct lwp_record *first = lwp_ring_record(ring, index);

		in_page = lwp_records_in_page(first, nr - index);
		for (struct lwp_record *record = first; record < first + in_page; record++)
			record->id = 0;
	}
}

static u32 lwp_unknown_records(const struct lwp_run *run)
{
	u32 unknown = run->scanned;

	for (unsigned int index = 0; index < LWP_NR_SOURCES; index++)
		unknown -= run->sources[index].records;
	return unknown;
}

/**
 * lwp_run_finish - stop LWP, unless the task has taken it over, and drain the ring
 * @run: the run to end
 * @ring: its ring
 * @interrupt: a threshold interrupt is the cause, though perhaps a stale one
 */
void lwp_run_finish(struct lwp_run *run, struct lwp_ring *ring, bool interrupt)
{
	u64 ns = run->timed ? max_t(s64, local_clock() - run->start_ns, 0) : 0;
	struct lwp_state state;
	struct lwp_event *le;
	bool intact;
	u32 lost;

	intact = lwp_save_own_state(run, ring, &state);
	if (intact || lwp_running_cb() == ring->address)
		lwp_stop();
	if (!intact) {
		lwp_read_flushed_state(run, ring, &state);
		/* It may have asked SLWPCB for this block, to load it again later. */
		ring->keep = true;
	}

	lwp_update_counts(run, ring, &state);
	lost = run->sampled ? lwp_drain(run, ring, &state) : lwp_unknown_records(run);
	lwp_erase_records(ring, run->scanned);

	/* How much is lost is unknown, but it must show. */
	if (!lost && !(intact && lwp_cb_is_intact(&run->setup, ring)))
		lost = 1;

	interrupt &= run->scanned && run->scanned * LWP_RECORD_SIZE >= run->setup.cb.threshold;
	if (!lost && !run->timed && !interrupt)
		return;

	for (unsigned int index = 0; index < LWP_NR_SOURCES; index++) {
		for_each_fed_event(le, &run->sources[index]) {
			lwp_output_lost(le, lost);
			if (le->config.freq)
				lwp_period_retune(le, run->sources[index].counted, ns);
			if (interrupt)
				lwp_period_lengthen(le);
		}
	}
}
