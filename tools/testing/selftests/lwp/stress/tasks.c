// SPDX-License-Identifier: GPL-2.0
/*
 * The tasks that get profiled: families that work, sleep, move, multiply, exec
 * and die at random. Their calls may fail, since allocations do.
 */
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "chaos.h"

#define MAX_DEPTH	2
#define MAX_STEPS	40

static struct tally *tally;
static int news_pipe = -1;
static __thread int depth;

static void live(void);

void tell(enum deed deed)
{
	struct news news = { gettid(), deed };

	/* When the pipe is full, the meddler has enough to do. */
	if (news_pipe >= 0 && write(news_pipe, &news, sizeof(news)) < 0)
		sched_yield();
}

void move_anywhere(pid_t tid)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	do
		CPU_SET(below(nr_cpus), &set);
	while (one_in(2));
	sched_setaffinity(tid, sizeof(set), &set);
}

static void work(void)
{
	unsigned long rounds = 1 + any_size(14);

	work_a(rounds);
	tally->rounds += rounds;
}

static void work_in_handler(int signal __attribute__((unused)))
{
	work_b(20);
}

static void make_other_events(void)
{
	static work_t * const kinds[] = { markers, values, branch_mix, coin_flips, walk };

	walk_stride = 64;
	walk_size = 1 << 16;
	any_of(kinds)(1 + any_size(12));
}

static void pause_or_move(void)
{
	if (one_in(3))
		move_anywhere(0);
	else if (one_in(2))
		nap(2000);
	else
		sched_yield();
}

/* Each of these makes the driver drain the rings of the whole process. */
static void change_meaning(void)
{
	int fd = open("/proc/self/exe", O_RDONLY);
	void *code = mmap(NULL, 1 << 16, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	prctl(PR_SET_NAME, one_in(2) ? "this" : "that");
	if (code != MAP_FAILED)
		munmap(code, 1 << 16);
	close(fd);
}

static void signal_self(void)
{
	raise(SIGUSR1);
}

static char work32[PATH_MAX];

static void exec_or_exit(bool compat)
{
	if (compat)
		execl(work32, work32, NULL);
	else
		execl("/proc/self/exe", "chaos", WORK_OPTION, "2000", NULL);
	_exit(EXIT_SUCCESS);
}

static void die(void)
{
	if (one_in(3))
		exec_or_exit(one_in(2));
	if (one_in(2))
		kill(getpid(), SIGKILL);
	_exit(EXIT_SUCCESS);
}

/* The low bits hold the new task's depth. */
static void *be_born(void *heritage)
{
	seed_chance((u64)heritage);
	depth = (u64)heritage & 0xf;
	live();
	return NULL;
}

static __attribute__((noinline)) pid_t vfork_and_exec(bool compat)
{
	pid_t pid = vfork();

	if (!pid)
		exec_or_exit(compat);
	return pid;
}

static void multiply(void)
{
	void *heritage = (void *)(any_bits() << 4 | (depth + 1));
	pthread_t thread;
	pid_t pid;

	if (depth == MAX_DEPTH || below(1 + 3 * depth))
		return;

	tally->tasks++;
	if (one_in(2)) {
		if (!pthread_create(&thread, NULL, be_born, heritage))
			one_in(2) ? pthread_join(thread, NULL) : pthread_detach(thread);
		return;
	}

	pid = one_in(4) ? vfork_and_exec(one_in(2)) : fork();
	if (!pid) {
		be_born(heritage);
		die();
	}
	if (pid > 0 && one_in(2))
		waitpid(pid, NULL, 0);
}

static void live(void)
{
	static void (* const steps[])(void) = {
		work, work, work, work, make_other_events, pause_or_move, pause_or_move,
		change_meaning, signal_self, multiply,
	};

	tell(VICTIMS);
	for (int left = 1 + below(MAX_STEPS); left; left--) {
		any_of(steps)();
		if (news_pipe >= 0 && one_in(3))
			vandalise();
	}
	/* A thread takes the whole process with it. */
	if (one_in(8))
		die();
}

void live_decently(struct tally *shared)
{
	static const int caught[] = { SIGUSR1, SIGIO, SIGTRAP };

	snprintf(work32, sizeof(work32), "%s/work32", getenv("PROGRAMS") ?: ".");
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		signal(caught[i], work_in_handler);

	tally = shared;
	live();
	die();
}

void live_as_victim(int news)
{
	static struct tally unread;

	/* Its LWP may come to write anywhere. */
	must(munmap(deeds, NR_DEEDS * sizeof(*deeds)));
	news_pipe = news;
	live_decently(&unread);
}

/* Leaves an exit for the parent to collect. Returns the signal that @tid stopped for, or -1. */
static int wait_for_stop(pid_t tid)
{
	siginfo_t info;

	if (waitid(P_PID, tid, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL) ||
	    info.si_code != CLD_TRAPPED)
		return -1;
	return info.si_status >> 8 || info.si_status == SIGTRAP ? 0 : info.si_status;
}

bool trace(pid_t tid)
{
	char state[4096] __attribute__((aligned(64)));
	struct iovec image = { state, sizeof(state) };
	int signal;

	if (ptrace(PTRACE_SEIZE, tid, 0, 0))
		return false;
	ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	signal = wait_for_stop(tid);

	if (signal >= 0 && !ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &image))
		ptrace(PTRACE_SETREGSET, tid, NT_X86_XSTATE, &image);
	for (int left = below(8); left && !signal; left--)
		signal = ptrace(PTRACE_SINGLESTEP, tid, 0, 0) ? -1 : wait_for_stop(tid);

	return signal >= 0 && !ptrace(PTRACE_DETACH, tid, 0, signal);
}

void reap_all(void)
{
	while (waitpid(-1, NULL, __WALL) > 0)
		;
}
