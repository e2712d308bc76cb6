// SPDX-License-Identifier: GPL-2.0
/*
 * What a thread does on its way to user mode, because it may sleep: map a ring,
 * look up a range, reschedule its events. It runs no user code before that is
 * done, so nothing goes uncounted while LWP waits for it.
 */

#include <linux/sched/user.h>
#include <linux/task_work.h>

#include "lwp_thread.h"

/* How long a thread that could not get a ring goes without, before it asks again. */
#define LWP_RETRY_JIFFIES	(HZ / 4)

/* An event that wants a larger ring than the thread has, if it may ask for one. */
static struct lwp_event *lwp_wants_ring(struct lwp_thread *thread)
{
	unsigned int nr_pages = thread->ring ? thread->ring->nr_pages : 0;
	struct lwp_event *le, *wants = NULL;

	if (lwp_is_refused(thread))
		return NULL;

	list_for_each_entry(le, &thread->events, entry) {
		if (lwp_ring_pages(le->config.sampling) > nr_pages) {
			nr_pages = lwp_ring_pages(le->config.sampling);
			wants = le;
		}
	}
	return wants;
}

static struct lwp_event *lwp_first_stale_range(struct lwp_thread *thread)
{
	struct lwp_event *le;

	list_for_each_entry(le, &thread->events, entry) {
		if (lwp_range_is_stale(le))
			return le;
	}
	return NULL;
}

bool lwp_needs_work(struct lwp_thread *thread)
{
	return thread->must_resched || !thread->ring || lwp_wants_ring(thread) ||
	       lwp_first_stale_range(thread);
}

void lwp_queue_work(struct lwp_thread *thread)
{
	/* These never run user code. */
	if (thread->work_queued || (current->flags & (PF_KTHREAD | PF_USER_WORKER)))
		return;

	if (!task_work_add(current, &thread->work, TWA_RESUME | TWAF_NO_ALLOC)) {
		thread->work_queued = true;
		refcount_inc(&thread->refs);
	}
}

struct lwp_ring *lwp_swap_ring(struct lwp_thread *thread, struct lwp_ring *ring)
{
	guard(irqsave)();
	perf_pmu_disable(&lwp_pmu);
	lwp_thread_halt(thread);
	swap(thread->ring, ring);
	thread->refused = false;
	perf_pmu_enable(&lwp_pmu);

	return ring;
}

/* A thread that has a small ring makes do with it. */
static void lwp_refuse_ring(struct lwp_thread *thread)
{
	struct lwp_event *le;

	guard(irqsave)();
	thread->refused = true;
	thread->retry_at = jiffies + LWP_RETRY_JIFFIES;
	if (thread->ring || fatal_signal_pending(current))
		return;

	list_for_each_entry(le, &thread->events, entry)
		lwp_output_lost(le, 1);
}

static void lwp_provide_ring(struct lwp_thread *thread)
{
	unsigned int nr_pages, smallest = lwp_ring_pages(false);
	struct lwp_ring *ring = NULL;
	struct lwp_payer payer;

	scoped_guard(irqsave) {
		struct lwp_event *le = lwp_wants_ring(thread);

		if (!le)
			return;
		nr_pages = lwp_ring_pages(le->config.sampling);
		payer = le->payer;
		get_uid(payer.user);
	}

	if (nr_pages > smallest) {
		/* Large rings stop at half of the limit, so that later threads get small ones. */
		struct lwp_payer thrifty = { payer.user, payer.limit / 2 };

		ring = lwp_ring_get(nr_pages, &thrifty);
	}
	if (!ring && !thread->ring)
		ring = lwp_ring_get(smallest, &payer);
	free_uid(payer.user);

	if (ring)
		lwp_ring_put(lwp_swap_ring(thread, ring));
	if (!ring || ring->nr_pages < nr_pages)
		lwp_refuse_ring(thread);
}

static void lwp_set_bounds(struct lwp_thread *thread, const struct lwp_range *range,
			   struct lwp_bounds bounds)
{
	struct lwp_event *le;

	guard(irqsave)();
	perf_pmu_disable(&lwp_pmu);
	lwp_thread_halt(thread);
	list_for_each_entry(le, &thread->events, entry) {
		if (lwp_same_range(&le->config.range, range)) {
			le->bounds = bounds;
			le->code_gen = lwp_code_gen(current->mm);
		}
	}
	perf_pmu_enable(&lwp_pmu);
}

/* Does one. If another is stale too, enabling the PMU queues the work again. */
static void lwp_look_up_range(struct lwp_thread *thread)
{
	struct lwp_range range;

	scoped_guard(irqsave) {
		struct lwp_event *le = thread->ring ? lwp_first_stale_range(thread) : NULL;

		if (!le)
			return;
		range = le->config.range;
	}

	mmap_read_lock(current->mm);
	lwp_set_bounds(thread, &range, lwp_range_look_up(&range));
	mmap_read_unlock(current->mm);
}

void lwp_thread_work(struct callback_head *work)
{
	struct lwp_thread *thread = container_of(work, struct lwp_thread, work);

	WRITE_ONCE(thread->work_queued, false);

	if (current->mm && !(current->flags & PF_EXITING)) {
		lwp_provide_ring(thread);
		lwp_look_up_range(thread);

		guard(irqsave)();
		perf_pmu_disable(&lwp_pmu);
		/* Of all PMUs, since a group with a core event belongs to that one's. */
		if (thread->must_resched || (!thread->ring && thread->refused))
			perf_pmu_resched(NULL);
		perf_pmu_enable(&lwp_pmu);
	}

	lwp_thread_put(thread);
}
