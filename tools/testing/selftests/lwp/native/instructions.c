// SPDX-License-Identifier: GPL-2.0
/*
 * usage: instructions run ROUNDS SEED > RESULTS
 *        instructions compare ROUNDS SEED NATIVE HOST TCG
 * The native translator runs an instruction on the host or leaves it to TCG, so
 * each of its results must be that of one or the other.
 */
#include <asm/prctl.h>
#include <err.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "trial.h"

#define BATCH		1024
#define ALL_FLAGS	0x8d5
#define FAULTS_SHOWN	20

_Static_assert(offsetof(struct state, flags) == STATE_FLAGS &&
	       offsetof(struct state, mxcsr) == STATE_MXCSR &&
	       offsetof(struct state, vectors) == STATE_VECTORS, "trial.S needs these");

struct result {
	uint32_t signal;
	uint32_t digest;
};

static int caught;
static uint64_t caught_at;

static void end_trial(int signal, siginfo_t *info, void *context)
{
	greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;

	(void)info;
	caught = signal;
	caught_at = regs[REG_RIP];
	regs[REG_RIP] = (greg_t)trial_end;
}

static void map(uint64_t address, size_t size, int protection)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE;

	if (mmap((void *)address, size, protection, flags, -1, 0) == MAP_FAILED)
		err(1, "mmap");
}

static void prepare(void)
{
	static char stack[1 << 16];
	const stack_t alternate = { .ss_sp = stack, .ss_size = sizeof(stack) };
	const struct sigaction action = {
		.sa_sigaction = end_trial, .sa_flags = SA_SIGINFO | SA_ONSTACK,
	};

	map(DATA, PAGE, PROT_READ | PROT_WRITE);
	map(CODE, BATCH * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC);
	map(DATA + PAGE, PAGE, PROT_READ | PROT_WRITE);
	map(DATA_READ_ONLY, PAGE, PROT_READ);
	if (sigaltstack(&alternate, NULL) ||
	    sigaction(SIGILL, &action, NULL) || sigaction(SIGSEGV, &action, NULL) ||
	    sigaction(SIGBUS, &action, NULL) || sigaction(SIGFPE, &action, NULL) ||
	    syscall(SYS_arch_prctl, ARCH_SET_GS, GS_BASE))
		err(1, "preparing");
}

static uint64_t digest(uint64_t sum, const void *data, size_t size)
{
	for (size_t i = 0; i + 8 <= size; i += 8) {
		uint64_t word;

		memcpy(&word, data + i, 8);
		sum = (sum ^ word) * 0x9e3779b97f4a7c15;
		sum ^= sum >> 32;
	}
	return sum;
}

static uint8_t *slot_of(unsigned int number)
{
	return (uint8_t *)CODE + number % BATCH * SLOT_SIZE;
}

static void install(const struct trial *trial, uint8_t *slot)
{
	int32_t distance = (uint8_t *)trial_end - (slot + SLOT_SIZE);

	memcpy(slot, trial->code, SLOT_SIZE);
	slot[SLOT_SIZE - JUMP_SIZE] = 0xe9;
	memcpy(slot + SLOT_SIZE - sizeof(distance), &distance, sizeof(distance));
}

static struct result try(const struct trial *trial, uint8_t *slot)
{
	uint64_t first = (trial->operand & -8) - WINDOW;
	size_t size = first >= DATA_HOLE ? 0 : DATA_HOLE - first;

	if (size > sizeof(trial->memory))
		size = sizeof(trial->memory);
	memset((void *)DATA, 0, DATA_HOLE - DATA);
	memcpy((void *)first, trial->memory, size);
	trial_state = trial->state;
	caught = caught_at = 0;
	trial_run(slot);
	trial_state.flags &= ALL_FLAGS & ~trial->undefined_flags;

	return (struct result){
		caught,
		digest(digest(caught_at, &trial_state, sizeof(trial_state)), (void *)first, size),
	};
}

/* Code is written in batches, as each write to it costs an emulator dearly. */
static int run(unsigned int count, uint64_t seed)
{
	static struct trial trials[BATCH];
	static struct result results[BATCH];
	bool present[BATCH];

	prepare();
	for (unsigned int first = 0; first < count; first += BATCH) {
		for (unsigned int i = 0; i < BATCH; i++) {
			present[i] = generate(&trials[i], first + i, seed, (uint64_t)slot_of(i));
			install(&trials[i], slot_of(i));
		}
		for (unsigned int i = 0; i < BATCH; i++)
			results[i] = present[i] ? try(&trials[i], slot_of(i)) : (struct result){};
		if (fwrite(results, sizeof(results), 1, stdout) != 1)
			err(1, "writing the results");
	}
	return 0;
}

static struct result *load(const char *path, unsigned int count)
{
	struct result *results = calloc(count, sizeof(*results));
	FILE *file = fopen(path, "r");

	if (!results || !file || fread(results, sizeof(*results), count, file) != count)
		errx(1, "%s does not hold %u results", path, count);
	fclose(file);
	return results;
}

static bool same(struct result a, struct result b)
{
	return a.signal == b.signal && a.digest == b.digest;
}

static int compare(unsigned int count, uint64_t seed, char **paths)
{
	struct result *native = load(paths[0], count), *host = load(paths[1], count);
	struct result *tcg = load(paths[2], count);
	unsigned int completed = 0, unlike_tcg = 0, faults = 0;
	struct trial trial;

	for (unsigned int i = 0; i < count; i++) {
		if (!generate(&trial, i, seed, (uint64_t)slot_of(i)))
			continue;
		completed += !native[i].signal;
		unlike_tcg += !same(native[i], tcg[i]);
		if (same(native[i], host[i]) || same(native[i], tcg[i]) || ++faults > FAULTS_SHOWN)
			continue;
		printf("trial %u: signal %u, host %u, TCG %u; operand at %lx; code", i,
		       native[i].signal, host[i].signal, tcg[i].signal, trial.operand);
		for (int j = 0; j < trial.length; j++)
			printf(" %02x", trial.code[j]);
		puts("");
	}
	printf("%u trials ran without a signal, %u differ from TCG, %u from the host too\n",
	       completed, unlike_tcg, faults);
	/* TCG is not quite exact, so with no difference nothing has run natively. */
	return faults || !unlike_tcg;
}

int main(int argc, char **argv)
{
	if (argc == 4 && !strcmp(argv[1], "run"))
		return run(atoi(argv[2]) * trial_count(), atoi(argv[3]));
	if (argc == 7 && !strcmp(argv[1], "compare"))
		return compare(atoi(argv[2]) * trial_count(), atoi(argv[3]), argv + 4);
	errx(2, "usage: instructions run ROUNDS SEED | compare ROUNDS SEED NATIVE HOST TCG");
}
