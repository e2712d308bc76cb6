// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* The smallest program that profiles itself: one record per 100,000 instructions. */
#include <stdio.h>

#include <lwp/lwp.h>

static union lwp_cb_storage block;
static struct lwp_record ring[1024];

int main(void)
{
	struct lwp_config config = { .period[LWP_EVENT_INSN_RETIRED] = 100000 };
	const struct lwp_record *record;
	struct lwp_iter iter;
	int error;

	error = lwp_cb_init(&block.cb, sizeof(block), ring, sizeof(ring), &config);
	if (!error)
		error = lwp_start(&block.cb);
	if (error)
		printf("not profiling: %s\n", lwp_strerror(error));

	for (volatile int i = 0; i < 200000; i++)
		;

	lwp_stop();
	lwp_iter_begin(&iter, &block.cb);
	while ((record = lwp_iter_next(&iter)))
		printf("%s+%#llx\n", __func__, record->ip - (uintptr_t)main);
	lwp_iter_end(&iter);
	return 0;
}
