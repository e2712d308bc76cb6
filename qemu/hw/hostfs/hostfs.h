/*
 * The host's files as a virtio-fs device: the interfaces between its parts
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_HOSTFS_H
#define HW_HOSTFS_H

#include <sys/ioctl.h>
#include "qemu/queue.h"
#include "qemu/timer.h"
#include "standard-headers/linux/fuse.h"

/* How long the guest may believe a name or an attribute without asking. */
#define HOSTFS_CACHE_SECONDS 1

/*
 * Looking this up in the root gives the file behind one of our descriptors, at
 * the position that the guest takes it to have. The next open shares it.
 */
#define HOSTFS_INHERITED_NAME ".lwp-fd-%d@%" PRIu64

/* Passes on a seek of such a file that no read or write follows. */
#define HOSTFS_SET_POSITION _IO('h', 1)

typedef struct HostIdentity {
    uint64_t device;
    uint64_t mount;
    uint64_t inode;
    uint64_t birth;
    uint64_t type;
} HostIdentity;

typedef struct HostHandle HostHandle;
typedef struct HostNode HostNode;

/*
 * A file that the guest knows. It holds no descriptor, of which there are too
 * few, and is found again through an open handle or by its latest name.
 */
struct HostNode {
    uint64_t id;
    HostIdentity identity;
    /* The guest's lookups, children and handles */
    uint64_t references;
    HostNode *parent;
    char *name;
    QLIST_HEAD(, HostHandle) handles;

    /* The size that the guest believes, or -1 if it is going to ask */
    int64_t known_size;
    /* The change time of the content in the guest's page cache */
    uint64_t cached_version;
    /* The thread that was told to look the file up again */
    uint32_t retrying_thread;
};

struct HostHandle {
    int fd;
    HostNode *node;
    QLIST_ENTRY(HostHandle) siblings;

    bool inherited;
    bool claimed;
    /* Of an inherited descriptor, as the guest has it */
    uint64_t position;
};

typedef struct HostFS {
    /* Show our own files as root's. */
    bool as_root;
    uid_t uid;
    gid_t gid;

    uint64_t last_id;
    GHashTable *nodes_by_id;
    GHashTable *nodes_by_identity;
    GHashTable *handles_by_fd;
    GHashTable *device_numbers;
} HostFS;

typedef struct HostRequest {
    HostFS *fs;
    struct fuse_in_header header;
    /* The operation's structure, and the names that follow it */
    const void *in;
    const char *name;
    const char *second_name;

    HostNode *node;
    /* As the operation asks: the node's O_PATH descriptor, or its handle */
    int fd;
    HostHandle *handle;

    /* What is left of the guest's buffers after the headers */
    struct iovec *data;
    unsigned int data_count;
    struct iovec *reply;
    unsigned int reply_count;
    size_t reply_size;
} HostRequest;

/* Returns a negative number and sets errno if it fails, like all here. */
typedef int HostOperation(HostRequest *request);

static inline int hostfs_fail(int error)
{
    errno = error;
    return -1;
}

static inline uint64_t hostfs_nanoseconds(struct statx_timestamp time)
{
    return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + time.tv_nsec;
}

/* A descriptor that g_auto() closes */
typedef int HostFd;

static inline void hostfs_close(HostFd fd)
{
    int error = errno;

    close(fd);
    errno = error;
}

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(HostFd, hostfs_close, -1)

/* device.c */
int hostfs_reply(HostRequest *request, const void *data, size_t size);

/* nodes.c */
int hostfs_init(HostFS *fs);
int hostfs_stat(int directory, const char *name, struct statx *status);
const char *hostfs_path_of(int fd);
HostNode *hostfs_node(HostFS *fs, uint64_t id);
HostNode *hostfs_node_find(HostFS *fs, const struct statx *status);
HostNode *hostfs_node_get(HostFS *fs, const struct statx *status);
void hostfs_node_put(HostFS *fs, HostNode *node, uint64_t count);
void hostfs_node_place(HostFS *fs, HostNode *node, HostNode *parent,
                       const char *name);
void hostfs_node_remove(HostFS *fs, HostNode *node);
int hostfs_node_open(HostNode *node);
HostHandle *hostfs_handle(HostFS *fs, uint64_t fd);
HostHandle *hostfs_handle_new(HostFS *fs, HostNode *node, int fd);
void hostfs_handle_free(HostFS *fs, HostHandle *handle);

/* attributes.c */
uint64_t hostfs_inode_number(HostFS *fs, uint64_t device, uint64_t inode);
HostNode *hostfs_reply_entry(HostRequest *request, int directory,
                             const char *name);
void hostfs_give_to_creator(HostRequest *request, int directory,
                            const char *name);
HostOperation hostfs_getattr, hostfs_setattr, hostfs_statfs;

/* names.c */
HostOperation hostfs_lookup, hostfs_forget, hostfs_readlink, hostfs_readdir;
HostOperation hostfs_mknod, hostfs_mkdir, hostfs_symlink, hostfs_link;
HostOperation hostfs_unlink, hostfs_rename;

/* files.c */
HostOperation hostfs_open, hostfs_create, hostfs_release;
HostOperation hostfs_read, hostfs_write, hostfs_fsync, hostfs_fallocate;
HostOperation hostfs_lseek, hostfs_ioctl;

#endif
