/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
#ifndef LIBLWP_INTERNAL_H
#define LIBLWP_INTERNAL_H

#include <lwp/lwp.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

/* For memory that the processor, another thread or another process also uses. */
#define load_acquire(pointer)		__atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define store_release(pointer, value)	__atomic_store_n(pointer, value, __ATOMIC_RELEASE)

/* A word of lwp_cb::software: lwp_cb::missed as far as a reader has reported it. */
#define LWP_MISSED_SEEN		0

static inline uint32_t lwp_ring_size(const struct lwp_cb *cb, const struct lwp_caps *caps)
{
	uint32_t size = cb->size_random & LWP_RING_SIZE_MASK;

	return size - size % caps->record_size;
}

#endif
