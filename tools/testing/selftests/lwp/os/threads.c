// SPDX-License-Identifier: GPL-2.0
/* A program that knows only AMD's manual and the compiler's intrinsics. */
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <x86intrin.h>

#include "lwp.h"

#define THREADS		8
#define ROUNDS		300
#define PERIOD		7
#define NOBODY		65534

/* The compiler does not know that the intrinsics read and write the block. */
#define block_barrier()	atomic_signal_fence(memory_order_seq_cst)

static struct lwpcb *value_block(void)
{
	struct lwpcb *cb = new_block(F_VAL, 2 * ROUNDS);

	set_event(cb, VALUE, PERIOD - 1, 0);
	return cb;
}

/* Every record is tagged with the block that it is meant for. */
static void profile_self(struct lwpcb *cb, bool yield)
{
	block_barrier();
	__llwpcb(cb);
	for (int round = 0; round < ROUNDS; round++) {
		__lwpval64((uintptr_t)cb, round, 0);
		__lwpins64((uintptr_t)cb, round, 0);
		if (yield)
			sched_yield();
	}
	CHECK(__slwpcb() == cb);
	block_barrier();
}

static void check_profile(const struct lwpcb *cb)
{
	unsigned int markers = 0, values = 0;

	for_each_record(record, cb) {
		CHECK_EQ(record->data2, (uintptr_t)cb);
		CHECK_EQ(record->data1, record->id == MARKER ? markers++ : PERIOD * values++);
	}
	CHECK_EQ(markers, ROUNDS);
	CHECK_EQ(values, (ROUNDS + PERIOD - 1) / PERIOD);
}

static void *run_thread(void *cb)
{
	profile_self(cb, true);
	return NULL;
}

TEST(own_blocks, "every thread runs its own block", .features = F_VAL)
{
	struct lwpcb *blocks[THREADS];
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++) {
		blocks[i] = value_block();
		CHECK_EQ(pthread_create(&threads[i], NULL, run_thread, blocks[i]), 0);
	}
	for (int i = 0; i < THREADS; i++) {
		CHECK_EQ(pthread_join(threads[i], NULL), 0);
		check_profile(blocks[i]);
	}
	CHECK(!__slwpcb());
}

TEST(no_help, "it takes no privilege and no system call", .features = F_VAL)
{
	struct lwpcb *cb = value_block();

	if (!geteuid())
		CHECK_CALL(setuid(NOBODY));
	CHECK_CALL(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	profile_self(cb, false);
	check_profile(cb);
	/* Strict mode forbids the exit_group() that would follow. */
	syscall(SYS_exit, 0);
}

TEST(all_features, "every feature that the manual defines and the processor has is allowed")
{
	uint32_t defined = F_EVENTS | F_MODES;

	on_each_cpu(number) {
		struct leaf lwp = read_cpuid(LWP_LEAF, 0);

		CHECK_EQ(lwp.eax & defined, lwp.edx & defined);
	}
}
