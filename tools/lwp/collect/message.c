// SPDX-License-Identifier: GPL-2.0
/* Messages, and allocation that cannot fail. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

#include "collect.h"

bool had_problem;

static void say(const char *format, va_list arguments)
{
	char text[8192];

	vsnprintf(text, sizeof(text), format, arguments);
	fprintf(stderr, "lwp-collect: %s\n", text);
}

void note(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
}

void die(int status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
	exit(status);
}

void *must_have(void *allocated)
{
	if (!allocated)
		die(EXIT_FAILURE, "out of memory");
	return allocated;
}

char *format_string(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return must_have(text);
}
