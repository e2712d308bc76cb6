// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "check.h"
#include "event.h"

const char *pmu_file(const char *directory, const char *name)
{
	static char line[128];
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), PMU_DIRECTORY "/%s/%s", directory, name);
	file = fopen(path, "r");
	if (!file)
		return NULL;
	if (!fgets(line, sizeof(line), file))
		fail("%s is empty", path);
	fclose(file);
	line[strcspn(line, "\n")] = '\0';
	return line;
}

static const char *existing_pmu_file(const char *directory, const char *name)
{
	const char *line = pmu_file(directory, name);

	if (!line)
		fail("the lwp PMU has no %s/%s", directory, name);
	return line;
}

bool has_event(const char *name)
{
	return pmu_file("events", name);
}

u64 capability(const char *name)
{
	return strtoull(existing_pmu_file("caps", name), NULL, 0);
}

u64 term_mask(const char *name)
{
	char *bits = strchr(existing_pmu_file("format", name), ':');
	unsigned long low, high;

	expect(bits);
	low = strtoul(bits + 1, &bits, 10);
	high = *bits == '-' ? strtoul(bits + 1, NULL, 10) : low;
	return (~0ULL >> (63 - high)) & (~0ULL << low);
}

static void set_term(struct perf_event_attr *attr, const char *name, u64 value)
{
	const char *format = existing_pmu_file("format", name);
	__u64 *word = &attr->config;
	u64 mask;

	if (!strncmp(format, "config1:", 8))
		word = &attr->config1;
	if (!strncmp(format, "config2:", 8))
		word = &attr->config2;

	mask = term_mask(name);
	if (value > mask >> __builtin_ctzll(mask))
		fail("%s cannot hold %llu", name, (unsigned long long)value);
	*word = (*word & ~mask) | value << __builtin_ctzll(mask);
}

static void set_terms(struct perf_event_attr *attr, const char *terms)
{
	char *copy = strdup(terms), *rest = copy;

	while (rest) {
		char *text = strsep(&rest, ",");
		const char *name = strsep(&text, "=");
		u64 value = text ? strtoull(text, NULL, 0) : 1;

		if (!strcmp(name, "period"))
			attr->sample_period = value;
		else if (has_event(name))
			set_terms(attr, pmu_file("events", name));
		else
			set_term(attr, name, value);
	}
	free(copy);
}

struct perf_event_attr generic_attr(u32 type, u64 config)
{
	return (struct perf_event_attr) {
		.size = sizeof(struct perf_event_attr),
		.type = type,
		.config = config,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			       PERF_FORMAT_LOST,
	};
}

struct perf_event_attr lwp_attr(const char *format, ...)
{
	struct perf_event_attr attr = generic_attr(atoi(existing_pmu_file(".", "type")), 0);
	char terms[256];
	va_list args;

	va_start(args, format);
	vsnprintf(terms, sizeof(terms), format, args);
	va_end(args);

	set_terms(&attr, terms);
	if (attr.sample_period)
		attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				   PERF_SAMPLE_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
	return attr;
}

int try_open(struct perf_event_attr attr, pid_t pid, int cpu, int leader)
{
	return syscall(SYS_perf_event_open, &attr, pid, cpu, leader, 0);
}

int open_on(struct perf_event_attr attr, pid_t pid)
{
	return must(try_open(attr, pid, -1, -1));
}

struct reading read_event(int fd)
{
	struct reading reading;

	expect_eq(must(read(fd, &reading, sizeof(reading))), sizeof(reading));
	return reading;
}

u64 read_count(int fd)
{
	return read_event(fd).count;
}
