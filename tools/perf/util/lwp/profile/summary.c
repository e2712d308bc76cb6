// SPDX-License-Identifier: GPL-2.0
/* The costliest functions, for the terminal. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "report.h"
#include "tasks.h"

#define LWP_TOP_FUNCTIONS	20

static int by_self(const void *a, const void *b)
{
	const struct lwp_total *first = *(void * const *)a, *second = *(void * const *)b;

	if (first->self != second->self)
		return first->self < second->self ? 1 : -1;

	return first->rank < second->rank ? -1 : 1;
}

static void print_cost(const struct lwp_report *report, u64 cost, FILE *file)
{
	fprintf(file, "%'16" PRIu64 " %6.2f%%", cost, 100.0 * cost / report->instructions);
}

static void print_function(const struct lwp_report *report, const struct lwp_total *function,
			   FILE *file)
{
	const char *slash = strrchr(function->object, '/');

	print_cost(report, function->self, file);
	print_cost(report, function->inclusive, file);
	fprintf(file, " %'13" PRIu64 "  ", function->calls);
	lwp_put_text(function->name, "", file);
	fputs(" (", file);
	lwp_put_text(slash ? slash + 1 : function->object, "", file);
	fputs(")\n", file);
}

static void print_notes(const struct lwp_report *report, FILE *file)
{
	const struct lwp_profile *profile = report->profile;

	if (report->merged_entries)
		fprintf(file,
			"\nSome JIT code was named only after it ran. Where such a function has\n"
			"several entries, its calls and inclusive cost can be too high.\n");
	if (profile->ambiguous)
		fprintf(file,
			"\nSome JIT code changed before it could be read, and had several callers.\n"
			"Their inclusive costs can be off by up to %'" PRIu64 " instructions.\n",
			profile->ambiguous);
	if (profile->stack_switches)
		fprintf(file,
			"\nThe command switched stacks. Coroutines that wait in the same calls\n"
			"look alike, so the inclusive costs of their callers are estimates.\n");
	if (profile->lost)
		fprintf(file,
			"\nThe trace has gaps (%" PRIu64 " or more records), so the profile\n"
			"is incomplete. A program cannot be traced while it runs an LWP control\n"
			"block of its own, or while 'ulimit -l' leaves no memory for its ring.\n",
			profile->lost);
}

void lwp_report__print_summary(const struct lwp_report *report, FILE *file)
{
	size_t nr = report->functions.nr;
	struct lwp_total **top = lwp_must(memdup(report->functions.items, nr * sizeof(*top)));

	qsort(top, nr, sizeof(*top), by_self);

	fprintf(file, "\n%24s%24s%14s  %s\n", "self", "inclusive", "calls", "function");
	for (size_t i = 0; i < min_t(size_t, nr, LWP_TOP_FUNCTIONS) && top[i]->self; i++)
		print_function(report, top[i], file);
	if (report->unattributed) {
		print_cost(report, report->unattributed, file);
		fprintf(file, "%38s  %s\n", "", LWP_UNATTRIBUTED);
	}
	fprintf(file, "%'16" PRIu64 " instructions in all\n", report->instructions);

	print_notes(report, file);
	free(top);
}
