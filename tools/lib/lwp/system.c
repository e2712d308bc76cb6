// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Clocks, small files and the segment directory. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <lwp/segment.h>

#include "system.h"

#define NS_PER_SECOND	1000000000ULL

uint64_t lwp_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

ssize_t lwp_read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length;

	if (fd < 0)
		return -errno;

	length = read(fd, text, size - 1);
	if (length < 0)
		length = -errno;
	else
		text[length] = '\0';
	close(fd);
	return length;
}

uint64_t lwp_process_start(pid_t pid)
{
	char path[32], text[512], state, *after_name;
	unsigned int threads;
	uint64_t start;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	if (lwp_read_text(path, text, sizeof(text)) <= 0)
		return 0;

	after_name = strrchr(text, ')');
	if (!after_name ||
	    sscanf(after_name, ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %u %*s %" SCNu64,
		   &state, &threads, &start) != 3)
		return 0;

	/* A first thread that left before the others is a zombie too. */
	return state == 'Z' && threads == 1 ? 0 : start;
}

int lwp_directory(char *path, size_t size)
{
	const char *chosen = secure_getenv("LWP_DIR");
	size_t length;

	if (chosen && *chosen)
		length = snprintf(path, size, "%s", chosen);
	else
		length = snprintf(path, size, "/dev/shm/lwp-%u", geteuid());
	if (length >= size)
		return -ENAMETOOLONG;

	/* With a slash at its end, lstat() would follow a link. */
	while (length > 1 && path[length - 1] == '/')
		path[--length] = '\0';
	return 0;
}

int lwp_prepare_directory(const char *path)
{
	struct stat status;

	if ((mkdir(path, 0700) && errno != EEXIST) || lstat(path, &status))
		return -errno;
	if (!S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode))
		return -ENOTDIR;
	if (S_ISLNK(status.st_mode) || status.st_uid != geteuid() ||
	    (status.st_mode & 0022))
		return -LWP_EDIRECTORY;
	return 0;
}
