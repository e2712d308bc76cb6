/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/*
 * The segment file, version 1. Documentation/liblwp.md has the rules.
 *
 * A "position" counts records from the segment's first; its slot is the
 * position modulo the number of slots.
 */
#ifndef LIBLWP_FORMAT_H
#define LIBLWP_FORMAT_H

#include <lwp/segment.h>

#define SEGMENT_MAGIC		"LWPSEG\r\n"
#define SEGMENT_VERSION		1

#define SEGMENT_CB_OFFSET	1024
#define SEGMENT_LOG_OFFSET	4096
#define SEGMENT_RING_OFFSET	(1 << 20)
#define SEGMENT_LOG_SIZE	(SEGMENT_RING_OFFSET - SEGMENT_LOG_OFFSET)

/* Bytes that carry open file description locks. */
#define SEGMENT_WRITER_LOCK	0
#define SEGMENT_READER_LOCK	1

/* Set by a reader in the last byte of a time stamp: this copy was counted as missed. */
#define SEGMENT_DROPPED_BYTE	(sizeof(struct lwp_record) - 1)
#define SEGMENT_DROPPED		0x80

/* What never changes. */
struct segment_identity {
	char		magic[8];
	uint32_t	version;
	uint32_t	record_size;
	uint32_t	ring_size;
	uint32_t	pid;
	uint32_t	tid;
	uint32_t	period[LWP_NR_COUNTERS + 1];
	uint64_t	process_start;		/* clock ticks after boot, to tell a reused pid */
	uint64_t	created;
	uint64_t	created_realtime;
	uint64_t	created_stamp;		/* the records' clock then, or 0 */
	uint64_t	checksum;
};

struct segment_header {
	struct segment_identity identity;
	uint8_t		reserved1[32];

	/* Written by the profiled process. */
	char		name[LWP_NAME_SIZE];
	uint64_t	exited;
	uint64_t	published;		/* records before this position are whole */
	uint32_t	log_used;
	uint32_t	log_dropped;
	uint8_t		reserved2[24];

	/* Written by the consumer. */
	uint64_t	consumed;
};

/* An entry of the log: this, a path and its NUL, and padding to a multiple of 8. */
struct segment_mapping {
	uint16_t	size;
	uint8_t		build_id_size;
	uint8_t		reserved;
	uint8_t		build_id[LWP_BUILD_ID_SIZE];
	uint64_t	position;		/* of the first record that it can apply to */
	uint64_t	time;
	uint64_t	start;
	uint64_t	end;
	uint64_t	offset;
};

_Static_assert(offsetof(struct segment_header, name) == 128, "version 1 is fixed");
_Static_assert(offsetof(struct segment_header, consumed) == 192, "version 1 is fixed");
_Static_assert(sizeof(struct segment_mapping) == 64, "version 1 is fixed");

/* A segment in memory. The sizes are private copies, which the file cannot change. */
struct segment_view {
	struct segment_header	*header;
	struct lwp_cb		*cb;
	char			*log;
	unsigned char		*ring;
	uint32_t		stride;
	uint32_t		slots;
};

static inline unsigned char *segment_slot(const struct segment_view *view, uint64_t position)
{
	return view->ring + position % view->slots * view->stride;
}

static inline size_t segment_size(const struct segment_view *view)
{
	return SEGMENT_RING_OFFSET + (size_t)view->slots * view->stride;
}

struct segment_view lwp_view(void *base, uint32_t ring_size, uint32_t record_size);
uint64_t lwp_checksum(const struct segment_identity *identity);
uint32_t lwp_filled_slots(const struct segment_view *view, uint64_t position, uint32_t limit);
int lwp_lock(int fd, off_t byte, short type);
bool lwp_is_locked(int fd, off_t byte);

#endif
