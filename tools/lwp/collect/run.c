// SPDX-License-Identifier: GPL-2.0
/* Running a command under the preloaded library. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect.h"
#include "settings.h"

#define PRELOAD_NAME		"liblwp-preload.so"
#define PRELOAD_DIRECTORY	"../libexec/lwp"

#define EXIT_CANNOT_RUN		126
#define EXIT_NOT_FOUND		127
#define EXIT_SIGNAL_BASE	128

static pid_t child;
static char *run_directory;

static void explain_short_period(const struct lwp_cb *cb, const struct lwp_config *config)
{
	for (unsigned int id = 1; id <= LWP_NR_COUNTERS; id++) {
		if (lwp_cb_period(cb, id) > config->period[id])
			die(EXIT_FAILURE, "this processor's shortest period for %s is %u, not %u",
			    lwp_event_name(id), lwp_cb_period(cb, id), config->period[id]);
	}
}

/* One refusal here, in place of one from each thread. */
static void try_config(struct options *options)
{
	static union lwp_cb_storage block;
	void *ring = must_have(malloc(options->ring_size));
	struct lwp_caps caps;
	int error = lwp_get_caps(&caps);

	if (error)
		die(EXIT_FAILURE, "%s; lwp-run provides a machine with it", lwp_strerror(error));
	if (options->ring_size < caps.min_ring_size)
		die(EXIT_FAILURE, "this processor's smallest ring is %u bytes, not %u",
		    caps.min_ring_size, options->ring_size);

	options->config.mode = caps.features & LWP_FEATURE_TIMESTAMP;
	error = lwp_cb_init(&block.cb, sizeof(block), ring, options->ring_size, &options->config) ?:
		lwp_start(&block.cb);
	lwp_stop();
	free(ring);
	if (error == -LWP_EPERIOD_SHORT)
		explain_short_period(&block.cb, &options->config);
	if (error)
		die(EXIT_FAILURE, "%s", lwp_strerror(error));
}

static void set_variable(const char *name, char *value)
{
	if (setenv(name, value, 1))
		die(EXIT_FAILURE, "cannot set %s: %m", name);
	free(value);
}

static void extend_variable(const char *name, const char *item)
{
	const char *list = getenv(name) ?: "";

	set_variable(name, format_string("%s%s%s", list, *list ? ":" : "", item));
}

static void choose_preload(void)
{
	char *self = realpath("/proc/self/exe", NULL), *place, *path;

	if (!self)
		die(EXIT_FAILURE, "/proc/self/exe: %m");

	place = format_string("%s/" PRELOAD_DIRECTORY "/" PRELOAD_NAME, dirname(self));
	path = realpath(place, NULL);
	if (!path)
		die(EXIT_FAILURE, "%s: %m", place);
	if (strpbrk(path, ":;"))
		die(EXIT_FAILURE, "%s: the loader takes no path with a colon or semicolon", path);

	/* LD_PRELOAD is split at spaces, and the search path is not. */
	if (strchr(path, ' ')) {
		extend_variable("LD_LIBRARY_PATH", dirname(path));
		extend_variable("LD_PRELOAD", PRELOAD_NAME);
	} else {
		extend_variable("LD_PRELOAD", path);
	}
	/* Or a program built with that sanitizer would refuse to start. */
	extend_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
	free(path);
	free(place);
	free(self);
}

static void discard(const char *path)
{
	unlink(path);
}

static void remove_run_directory(void)
{
	find_files(run_directory, "*" LWP_SEGMENT_SUFFIX "*", discard);
	rmdir(run_directory);
}

static void make_run_directory(const char *parent)
{
	int error = lwp_prepare_directory(parent);
	char *absolute = error ? NULL : realpath(parent, NULL);

	if (!absolute)
		die(EXIT_FAILURE, "%s: %s", parent, lwp_strerror(error ?: errno));

	run_directory = format_string("%s/" RUN_PREFIX "XXXXXX", absolute);
	free(absolute);
	if (!mkdtemp(run_directory))
		die(EXIT_FAILURE, "cannot make a directory in %s: %m", parent);

	atexit(remove_run_directory);
	set_variable("LWP_DIR", must_have(strdup(run_directory)));
}

static void pass_settings(const struct options *options)
{
	const uint32_t *period = options->config.period;

	set_variable(SETTINGS_VARIABLE,
		     format_string(SETTINGS_FORMAT, options->ring_size, options->config.mode,
				   period[1], period[2], period[3], period[4], period[5], period[6]));
}

/* The terminal has sent its signals to the command too. */
static void pass_on(int number, siginfo_t *info, void *context __attribute__((unused)))
{
	int saved_errno = errno;

	if (info->si_code != SI_KERNEL && child > 0)
		kill(child, number);
	errno = saved_errno;
}

static void take_signals(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action = { .sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaction(numbers[i], &action, NULL);
	signal(SIGPIPE, SIG_IGN);
}

/* The command gets the signal actions and mask that this program was given. */
static void launch(char **command)
{
	sighandler_t child_action = signal(SIGCHLD, SIG_DFL);
	sigset_t all, mask;
	int failure[2], error;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &mask);
	child = pipe2(failure, O_CLOEXEC) ?: fork();
	if (child < 0)
		die(EXIT_FAILURE, "cannot start a process: %m");

	if (!child) {
		signal(SIGCHLD, child_action);
		sigprocmask(SIG_SETMASK, &mask, NULL);
		execvp(command[0], command);
		_exit(write(failure[1], &errno, sizeof(int)) < 0);
	}

	take_signals();
	sigprocmask(SIG_SETMASK, &mask, NULL);
	close(failure[1]);
	if (read(failure[0], &error, sizeof(error)) == sizeof(error))
		die(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "%s: %s", command[0],
		    strerror(error));
	close(failure[0]);
}

int run_command(struct options *options)
{
	int status = 0, wait_flags = WNOHANG;
	bool ended;

	check_program(options->arguments[0]);
	try_config(options);
	choose_preload();
	make_run_directory(options->directory);
	pass_settings(options);
	gather_open_output();
	launch(options->arguments);
	gather_allow_many_files();

	do {
		ended = waitpid(child, &status, wait_flags);
		if (ended)
			child = 0;
		find_segments(NULL, run_directory, gather_add);
		gather_pass();
		if (!ended && !gather_wait())
			wait_flags = 0;
	} while (!ended);

	if (!gather_end())
		problem("no thread was profiled; " USE_PERF_RECORD, options->arguments[0]);
	return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
