// SPDX-License-Identifier: GPL-2.0
#include <assert.h>

#include "loop.h"
#include "protocol.h"
#include "util.h"

#define MAX_WATCHES	(2 * MAX_STREAMS + 16)

static struct pollfd requests[MAX_WATCHES];
static struct {
	loop_handler *handler;
	void *context;
} watches[MAX_WATCHES];
static int nr_watches;
static int timeout_ms = -1;

void loop_watch(int fd, short events, loop_handler *handler, void *context)
{
	assert(nr_watches < MAX_WATCHES);
	requests[nr_watches] = (struct pollfd){ .fd = fd, .events = events };
	watches[nr_watches].handler = handler;
	watches[nr_watches++].context = context;
}

void loop_wake_within(int ms)
{
	if (timeout_ms < 0 || ms < timeout_ms)
		timeout_ms = ms;
}

void loop_wait(void)
{
	if (poll(requests, nr_watches, timeout_ms) < 0 && errno != EINTR)
		die("poll: %m");

	for (int i = 0; i < nr_watches; i++) {
		if (requests[i].revents)
			watches[i].handler(watches[i].context);
	}
	nr_watches = 0;
	timeout_ms = -1;
}
