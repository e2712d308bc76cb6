// SPDX-License-Identifier: GPL-2.0
/*
 * A profiled thread: its events, its ring, and when LWP runs for it.
 *
 * Every change goes the same way. With the PMU disabled, lwp_thread_halt() ends
 * the run; enabling the PMU starts the next from the events as they then are.
 */

#include <linux/slab.h>
#include <linux/task_work.h>

#include "lwp_thread.h"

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
	if (lwp_needs_work(thread))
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
