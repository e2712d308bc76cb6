// SPDX-License-Identifier: GPL-2.0
/* The command's descriptors, each of the same kind as on the host. */
#include <fcntl.h>
#include <linux/fuse.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "channel.h"
#include "init.h"
#include "loop.h"
#include "relay.h"
#include "util.h"

#define FILES_DIRECTORY	"/dev/lwp/streams"

/* The command's end of each stream that is its own origin. */
static int ends[MAX_STREAMS];
static int fuse_fd = -1;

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
	static const struct source_ops output = { .read = read };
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

/* lwp-run serves this file system; we only pass its messages on. */
static void mount_files(void)
{
	fuse_fd = MUST(open("/dev/fuse", O_RDWR | O_NONBLOCK | O_CLOEXEC));
	mount_at(FILES_DIRECTORY, "lwp-run", "fuse", 0,
		 format("fd=%d,rootmode=%o,user_id=0,group_id=0,allow_other", fuse_fd, S_IFDIR));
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
			if (fuse_fd < 0)
				mount_files();
			break;
		}
	}
}

static void forward_fuse_request(void *unused __attribute__((unused)))
{
	static char request[MAX_FUSE_WRITE + FUSE_MIN_READ_BUFFER];
	ssize_t size = read(fuse_fd, request, sizeof(request));

	if (size > 0)
		send_data(MSG_FUSE, 0, request, size);
}

void streams_take_fuse_reply(const void *reply, size_t size)
{
	/* This fails if the caller has been killed meanwhile. */
	write_all(fuse_fd, reply, size);
}

void streams_watch(void)
{
	relay_watch();
	terminal_watch();
	if (fuse_fd >= 0)
		loop_watch(fuse_fd, POLLIN, forward_fuse_request, NULL);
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

/* Not for init itself, which has to pass the requests on. */
void streams_open_files(const struct job *job)
{
	for (int i = 0; i < job->nr_streams; i++) {
		const struct stream *stream = &job->streams[i];

		if (stream->kind != STREAM_FILE)
			continue;
		ends[i] = MUST(open(format(FILES_DIRECTORY "/%d", i), stream->flags | O_CLOEXEC));
		lseek(ends[i], stream->offset, SEEK_SET);
	}
}

int64_t streams_file_offset(int stream)
{
	return lseek(ends[stream], 0, SEEK_CUR);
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
