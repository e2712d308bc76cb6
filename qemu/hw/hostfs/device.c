/*
 * The host's files as a virtio-fs device
 *
 * It exports the host's root with the rights of this process, and is no
 * sandbox. Without ioeventfd a request is served by the vCPU that makes it,
 * so no other thread has to be woken, and the host's scheduling has no say in
 * the guest's.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hostfs.h"
#include "hw/qdev-properties.h"
#include "hw/virtio/virtio.h"
#include "qapi/error.h"
#include "qemu/iov.h"
#include "standard-headers/linux/virtio_fs.h"

#define TYPE_HOSTFS_DEVICE "virtio-hostfs-device"
OBJECT_DECLARE_SIMPLE_TYPE(HostFSDevice, HOSTFS_DEVICE)

struct HostFSDevice {
    VirtIODevice parent_obj;

    HostFS fs;
};

#define MOUNT_TAG       "host"
#define MAX_PAGES       256
#define GUEST_PAGE_SIZE 4096
#define MAX_BACKGROUND  64

/* The largest structure and two paths */
#define MAX_ARGUMENTS   (128 + 2 * PATH_MAX)

int hostfs_reply(HostRequest *request, const void *data, size_t size)
{
    request->reply_size += iov_from_buf(request->reply, request->reply_count,
                                        request->reply_size, data, size);
    return 0;
}

/* There is no write-back cache: what write() has taken is on the host. */
static int negotiate(HostRequest *request)
{
    const struct fuse_init_in *in = request->in;
    struct fuse_init_out out = {
        .major = FUSE_KERNEL_VERSION,
        .minor = FUSE_KERNEL_MINOR_VERSION,
        .max_readahead = in->max_readahead,
        .flags = FUSE_ATOMIC_O_TRUNC | FUSE_BIG_WRITES | FUSE_PARALLEL_DIROPS |
                 FUSE_HANDLE_KILLPRIV | FUSE_MAX_PAGES | FUSE_CACHE_SYMLINKS |
                 FUSE_INIT_EXT,
        .flags2 = FUSE_DIRECT_IO_ALLOW_MMAP >> 32,
        .max_background = MAX_BACKGROUND,
        .congestion_threshold = MAX_BACKGROUND,
        .max_write = MAX_PAGES * GUEST_PAGE_SIZE,
        .time_gran = 1,
        .max_pages = MAX_PAGES,
    };

    return hostfs_reply(request, &out, sizeof(out));
}

static int do_nothing(HostRequest *request)
{
    return 0;
}

typedef enum HostNeed {
    NEEDS_NOTHING,
    NEEDS_NODE,
    NEEDS_FD,
    /* The structures of these all start with the handle. */
    NEEDS_HANDLE,
} HostNeed;

#define IN(name) sizeof(struct fuse_##name##_in)

