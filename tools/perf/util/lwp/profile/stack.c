// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "stack.h"

#define LWP_FIRST_DEPTH		16

/* A recursive call goes back to its function's place, which bounds the length of a path. */
static struct lwp_path *findnew_path(struct hashmap *paths, struct lwp_path *parent,
				     struct lwp_function *function)
{
	struct lwp_path *path;

	path = lwp_table__findnew(paths, parent, (uintptr_t)function, sizeof(*path));
	if (path->shortcut)
		return path->shortcut;

	path->parent = parent;
	path->function = function;
	while (parent && parent->function != function)
		parent = parent->parent;
	path->shortcut = parent ?: path;
	return path->shortcut;
}

void lwp_stack__charge_path(struct lwp_stack *stack, u64 clock)
{
	if (stack->paths)
		stack->top->path->cost += clock - stack->path_clock;
	stack->path_clock = clock;
}

/* For the call that has just been pushed. */
void lwp_stack__extend_path(struct lwp_stack *stack, u64 clock)
{
	struct lwp_call *call = stack->top;

	call->path = call[-1].path;
	lwp_stack__charge_path(stack, clock);
	call->path = findnew_path(stack->paths, call->path, call->arc->callee);
}

struct lwp_stack *lwp_stack__new(struct lwp_function *root, struct hashmap *paths)
{
	struct lwp_stack *stack = lwp_new(struct lwp_stack);

	stack->calls = lwp_must(calloc(LWP_FIRST_DEPTH, sizeof(*stack->calls)));
	stack->top = stack->calls;
	stack->end = stack->calls + LWP_FIRST_DEPTH;
	stack->paths = paths;
	*stack->top = (struct lwp_call) {
		.kind	= LWP_CALL_ROOT,
		.arc	= lwp_arc__findnew(/*site=*/NULL, root),
		.path	= paths ? findnew_path(paths, /*parent=*/NULL, root) : NULL,
	};
	return stack;
}

/* For the child of a fork. What it does adds to the calls that its parent has made. */
struct lwp_stack *lwp_stack__copy(const struct lwp_stack *original)
{
	struct lwp_stack *stack = lwp_new(struct lwp_stack);
	size_t depth = original->top + 1 - original->calls;

	stack->calls = lwp_must(memdup(original->calls, depth * sizeof(*stack->calls)));
	stack->end = stack->calls + depth;
	stack->top = stack->end - 1;
	stack->paths = original->paths;
	for (struct lwp_call *call = stack->calls; call < stack->end; call++)
		call->clock = 0;
	return stack;
}

/* Ends the calls that are left. The stack must not be active. */
void lwp_stack__delete(struct lwp_stack *stack)
{
	lwp_stack__charge_path(stack, stack->clock);
	lwp_stack__for_each_outermost(stack, call)
		call->arc->cost += stack->clock - call->clock;
	free(stack->parking);
	free(stack->calls);
	free(stack);
}

/* Only one stack can be active at a time. */
void lwp_stack__set_active(struct lwp_stack *stack, bool active)
{
	lwp_stack__for_each_outermost(stack, call)
		call->arc->callee->active = active;
}

void lwp_stack__grow(struct lwp_stack *stack)
{
	size_t room = stack->end - stack->calls, top = stack->top - stack->calls;

	stack->calls = lwp_array__grow(stack->calls, &room, room + 1, sizeof(*stack->calls));
	stack->top = stack->calls + top;
	stack->end = stack->calls + room;
}

/* Lets check.c find the callers of a function whose code turns out to have changed. */
void lwp_stack__note_leaving(const struct lwp_stack *stack, const struct lwp_call *call)
{
	struct lwp_function *function = call->arc->callee;
	struct lwp_path *path = stack->paths ? call->path : NULL;

	if (function->left_in != stack->run) {
		function->left_in = stack->run;
		function->left_arc = call->arc;
		function->left_path = path;
	}
	/* One call instruction can have several arcs. The largest can best bear a correction. */
	if (function->left_arc && lwp_arc__caller(function->left_arc) != lwp_arc__caller(call->arc))
		function->left_arc = NULL;
	else if (function->left_arc && function->left_arc->cost < call->arc->cost)
		function->left_arc = call->arc;
	if (function->left_path != path)
		function->left_path = NULL;
}

/* Ends the calls above @call. */
void lwp_stack__pop_to(struct lwp_stack *stack, struct lwp_call *call)
{
	while (stack->top > call)
		lwp_stack__pop(stack, stack->clock, /*careful=*/true);
}

/*
 * Functions can jump to each other for ever, so a jump to one that has itself jumped
 * here goes back to it. That is a call only if it leads to the function's entry.
 */
void lwp_stack__tail_call(struct lwp_stack *stack, struct lwp_arc *arc, bool to_entry)
{
	struct lwp_call *call = stack->top;

	while (arc->callee->active && call->kind == LWP_CALL_TAIL) {
		if ((--call)->arc->callee == arc->callee) {
			lwp_stack__pop_to(stack, call);
			arc->calls += to_entry;
			return;
		}
	}
	lwp_stack__push(stack, stack->clock, arc, LWP_CALL_TAIL, /*careful=*/true);
}
