/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/*
 * Segments: a thread's ring in a shared file, which another process can read
 * while the thread runs or after it has died.
 *
 * Unlike the core, these functions make system calls and are not for signal
 * handlers. They return a negated enum lwp_error or errno when they fail.
 * Times are in nanoseconds of CLOCK_MONOTONIC.
 */
#ifndef LIBLWP_SEGMENT_H
#define LIBLWP_SEGMENT_H

#include <sys/types.h>

#include <lwp/lwp.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LWP_SEGMENT_SUFFIX	".lwp"
#define LWP_UNFINISHED_SUFFIX	".new"		/* follows the other until the header is whole */
#define LWP_DEFAULT_RING_SIZE	(1 << 20)
#define LWP_NAME_SIZE		16
#define LWP_BUILD_ID_SIZE	20

/* Gives the directory of this user's segments: $LWP_DIR, or /dev/shm/lwp-UID. */
int lwp_directory(char *path, size_t size);

/* Makes that directory if need be, and checks that only its user can change it. */
int lwp_prepare_directory(const char *path);

/* Profiles the calling thread into a new segment. @ring_size is in bytes; 0 for the default. */
int lwp_attach(const struct lwp_config *config, size_t ring_size);

/* Stops, flushes and stamps the segment, as the end of the thread or exit() would. */
int lwp_detach(void);

/* Lets a reader have the calling thread's latest record without waiting for the next. */
int lwp_publish(void);

/* Stores the process's mappings and thread names again, say after mapping code by hand. */
int lwp_refresh(void);

/* Returns the path of the calling thread's segment, or NULL. */
const char *lwp_attached_path(void);

struct lwp_segment;

enum lwp_access {
	LWP_INSPECT,	/* only lwp_segment_info() */
	LWP_PEEK,	/* read, and leave the segment as it is */
	LWP_CONSUME,	/* read, and free the slots for the thread; excludes other readers */
};

enum lwp_state {
	LWP_RUNNING,
	LWP_EXITED,	/* the thread flushed and stamped the segment */
	LWP_CUT_OFF,	/* by a signal, an exec or another thread's exit() */
};

struct lwp_segment_info {
	pid_t		pid;
	pid_t		tid;
	char		name[LWP_NAME_SIZE];
	enum lwp_state	state;
	uint32_t	period[LWP_NR_COUNTERS + 1];	/* the mean, if it is randomised */
	uint64_t	created;
	uint64_t	created_realtime;		/* the same moment, since the epoch */
	uint64_t	exited;				/* or 0 */
	uint64_t	capacity;			/* in records */
	uint64_t	unread;
	uint64_t	missed;				/* since it was created */
};

/* An executable mapping. It replaces any earlier one that it overlaps. */
struct lwp_mapping {
	uint64_t	time;
	uint64_t	start;
	uint64_t	end;
	uint64_t	offset;
	const char	*path;				/* empty for anonymous memory */
	uint32_t	build_id_size;
	uint8_t		build_id[LWP_BUILD_ID_SIZE];
};

/* Any of these may be NULL. What they are given lasts until they return. */
struct lwp_visitor {
	void (*record)(void *context, const struct lwp_record *record, uint64_t time);
	void (*mapping)(void *context, const struct lwp_mapping *mapping);
	void (*lost)(void *context, uint64_t records, uint64_t time);
	void (*damage)(void *context, const char *message);
};

int lwp_segment_open(struct lwp_segment **segment, const char *path, enum lwp_access access);
void lwp_segment_close(struct lwp_segment *segment);

/*
 * Looks at the segment again. The result lasts until it is closed, and
 * lwp_segment_read() updates it too.
 */
const struct lwp_segment_info *lwp_segment_info(struct lwp_segment *segment);

/* Whether the process that made the segment still exists. */
bool lwp_segment_process_lives(const struct lwp_segment *segment);

/*
 * Visits what is new since the last call, in order, and returns the number of
 * records. A read that leaves the state other than LWP_RUNNING was the last.
 */
int lwp_segment_read(struct lwp_segment *segment, const struct lwp_visitor *visitor,
		     void *context);

/*
 * Makes a segment that is truncated during a read count as damaged, where it
 * would raise SIGBUS. Call it once. Other faults go to the previous handler.
 */
int lwp_segment_catch_truncation(void);

struct lwp_threshold {
	int	fd;		/* POLLIN once after each interrupt; POLLHUP when the thread ends */
	void	*buffer;	/* private */
};

/* Watches thread @tid, or the caller for 0. Its lwp_config::threshold must be set. */
int lwp_threshold_open(struct lwp_threshold *threshold, pid_t tid);
void lwp_threshold_close(struct lwp_threshold *threshold);

#ifdef __cplusplus
}
#endif

#endif /* LIBLWP_SEGMENT_H */
