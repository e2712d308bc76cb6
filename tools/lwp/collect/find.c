// SPDX-License-Identifier: GPL-2.0
/* From a process id, file or directory to the paths of segments. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "collect.h"

#define MAX_PID_DIGITS	9

/* Returns 0 for anything else. A file whose name is a number is written ./NUMBER. */
pid_t parse_pid(const char *text)
{
	size_t digits = strspn(text, "0123456789");

	return digits <= MAX_PID_DIGITS && !text[digits + strspn(text + digits, " \r\n")] ?
	       atoi(text) : 0;
}

/* A run that was killed leaves its segments in a directory of its own. */
static size_t scan(const char *directory, const char *pattern, bool descend,
		   void (*found)(const char *path))
{
	struct dirent **entries;
	int count = scandir(directory, &entries, NULL, versionsort);
	size_t total = 0;

	if (count < 0) {
		if (errno != ENOENT)
			die(EXIT_FAILURE, "%s: %m", directory);
		return 0;
	}

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		char *path = format_string("%s/%s", directory, name);

		if (!fnmatch(pattern, name, 0)) {
			found(path);
			total++;
		} else if (descend && entries[i]->d_type == DT_DIR &&
			   !fnmatch(RUN_PREFIX "*", name, 0)) {
			total += scan(path, pattern, false, found);
		}
		free(path);
		free(entries[i]);
	}
	free(entries);
	return total;
}

size_t find_files(const char *directory, const char *pattern, void (*found)(const char *path))
{
	return scan(directory, pattern, true, found);
}

/* A @target of NULL means all of @directory. Returns how many there are. */
size_t find_segments(const char *target, const char *directory, void (*found)(const char *path))
{
	struct stat status;
	char pattern[32];

	if (target && parse_pid(target)) {
		snprintf(pattern, sizeof(pattern), "%d-*" LWP_SEGMENT_SUFFIX, parse_pid(target));
		return find_files(directory, pattern, found);
	}
	if (!target || (!stat(target, &status) && S_ISDIR(status.st_mode)))
		return find_files(target ?: directory, "*" LWP_SEGMENT_SUFFIX, found);

	found(target);
	return 1;
}

/* Finds what the command line names. */
size_t find_chosen(const struct options *options, void (*found)(const char *path))
{
	size_t total = 0;

	if (!*options->arguments)
		return find_segments(NULL, options->directory, found);

	for (char **target = options->arguments; *target; target++)
		total += find_segments(*target, options->directory, found);
	return total;
}
