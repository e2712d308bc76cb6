/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the stress program. chaos.c says how they fit together. */
#ifndef CHAOS_H
#define CHAOS_H

#include <stdatomic.h>

#include "harness.h"

/* chance.c: each thread has its own sequence. */
void seed_chance(u64 seed);
u64 any_bits(void);
u64 below(u64 limit);
/* Up to @bits long, with each length as likely as any other. */
u64 any_size(unsigned int bits);
void nap(unsigned int max_us);

#define one_in(n)	(!below(n))
#define any_of(array)	((array)[below(ARRAY_SIZE(array))])

/* What happened, to show that a run without findings has done something. */
enum deed {
	OPENED,
	REFUSED,
	IOCTLS,
	MAPPED,
	VICTIMS,
	TRACED,
	RINGS_ATTACKED,
	DELIVERED,
	LOST,
	NR_DEEDS
};

extern atomic_ulong *deeds;
extern int nr_cpus;

/* attrs.c */
void learn_pmu(void);
u64 any_period(void);
/* Mostly of the lwp PMU, and mostly valid. */
struct perf_event_attr any_attr(void);

/* tasks.c */

/* What a family of tasks has done. The rounds are a lower bound, as it can be killed. */
struct tally {
	atomic_ulong tasks;
	atomic_ulong rounds;
};

/* These do not return. A victim also runs vandalise(), and reports to the pipe @news. */
void live_decently(struct tally *tally);
void live_as_victim(int news);
void tell(enum deed deed);
void move_anywhere(pid_t tid);
/* Stops @tid, looks at it and steps it. Returns whether it could. */
bool trace(pid_t tid);
void reap_all(void);

struct news {
	pid_t tid;
	enum deed deed;
};

/* vandal.c */
void vandalise(void);

/* One round of each role. Each has a process of its own, and ends it to report a failure. */
void meddler(void);
void bystander(void);
void accountant(void);

#endif
