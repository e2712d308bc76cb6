// SPDX-License-Identifier: GPL-2.0
/*
 * Holds the cost of each run's blocks against the instructions that LWP counted.
 *
 * They differ if code could not be read, or has changed between running and being
 * read. Such blocks are in doubt, and get no cost of their own. If they are all in
 * one function, the difference is that function's. Otherwise it is left unattributed.
 * Either way it goes to the calls that were under way whenever such code ran.
 */

#include <stdlib.h>
#include <linux/kernel.h>

#include "tasks.h"

enum lwp_suspects {
	LWP_SUSPECT_CHANGED,	/* blocks whose code is another by now */
	LWP_SUSPECT_MEMORY,	/* blocks that were not read from a file */
	LWP_SUSPECT_ALL,
};

/* @block is NULL if the function is unknown too. */
static void doubt_block(struct lwp_doubts *doubts, struct lwp_block *block)
{
	if (!doubts->nr_blocks++)
		doubts->block = block;
	else if (!block || (doubts->block && doubts->block->function != block->function))
		doubts->block = NULL;
}

/* Notes the calls that are under way. An arc counts how often it has been among them. */
void lwp_thread__note_calls(struct lwp_thread *thread)
{
	struct lwp_doubts *doubts = &thread->process->profile->doubts;
	struct lwp_stack *stack = thread->stack;
	struct lwp_path *path = stack->paths ? stack->top->path : NULL;

	lwp_stack__for_each_outermost(stack, call) {
		if (!doubts->nr_stacks)
			*lwp_array__add(&doubts->arcs) = call->arc;
		if (call->arc->doubts == doubts->nr_stacks)
			call->arc->doubts++;
	}

	if (!doubts->nr_stacks++)
		doubts->path = path;
	else if (doubts->path != path)
		doubts->path = NULL;
}

/* The thread has run an unknown number of instructions, perhaps all in its function. */
void lwp_thread__doubt(struct lwp_thread *thread, bool in_function)
{
	doubt_block(&thread->process->profile->doubts, in_function ? thread->block : NULL);
	lwp_thread__note_calls(thread);
}

static u64 bias_of(const struct lwp_process *process, const struct lwp_block *block)
{
	lwp_array__for_each(&process->mappings, mapping) {
		u64 address = block->start + mapping->bias;

		if (mapping->object == block->function->object &&
		    address >= mapping->start && address < mapping->end)
			return mapping->bias;
	}
	return 0;
}

static bool has_changed(struct lwp_process *process, struct lwp_block *block)
{
	u64 run = process->profile->nr_runs;

	if (block->checked_in != run &&
	    !lwp_block__is_current(block, process, bias_of(process, block))) {
		block->changed_in = run;
		*lwp_array__add(&process->profile->doubts.changed) = block;
	}
	block->checked_in = run;
	return block->changed_in == run;
}

static bool is_suspect(struct lwp_process *process, struct lwp_block *block,
		       enum lwp_suspects suspects)
{
	if (suspects == LWP_SUSPECT_CHANGED)
		return has_changed(process, block);

	return suspects == LWP_SUSPECT_ALL || !lwp_block__is_from_file(block);
}

/* Undoes the run's executions of suspect blocks, and returns what they had cost. */
static u64 take_back(struct lwp_process *process, enum lwp_suspects suspects)
{
	struct lwp_profile *profile = process->profile;
	size_t kept = 0;
	u64 cost = 0;

	lwp_array__for_each(&profile->log, entry) {
		struct lwp_block *block = *entry;

		/* With no count, it has been read anew since, and this execution is settled. */
		if (!block->count || !is_suspect(process, block, suspects)) {
			profile->log.items[kept++] = block;
			continue;
		}
		doubt_block(&profile->doubts, block);
		block->count--;
		cost += block->cost;
	}

	profile->log.nr = kept;
	return cost;
}

/* A function gets the difference once, by the first of its arcs to be charged. */
static void charge_arc(struct lwp_arc *arc, u64 run, s64 missing)
{
	if (arc->callee->charged_in != run)
		arc->cost += missing;
	arc->callee->charged_in = run;
}

/*
 * Charges the calls that surely led to the code in doubt: those from @function upwards, while
 * each has had one caller in the run, and then those that were noted, or else lasted throughout.
 */
static void charge_calls(struct lwp_thread *thread, struct lwp_function *function, s64 missing)
{
	struct lwp_doubts *doubts = &thread->process->profile->doubts;
	struct lwp_stack *stack = thread->stack;
	u64 run = stack->run;

	lwp_stack__for_each_outermost(stack, call)
		lwp_stack__note_leaving(stack, call);

	if (function && function->left_in == run && function->left_path)
		doubts->path = function->left_path;
	else if (!doubts->nr_stacks)
		doubts->path = stack->paths ? stack->top->path : NULL;

	for (; function && function->left_in == run && function->left_arc &&
	       function->charged_in != run; function = lwp_arc__caller(function->left_arc))
		charge_arc(function->left_arc, run, missing);
	if (function && function->left_in == run && !function->left_arc)
		thread->process->profile->ambiguous += llabs(missing);

	lwp_array__for_each(&doubts->arcs, arc) {
		if ((*arc)->doubts == doubts->nr_stacks)
			charge_arc(*arc, run, missing);
	}
	lwp_stack__for_each_outermost(stack, call) {
		if (!doubts->nr_stacks && call->clock <= stack->run_clock)
			charge_arc(call->arc, run, missing);
	}
}

static void settle(struct lwp_thread *thread, s64 missing)
{
	struct lwp_process *process = thread->process;
	struct lwp_doubts *doubts = &process->profile->doubts;
	s64 unknown = missing;

	if (unknown < 0 || !doubts->nr_blocks)
		unknown += take_back(process, LWP_SUSPECT_CHANGED);
	if (unknown < 0 || !doubts->nr_blocks)
		unknown += take_back(process, LWP_SUSPECT_MEMORY);
	if (unknown < 0)
		unknown += take_back(process, LWP_SUSPECT_ALL);

	/* Without JIT code, the quick way of folding does not note the calls that end. */
	charge_calls(thread, process->jit && doubts->block ? doubts->block->function : NULL,
		     missing);

	if (doubts->block && unknown > 0)
		doubts->block->extra += unknown;
	if (doubts->path && (doubts->block || missing < 0))
		doubts->path->cost += missing;
}

/* @missing is the run's count less what its blocks have cost. */
void lwp_thread__check_run(struct lwp_thread *thread, s64 missing)
{
	struct lwp_doubts *doubts = &thread->process->profile->doubts;

	if (missing)
		settle(thread, missing);

	lwp_array__for_each(&doubts->changed, block)
		lwp_block__forget(*block);
	lwp_array__for_each(&doubts->arcs, arc)
		(*arc)->doubts = 0;

	doubts->changed.nr = doubts->arcs.nr = 0;
	doubts->nr_blocks = doubts->nr_stacks = 0;
	doubts->block = NULL;
}
