/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/*
 * The core of liblwp: a thread profiles itself into storage of its own.
 *
 * Nothing here allocates, locks or makes a system call, and all of it may be
 * called from a signal handler. Functions that return int return 0 or a negated
 * enum lwp_error.
 */
#ifndef LIBLWP_LWP_H
#define LIBLWP_LWP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <lwp/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Above every errno, which <lwp/segment.h> also returns. */
enum lwp_error {
	LWP_EUNSUPPORTED = 4096,
	LWP_EUNAVAILABLE,
	LWP_ENO_VALUE,
	LWP_ENO_INSN_RETIRED,
	LWP_ENO_BRANCH_RETIRED,
	LWP_ENO_DCACHE_MISS,
	LWP_ENO_CPU_CLOCKS,
	LWP_ENO_REF_CLOCKS,
	LWP_ENO_CONTINUOUS,
	LWP_ENO_TIMESTAMP,
	LWP_ENO_INTERRUPT,
	LWP_ENO_PREDICTION_FILTER,
	LWP_ENO_IP_FILTER,
	LWP_ENO_SOURCE_FILTER,
	LWP_ENO_LATENCY_FILTER,
	LWP_EPERIOD_SHORT,
	LWP_EPERIOD_LONG,
	LWP_ERANDOM,
	LWP_ETHRESHOLD,
	LWP_ELATENCY,
	LWP_EIP_RANGE,
	LWP_ERESERVED,
	LWP_EBLOCK,
	LWP_ERING,
	LWP_ERUNNING,
	LWP_ECORRUPT,
	LWP_EATTACHED,
	LWP_ENOT_ATTACHED,
	LWP_ESEGMENT_MODE,
	LWP_EDIRECTORY,
	LWP_ENOT_SEGMENT,
	LWP_EVERSION,
	LWP_EBUSY,
	LWP_ENO_DRIVER,
};

/* Describes what a function returned. */
const char *lwp_strerror(int error);

/* Returns perf's name for an LWP_EVENT_* id, or NULL. */
const char *lwp_event_name(unsigned int id);

struct lwp_caps {
	uint32_t	features;	/* LWP_FEATURE_* that programs may use */
	uint32_t	abilities;	/* LWP_CAP_* */
	uint32_t	version;
	uint32_t	cb_size;	/* bytes in a control block */
	uint32_t	cb_align;	/* its best alignment */
	uint32_t	counters_offset;
	uint32_t	record_size;
	uint32_t	min_ring_size;	/* bytes */
	uint32_t	max_latency;	/* cycles */
	uint32_t	reserved[7];
};

/* On failure @caps is all zero. */
int lwp_get_caps(struct lwp_caps *caps);

#define LWP_MAX_PERIOD	(LWP_COUNTER_MAX + 1)

/* Start from all zeros, which asks for markers only. */
struct lwp_config {
	/* By LWP_EVENT_* id: occurrences per record, or 0 to leave the event off. */
	uint32_t	period[LWP_NR_COUNTERS + 1];
	uint32_t	mode;		/* LWP_FEATURE_CONTINUOUS, LWP_FEATURE_TIMESTAMP */
	uint32_t	threshold;	/* interrupt from this many unread records; 0: never */
	uint32_t	random;		/* low bits of each period to randomise */
	uint32_t	filters;	/* LWP_FILTER_* flags */
	uint32_t	min_latency;	/* cycles, a multiple of LWP_FILTER_LATENCY_UNIT */
	uint64_t	ip_base;	/* with LWP_FILTER_IP; both ends are inclusive */
	uint64_t	ip_limit;
	uint64_t	reserved[4];
};

/* Room for the largest control block that CPUID can describe. */
union lwp_cb_storage {
	struct lwp_cb	cb;
	unsigned char	bytes[2048];
} __attribute__((aligned(64)));

/* Prepares a block that is not running. Both sizes are in bytes. */
int lwp_cb_init(struct lwp_cb *cb, size_t cb_size, void *ring, size_t ring_size,
		const struct lwp_config *config);

/* Returns the period of an event, or 0 if it is off. */
uint32_t lwp_cb_period(const struct lwp_cb *cb, unsigned int id);

/*
 * Starts or resumes profiling the calling thread, in place of any other block.
 * After LWP_EPERIOD_SHORT nothing runs, and the block holds the processor's
 * shortest periods: read them with lwp_cb_period(), or start again to accept them.
 */
int lwp_start(struct lwp_cb *cb);

/* Flushes the calling thread's block and stops it. */
int lwp_stop(void);

/* Brings the head and counters of the calling thread's block up to date in memory. */
int lwp_flush(void);

/* Flushes, and returns the calling thread's running block or NULL. */
struct lwp_cb *lwp_active(void);

/* One pass over the unread records of a ring. A ring has one reader at a time. */
struct lwp_iter {
	uint64_t	lost;		/* records dropped or overwritten since the last pass */
	uint32_t	left;		/* records that lwp_iter_next() has yet to return */

	/* private: */
	uint32_t	offset;
	uint32_t	stride;
	uint32_t	size;
	uint64_t	missed;
	const char	*ring;
	struct lwp_cb	*cb;
};

/*
 * Any thread may read, but only the block's own sees records made since the
 * last flush. A continuous ring must be stopped. On failure the pass is empty.
 */
int lwp_iter_begin(struct lwp_iter *iter, struct lwp_cb *cb);

/* Returns the oldest unread record, valid until lwp_iter_end(), or NULL. */
static inline const struct lwp_record *lwp_iter_next(struct lwp_iter *iter)
{
	const void *record;

	if (!iter->left)
		return NULL;

	record = iter->ring + iter->offset;
	iter->left--;
	iter->offset += iter->stride;
	if (iter->offset == iter->size)
		iter->offset = 0;
	return (const struct lwp_record *)record;
}

/* Frees the slots of the records that were returned. The others stay for the next pass. */
void lwp_iter_end(struct lwp_iter *iter);

/* Whether the LWP instructions exist. It is set before main() runs. */
extern bool lwp_usable;

/*
 * LWPINS: records a marker, and returns whether a full ring dropped it. @tag is
 * a 16-bit constant, for lwp_record::flags. Without LWP this and lwp_value() do
 * nothing but evaluate their arguments.
 */
#define lwp_mark(tag, data1, data2) __extension__({				\
	uint32_t lwp_data1_ = (data1);						\
	uint64_t lwp_data2_ = (data2);						\
	bool lwp_dropped_ = false;						\
										\
	if (__builtin_expect(__atomic_load_n(&lwp_usable, __ATOMIC_RELAXED), 1))\
		__asm__ __volatile__("lwpins {%3, %2, %1|%1, %2, %3}"		\
				     : "=@ccc"(lwp_dropped_)			\
				     : "r"(lwp_data2_), "r"(lwp_data1_),	\
				       "i"((tag) & 0xffff));			\
	lwp_dropped_;								\
})

/* LWPVAL: offers a value, of which one in every period[LWP_EVENT_VALUE] is recorded. */
#define lwp_value(tag, data1, data2) do {					\
	uint32_t lwp_data1_ = (data1);						\
	uint64_t lwp_data2_ = (data2);						\
										\
	if (__builtin_expect(__atomic_load_n(&lwp_usable, __ATOMIC_RELAXED), 1))\
		__asm__ __volatile__("lwpval {%2, %1, %0|%0, %1, %2}"		\
				     : : "r"(lwp_data2_), "r"(lwp_data1_),	\
					 "i"((tag) & 0xffff));			\
} while (0)

#ifdef __cplusplus
}
#endif

#endif /* LIBLWP_LWP_H */
