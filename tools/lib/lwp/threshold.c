// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Sleeping until a ring reaches its threshold. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <lwp/segment.h>

#include "system.h"

#define PMU		"/sys/bus/event_source/devices/lwp/"
/* perf's control page and one page of samples. */
#define BUFFER_SIZE	(2 * 4096)

static bool find_event(struct perf_event_attr *attr)
{
	char text[64];
	int id;

	if (lwp_read_text(PMU "type", text, sizeof(text)) <= 0 ||
	    sscanf(text, "%u", &attr->type) != 1 ||
	    lwp_read_text(PMU "events/threshold", text, sizeof(text)) <= 0 ||
	    sscanf(text, "event=%i", &id) != 1)
		return false;

	attr->config = LWP_TERM_SET(event, id);
	return true;
}

int lwp_threshold_open(struct lwp_threshold *threshold, pid_t tid)
{
	struct perf_event_attr attr = {
		.size		= sizeof(attr),
		.sample_period	= 1,
		.wakeup_events	= 1,
		.exclude_kernel	= 1,
		.exclude_hv	= 1,
	};
	struct lwp_caps caps;
	int error = lwp_get_caps(&caps), fd;
	void *buffer;

	*threshold = (struct lwp_threshold) { .fd = -1 };
	if (error)
		return error;
	if (!(caps.features & LWP_FEATURE_INTERRUPT))
		return -LWP_ENO_INTERRUPT;
	if (!find_event(&attr))
		return -LWP_ENO_DRIVER;

	fd = syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return -errno;

	/* perf overwrites a read-only buffer, so nobody has to empty it. */
	buffer = mmap(NULL, BUFFER_SIZE, PROT_READ, MAP_SHARED, fd, 0);
	if (buffer == MAP_FAILED) {
		error = -errno;
		close(fd);
		return error;
	}

	*threshold = (struct lwp_threshold) { .fd = fd, .buffer = buffer };
	return 0;
}

void lwp_threshold_close(struct lwp_threshold *threshold)
{
	if (threshold->fd < 0)
		return;

	munmap(threshold->buffer, BUFFER_SIZE);
	close(threshold->fd);
	threshold->fd = -1;
}
