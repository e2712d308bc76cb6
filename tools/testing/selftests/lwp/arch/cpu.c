// SPDX-License-Identifier: GPL-2.0
/* What CPUID and the operating system say about the processor. */
#include <cpuid.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "lwp.h"

struct cpu cpu;
static cpu_set_t allowed_cpus;

/* All zero if the processor has no such leaf. */
struct leaf read_cpuid(uint32_t leaf, uint32_t subleaf)
{
	struct leaf result = {};

	__get_cpuid_count(leaf, subleaf, &result.eax, &result.ebx, &result.ecx, &result.edx);
	return result;
}

uint64_t read_xcr0(void)
{
	uint32_t low = 0, high = 0;

	if (read_cpuid(1, 0).ecx & bit_OSXSAVE)
		asm volatile("xgetbv" : "=a" (low), "=d" (high) : "c" (0));
	return (uint64_t)high << 32 | low;
}

void probe_cpu(void)
{
	struct leaf lwp = read_cpuid(LWP_LEAF, 0);

	CHECK_CALL(sched_getaffinity(0, sizeof(allowed_cpus), &allowed_cpus));
	cpu = (struct cpu) {
		.supported = read_cpuid(0x80000001, 0).ecx & bit_LWP,
		.available = read_xcr0() & XSTATE_LWP,
		.features = lwp.eax & ~F_AVAIL,
		.caps = lwp.ecx,
		.block_size = (lwp.ebx & 0xff) * 8,
		.record_size = lwp.ebx >> 8 & 0xff,
		.max_event = lwp.ebx >> 16 & 0xff,
		.event_offset = lwp.ebx >> 24,
		.latency_bits = lwp.ecx & 0x1f,
		.latency_rounding = lwp.ecx >> 6 & 7,
		.version = lwp.ecx >> 9 & 0x7f,
		.min_records = (lwp.ecx >> 16 & 0xff) * 32,
		.image_offset = read_cpuid(XSAVE_LEAF, 62).ebx,
	};
}

/* The rest of the first line of @path that starts with @label, or NULL. */
static char *find_line(const char *path, const char *label)
{
	static char *line;
	static size_t size;
	FILE *file = fopen(path, "r");
	char *rest = NULL;

	if (!file)
		return NULL;
	while (!rest && getline(&line, &size, file) > 0) {
		char *start = line + strspn(line, " ");

		if (!strncmp(start, label, strlen(label)))
			rest = start + strlen(label);
	}
	fclose(file);
	if (rest)
		rest[strcspn(rest, "\n")] = '\0';
	return rest;
}

void describe_cpu(void)
{
	static const char * const labels[] = { "vendor_id", "model name", "microcode" };
	static const uint32_t leaves[][2] = {
		{ 1 }, { XSAVE_LEAF, 0 }, { XSAVE_LEAF, 1 }, { XSAVE_LEAF, 62 },
		{ 0x80000001 }, { 0x80000008 }, { LWP_LEAF },
	};
	struct utsname system;

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		const char *value = find_line("/proc/cpuinfo", labels[i]);

		note("%s: %s", labels[i], value ? value + strspn(value, "\t: ") : "unknown");
	}
	CHECK_CALL(uname(&system));
	note("kernel: %s, CPUs: %d", system.release, CPU_COUNT(&allowed_cpus));
	for (size_t i = 0; i < ARRAY_SIZE(leaves); i++) {
		struct leaf leaf = read_cpuid(leaves[i][0], leaves[i][1]);

		note("CPUID %08X.%02u: %08X %08X %08X %08X", leaves[i][0], leaves[i][1],
		     leaf.eax, leaf.ebx, leaf.ecx, leaf.edx);
	}
	/* Some microcode takes LWP away from every other core only. */
	on_each_cpu(number)
		note("CPU %d: LWP bit %d, XCR0 %016" PRIX64, number,
		     !!(read_cpuid(0x80000001, 0).ecx & bit_LWP), read_xcr0());
	CHECK_CALL(sched_setaffinity(0, sizeof(allowed_cpus), &allowed_cpus));
}

void move_to_cpu(pid_t pid, int number)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(number, &set);
	CHECK_CALL(sched_setaffinity(pid, sizeof(set), &set));
}

/* The first allowed CPU above @number, or -1. */
int next_cpu(int number)
{
	while (++number < CPU_SETSIZE)
		if (CPU_ISSET(number, &allowed_cpus))
			return number;
	return -1;
}

/* The total over all CPUs. Skips the case if the kernel does not tell. */
long threshold_interrupts(void)
{
	char *end = find_line("/proc/interrupts", "LWP:"), *start;
	long total = 0;

	if (!end)
		skip("/proc/interrupts has no LWP row");
	do {
		start = end;
		total += strtol(start, &end, 10);
	} while (end != start);
	return total;
}
