// SPDX-License-Identifier: GPL-2.0
/*
 * Decides whether a branch is a jump, a call or a tail call, and leaves the answer
 * where fold.c finds it the next time.
 *
 * A thread's block always belongs to the function on top of its stack. So a jump
 * within code that has no symbols stays in its function, unless it goes to an entry
 * that has been called. A PLT stub is part of its caller, as in Callgrind.
 */

#include <linux/kernel.h>

#include "../../symbol.h"
#include "tasks.h"

struct lwp_function *lwp_place__findnew_function(const struct lwp_place *place)
{
	return place->function ?: lwp_object__add_entry(place->object, place->offset);
}

/* Goes on at @place, in the function on top of the stack. */
void lwp_thread__move(struct lwp_thread *thread, const struct lwp_place *place)
{
	thread->block = lwp_block__findnew(thread->stack->top->arc->callee, /*caller=*/NULL,
					   place->offset);
	thread->bias = place->bias;
}

/* Calls @place on the kernel's behalf. The thread is to come back to the start of @site. */
void lwp_thread__enter(struct lwp_thread *thread, struct lwp_block *site, u32 kind,
		       const struct lwp_place *place)
{
	struct lwp_arc *arc = lwp_arc__findnew(site, lwp_place__findnew_function(place));
	struct lwp_call *call;

	call = lwp_stack__push(thread->stack, thread->stack->clock, arc, kind, /*careful=*/true);
	call->return_address = site->start + thread->bias;
	call->resume = site;
	call->bias = thread->bias;
	lwp_thread__move(thread, place);
}

/* Ends @call, and has its caller make the same call to @place. */
static void redirect_call(struct lwp_thread *thread, struct lwp_call *call,
			  const struct lwp_place *place)
{
	struct lwp_arc *arc = lwp_arc__findnew(call->arc->site, lwp_place__findnew_function(place));
	struct lwp_stack *stack = thread->stack;

	/* The slot keeps where the call returns to. */
	lwp_stack__pop_to(stack, call - 1);
	lwp_stack__push(stack, stack->clock, arc, call->kind, /*careful=*/true);
	lwp_thread__move(thread, place);
}

static bool stays_in_function(const struct lwp_block *from, const struct lwp_place *place)
{
	if (from->caller || place->object != from->function->object)
		return false;

	return !place->function || place->function == from->function;
}

/* A call to the next instruction only finds out its own address. */
static bool is_call(const struct lwp_block *from, const struct lwp_place *place)
{
	if (from->caller)
		return from->caller->kind == LWP_BLOCK_CALL;

	return from->kind == LWP_BLOCK_CALL &&
	       (place->object != from->function->object || place->offset != from->end ||
		place->is_entry);
}

static struct lwp_block *findnew_resume(struct lwp_block *call)
{
	struct lwp_return_site *site;

	site = lwp_table__findnew(&call->function->object->return_sites, NULL, call->end,
				  sizeof(*site));
	site->call = call;
	return lwp_block__findnew(call->function, /*caller=*/NULL, call->end);
}

static struct lwp_edge find_edge(struct lwp_thread *thread, const struct lwp_place *place,
				 bool may_call)
{
	struct lwp_block *from = thread->block, *site = from->caller ?: from;
	struct lwp_function *function = from->function;
	struct lwp_edge edge = { .from = from, .to = place->address, .bias = place->bias };
	bool calls = may_call && is_call(from, place);

	if (may_call && place->object == function->object &&
	    lwp_object__in_plt(place->object, place->offset)) {
		edge.next = lwp_block__findnew(function, site, place->offset);
		edge.next->binds = from->caller;
		return edge;
	}

	if (calls || !stays_in_function(from, place)) {
		function = lwp_place__findnew_function(place);
		if (calls)
			edge.action = LWP_ACTION_CALL;
		else if (function != from->function)
			edge.action = function->symbol->start == place->offset ?
				      LWP_ACTION_TAIL_CALL : LWP_ACTION_SIDE_ENTRY;
	}
	if (edge.action != LWP_ACTION_JUMP) {
		edge.arc = lwp_arc__findnew(site, function);
		edge.arc->binds = from->binds;
	}
	if (calls)
		edge.resume = findnew_resume(site);

	edge.next = lwp_block__findnew(function, /*caller=*/NULL, place->offset);
	return edge;
}

static void take_edge(struct lwp_thread *thread, const struct lwp_edge *edge)
{
	lwp_edge__take(edge, thread->stack, thread->stack->clock, thread->bias, /*careful=*/true);
	thread->block = edge->next;
	thread->bias = edge->bias;
}

