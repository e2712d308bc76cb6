// SPDX-License-Identifier: GPL-2.0
/*
 * From a thread's events to its one control block, which has one counter for
 * each kind of event, one address range and one Random field.
 */

#include <linux/math64.h>

#include "lwp.h"

static bool lwp_same_cb_range(const struct lwp_config *a, const struct lwp_config *b)
{
	if (!lwp_range_in_cb(a) || !lwp_range_in_cb(b))
		return lwp_range_in_cb(a) == lwp_range_in_cb(b);

	return a->range.invert == b->range.invert && lwp_same_range(&a->range, &b->range);
}

/* The counter runs at the shorter period, and the other event takes every nth record. */
static bool lwp_periods_nest(const struct lwp_config *a, const struct lwp_config *b)
{
	if (a->freq || b->freq || a->long_period || b->long_period)
		return false;
	if (a->random)
		return a->period == b->period;

	return max(a->period, b->period) % min(a->period, b->period) == 0;
}

/* Whether both events get from one control block what each would get alone. */
bool lwp_can_share(const struct lwp_config *a, const struct lwp_config *b)
{
	if (lwp_is_threshold(a) || lwp_is_threshold(b))
		return true;
	if (!lwp_same_cb_range(a, b))
		return false;
	if (a->id == LWP_EVENT_MARKER || b->id == LWP_EVENT_MARKER)
		return true;
	if (a->random != b->random)
		return false;
	if (a->id != b->id)
		return true;
	if (a->filters != b->filters)
		return false;

	return !a->sampling || !b->sampling || lwp_periods_nest(a, b);
}

/* The occurrences from one record to the next. If @random, the mean is a half more. */
u32 lwp_mean_step(u32 interval, unsigned int random)
{
	if (!random)
		return interval + 1;

	return round_down(interval, 1U << random) + (1U << (random - 1));
}

void lwp_setup_init(struct lwp_setup *setup, u64 ring, u32 size)
{
	*setup = (struct lwp_setup) {
		.cb.flags	= LWP_FEATURE_INTERRUPT,
		.cb.ring	= ring,
		.cb.size_random	= size,
		/* The other half is for an interrupt that comes late. */
		.cb.threshold	= round_down(size / 2, LWP_RECORD_SIZE),
	};
}

/* A period too long for the counter takes several records, the last at its end. */
static void lwp_set_pace(struct lwp_cb_counter *counter, const struct lwp_event *le)
{
	u64 step = le->period.length;
	u64 first = max(le->period.left, 1);

	if (step > LWP_MAX_STEP)
		step = DIV64_U64_ROUND_UP(step, DIV_ROUND_UP(step, LWP_MAX_STEP));
	counter->interval = step - 1;

	step = lwp_mean_step(counter->interval, le->config.random);
	if (first > LWP_MAX_STEP)
		first -= roundup(first - LWP_MAX_STEP, step);
	counter->counter = first - 1;
}

/* Adds an event that lwp_can_share() with those added before. */
void lwp_setup_add(struct lwp_setup *setup, const struct lwp_event *le)
{
	const struct lwp_config *config = &le->config;
	struct lwp_cb *cb = &setup->cb;
	unsigned int id = config->id;

	if (le->live)
		cb->threshold = 0;

	if (id == LWP_EVENT_MARKER)
		return;

	cb->flags |= LWP_FEATURE_EVENT(id);
	cb->size_random |= (u32)config->random << LWP_RANDOM_SHIFT;
	cb->filters |= config->filters;

	if (lwp_range_in_cb(config)) {
		cb->filters |= LWP_FILTER_IP | (config->range.invert ? LWP_FILTER_IP_INVERT : 0);
		cb->ip_base = le->bounds.base;
		cb->ip_limit = le->bounds.limit;
	}

	if (config->sampling && (!setup->pace[id] || le->period.length < setup->pace[id])) {
		setup->pace[id] = le->period.length;
		lwp_set_pace(&setup->counters[id], le);
	} else if (!setup->pace[id]) {
		setup->counters[id].interval = LWP_COUNTER_MAX;
		setup->counters[id].counter = LWP_COUNTER_MAX;
	}
}

/* What LLWPCB would make of the control block at @cb. The kernel cannot run that for a task. */
void lwp_setup_to_state(const struct lwp_setup *setup, u64 cb, const struct lwp_info *info,
			struct lwp_state *state)
{
	*state = (struct lwp_state) {
		.cb	 = cb,
		.flags	 = setup->cb.flags & (LWP_FEATURE_EVENTS | info->state_modes),
		.ring	 = setup->cb.ring,
		.size	 = setup->cb.size_random & LWP_RING_SIZE_MASK,
		.filters = setup->cb.filters,
	};

	for (unsigned int id = 1; id <= LWP_NR_COUNTERS; id++)
		state->counters[id - 1] = setup->counters[id].counter;
}
