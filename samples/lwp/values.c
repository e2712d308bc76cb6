// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Value profiling with LWPVAL: which divisors would be worth a special case? */
#include <stdio.h>

#include <lwp/lwp.h>

#define TAG_DIVISOR	1
#define MAX_DIVISOR	16

static union lwp_cb_storage block;
static struct lwp_record ring[2048];

static unsigned int digit_sum(unsigned int number, unsigned int base)
{
	unsigned int sum = 0;

	lwp_value(TAG_DIVISOR, base, number);
	for (; number; number /= base)
		sum += number % base;
	return sum;
}

int main(void)
{
	static const unsigned int bases[] = { 10, 10, 16, 10, 10, 2, 10, 16, 10, 10 };
	struct lwp_config config = { .period[LWP_EVENT_VALUE] = 101 };
	unsigned int seen[MAX_DIVISOR + 1] = { 0 }, samples = 0, sum = 0;
	const struct lwp_record *record;
	struct lwp_iter iter;
	int error;

	error = lwp_cb_init(&block.cb, sizeof(block), ring, sizeof(ring), &config);
	if (!error)
		error = lwp_start(&block.cb);
	if (error)
		printf("not profiling: %s\n", lwp_strerror(error));

	for (unsigned int i = 0; i < 101000; i++)
		sum += digit_sum(i, bases[i % 10]);
	printf("sum %u\n", sum);

	lwp_iter_begin(&iter, &block.cb);
	for (; (record = lwp_iter_next(&iter)); samples++)
		seen[record->data1]++;
	lwp_iter_end(&iter);
	lwp_stop();

	for (unsigned int divisor = 0; divisor <= MAX_DIVISOR; divisor++) {
		if (seen[divisor])
			printf("divisor %u: %u%%\n", divisor, 100 * seen[divisor] / samples);
	}
	return 0;
}
