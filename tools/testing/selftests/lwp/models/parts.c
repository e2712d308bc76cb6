// SPDX-License-Identifier: GPL-2.0
/* What each model says in CPUID, and that it does just that. */
#include "model.h"

#define EVERY_FEATURE	(F_AVAIL | F_EVENTS | F_MODES)
#define EVERY_CAP	(CAP_DATA_ADDRESS | CAP_PREDICTION | CAP_IP_FILTER | CAP_CACHE_LEVELS | \
			 CAP_CACHE_LATENCY)

/* From InstLatx64's dumps of an FX-8150, an FX-8800P and a 4700S */
static const struct part {
	const char *name;
	uint32_t ebx, ecx, edx;
	uint32_t image_offset, xsave_size;
} parts[] = {
	{ "bulldozer", 0x80032013, 0x00010200, 0x8000000f, 0x340, 0x3c0 },
	{ "excavator", 0x80032013, 0x00010200, 0xe000000f, 0x340, 0x3c0 },
	{ "4700s", 0x80082018, 0xd0010430, 0xe000019f, 0x380, 0x400 },
};

static const struct part *real_part(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (model_is(parts[i].name))
			return &parts[i];
	return NULL;
}

static void check_leaves(const struct part *part)
{
	struct leaf lwp = read_cpuid(LWP_LEAF, 0);
	struct leaf sizes = read_cpuid(XSAVE_LEAF, 0), area = read_cpuid(XSAVE_LEAF, 62);

	CHECK_EQ(lwp.ebx, part->ebx);
	CHECK_EQ(lwp.ecx, part->ecx);
	CHECK_EQ(lwp.edx, part->edx);
	CHECK_EQ(sizes.ebx, cpu.available ? part->xsave_size : 0x340);
	CHECK_EQ(sizes.ecx, part->xsave_size);
	CHECK_EQ(sizes.edx, 0x40000000);
	CHECK_EQ(area.eax, 0x80);
	CHECK_EQ(area.ebx, part->image_offset);
	CHECK_EQ(area.ecx | area.edx, 0);
}

TEST(leaves, "the leaves are the real part's, or offer everything")
{
	on_each_cpu(number) {
		struct leaf lwp = read_cpuid(LWP_LEAF, 0);

		if (real_part()) {
			check_leaves(real_part());
		} else {
			CHECK_EQ(lwp.edx, EVERY_FEATURE);
			CHECK_EQ(lwp.ecx & EVERY_CAP, EVERY_CAP);
		}
	}
}

/* The dumps were taken this way. */
TEST(dumps, "with LWP off, the leaves are the real part's, or empty", .without_lwp = true)
{
	struct leaf lwp = read_cpuid(LWP_LEAF, 0), area = read_cpuid(XSAVE_LEAF, 62);

	CHECK_EQ(lwp.eax, 0);
	CHECK_EQ(cpu.supported, !model_is("none"));
	if (real_part()) {
		check_leaves(real_part());
	} else {
		CHECK_EQ(lwp.ebx | lwp.ecx | lwp.edx, 0);
		CHECK_EQ(area.eax | area.ebx | read_cpuid(XSAVE_LEAF, 0).edx, 0);
	}
}

/* Asks for every event, with room in the block for more than the part has. */
TEST(events, "the events that fire are the advertised ones among 1 to 6")
{
	struct lwpcb *cb = new_block(~F_MODES, 1 << 16);
	uint32_t fired = 0;

	prepare_walk(0);
	for (int id = 1; id <= 16; id++)
		set_event(cb, id, 4999, 0);
	llwpcb(cb);
	run_workload(values, 10000);
	run_workload(scattered_loads, 10000);
	llwpcb(NULL);

	CHECK_EQ(cb->missed, 0);
	for_each_record(record, cb) {
		CHECK_RANGE(record->id, VALUE, REF_CLOCK);
		fired |= BIT(record->id);
	}
	CHECK_EQ(fired, read_cpuid(LWP_LEAF, 0).edx & F_EVENTS);
}
