/*
 * The host's files: directories and the names in them
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <dirent.h>
#include "hostfs.h"

/* The guest asks for a page, and its entries are no smaller than the host's. */
#define DIRECTORY_CHUNK 4096

static int reply_child(HostRequest *request)
{
    HostNode *node = hostfs_reply_entry(request, request->fd, request->name);

    if (!node) {
        return -1;
    }
    hostfs_node_place(request->fs, node, request->node, request->name);
    return 0;
}

static int reply_new_child(HostRequest *request)
{
    hostfs_give_to_creator(request, request->fd, request->name);
    return reply_child(request);
}

static int look_up_inherited(HostRequest *request, int fd, uint64_t position)
{
    HostNode *node = hostfs_reply_entry(request, fd, "");

    if (!node) {
        return hostfs_fail(ENOENT);
    }
    if (!hostfs_handle(request->fs, fd)) {
        HostHandle *handle = hostfs_handle_new(request->fs, node, fd);

        handle->inherited = true;
        handle->position = position;
    }
    return 0;
}

int hostfs_lookup(HostRequest *request)
{
    struct fuse_entry_out absent = { .entry_valid = HOSTFS_CACHE_SECONDS };
    uint64_t position;
    int fd;

    if (request->node->id == FUSE_ROOT_ID &&
        sscanf(request->name, HOSTFS_INHERITED_NAME, &fd, &position) == 2) {
        return look_up_inherited(request, fd, position);
    }
    if (!reply_child(request)) {
        return 0;
    }
    /* Unlike an error, the guest remembers this. */
    return errno == ENOENT ? hostfs_reply(request, &absent, sizeof(absent))
                           : -1;
}

int hostfs_forget(HostRequest *request)
{
    const struct fuse_forget_in *in = request->in;

    hostfs_node_put(request->fs, request->node, in->nlookup);
    return 0;
}

int hostfs_readlink(HostRequest *request)
{
    char target[PATH_MAX];
    ssize_t size = readlinkat(request->fd, "", target, sizeof(target));

    return size < 0 ? -1 : hostfs_reply(request, target, size);
}

/* Returns false if the reply is full. */
static bool reply_dirent(HostRequest *request, const struct dirent64 *entry,
                         size_t room)
{
    static const char padding[sizeof(uint64_t)];
    struct fuse_dirent out = {
        .ino = hostfs_inode_number(request->fs, request->node->identity.device,
                                   entry->d_ino),
        .off = entry->d_off,
        .namelen = strlen(entry->d_name),
        .type = entry->d_type,
    };

    if (request->reply_size + FUSE_DIRENT_SIZE(&out) > room) {
        return false;
    }
    hostfs_reply(request, &out, FUSE_NAME_OFFSET);
    hostfs_reply(request, entry->d_name, out.namelen);
    hostfs_reply(request, padding, -out.namelen % sizeof(padding));
    return true;
}

int hostfs_readdir(HostRequest *request)
{
    const struct fuse_read_in *in = request->in;
    char entries[DIRECTORY_CHUNK] QEMU_ALIGNED(8);
    const struct dirent64 *entry;
    ssize_t size;

    if (lseek(request->handle->fd, in->offset, SEEK_SET) < 0) {
        return -1;
    }
    size = getdents64(request->handle->fd, entries, sizeof(entries));
    for (ssize_t i = 0; i < size; i += entry->d_reclen) {
        entry = (void *)(entries + i);
        if (!reply_dirent(request, entry, in->size)) {
            break;
        }
    }
    return size < 0 ? -1 : 0;
}

int hostfs_mknod(HostRequest *request)
{
    const struct fuse_mknod_in *in = request->in;

    return mknodat(request->fd, request->name, in->mode, in->rdev) ?:
           reply_new_child(request);
}

int hostfs_mkdir(HostRequest *request)
{
    const struct fuse_mkdir_in *in = request->in;

    return mkdirat(request->fd, request->name, in->mode) ?:
           reply_new_child(request);
}

int hostfs_symlink(HostRequest *request)
{
    return symlinkat(request->second_name, request->fd, request->name) ?:
           reply_new_child(request);
}

static int open_other(HostRequest *request, uint64_t id)
{
    HostNode *node = hostfs_node(request->fs, id);

    return node ? hostfs_node_open(node) : hostfs_fail(ESTALE);
}

int hostfs_link(HostRequest *request)
{
    const struct fuse_link_in *in = request->in;
    g_auto(HostFd) file = open_other(request, in->oldnodeid);

    if (file < 0 || linkat(AT_FDCWD, hostfs_path_of(file), request->fd,
                           request->name, AT_SYMLINK_FOLLOW)) {
        return -1;
    }
    return reply_child(request);
}

/* The node that would be gone without this name, if the guest knows it. */
static HostNode *solely_named(HostFS *fs, int directory, const char *name)
{
    struct statx status;

    if (hostfs_stat(directory, name, &status) ||
        (!S_ISDIR(status.stx_mode) && status.stx_nlink > 1)) {
        return NULL;
    }
    return hostfs_node_find(fs, &status);
}

int hostfs_unlink(HostRequest *request)
{
    HostNode *victim = solely_named(request->fs, request->fd, request->name);

    if (unlinkat(request->fd, request->name,
                 request->header.opcode == FUSE_RMDIR ? AT_REMOVEDIR : 0)) {
        return -1;
    }
    if (victim) {
        hostfs_node_remove(request->fs, victim);
    }
    return 0;
}

static void note_name(HostFS *fs, uint64_t parent, int directory,
                      const char *name)
{
    struct statx status;
    HostNode *node;

    if (!hostfs_stat(directory, name, &status)) {
        node = hostfs_node_find(fs, &status);
        if (node) {
            hostfs_node_place(fs, node, hostfs_node(fs, parent), name);
        }
    }
}

int hostfs_rename(HostRequest *request)
{
    const struct fuse_rename2_in *in = request->in;
    uint32_t flags = request->header.opcode == FUSE_RENAME2 ? in->flags : 0;
    g_auto(HostFd) target = open_other(request, in->newdir);
    const char *new_name = request->second_name;
    HostFS *fs = request->fs;
    HostNode *victim;

    if (target < 0) {
        return -1;
    }
    victim = solely_named(fs, target, new_name);
    if (renameat2(request->fd, request->name, target, new_name, flags)) {
        return -1;
    }

    if (flags & RENAME_EXCHANGE) {
        note_name(fs, request->node->id, request->fd, request->name);
    } else if (victim) {
        hostfs_node_remove(fs, victim);
    }
    note_name(fs, in->newdir, target, new_name);
    return 0;
}
