// SPDX-License-Identifier: GPL-2.0
/* Something to profile: sort random numbers, count the primes among them, hash them. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define COUNT		200000
#define LIMIT		1000000

#define separate	__attribute__((noipa))

static uint32_t numbers[COUNT];

static separate void fill_randomly(void)
{
	uint64_t state = 1;

	for (int i = 0; i < COUNT; i++) {
		state = state * 6364136223846793005ULL + 1;
		numbers[i] = (state >> 33) % LIMIT;
	}
}

static separate void sift_down(int root, int end)
{
	uint32_t value = numbers[root];

	for (int child; (child = 2 * root + 1) < end; root = child) {
		child += child + 1 < end && numbers[child + 1] > numbers[child];
		if (numbers[child] <= value)
			break;
		numbers[root] = numbers[child];
	}
	numbers[root] = value;
}

static separate void heap_sort(void)
{
	for (int root = COUNT / 2; root--;)
		sift_down(root, COUNT);

	for (int end = COUNT; --end;) {
		uint32_t largest = numbers[0];

		numbers[0] = numbers[end];
		numbers[end] = largest;
		sift_down(0, end);
	}
}

static separate bool is_prime(uint32_t number)
{
	for (uint32_t divisor = 2; divisor * divisor <= number; divisor++) {
		if (number % divisor == 0)
			return false;
	}
	return number > 1;
}

static separate int count_primes(void)
{
	int primes = 0;

	for (int i = 0; i < COUNT; i++)
		primes += is_prime(numbers[i]);
	return primes;
}

static separate uint32_t crc32(void)
{
	uint32_t crc = ~0U;

	for (int i = 0; i < COUNT; i++) {
		crc ^= numbers[i];
		for (int bit = 0; bit < 32; bit++)
			crc = (crc >> 1) ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return ~crc;
}

int main(void)
{
	fill_randomly();
	heap_sort();
	printf("%d numbers, %d of them prime, CRC %08x\n", COUNT, count_primes(), crc32());
	return 0;
}
