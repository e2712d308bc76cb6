/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The profile while the command runs: its processes and threads.
 *
 *   capture.c   takes the kernel's events and records, in order of time
 *   tasks.c     follows forks, execs and exits
 *   process.c   finds the object at an address, and reads code
 *   fold.c      adds a thread's records to the counts of blocks and arcs
 *   branch.c    decides what a branch is, the first time that it is seen
 *   unwind.c    follows those that leave for another frame or stack
 *   check.c     holds the result against the count of instructions
 */
#ifndef __PERF_LWP_PROFILE_TASKS_H
#define __PERF_LWP_PROFILE_TASKS_H

#include <time.h>

#include "../abi.h"
#include "stack.h"

#define LWP_EDGE_BITS		16
#define LWP_CODE_PAGE_SIZE	4096
#define LWP_CODE_PAGES		256

struct perf_record_mmap2;

enum lwp_action {
	LWP_ACTION_JUMP,
	LWP_ACTION_CALL,
	LWP_ACTION_TAIL_CALL,
	LWP_ACTION_SIDE_ENTRY,		/* a jump into the middle of another function */
};

/* What the branch of @from does if it goes to the address @to, in a process with @layout. */
struct lwp_edge {
	struct lwp_block	*from;
	u64			to;
	u64			layout;
	struct lwp_block	*next;
	u64			bias;		/* of @next */
	struct lwp_arc		*arc;
	struct lwp_block	*resume;	/* after a call */
	u32			version;	/* of @from */
	enum lwp_action		action;
};

/* A copy of code from a file or a process. */
struct lwp_code_page {
	const void	*source;
	u64		offset;
	u64		round;		/* a process's is good for one */
	size_t		size;
	u8		bytes[LWP_CODE_PAGE_SIZE];
};

/* The parts of a run whose instructions are unknown; see check.c. */
struct lwp_doubts {
	u32				nr_blocks;
	struct lwp_block		*block;		/* NULL if they are in several functions */
	u32				nr_stacks;
	struct lwp_path			*path;		/* NULL if they are on several */
	DECLARE_ARRAY(struct lwp_arc *, arcs);		/* of the first stack */
	DECLARE_ARRAY(struct lwp_block *, changed);
};

struct lwp_profile {
	DECLARE_ARRAY(struct lwp_object *, objects);
	struct hashmap			*paths;		/* or NULL */
	struct hashmap			threads;	/* by tid */
	struct hashmap			processes;	/* by pid */
	struct lwp_thread		*current;	/* whose stack is active */
	struct timespec			start_time;	/* as files in /tmp have it */

	u64				round;		/* of reading the kernel's buffers */
	u64				nr_runs;
	u64				nr_layouts;
	u64				instructions;	/* as LWP has counted them */
	u64				lost;		/* records and events */
	u64				stack_switches;
	u64				ambiguous;	/* instructions whose caller is unknown */

	DECLARE_ARRAY(struct lwp_block *, log);		/* the blocks of the run being folded */
	struct lwp_doubts		doubts;		/* about that run */
	struct lwp_code_page		pages[LWP_CODE_PAGES];
	struct lwp_edge			edges[1 << LWP_EDGE_BITS];	/* a cache */
};

struct lwp_mapping {
	u64			start;
	u64			end;
	u64			bias;
	struct lwp_object	*object;
};

/* An address space. Code outside its mappings is JIT code. */
struct lwp_process {
	struct lwp_key			key;
	struct lwp_profile		*profile;
	struct list_head		threads;
	DECLARE_ARRAY(struct lwp_mapping, mappings);	/* by address */
	u64				layout;		/* unique; changes with the mappings */
	bool				is_32_bit;
	int				memory_fd;	/* or -1 */
	u64				memory_round;	/* when opening that was last tried */
	struct lwp_object		*jit;		/* or NULL */
	struct lwp_object		*parents_jit;	/* or NULL */
	u64				jit_round;	/* when its map was last read */

	struct list_head		parked;		/* idle stacks, oldest first */
	unsigned int			nr_parked;
	struct hashmap			waiters;	/* their calls, by return address */
};

