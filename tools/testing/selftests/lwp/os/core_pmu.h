/* SPDX-License-Identifier: GPL-2.0 */
/* Counting with the ordinary PMU. */
#ifndef CORE_PMU_H
#define CORE_PMU_H

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness.h"

/* Counts the calling thread in user mode, or else the kernel on the calling thread's CPU. */
static inline int open_core_counter(int hardware_event, bool in_kernel)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = hardware_event,
		.exclude_kernel = !in_kernel,
		.exclude_user = in_kernel,
	};

	return CHECK_CALL(syscall(SYS_perf_event_open, &attr, in_kernel ? -1 : 0,
				  in_kernel ? sched_getcpu() : -1, -1, 0));
}

static inline long read_core_counter(int event)
{
	uint64_t count;

	CHECK_CALL(read(event, &count, sizeof(count)));
	return count;
}

#endif
