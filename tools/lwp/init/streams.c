// SPDX-License-Identifier: GPL-2.0
/* The command's descriptors, each of the same kind as on the host. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "init.h"
#include "relay.h"
#include "util.h"

/* These are explained in QEMU's hostfs.h. */
#define HOSTFS_INHERITED_NAME	".lwp-fd-%d@%" PRIu64
#define HOSTFS_SET_POSITION	_IO('h', 1)

/* The command's end of each stream that is its own origin. */
static int ends[MAX_STREAMS];

static size_t unread_in_pipe(int fd)
{
	int size = 0;

	ioctl(fd, FIONREAD, &size);
	return size;
}

static int create_relayed(const struct job *job, int index)
{
	static const struct sink_ops pipe_input = { .write = write, .unread = unread_in_pipe };
	static const struct sink_ops socket_input = { .write = write };
	static const struct source_ops output = { .window = OUTPUT_WINDOW, .read = read };
	const struct stream *stream = &job->streams[index];
	bool is_pipe = stream->kind == STREAM_PIPE;
	int fds[2];

	MUST(is_pipe ? pipe2(fds, O_CLOEXEC) : socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds));
	/* Opening /dev/stdout checks the owner. */
	MUST(fchown(fds[0], job->uid, job->gid));

	if (stream->flags == O_WRONLY) {
		MUST(fcntl(fds[0], F_SETFL, O_NONBLOCK));
		relay_add_source(index, fds[0], &output);
		return fds[1];
	}

	/* Nothing but SIGIO tells that a pipe has been read empty. */
	MUST(fcntl(fds[1], F_SETOWN, getpid()));
	MUST(fcntl(fds[1], F_SETFL, O_NONBLOCK | O_ASYNC));
	relay_add_sink(index, fds[1], is_pipe ? &pipe_input : &socket_input);
	return fds[0];
}

/* Its name would not do: it may have none, and other processes share its position. */
static int open_file(const struct stream *stream)
{
	int fd = MUST(open(format("/" HOSTFS_INHERITED_NAME, stream->qemu_fd, stream->offset),
			   stream->flags | O_CLOEXEC));

	lseek(fd, stream->offset, SEEK_SET);
	return fd;
}

void streams_create(const struct job *job)
{
	for (int i = 0; i < job->nr_streams; i++) {
		const struct stream *stream = &job->streams[i];

		ends[i] = -1;
		if (stream->origin != i)
			continue;

		switch (stream->kind) {
		case STREAM_PIPE:
		case STREAM_SOCKET:
			ends[i] = create_relayed(job, i);
			break;
		case STREAM_TERMINAL:
			ends[i] = terminal_create(job, i);
			break;
		case STREAM_DEVICE:
			ends[i] = MUST(open(stream->device, stream->flags | O_CLOEXEC));
			break;
		case STREAM_FILE:
			ends[i] = open_file(stream);
			break;
		}
	}
}

static bool is_kept(const struct job *job, int fd)
{
	for (int i = 0; i < job->nr_streams; i++) {
		if (ends[i] == fd)
			return true;
	}
	return false;
}

/* For a child of init: while it holds init's ends, no stream can come to its end. */
void streams_close_others(const struct job *job, int keep)
{
	/* Init's descriptors are few, and numbered from the bottom. */
	for (int fd = STDERR_FILENO + 1; fd < 2 * job->nr_streams + 32; fd++) {
		if (fd != keep && !is_kept(job, fd))
			close(fd);
	}
}

/* The command may have moved back, to leave input for the next one. */
void streams_pass_positions(const struct job *job)
{
	for (int i = 0; i < job->nr_streams; i++) {
		if (job->streams[i].kind == STREAM_FILE)
			ioctl(ends[i], HOSTFS_SET_POSITION, lseek(ends[i], 0, SEEK_CUR));
	}
}

/* Gives the streams their numbers, and leaves no other open across exec. */
void streams_install(const struct job *job)
{
	int above = STDERR_FILENO + 1;

	for (int i = 0; i < job->nr_streams; i++) {
		if (job->streams[i].fd >= above)
			above = job->streams[i].fd + 1;
	}
	for (int i = 0; i < job->nr_streams; i++) {
		if (ends[i] >= 0)
			ends[i] = MUST(fcntl(ends[i], F_DUPFD_CLOEXEC, above));
	}
	MUST(close_range(0, above - 1, 0));
	for (int i = 0; i < job->nr_streams; i++)
		MUST(dup2(ends[job->streams[i].origin], job->streams[i].fd));
}

/* Closes this process's copy of the command's ends, except for files. */
void streams_release(const struct job *job)
{
	for (int i = 0; i < job->nr_streams; i++) {
		if (ends[i] >= 0 && job->streams[i].kind != STREAM_FILE)
			close(ends[i]);
	}
}
