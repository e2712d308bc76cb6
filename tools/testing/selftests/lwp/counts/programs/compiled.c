// SPDX-License-Identifier: GPL-2.0
/* A compiler's choice of instructions: sorts pseudo-random numbers through a callback. */
#include <asm/unistd.h>

#define LENGTH 40

static unsigned int numbers[LENGTH];

static int ascending(unsigned int a, unsigned int b)
{
	return a % 1000 < b % 1000;
}

static __attribute__((noipa)) void sort(unsigned int *first, unsigned int *end,
					int (*before)(unsigned int, unsigned int))
{
	unsigned int *split = first;

	if (end - first < 2)
		return;
	for (unsigned int *next = first; next < end; next++) {
		unsigned int number = *next;

		if (next == end - 1 || before(number, end[-1])) {
			*next = *split;
			*split++ = number;
		}
	}
	sort(first, split - 1, before);
	sort(split, end, before);
}

void _start(void)
{
	for (int i = 1; i < LENGTH; i++)
		numbers[i] = numbers[i - 1] * 1103515245 + 12345;
	sort(numbers, numbers + LENGTH, ascending);

#ifdef __x86_64__
	asm volatile("syscall" : : "a" (__NR_exit), "D" (0));
#else
	asm volatile("int $0x80" : : "a" (__NR_exit), "b" (0));
#endif
}
