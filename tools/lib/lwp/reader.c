// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Opening a segment and judging its state. Every byte of it is untrusted. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "internal.h"
#include "reader.h"
#include "system.h"

#define PAGE		4096
#define MIN_SLOTS	2

/* This model needs no allocation, so a signal handler can use it. */
static __thread struct lwp_segment *guarded __attribute__((tls_model("initial-exec")));
static struct sigaction previous_action;

struct lwp_segment *lwp_segment_guard(struct lwp_segment *segment)
{
	struct lwp_segment *before = guarded;

	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	guarded = segment;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return before;
}

/* Puts zeros, which are never a record, in place of the segment from @address on. */
static bool blank_out(struct lwp_segment *segment, void *address)
{
	void *base = segment->view.header;
	size_t offset = ((uintptr_t)address - (uintptr_t)base) / PAGE * PAGE;
	size_t size = segment_size(&segment->view);

	segment_damaged(segment, DAMAGE_TRUNCATED);
	return offset < size && mmap(base + offset, size - offset, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	if (guarded && info->si_code == BUS_ADRERR && blank_out(guarded, info->si_addr))
		return;

	if (previous_action.sa_flags & SA_SIGINFO) {
		previous_action.sa_sigaction(number, info, context);
	} else {
		sigaction(SIGBUS, &previous_action, NULL);
		raise(SIGBUS);
	}
}

int lwp_segment_catch_truncation(void)
{
	struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO }, before;

	if (sigaction(SIGBUS, &action, &before))
		return -errno;
	if (before.sa_sigaction != on_bus_error)
		previous_action = before;
	return 0;
}

static bool is_sound(const struct segment_identity *identity)
{
	return identity->checksum == lwp_checksum(identity) &&
	       identity->record_size >= sizeof(struct lwp_record) &&
	       identity->record_size <= UINT8_MAX && identity->ring_size <= LWP_RING_SIZE_MASK &&
	       identity->ring_size / identity->record_size >= MIN_SLOTS;
}

static int read_identity(struct lwp_segment *segment)
{
	struct segment_identity *identity = &segment->identity;
	struct stat status;

	if (fstat(segment->fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode) ||
	    pread(segment->fd, identity, sizeof(*identity), 0) != sizeof(*identity) ||
	    memcmp(identity->magic, SEGMENT_MAGIC, sizeof(identity->magic)))
		return -LWP_ENOT_SEGMENT;
	if (identity->version != SEGMENT_VERSION)
		return -LWP_EVERSION;

	segment->file_size = status.st_size;
	if (!is_sound(identity)) {
		off_t rest = MIN(status.st_size - SEGMENT_RING_OFFSET, LWP_RING_SIZE_MASK);

		segment_damaged(segment, DAMAGE_HEADER);
		identity->record_size = sizeof(struct lwp_record);
		identity->ring_size = MAX(rest, (off_t)MIN_SLOTS * identity->record_size);
	}
	return 0;
}

