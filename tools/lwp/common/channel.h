/* SPDX-License-Identifier: GPL-2.0 */
/* Messages to and from the other side. Sending never blocks. */
#ifndef LWP_CHANNEL_H
#define LWP_CHANNEL_H

#include <stddef.h>

#include "protocol.h"

/* @data is aligned for any type, and valid until the handler returns. */
typedef void message_handler(const struct message *message, const void *data);

void channel_open(int fd, message_handler *handler);
void channel_watch(void);
bool channel_is_closed(void);

void send_value(enum message_type type, int stream, int64_t value);
void send_data(enum message_type type, int stream, const void *data, size_t size);

#endif
