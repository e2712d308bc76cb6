/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf rejects a file whose attrs are larger than its own. Leaving out config3
 * when nothing uses it lets releases before 6.3 read what this one writes.
 */
#ifndef __PERF_FILE_ATTR_H
#define __PERF_FILE_ATTR_H

#include <string.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>

#include "evlist.h"
#include "evsel.h"

static inline u32 file_attr__size(const struct perf_event_attr *attr)
{
	return attr->config3 ? sizeof(*attr) : PERF_ATTR_SIZE_VER7;
}

/* A file's header has one size for all its attrs. */
static inline u32 file_attr__common_size(const struct evlist *evlist)
{
	u32 size = PERF_ATTR_SIZE_VER7;
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel)
		size = max(size, file_attr__size(&evsel->core.attr));

	return size;
}

/* In a pipe, what follows a short attr is its ids and not its later fields. */
static inline void file_attr__read(struct perf_event_attr *attr,
				   const struct perf_event_attr *stored)
{
	memset(attr, 0, sizeof(*attr));
	memcpy(attr, stored, min_t(size_t, stored->size ?: PERF_ATTR_SIZE_VER0, sizeof(*attr)));
}

#endif /* __PERF_FILE_ATTR_H */
