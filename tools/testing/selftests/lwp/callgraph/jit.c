// SPDX-License-Identifier: GPL-2.0
/* Scenes with code that is written at run time. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>

#include "scenes.h"

static unsigned char *code;

static void name_code(const char *name)
{
	char path[64];
	FILE *map;

	sprintf(path, "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	fprintf(map, "%lx 100 %s\r\n", (unsigned long)code, name);
	fclose(map);
}

/* Anonymous memory, unless @fd is a file's. */
static void map_code(int fd)
{
	code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
}

/* Four bytes of @filler, a loop of 2 * 50 instructions, and two more. */
static void write_code(const char *filler)
{
	static const char loop[] = "\xb8\x32\x00\x00\x00\xff\xc8\x75\xfc\xc3";

	memcpy(code, filler, 4);
	memcpy(code + 4, loop, sizeof(loop));
}

static KEEP void run_code(int times)
{
	while (times--)
		((void (*)(void))code)();
}

/* Beyond the room that perf first makes for a stack. */
static KEEP void run_deep(int depth)
{
	if (depth)
		run_deep(depth - 1);
	else
		run_code(5000);
	asm volatile("");
}

/* The second version has its branches where the first has: only the count tells them apart. */
void jit(void)
{
	map_code(-1);
	write_code("\x90\x90\x90\x90");
	name_code("compiled (version 1; hot)");
	run_deep(16);
	write_code("\x0f\x1f\x40\x00");
	run_deep(16);
}

/* It ends before a buffer fills, and names its code only then. Its memory has a file's name. */
void jit_named_late(void)
{
	map_code(open("/dev/zero", O_RDONLY));
	write_code("\x90\x90\x90\x90");
	run_code(3);
	name_code("late");
}

/* The code has two callers, and has changed by the time that the exit wakes perf. */
void jit_shared(void)
{
	map_code(-1);
	write_code("\x90\x90\x90\x90");
	name_code("shared");
	for (int i = 0; i < 10; i++) {
		((void (*)(void))code)();
		run_code(1);
	}
	write_code("\x0f\x1f\x40\x00");
}
