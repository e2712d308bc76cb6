// SPDX-License-Identifier: GPL-2.0
/* The control block, and what LLWPCB and SLWPCB do with it. */
#include <string.h>
#include <sys/mman.h>

#include "execute.h"
#include "workload.h"

TEST(enable, "LLWPCB starts LWP, even with no event, and 0 stops it")
{
	struct lwpcb *cb = new_block(0, 0);

	CHECK(!slwpcb());
	lwpins(0);
	llwpcb(cb);
	CHECK(slwpcb() == cb);
	insert_markers(1, 3);
	llwpcb(NULL);
	CHECK(!slwpcb());
	lwpins(4);
	llwpcb(NULL);
	check_markers(cb, 1, 3);
	CHECK_EQ(ring_of(cb)[3].data1, UINT32_MAX);
}

TEST(flush, "SLWPCB writes the head and counters, and LWP keeps running", .features = F_VAL)
{
	struct lwpcb *cb = new_block(F_VAL, 0);

	llwpcb(cb);
	for (int i = 1; i <= 5; i++) {
		lwpval(0);
		lwpins(i);
		slwpcb();
		check_markers(cb, 1, i);
		CHECK_EQ(counter_of(cb, VALUE), COUNTER_MAX - i);
	}
}

TEST(inactive_events, "the words of an event that is off are left alone")
{
	struct lwpcb *cb = new_block(0, 0);

	for (unsigned int id = 1; id <= cpu.max_event; id++)
		set_event(cb, id, -5, -7);
	profile(cb, values, 3 * MAX_SKID);
	CHECK_EQ(nr_records(cb), 0);
	for (unsigned int id = 1; id <= cpu.max_event; id++) {
		CHECK_EQ(sign_extend(event_of(cb, id)->interval), -5);
		CHECK_EQ(counter_of(cb, id), -7);
	}
}

static void check_flags_masked(uint32_t flags)
{
	struct lwpcb *cb = new_block(flags, 0);

	llwpcb(cb);
	CHECK_EQ(cb->flags, flags & cpu.features);
	llwpcb(NULL);
}

TEST(flags, "Flags is cut down to the available features")
{
	for (int bit = 1; bit < 32; bit++)
		check_flags_masked(BIT(bit));
	check_flags_masked(~F_AVAIL);
}

TEST(masked_intervals, "an event that is cut from Flags keeps its interval")
{
	struct lwpcb *cb = new_block(F_EVENTS, 0);

	if (!(F_EVENTS & ~cpu.features))
		skip("every event is available");
	for (int id = VALUE; id <= REF_CLOCK; id++)
		set_event(cb, id, -5, COUNTER_MAX);
	profile(cb, empty_loop, 1);
	for (int id = VALUE; id <= REF_CLOCK; id++)
		CHECK_EQ(sign_extend(event_of(cb, id)->interval) == -5, !(cpu.features & BIT(id)));
}

TEST(flag_zero, "bit 0 of Flags is dropped", .unconfirmed = true)
{
	check_flags_masked(F_AVAIL);
}

TEST(switch_blocks, "LLWPCB flushes the old block, which can be resumed", .features = F_VAL)
{
	struct lwpcb *first = new_block(F_VAL, 0), *second = new_block(0, 0);

	for (int round = 1; round <= 3; round++) {
		llwpcb(first);
		lwpins(round);
		lwpval(0);
		llwpcb(second);
		lwpins(100 + round);
		lwpval(0);
		check_markers(first, 1, round);
		CHECK_EQ(counter_of(first, VALUE), COUNTER_MAX - round);
	}
	llwpcb(NULL);
	check_markers(second, 101, 3);
}

TEST(reload_active, "reloading the active block loses what was prepared in it", .features = F_VAL)
{
	struct lwpcb *cb = new_block(F_VAL, 0);

	llwpcb(cb);
	lwpval(0);
	event_of(cb, VALUE)->counter = 5;
	llwpcb(cb);
	lwpval(0);
	llwpcb(NULL);
	CHECK_EQ(counter_of(cb, VALUE), COUNTER_MAX - 2);
}

