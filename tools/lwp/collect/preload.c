// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/*
 * Preloaded by lwp-collect: attaches every thread of the program. It holds a
 * private copy of liblwp, so a program that uses liblwp itself works as before.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

#include "settings.h"
#include "writer.h"

struct start {
	void	*(*posix)(void *argument);
	int	(*c11)(void *argument);
	void	*argument;
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool enabled;
static struct lwp_config config;
static unsigned int ring_size;
static char directory[PATH_MAX];
static void (*next_load_hook)(void);

/* The function that this library's own hides. */
#define NEXT(name) ({								\
	static typeof(name) *found;						\
	typeof(name) *next = __atomic_load_n(&found, __ATOMIC_RELAXED);		\
										\
	if (!next) {								\
		next = dlsym(RTLD_NEXT, #name);					\
		__atomic_store_n(&found, next, __ATOMIC_RELAXED);		\
	}									\
	next;									\
})

static void attach(void)
{
	int saved_errno = errno, error = 0;
	char message[512];

	/* The directory goes when lwp-collect ends, and a daemon may live on. */
	if (enabled && (!access(directory, F_OK) || errno != ENOENT))
		error = lwp_attach_in(directory, &config, ring_size);

	if (error && error != -LWP_EATTACHED) {
		int length = snprintf(message, sizeof(message),
				      "lwp-collect: thread %d is not profiled: %.256s: %s\n", gettid(),
				      directory, lwp_strerror(error));

		syscall(SYS_write, STDERR_FILENO, message, length);
	}
	errno = saved_errno;
}

static void set_up(void)
{
	const char *settings = getenv(SETTINGS_VARIABLE);
	uint32_t *period = config.period;

	enabled = settings && !lwp_directory(directory, sizeof(directory)) &&
		  sscanf(settings, SETTINGS_FORMAT, &ring_size, &config.mode, &period[1], &period[2],
			 &period[3], &period[4], &period[5], &period[6]) == SETTINGS_COUNT;
	attach();
	/* After liblwp's own handler, which lets go of the parent's segments. */
	pthread_atfork(NULL, NULL, attach);
}

static __attribute__((constructor)) void enter_process(void)
{
	next_load_hook = NEXT(__gmon_start__);
	/* Not finding it is no error of the program's. */
	dlerror();
	pthread_once(&once, set_up);
}

/* This hides the hook of the program's own liblwp, if it has one. */
void __gmon_start__(void)
{
	lwp_object_loaded();
	if (next_load_hook)
		next_load_hook();
}

/* Another library's constructor may start a thread before this one's has run. */
static struct start *box(struct start start)
{
	struct start *boxed = malloc(sizeof(*boxed));

	pthread_once(&once, set_up);
	if (boxed)
		*boxed = start;
	return boxed;
}

static struct start enter_thread(struct start *boxed)
{
	struct start start = *boxed;

	free(boxed);
	attach();
	return start;
}

static void *run_posix_thread(void *boxed)
{
	struct start start = enter_thread(boxed);

	return start.posix(start.argument);
}

static int run_c11_thread(void *boxed)
{
	struct start start = enter_thread(boxed);

	return start.c11(start.argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*function)(void *),
		   void *argument)
{
	struct start *boxed = box((struct start) { .posix = function, .argument = argument });
	int error = boxed ? NEXT(pthread_create)(thread, attr, run_posix_thread, boxed) : EAGAIN;

	if (error)
		free(boxed);
	return error;
}

int thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
	struct start *boxed = box((struct start) { .c11 = function, .argument = argument });
	int result = boxed ? NEXT(thrd_create)(thread, run_c11_thread, boxed) : thrd_nomem;

	if (result != thrd_success)
		free(boxed);
	return result;
}

/* A thread that is killed has no chance to store its name. */
int pthread_setname_np(pthread_t thread, const char *name)
{
	int error = NEXT(pthread_setname_np)(thread, name);

	if (!error)
		lwp_thread_renamed(thread);
	return error;
}

int prctl(int option, ...)
{
	unsigned long values[4];
	va_list arguments;
	int result;

	va_start(arguments, option);
	for (int i = 0; i < 4; i++)
		values[i] = va_arg(arguments, unsigned long);
	va_end(arguments);

	result = syscall(SYS_prctl, option, values[0], values[1], values[2], values[3]);
	if (!result && option == PR_SET_NAME)
		lwp_thread_renamed(pthread_self());
	return result;
}
