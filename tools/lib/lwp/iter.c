// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Reading a ring from within its own process. */
#include "cpu.h"
#include "internal.h"

int lwp_iter_begin(struct lwp_iter *iter, struct lwp_cb *cb)
{
	uint32_t head, tail, size, slots;
	struct lwp_caps caps;
	int error = lwp_get_caps(&caps);

	*iter = (struct lwp_iter) { 0 };
	if (error)
		return error;
	if (!cb)
		return -LWP_EBLOCK;
	if (lwp_cpu_store() == cb && (cb->flags & LWP_FEATURE_CONTINUOUS))
		return -LWP_ERUNNING;

	size = lwp_ring_size(cb, &caps);
	head = load_acquire(&cb->head);
	tail = cb->tail;
	if (head >= size || tail >= size || head % caps.record_size || tail % caps.record_size)
		return -LWP_ECORRUPT;

	iter->cb = cb;
	iter->ring = (const char *)(uintptr_t)cb->ring;
	iter->size = size;
	iter->stride = caps.record_size;
	iter->offset = tail;
	iter->left = (head + size - tail) % size / caps.record_size;
	iter->missed = load_acquire(&cb->missed);
	iter->lost = iter->missed - cb->software[LWP_MISSED_SEEN];

	/* A continuous ring counts the times that the head passed the tail, not records. */
	if (iter->lost && (cb->flags & LWP_FEATURE_CONTINUOUS)) {
		slots = size / caps.record_size;
		iter->lost = (iter->lost - 1) * slots + iter->left;
		iter->left = slots;
		iter->offset = head;
	}
	return 0;
}

void lwp_iter_end(struct lwp_iter *iter)
{
	/* No tail can say that every slot is unread, so such a pass has not happened. */
	if (iter->cb && iter->left * iter->stride != iter->size) {
		iter->cb->software[LWP_MISSED_SEEN] = iter->missed;
		store_release(&iter->cb->tail, iter->offset);
	}
	iter->cb = NULL;
	iter->left = 0;
}
