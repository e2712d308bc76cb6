// SPDX-License-Identifier: GPL-2.0
/*
 * usage: app threads|plugins|family|exec|markers|misses|jit [kill]
 * Work in units of 100,000 instructions. Only with -DATTACH does it know of liblwp.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <threads.h>

#include "../driver_lib/check.h"
#include "spin.h"

#define UNIT	50000

DEFINE_SPIN(work_main);
DEFINE_SPIN(work_joined);
DEFINE_SPIN(work_c11);
DEFINE_SPIN(work_left);
DEFINE_SPIN(work_child);
DEFINE_SPIN(work_exec);

static sem_t go, done;
static void (*plugin_work)(long turns);

#ifdef ATTACH
#include <lwp/segment.h>

static void attach(void)
{
	struct lwp_config config = { .period[LWP_EVENT_INSN_RETIRED] = 10000 };

	expect_eq(lwp_attach(&config, 0), 0);
}

static void *insert_markers(void *unused)
{
	expect_eq(lwp_attach(&(struct lwp_config) { 0 }, 4096), 0);
	for (int i = 0; i < 1000; i++) {
		lwp_mark(1, i, 0);
		if (i % 200 == 0)
			usleep(30000);
	}
	return unused;
}

static void markers(void)
{
	pthread_t threads[8];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_create(&threads[i], NULL, insert_markers, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
}
#else
static void attach(void) { }
static void markers(void) { }
#endif

static void *joined(void *result)
{
	work_joined(20 * UNIT);
	prctl(PR_SET_NAME, "joined");
	pthread_exit(result);
}

static int c11(void *unused __attribute__((unused)))
{
	prctl(PR_SET_NAME, "c11");
	work_c11(30 * UNIT);
	return 42;
}

static void *left_running(void *unused)
{
	work_left(40 * UNIT);
	sem_post(&done);
	pause();
	return unused;
}

static void threads(void)
{
	pthread_t first, last;
	thrd_t second;
	void *result;
	int code;

	expect_eq(pthread_create(&first, NULL, joined, &done), 0);
	expect_eq(thrd_create(&second, c11, NULL), thrd_success);
	expect_eq(pthread_create(&last, NULL, left_running, NULL), 0);
	work_main(10 * UNIT);
	expect(!pthread_join(first, &result) && result == &done);
	expect(thrd_join(second, &code) == thrd_success && code == 42);
	sem_wait(&done);
	expect_eq(pthread_setname_np(last, "left"), 0);
}

static void *run_plugins(void *unused)
{
	attach();
	for (sem_post(&done); !sem_wait(&go); sem_post(&done))
		plugin_work(10 * UNIT);
	return unused;
}

/* Each takes the address of the one before, and another thread runs it too. */
static void plugins(void)
{
	static const char *const names[] = { "liba.so", "libb.so", "liba.so" };
	void *library = NULL;
	pthread_t thread;

	expect_eq(pthread_create(&thread, NULL, run_plugins, NULL), 0);
	sem_wait(&done);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		void *before = plugin_work;

		if (library)
			dlclose(library);
		/* By this program's own run path. */
		library = dlopen(names[i], RTLD_NOW);
		if (!library)
			fail("%s", dlerror());
		plugin_work = dlsym(library, "plugin_work");
		expect(!before || before == plugin_work);
		sem_post(&go);
		sem_wait(&done);
	}
}

static void family(void)
{
	int status;

	if (!must(fork())) {
		work_child(20 * UNIT);
		must(execl("/proc/self/exe", "app", "exec", NULL));
	}
	work_main(10 * UNIT);
	expect(wait(&status) > 0 && !status);
}

/* Each line is new to the cache. */
static void misses(void)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE | MAP_FIXED_NOREPLACE;
	const size_t size = 100000 * 64;
	volatile char *bytes = must(mmap((void *)0x7700000000, size, PROT_WRITE, flags, -1, 0));

	for (size_t i = 0; i < size; i += 64)
		expect(!bytes[i]);
}

/* The code is gone before the program ends. It prints the name of its symbol map. */
static void jit(void)
{
	void *code = must(mmap(NULL, SPIN_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	char path[32];
	int map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	map = must(open(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
	dprintf(map, "%lx %x work_jit\n", (uintptr_t)code, SPIN_SIZE);
	puts(path);

	memcpy(code, work_main, SPIN_SIZE);
	((void (*)(long))code)(20 * UNIT);
	munmap(code, SPIN_SIZE);
	work_main(10 * UNIT);
}

int main(int argc, char **argv)
{
	expect(argc > 1);
	sem_init(&go, 0, 0);
	sem_init(&done, 0, 0);
	attach();

	if (!strcmp(argv[1], "threads"))
		threads();
	else if (!strcmp(argv[1], "plugins"))
		plugins();
	else if (!strcmp(argv[1], "family"))
		family();
	else if (!strcmp(argv[1], "markers"))
		markers();
	else if (!strcmp(argv[1], "misses"))
		misses();
	else if (!strcmp(argv[1], "jit"))
		jit();
	else
		work_exec(30 * UNIT);

	if (argc > 2)
		raise(SIGKILL);
	return 0;
}
