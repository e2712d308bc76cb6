// SPDX-License-Identifier: GPL-2.0
/* Matches LWP's time stamp counter with an event's clock, once for each drain. */

#include "lwp.h"

/* Reading both clocks takes this long only if something came in between. */
#define LWP_CLOCK_SLACK_NS	2000
#define LWP_CLOCK_TRIES		3

void lwp_clock_init(struct lwp_clock *clock, const struct lwp_run *run)
{
	*clock = (struct lwp_clock) {
		.has_stamps	= run->setup.cb.flags & LWP_FEATURE_TIMESTAMP,
		.start_stamp	= run->start_stamp,
	};
}

void lwp_clock_sync(struct lwp_clock *clock, const struct perf_event *event)
{
	u64 took;

	if (clock->read == event->clock)
		return;

	clock->read = event->clock;
	clock->now = clock->read();
	if (!clock->has_stamps)
		return;

	for (int try = 1; ; try++) {
		clock->stamp = lwp_read_timestamp();
		took = clock->read() - clock->now;
		if (took <= LWP_CLOCK_SLACK_NS || try == LWP_CLOCK_TRIES)
			break;
		clock->now += took;
	}
	clock->now += took / 2;
	clock->max_age = min_t(u64, (clock->stamp - clock->start_stamp) & LWP_TIMESTAMP_MASK,
			       U32_MAX);
}
