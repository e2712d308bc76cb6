// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "subject.h"

#define PERIOD		10007
#define RING_RECORDS	(1 << 22)	/* minutes of running; paged in as it fills */
#define POLL_US		500

extern const char subject_loop[];
void subject_handler(int signal);

/* A signal costs the handler, and the C library's MOV before rt_sigreturn. */
static const struct {
	int id, per_round, per_signal;
} costs[] = {
	{ VALUE, 1, 0 },
	{ INSTRUCTION, 4, 3 + 1 },
	{ BRANCH, 1, 1 },
};

static struct lwpcb *run_loop(struct subject *subject)
{
	struct lwpcb *cb = new_block(F_VAL | F_IRE | F_BRE | F_INT, 0);

	cb->size = RING_RECORDS * RECORD;
	cb->base = (uintptr_t)map_at(0, cb->size);
	for (size_t i = 0; i < ARRAY_SIZE(costs); i++)
		set_event(cb, costs[i].id, PERIOD - 1, PERIOD - 1);
	profile(cb, subject_loop, (uintptr_t)subject);
	return cb;
}

static long counted(const struct lwpcb *cb, int id)
{
	return occurrences(cb, id, PERIOD - 1, nr_records_of(cb, id));
}

static void check_records(struct subject *subject, const struct lwpcb *cb)
{
	uint32_t round = PERIOD - 1;

	for_each_record(record, cb) {
		CHECK_RANGE(record->id, VALUE, BRANCH);
		CHECK_RANGE(record->core, 0, 31);
		subject->cores |= BIT(record->core);
		if (record->id != VALUE)
			continue;
		CHECK_EQ(record->data1, round);
		CHECK_EQ(record->data2, (uintptr_t)subject);
		round += PERIOD;
	}
}

static void be_subject(struct subject *subject)
{
	struct lwpcb *one_round = run_loop(&(struct subject) { .stop = true }), *cb;

	srand(getpid());
	for (int i = 0; i < VECTOR_BYTES; i++)
		subject->vectors_in[i] = rand();
	signal(SUBJECT_SIGNAL, subject_handler);
	cb = run_loop(subject);

	CHECK_EQ(cb->missed, 0);
	for (size_t i = 0; i < ARRAY_SIZE(costs); i++)
		CHECK_EQ(counted(cb, costs[i].id) - counted(one_round, costs[i].id),
			 costs[i].per_round * (subject->rounds - 1) +
			 costs[i].per_signal * subject->signals);
	check_records(subject, cb);
	CHECK(!memcmp(subject->vectors_in, subject->vectors_out, VECTOR_BYTES));
}

/* Returns once it is in its loop. */
struct subject *start_subject(int cpu_number)
{
	struct subject *subject = map_shared(sizeof(*subject));
	pid_t pid;

	require(F_VAL | F_IRE | F_BRE, 0);
	pid = spawn();
	if (!pid) {
		move_to_cpu(0, cpu_number);
		be_subject(subject);
		_exit(EXIT_SUCCESS);
	}
	subject->pid = pid;
	await_records(subject);
	return subject;
}

/* Lets it run until each of its events has made a record. */
void await_records(const struct subject *subject)
{
	uint64_t enough = subject->rounds + PERIOD + MAX_SKID;
	int status;

	while (subject->rounds < enough) {
		if (CHECK_CALL(waitpid(subject->pid, &status, WNOHANG)))
			fail("the subject ended early, with status %#x", status);
		usleep(POLL_US);
	}
}

void finish_subject(struct subject *subject)
{
	await_records(subject);
	subject->stop = true;
	CHECK_EQ(wait_status(subject->pid), 0);
}

int second_cpu(void)
{
	int number = next_cpu(next_cpu(-1));

	if (number < 0)
		skip("only one CPU");
	return number;
}