/* Zeros stand in for whatever a short file lacks. */
static int map_segment(struct lwp_segment *segment)
{
	const struct segment_identity *identity = &segment->identity;
	size_t size = SEGMENT_RING_OFFSET + identity->ring_size -
		      identity->ring_size % identity->record_size;
	int rights = PROT_READ | (segment->access == LWP_CONSUME ? PROT_WRITE : 0);
	void *base = mmap(NULL, size, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (base == MAP_FAILED)
		return -errno;

	segment->view = lwp_view(base, identity->ring_size, identity->record_size);
	if (mmap(base, MIN(size, segment->file_size), rights, MAP_SHARED | MAP_FIXED, segment->fd,
		 0) == MAP_FAILED)
		return -errno;
	return 0;
}

/* The tail decides, since the processor goes by it. A consumer may have died between the two. */
static void find_position(struct lwp_segment *segment)
{
	const struct segment_view *view = &segment->view;
	uint32_t tail = load_acquire(&view->cb->tail), slot = tail / view->stride;
	uint64_t consumed = load_acquire(&view->header->consumed) & INT64_MAX;
	uint32_t ahead = (consumed % view->slots + view->slots - slot % view->slots) % view->slots;

	if (tail % view->stride || slot >= view->slots) {
		segment_damaged(segment, DAMAGE_TAIL);
	} else if (ahead && segment->access != LWP_INSPECT) {
		segment_damaged(segment, DAMAGE_TAIL);
		consumed = consumed >= ahead ? consumed - ahead : slot;
	}
	segment->position = consumed;
	segment->tail = consumed;
}

static void start_reading(struct lwp_segment *segment)
{
	const struct segment_identity *identity = &segment->identity;
	struct lwp_segment *before = lwp_segment_guard(segment);

	segment->info.pid = identity->pid & INT32_MAX;
	segment->info.tid = identity->tid & INT32_MAX;
	segment->info.created = identity->created;
	segment->info.created_realtime = identity->created_realtime;
	segment->info.capacity = segment->view.slots - 1;
	memcpy(segment->info.period, identity->period, sizeof(identity->period));

	/* Mappings from the start have the time of creation, and records come after them. */
	segment->time = identity->created + 1;
	segment->stamp = identity->created_stamp;
	segment->stamp_time = identity->created;
	segment->missed_seen = load_acquire(&segment->view.cb->software[LWP_MISSED_SEEN]);
	find_position(segment);
	lwp_segment_guard(before);
}

static int lock_out_others(const struct lwp_segment *segment)
{
	if (segment->access == LWP_INSPECT)
		return 0;

	return lwp_lock(segment->fd, SEGMENT_READER_LOCK,
			segment->access == LWP_CONSUME ? F_WRLCK : F_RDLCK);
}

int lwp_segment_open(struct lwp_segment **result, const char *path, enum lwp_access access)
{
	struct lwp_segment *segment = calloc(1, sizeof(*segment));
	int error;

	*result = NULL;
	if (!segment)
		return -ENOMEM;

	segment->access = access;
	/* Opening a FIFO must not wait. */
	segment->fd = open(path, (access == LWP_CONSUME ? O_RDWR : O_RDONLY) | O_CLOEXEC |
				 O_NONBLOCK | O_NOCTTY);
	error = segment->fd < 0 ? -errno :
		read_identity(segment) ?: lock_out_others(segment) ?: map_segment(segment);
	if (error) {
		lwp_segment_close(segment);
		return error;
	}

	start_reading(segment);
	*result = segment;
	return 0;
}

void lwp_segment_close(struct lwp_segment *segment)
{
	if (!segment)
		return;

	if (segment->view.header)
		munmap(segment->view.header, segment_size(&segment->view));
	if (segment->fd >= 0)
		close(segment->fd);
	free(segment);
}

/* Returns how many slots from the position on reach to the last one in use. */
static uint32_t slots_in_use(const struct lwp_segment *segment, uint32_t limit, bool survey)
{
	const struct segment_view *view = &segment->view;

	if (!survey)
		return lwp_filled_slots(view, segment->position, limit);

	while (limit && !load_acquire(segment_slot(view, segment->position + limit - 1)))
		limit--;
	return limit;
}

/*
 * The head in memory may be laps behind, so the slots themselves tell. The last
 * one in use is the doubtful one: it may be half written, or a record that met a
 * full ring, which the processor stores without advancing.
 */
static uint32_t count_unread(const struct lwp_segment *segment, bool survey)
{
	const struct segment_view *view = &segment->view;
	uint64_t published = load_acquire(&view->header->published) - segment->position;
	uint32_t limit = view->slots - (segment->position - segment->tail);
	uint32_t used = slots_in_use(segment, limit, survey);
	const unsigned char *last;

	if (published < limit && published + (segment->info.state == LWP_EXITED) >= used)
		return published;
	if (!used)
		return 0;

	last = segment_slot(view, segment->position + used - 1);
	if (segment->info.state != LWP_RUNNING && used < limit &&
	    !(last[SEGMENT_DROPPED_BYTE] & SEGMENT_DROPPED))
		return used;
	return used - 1;
}

void lwp_segment_look(struct lwp_segment *segment, bool survey)
{
	const struct segment_view *view = &segment->view;
	struct lwp_segment_info *info = &segment->info;
	bool locked = lwp_is_locked(segment->fd, SEGMENT_WRITER_LOCK);
	struct stat status;

	if (!fstat(segment->fd, &status))
		segment->file_size = MIN(segment->file_size, (size_t)status.st_size);
	if (segment->file_size < segment_size(view))
		segment_damaged(segment, DAMAGE_TRUNCATED);

	/* The state comes first: what is read after an end is final. */
	info->exited = load_acquire(&view->header->exited);
	info->state = info->exited ? LWP_EXITED : locked ? LWP_RUNNING : LWP_CUT_OFF;
	memcpy(info->name, view->header->name, sizeof(info->name) - 1);
	info->unread = segment->drained ? 0 :
		       count_unread(segment, survey || info->state != LWP_RUNNING);
	info->missed = load_acquire(&view->cb->missed);
}

const struct lwp_segment_info *lwp_segment_info(struct lwp_segment *segment)
{
	struct lwp_segment *before = lwp_segment_guard(segment);

	lwp_segment_look(segment, false);
	lwp_segment_guard(before);
	return &segment->info;
}

bool lwp_segment_process_lives(const struct lwp_segment *segment)
{
	uint64_t start = lwp_process_start(segment->info.pid);

	return start && start == segment->identity.process_start;
}
