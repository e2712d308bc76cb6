/* SPDX-License-Identifier: GPL-2.0 */
/* One round of an event loop: say what to wait for, then call loop_wait(). */
#ifndef LWP_LOOP_H
#define LWP_LOOP_H

#include <poll.h>

typedef void loop_handler(void *context);

void loop_watch(int fd, short events, loop_handler *handler, void *context);
void loop_wake_within(int ms);

/* Calls the handlers of the ready descriptors in order, and forgets them all. */
void loop_wait(void);

#endif