static const struct {
    HostOperation *serve;
    HostNeed need;
    size_t in_size;
} operations[] = {
    [FUSE_INIT]         = { negotiate,          NEEDS_NOTHING, IN(init) },
    [FUSE_DESTROY]      = { do_nothing,         NEEDS_NOTHING },
    [FUSE_SYNCFS]       = { do_nothing,         NEEDS_NOTHING },
    [FUSE_FORGET]       = { hostfs_forget,      NEEDS_NODE,    IN(forget) },
    [FUSE_GETATTR]      = { hostfs_getattr,     NEEDS_FD },
    [FUSE_SETATTR]      = { hostfs_setattr,     NEEDS_FD,      IN(setattr) },
    [FUSE_STATFS]       = { hostfs_statfs,      NEEDS_FD },
    [FUSE_LOOKUP]       = { hostfs_lookup,      NEEDS_FD },
    [FUSE_READLINK]     = { hostfs_readlink,    NEEDS_FD },
    [FUSE_MKNOD]        = { hostfs_mknod,       NEEDS_FD,      IN(mknod) },
    [FUSE_MKDIR]        = { hostfs_mkdir,       NEEDS_FD,      IN(mkdir) },
    [FUSE_SYMLINK]      = { hostfs_symlink,     NEEDS_FD },
    [FUSE_LINK]         = { hostfs_link,        NEEDS_FD,      IN(link) },
    [FUSE_UNLINK]       = { hostfs_unlink,      NEEDS_FD },
    [FUSE_RMDIR]        = { hostfs_unlink,      NEEDS_FD },
    [FUSE_RENAME]       = { hostfs_rename,      NEEDS_FD,      IN(rename) },
    [FUSE_RENAME2]      = { hostfs_rename,      NEEDS_FD,      IN(rename2) },
    [FUSE_OPEN]         = { hostfs_open,        NEEDS_FD,      IN(open) },
    [FUSE_OPENDIR]      = { hostfs_open,        NEEDS_FD,      IN(open) },
    [FUSE_CREATE]       = { hostfs_create,      NEEDS_FD,      IN(create) },
    [FUSE_TMPFILE]      = { hostfs_create,      NEEDS_FD,      IN(create) },
    [FUSE_READ]         = { hostfs_read,        NEEDS_HANDLE,  IN(read) },
    [FUSE_READDIR]      = { hostfs_readdir,     NEEDS_HANDLE,  IN(read) },
    [FUSE_WRITE]        = { hostfs_write,       NEEDS_HANDLE,  IN(write) },
    [FUSE_FSYNC]        = { hostfs_fsync,       NEEDS_HANDLE,  IN(fsync) },
    [FUSE_FSYNCDIR]     = { hostfs_fsync,       NEEDS_HANDLE,  IN(fsync) },
    [FUSE_FALLOCATE]    = { hostfs_fallocate,   NEEDS_HANDLE,  IN(fallocate) },
    [FUSE_LSEEK]        = { hostfs_lseek,       NEEDS_HANDLE,  IN(lseek) },
    [FUSE_IOCTL]        = { hostfs_ioctl,       NEEDS_HANDLE,  IN(ioctl) },
    [FUSE_RELEASE]      = { hostfs_release,     NEEDS_HANDLE,  IN(release) },
    [FUSE_RELEASEDIR]   = { hostfs_release,     NEEDS_HANDLE,  IN(release) },
};

/* Whatever the guest sent, @buffer ends with two terminated strings. */
static int take_arguments(HostRequest *request, char *buffer, size_t in_size)
{
    size_t limit = request->header.opcode == FUSE_WRITE ? in_size
                                                        : MAX_ARGUMENTS;
    size_t size = iov_to_buf(request->data, request->data_count, 0, buffer,
                             limit);

    if (size < in_size) {
        return hostfs_fail(EINVAL);
    }
    iov_discard_front(&request->data, &request->data_count, size);
    buffer[size] = buffer[size + 1] = '\0';
    request->in = buffer;
    request->name = buffer + in_size;
    request->second_name = request->name + strlen(request->name) + 1;
    return 0;
}

static int provide(HostRequest *request, HostNeed need)
{
    request->node = hostfs_node(request->fs, request->header.nodeid);
    if (need != NEEDS_NOTHING && !request->node) {
        return hostfs_fail(ESTALE);
    }
    if (need == NEEDS_FD) {
        request->fd = hostfs_node_open(request->node);
        return request->fd < 0 ? -1 : 0;
    }
    if (need == NEEDS_HANDLE) {
        request->handle = hostfs_handle(request->fs, ldq_he_p(request->in));
        return request->handle ? 0 : hostfs_fail(EBADF);
    }
    return 0;
}

/* Returns -errno. The guest does without what it gets ENOSYS for. */
static int serve(HostRequest *request)
{
    static char arguments[MAX_ARGUMENTS + 2] QEMU_ALIGNED(8);
    uint32_t opcode = request->header.opcode;
    int error = 0;

    if (opcode >= ARRAY_SIZE(operations) || !operations[opcode].serve) {
        return -ENOSYS;
    }
    if (take_arguments(request, arguments, operations[opcode].in_size) ||
        provide(request, operations[opcode].need) ||
        operations[opcode].serve(request)) {
        error = -errno;
        request->reply_size = 0;
    }
    if (request->fd >= 0) {
        close(request->fd);
    }
    return error;
}

