// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Phases with LWPINS: markers and samples share one ring, in order. */
#include <stdio.h>
#include <stdlib.h>

#include <lwp/lwp.h>

#define TAG_PHASE	1
#define PERIOD		10007
#define COUNT		20000

enum phase { FILL, SORT, SEARCH, NR_PHASES };

static const char *const phase_names[NR_PHASES] = { "fill", "sort", "search" };

static union lwp_cb_storage block;
static struct lwp_record ring[4096];

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static int work(void)
{
	static int numbers[COUNT];
	int found = 0;

	lwp_mark(TAG_PHASE, FILL, 0);
	for (int i = 0; i < COUNT; i++)
		numbers[i] = rand() % COUNT;

	lwp_mark(TAG_PHASE, SORT, 0);
	qsort(numbers, COUNT, sizeof(int), compare);

	lwp_mark(TAG_PHASE, SEARCH, 0);
	for (int i = 0; i < COUNT; i++)
		found += !!bsearch(&i, numbers, COUNT, sizeof(int), compare);
	return found;
}

static void report(void)
{
	unsigned long instructions[NR_PHASES] = { 0 };
	const struct lwp_record *record;
	enum phase phase = FILL;
	struct lwp_iter iter;

	lwp_iter_begin(&iter, &block.cb);
	while ((record = lwp_iter_next(&iter))) {
		if (record->id == LWP_EVENT_MARKER)
			phase = record->data1;
		else
			instructions[phase] += PERIOD;
	}
	lwp_iter_end(&iter);

	for (phase = FILL; phase < NR_PHASES; phase++)
		printf("%s: about %lu instructions\n", phase_names[phase], instructions[phase]);
	if (iter.lost)
		printf("%lu records were lost\n", iter.lost);
}

int main(void)
{
	struct lwp_config config = { .period[LWP_EVENT_INSN_RETIRED] = PERIOD };
	int error = lwp_cb_init(&block.cb, sizeof(block), ring, sizeof(ring), &config);
	int found;

	if (!error)
		error = lwp_start(&block.cb);
	found = work();
	lwp_stop();

	printf("%d distinct numbers\n", found);
	if (error)
		printf("not profiling: %s\n", lwp_strerror(error));
	else
		report();
	return 0;
}
