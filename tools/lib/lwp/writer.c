// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/*
 * Making and maintaining one thread's segment. Nothing here uses malloc(),
 * whose locks may be held around fork() by an allocator that the program chose.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cpu.h"
#include "internal.h"
#include "system.h"
#include "writer.h"

#define PAGE		4096
#define POSITION_TRIES	16

/* Gives file pages their storage now, so that a full file system is an error and not SIGBUS. */
static int populate(void *start, size_t size)
{
	size_t slack = (uintptr_t)start % PAGE;

	if (!madvise(start - slack, size + slack, MADV_POPULATE_WRITE) || errno == EINVAL)
		return 0;

	return errno == EFAULT ? -ENOSPC : -errno;
}

/* The path must outlast a change of the working directory. */
static int choose_path(struct writer *writer, const char *directory)
{
	int error = lwp_prepare_directory(directory);
	size_t length, room;

	if (error)
		return error;
	if (*directory != '/' && !getcwd(writer->path, sizeof(writer->path)))
		return -errno;

	length = strlen(writer->path);
	room = sizeof(writer->path) - length;
	length = snprintf(writer->path + length, room,
			  "%s%s/%d-%d-%" PRIx64 LWP_SEGMENT_SUFFIX LWP_UNFINISHED_SUFFIX,
			  length ? "/" : "", directory, getpid(), writer->tid,
			  lwp_clock(CLOCK_REALTIME));
	return length < room ? 0 : -ENAMETOOLONG;
}

