/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A subject is a process that profiles a known loop with its own control block
 * while a test disturbs it. At the end it accounts for every event.
 */
#ifndef SUBJECT_H
#define SUBJECT_H

#define VECTOR_BYTES		(16 * 32)

/* Offsets in struct subject */
#define SUBJECT_ROUNDS		0
#define SUBJECT_STOP		8
#define SUBJECT_SIGNALS		16
#define SUBJECT_VECTORS_IN	24
#define SUBJECT_VECTORS_OUT	(SUBJECT_VECTORS_IN + VECTOR_BYTES)

#include "workload.h"

#ifndef __ASSEMBLER__

#include <signal.h>

#define SUBJECT_SIGNAL		SIGUSR1

/* Shared with the test */
struct subject {
	_Atomic uint64_t rounds;
	_Atomic uint64_t stop;
	_Atomic uint64_t signals;
	uint8_t vectors_in[VECTOR_BYTES];
	uint8_t vectors_out[VECTOR_BYTES];
	uint32_t cores;		/* bit n: it found a record with CoreId n */
	pid_t pid;
};

struct subject *start_subject(int cpu_number);
void await_records(const struct subject *subject);
void finish_subject(struct subject *subject);
int second_cpu(void);

#endif
#endif
