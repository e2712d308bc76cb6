/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* The profiled process's side of a segment. */
#ifndef LIBLWP_WRITER_H
#define LIBLWP_WRITER_H

#include <limits.h>
#include <pthread.h>

#include "format.h"

struct writer {
	struct writer		*next;
	pthread_t		thread;
	pid_t			tid;
	struct segment_view	view;
	uint64_t		created;
	uint32_t		log_used;
	int			fd;		/* -1 if the mapping keeps the file's lock */
	char			path[PATH_MAX];
};

/* Leaves the calling thread's LWP stopped, and the file under its unfinished name. */
int lwp_writer_create(struct writer **writer, const char *directory,
		      const struct lwp_config *config, size_t ring_size);
int lwp_writer_reveal(struct writer *writer);
void lwp_writer_free(struct writer *writer);
void lwp_writer_discard(struct writer *writer);

/* Frees what a fork's child has inherited of its parent's writer. */
void lwp_writer_forget(struct writer *writer);

/* These two are for the writer's own thread. */
void lwp_writer_publish(struct writer *writer);
void lwp_writer_finish(struct writer *writer);

void lwp_writer_read_name(struct writer *writer);

/* With a time of 0, the mapping applies from the segment's first record. */
void lwp_writer_log(struct writer *writer, const struct lwp_mapping *mapping);

/* Logs the mappings that are new since the last call, in every writer of a list. */
int lwp_mappings_update(struct writer *writers);
void lwp_mappings_log_all(struct writer *writer);

/* For lwp-collect's preloaded library, which is linked from the same objects. */
int lwp_attach_in(const char *directory, const struct lwp_config *config, size_t ring_size);
void lwp_thread_renamed(pthread_t thread);
void lwp_object_loaded(void);

/* Called by the start-up code of each shared object, for gprof's sake. */
void __gmon_start__(void);

#endif
