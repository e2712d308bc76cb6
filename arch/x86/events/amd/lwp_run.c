// SPDX-License-Identifier: GPL-2.0
/*
 * One run of a control block: starting it, counting from what it leaves in the
 * counters and the ring, and ending it.
 *
 * The task can write the control block and the ring, and can load any state
 * with XRSTOR. Whatever comes back is read once and bounded.
 */

#include <linux/nospec.h>
#include <linux/sched/clock.h>

#include "lwp_run.h"

#define for_each_counter(id, setup) \
	for (id = 0; (id = lwp_next_counter(setup, id)) <= LWP_NR_COUNTERS;)

/* The first event id above @id that is turned on, or one that has no counter. */
static unsigned int lwp_next_counter(const struct lwp_setup *setup, unsigned int id)
{
	return __ffs((setup->cb.flags | BIT(LWP_NR_COUNTERS + 1)) & GENMASK(31, id + 1));
}

static struct lwp_cb *lwp_ring_cb(const struct lwp_ring *ring)
{
	return ring->pages[0];
}

static void lwp_run_add(struct lwp_run *run, struct lwp_event *le)
{
	struct lwp_source *source = &run->sources[lwp_source_of(le->config.id)];
	u64 sample_type = le->config.sampling ? le->event->attr.sample_type : 0;

	le->live = le->config.sampling && lwp_needs_live_state(le->event);
	le->sifted = lwp_is_sifted(&le->config);
	le->next = source->events;
	source->events = le;

	run->aux_sources |= le->config.aux << lwp_source_of(le->config.id);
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

static void lwp_scan_ring(struct lwp_run *run, const struct lwp_ring *ring, u32 head)
{
	u32 nr = min(head, ring->size - (u32)LWP_RECORD_SIZE) / LWP_RECORD_SIZE;

	/* Records tend to be like their neighbours, so take a stretch of them at a time. */
	while (run->scanned < nr) {
		const struct lwp_record *first = lwp_ring_record(ring, run->scanned);
		u32 in_page = lwp_records_in_page(first, nr - run->scanned);
		const struct lwp_record *other = first + 1, *end = first + in_page;
		u8 id = READ_ONCE(first->id);
		unsigned int source = lwp_source_of(id);

		while (other < end && other->id == id)
			other++;

		if (source < LWP_NR_SOURCES) {
			source = array_index_nospec(source, LWP_NR_SOURCES);
			run->sources[source].records += other - first;
		}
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

s64 lwp_occurrences(const struct lwp_run *run, const struct lwp_state *state, unsigned int index)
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
