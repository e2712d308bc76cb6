/*
 * The host's files: those that the guest knows, and those that it has open
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hostfs.h"

static guint hash_identity(gconstpointer identity)
{
    return ((const HostIdentity *)identity)->inode;
}

static gboolean same_identity(gconstpointer a, gconstpointer b)
{
    return !memcmp(a, b, sizeof(HostIdentity));
}

/*
 * The time of birth tells a new file from a deleted one with the same number.
 * Not so for directories: overlayfs changes it when it copies one up.
 */
static HostIdentity identity_of(const struct statx *status)
{
    bool born = (status->stx_mask & STATX_BTIME) && !S_ISDIR(status->stx_mode);

    return (HostIdentity) {
        .device = makedev(status->stx_dev_major, status->stx_dev_minor),
        .mount = status->stx_mnt_id,
        .inode = status->stx_ino,
        .birth = born ? hostfs_nanoseconds(status->stx_btime) : 0,
        .type = status->stx_mode & S_IFMT,
    };
}

/* An empty @name stands for @directory itself, which can then be any file. */
int hostfs_stat(int directory, const char *name, struct statx *status)
{
    return statx(directory, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW,
                 STATX_BASIC_STATS | STATX_BTIME, status);
}

/* For calls that take no O_PATH descriptor. Valid until the next call. */
const char *hostfs_path_of(int fd)
{
    static char path[32];

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    return path;
}

int hostfs_init(HostFS *fs)
{
    int root = open("/", O_PATH | O_CLOEXEC);
    struct statx status;

    if (root < 0 || hostfs_stat(root, "", &status)) {
        return -1;
    }
    fs->uid = geteuid();
    fs->gid = getegid();
    fs->nodes_by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    fs->nodes_by_identity = g_hash_table_new(hash_identity, same_identity);
    fs->handles_by_fd = g_hash_table_new(NULL, NULL);
    fs->device_numbers = g_hash_table_new(NULL, NULL);

    fs->last_id = FUSE_ROOT_ID - 1;
    hostfs_handle_new(fs, hostfs_node_get(fs, &status), root);
    return 0;
}

HostNode *hostfs_node(HostFS *fs, uint64_t id)
{
    return g_hash_table_lookup(fs->nodes_by_id, &id);
}

HostNode *hostfs_node_find(HostFS *fs, const struct statx *status)
{
    HostIdentity identity = identity_of(status);

    return g_hash_table_lookup(fs->nodes_by_identity, &identity);
}

HostNode *hostfs_node_get(HostFS *fs, const struct statx *status)
{
    HostNode *node = hostfs_node_find(fs, status);

    if (!node) {
        node = g_new0(HostNode, 1);
        node->id = ++fs->last_id;
        node->identity = identity_of(status);
        g_hash_table_insert(fs->nodes_by_id, &node->id, node);
        g_hash_table_insert(fs->nodes_by_identity, &node->identity, node);
    }
    node->references++;
    return node;
}

void hostfs_node_put(HostFS *fs, HostNode *node, uint64_t count)
{
    assert(count <= node->references);
    node->references -= count;
    if (!node->references) {
        hostfs_node_remove(fs, node);
        g_hash_table_remove(fs->nodes_by_id, &node->id);
        g_free(node);
    }
}

/* Notes where @node was last seen; nowhere if @parent is NULL. */
void hostfs_node_place(HostFS *fs, HostNode *node, HostNode *parent,
                       const char *name)
{
    HostNode *former = node->parent;

    /* Renames on the host can make our old knowledge say so. */
    for (HostNode *above = parent; above; above = above->parent) {
        if (above == node) {
            return;
        }
    }

    g_free(node->name);
    node->name = g_strdup(name);
    node->parent = parent;
    if (parent) {
        parent->references++;
    }
    if (former) {
        hostfs_node_put(fs, former, 1);
    }
}

/* The file has lost its last name, and the host may use its number again. */
void hostfs_node_remove(HostFS *fs, HostNode *node)
{
    if (g_hash_table_lookup(fs->nodes_by_identity, &node->identity) == node) {
        g_hash_table_remove(fs->nodes_by_identity, &node->identity);
    }
    hostfs_node_place(fs, node, NULL, NULL);
}

/* Opens @node from the nearest directory above it that is open. */
static int open_by_name(HostNode *node, int flags)
{
    char buffer[PATH_MAX], *path = buffer + sizeof(buffer);
    char separator = '\0';

    for (; QLIST_EMPTY(&node->handles); node = node->parent) {
        size_t length;

        if (!node->parent) {
            return hostfs_fail(ENOENT);
        }
        length = strlen(node->name);
        if (length >= (size_t)(path - buffer)) {
            g_auto(HostFd) above = hostfs_node_open(node);

            return above < 0 ? -1 : openat(above, path, flags);
        }
        *--path = separator;
        path = memcpy(path - length, node->name, length);
        separator = '/';
    }
    return openat(QLIST_FIRST(&node->handles)->fd, path, flags);
}

/*
 * Returns a new descriptor, good for what an O_PATH one is. ESTALE makes the
 * guest look the whole path up again, and repeat its system call.
 */
int hostfs_node_open(HostNode *node)
{
    int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
    bool directory = S_ISDIR(node->identity.type);
    HostIdentity found = { };
    struct statx status;
    int fd;

    if (!QLIST_EMPTY(&node->handles)) {
        return fcntl(QLIST_FIRST(&node->handles)->fd, F_DUPFD_CLOEXEC, 0);
    }
    fd = open_by_name(node, directory ? flags | O_DIRECTORY : flags);
    if (fd < 0) {
        bool moved = node->parent && (errno == ENOENT || errno == ENOTDIR);

        return moved ? hostfs_fail(ESTALE) : -1;
    }
    if (directory) {
        return fd;
    }

    if (!hostfs_stat(fd, "", &status)) {
        found = identity_of(&status);
    }
    if (!same_identity(&found, &node->identity)) {
        close(fd);
        return hostfs_fail(ESTALE);
    }
    return fd;
}

HostHandle *hostfs_handle(HostFS *fs, uint64_t fd)
{
    return g_hash_table_lookup(fs->handles_by_fd, GINT_TO_POINTER(fd));
}

HostHandle *hostfs_handle_new(HostFS *fs, HostNode *node, int fd)
{
    HostHandle *handle = g_new0(HostHandle, 1);

    handle->fd = fd;
    handle->node = node;
    node->references++;
    QLIST_INSERT_HEAD(&node->handles, handle, siblings);
    g_hash_table_insert(fs->handles_by_fd, GINT_TO_POINTER(fd), handle);
    return handle;
}

void hostfs_handle_free(HostFS *fs, HostHandle *handle)
{
    g_hash_table_remove(fs->handles_by_fd, GINT_TO_POINTER(handle->fd));
    QLIST_REMOVE(handle, siblings);
    hostfs_node_put(fs, handle->node, 1);
    close(handle->fd);
    g_free(handle);
}