static int map_file(struct writer *writer, uint32_t ring_size, uint32_t record_size)
{
	size_t size = SEGMENT_RING_OFFSET + ring_size;
	struct rlimit limit;
	void *base;

	/* Beyond the limit, ftruncate() would kill the program. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < size)
		return -EFBIG;
	if (ftruncate(writer->fd, size))
		return -errno;

	base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, writer->fd, 0);
	if (base == MAP_FAILED)
		return -errno;

	writer->view = lwp_view(base, ring_size, record_size);
	if (madvise(base, size, MADV_DONTFORK))
		return -errno;

	return populate(base, SEGMENT_LOG_OFFSET) ?: populate(writer->view.ring, ring_size);
}

/*
 * The lock tells readers that the thread may still write. A mapping holds its
 * file open, and so the lock, until exec or death, and a program cannot close it
 * by accident. A stacked file system maps another file, and needs a descriptor.
 */
static int hold_lock(struct writer *writer)
{
	int error = lwp_lock(writer->fd, SEGMENT_WRITER_LOCK, F_WRLCK);

	if (error)
		return error;

	close(writer->fd);
	writer->fd = open(writer->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	if (writer->fd < 0)
		return -errno;
	if (!lwp_is_locked(writer->fd, SEGMENT_WRITER_LOCK))
		return lwp_lock(writer->fd, SEGMENT_WRITER_LOCK, F_WRLCK);

	close(writer->fd);
	writer->fd = -1;
	return 0;
}

static int init_block(const struct segment_view *view, const struct lwp_config *config)
{
	return lwp_cb_init(view->cb, SEGMENT_LOG_OFFSET - SEGMENT_CB_OFFSET, view->ring,
			   view->slots * view->stride, config);
}

/* A program can read the records' clock only by making a record. */
static uint64_t read_stamp(const struct segment_view *view)
{
	const struct lwp_config config = { .mode = LWP_FEATURE_TIMESTAMP };
	uint64_t stamp;

	if (init_block(view, &config) || lwp_start(view->cb))
		return 0;

	lwp_cpu_insert();
	lwp_stop();
	stamp = ((struct lwp_record *)view->ring)->timestamp;
	memset(view->ring, 0, view->stride);
	return stamp;
}

static uint32_t mean_period(uint32_t period, uint32_t random_bits)
{
	uint32_t mask = (1U << random_bits) - 1;

	return period ? ((period - 1) & ~mask) + mask / 2 + 1 : 0;
}

static void write_header(struct writer *writer, const struct lwp_config *config)
{
	const struct segment_view *view = &writer->view;
	struct segment_identity *identity = &view->header->identity;

	memcpy(identity->magic, SEGMENT_MAGIC, sizeof(identity->magic));
	identity->version = SEGMENT_VERSION;
	identity->record_size = view->stride;
	identity->ring_size = view->slots * view->stride;
	identity->pid = getpid();
	identity->tid = writer->tid;
	identity->process_start = lwp_process_start(identity->pid);
	for (unsigned int id = 1; id <= LWP_NR_COUNTERS; id++)
		identity->period[id] = mean_period(config->period[id], config->random);

	if (config->mode & LWP_FEATURE_TIMESTAMP)
		identity->created_stamp = read_stamp(view);
	writer->created = lwp_clock(CLOCK_MONOTONIC);
	identity->created = writer->created;
	identity->created_realtime = lwp_clock(CLOCK_REALTIME);
	identity->checksum = lwp_checksum(identity);
	prctl(PR_GET_NAME, view->header->name);
}

/* Tries the configuration out, before any reader can see the segment. */
static int try_block(const struct segment_view *view, const struct lwp_config *config)
{
	int error = init_block(view, config) ?: lwp_start(view->cb);

	if (error)
		return error;

	lwp_stop();
	memset(view->ring, 0, view->cb->missed ? view->slots * view->stride : view->cb->head);
	return 0;
}

int lwp_writer_create(struct writer **result, const char *directory,
		      const struct lwp_config *config, size_t ring_size)
{
	struct writer *writer;
	struct lwp_caps caps;
	int error = lwp_get_caps(&caps);

	if (error)
		return error;
	if (config->mode & LWP_FEATURE_CONTINUOUS)
		return -LWP_ESEGMENT_MODE;
	if (ring_size < caps.min_ring_size || ring_size > LWP_RING_SIZE_MASK)
		return -LWP_ERING;

	writer = mmap(NULL, sizeof(*writer), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		      -1, 0);
	if (writer == MAP_FAILED)
		return -errno;

	writer->thread = pthread_self();
	writer->tid = gettid();
	error = choose_path(writer, directory);
	writer->fd = error ? -1 : open(writer->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (writer->fd < 0) {
		error = error ?: -errno;
		lwp_writer_free(writer);
		return error;
	}

	error = map_file(writer, ring_size - ring_size % caps.record_size, caps.record_size) ?:
		hold_lock(writer) ?: try_block(&writer->view, config);
	if (error) {
		lwp_writer_discard(writer);
		return error;
	}

	write_header(writer, config);
	*result = writer;
	return init_block(&writer->view, config);
}

int lwp_writer_reveal(struct writer *writer)
{
	size_t length = strlen(writer->path) - strlen(LWP_UNFINISHED_SUFFIX);
	char path[PATH_MAX];

	memcpy(path, writer->path, length);
	path[length] = '\0';
	if (rename(writer->path, path))
		return -errno;

	writer->path[length] = '\0';
	return 0;
}

void lwp_writer_forget(struct writer *writer)
{
	if (writer->fd >= 0)
		close(writer->fd);
	munmap(writer, sizeof(*writer));
}

void lwp_writer_free(struct writer *writer)
{
	if (writer->view.header)
		munmap(writer->view.header, segment_size(&writer->view));
	lwp_writer_forget(writer);
}

void lwp_writer_discard(struct writer *writer)
{
	unlink(writer->path);
	lwp_writer_free(writer);
}

void lwp_writer_publish(struct writer *writer)
{
	const struct segment_view *view = &writer->view;
	/* Read first, so that it cannot be beyond the head. */
	uint64_t consumed = load_acquire(&view->header->consumed);
	uint32_t head;

	lwp_flush();
	head = load_acquire(&view->cb->head) / view->stride;
	store_release(&view->header->published,
		      consumed + (head + view->slots - consumed % view->slots) % view->slots);
}

void lwp_writer_finish(struct writer *writer)
{
	if (lwp_active() == writer->view.cb)
		lwp_stop();

	lwp_writer_publish(writer);
	prctl(PR_GET_NAME, writer->view.header->name);
	store_release(&writer->view.header->exited, lwp_clock(CLOCK_MONOTONIC));
}

void lwp_writer_read_name(struct writer *writer)
{
	char path[48], name[LWP_NAME_SIZE + 1] = "";
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/self/task/%d/comm", writer->tid);
	length = lwp_read_text(path, name, sizeof(name));
	if (length <= 0)
		return;

	name[length - 1] = '\0';
	memcpy(writer->view.header->name, name, LWP_NAME_SIZE);
}

/* Finds the end of another thread's records, whose head in memory is stale. */
static uint64_t next_position(const struct segment_view *view)
{
	uint64_t consumed, position;
	int tries = POSITION_TRIES;

	/* The consumer announces how far it has come, then clears slots, then moves the tail. */
	do {
		uint32_t tail = load_acquire(&view->cb->tail) / view->stride % view->slots;
		uint32_t uncleared;

		consumed = load_acquire(&view->header->consumed);
		uncleared = (consumed % view->slots + view->slots - tail) % view->slots;
		position = consumed + lwp_filled_slots(view, consumed, view->slots - 1 - uncleared);
	} while (load_acquire(&view->header->consumed) != consumed && --tries);

	return position;
}

void lwp_writer_log(struct writer *writer, const struct lwp_mapping *mapping)
{
	const struct segment_view *view = &writer->view;
	struct segment_mapping *entry = (struct segment_mapping *)(view->log + writer->log_used);
	size_t length = strnlen(mapping->path, PATH_MAX - 1);
	size_t size = (sizeof(*entry) + length + 1 + 7) & ~7UL;

	if (size > SEGMENT_LOG_SIZE - writer->log_used || populate(entry, size)) {
		__atomic_add_fetch(&view->header->log_dropped, 1, __ATOMIC_RELAXED);
		return;
	}

	*entry = (struct segment_mapping) {
		.size		= size,
		.build_id_size	= mapping->build_id_size,
		.position	= mapping->time ? next_position(view) : 0,
		.time		= mapping->time ?: writer->created,
		.start		= mapping->start,
		.end		= mapping->end,
		.offset		= mapping->offset,
	};
	memcpy(entry->build_id, mapping->build_id, sizeof(entry->build_id));
	memcpy(entry + 1, mapping->path, length);
	writer->log_used += size;
	store_release(&view->header->log_used, writer->log_used);
}
