/* SPDX-License-Identifier: GPL-2.0 */
/* Describing, opening and reading perf events. Everything about lwp comes from sysfs. */
#ifndef EVENT_H
#define EVENT_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define PMU_DIRECTORY "/sys/bus/event_source/devices/lwp"

typedef uint64_t u64;
typedef uint32_t u32;

struct reading {
	u64 count;
	u64 enabled;
	u64 running;
	u64 lost;
};

/* The first line of a file in the PMU's directory, valid until the next call, or NULL. */
const char *pmu_file(const char *directory, const char *name);
bool has_event(const char *name);
u64 capability(const char *name);
u64 term_mask(const char *name);

/* Both are disabled and count user mode. Terms are perf's: "branch_retired,no_cond,period=9". */
struct perf_event_attr generic_attr(u32 type, u64 config);
struct perf_event_attr lwp_attr(const char *format, ...) __attribute__((format(printf, 1, 2)));

int try_open(struct perf_event_attr attr, pid_t pid, int cpu, int leader);
int open_on(struct perf_event_attr attr, pid_t pid);
struct reading read_event(int fd);
u64 read_count(int fd);

#endif
