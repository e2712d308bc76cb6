// SPDX-License-Identifier: GPL-2.0
/* Context switches and migration. */
#include <sched.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "subject.h"

#define TURNS	10

TEST(preemption, "counts, records and AVX state survive sharing a CPU")
{
	struct subject *subjects[3];
	int number = next_cpu(-1);

	move_to_cpu(0, number);
	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++)
		subjects[i] = start_subject(number);
	for (int turn = 0; turn < TURNS; turn++)
		await_records(subjects[turn % ARRAY_SIZE(subjects)]);
	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++) {
		finish_subject(subjects[i]);
		CHECK_EQ(subjects[i]->cores, BIT(number));
	}
}

TEST(migration, "they survive migration")
{
	int numbers[] = { next_cpu(-1), second_cpu() };
	struct subject *subject = start_subject(numbers[0]);

	for (int turn = 1; turn <= TURNS; turn++) {
		move_to_cpu(subject->pid, numbers[turn % 2]);
		await_records(subject);
	}
	finish_subject(subject);
	CHECK_EQ(subject->cores, BIT(numbers[0]) | BIT(numbers[1]));
}

TEST(single_step, "they survive single-stepping")
{
	struct subject *subject = start_subject(next_cpu(-1));
	uint64_t before;

	CHECK_CALL(ptrace(PTRACE_ATTACH, subject->pid, NULL, NULL));
	CHECK(WIFSTOPPED(wait_status(subject->pid)));
	before = subject->rounds;
	while (subject->rounds < before + 5 * TURNS) {
		CHECK_CALL(ptrace(PTRACE_SINGLESTEP, subject->pid, NULL, NULL));
		CHECK_EQ(WSTOPSIG(wait_status(subject->pid)), SIGTRAP);
	}
	CHECK_CALL(ptrace(PTRACE_DETACH, subject->pid, NULL, NULL));
	finish_subject(subject);
}

TEST(core_id, "CoreId is the number of the CPU that wrote the record")
{
	struct lwpcb *cb = new_block(0, 4 * CPU_SETSIZE);

	llwpcb(cb);
	for (int lap = 0; lap < 3; lap++) {
		on_each_cpu(number) {
			lwpins(number);
			slwpcb();
		}
	}
	CHECK_MIN(nr_records(cb), 3);
	for_each_record(record, cb)
		CHECK_EQ(record->core, record->data1 % 256);
}

TEST(stopped, "a block that its thread has stopped or replaced does not come back")
{
	struct lwpcb *first = new_block(0, 0), *second = new_block(0, 0);

	llwpcb(first);
	usleep(1000);
	llwpcb(second);
	usleep(1000);
	check_running(second);
	llwpcb(NULL);
	usleep(1000);
	CHECK(!slwpcb());
}

TEST(bystander, "a process with memory at the same addresses gets no records", .features = F_IRE)
{
	struct lwpcb *cb = new_block(F_IRE | F_CONT, 0);
	size_t size = PAGE + cb->size;
	void *before;
	pid_t pid;

	set_event(cb, INSTRUCTION, 0, 0);
	before = memcpy(map_at(0, size), cb, size);
	move_to_cpu(0, next_cpu(-1));
	pid = spawn();
	if (!pid)
		llwpcb(cb);
	for (int turn = 0; turn < 10 * TURNS; turn++) {
		run_workload(empty_loop, MAX_SKID);
		sched_yield();
		CHECK(slwpcb() == (pid ? NULL : cb));
	}
	CHECK_EQ(!memcmp(before, cb, size), !!pid);
	if (pid)
		CHECK_EQ(wait_status(pid), 0);
}

TEST(interrupt_row, "/proc/interrupts counts threshold interrupts on each CPU", .features = F_INT)
{
	struct lwpcb *cb = new_block(F_INT, 128);

	on_each_cpu(number) {
		long before = threshold_interrupts();

		cb->head = 0;
		profile(cb, markers, 100);
		CHECK_MIN(threshold_interrupts() - before, 1);
	}
}
