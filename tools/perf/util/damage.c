// SPDX-License-Identifier: GPL-2.0
/* Reading a damaged file as far as it goes. */

#include <inttypes.h>
#include <sys/stat.h>

#include "auxtrace.h"
#include "damage.h"
#include "data.h"
#include "debug.h"
#include "session.h"

/* The data is mapped, and a page beyond the end of the file would raise SIGBUS. */
void perf_session__trim_to_file(struct perf_session *session)
{
	struct perf_header *header = &session->header;
	u64 size = session->data->file.size;

	if (perf_data__is_pipe(session->data) || perf_data__is_dir(session->data) ||
	    size <= header->data_offset)
		return;

	/* A size of 0 is what a perf record leaves that was killed. */
	if (header->data_size && header->data_size <= size - header->data_offset)
		return;

	pr_warning("%s is truncated at offset %#" PRIx64 ". Reading what is there.\n",
		   session->data->file.path, size);
	header->data_size = size - header->data_offset;
}

static bool makes_sense(const union perf_event *event)
{
	u32 type = event->header.type;

	if (type == PERF_RECORD_AUXTRACE)
		return event->header.size >= sizeof(event->auxtrace);

	return event->header.size >= sizeof(event->header) && type &&
	       (type < PERF_RECORD_MAX ||
		(type >= PERF_RECORD_USER_TYPE_START && type < PERF_RECORD_HEADER_MAX));
}

/*
 * Whether to stop before the event at @offset, with @room bytes left, and keep
 * what came before. Only the event's header is read. Nonsense in it is an error
 * as ever, except among AUX data of samples, which are good without the rest.
 */
bool perf_session__ends_at(struct perf_session *session, const union perf_event *event,
			   u64 offset, u64 room)
{
	if (session->header.needs_swap)
		return false;

	if (room >= sizeof(event->header) && event->header.size <= room &&
	    (makes_sense(event) || !auxtrace__holds_samples(session)))
		return false;

	pr_warning("The event at offset %#" PRIx64 " is damaged or cut short. Stopping there.\n",
		   offset);
	return true;
}
