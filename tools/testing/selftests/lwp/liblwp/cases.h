/* SPDX-License-Identifier: GPL-2.0 */
/* Test cases that each run in a process and a segment directory of their own. */
#ifndef CASES_H
#define CASES_H

#include <lwp/segment.h>

#include "../driver_lib/check.h"

struct test_case {
	const char	*name;
	void		(*run)(void);
	bool		needs_lwp;	/* false: for a processor without it */
};

#define DEFINE_CASE(function, lwp)						\
	static void function(void);						\
	static const struct test_case *const function##_case			\
		__attribute__((used, section("cases"))) =			\
		&(const struct test_case) { #function, function, lwp };		\
	static void function(void)

#define CASE(function)			DEFINE_CASE(function, true)
#define CASE_WITHOUT_LWP(function)	DEFINE_CASE(function, false)

#define expect_ok(call) do {							\
	int error_ = (call);							\
										\
	if (error_ < 0)								\
		fail("%s: %s", #call, lwp_strerror(error_));			\
} while (0)

extern struct lwp_caps caps;

void skip_case(const char *reason) __attribute__((noreturn));

/* Seeded by $SEED. */
unsigned int random_below(unsigned int limit);

/* Returns a wait status. */
int wait_for(pid_t child);

/* What reads of one segment have delivered. Markers must carry rising numbers in data2. */
struct tally {
	struct lwp_segment	*segment;
	uint64_t		records;
	uint64_t		next;		/* one above the last marker's number */
	uint64_t		lost;
	uint64_t		time;
	unsigned int		mappings;
	char			damage[1024];
};

void tally_open(struct tally *tally, const char *path, enum lwp_access access);
int tally_read(struct tally *tally);
struct tally tally_file(const char *path);

#endif
