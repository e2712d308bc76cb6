// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* What the processor offers. */
#include "cpu.h"
#include "internal.h"

#define EXTENDED_FEATURES_LEAF	0x80000001
#define EXTENDED_FEATURE_LWP	(1U << 15)
#define CACHE_LINE		64
#define RECORDS_PER_RING_UNIT	32

#define ABILITIES (LWP_CAP_DATA_ADDRESS | LWP_CAP_BRANCH_PREDICTION | LWP_CAP_IP_FILTERING | \
		   LWP_CAP_CACHE_LEVELS | LWP_CAP_CACHE_LATENCY)

bool lwp_usable;

/* CPUID is slow under a hypervisor. Whoever races to fill these stores the same values. */
static struct lwp_leaf cached;
static bool is_cached;

static uint32_t bits(uint32_t word, unsigned int high, unsigned int low)
{
	return (word >> low) & ((2U << (high - low)) - 1);
}

/* The priority puts it before a statically linked program's own constructors. */
static __attribute__((constructor(101))) void detect(void)
{
	struct lwp_leaf leaf = { 0 };

	/* Some microcode removes LWP and this bit, but leaves LWP's own leaf as it was. */
	if (lwp_cpu_identify(EXTENDED_FEATURES_LEAF).ecx & EXTENDED_FEATURE_LWP)
		leaf = lwp_cpu_identify(LWP_CPUID_LEAF);

	store_release(&cached.eax, leaf.eax);
	store_release(&cached.ebx, leaf.ebx);
	store_release(&cached.ecx, leaf.ecx);
	store_release(&cached.edx, leaf.edx);
	store_release(&lwp_usable, leaf.eax & LWP_FEATURE_AVAILABLE);
	store_release(&is_cached, true);
}

int lwp_get_caps(struct lwp_caps *caps)
{
	uint32_t ebx, ecx, min_records;

	if (!load_acquire(&is_cached))
		detect();

	*caps = (struct lwp_caps) { 0 };
	if (!load_acquire(&lwp_usable))
		return load_acquire(&cached.edx) ? -LWP_EUNAVAILABLE : -LWP_EUNSUPPORTED;

	ebx = load_acquire(&cached.ebx);
	ecx = load_acquire(&cached.ecx);
	/* A ring keeps one slot free, so it needs two where the part sets no minimum. */
	min_records = bits(ecx, 23, 16) * RECORDS_PER_RING_UNIT ?: 2;

	caps->features = load_acquire(&cached.eax);
	caps->abilities = ecx & ABILITIES;
	caps->version = bits(ecx, 15, 9);
	caps->cb_size = bits(ebx, 7, 0) * sizeof(uint64_t);
	caps->cb_align = CACHE_LINE;
	caps->counters_offset = bits(ebx, 31, 24);
	caps->record_size = bits(ebx, 15, 8);
	caps->min_ring_size = min_records * caps->record_size;
	caps->max_latency = (1U << bits(ecx, 4, 0)) - 1;
	return 0;
}
