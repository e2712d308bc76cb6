/* SPDX-License-Identifier: GPL-2.0 */
/* Test cases that print TAP. Each runs in a process of its own. */
#ifndef HARNESS_H
#define HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define ATTRIBUTE(...)		__attribute__((__VA_ARGS__))
#define PAGE			4096

struct test {
	const char *file;
	const char *title;
	void (*run)(const void *row);
	const void *rows;	/* each starts with its name, a string */
	size_t row_size;
	size_t nr_rows;
	struct test *next;

	/* What TEST() and TEST_EACH() take after the title */
	uint32_t features;	/* skip unless all of these are available */
	uint32_t caps;		/* likewise, for CPUID 8000_001C ECX */
	bool without_lwp;	/* run if, and only if, LWP is unavailable */
	bool unconfirmed;	/* AMD's manual does not promise it */
};

void add_test(struct test *test);

#define ADD_TEST(id, ...)						\
	static ATTRIBUTE(constructor) void id##_add(void)		\
	{								\
		static struct test test = {				\
			.file = __FILE__, .run = id##_run, __VA_ARGS__	\
		};							\
									\
		add_test(&test);					\
	}

#define TEST(id, ...)							\
	static void id(void);						\
	static void id##_run(const void *row ATTRIBUTE(unused))		\
	{								\
		id();							\
	}								\
	ADD_TEST(id, .nr_rows = 1, .title = __VA_ARGS__)		\
	static void id(void)

/* One case for each element of @table, which the body sees as "row". */
#define TEST_EACH(id, table, ...)					\
	static void id(typeof(&(table)[0]) row);			\
	static void id##_run(const void *row)				\
	{								\
		id(row);						\
	}								\
	ADD_TEST(id, .rows = (table), .row_size = sizeof(*(table)),	\
		 .nr_rows = ARRAY_SIZE(table), .title = __VA_ARGS__)	\
	static void id(typeof(&(table)[0]) row)

/* A check that fails ends its case. */
#define CHECK(condition) \
	check_range(__FILE__, __LINE__, #condition, !!(condition), 1, 1)
#define CHECK_EQ(value, expected) \
	check_equal(__FILE__, __LINE__, #value, value, expected)
#define CHECK_RANGE(value, low, high) \
	check_range(__FILE__, __LINE__, #value, value, low, high)
#define CHECK_MIN(value, low)	CHECK_RANGE(value, low, INT64_MAX)
/* For calls that return a negative number and set errno. Yields the result. */
#define CHECK_CALL(call)	check_call(__FILE__, __LINE__, #call, call)

void check_equal(const char *file, int line, const char *what, int64_t value, int64_t expected);
void check_range(const char *file, int line, const char *what, int64_t value,
		 int64_t low, int64_t high);
long check_call(const char *file, int line, const char *what, long result);

ATTRIBUTE(format(printf, 1, 2)) void note(const char *format, ...);
ATTRIBUTE(format(printf, 1, 2), noreturn) void fail(const char *format, ...);
ATTRIBUTE(noreturn) void skip(const char *reason);
void require(uint32_t features, uint32_t caps);

/* fork(), but the child does not outlive its parent. */
pid_t spawn(void);
int wait_status(pid_t pid);

#endif
