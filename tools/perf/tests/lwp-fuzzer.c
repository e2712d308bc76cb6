// SPDX-License-Identifier: GPL-2.0
/*
 * A libFuzzer target for the LWP decoder. It is no part of perf:
 * tools/testing/selftests/lwp/perf/stress_fuzzer.sh builds and runs it.
 */

#include <stdio.h>
#include <stdlib.h>

#include "lwp-invariants.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const char *fault = lwp_decoding_fault(data, size);

	if (fault) {
		fprintf(stderr, "%s\n", fault);
		abort();
	}
	return 0;
}
