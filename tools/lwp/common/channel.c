// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "channel.h"
#include "loop.h"
#include "util.h"

#define READ_SIZE	(64 * 1024)

static int channel_fd;
static bool closed;
static message_handler *handle_message;
static struct buffer incoming, outgoing;

void channel_open(int fd, message_handler *handler)
{
	MUST(fcntl(fd, F_SETFL, O_NONBLOCK));
	channel_fd = fd;
	handle_message = handler;
}

bool channel_is_closed(void)
{
	return closed;
}

/* A peer that is gone is noticed by reading, after its last words. */
static void transmit(void *unused __attribute__((unused)))
{
	ssize_t size;

	while (outgoing.size && (size = write(channel_fd, outgoing.data, outgoing.size)) > 0)
		buffer_drop(&outgoing, size);
}

static bool dispatch_one(void)
{
	const struct message *message = (void *)incoming.data;

	if (incoming.size < sizeof(*message) || incoming.size - sizeof(*message) < message->size)
		return false;
	if (message->stream >= MAX_STREAMS)
		die("the channel between host and guest is corrupt");

	handle_message(message, message + 1);
	buffer_drop(&incoming, sizeof(*message) + message->size);
	return true;
}

static void receive(void *unused __attribute__((unused)))
{
	ssize_t size;

	while ((size = read(channel_fd, buffer_reserve(&incoming, READ_SIZE), READ_SIZE)) > 0)
		incoming.size += size;
	closed = size == 0 || errno != EAGAIN;

	while (dispatch_one())
		;
}

void channel_watch(void)
{
	loop_watch(channel_fd, POLLIN, receive, NULL);
	if (outgoing.size)
		loop_watch(channel_fd, POLLOUT, transmit, NULL);
}

static void send_message(struct message message, const void *data)
{
	buffer_append(&outgoing, &message, sizeof(message));
	buffer_append(&outgoing, data, message.size);
	transmit(NULL);
}

void send_value(enum message_type type, int stream, int64_t value)
{
	send_message((struct message){ .type = type, .stream = stream, .value = value }, NULL);
}

void send_data(enum message_type type, int stream, const void *data, size_t size)
{
	send_message((struct message){ .type = type, .stream = stream, .size = size }, data);
}
