// SPDX-License-Identifier: GPL-2.0
/*
 * usage: scenes SCENE [ARGUMENT...]
 *
 * What real programs do to a call graph. The work is in functions whose cost
 * is known: small() has 22 instructions, and large() has 200,002.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/rseq.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "scenes.h"

SPINNER(small, 10);
SPINNER(large, 100000);
__attribute__((visibility("hidden"))) void small(void), large(void);

/* Keeps the call before it from becoming a jump. */
static inline void no_tail_call(void)
{
	asm volatile("");
}

static char **arguments;
static sigjmp_buf target;

static KEEP void leaps(void)
{
	small();
	siglongjmp(target, 1);
}

static KEEP void passes(void)
{
	leaps();
	no_tail_call();
}

static KEEP void long_jumps(void)
{
	for (volatile int i = 0; i < 5; i++) {
		if (!sigsetjmp(target, 1))
			passes();
		large();
	}
}

static KEEP void escapes(int sig __attribute__((unused)))
{
	leaps();
}

static KEEP void faults(void)
{
	static char *volatile nowhere;

	*nowhere = 0;
}

static KEEP void handler_jumps(void)
{
	signal(SIGSEGV, escapes);
	for (volatile int i = 0; i < 5; i++) {
		if (!sigsetjmp(target, 1))
			faults();
		large();
	}
}

static volatile int nr_alarms;

static KEEP void on_alarm(int sig)
{
	small();
	if (++nr_alarms == 50)
		signal(sig, SIG_IGN);
}

/* The signals come wherever the thread happens to be. */
static KEEP void alarms(void)
{
	const struct itimerval often = { { 0, 2000 }, { 0, 2000 } };

	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &often, NULL);
	while (nr_alarms < 50)
		large();
}

/* Only the kernel gets the thread out of this restartable sequence. */
static KEEP void aborts(void)
{
#ifdef __x86_64__
	const struct itimerval often = { { 0, 2000 }, { 0, 2000 } };
	struct rseq *area = __builtin_thread_pointer() + __rseq_offset;

	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &often, NULL);
	asm volatile(".pushsection .data; .balign 32\n"
		     "0: .quad 0, 1f, 2f - 1f, 3f; .popsection\n"
		     "lea 0b(%%rip), %%rax; mov %%rax, %0\n"
		     "1: jmp 1b\n"
		     "2: .long %c1\n"
		     "3:" : "=m" (area->rseq_cs) : "i" (RSEQ_SIG) : "rax");
	small();
#endif
}

/* With LWP stopped behind perf's back. */
static KEEP void hides(void)
{
	asm volatile("llwpcb %0" : : "r" (0L));
	large();
	usleep(1);
}

/* LWP's own instructions, as liblwp's markers and regions use them. */
static KEEP void marks(void)
{
	for (int i = 0; i < 5; i++) {
		asm volatile("lwpins $0x12345678, %0, %1" : : "m" (nr_alarms), "r" (i) : "cc");
		small();
		asm volatile("lwpval $0x75757575, %0, %0" : : "r" (i));
		large();
	}
	no_tail_call();
}

/* Each round is a record for perf, which gets the CPU only when nothing else wants it. */
static KEEP void protects(void)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	cpu_set_t first_cpu = { { 1 } };

	sched_setaffinity(0, sizeof(first_cpu), &first_cpu);
	sched_setaffinity(getppid(), sizeof(first_cpu), &first_cpu);
	sched_setscheduler(getppid(), SCHED_IDLE, &(struct sched_param) {});
	for (int i = 0; i < 4000; i++)
		mprotect(page, 1, PROT_EXEC | (i % 2 ? PROT_READ : PROT_WRITE));
	large();
	no_tail_call();
}

static KEEP void *works(void *unused)
{
	for (int i = 0; i < 3; i++)
		large();
	return unused;
}

static KEEP void threads(void)
{
	pthread_t all[8];

	for (int i = 0; i < 8; i++)
		pthread_create(&all[i], NULL, works, NULL);
	for (int i = 0; i < 8; i++)
		pthread_join(all[i], NULL);
}

