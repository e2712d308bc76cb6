// SPDX-License-Identifier: GPL-2.0
/*
 * A profiled thread: its events, its ring, and when LWP runs for it.
 *
 * Every change goes the same way. With the PMU disabled, lwp_thread_halt() ends
 * the run; enabling the PMU starts the next from the events as they then are.
 * What may sleep is left to task work. The thread runs no user code before that
 * is done, so nothing goes uncounted while LWP waits for it.
 */

#include <linux/sched/user.h>
#include <linux/slab.h>
#include <linux/task_work.h>

#include "lwp.h"

/* How long a thread that could not get a ring goes without, before it asks again. */
#define LWP_RETRY_JIFFIES	(HZ / 4)

/* How long a turn lasts, for events that the core does not rotate with each other. */
#define LWP_TURN_JIFFIES	2

enum lwp_thread_state {
	LWP_HALTED,
	LWP_RUNNING,
	LWP_READING,	/* running, and an NMI must leave the counts alone */
};

/**
 * struct lwp_thread - the driver's part of a task
 * @refs:	one for each event, and one for queued @work. The last put and
 *		thread_struct::lwp_thread are under task_lock().
 * @task:	the task, which those keep alive
 * @events:	the events that perf has scheduled in
 * @state:	whether @run is going on
 * @must_resched: some of @events can no longer run
 * @turn:	the PMU whose groups have the control block to themselves
 * @turn_ends:	until then
 * @refused:	the last request for a ring failed
 * @retry_at:	when to ask again
 * @epoch:	see struct lwp_frame
 * @switches:	how often the task had left a CPU when an event was last added
 * @work_queued: @work is on the task's list
 * @work:	maps a ring, looks up ranges and reschedules
 * @ring:	NULL until the first run, and after an exec
 * @run:	the current or last run
 */
struct lwp_thread {
	refcount_t		refs;
	struct task_struct	*task;
	struct list_head	events;
	enum lwp_thread_state	state;
	bool			must_resched;
	struct pmu		*turn;
	unsigned long		turn_ends;
	bool			refused;
	unsigned long		retry_at;
	u16			epoch;
	unsigned long		switches;
	bool			work_queued;
	struct callback_head	work;
	struct lwp_ring		*ring;
	struct lwp_run		run;
};

/* The current task's, while it has events scheduled in. */
static DEFINE_PER_CPU(struct lwp_thread *, lwp_current);

static void lwp_set_state(struct lwp_thread *thread, enum lwp_thread_state state)
{
	/* Only an NMI on this CPU can see the steps around this. */
	barrier();
	WRITE_ONCE(thread->state, state);
	barrier();
}

/* The control block that the current thread has loaded itself, or 0. */
u64 lwp_own_cb(const struct lwp_thread *thread)
{
	u64 cb = lwp_running_cb();

	return thread->ring && cb == thread->ring->address ? 0 : cb;
}

u16 lwp_thread_epoch(const struct lwp_thread *thread)
{
	return thread->epoch;
}

void lwp_thread_new_epoch(struct lwp_thread *thread)
{
	thread->epoch++;
}

static unsigned long lwp_nr_switches(void)
{
	return current->nvcsw + current->nivcsw;
}

static bool lwp_is_refused(const struct lwp_thread *thread)
{
	return thread->refused && time_before(jiffies, thread->retry_at);
}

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

static void lwp_queue_work(struct lwp_thread *thread)
{
	/* These never run user code. */
	if (thread->work_queued || (current->flags & (PF_KTHREAD | PF_USER_WORKER)))
		return;

	if (!task_work_add(current, &thread->work, TWA_RESUME | TWAF_NO_ALLOC)) {
		thread->work_queued = true;
		refcount_inc(&thread->refs);
	}
}

static void lwp_thread_finish_run(struct lwp_thread *thread, bool interrupt)
{
	if (thread->state == LWP_HALTED)
		return;

	/* First, since perf_event_overflow() can call back into the PMU. */
	lwp_set_state(thread, LWP_HALTED);
	lwp_run_finish(&thread->run, thread->ring, interrupt);
}

