/* SPDX-License-Identifier: GPL-2.0 */
/* Assertions. A failed one prints a TAP comment and ends the process. */
#ifndef CHECK_H
#define CHECK_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

#define fail(format, ...) do {							\
	dprintf(STDERR_FILENO, "# %s:%d: " format "\n", __FILE__, __LINE__,	\
		##__VA_ARGS__);							\
	_exit(EXIT_FAILURE);							\
} while (0)

#define expect(condition) do {							\
	if (!(condition))							\
		fail("expected %s", #condition);				\
} while (0)

#define expect_between(value, low, high) do {					\
	long long value_ = (value), low_ = (low), high_ = (high);		\
										\
	if (value_ < low_ || value_ > high_)					\
		fail("%s is %lld (%#llx), expected %lld to %lld", #value,	\
		     value_, value_, low_, high_);				\
} while (0)

#define expect_near(value, middle, tolerance) do {				\
	long long middle_ = (middle), tolerance_ = (tolerance);			\
										\
	expect_between(value, middle_ - tolerance_, middle_ + tolerance_);	\
} while (0)

#define expect_eq(value, expected)	expect_near(value, expected, 0)
#define expect_at_least(value, low)	expect_between(value, low, __LONG_LONG_MAX__)

/* The result of a call that returns -1 and sets errno when it fails. */
#define must(call) ({								\
	typeof(call) result_ = (call);						\
										\
	if ((long)result_ == -1)						\
		fail("%s: %m", #call);						\
	result_;								\
})

#define expect_errno(call, error) do {						\
	int errno_ = (long)(call) == -1 ? errno : 0, error_ = (error);		\
										\
	if (errno_ != error_)							\
		fail("%s: %s, expected %s", #call, strerror(errno_),		\
		     strerror(error_));						\
} while (0)

#endif
