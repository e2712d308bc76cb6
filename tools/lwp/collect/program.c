// SPDX-License-Identifier: GPL-2.0
/* Telling beforehand whether a program will load the preloaded library. */
#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect.h"

#define DEFAULT_PATH	"/bin:/usr/bin"

/* Finds it as execvp() will. */
static int open_program(const char *name)
{
	char *list, *rest;
	struct stat status;
	int fd = -1;

	if (strchr(name, '/'))
		return open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	list = must_have(strdup(getenv("PATH") ?: DEFAULT_PATH));
	for (rest = list; rest;) {
		const char *directory = strsep(&rest, ":");
		char *path = format_string("%s/%s", *directory ? directory : ".", name);

		if (!access(path, X_OK) && !stat(path, &status) && S_ISREG(status.st_mode)) {
			fd = open(path, O_RDONLY | O_CLOEXEC);
			rest = NULL;
		}
		free(path);
	}
	free(list);
	return fd;
}

static bool has_interpreter(int fd, const Elf64_Ehdr *elf)
{
	Elf64_Phdr part;

	for (unsigned int i = 0; i < elf->e_phnum; i++) {
		if (pread(fd, &part, sizeof(part), elf->e_phoff + i * sizeof(part)) == sizeof(part) &&
		    part.p_type == PT_INTERP)
			return true;
	}
	return false;
}

/* A script, or a file that cannot be read, is left for the run to judge. */
static const char *find_obstacle(int fd)
{
	struct stat status;
	Elf64_Ehdr elf;

	if (pread(fd, &elf, sizeof(elf), 0) != sizeof(elf) || fstat(fd, &status) ||
	    memcmp(elf.e_ident, ELFMAG, SELFMAG))
		return NULL;
	if (elf.e_ident[EI_CLASS] != ELFCLASS64 || elf.e_machine != EM_X86_64)
		return "is not a 64-bit x86 program";
	if (!has_interpreter(fd, &elf))
		return "is statically linked";
	if (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
	    ((status.st_mode & S_ISGID) && status.st_gid != getgid()))
		return "is set-user-ID or set-group-ID";
	return NULL;
}

void check_program(const char *name)
{
	int fd = open_program(name);
	const char *obstacle;

	if (fd < 0)
		return;

	obstacle = find_obstacle(fd);
	close(fd);
	if (obstacle)
		die(EXIT_FAILURE, "%s %s, so it takes no preloaded library; " USE_PERF_RECORD,
		    name, obstacle, name);
}
