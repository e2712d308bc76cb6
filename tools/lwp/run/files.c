// SPDX-License-Identifier: GPL-2.0
/*
 * A FUSE server for streams that are regular files. Opening them by name in
 * the guest would not do: they may have no name, and other processes share
 * their position.
 *
 * The file system is one directory, with a file named after each stream's index.
 */
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "channel.h"
#include "run.h"
#include "util.h"

#define FIRST_NODE	(FUSE_ROOT_ID + 1)

struct file {
	int fd;
	bool present;
	bool opened;		/* the first open stands for the inherited descriptor */
	uint64_t position;	/* of that open file, as the guest has it */
};

static struct file files[MAX_STREAMS];
static struct buffer reply;

void files_add(int stream, const struct stream *description)
{
	files[stream] = (struct file){
		.fd = description->fd,
		.present = true,
		.position = description->offset,
	};
}

/*
 * FUSE requests carry an offset even for read() and write(). One that goes on
 * where the last one ended uses the host's position, wherever others moved it.
 */
static void follow_seek(struct file *file, uint64_t offset)
{
	if (offset != file->position)
		lseek(file->fd, offset, SEEK_SET);
	file->position = offset;
}

void files_set_offset(int stream, int64_t offset)
{
	if (files[stream].present)
		follow_seek(&files[stream], offset);
}

static struct file *file_of(uint64_t node)
{
	uint64_t stream = node - FIRST_NODE;

	return stream < MAX_STREAMS && files[stream].present ? &files[stream] : NULL;
}

/* The handlers return a negative number with errno set, or leave their answer in @reply. */
static int answer(const void *data, size_t size)
{
	buffer_append(&reply, data, size);
	return 0;
}

static int refuse(int error)
{
	errno = error;
	return -1;
}

static int serve_init(void)
{
	struct fuse_init_out out = {
		.major = FUSE_KERNEL_VERSION,
		.minor = FUSE_KERNEL_MINOR_VERSION,
		.flags = FUSE_BIG_WRITES,
		.max_write = MAX_FUSE_WRITE,
	};

	return answer(&out, sizeof(out));
}

static int get_attributes(const struct file *file, struct fuse_attr *attr)
{
	struct stat status;

	if (fstat(file->fd, &status))
		return -1;
	*attr = (struct fuse_attr){
		.ino = status.st_ino,
		.size = status.st_size,
		.blocks = status.st_blocks,
		.atime = status.st_atime,
		.mtime = status.st_mtime,
		.ctime = status.st_ctime,
		.mode = status.st_mode,
		.nlink = 1,
		.uid = status.st_uid,
		.gid = status.st_gid,
		.blksize = status.st_blksize,
	};
	return 0;
}

static int serve_lookup(const char *name)
{
	struct fuse_entry_out out = { .nodeid = FIRST_NODE + atoi(name), .entry_valid = INT32_MAX };
	struct file *file = file_of(out.nodeid);

	if (!file)
		return refuse(ENOENT);
	return get_attributes(file, &out.attr) ?: answer(&out, sizeof(out));
}

static int serve_getattr(const struct file *file)
{
	struct fuse_attr_out out = { .attr.mode = S_IFDIR | 0555 };

	if (file && get_attributes(file, &out.attr))
		return -1;
	return answer(&out, sizeof(out));
}

/* The inherited descriptor by a name, to open it anew as /dev/stdout does. */
static const char *path_of(const struct file *file)
{
	static char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file->fd);
	return path;
}

static int serve_setattr(const struct file *file, const struct fuse_setattr_in *in)
{
	if ((in->valid & FATTR_SIZE) &&
	    (in->valid & FATTR_FH ? ftruncate(in->fh, in->size) : truncate(path_of(file), in->size)))
		return -1;
	if ((in->valid & FATTR_MODE) && fchmod(file->fd, in->mode))
		return -1;
	return serve_getattr(file);
}

static int serve_open(struct file *file, const struct fuse_open_in *in)
{
	int fd = file->opened ? open(path_of(file), in->flags & (O_ACCMODE | O_APPEND)) : file->fd;
	struct fuse_open_out out = { .fh = fd, .open_flags = file->opened ? 0 : FOPEN_DIRECT_IO };

	file->opened = true;
	return fd < 0 ? -1 : answer(&out, sizeof(out));
}

static int serve_read(struct file *file, const struct fuse_read_in *in)
{
	char *data = buffer_reserve(&reply, in->size);
	ssize_t size;

	/* A read on behalf of a mapping has no owner, and moves no position. */
	if ((int)in->fh == file->fd && (in->read_flags & FUSE_READ_LOCKOWNER)) {
		follow_seek(file, in->offset);
		size = read(file->fd, data, in->size);
		file->position += size > 0 ? size : 0;
	} else {
		size = pread(in->fh, data, in->size, in->offset);
	}
	if (size < 0)
		return -1;
	reply.size += size;
	return 0;
}

static int serve_write(struct file *file, const struct fuse_write_in *in)
{
	ssize_t size;

	if ((int)in->fh == file->fd && !(in->write_flags & FUSE_WRITE_CACHE)) {
		follow_seek(file, in->offset);
		size = write(file->fd, in + 1, in->size);
		file->position += size > 0 ? size : 0;
	} else {
		size = pwrite(in->fh, in + 1, in->size, in->offset);
	}
	if (size < 0)
		return -1;
	return answer(&(struct fuse_write_out){ .size = size }, sizeof(struct fuse_write_out));
}

static int serve_release(const struct file *file, const struct fuse_release_in *in)
{
	return (int)in->fh == file->fd ? 0 : close(in->fh);
}

static int serve(const struct fuse_in_header *header)
{
	struct file *file = file_of(header->nodeid);
	const void *in = header + 1;

	switch (header->opcode) {
	case FUSE_INIT:
		return serve_init();
	case FUSE_LOOKUP:
		return serve_lookup(in);
	case FUSE_GETATTR:
		return serve_getattr(file);
	case FUSE_STATFS:
		return answer(&(struct fuse_statfs_out){}, sizeof(struct fuse_statfs_out));
	}
	if (!file)
		return refuse(ENOSYS);

	switch (header->opcode) {
	case FUSE_SETATTR:
		return serve_setattr(file, in);
	case FUSE_OPEN:
		return serve_open(file, in);
	case FUSE_READ:
		return serve_read(file, in);
	case FUSE_WRITE:
		return serve_write(file, in);
	case FUSE_FSYNC:
		return fsync(file->fd);
	case FUSE_RELEASE:
		return serve_release(file, in);
	default:
		return refuse(ENOSYS);
	}
}

void files_serve(const void *request)
{
	const struct fuse_in_header *header = request;
	struct fuse_out_header out = { .unique = header->unique };

	/* These take no reply. */
	if (header->opcode == FUSE_FORGET || header->opcode == FUSE_BATCH_FORGET ||
	    header->opcode == FUSE_INTERRUPT)
		return;

	reply.size = 0;
	buffer_append(&reply, &out, sizeof(out));
	if (serve(header))
		out.error = -errno;
	out.len = reply.size;
	memcpy(reply.data, &out, sizeof(out));
	send_data(MSG_FUSE, 0, reply.data, reply.size);
}
