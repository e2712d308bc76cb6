// SPDX-License-Identifier: GPL-2.0
/* Listing and removing segments. */
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "collect.h"

/* Making a segment takes milliseconds. */
#define ABANDONED_SECONDS	60

static const struct format *listing_format;
static size_t removed, kept;

static struct lwp_segment *inspect(const char *path)
{
	struct lwp_segment *segment;
	int error = lwp_segment_open(&segment, path, LWP_INSPECT);

	if (error)
		problem("%s: %s", path, lwp_strerror(error));
	return segment;
}

static void list_one(const char *path)
{
	struct lwp_segment *segment = inspect(path);

	if (segment)
		print_listing(listing_format, path, lwp_segment_info(segment));
	lwp_segment_close(segment);
}

void list_segments(const struct options *options)
{
	listing_format = options->format;
	listing_format->begin(stdout);
	find_chosen(options, list_one);
	if (fflush(stdout) || ferror(stdout))
		problem("cannot write the list: %m");
}

static void remove_file(const char *path)
{
	char *copy, *directory;

	if (unlink(path)) {
		problem("cannot remove %s: %m", path);
		return;
	}
	removed++;

	/* This works for a run's last file. A live run has a segment that is kept. */
	copy = must_have(strdup(path));
	directory = dirname(copy);
	if (!strncmp(strrchr(directory, '/') ?: "", "/" RUN_PREFIX, strlen("/" RUN_PREFIX)))
		rmdir(directory);
	free(copy);
}

static void remove_if_stale(const char *path)
{
	struct lwp_segment *segment = inspect(path);

	if (!segment)
		return;

	if (lwp_segment_info(segment)->state == LWP_RUNNING || lwp_segment_process_lives(segment))
		kept++;
	else
		remove_file(path);
	lwp_segment_close(segment);
}

static void remove_if_abandoned(const char *path)
{
	struct stat status;

	if (!lstat(path, &status) && time(NULL) - status.st_mtime > ABANDONED_SECONDS)
		remove_file(path);
}

void clean_segments(const struct options *options)
{
	if (!*options->arguments)
		find_files(options->directory, "*" LWP_SEGMENT_SUFFIX LWP_UNFINISHED_SUFFIX,
			   remove_if_abandoned);
	find_chosen(options, remove_if_stale);
	printf("removed %zu, kept %zu of live processes\n", removed, kept);
}