TEST(ownership, "hardware writes only its own fields")
{
	struct lwpcb *cb = new_block(cpu.features & (F_EVENTS | F_INT), 0);
	struct lwpcb *before = map_low(PAGE);

	cb->size |= 3 << RANDOM_SHIFT | 7;
	cb->threshold = 5 * RECORD + 1;
	cb->filters = NAB;
	cb->base_ip = 0x1111;
	cb->limit_ip = 0x2222;
	cb->tail = 20 * RECORD;
	memset(cb->software, 0xa5, sizeof(cb->software));
	memset((char *)cb + cpu.block_size, 0x5a, PAGE - cpu.block_size);
	memcpy(before, cb, PAGE);

	profile(cb, markers, 2 * ring_slots(cb));
	before->head = cb->head;
	before->missed = cb->missed;
	for (int id = VALUE; id <= REF_CLOCK; id++)
		if (cb->flags & BIT(id))
			event_of(before, id)->counter = event_of(cb, id)->counter;
	CHECK(!memcmp(before, cb, PAGE));
}

TEST(reserved_bytes, "reserved bytes that are set do no harm", .unconfirmed = true)
{
	struct lwpcb *cb = new_block(0, 0);

	cb->reserved_20 = UINT32_MAX;
	cb->reserved_56 = UINT64_MAX;
	cb->reserved_68 = UINT32_MAX;
	memset(cb + 1, 0xff, cpu.event_offset - sizeof(*cb));
	llwpcb(cb);
	check_running(cb);
}

TEST(unaligned, "block and ring may lie anywhere, also across pages", .features = F_VAL)
{
	struct lwpcb *cb = new_block(F_VAL, 0);
	char *block_pages = map_at(0, 2 * PAGE), *ring_pages = map_at(0, 2 * PAGE + cb->size);

	for (unsigned int split = 1; split < cpu.block_size; split += 2) {
		char *moved = block_pages + PAGE - split;

		cb->base = (uintptr_t)ring_pages + PAGE - split;
		cb->head = 0;
		set_event(cb, VALUE, 9, 9);
		llwpcb(memcpy(moved, cb, cpu.block_size));
		insert_markers(split, 8);
		lwpval(0);
		CHECK((char *)slwpcb() == moved);
		llwpcb(NULL);
		memcpy(cb, moved, cpu.block_size);
		check_markers(cb, split, 8);
		CHECK_EQ(counter_of(cb, VALUE), 8);
	}
}

static const struct {
	const char *name;
	int slack;	/* added to BufferSize */
	int head, used;	/* negative: from the end of the ring */
} heads[] = {
	{ "a record boundary is kept", 0, 5 * RECORD, 5 * RECORD },
	{ "anything else is rounded down", 0, 6 * RECORD - 1, 5 * RECORD },
	{ "the last slot is kept", 0, -RECORD, -RECORD },
	{ "the last byte is in the last slot", 0, -1, -RECORD },
	{ "BufferSize becomes 0", 0, 0, 0 },
	{ "a partial slot becomes 0", RECORD - 1, 0, 0 },
	{ "a huge one becomes 0", 0, INT32_MAX, 0 },
};

TEST_EACH(head, heads, "BufferHeadOffset")
{
	struct lwpcb *cb = new_block(0, 0);

	cb->head = row->head > 0 ? (uint32_t)row->head : cb->size + row->head;
	cb->tail = (cb->size + row->used) % cb->size;
	cb->size += row->slack;
	llwpcb(cb);
	lwpins(7);
	llwpcb(NULL);
	check_markers(cb, 7, 1);
}

static const struct {
	const char *name;
	uint32_t extra;
} sizes[] = {
	{ "a partial record is dropped", RECORD - 1 },
	{ "Random is no part of it", 0xfU << RANDOM_SHIFT },
};

