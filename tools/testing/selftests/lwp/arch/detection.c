// SPDX-License-Identifier: GPL-2.0
/* CPUID, what user mode sees of the MSRs, and a machine where LWP is unavailable. */
#include <cpuid.h>
#include <string.h>

#include "execute.h"

TEST(feature_bits, "LWP comes with XSAVE and state component 62")
{
	CHECK(cpu.supported);
	CHECK(read_cpuid(1, 0).ecx & bit_XSAVE);
	CHECK(read_cpuid(XSAVE_LEAF, 0).edx & (XSTATE_LWP >> 32));
}

TEST(feature_words, "the available features are among the supported ones")
{
	struct leaf lwp = read_cpuid(LWP_LEAF, 0);

	CHECK(lwp.eax & F_AVAIL);
	CHECK_EQ(lwp.eax & ~lwp.edx, 0);
	if (cpu.version == 1)
		CHECK_EQ(lwp.edx & ~(F_AVAIL | F_EVENTS | F_MODES), 0);
}

TEST(sizes, "the control block has room for every event")
{
	uint32_t events = read_cpuid(LWP_LEAF, 0).edx & ~F_MODES;

	CHECK_MIN(cpu.version, 1);
	CHECK_EQ(cpu.record_size, sizeof(struct record));
	CHECK_EQ(cpu.event_offset % 8, 0);
	CHECK_MIN(cpu.event_offset, sizeof(struct lwpcb));
	CHECK_MIN(cpu.block_size, cpu.event_offset + cpu.max_event * sizeof(struct event));
	CHECK_MIN(cpu.max_event, 31 - __builtin_clz(events));
}

TEST(capabilities, "the capabilities fit the events")
{
	uint32_t supported = read_cpuid(LWP_LEAF, 0).edx;
	uint32_t cache_filters = cpu.caps & (CAP_CACHE_LEVELS | CAP_CACHE_LATENCY);

	if (supported & F_DME) {
		CHECK_RANGE(cpu.latency_bits, 10, 31);
		CHECK_RANGE(cpu.latency_rounding, 0, 4);
		CHECK(cache_filters);
	} else {
		CHECK_EQ(cpu.latency_bits, 0);
		CHECK_EQ(cpu.latency_rounding, 0);
		CHECK_EQ(cache_filters | (cpu.caps & CAP_DATA_ADDRESS), 0);
	}
	if (!(supported & F_BRE))
		CHECK_EQ(cpu.caps & CAP_PREDICTION, 0);
}

TEST(save_area, "the save area is counted in both XSAVE sizes")
{
	struct leaf sizes = read_cpuid(XSAVE_LEAF, 0);

	CHECK_EQ(read_cpuid(XSAVE_LEAF, 62).eax, sizeof(struct image));
	CHECK_MIN(cpu.image_offset, 0x340);
	CHECK_MIN(sizes.ebx, cpu.image_offset + sizeof(struct image));
	CHECK_MIN(sizes.ecx, sizes.ebx);
}

TEST(all_cpus, "every CPU reports the same")
{
	struct leaf first = read_cpuid(LWP_LEAF, 0);

	on_each_cpu(number) {
		struct leaf leaf = read_cpuid(LWP_LEAF, 0);

		CHECK(!memcmp(&leaf, &first, sizeof(leaf)));
	}
}

TEST(privileged_msrs, "LWP_CFG and LWP_CBADDR are out of user mode's reach")
{
	for (uint32_t msr = 0xc0000105; msr <= 0xc0000106; msr++) {
		struct machine machine = { .regs[RCX] = msr };

		CHECK_EQ(execute(&machine, "0f 32"), TRAP_GP);
		CHECK_EQ(execute(&machine, "0f 30"), TRAP_GP);
	}
}

static const struct code_row instructions[] = {
	{ "LLWPCB", LLWPCB_RAX },
	{ "SLWPCB", SLWPCB_RAX },
	{ "LWPINS", LWPINS_ECX_EAX },
	{ "LWPVAL", LWPVAL_ECX_EAX },
};

TEST_EACH(undefined, instructions, "without LWP, an invalid opcode", .without_lwp = true)
{
	struct machine machine = {};

	on_each_cpu(number)
		CHECK_EQ(execute(&machine, row->code), TRAP_UD);
}

TEST(not_advertised, "without LWP, CPUID does not call it available", .without_lwp = true)
{
	on_each_cpu(number)
		CHECK_EQ(read_cpuid(LWP_LEAF, 0).eax & F_AVAIL, 0);
}

TEST(no_restore, "without LWP, XRSTOR of its state is a protection fault", .without_lwp = true)
{
	struct xsave_area *area = new_area();
	struct machine machine = { .regs[RDI] = (uintptr_t)area, .regs[RDX] = XSTATE_LWP >> 32 };
	const char *xrstor_rdi = "0f ae 2f";

	if (!read_xcr0())
		skip("no XSAVE");
	CHECK_EQ(execute(&machine, xrstor_rdi), NO_TRAP);
	area->xstate_bv = XSTATE_LWP;
	CHECK_EQ(execute(&machine, xrstor_rdi), TRAP_GP);
}
