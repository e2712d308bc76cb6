// SPDX-License-Identifier: GPL-2.0
/*
 * usage: perf test -w lwp [ROUNDS]
 *
 * Four threads each run lwp_spin(), which is 3 * ROUNDS + 1 instructions. Then
 * the first makes markers and values between system calls, and misses the cache.
 */
#include <stdio.h>
#include <stdlib.h>
#include <linux/compiler.h>

#include "../tests.h"

#ifdef __x86_64__
#include <pthread.h>
#include <unistd.h>

#define NR_THREADS	4
#define NR_MARKERS	8
#define MEMORY_SIZE	(1 << 20)
#define LINE_SIZE	64

void *lwp_spin(void *rounds);
void lwp_mark(void);
void lwp_miss(void);

/* The processor may fuse the test with the branch. */
asm(
	".pushsection .text\n"
	".globl lwp_spin\n"
	".type lwp_spin, @function\n"
	"lwp_spin:	dec %rdi\n"
	"		test %rdi, %rdi\n"
	"		jnz lwp_spin\n"
	"		ret\n"
	".size lwp_spin, . - lwp_spin\n"
	".popsection");

noinline void lwp_mark(void)
{
	for (unsigned int i = 0; i < NR_MARKERS; i++) {
		asm volatile("lwpins $0xaa, %0, %1" : : "r" (i), "r" (0x100000000UL + i) : "cc");
		getppid();
		asm volatile("lwpval $0xbb, %0, %1" : : "r" (i), "r" (0x200000000UL + i));
	}
}

noinline void lwp_miss(void)
{
	static char memory[MEMORY_SIZE];

	for (size_t at = 0; at < sizeof(memory); at += LINE_SIZE)
		READ_ONCE(memory[at]);
}

static int lwp(int argc, const char **argv)
{
	void *rounds = (void *)(argc ? strtoul(argv[0], NULL, 0) : 100000);
	pthread_t threads[NR_THREADS - 1];

	for (int i = 0; i < NR_THREADS - 1; i++) {
		if (pthread_create(&threads[i], NULL, lwp_spin, rounds))
			return 1;
	}
	lwp_spin(rounds);
	for (int i = 0; i < NR_THREADS - 1; i++)
		pthread_join(threads[i], NULL);

	lwp_mark();
	lwp_miss();
	return 0;
}
#else
static int lwp(int argc __maybe_unused, const char **argv __maybe_unused)
{
	fputs("This workload needs x86-64.\n", stderr);
	return 1;
}
#endif

DEFINE_WORKLOAD(lwp);