/* The caller has disabled the PMU. */
void lwp_thread_halt(struct lwp_thread *thread)
{
	lwp_thread_finish_run(thread, false);
}

void lwp_thread_resume(void)
{
	struct lwp_thread *thread = this_cpu_read(lwp_current);

	if (!thread || thread->state != LWP_HALTED)
		return;

	thread->must_resched |= !!lwp_own_cb(thread);
	if (thread->must_resched || !thread->ring || lwp_wants_ring(thread) ||
	    lwp_first_stale_range(thread))
		lwp_queue_work(thread);
	else if (lwp_run_start(&thread->run, thread->ring, &thread->events))
		lwp_set_state(thread, LWP_RUNNING);
}

static void lwp_thread_flush(struct lwp_thread *thread, bool interrupt)
{
	perf_pmu_disable(&lwp_pmu);
	lwp_thread_finish_run(thread, interrupt);
	perf_pmu_enable(&lwp_pmu);
}

/* An event that keeps @le out of the control block, or NULL. */
static struct lwp_event *lwp_find_rival(struct lwp_thread *thread, const struct lwp_event *le)
{
	struct perf_event *leader = le->event->group_leader;
	struct lwp_event *other;
	unsigned int nr = 1;

	list_for_each_entry(other, &thread->events, entry) {
		struct perf_event *other_leader = other->event->group_leader;

		if (other == le)
			continue;
		if (leader != other_leader && (leader->attr.exclusive || other_leader->attr.exclusive))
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
static bool lwp_gets_its_turn(struct lwp_thread *thread, const struct lwp_event *le)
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

/* After a failure the core shows the event as not running, and tries again. */
int lwp_thread_add(struct lwp_event *le)
{
	struct lwp_thread *thread = le->thread;

	if (WARN_ON_ONCE(thread->task != current))
		return -EINVAL;
	if (!thread->ring && lwp_is_refused(thread))
		return -ENOMEM;
	if (lwp_own_cb(thread) || !lwp_gets_its_turn(thread, le))
		return -EBUSY;

	lwp_thread_halt(thread);
	list_add_tail(&le->entry, &thread->events);
	thread->switches = lwp_nr_switches();
	this_cpu_write(lwp_current, thread);
	return 0;
}

void lwp_thread_del(struct lwp_event *le)
{
	struct lwp_thread *thread = le->thread;

	lwp_thread_halt(thread);
	list_del(&le->entry);

	/* This is no task switch, so the thread goes on without the event. */
	if (le->config.aux && thread->switches == lwp_nr_switches())
		lwp_thread_new_epoch(thread);

	if (list_empty(&thread->events)) {
		thread->must_resched = false;
		this_cpu_write(lwp_current, NULL);
	}
}

/* For an event whose period or range has changed while it was scheduled in. */
void lwp_thread_recheck(struct lwp_event *le)
{
	le->thread->must_resched |= !!lwp_find_rival(le->thread, le);
}

/* Can be called from an NMI, by a group that a core event leads. */
void lwp_thread_read(struct lwp_event *le)
{
	struct lwp_thread *thread = le->thread;
	bool current_counts;

	/* With TIF_LWP, KVM has put LWP aside for a guest. */
	if (READ_ONCE(thread->state) != LWP_RUNNING || test_thread_flag(TIF_LWP))
		return;

	lwp_set_state(thread, LWP_READING);
	current_counts = lwp_run_count(&thread->run, thread->ring) && !le->sifted;
	lwp_set_state(thread, LWP_RUNNING);

	if (!current_counts && !in_nmi())
		lwp_thread_flush(thread, false);
}

static struct lwp_ring *lwp_swap_ring(struct lwp_thread *thread, struct lwp_ring *ring)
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

static void lwp_thread_work(struct callback_head *work)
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

static struct lwp_thread *lwp_thread_find(struct task_struct *task, struct lwp_thread *new)
{
	struct lwp_thread *thread;

	task_lock(task);
	thread = task->thread.lwp_thread;
	if (thread)
		refcount_inc(&thread->refs);
	else
		WRITE_ONCE(task->thread.lwp_thread, new);
	task_unlock(task);

	return thread ?: new;
}

struct lwp_thread *lwp_thread_get(struct task_struct *task)
{
	struct lwp_thread *new, *thread = lwp_thread_find(task, NULL);

	if (thread)
		return thread;

	new = kzalloc(sizeof(*new), GFP_KERNEL_ACCOUNT);
	if (!new)
		return NULL;

	refcount_set(&new->refs, 1);
	new->task = task;
	INIT_LIST_HEAD(&new->events);
	init_task_work(&new->work, lwp_thread_work);

	thread = lwp_thread_find(task, new);
	if (thread != new)
		kfree(new);
	return thread;
}

void lwp_thread_put(struct lwp_thread *thread)
{
	struct task_struct *task = thread->task;

	scoped_guard(spinlock, &task->alloc_lock) {
		if (!refcount_dec_and_test(&thread->refs))
			return;
		WRITE_ONCE(task->thread.lwp_thread, NULL);
	}

	/* An exiting task's events go before its address space does. */
	if (thread->ring && (task->flags & PF_EXITING))
		thread->ring->keep = false;
	lwp_ring_put(thread->ring);
	kfree(thread);
}

static void lwp_thread_leave_mm(void)
{
	struct lwp_thread *thread;
	struct lwp_ring *ring;

	if (!READ_ONCE(current->thread.lwp_thread))
		return;

	thread = lwp_thread_find(current, NULL);
	if (!thread)
		return;

	/* After an exec, a control block of the task's own must not hold up its events. */
	scoped_guard(irqsave) {
		perf_pmu_disable(&lwp_pmu);
		lwp_thread_halt(thread);
		lwp_stop();
		ring = lwp_swap_ring(thread, NULL);
		thread->must_resched = !(current->flags & PF_EXITING);
		lwp_queue_work(thread);
		perf_pmu_enable(&lwp_pmu);
	}

	if (ring)
		ring->keep = false;
	lwp_ring_put(ring);
	lwp_thread_put(thread);
}

static void lwp_thread_interrupt(void)
{
	struct lwp_thread *thread = this_cpu_read(lwp_current);

	if (thread)
		lwp_thread_flush(thread, true);
	lwp_threshold_interrupt();
}

const struct lwp_client lwp_thread_client = {
	.interrupt	= lwp_thread_interrupt,
	.leave_mm	= lwp_thread_leave_mm,
};

/* Samples wait no longer than a tick, so that a reader can merge its buffers in time order. */
void arch_perf_task_tick(void)
{
	struct lwp_thread *thread = this_cpu_read(lwp_current);

	if (!thread || thread->state != LWP_RUNNING)
		return;

	if ((thread->run.sampled && !thread->run.patient) ||
	    lwp_running_cb() != thread->ring->address)
		lwp_thread_flush(thread, false);
}

static bool lwp_cpu_has_events(int cpu, void *mm)
{
	return READ_ONCE(per_cpu(lwp_current, cpu));
}

static void lwp_flush_if_in_mm(void *mm)
{
	struct lwp_thread *thread = this_cpu_read(lwp_current);

	if (thread && current->mm == mm)
		lwp_thread_flush(thread, false);
}

/* Threads that are not running were drained when they stopped. */
static void lwp_flush_mm(struct mm_struct *mm)
{
	on_each_cpu_cond_mask(lwp_cpu_has_events, lwp_flush_if_in_mm, mm, true, mm_cpumask(mm));
}

void arch_perf_before_mmap(struct vm_area_struct *vma)
{
	if (!lwp_note_mapping(vma))
		return;

	/* Pairs with lwp_range_is_stale(). */
	smp_mb();
	lwp_flush_mm(vma->vm_mm);
}

/* A thread can rename only the threads of its own process. */
void arch_perf_before_comm(void)
{
	if (current->mm && READ_ONCE(current->mm->context.lwp_pool))
		lwp_flush_mm(current->mm);
}
