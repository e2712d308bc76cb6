// SPDX-License-Identifier: GPL-2.0
/* LWP belongs to the thread: a signal neither saves, stops nor restores it. */
#include <setjmp.h>
#include <unistd.h>

#include "subject.h"

#define SIGNALS	20

static struct lwpcb *handlers_block;
static sigjmp_buf escape;

TEST(counted, "handlers are counted, and AVX state survives them")
{
	struct subject *subject = start_subject(next_cpu(-1));

	for (unsigned int sent = 1; sent <= SIGNALS; sent++) {
		CHECK_CALL(kill(subject->pid, SUBJECT_SIGNAL));
		while (subject->signals < sent)
			await_records(subject);
	}
	finish_subject(subject);
}

static void mark(int number)
{
	lwpins(number);
}

static void mark_and_jump(int number)
{
	mark(number);
	siglongjmp(escape, 1);
}

static const struct {
	const char *name;
	void (*handler)(int number);
} exits[] = {
	{ "return", mark },
	{ "siglongjmp", mark_and_jump },
};

TEST_EACH(markers_stay, exits, "a handler's records stay in the ring after")
{
	struct lwpcb *cb = new_block(0, 0);

	signal(SIGUSR1, row->handler);
	llwpcb(cb);
	lwpins(SIGUSR1 - 1);
	if (!sigsetjmp(escape, true))
		raise(SIGUSR1);
	lwpins(SIGUSR1 + 1);
	CHECK(slwpcb() == cb);
	check_markers(cb, SIGUSR1 - 1, 3);
}

static void load_block(int number ATTRIBUTE(unused))
{
	llwpcb(handlers_block);
}

TEST(handler_loads, "a handler can start, replace and stop a block")
{
	struct lwpcb *blocks[] = { new_block(0, 0), new_block(0, 0), NULL };

	signal(SIGUSR1, load_block);
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		handlers_block = blocks[i];
		raise(SIGUSR1);
		CHECK(slwpcb() == blocks[i]);
	}
}
