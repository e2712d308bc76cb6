/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel, the recording side and the decoding side agree on. */
#ifndef __PERF_LWP_ABI_H
#define __PERF_LWP_ABI_H

/* By its path, since perf reads LWP recordings on every architecture. */
#include "../../../../arch/x86/include/uapi/asm/lwp.h"

#define LWP_PMU_NAME	"lwp"

/* The words of PERF_RECORD_AUXTRACE_INFO. New ones go at the end. */
enum {
	LWP_INFO_PMU_TYPE,
	LWP_INFO_FLAGS,
	LWP_INFO_WORDS,
};

#define LWP_INFO_SNAPSHOTS		_BITUL(0)
/* A branch event had an address filter, which its attr does not show. */
#define LWP_INFO_FILTERED_BRANCHES	_BITUL(1)

/* The fields of a sample that a frame and a record can supply. */
#define LWP_AUX_SAMPLE_TYPES							\
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |		\
	 PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |			\
	 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |		\
	 PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT_TYPE |	\
	 PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)

#endif /* __PERF_LWP_ABI_H */
