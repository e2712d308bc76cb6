/* SPDX-License-Identifier: GPL-2.0 */
/* A profiled thread, for the files that change its state. */
#ifndef _X86_EVENTS_AMD_LWP_THREAD_H
#define _X86_EVENTS_AMD_LWP_THREAD_H

#include "lwp.h"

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

static inline bool lwp_is_refused(const struct lwp_thread *thread)
{
	return thread->refused && time_before(jiffies, thread->retry_at);
}

/* lwp_turn.c */
struct lwp_event *lwp_find_rival(struct lwp_thread *thread, const struct lwp_event *le);
bool lwp_gets_its_turn(struct lwp_thread *thread, const struct lwp_event *le);

/* lwp_work.c */
bool lwp_needs_work(struct lwp_thread *thread);
void lwp_queue_work(struct lwp_thread *thread);
void lwp_thread_work(struct callback_head *work);
struct lwp_ring *lwp_swap_ring(struct lwp_thread *thread, struct lwp_ring *ring);

#endif /* _X86_EVENTS_AMD_LWP_THREAD_H */