TEST_EACH(size, sizes, "BufferSize")
{
	struct lwpcb *cb = new_block(0, cpu.min_records + 37);

	cb->size += row->extra;
	profile(cb, markers, ring_slots(cb) + 4);
	CHECK_EQ(nr_records(cb), ring_slots(cb) - 1);
	CHECK_EQ(cb->missed, 5);
}

/* LLWPCB of @bad raises @trap, after it has flushed the old block and stopped LWP. */
static void check_refused(const void *bad, int trap)
{
	struct lwpcb *old = new_block(0, 0);

	llwpcb(old);
	insert_markers(1, 2);
	CHECK_EQ(try_llwpcb(bad), trap);
	check_markers(old, 1, 2);
	CHECK(!slwpcb());
}

TEST(minimum_size, "a ring below the minimum is a protection fault, and disables LWP")
{
	struct lwpcb *cb = new_block(0, 0);

	if (!cpu.min_records)
		skip("no minimum ring size");
	CHECK_EQ(try_llwpcb(cb), NO_TRAP);
	llwpcb(NULL);
	cb->size = cpu.min_records * RECORD - 1;
	check_refused(cb, TRAP_GP);
	cb->size = 1 << RANDOM_SHIFT;
	check_refused(cb, TRAP_GP);
}

TEST(checks_first, "a block that is refused gets no fix-ups", .features = F_VAL)
{
	struct lwpcb *cb = new_block(F_VAL | BIT(20), 0);

	if (!cpu.min_records)
		skip("no minimum ring size");
	cb->size = RECORD;
	set_event(cb, VALUE, -5, 0);
	check_refused(cb, TRAP_GP);
	CHECK_EQ(cb->flags, F_VAL | BIT(20));
	CHECK_EQ(sign_extend(event_of(cb, VALUE)->interval), -5);
}

static const struct {
	const char *name;
	int protection;
} protections[] = {
	{ "no access", PROT_NONE },
	{ "read-only", PROT_READ },
};

TEST_EACH(protected_block, protections, "a protected block is a page fault, and disables LWP")
{
	struct lwpcb *cb = new_block(0, 0);

	protect(cb, PAGE, row->protection);
	check_refused(cb, TRAP_PF);
}

TEST(half_a_block, "so is a block whose events are on a protected page", .features = F_VAL)
{
	char *second_page = (char *)map_low(2 * PAGE) + PAGE;
	void *cb = memcpy(second_page - cpu.event_offset, new_block(F_VAL, 0), cpu.block_size);

	protect(second_page, PAGE, PROT_NONE);
	check_refused(cb, TRAP_PF);
}

TEST(kernel_block, "so is a block in the kernel's memory")
{
	check_refused((void *)KERNEL_ADDRESS, TRAP_PF);
}

TEST(non_canonical_block, "a non-canonical block is a protection fault", .unconfirmed = true)
{
	check_refused((void *)NON_CANONICAL, TRAP_GP);
}

static const struct code_row flushers[] = {
	{ "LLWPCB", LLWPCB_RAX },
	{ "SLWPCB", SLWPCB_RAX },
};

TEST_EACH(flush_fault, flushers, "a fault in the flush leaves the block active", .features = F_VAL)
{
	struct machine machine = { .regs[RAX] = (uintptr_t)new_block(0, 0) };
	struct lwpcb *cb = new_block(F_VAL, 0);

	llwpcb(cb);
	lwpval(0);
	protect(cb, PAGE, PROT_READ);
	CHECK_EQ(execute(&machine, row->code), TRAP_PF);
	CHECK_RANGE(machine.fault_address - (uintptr_t)cb, 0, cpu.block_size - 1);
	CHECK_EQ(machine.fault_ip, (uintptr_t)code_page());
	protect(cb, PAGE, PROT_READ | PROT_WRITE);
	check_running(cb);
	CHECK_EQ(counter_of(cb, VALUE), COUNTER_MAX - 1);
}
