// SPDX-License-Identifier: GPL-2.0
/* The descriptors that lwp-run inherited, and the host's end of their relays. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "relay.h"
#include "run.h"
#include "util.h"

static const char *memory_device(const struct stat *status)
{
	static const char *const names[] = {
		[3] = "/dev/null", [5] = "/dev/zero", [7] = "/dev/full",
		[8] = "/dev/random", [9] = "/dev/urandom",
	};

	if (!S_ISCHR(status->st_mode) || major(status->st_rdev) != 1 ||
	    minor(status->st_rdev) >= ARRAY_SIZE(names))
		return NULL;
	return names[minor(status->st_rdev)];
}

/* The guest has one terminal. Whatever has no like there becomes a socket. */
static enum stream_kind kind_of(int fd, const struct stat *status)
{
	static unsigned int terminal;
	unsigned int device;

	if (S_ISFIFO(status->st_mode))
		return STREAM_PIPE;
	if (S_ISREG(status->st_mode))
		return STREAM_FILE;
	if (memory_device(status))
		return STREAM_DEVICE;
	/* Unlike st_rdev, this sees through /dev/tty. */
	if (isatty(fd) && !ioctl(fd, TIOCGDEV, &device) && (!terminal || device == terminal)) {
		terminal = device;
		return STREAM_TERMINAL;
	}
	return STREAM_SOCKET;
}

/* Two descriptors of one pipe share a relay, which keeps their bytes in order. */
static bool share_relay(const struct stream *a, const struct stream *b)
{
	struct stat first, second;

	if (a->kind != b->kind || a->kind == STREAM_FILE || a->kind == STREAM_DEVICE)
		return false;
	if (a->kind == STREAM_TERMINAL)
		return true;
	return a->flags == b->flags && !fstat(a->fd, &first) && !fstat(b->fd, &second) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static void describe(struct job *job, int fd)
{
	struct stream stream = { .fd = fd };
	int flags = fcntl(fd, F_GETFL);
	struct stat status;

	if (fstat(fd, &status) || (flags & O_PATH))
		return;
	stream.kind = kind_of(fd, &status);
	stream.flags = flags & (O_ACCMODE | O_APPEND);

	switch (stream.kind) {
	case STREAM_SOCKET:
		/* Relaying would take away bytes that may be meant for someone else. */
		if (fd > STDERR_FILENO)
			return;
		stream.flags = fd == STDIN_FILENO ? O_RDONLY : O_WRONLY;
		break;
	case STREAM_PIPE:
		stream.flags &= O_ACCMODE;
		if (stream.flags == O_RDWR)
			stream.flags = fd == STDIN_FILENO ? O_RDONLY : O_WRONLY;
		break;
	case STREAM_FILE:
		stream.offset = lseek(fd, 0, SEEK_CUR);
		break;
	case STREAM_DEVICE:
		snprintf(stream.device, sizeof(stream.device), "%s", memory_device(&status));
		break;
	case STREAM_TERMINAL:
		MUST(tcgetattr(fd, &job->terminal_modes));
		ioctl(fd, TIOCGWINSZ, &job->window_size);
		break;
	}

	if (job->nr_streams == MAX_STREAMS)
		die("cannot pass more than %d open descriptors to the command", MAX_STREAMS);
	while (stream.origin < job->nr_streams && !share_relay(&stream, &job->streams[stream.origin]))
		stream.origin++;
	job->streams[job->nr_streams++] = stream;
}

/* Puts /dev/null in the place of @fd, so that no later open() takes the number. */
static void plug(int fd)
{
	int null = MUST(open("/dev/null", O_RDWR));

	if (null != fd) {
		MUST(dup2(null, fd));
		close(null);
	}
}

void streams_describe(struct job *job)
{
	DIR *descriptors = opendir("/proc/self/fd");
	struct dirent *entry;

	if (!descriptors)
		die("/proc/self/fd: %m");
	while ((entry = readdir(descriptors))) {
		if (entry->d_name[0] != '.' && atoi(entry->d_name) != dirfd(descriptors))
			describe(job, atoi(entry->d_name));
	}
	closedir(descriptors);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0)
			plug(fd);
	}
	/* QEMU has standard streams of its own. */
	for (int i = 0; i < job->nr_streams; i++) {
		if (job->streams[i].kind == STREAM_FILE)
			job->streams[i].qemu_fd = MUST(dup(job->streams[i].fd));
	}
}

/*
 * Input stays in its pipe until the command has read it. What the command
 * leaves is thus still there for the next one, as in "while read ...".
 */
static ssize_t peek_pipe(int fd, void *data, size_t size)
{
	static int copy[2];
	ssize_t copied;

	if (!copy[1])
		MUST(pipe2(copy, O_CLOEXEC));
	copied = tee(fd, copy[1], size, SPLICE_F_NONBLOCK);
	return copied > 0 ? read(copy[0], data, copied) : copied;
}

static void consume_pipe(int fd, size_t size)
{
	static char discarded[RELAY_CHUNK];

	if (size <= sizeof(discarded) && is_readable(fd))
		(void)!read(fd, discarded, size);
}

/* O_NONBLOCK is not ours to set: other processes share these descriptors. */
ssize_t write_without_blocking(int fd, const void *data, size_t size)
{
	struct pollfd request = { .fd = fd, .events = POLLOUT };

	if (poll(&request, 1, 0) < 1) {
		errno = EAGAIN;
		return -1;
	}
	return write(fd, data, size < PIPE_BUF ? size : PIPE_BUF);
}

static void connect_relay(int index, const struct stream *stream)
{
	static const struct source_ops pipe_input = { .read = peek_pipe, .consumed = consume_pipe };
	static const struct source_ops plain_input = { .read = read };
	static const struct sink_ops output = {
		.window = OUTPUT_WINDOW, .write = write_without_blocking,
	};
	int fd = MUST(dup(stream->fd));

	if (stream->flags == O_WRONLY)
		relay_add_sink(index, fd, &output);
	else
		relay_add_source(index, fd, stream->kind == STREAM_PIPE ? &pipe_input : &plain_input);
}

void streams_connect(const struct job *job)
{
	for (int i = 0; i < job->nr_streams; i++) {
		const struct stream *stream = &job->streams[i];

		if (stream->origin != i || stream->kind == STREAM_DEVICE || stream->kind == STREAM_FILE)
			continue;
		if (stream->kind == STREAM_TERMINAL)
			terminal_connect(job, i);
		else
			connect_relay(i, stream);
	}
}
