/* SPDX-License-Identifier: GPL-2.0 */
/* What the LWP decoder promises for any input, for the property test and the fuzzer. */
#ifndef __PERF_TESTS_LWP_INVARIANTS_H
#define __PERF_TESTS_LWP_INVARIANTS_H

#include <string.h>

#include "../util/lwp/decoder.h"

static inline const char *lwp_frame_fault(const struct lwp_piece *piece, const u8 *start)
{
	struct lwp_record record;

	if (memcmp(start, "\0LWP\1", 5))
		return "a frame without the magic and version";
	if (piece->records != start + 64 || piece->size != 64 + 32 * (size_t)piece->nr_records)
		return "a frame's size is not that of its records";
	if (piece->nr_records > piece->frame.nr_records)
		return "more records than the frame has";

	for (u32 i = 0; i < piece->nr_records; i++) {
		lwp_record__read(&record, piece->records, i);
		if (!record.id)
			return "a record with id 0";
		if (lwp_record__time(&record, &piece->frame) > piece->frame.time)
			return "a record later than its frame";
	}
	return NULL;
}

static inline const char *lwp_stray_fault(const struct lwp_piece *piece, const u8 *start,
					  size_t left)
{
	for (size_t at = 0; at < piece->size && at + 64 <= left; at += 32) {
		if (!memcmp(start + at, "\0LWP\1", 5))
			return "a frame was passed over";
	}
	return NULL;
}

/* Decodes all of @data. Returns the first broken promise, or NULL. */
static inline const char *lwp_decoding_fault(const u8 *data, size_t size)
{
	struct lwp_decoder decoder;
	struct lwp_piece piece;
	const char *fault = NULL;
	size_t at = 0;

	lwp_decoder__init(&decoder, data, size);
	while (!fault && lwp_decoder__next(&decoder, &piece)) {
		if (piece.offset != at || at % 32 || !piece.size || piece.size > size - at)
			return "the pieces do not follow each other";

		if (piece.kind == LWP_PIECE_FRAME)
			fault = lwp_frame_fault(&piece, data + at);
		else
			fault = lwp_stray_fault(&piece, data + at, size - at);
		at += piece.size;
	}
	return fault ?: at == size ? NULL : "the pieces end early";
}

#endif /* __PERF_TESTS_LWP_INVARIANTS_H */
