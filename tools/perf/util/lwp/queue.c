// SPDX-License-Identifier: GPL-2.0
/*
 * Merges frames record by record. Even those of one AUX area overlap in time,
 * since a drain makes a frame for each event.
 */

#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>

#include "../session.h"
#include "trace.h"

/**
 * struct lwp_cursor - a frame in the queue
 * @node:	in the queue
 * @number:	of the frame, in order of arrival, which breaks ties
 * @chunk:	holds its records
 * @piece:	the frame
 * @index:	of the next record
 * @next:	that record. If the frame has none, only the time counts.
 */
struct lwp_cursor {
	struct rb_node		node;
	u64			number;
	struct lwp_chunk	*chunk;
	struct lwp_piece	piece;
	u32			index;
	struct lwp_sample	next;
};

static struct lwp_cursor *to_cursor(const struct rb_node *node)
{
	return node ? rb_entry(node, struct lwp_cursor, node) : NULL;
}

static bool comes_before(struct rb_node *a_node, const struct rb_node *b_node)
{
	const struct lwp_cursor *a = to_cursor(a_node), *b = to_cursor(b_node);

	return a->next.time != b->next.time ? a->next.time < b->next.time : a->number < b->number;
}

/* Reads record @index. Times never go back: the ring's order is the true one. */
static void read_record(struct lwp_sample *sample, const struct lwp_piece *piece, u32 index)
{
	lwp_record__read(&sample->record, piece->records, index);
	sample->time = max(sample->time, lwp_record__time(&sample->record, &piece->frame));
}

static u64 last_time(const struct lwp_piece *piece, u64 not_before)
{
	struct lwp_sample sample = { .time = not_before };

	for (u32 i = 0; i < piece->nr_records; i++)
		read_record(&sample, piece, i);
	return sample.time;
}

int lwp_queue__add(struct lwp_trace *trace, struct lwp_stream *stream, struct lwp_chunk *chunk,
		   const struct lwp_piece *piece)
{
	/* The kernel matches the clocks anew for each frame, not always alike. */
	u64 not_before = stream->last_time <= piece->frame.time ? stream->last_time : 0;
	struct lwp_cursor *cursor = malloc(sizeof(*cursor));

	if (!cursor)
		return -ENOMEM;

	*cursor = (struct lwp_cursor) {
		.number		= trace->nr_frames++,
		.chunk		= chunk,
		.piece		= *piece,
		.next.source	= stream->source,
		.next.frame	= &cursor->piece.frame,
		.next.time	= piece->nr_records ? not_before : piece->frame.time,
	};
	if (piece->nr_records)
		read_record(&cursor->next, piece, 0);

	stream->last_time = last_time(piece, cursor->next.time);
	chunk->users++;
	rb_add_cached(&cursor->node, &trace->queue, comes_before);
	return 0;
}

static void cursor_free(struct lwp_cursor *cursor)
{
	lwp_chunk__put(cursor->chunk);
	free(cursor);
}

/* Delivers at least one record, if there is any, and more until it is @rival's turn. */
static int deliver_run(struct lwp_trace *trace, struct lwp_cursor *cursor,
		       const struct rb_node *rival, u64 until)
{
	const struct lwp_piece *piece = &cursor->piece;
	int err = 0;

	trace->now = cursor->next.time;
	if (!cursor->index)
		err = lwp_trace__begin_frame(trace, cursor->next.source, &piece->frame);

	while (!err && cursor->index < piece->nr_records) {
		trace->now = cursor->next.time;
		err = lwp_trace__deliver_record(trace, &cursor->next);
		if (++cursor->index == piece->nr_records)
			break;

		read_record(&cursor->next, piece, cursor->index);
		if (cursor->next.time > until || (rival && !comes_before(&cursor->node, rival)))
			break;
	}
	return err;
}

/* Includes the time @until: the kernel drains before it records what ends a context. */
int lwp_queue__deliver(struct lwp_trace *trace, u64 until)
{
	int err = 0;

	while (!err && !session_done()) {
		struct lwp_cursor *cursor = to_cursor(rb_first_cached(&trace->queue));

		if (!cursor || cursor->next.time > until)
			break;

		rb_erase_cached(&cursor->node, &trace->queue);
		err = deliver_run(trace, cursor, rb_first_cached(&trace->queue), until);
		if (cursor->index < cursor->piece.nr_records)
			rb_add_cached(&cursor->node, &trace->queue, comes_before);
		else
			cursor_free(cursor);
	}
	return err;
}

void lwp_queue__clear(struct lwp_trace *trace)
{
	struct lwp_cursor *cursor, *next;

	rbtree_postorder_for_each_entry_safe(cursor, next, &trace->queue.rb_root, node)
		cursor_free(cursor);
	trace->queue = RB_ROOT_CACHED;
}
