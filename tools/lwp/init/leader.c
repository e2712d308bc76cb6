// SPDX-License-Identifier: GPL-2.0
/*
 * The command's parent, which leads its session as a shell would. Job control
 * does not work for a child of init.
 */
#include <grp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "init.h"
#include "util.h"

/* The default of fs.nr_open. */
#define NR_OPEN_MAX	(1024 * 1024)

static void report(int fd, struct report report)
{
	MUST(write(fd, &report, sizeof(report)));
}

/* Returns the command's number for its terminal, or -1. */
static int terminal_fd(const struct job *job)
{
	for (int i = 0; i < job->nr_streams; i++) {
		if (job->streams[i].kind == STREAM_TERMINAL)
			return job->streams[i].fd;
	}
	return -1;
}

static void inherit_signals(const struct job *job)
{
	for (int number = 1; number < NSIG; number++) {
		if (sigismember(&job->ignored_signals, number) == 1)
			signal(number, SIG_IGN);
	}
	sigprocmask(SIG_SETMASK, &job->blocked_signals, NULL);
}

static void become_user(const struct job *job)
{
	/* A limit beyond what this kernel allows stays at its default. */
	for (int resource = 0; resource < RLIM_NLIMITS; resource++)
		setrlimit(resource, &job->limits[resource]);
	umask(job->umask);
	MUST(setgroups(job->nr_groups, job->groups));
	MUST(setgid(job->gid));
	MUST(setuid(job->uid));
}

static void __attribute__((noreturn)) execute(const struct command *command)
{
	const struct job *job = command->job;
	int error;

	MUST(setpgid(0, 0));
	streams_install(job);
	if (terminal_fd(job) >= 0)
		tcsetpgrp(terminal_fd(job), getpid());

	if (chdir(command->directory))
		die("cannot enter %s in the guest: %m", command->directory);
	become_user(job);
	inherit_signals(job);

	environ = command->variables;
	execvp(command->arguments[0], command->arguments);
	error = errno;
	if (error == ENOENT && !strchr(command->arguments[0], '/'))
		complain("%s: command not found", command->arguments[0]);
	else
		complain("%s: %m", command->arguments[0]);
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

void leader_run(const struct command *command, int report_fd)
{
	const struct job *job = command->job;
	struct rlimit files = { NR_OPEN_MAX, NR_OPEN_MAX };
	int status;
	pid_t pid;

	MUST(setsid());
	set_scheduling(SCHED_OTHER, 0);
	terminal_control();
	streams_close_others(job, report_fd);
	/* The host's descriptors may have high numbers. */
	MUST(setrlimit(RLIMIT_NOFILE, &files));

	pid = MUST(fork());
	if (!pid)
		execute(command);
	/* Here too, so that the group exists by the time that init signals it. */
	setpgid(pid, pid);
	streams_release(job);
	report(report_fd, (struct report){ REPORT_STARTED, .value = pid });

	/* SIGSTOP is left to whoever sent it: only Ctrl-Z suspends the whole machine. */
	while (MUST(waitpid(pid, &status, WUNTRACED)) && WIFSTOPPED(status)) {
		if (WSTOPSIG(status) == SIGTSTP)
			report(report_fd, (struct report){ .event = REPORT_STOPPED });
	}

	report(report_fd, (struct report){ REPORT_EXITED, .value = status });
	_exit(0);
}
