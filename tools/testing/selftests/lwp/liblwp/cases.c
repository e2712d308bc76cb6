// SPDX-License-Identifier: GPL-2.0
/* usage: PROGRAM [with|without] [CASE] */
#include <sys/wait.h>

#include "cases.h"

#define EXIT_SKIPPED	4

extern const struct test_case *const __start_cases[], *const __stop_cases[];

struct lwp_caps caps;

void skip_case(const char *reason)
{
	dprintf(STDOUT_FILENO, "# %s\n", reason);
	_exit(EXIT_SKIPPED);
}

unsigned int random_below(unsigned int limit)
{
	return random() % limit;
}

int wait_for(pid_t child)
{
	int status;

	must(waitpid(child, &status, 0));
	return status;
}

static void count_record(void *context, const struct lwp_record *record, uint64_t time)
{
	struct tally *tally = context;

	expect(time >= tally->time);
	tally->time = time;
	tally->records++;
	if (record->id == LWP_EVENT_MARKER) {
		expect_at_least(record->data2, tally->next);
		tally->next = record->data2 + 1;
	}
}

static void count_mapping(void *context, const struct lwp_mapping *mapping)
{
	expect(mapping->start < mapping->end);
	((struct tally *)context)->mappings++;
}

static void count_lost(void *context, uint64_t records, uint64_t time __attribute__((unused)))
{
	((struct tally *)context)->lost += records;
}

static void note_damage(void *context, const char *message)
{
	struct tally *tally = context;
	size_t used = strlen(tally->damage);

	snprintf(tally->damage + used, sizeof(tally->damage) - used, "%s. ", message);
}

void tally_open(struct tally *tally, const char *path, enum lwp_access access)
{
	*tally = (struct tally) { 0 };
	expect_ok(lwp_segment_open(&tally->segment, path, access));
}

int tally_read(struct tally *tally)
{
	static const struct lwp_visitor visitor = {
		count_record, count_mapping, count_lost, note_damage
	};
	uint64_t before = tally->records;
	int records = lwp_segment_read(tally->segment, &visitor, tally);

	expect_eq(records, tally->records - before);
	return records;
}

struct tally tally_file(const char *path)
{
	struct tally tally;

	tally_open(&tally, path, LWP_PEEK);
	tally_read(&tally);
	lwp_segment_close(tally.segment);
	return tally;
}

static bool run_case(const struct test_case *test)
{
	char directory[4096];
	pid_t child;
	int status;

	child = must(fork());
	if (!child) {
		snprintf(directory, sizeof(directory), "%s/%s-%d", getenv("TMPDIR") ?: "/tmp",
			 test->name, getpid());
		setenv("LWP_DIR", directory, 1);
		srandom(atoi(getenv("SEED") ?: "1"));
		test->run();
		exit(EXIT_SUCCESS);
	}

	status = wait_for(child);
	if (status == W_EXITCODE(EXIT_SKIPPED, 0)) {
		dprintf(STDOUT_FILENO, "ok - %s # SKIP see above\n", test->name);
		return true;
	}
	if (WIFSIGNALED(status))
		dprintf(STDOUT_FILENO, "# %s\n", strsignal(WTERMSIG(status)));
	dprintf(STDOUT_FILENO, "%s - %s\n", status ? "not ok" : "ok", test->name);
	return !status;
}

int main(int argc, char **argv)
{
	bool with_lwp = argc < 2 || !strcmp(argv[1], "with"), passed = true;
	unsigned int count = 0;

	lwp_get_caps(&caps);
	for (const struct test_case *const *test = __start_cases; test < __stop_cases; test++) {
		if ((*test)->needs_lwp != with_lwp || (argc > 2 && strcmp(argv[2], (*test)->name)))
			continue;
		passed &= run_case(*test);
		count++;
	}
	dprintf(STDOUT_FILENO, "1..%u\n", count);
	return !passed;
}
