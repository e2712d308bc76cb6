// SPDX-License-Identifier: GPL-2.0
/* A digest of what the processor made of a fixed run, for comparing machines. */
#include <inttypes.h>

#include "model.h"

#define ITERATIONS	50000

/* FNV-1a, a word at a time */
static uint64_t mix(uint64_t digest, uint64_t word)
{
	return (digest ^ word) * 0x100000001b3;
}

TEST_EACH(digest, hardware_events, "a run makes records")
{
	struct lwpcb *cb = new_block(BIT(row->id), 1 << 16);
	uint64_t digest = 0xcbf29ce484222325;

	require(BIT(row->id), 0);
	prepare_walk(0);
	set_event(cb, row->id, 1008, 0);
	llwpcb(cb);
	run_workload(random_branches, ITERATIONS);
	run_workload(scattered_loads, ITERATIONS);
	llwpcb(NULL);

	CHECK_MIN(nr_records(cb), 10);
	for_each_record(record, cb) {
		digest = mix(mix(digest, record->flags), record->data1);
		digest = mix(mix(digest, record->ip), record->data2);
	}
	note("digest of %s: %016" PRIx64, row->name, digest);
}
