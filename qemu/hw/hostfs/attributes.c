/*
 * The host's files: their attributes
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <sys/vfs.h>
#include "hostfs.h"

#define DEVICE_SHIFT 48

/* To the guest all is one device, so each of the host's gets its own range. */
uint64_t hostfs_inode_number(HostFS *fs, uint64_t device, uint64_t inode)
{
    gpointer key = GSIZE_TO_POINTER(device), number;

    if (!g_hash_table_lookup_extended(fs->device_numbers, key, NULL, &number)) {
        number = GSIZE_TO_POINTER(g_hash_table_size(fs->device_numbers));
        g_hash_table_insert(fs->device_numbers, key, number);
    }
    return inode ^ (uint64_t)GPOINTER_TO_SIZE(number) << DEVICE_SHIFT;
}

static uint32_t guest_id(HostFS *fs, uint32_t id, uint32_t ours)
{
    return fs->as_root && id == ours ? 0 : id;
}

static uint32_t host_id(HostFS *fs, uint32_t id, uint32_t ours)
{
    return fs->as_root && id == 0 ? ours : id;
}

static struct fuse_attr describe(HostFS *fs, HostNode *node,
                                 const struct statx *status)
{
    node->known_size = status->stx_size;

    return (struct fuse_attr) {
        .ino = hostfs_inode_number(fs, node->identity.device, status->stx_ino),
        .size = status->stx_size,
        .blocks = status->stx_blocks,
        .atime = status->stx_atime.tv_sec,
        .mtime = status->stx_mtime.tv_sec,
        .ctime = status->stx_ctime.tv_sec,
        .atimensec = status->stx_atime.tv_nsec,
        .mtimensec = status->stx_mtime.tv_nsec,
        .ctimensec = status->stx_ctime.tv_nsec,
        .mode = status->stx_mode,
        .nlink = status->stx_nlink,
        .uid = guest_id(fs, status->stx_uid, fs->uid),
        .gid = guest_id(fs, status->stx_gid, fs->gid),
        .rdev = makedev(status->stx_rdev_major, status->stx_rdev_minor),
        .blksize = status->stx_blksize,
    };
}

/* Makes a file known to the guest. Returns NULL if there is none. */
HostNode *hostfs_reply_entry(HostRequest *request, int directory,
                             const char *name)
{
    struct fuse_entry_out entry = {
        .entry_valid = HOSTFS_CACHE_SECONDS,
        .attr_valid = HOSTFS_CACHE_SECONDS,
    };
    struct statx status;
    HostNode *node;

    if (hostfs_stat(directory, name, &status)) {
        return NULL;
    }
    node = hostfs_node_get(request->fs, &status);
    entry.nodeid = node->id;
    entry.attr = describe(request->fs, node, &status);
    hostfs_reply(request, &entry, sizeof(entry));
    return node;
}

/* The guest's root can become another user. Only the host's root can follow. */
void hostfs_give_to_creator(HostRequest *request, int directory,
                            const char *name)
{
    if (request->fs->uid == 0 && request->header.uid != 0) {
        int ignored G_GNUC_UNUSED =
            fchownat(directory, name, request->header.uid, request->header.gid,
                     AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW);
    }
}

int hostfs_getattr(HostRequest *request)
{
    struct fuse_attr_out out = { .attr_valid = HOSTFS_CACHE_SECONDS };
    struct statx status;

    if (hostfs_stat(request->fd, "", &status)) {
        return -1;
    }
    out.attr = describe(request->fs, request->node, &status);
    return hostfs_reply(request, &out, sizeof(out));
}

static int set_owner(HostRequest *request, const struct fuse_setattr_in *in)
{
    HostFS *fs = request->fs;

    return fchownat(request->fd, "",
                    in->valid & FATTR_UID ? host_id(fs, in->uid, fs->uid) : ~0U,
                    in->valid & FATTR_GID ? host_id(fs, in->gid, fs->gid) : ~0U,
                    AT_EMPTY_PATH);
}

static int set_size(HostRequest *request, const struct fuse_setattr_in *in)
{
    if (in->valid & FATTR_FH) {
        return ftruncate(in->fh, in->size);
    }
    return truncate(hostfs_path_of(request->fd), in->size);
}

static struct timespec new_time(bool set, bool now, uint64_t seconds,
                                uint32_t nanoseconds)
{
    return (struct timespec) {
        .tv_sec = seconds,
        .tv_nsec = !set ? UTIME_OMIT : now ? UTIME_NOW : nanoseconds,
    };
}

static int set_times(HostRequest *request, const struct fuse_setattr_in *in)
{
    struct timespec times[] = {
        new_time(in->valid & FATTR_ATIME, in->valid & FATTR_ATIME_NOW,
                 in->atime, in->atimensec),
        new_time(in->valid & FATTR_MTIME, in->valid & FATTR_MTIME_NOW,
                 in->mtime, in->mtimensec),
    };

    return utimensat(AT_FDCWD, hostfs_path_of(request->fd), times, 0);
}

int hostfs_setattr(HostRequest *request)
{
    const struct fuse_setattr_in *in = request->in;
    bool truncates = in->valid & FATTR_SIZE;

    if ((in->valid & (FATTR_UID | FATTR_GID)) && set_owner(request, in)) {
        return -1;
    }
    if ((in->valid & FATTR_MODE) &&
        chmod(hostfs_path_of(request->fd), in->mode)) {
        return -1;
    }
    /* Truncating sets the times by itself, and needs no right of the owner. */
    if (truncates ? set_size(request, in) :
        (in->valid & (FATTR_ATIME | FATTR_MTIME)) && set_times(request, in)) {
        return -1;
    }
    return hostfs_getattr(request);
}

int hostfs_statfs(HostRequest *request)
{
    struct fuse_statfs_out out;
    struct statfs status;

    if (fstatfs(request->fd, &status)) {
        return -1;
    }
    out.st = (struct fuse_kstatfs) {
        .blocks = status.f_blocks,
        .bfree = status.f_bfree,
        .bavail = status.f_bavail,
        .files = status.f_files,
        .ffree = status.f_ffree,
        .bsize = status.f_bsize,
        .namelen = status.f_namelen,
        .frsize = status.f_frsize,
    };
    return hostfs_reply(request, &out, sizeof(out));
}
