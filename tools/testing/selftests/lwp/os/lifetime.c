// SPDX-License-Identifier: GPL-2.0
/* New threads, new processes, exec and exit. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "workload.h"

#define SELF		"/proc/self/exe"
#define PROBE_VARIABLE	"LWP_OS_PROBE"
#define STACK_SIZE	(16 * PAGE)

/* The interrupt and the short period make any state that lingers do harm. */
static struct lwpcb *start_busy_block(void)
{
	struct lwpcb *cb = new_block(F_IRE | F_INT, 0);

	set_event(cb, INSTRUCTION, 0, 0);
	llwpcb(cb);
	return cb;
}

static int is_on(void *unused ATTRIBUTE(unused))
{
	bool on = slwpcb();

	sched_yield();
	return on || slwpcb();
}

static ATTRIBUTE(constructor) void probe_after_exec(void)
{
	if (getenv(PROBE_VARIABLE))
		_exit(is_on(NULL));
}

static void *exec_probe(void *unused ATTRIBUTE(unused))
{
	start_busy_block();
	CHECK_CALL(execle(SELF, SELF, NULL, (char *[]) { PROBE_VARIABLE "=1", NULL }));
	return NULL;
}

static void *probe_thread(void *unused)
{
	return is_on(unused) ? "on" : NULL;
}

static void *in_thread(void *(*function)(void *))
{
	pthread_t thread;
	void *result;

	CHECK_EQ(pthread_create(&thread, NULL, function, NULL), 0);
	CHECK_EQ(pthread_join(thread, &result), 0);
	return result;
}

TEST(thread, "a new thread starts with LWP off, and its creator goes on")
{
	struct lwpcb *cb = new_block(0, 0);

	llwpcb(cb);
	CHECK(!in_thread(probe_thread));
	check_running(cb);
}

static const struct {
	const char *name;
	int flags;
} children[] = {
	{ "fork", 0 },
	{ "vfork", CLONE_VM | CLONE_VFORK },
	{ "shared memory", CLONE_VM },
};

TEST_EACH(child, children, "so does a new process")
{
	char *stack = (char *)map_at(0, STACK_SIZE) + STACK_SIZE;
	struct lwpcb *cb = new_block(0, 0);

	llwpcb(cb);
	lwpins(1);
	CHECK_EQ(wait_status(CHECK_CALL(clone(is_on, stack, row->flags | SIGCHLD, NULL))), 0);
	lwpins(2);
	CHECK(slwpcb() == cb);
	check_markers(cb, 1, 2);
}

TEST(inherited_block, "a child can start its copy of the parent's block")
{
	struct lwpcb *cb = new_block(0, 0);
	pid_t pid;

	llwpcb(cb);
	lwpins(1);
	slwpcb();
	pid = spawn();
	if (!pid)
		llwpcb(cb);
	insert_markers(2, pid ? 3 : 9);
	llwpcb(NULL);
	check_markers(cb, 1, pid ? 4 : 10);
	if (pid)
		CHECK_EQ(wait_status(pid), 0);
}

TEST(exec, "exec turns LWP off")
{
	exec_probe(NULL);
}

TEST(thread_exec, "so does exec in a second thread")
{
	start_busy_block();
	in_thread(exec_probe);
	fail("the first thread outlived exec");
}

TEST(failed_exec, "an exec that fails leaves it on")
{
	struct lwpcb *cb = new_block(0, 0);

	llwpcb(cb);
	CHECK_EQ(execl("/", "/", NULL), -1);
	check_running(cb);
}

static void *leave_running(void *unused ATTRIBUTE(unused))
{
	return start_busy_block();
}

TEST(thread_exit, "a thread that exits with LWP on hands it to nobody")
{
	move_to_cpu(0, next_cpu(-1));
	for (int i = 0; i < 10; i++) {
		CHECK(in_thread(leave_running));
		CHECK(!is_on(NULL));
		CHECK(!in_thread(probe_thread));
	}
}

TEST(killed, "nor does a process that is killed")
{
	move_to_cpu(0, next_cpu(-1));
	for (int i = 0; i < 10; i++) {
		pid_t pid = spawn();

		if (!pid) {
			start_busy_block();
			raise(SIGKILL);
		}
		CHECK_EQ(wait_status(pid), SIGKILL);
		CHECK(!is_on(NULL));
	}
}
