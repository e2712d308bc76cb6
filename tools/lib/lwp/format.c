// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* What the writer and the reader of a segment both need. */
#include <errno.h>
#include <fcntl.h>

#include "format.h"
#include "internal.h"

#define FNV_BASIS	0xcbf29ce484222325
#define FNV_PRIME	0x100000001b3

struct segment_view lwp_view(void *base, uint32_t ring_size, uint32_t record_size)
{
	return (struct segment_view) {
		.header	= base,
		.cb	= base + SEGMENT_CB_OFFSET,
		.log	= base + SEGMENT_LOG_OFFSET,
		.ring	= base + SEGMENT_RING_OFFSET,
		.stride	= record_size,
		.slots	= ring_size / record_size,
	};
}

uint64_t lwp_checksum(const struct segment_identity *identity)
{
	const unsigned char *bytes = (const unsigned char *)identity;
	uint64_t hash = FNV_BASIS;

	for (size_t i = 0; i < offsetof(struct segment_identity, checksum); i++)
		hash = (hash ^ bytes[i]) * FNV_PRIME;
	return hash;
}

/* Counts the slots in use from @position on. They form one run, which only grows. */
uint32_t lwp_filled_slots(const struct segment_view *view, uint64_t position, uint32_t limit)
{
	uint32_t low = 0, high = limit;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (load_acquire(segment_slot(view, position + middle)))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int lwp_lock(int fd, off_t byte, short type)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };

	if (!fcntl(fd, F_OFD_SETLK, &lock))
		return 0;

	return errno == EAGAIN || errno == EACCES ? -LWP_EBUSY : -errno;
}

bool lwp_is_locked(int fd, off_t byte)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}
