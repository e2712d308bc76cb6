// SPDX-License-Identifier: GPL-2.0
/*
 * lwp/threshold/ tells when the ring of a thread's own control block is filled
 * to its threshold. It has no control block, and only ever reads the thread's.
 *
 * The interrupt does not say which thread it is for, and can come after a task
 * switch. So the ring decides, and is looked at when the thread leaves too.
 */

#include <linux/uaccess.h>

#include "lwp.h"

/* The current task's threshold events. */
static DEFINE_PER_CPU(struct list_head, lwp_watchers);

static bool lwp_own_ring_is_due(const struct lwp_event *le, struct lwp_state *state)
{
	u64 address = lwp_own_cb(le->thread);
	struct lwp_cb cb;
	u32 used;

	if (!address || copy_from_user_nofault(&cb, u64_to_user_ptr(address), sizeof(cb)))
		return false;

	lwp_save(state);
	used = state->head - cb.tail + (state->head < cb.tail ? state->size : 0);

	return (cb.flags & LWP_FEATURE_INTERRUPT) && used &&
	       used >= round_down(cb.threshold, LWP_RECORD_SIZE);
}

static void lwp_threshold_check(struct lwp_event *le, bool interrupt)
{
	struct perf_event *event = le->event;
	u64 period = event->attr.freq ? 1 : event->attr.sample_period;
	struct perf_sample_data data;
	struct lwp_state state;

	if (event->hw.state & PERF_HES_STOPPED)
		return;

	if (!lwp_own_ring_is_due(le, &state)) {
		le->reported_head = LWP_NO_HEAD;
		return;
	}
	if (!interrupt && le->reported_head == state.head)
		return;

	le->reported_head = state.head;
	local64_inc(&event->count);
	if (!period || ++le->period.running < period)
		return;

	perf_sample_data_init(&data, 0, le->period.running);
	event->hw.last_period = le->period.running;
	le->period.running = 0;
	if (perf_event_overflow(event, &data, current_pt_regs()))
		event->hw.state |= PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

void lwp_threshold_interrupt(void)
{
	struct lwp_event *le;

	list_for_each_entry(le, this_cpu_ptr(&lwp_watchers), entry)
		lwp_threshold_check(le, true);
}

void lwp_threshold_add(struct lwp_event *le)
{
	list_add_tail(&le->entry, this_cpu_ptr(&lwp_watchers));
}

void lwp_threshold_del(struct lwp_event *le)
{
	list_del(&le->entry);
	lwp_threshold_check(le, false);
}

void __init lwp_threshold_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		INIT_LIST_HEAD(per_cpu_ptr(&lwp_watchers, cpu));
}
