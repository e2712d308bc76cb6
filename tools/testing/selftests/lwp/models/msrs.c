// SPDX-License-Identifier: GPL-2.0
/* LWP_CFG and LWP_CBADDR, through the msr driver. Each case stays on one CPU. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "model.h"

#define LWP_CFG		0xc0000105
#define LWP_CBADDR	0xc0000106
#define COREID_SHIFT	32
#define VECTOR_SHIFT	40
#define FIRST_VECTOR	32

static int device;

static uint64_t read_msr(uint32_t msr)
{
	uint64_t value;

	CHECK_CALL(pread(device, &value, sizeof(value), msr));
	return value;
}

/* Returns false for a protection fault. */
static bool write_msr(uint32_t msr, uint64_t value)
{
	if (pwrite(device, &value, sizeof(value), msr) >= 0)
		return true;
	CHECK_EQ(errno, EIO);
	return false;
}

/* Returns LWP_CFG. */
static uint64_t use_cpu(int number)
{
	char path[32];

	if (geteuid())
		skip("needs root");
	move_to_cpu(0, number);
	snprintf(path, sizeof(path), "/dev/cpu/%d/msr", number);
	device = CHECK_CALL(open(path, O_RDWR));
	return read_msr(LWP_CFG);
}

/* Runs @action under another LWP_CFG. The kernel's comes back even if it fails. */
static void with_config(uint64_t clear, uint64_t set, void (*action)(void))
{
	uint64_t config = use_cpu(next_cpu(-1));
	pid_t pid = spawn();
	int status;

	if (!pid) {
		CHECK(write_msr(LWP_CFG, (config & ~clear) | set));
		action();
		_exit(0);
	}
	status = wait_status(pid);
	CHECK(write_msr(LWP_CFG, config));
	CHECK_EQ(status, 0);
}

TEST(config, "LWP_CFG holds CPUID's available features, the CPU's number and a vector")
{
	on_each_cpu(number) {
		uint64_t config = use_cpu(number);

		CHECK_EQ((uint32_t)config, cpu.features);
		CHECK_EQ((uint8_t)(config >> COREID_SHIFT), number % 256);
		CHECK_RANGE(config >> VECTOR_SHIFT, FIRST_VECTOR, 255);
	}
}

TEST(config_bits, "it faults on unsupported features, and drops bits 0 and 63:48")
{
	uint64_t config = use_cpu(next_cpu(-1));
	uint32_t supported = read_cpuid(LWP_LEAF, 0).edx;

	for (int bit = 1; bit < 32; bit++)
		CHECK_EQ(write_msr(LWP_CFG, config | BIT(bit)), supported >> bit & 1);
	CHECK(write_msr(LWP_CFG, config | 0xffff000000000001));
	CHECK_EQ(read_msr(LWP_CFG), config);
}

static void check_narrowed(void)
{
	struct lwpcb *cb = new_block(F_VAL | F_IRE | F_BRE | F_MODES, 0);
	struct xsave_area *area = area_for(cb);

	CHECK_EQ(read_cpuid(LWP_LEAF, 0).eax, F_AVAIL | F_IRE);
	xrstor(area, XSTATE_LWP);
	xsave(area, XSTATE_LWP);
	discard_state();
	CHECK_EQ(image_of(area)->flags, F_IRE);

	set_event(cb, VALUE, 0, 0);
	profile(cb, values, 10);
	CHECK_EQ(cb->flags, F_IRE);
	CHECK_EQ(nr_records(cb), 0);
}

TEST(narrowed, "CPUID, LLWPCB and XRSTOR follow its features")
{
	with_config(UINT32_MAX, F_IRE, check_narrowed);
}

static void check_core_id(void)
{
	struct lwpcb *cb = new_block(0, 0);

	profile(cb, markers, 1);
	CHECK_EQ(ring_of(cb)->core, 0xc5);
}

TEST(core_id, "records carry its COREID")
{
	with_config(0xffULL << COREID_SHIFT, 0xc5ULL << COREID_SHIFT, check_core_id);
}

TEST(address, "LWP_CBADDR shows the block without a flush, and 0 stops it without one")
{
	struct lwpcb *cb = new_block(F_VAL, 0);

	use_cpu(next_cpu(-1));
	CHECK_EQ(read_msr(LWP_CBADDR), 0);
	llwpcb(cb);
	lwpval(0);
	CHECK_EQ(read_msr(LWP_CBADDR), (uintptr_t)cb);
	CHECK(write_msr(LWP_CBADDR, 0));
	CHECK(!slwpcb());
	CHECK_EQ(counter_of(cb, VALUE), COUNTER_MAX);
}

TEST(address_bits, "it faults on every bit")
{
	struct lwpcb *cb = new_block(0, 0);

	use_cpu(next_cpu(-1));
	llwpcb(cb);
	for (int bit = 0; bit < 64; bit++)
		CHECK(!write_msr(LWP_CBADDR, 1ULL << bit));
	check_running(cb);
}