/* Returns the size of the answer. */
static size_t answer(HostFS *fs, const VirtQueueElement *element)
{
    g_autofree struct iovec *data =
        g_memdup2(element->out_sg, element->out_num * sizeof(*data));
    g_autofree struct iovec *reply =
        g_memdup2(element->in_sg, element->in_num * sizeof(*reply));
    HostRequest request = {
        .fs = fs,
        .fd = -1,
        .data = data,
        .data_count = element->out_num,
        .reply = reply,
        .reply_count = element->in_num,
    };
    struct fuse_out_header out;

    iov_to_buf(data, element->out_num, 0, &request.header,
               sizeof(request.header));
    iov_discard_front(&request.data, &request.data_count,
                      sizeof(request.header));
    iov_discard_front(&request.reply, &request.reply_count, sizeof(out));

    out.error = serve(&request);
    out.unique = request.header.unique;
    out.len = sizeof(out) + request.reply_size;
    return iov_from_buf(element->in_sg, element->in_num, 0, &out, sizeof(out)) +
           request.reply_size;
}

static void hostfs_handle_queue(VirtIODevice *vdev, VirtQueue *queue)
{
    VirtQueueElement *element;

    while ((element = virtqueue_pop(queue, sizeof(*element)))) {
        virtqueue_push(queue, element,
                       answer(&HOSTFS_DEVICE(vdev)->fs, element));
        g_free(element);
    }
    virtio_notify(vdev, queue);
}

static void hostfs_get_config(VirtIODevice *vdev, uint8_t *data)
{
    struct virtio_fs_config config = {
        .tag = MOUNT_TAG,
        .num_request_queues = cpu_to_le32(1),
    };

    memcpy(data, &config, sizeof(config));
}

static uint64_t hostfs_get_features(VirtIODevice *vdev, uint64_t features,
                                    Error **errp)
{
    return features;
}

static void hostfs_realize(DeviceState *dev, Error **errp)
{
    VirtIODevice *vdev = VIRTIO_DEVICE(dev);

    if (hostfs_init(&HOSTFS_DEVICE(dev)->fs)) {
        error_setg_errno(errp, errno, "cannot open the root directory");
        return;
    }
    /* The guest has applied its own. */
    umask(0);

    virtio_init(vdev, VIRTIO_ID_FS, sizeof(struct virtio_fs_config));
    /* One for FUSE_FORGET, and one for the rest */
    virtio_add_queue(vdev, VIRTQUEUE_MAX_SIZE, hostfs_handle_queue);
    virtio_add_queue(vdev, VIRTQUEUE_MAX_SIZE, hostfs_handle_queue);
}

static const VMStateDescription hostfs_vmstate = {
    .name = TYPE_HOSTFS_DEVICE,
    .unmigratable = true,
};

static const Property hostfs_properties[] = {
    DEFINE_PROP_BOOL("as-root", HostFSDevice, fs.as_root, false),
};

static void hostfs_class_init(ObjectClass *oc, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(oc);
    VirtioDeviceClass *vdc = VIRTIO_DEVICE_CLASS(oc);

    device_class_set_props(dc, hostfs_properties);
    dc->vmsd = &hostfs_vmstate;
    dc->hotpluggable = false;
    set_bit(DEVICE_CATEGORY_STORAGE, dc->categories);
    vdc->realize = hostfs_realize;
    vdc->get_config = hostfs_get_config;
    vdc->get_features = hostfs_get_features;
}

static const TypeInfo hostfs_types[] = {
    {
        .name = TYPE_HOSTFS_DEVICE,
        .parent = TYPE_VIRTIO_DEVICE,
        .instance_size = sizeof(HostFSDevice),
        .class_init = hostfs_class_init,
    },
};

DEFINE_TYPES(hostfs_types)
