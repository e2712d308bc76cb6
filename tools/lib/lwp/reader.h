/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
#ifndef LIBLWP_READER_H
#define LIBLWP_READER_H

#include <limits.h>

#include "format.h"

/* Each is reported once. */
enum damage {
	DAMAGE_HEADER,
	DAMAGE_TRUNCATED,
	DAMAGE_TAIL,
	DAMAGE_MISSED,
	DAMAGE_LOG,
	DAMAGE_LOG_DROPPED,
	NR_DAMAGES,
};

struct lwp_segment {
	int			fd;
	enum lwp_access		access;
	struct segment_view	view;
	struct segment_identity	identity;
	struct lwp_segment_info	info;
	size_t			file_size;	/* the least that it has been */
	unsigned int		damage;		/* bits by enum damage */
	unsigned int		damage_told;
	bool			surveyed;	/* a read has looked at every slot */
	bool			drained;

	uint64_t		position;	/* of the next record to deliver */
	uint64_t		tail;		/* the position that slots are free up to */
	uint64_t		missed_seen;
	uint32_t		log_read;

	uint64_t		time;		/* of the last thing delivered */
	uint64_t		last_look;	/* when the previous read began */
	uint64_t		stamp;		/* the last record's, and the time that it means */
	uint64_t		stamp_time;
};

static inline void segment_damaged(struct lwp_segment *segment, enum damage damage)
{
	segment->damage |= 1U << damage;
}

/* Names the segment whose memory this thread is about to touch, and returns the one before. */
struct lwp_segment *lwp_segment_guard(struct lwp_segment *segment);

/* Updates the info. With @survey, it looks for records beyond a gap too. */
void lwp_segment_look(struct lwp_segment *segment, bool survey);

#endif
