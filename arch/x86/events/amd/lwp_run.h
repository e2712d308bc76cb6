/* SPDX-License-Identifier: GPL-2.0 */
/* What counting a run and draining it have in common. */
#ifndef _X86_EVENTS_AMD_LWP_RUN_H
#define _X86_EVENTS_AMD_LWP_RUN_H

#include "lwp.h"

#define for_each_fed_event(le, source) \
	for (le = (source)->events; le; le = le->next)

static inline struct lwp_record *lwp_ring_record(const struct lwp_ring *ring, u32 index)
{
	u32 offset = ring->offset + index * LWP_RECORD_SIZE;

	return ring->pages[offset / PAGE_SIZE] + offset % PAGE_SIZE;
}

/* How many of the @nr records from @first on are in its page. */
static inline u32 lwp_records_in_page(const struct lwp_record *first, u32 nr)
{
	return min_t(u32, nr, (PAGE_SIZE - offset_in_page(first)) / LWP_RECORD_SIZE);
}

static inline const struct lwp_record *lwp_pending_record(const struct lwp_state *state)
{
	const struct lwp_record *record = (const void *)state->pending;

	return record->id ? record : NULL;
}

/* The occurrences from one of a source's records to the next. */
static inline u32 lwp_step(const struct lwp_setup *setup, unsigned int source)
{
	unsigned int random = setup->cb.size_random >> LWP_RANDOM_SHIFT;

	return lwp_mean_step(setup->counters[source].interval,
			     source == LWP_MARKER_SOURCE ? 0 : random);
}

s64 lwp_occurrences(const struct lwp_run *run, const struct lwp_state *state, unsigned int index);
u32 lwp_drain(struct lwp_run *run, const struct lwp_ring *ring, const struct lwp_state *state);

#endif /* _X86_EVENTS_AMD_LWP_RUN_H */