struct lwp_thread {
	struct lwp_key			key;
	struct lwp_process		*process;
	struct list_head		node;		/* in the process */
	struct lwp_stack		*stack;		/* NULL until it has run */
	struct lwp_block		*block;		/* that it has begun, and not paid for */
	u64				bias;		/* of @block */
	bool				adrift;		/* it may have moved unseen */
	u64				other_clocks;	/* its cost, less its stack's clock */
	DECLARE_ARRAY(struct lwp_record, pending);	/* of a run whose end has yet to come */
};

/* What is known about an address. */
struct lwp_place {
	u64			address;
	u64			offset;
	u64			bias;
	struct lwp_object	*object;
	struct lwp_function	*function;	/* by a symbol or as an entry, or NULL */
	bool			is_entry;
};

/* capture.c */
struct lwp_capture *lwp_capture__open(struct lwp_profile *profile, int pmu_type, pid_t pid);
int lwp_capture__run(struct lwp_capture *capture, int *wait_status);

/* tasks.c */
struct lwp_profile *lwp_profile__new(bool with_paths);
struct lwp_thread *lwp_profile__findnew_thread(struct lwp_profile *profile, u32 pid, u32 tid);
void lwp_profile__switch_to(struct lwp_profile *profile, struct lwp_thread *thread);
void lwp_profile__fork(struct lwp_profile *profile, u32 ppid, u32 ptid, u32 pid, u32 tid);
void lwp_profile__exec(struct lwp_profile *profile, u32 pid);
void lwp_profile__exit(struct lwp_profile *profile, u32 tid);
void lwp_profile__finish(struct lwp_profile *profile);

/* process.c */
void lwp_process__map(struct lwp_process *process, const struct perf_record_mmap2 *event);
void lwp_process__read_jit_map(struct lwp_process *process, bool last);
struct lwp_place lwp_process__locate(struct lwp_process *process, u64 address);
size_t lwp_process__read(struct lwp_process *process, struct lwp_object *file, u64 position,
			 u8 *bytes, size_t size);

/* fold.c */
void lwp_thread__add_records(struct lwp_thread *thread, const struct lwp_record *records,
			     size_t nr);

/* branch.c */
struct lwp_function *lwp_place__findnew_function(const struct lwp_place *place);
void lwp_thread__move(struct lwp_thread *thread, const struct lwp_place *place);
void lwp_thread__enter(struct lwp_thread *thread, struct lwp_block *site, u32 kind,
		       const struct lwp_place *place);
void lwp_thread__branch(struct lwp_thread *thread, u64 to);
void lwp_thread__jump(struct lwp_thread *thread, u64 to);

/* unwind.c */
bool lwp_thread__unwind(struct lwp_thread *thread, const struct lwp_place *place, bool returns,
			bool switches);
void lwp_process__end_parked(struct lwp_process *process);

/* check.c */
void lwp_thread__note_calls(struct lwp_thread *thread);
void lwp_thread__doubt(struct lwp_thread *thread, bool in_function);
void lwp_thread__check_run(struct lwp_thread *thread, s64 missing);

/* An edge is in this slot or in the one beside it. */
static inline size_t lwp_edge__slot(const struct lwp_block *from, u64 to, u64 layout)
{
	return hash_bits((uintptr_t)from + (to << 7) + layout, LWP_EDGE_BITS);
}

static inline bool lwp_edge__matches(const struct lwp_edge *edge, const struct lwp_block *from,
				     u64 to, u64 layout)
{
	return edge->from == from && edge->to == to && edge->layout == layout &&
	       edge->version == from->version;
}

/* Does to the active stack what @edge says. @bias is that of the block that it leaves. */
static __always_inline void lwp_edge__take(const struct lwp_edge *edge, struct lwp_stack *stack,
					   u64 clock, u64 bias, bool careful)
{
	if (edge->action == LWP_ACTION_CALL) {
		lwp_stack__call(stack, clock, edge->arc, edge->resume, bias, careful);
	} else if (edge->action != LWP_ACTION_JUMP) {
		stack->clock = clock;
		lwp_stack__tail_call(stack, edge->arc, edge->action == LWP_ACTION_TAIL_CALL);
	}
}

#endif /* __PERF_LWP_PROFILE_TASKS_H */
