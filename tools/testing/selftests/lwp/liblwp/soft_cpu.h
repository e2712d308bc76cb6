/* SPDX-License-Identifier: GPL-2.0 */
/* An LWP unit in software, for the host. $LWP_PART chooses its CPUID. */
#ifndef SOFT_CPU_H
#define SOFT_CPU_H

#include <lwp/lwp.h>

#define SOFT_MIN_INTERVAL	15

/* What the next record's time stamp is cut from, at 40 bits. */
extern uint64_t soft_clock;

/* Stores a record as the processor would, and returns whether the ring took it. */
bool soft_store(struct lwp_record record);

static inline bool soft_mark(uint64_t number)
{
	return soft_store((struct lwp_record) { .id = LWP_EVENT_MARKER, .data2 = number });
}

/* Writes the head back, as a processor may at any time. */
void soft_write_head(void);

/* Turns LWP off with no flush, as a thread's death does. */
void soft_kill(void);

#endif
