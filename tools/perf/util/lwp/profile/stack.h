/* SPDX-License-Identifier: GPL-2.0 */
/* The calls that have not returned yet, as the branches show them. */
#ifndef __PERF_LWP_PROFILE_STACK_H
#define __PERF_LWP_PROFILE_STACK_H

#include <linux/compiler.h>
#include <linux/list.h>

#include "code.h"

enum lwp_call_kind {
	LWP_CALL_PLAIN,
	LWP_CALL_TAIL,		/* it ends with the call below it */
	LWP_CALL_SIGNAL,
	LWP_CALL_ROOT,
};

/* A path of calls, for the flame graph. */
struct lwp_path {
	struct lwp_key		key;		/* @parent and @function */
	struct lwp_path		*parent;
	struct lwp_function	*function;
	struct lwp_path		*shortcut;	/* to where @function is on the path already */
	s64			cost;		/* in @function itself */
};

struct lwp_call {
	u64			return_address;
	struct lwp_block	*resume;	/* the block there */
	u64			bias;		/* of @resume */
	struct lwp_arc		*arc;
	u64			clock;		/* at the call */
	struct lwp_path		*path;		/* set only if the stack has paths */
	u32			kind;
	u32			recursion;	/* if so, how far down the last other call is */
};

struct lwp_stack {
	struct lwp_call		*calls;
	struct lwp_call		*top;
	struct lwp_call		*end;		/* of the room in @calls */
	u64			clock;		/* the instructions that have run on it */
	struct hashmap		*paths;		/* or NULL, if none are wanted */
	u64			path_clock;	/* up to which they have been charged */
	u64			run;		/* that is being folded */
	u64			run_clock;	/* when that began, or came to this stack */
	struct lwp_parking	*parking;	/* see unwind.c */
};

/* Each function on the stack once, from the top down. */
#define lwp_stack__for_each_outermost(stack, call)					\
	for (struct lwp_call *call = (stack)->top + 1;					\
	     call > (stack)->calls && (call -= 1 + call[-1].recursion);)

struct lwp_stack *lwp_stack__new(struct lwp_function *root, struct hashmap *paths);
struct lwp_stack *lwp_stack__copy(const struct lwp_stack *original);
void lwp_stack__delete(struct lwp_stack *stack);
void lwp_stack__set_active(struct lwp_stack *stack, bool active);
void lwp_stack__grow(struct lwp_stack *stack);
void lwp_stack__charge_path(struct lwp_stack *stack, u64 clock);
void lwp_stack__extend_path(struct lwp_stack *stack, u64 clock);
void lwp_stack__note_leaving(const struct lwp_stack *stack, const struct lwp_call *call);
void lwp_stack__pop_to(struct lwp_stack *stack, struct lwp_call *call);
void lwp_stack__tail_call(struct lwp_stack *stack, struct lwp_arc *arc, bool to_entry);

/* The top call, or the one that has made the tail calls above it. */
static inline struct lwp_call *lwp_stack__last_call(const struct lwp_stack *stack)
{
	struct lwp_call *call = stack->top;

	while (call->kind == LWP_CALL_TAIL)
		call--;
	return call;
}

static inline struct lwp_function *lwp_arc__caller(const struct lwp_arc *arc)
{
	return arc->site ? arc->site->function : NULL;
}

static inline void lwp_stack__join_run(struct lwp_stack *stack, u64 run)
{
	stack->run = run;
	stack->run_clock = stack->clock;
}

/*
 * These are for the active stack. They take the clock, which the caller may hold.
 * @careful may be false only if there are no paths to keep and no JIT code.
 */
static __always_inline struct lwp_call *lwp_stack__push(struct lwp_stack *stack, u64 clock,
							struct lwp_arc *arc, u32 kind, bool careful)
{
	struct lwp_function *callee = arc->callee;
	struct lwp_call *call;

	if (unlikely(stack->top + 1 == stack->end))
		lwp_stack__grow(stack);

	call = ++stack->top;
	call->arc = arc;
	call->clock = clock;
	call->kind = kind;
	call->recursion = callee->active ? call[-1].recursion + 1 : 0;
	callee->active = true;
	arc->calls++;

	if (careful && stack->paths)
		lwp_stack__extend_path(stack, clock);
	return call;
}

/* A plain call, which is to return to @resume in a mapping with @bias. */
static __always_inline void lwp_stack__call(struct lwp_stack *stack, u64 clock, struct lwp_arc *arc,
					    struct lwp_block *resume, u64 bias, bool careful)
{
	struct lwp_call *call = lwp_stack__push(stack, clock, arc, LWP_CALL_PLAIN, careful);

	call->return_address = resume->start + bias;
	call->resume = resume;
	call->bias = bias;
}

static __always_inline void lwp_stack__pop(struct lwp_stack *stack, u64 clock, bool careful)
{
	struct lwp_call *call = stack->top;
	struct lwp_arc *arc = call->arc;

	if (careful && stack->paths)
		lwp_stack__charge_path(stack, clock);

	if (!call->recursion) {
		arc->cost += clock - call->clock;
		arc->callee->active = false;
		if (careful)
			lwp_stack__note_leaving(stack, call);
	}
	stack->top = call - 1;
}

#endif /* __PERF_LWP_PROFILE_STACK_H */
