// SPDX-License-Identifier: GPL-2.0
/* main(): describes the CPU, then runs the cases of all topics or the named ones. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lwp.h"

#define CASE_SECONDS	60
#define EXIT_USAGE	2
#define EXIT_SKIP	4
#define REASON_SIZE	128

static struct test *tests, **last_test = &tests;
static char *skip_reason;	/* shared with the cases' processes */

void add_test(struct test *test)
{
	*last_test = test;
	last_test = &test->next;
}

static void vnote(const char *format, va_list args)
{
	printf("# ");
	vprintf(format, args);
	printf("\n");
}

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vnote(format, args);
	va_end(args);
}

void fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vnote(format, args);
	va_end(args);
	_exit(EXIT_FAILURE);
}

void skip(const char *reason)
{
	snprintf(skip_reason, REASON_SIZE, "%s", reason);
	_exit(EXIT_SKIP);
}

void require(uint32_t features, uint32_t caps)
{
	static const char * const feature_names[32] = {
		[1] = "no value samples", "no instruction event", "no branch event",
		"no cache miss event", "no core clock event", "no reference clock event",
		[29] = "no continuous mode", "no time stamps", "no threshold interrupt",
	};
	static const char * const cap_names[32] = {
		[5] = "no data addresses",
		[28] = "no prediction filter", "no IP filter", "no cache level filter",
		"no latency filter",
	};

	if (features & ~cpu.features)
		skip(feature_names[__builtin_ctz(features & ~cpu.features)]);
	if (caps & ~cpu.caps)
		skip(cap_names[__builtin_ctz(caps & ~cpu.caps)]);
}

void check_equal(const char *file, int line, const char *what, int64_t value, int64_t expected)
{
	if (value != expected)
		fail("%s:%d: %s is %" PRId64 " (%#" PRIx64 "), not %" PRId64 " (%#" PRIx64 ")",
		     file, line, what, value, value, expected, expected);
}

void check_range(const char *file, int line, const char *what, int64_t value,
		 int64_t low, int64_t high)
{
	if (low == high)
		check_equal(file, line, what, value, low);
	if (value < low || value > high)
		fail("%s:%d: %s is %" PRId64 ", %s %" PRId64, file, line, what, value,
		     value < low ? "below" : "above", value < low ? low : high);
}

long check_call(const char *file, int line, const char *what, long result)
{
	if (result < 0)
		fail("%s:%d: %s: %s", file, line, what, strerror(errno));
	return result;
}

pid_t spawn(void)
{
	pid_t pid = CHECK_CALL(fork());

	if (!pid)
		CHECK_CALL(prctl(PR_SET_PDEATHSIG, SIGKILL));
	return pid;
}

int wait_status(pid_t pid)
{
	int status;

	CHECK_CALL(waitpid(pid, &status, 0));
	return status;
}

static int run_isolated(const struct test *test, const void *row)
{
	pid_t pid = spawn();

	if (pid)
		return wait_status(pid);
	alarm(CASE_SECONDS);
	require(test->features, test->caps);
	test->run(row);
	_exit(EXIT_SUCCESS);
}

/* A topic is the name of a source file, less ".c". */
static int topic_length(const struct test *test)
{
	return strcspn(basename(test->file), ".");
}

/* Returns whether the case counts as a failure. */
static bool run_case(const struct test *test, size_t index, int number)
{
	const void *row = test->rows ? test->rows + index * test->row_size : NULL;
	int status = run_isolated(test, row);
	bool skipped = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIP;
	bool failed = status && !skipped;

	if (WIFSIGNALED(status))
		note("%s", WTERMSIG(status) == SIGALRM ? "Timed out" : strsignal(WTERMSIG(status)));
	printf("%sok %d - %.*s: %s", failed ? "not " : "", number,
	       topic_length(test), basename(test->file), test->title);
	if (row)
		printf(": %s", *(const char * const *)row);
	if (skipped)
		printf(" # SKIP %s", skip_reason);
	if (failed && test->unconfirmed)
		printf(" # TODO not promised by the manual");
	printf("\n");
	return failed && !test->unconfirmed;
}

static bool has_topic(const struct test *test, const char *topic)
{
	return !strncasecmp(basename(test->file), topic, topic_length(test)) &&
	       !topic[topic_length(test)];
}

static bool is_chosen(const struct test *test, char **topics)
{
	bool named = !*topics;

	while (*topics)
		named |= has_topic(test, *topics++);
	return named && test->without_lwp != cpu.available;
}

static void check_topic(const char *topic)
{
	const struct test *test;

	for (test = tests; test; test = test->next)
		if (has_topic(test, topic))
			return;

	fprintf(stderr, "error: no topic '%s'\nusage: %s [TOPIC...]\ntopics:",
		topic, program_invocation_short_name);
	for (test = tests; test; test = test->next)
		if (!test->next || strcmp(test->file, test->next->file))
			fprintf(stderr, " %.*s", topic_length(test), basename(test->file));
	fprintf(stderr, "\n");
	exit(EXIT_USAGE);
}

static void forbid_core_dumps(void)
{
	struct rlimit limit;

	CHECK_CALL(getrlimit(RLIMIT_CORE, &limit));
	limit.rlim_cur = 0;
	CHECK_CALL(setrlimit(RLIMIT_CORE, &limit));
}

int main(int argc, char **argv)
{
	const struct test *test;
	int number = 0, failures = 0;
	size_t planned = 0;

	for (int i = 1; i < argc; i++)
		check_topic(argv[i]);

	setlinebuf(stdout);
	forbid_core_dumps();
	skip_reason = map_shared(REASON_SIZE);
	printf("TAP version 13\n");
	probe_cpu();
	describe_cpu();

	for (test = tests; test; test = test->next)
		if (is_chosen(test, argv + 1))
			planned += test->nr_rows;
	printf("1..%zu\n", planned + !cpu.available);

	for (test = tests; test; test = test->next)
		for (size_t i = 0; is_chosen(test, argv + 1) && i < test->nr_rows; i++)
			failures += run_case(test, i, ++number);
	if (!cpu.available)
		printf("ok %d - everything that needs LWP # SKIP %s\n", ++number, cpu.supported ?
		       "the kernel has not set XCR0[62]" : "the processor has no LWP");

	note("%d of %d cases failed", failures, number);
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
