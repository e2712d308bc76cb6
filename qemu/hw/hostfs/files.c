/*
 * The host's files: opening, reading and writing
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hostfs.h"

/* Not O_APPEND, which each write states, and a shared mapping must not have. */
#define OPEN_FLAGS (O_ACCMODE | O_TRUNC | O_EXCL | O_DIRECTORY)

static int reply_open(HostRequest *request, HostHandle *handle, uint32_t flags)
{
    struct fuse_open_out out = { .fh = handle->fd, .open_flags = flags };

    return hostfs_reply(request, &out, sizeof(out));
}

static HostHandle *claim_inherited(HostNode *node)
{
    HostHandle *handle;

    QLIST_FOREACH(handle, &node->handles, siblings) {
        if (handle->inherited && !handle->claimed) {
            handle->claimed = true;
            return handle;
        }
    }
    return NULL;
}

/*
 * The guest would read a file that the host has just rewritten only up to its
 * old size, unless it looks it up again. It tries twice and no more, so a file
 * that keeps growing must pass the second time.
 */
static bool must_retry(HostRequest *request, const struct statx *status)
{
    HostNode *node = request->node;

    if (node->retrying_thread == request->header.pid) {
        node->retrying_thread = 0;
        return false;
    }
    if (node->retrying_thread || !S_ISREG(status->stx_mode) ||
        node->known_size < 0 || node->known_size == (int64_t)status->stx_size) {
        return false;
    }
    node->retrying_thread = request->header.pid;
    return true;
}

int hostfs_open(HostRequest *request)
{
    const struct fuse_open_in *in = request->in;
    HostNode *node = request->node;
    HostHandle *inherited = claim_inherited(node);
    uint64_t cached_version = node->cached_version;
    struct statx status;
    int fd;

    if (inherited) {
        return reply_open(request, inherited, FOPEN_DIRECT_IO);
    }
    if (hostfs_stat(request->fd, "", &status)) {
        return -1;
    }
    if (must_retry(request, &status)) {
        return hostfs_fail(ESTALE);
    }
    fd = open(hostfs_path_of(request->fd),
              (in->flags & OPEN_FLAGS) | O_CLOEXEC);
    if (fd < 0) {
        return -1;
    }

    if (in->flags & O_TRUNC) {
        node->known_size = -1;
    }
    node->cached_version = hostfs_nanoseconds(status.stx_ctime);
    return reply_open(request, hostfs_handle_new(request->fs, node, fd),
                      node->cached_version == cached_version ?
                      FOPEN_KEEP_CACHE : 0);
}

int hostfs_create(HostRequest *request)
{
    const struct fuse_create_in *in = request->in;
    bool named = request->header.opcode == FUSE_CREATE;
    /* The host may have made something else there meanwhile, even a FIFO. */
    int flags = named ? O_CREAT | O_NOFOLLOW | O_NONBLOCK : O_TMPFILE;
    int fd = openat(request->fd, named ? request->name : ".",
                    (in->flags & OPEN_FLAGS) | flags | O_CLOEXEC, in->mode);
    HostNode *node;

    if (fd < 0) {
        return errno == ELOOP ? hostfs_fail(ESTALE) : -1;
    }
    hostfs_give_to_creator(request, fd, "");
    node = hostfs_reply_entry(request, fd, "");
    if (!node) {
        hostfs_close(fd);
        return -1;
    }
    if (named) {
        hostfs_node_place(request->fs, node, request->node, request->name);
    }
    return reply_open(request, hostfs_handle_new(request->fs, node, fd), 0);
}

int hostfs_release(HostRequest *request)
{
    if (!request->handle->inherited) {
        hostfs_handle_free(request->fs, request->handle);
    }
    return 0;
}

/*
 * Requests carry an offset even for read() and write(). One that goes on where
 * the last one ended uses the host's position, wherever others have moved it.
 */
static void follow_seek(HostHandle *handle, uint64_t offset)
{
    if (offset != handle->position) {
        lseek(handle->fd, offset, SEEK_SET);
    }
    handle->position = offset;
}

/* Returns the offset for preadv2() or pwritev2(). */
static off_t begin_transfer(HostHandle *handle, uint64_t offset, bool mapped)
{
    if (!handle->inherited || mapped) {
        return offset;
    }
    follow_seek(handle, offset);
    return -1;
}

static void end_transfer(HostHandle *handle, off_t offset, size_t size)
{
    if (offset < 0) {
        handle->position += size;
    }
}

int hostfs_read(HostRequest *request)
{
    const struct fuse_read_in *in = request->in;
    HostHandle *handle = request->handle;
    /* A read on behalf of the page cache has no owner. */
    off_t offset = begin_transfer(handle, in->offset,
                                  !(in->read_flags & FUSE_READ_LOCKOWNER));
    ssize_t size = preadv2(handle->fd, request->reply, request->reply_count,
                           offset, 0);

    if (size < 0) {
        return -1;
    }
    end_transfer(handle, offset, size);
    request->reply_size = size;
    return 0;
}

int hostfs_write(HostRequest *request)
{
    const struct fuse_write_in *in = request->in;
    HostHandle *handle = request->handle;
    bool mapped = in->write_flags & FUSE_WRITE_CACHE;
    off_t offset = begin_transfer(handle, in->offset, mapped);
    ssize_t size = pwritev2(handle->fd, request->data, request->data_count,
                            offset,
                            !mapped && (in->flags & O_APPEND) ? RWF_APPEND : 0);
    struct fuse_write_out out = { .size = size };

    if (size < 0) {
        return -1;
    }
    end_transfer(handle, offset, size);
    handle->node->known_size = -1;
    return hostfs_reply(request, &out, sizeof(out));
}

int hostfs_fsync(HostRequest *request)
{
    const struct fuse_fsync_in *in = request->in;

    if (in->fsync_flags & FUSE_FSYNC_FDATASYNC) {
        return fdatasync(request->handle->fd);
    }
    return fsync(request->handle->fd);
}

int hostfs_fallocate(HostRequest *request)
{
    const struct fuse_fallocate_in *in = request->in;

    request->node->known_size = -1;
    return fallocate(request->handle->fd, in->mode, in->offset, in->length);
}

/* Only SEEK_DATA and SEEK_HOLE come here. */
int hostfs_lseek(HostRequest *request)
{
    const struct fuse_lseek_in *in = request->in;
    off_t offset = lseek(request->handle->fd, in->offset, in->whence);
    struct fuse_lseek_out out = { .offset = offset };

    if (offset < 0) {
        return -1;
    }
    request->handle->position = offset;
    return hostfs_reply(request, &out, sizeof(out));
}

int hostfs_ioctl(HostRequest *request)
{
    const struct fuse_ioctl_in *in = request->in;
    struct fuse_ioctl_out out = { };

    if (in->cmd != HOSTFS_SET_POSITION || !request->handle->inherited) {
        return hostfs_fail(ENOTTY);
    }
    follow_seek(request->handle, in->arg);
    return hostfs_reply(request, &out, sizeof(out));
}
