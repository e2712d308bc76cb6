// SPDX-License-Identifier: GPL-2.0
/* Whether an event may join those in a thread's control block now. */

#include "lwp_thread.h"

/* How long a turn lasts, for events that the core does not rotate with each other. */
#define LWP_TURN_JIFFIES	2

/* An event that keeps @le out of the control block, or NULL. */
struct lwp_event *lwp_find_rival(struct lwp_thread *thread, const struct lwp_event *le)
{
	struct perf_event *leader = le->event->group_leader;
	struct lwp_event *other;
	unsigned int nr = 1;

	list_for_each_entry(other, &thread->events, entry) {
		struct perf_event *other_leader = other->event->group_leader;

		if (other == le)
			continue;
		if (leader != other_leader &&
		    (leader->attr.exclusive || other_leader->attr.exclusive))
			return other;
		if (++nr > LWP_MAX_EVENTS || !lwp_can_share(&le->config, &other->config))
			return other;
	}
	return NULL;
}

/* The PMU among whose groups the core rotates this event's, or NULL if it is pinned. */
static struct pmu *lwp_rotated_by(const struct lwp_event *le)
{
	struct perf_event *leader = le->event->group_leader;

	return leader->attr.pinned ? NULL : leader->pmu_ctx->pmu;
}

/* A group with a core event is the core PMU's, and rotating ours would never dislodge it. */
bool lwp_gets_its_turn(struct lwp_thread *thread, const struct lwp_event *le)
{
	bool taken = thread->turn && time_before(jiffies, thread->turn_ends);
	struct lwp_event *rival = lwp_find_rival(thread, le);
	struct pmu *pmu = lwp_rotated_by(le);

	if (taken && pmu && pmu != thread->turn)
		return false;

	if (rival && !taken && pmu && lwp_rotated_by(rival) && lwp_rotated_by(rival) != pmu) {
		thread->turn = pmu;
		thread->turn_ends = jiffies + LWP_TURN_JIFFIES;
		thread->must_resched = true;
		lwp_queue_work(thread);
	}
	return !rival;
}
