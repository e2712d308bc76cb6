// SPDX-License-Identifier: GPL-2.0
/*
 * usage: relay_NAME [PROGRAM]
 * Works, then execs PROGRAM at once. Built twice, with different names at the same addresses.
 */
#include "check.h"
#include "work.h"

work_t FUNCTION;

int main(int argc, char **argv)
{
	unsigned long rounds = argc > 1 ? 10000 : 30000;

	dprintf(STDOUT_FILENO, "%d work_%s %lu\n", getpid(), strrchr(argv[0], '_') + 1,
		rounds * ROUND);
	FUNCTION(rounds);
	if (argc > 1)
		must(execv(argv[1], argv + 1));
	return EXIT_SUCCESS;
}
