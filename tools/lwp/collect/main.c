// SPDX-License-Identifier: GPL-2.0
/* lwp-collect: reads liblwp's segments from outside their process. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect.h"

static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
	interrupted = number;
}

static void complain_of_none(const char *target, const char *directory)
{
	if (target && parse_pid(target))
		problem("process %d has no segments in %s", parse_pid(target), directory);
	else
		problem("there are no segments in %s", target ?: directory);
}

static void read_once(const struct options *options)
{
	char **target = options->arguments;

	do {
		if (!find_segments(*target, options->directory, gather_add))
			complain_of_none(*target, options->directory);
	} while (*target && *++target);

	gather_pass();
	gather_end();
}

/* Unlike kill(), this takes a zombie for dead. */
static bool process_lives(pid_t pid)
{
	struct pollfd end = { .fd = syscall(SYS_pidfd_open, pid, 0), .events = POLLIN };
	bool lives = end.fd >= 0 && !poll(&end, 1, 0);

	if (end.fd >= 0)
		close(end.fd);
	return lives;
}

static bool may_get_new_segments(char **targets)
{
	struct stat status;

	for (char **target = targets; *target; target++) {
		pid_t pid = parse_pid(*target);

		if (pid ? process_lives(pid) : !stat(*target, &status) && S_ISDIR(status.st_mode))
			return true;
	}
	return !*targets;
}

static void follow(const struct options *options)
{
	bool more, last;

	signal(SIGINT, interrupt);
	signal(SIGTERM, interrupt);
	signal(SIGHUP, interrupt);
	gather_allow_many_files();

	/* The reasons to stop are noted first, so that one whole pass comes after them. */
	do {
		last = interrupted;
		more = may_get_new_segments(options->arguments);
		find_chosen(options, gather_add);
		more |= gather_pass();
	} while (more && !last && gather_wait());

	if (!gather_end() && !had_problem)
		complain_of_none(*options->arguments, options->directory);
}

int main(int argc, char **argv)
{
	static struct options options;
	int status = 0;

	parse_options(&options, argc, argv);
	gather_init(&options);

	switch (options.action) {
	case READ:
		read_once(&options);
		break;
	case FOLLOW:
		follow(&options);
		break;
	case LIST:
		list_segments(&options);
		break;
	case CLEAN:
		clean_segments(&options);
		break;
	case RUN:
		status = run_command(&options);
		break;
	}
	return status ?: had_problem;
}
