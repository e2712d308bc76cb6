/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From the bytes of an AUX area to frames and records. This knows nothing of
 * perf's sessions, allocates nothing and trusts nothing that it reads.
 */
#ifndef __PERF_LWP_DECODER_H
#define __PERF_LWP_DECODER_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

#include "abi.h"

#define LWP_RECORD_SIZE		sizeof(struct lwp_record)

enum lwp_piece_kind {
	LWP_PIECE_FRAME,
	/* Up to the next frame, bytes that belong to none. */
	LWP_PIECE_STRAY,
	/* The same, but they start like a frame of a later version. */
	LWP_PIECE_NEWER,
};

/**
 * struct lwp_piece - a part of the input. The pieces cover it without overlap.
 * @kind:	what it is
 * @offset:	where it starts
 * @size:	in bytes, never 0
 * @frame:	in host byte order. LWP_PIECE_NEWER has only its version.
 * @records:	those of @frame, for lwp_record__read()
 * @nr_records:	how many are there: fewer than @frame says if it is cut short
 */
struct lwp_piece {
	enum lwp_piece_kind	kind;
	size_t			offset;
	size_t			size;
	struct lwp_frame	frame;
	const u8		*records;
	u32			nr_records;
};

struct lwp_decoder {
	const u8	*data;
	size_t		size;
	size_t		offset;
};

/* @data needs no alignment. */
void lwp_decoder__init(struct lwp_decoder *decoder, const void *data, size_t size);

/* Returns false at the end of the input. */
bool lwp_decoder__next(struct lwp_decoder *decoder, struct lwp_piece *piece);

void lwp_record__read(struct lwp_record *record, const u8 *records, u32 index);

/* By the event's clock. Never later than the frame's time. */
u64 lwp_record__time(const struct lwp_record *record, const struct lwp_frame *frame);

/* The event's name in sysfs, or NULL if no record has this id. */
const char *lwp_record__name(u8 id);

#endif /* __PERF_LWP_DECODER_H */