static void remember_edge(struct lwp_thread *thread, struct lwp_edge *edge)
{
	struct lwp_process *process = thread->process;
	struct lwp_edge *edges = process->profile->edges;
	struct lwp_block *from = edge->from;
	struct lwp_object *object = from->function->object;
	size_t slot;

	/* These hold in every process. A stub's target does not. */
	if (edge->action == LWP_ACTION_JUMP && edge->bias == thread->bias && !from->caller) {
		for (size_t i = 0; i < ARRAY_SIZE(from->targets); i++) {
			if (from->targets[i] == LWP_NOWHERE) {
				from->targets[i] = edge->next->start;
				from->next[i] = edge->next;
			}
			if (from->next[i] == edge->next && from->targets[i] == edge->next->start)
				return;
		}
	}

	/* So does a call within a file. JIT code can get another name. */
	if (edge->action == LWP_ACTION_CALL && edge->bias == thread->bias && !from->caller &&
	    edge->next->function->object == object && !object->jit &&
	    from->call.target == LWP_NOWHERE) {
		from->call = (typeof(from->call)) {
			edge->next->start, edge->next, edge->arc, edge->resume
		};
		return;
	}

	edge->layout = process->layout;
	edge->version = from->version;
	slot = lwp_edge__slot(from, edge->to, edge->layout);
	edges[slot ^ 1] = edges[slot];
	edges[slot] = *edge;
}

/* Whether an indirect jump looks like longjmp(), a throw or the switch of a coroutine. */
static bool may_unwind(const struct lwp_block *from, const struct lwp_place *place)
{
	if (from->caller || place->function == from->function)
		return false;
	if (from->loads_sp)
		return true;
	if (place->function)
		return !place->is_entry;

	return lwp_table__find(&place->object->return_sites, NULL, place->offset);
}

/* Returns false if the return is only a jump to an address that the function has pushed. */
static bool follow_return(struct lwp_thread *thread, const struct lwp_place *place)
{
	struct lwp_call *call = lwp_stack__last_call(thread->stack);
	struct lwp_block *from = thread->block;
	bool switches = from->function->loads_sp;

	if (from->pushes && !switches && (place->is_entry || stays_in_function(from, place)))
		return false;

	/* A handler returns to code that calls sigreturn. */
	if (call->kind == LWP_CALL_SIGNAL && !switches) {
		redirect_call(thread, call, place);
		return true;
	}

	return lwp_thread__unwind(thread, place, /*returns=*/true, switches);
}

/* Follows the branch that ends the thread's block, which has been paid for. */
void lwp_thread__branch(struct lwp_thread *thread, u64 to)
{
	struct lwp_call *call = lwp_stack__last_call(thread->stack);
	struct lwp_block *from = thread->block;
	bool returns = from->kind == LWP_BLOCK_RETURN;
	bool indirect = from->kind == LWP_BLOCK_INDIRECT || from->kind == LWP_BLOCK_UNREAD;
	bool constant = from->kind != LWP_BLOCK_UNREAD && from->kind < LWP_BLOCK_RETURN;
	struct lwp_place place;
	struct lwp_edge edge;

	if ((returns || indirect) && call->kind == LWP_CALL_PLAIN && call->return_address == to) {
		thread->block = call->resume;
		thread->bias = call->bias;
		lwp_stack__pop_to(thread->stack, call - 1);
		return;
	}

	place = lwp_process__locate(thread->process, to);
	if ((returns || indirect) && thread->stack->top->arc->binds) {
		redirect_call(thread, thread->stack->top, &place);
		return;
	}
	if (returns && follow_return(thread, &place))
		return;
	if (indirect && may_unwind(from, &place)) {
		if (lwp_thread__unwind(thread, &place, /*returns=*/false, from->loads_sp))
			return;
		constant = false;
	}

	edge = find_edge(thread, &place, /*may_call=*/true);
	if (constant)
		remember_edge(thread, &edge);
	take_edge(thread, &edge);
}

/* Goes to where the thread has got without a branch. */
void lwp_thread__jump(struct lwp_thread *thread, u64 to)
{
	struct lwp_place place = lwp_process__locate(thread->process, to);
	struct lwp_edge edge;

	if (!place.is_entry && !stays_in_function(thread->block, &place) &&
	    lwp_thread__unwind(thread, &place, /*returns=*/false, /*switches=*/false))
		return;

	edge = find_edge(thread, &place, /*may_call=*/false);
	take_edge(thread, &edge);
}
