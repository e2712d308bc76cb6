/* SPDX-License-Identifier: GPL-2.0 */
/* Code whose every instruction is known. */
#ifndef WORKLOADS_H
#define WORKLOADS_H

#include "work.h"

#define PAYLOAD_FLAGS	0xbeef
#define WALKED_SIZE	(32 << 20)

#ifndef __ASSEMBLER__

#include "event.h"

#define ADDRESS(symbol)		((u64)(symbol))
#define WORK_SIZE		(WORK_RET + 1UL)
#define WORK_DEC		(ROUND - 2)
#define WORK_JNZ		(WORK_DEC + 3)
#define WORK_RET		(WORK_JNZ + 2)

work_t work_a, work_b;

/*
 * Enables all the events that this thread opened, calls @work, and disables
 * them. That adds the four instructions of measure_steps, the second of which
 * is an indirect call.
 */
void measure(work_t *work, unsigned long rounds);
extern const u64 measure_steps[4];

#define MEASURED_INSNS(rounds)		((rounds) * (u64)ROUND + 5)
#define MEASURED_BRANCHES(rounds)	((rounds) + 2)

/* Each round runs each of these once. */
enum site {
	SITE_UNTAKEN,
	SITE_CALL,
	SITE_RETURN,
	SITE_INDIRECT_CALL,
	SITE_SECOND_RETURN,
	SITE_JUMP,
	SITE_INDIRECT_JUMP,
	SITE_LOOP,
	NR_SITES
};

work_t branch_mix;
extern const struct { u64 from, to; } branch_sites[NR_SITES];

/* Each round has the loop's branch, and one at coin_flip that nothing can predict. */
work_t coin_flips;
extern const char coin_flip[];

/* Each round loads once, walk_stride bytes further on in the first walk_size bytes of walked. */
work_t walk;
extern const char walk_load[];
extern char walked[WALKED_SIZE];
extern u64 walk_stride, walk_size;

/* Each round has one LWPVAL or LWPINS: Data1 is the rounds left, and Data2 its complement. */
work_t values, markers;
extern const char values_site[], markers_site[];

#endif
#endif