static KEEP void *execs(void *unused)
{
	small();
	execl("/proc/self/exe", "scenes", "threads", NULL);
	return unused;
}

/* Each child's exec comes from a thread other than its first. */
static KEEP void children(void)
{
	pthread_t thread;

	for (int i = 0; i < 3; i++) {
		if (!fork()) {
			large();
			pthread_create(&thread, NULL, execs, NULL);
			pause();
		}
	}
	while (wait(NULL) > 0)
		;
}

static KEEP void plugins(void)
{
#ifndef STATIC
	for (int i = 0; i < 6; i++) {
		void *library = dlopen(arguments[i % 3 == 1], RTLD_NOW);

		((void (*)(void))dlsym(library, "run"))();
		dlclose(library);
	}
#endif
}

static KEEP void library_calls(void)
{
	struct timespec now;

	for (int i = 0; i < 7; i++) {
		clock_gettime(CLOCK_MONOTONIC, &now);
		getppid();
	}
}

static KEEP void descends(int depth)
{
	if (depth)
		descends(depth - 1);
	small();
	no_tail_call();
}

static KEEP void deep(void)
{
	descends(199999);
	no_tail_call();
}

static ucontext_t scheduler, contexts[2];

static KEEP void yields(int self)
{
	swapcontext(&contexts[self], &scheduler);
	no_tail_call();
}

static KEEP void heavy(void)
{
	for (;; yields(0))
		large();
}

static KEEP void light(void)
{
	for (;; yields(1))
		small();
}

static KEEP void coroutines(void)
{
	static char stacks[2][65536];

	for (int i = 0; i < 2; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack = (stack_t) { .ss_sp = stacks[i], .ss_size = sizeof(*stacks) };
		makecontext(&contexts[i], i ? light : heavy, 0);
	}
	for (int i = 0; i < 10; i++)
		swapcontext(&scheduler, &contexts[i % 2]);
}

static KEEP void deletes_itself(void)
{
	unlink(arguments[0]);
	large();
}

static KEEP void crashes(void)
{
	large();
	faults();
}

static KEEP void is_killed(void)
{
	large();
	raise(SIGKILL);
}

static KEEP void outlived(void)
{
	pid_t profiler = getppid();

	if (fork())
		return;

	while (!kill(profiler, 0))
		small();
}

static KEEP void briefly(void)
{
	small();
	no_tail_call();
}

static void show_parents_memory(void)
{
	char text[256];
	FILE *status;

	sprintf(text, "/proc/%d/status", getppid());
	status = fopen(text, "r");
	while (fgets(text, sizeof(text), status))
		fputs(text, stderr);
	fclose(status);
}

static KEEP void many_programs(void)
{
	for (int i = 1; i <= 150; i++) {
		if (!fork())
			execl("/proc/self/exe", "scenes", "briefly", NULL);
		wait(NULL);
		if (i == 10 || i == 150)
			show_parents_memory();
	}
}

static volatile long shared;

/* Its share of the work depends on where the threads are switched. */
static KEEP void *contender(void *is_first)
{
	while (shared++ < 2000000) {
		if (is_first)
			asm volatile("nop");
	}
	return NULL;
}

static KEEP void contends(void)
{
	pthread_t other;

	pthread_create(&other, NULL, contender, "first");
	contender(NULL);
	pthread_join(other, NULL);
}

#define SCENE(name)	{ #name, name }

int main(int argc, char **argv)
{
	static const struct {
		const char	*name;
		void		(*run)(void);
	} scenes[] = {
		SCENE(long_jumps), SCENE(handler_jumps), SCENE(alarms), SCENE(threads),
		SCENE(children), SCENE(plugins), SCENE(library_calls), SCENE(deep),
		SCENE(coroutines), SCENE(deletes_itself), SCENE(crashes), SCENE(is_killed),
		SCENE(jit), SCENE(jit_named_late), SCENE(outlived), SCENE(briefly),
		SCENE(many_programs), SCENE(contends), SCENE(aborts), SCENE(hides),
		SCENE(marks), SCENE(protects), SCENE(jit_shared),
	};

	arguments = argv + 2;
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].run();
			return 0;
		}
	}
	return 2;
}
