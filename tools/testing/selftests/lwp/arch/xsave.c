// SPDX-License-Identifier: GPL-2.0
/* State component 62 under XSAVE and XRSTOR. */
#include <cpuid.h>
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

#define XSTATE_X87	1

static struct xsave_area *save(void)
{
	struct xsave_area *area = new_area();

	xsave(area, XSTATE_LWP);
	return area;
}

TEST(save_disabled, "XSAVE clears XSTATE_BV[62] when LWP is disabled")
{
	struct xsave_area *area = area_for(new_block(0, 0));

	xsave(area, XSTATE_LWP);
	CHECK_EQ(area->xstate_bv, 0);
}

TEST(layout, "XSAVE stores the internal state, and LWP keeps running", .features = F_VAL | F_BRE)
{
	struct lwpcb *cb = new_block(F_VAL | F_BRE | F_MODES, 100);
	struct xsave_area *area = new_area();
	struct image *image = image_of(area);
	uint32_t size = cb->size;

	cb->size |= 5U << RANDOM_SHIFT;
	cb->threshold = size;
	cb->filters = NCB | NRB | NAB;
	set_event(cb, VALUE, 1000, 500);
	set_event(cb, BRANCH, COUNTER_MAX, 0x123456);
	memset(image + 1, 0x5a, RECORD);
	llwpcb(cb);
	insert_markers(0, 3);
	run_workload(values, 20);
	xsave(area, XSTATE_LWP);

	CHECK_EQ(area->xstate_bv, XSTATE_LWP);
	CHECK_EQ(image->block, (uintptr_t)cb);
	/* Steamroller seems to save the mode bits, which the manual calls reserved. */
	note("Flags %#x are saved as %#x", cb->flags, image->flags);
	CHECK_EQ(image->flags & ~F_MODES, F_VAL | F_BRE);
	CHECK_EQ(image->head / RECORD + !!image->pending.id, 3);
	CHECK_EQ(image->base, cb->base);
	CHECK_EQ(image->size, size);
	CHECK_EQ(image->filters, cb->filters);
	CHECK_EQ(sign_extend(image->counters[VALUE - 1]), 480);
	CHECK_EQ(sign_extend(image->counters[BRANCH - 1]), 0x123456);
	for (size_t i = cpu.max_event < 6 ? 6 : cpu.max_event; i < ARRAY_SIZE(image->counters); i++)
		CHECK_EQ(image->counters[i], 0);
	CHECK_EQ(*(uint8_t *)(image + 1), 0x5a);
	check_running(cb);
}

TEST_EACH(counter_slots, hardware_events, "each counter is restored from and saved to its slot")
{
	struct lwpcb *cb = new_block(BIT(row->id), 0);
	int start = 0x1000000 + row->id * 0x100000;
	struct xsave_area *area, *saved = new_area();

	require(BIT(row->id), 0);
	area = area_for(cb);
	image_of(area)->counters[row->id - 1] = start;
	xrstor(area, XSTATE_LWP);
	xsave(saved, XSTATE_LWP);
	llwpcb(NULL);
	CHECK_EQ(image_of(saved)->flags & F_EVENTS, BIT(row->id));
	CHECK_RANGE(sign_extend(image_of(saved)->counters[row->id - 1]), start - 0x80000, start);
	CHECK_RANGE(counter_of(cb, row->id), start - 0x80000, start);
}

TEST(masked_out, "without bit 62 in the mask, both leave LWP alone")
{
	struct lwpcb *cb = new_block(0, 0);
	struct xsave_area *area = new_area(), *other = area_for(new_block(0, 0));

	llwpcb(cb);
	xsave(area, XSTATE_X87);
	CHECK_EQ(area->xstate_bv & XSTATE_LWP, 0);
	CHECK_EQ(image_of(area)->block, 0);
	xrstor(area, XSTATE_X87);
	xrstor(other, XSTATE_X87);
	check_running(cb);

	llwpcb(NULL);
	xsave(other, XSTATE_X87);
	CHECK(other->xstate_bv & XSTATE_LWP);
}

TEST(no_memory_access, "neither writes the block or the ring", .features = F_VAL)
{
	struct lwpcb *cb = new_block(F_VAL, 0);

	llwpcb(cb);
	lwpins(0);
	lwpval(0);
	protect(cb, PAGE + cb->size, PROT_READ);
	xrstor(save(), XSTATE_LWP);
	protect(cb, PAGE + cb->size, PROT_READ | PROT_WRITE);
	check_running(cb);
}

TEST(optimized, "XSAVEOPT sees what changed since XRSTOR", .features = F_VAL, .unconfirmed = true)
{
	struct xsave_area *area;

	if (!(read_cpuid(XSAVE_LEAF, 1).eax & bit_XSAVEOPT))
		skip("no XSAVEOPT");
	llwpcb(new_block(F_VAL, 0));
	area = save();
	xrstor(area, XSTATE_LWP);
	lwpval(0);
	xsaveopt(area, XSTATE_LWP);
	CHECK_EQ(sign_extend(image_of(area)->counters[VALUE - 1]), COUNTER_MAX - 1);
	llwpcb(NULL);
	xsaveopt(area, XSTATE_LWP);
	CHECK_EQ(area->xstate_bv, 0);
}

static void clear_state_bit(struct xsave_area *area)
{
	area->xstate_bv = 0;
}

static void clear_address(struct xsave_area *area)
{
	image_of(area)->block = 0;
}

static void shrink_ring(struct xsave_area *area)
{
	if (!cpu.min_records)
		skip("no minimum ring size");
	image_of(area)->size = cpu.min_records * RECORD - 1;
}

static const struct {
	const char *name;
	void (*spoil)(struct xsave_area *area);
} disablers[] = {
	{ "XSTATE_BV[62] clear", clear_state_bit },
	{ "block address 0", clear_address },
	{ "a ring below the minimum", shrink_ring },
};

TEST_EACH(disable, disablers, "XRSTOR disables LWP without a flush", .features = F_VAL)
{
	struct lwpcb *cb = new_block(F_VAL, 0);
	struct xsave_area *area = area_for(new_block(0, 0));

	row->spoil(area);
	llwpcb(cb);
	lwpval(0);
	xrstor(area, XSTATE_LWP);
	CHECK(!slwpcb());
	CHECK_EQ(save()->xstate_bv, 0);
	CHECK_EQ(counter_of(cb, VALUE), COUNTER_MAX);
}

TEST(replace, "XRSTOR replaces a running block without a flush", .features = F_VAL)
{
	struct lwpcb *old = new_block(F_VAL, 0), *new = new_block(0, 0);

	llwpcb(old);
	lwpval(0);
	xrstor(area_for(new), XSTATE_LWP);
	check_running(new);
	CHECK_EQ(counter_of(old, VALUE), COUNTER_MAX);
}

TEST(rewind_state, "XRSTOR of an older image rewinds the head and counters", .features = F_VAL)
{
	struct lwpcb *cb = new_block(F_VAL, 0);
	struct xsave_area *area;

	llwpcb(cb);
	insert_markers(0, 2);
	lwpval(0);
	area = save();
	insert_markers(100, 5);
	run_workload(values, 10);
	slwpcb();
	xrstor(area, XSTATE_LWP);
	insert_markers(2, 1);
	llwpcb(NULL);
	check_markers(cb, 0, 3);
	CHECK_EQ(counter_of(cb, VALUE), COUNTER_MAX - 1);
}

static const struct {
	const char *name;
	int slack;	/* added to BufferSize */
	int head, used;	/* negative: from the end of the ring */
} image_heads[] = {
	{ "is rounded down", 0, 6 * RECORD - 1, 5 * RECORD },
	{ "may be the last slot", 0, -RECORD, -RECORD },
	{ "is 0 beyond the last slot's start", 0, -RECORD + 1, 0 },
	{ "wraps at a BufferSize that is rounded down", RECORD - 1, -RECORD, -RECORD },
};

TEST_EACH(restored_head, image_heads, "the restored head")
{
	struct lwpcb *cb = new_block(0, 0);
	struct xsave_area *area = area_for(cb);

	image_of(area)->head = (cb->size + row->head) % cb->size;
	image_of(area)->size += row->slack;
	cb->tail = (cb->size + row->used) % cb->size;
	xrstor(area, XSTATE_LWP);
	insert_markers(7, 2);
	llwpcb(NULL);
	check_markers(cb, 7, 2);
}

TEST(restored_events, "the active events are the image's, as far as they are available")
{
	struct lwpcb *cb = new_block(0, 0);
	struct xsave_area *area = area_for(cb);

	for (int id = VALUE; id <= REF_CLOCK; id++) {
		cb->flags = BIT(id) & cpu.features;
		image_of(area)->flags = BIT(id);
		image_of(area)->counters[id - 1] = COUNTER_MAX;
		xrstor(area, XSTATE_LWP);
		CHECK_EQ(image_of(save())->flags & F_EVENTS, BIT(id) & cpu.features);
	}
}

TEST(restored_filters, "the filters are restored", .features = F_BRE)
{
	struct lwpcb *cb = new_block(F_BRE, 0);

	cb->filters = NCB | NRB;
	xrstor(area_for(cb), XSTATE_LWP);
	run_workload(mixed_branches, 100);
	llwpcb(NULL);
	CHECK_EQ(COUNTER_MAX - counter_of(cb, BRANCH), 100 + 1);
}

TEST(restored_range, "the IP range comes from the block", .features = F_IRE, .caps = CAP_IP_FILTER)
{
	struct lwpcb *cb = new_block(F_IRE, 0);

	cb->filters = IPF;
	cb->base_ip = (uintptr_t)nop_sled;
	cb->limit_ip = cb->base_ip + 9 * NOP_SIZE;
	xrstor(area_for(cb), XSTATE_LWP);
	run_workload(nop_sled, 3);
	llwpcb(NULL);
	CHECK_EQ(COUNTER_MAX - counter_of(cb, INSTRUCTION), 30);
}

TEST(restored_constants, "the interval, Random and the modes come from the block",
	.features = F_VAL)
{
	struct lwpcb *cb = new_block(F_VAL | (cpu.features & (F_CONT | F_PTSC)), 0);
	unsigned int stores;
	struct xsave_area *area;

	cb->size |= 3U << RANDOM_SHIFT;
	set_event(cb, VALUE, 15, 0);
	llwpcb(cb);
	area = save();
	profile(new_block(F_VAL, 0), values, 1);
	xrstor(area, XSTATE_LWP);
	run_workload(values, 100 * ring_slots(cb));
	llwpcb(NULL);

	/* Periods from 9 to 16 */
	stores = cb->head / RECORD + cb->missed * (cb->flags & F_CONT ? ring_slots(cb) : 1);
	CHECK_RANGE(100 * ring_slots(cb) / stores, 10, 14);
	CHECK_EQ(!ring_of(cb)->time, !(cb->flags & F_PTSC));
}

TEST(no_fix_ups, "XRSTOR leaves the block's flags and intervals as they are", .features = F_IRE)
{
	struct lwpcb *cb = new_block(F_IRE | BIT(20), 0);

	set_event(cb, INSTRUCTION, -1, COUNTER_MAX);
	xrstor(area_for(cb), XSTATE_LWP);
	llwpcb(NULL);
	CHECK_EQ(cb->flags, F_IRE | BIT(20));
	CHECK_EQ(event_of(cb, INSTRUCTION)->interval, COUNTER_MASK);
}

TEST(reserved_bits, "XRSTOR ignores reserved bits", .unconfirmed = true)
{
	struct lwpcb *cb = new_block(0, 0);
	struct xsave_area *area = area_for(cb);

	image_of(area)->flags = 0x1fff0001;
	image_of(area)->size |= 0xfU << RANDOM_SHIFT;
	image_of(area)->counters[15] = UINT32_MAX;
	xrstor(area, XSTATE_LWP);
	check_running(cb);
	CHECK_EQ(image_of(save())->size, cb->size);
}

TEST(negative_counter, "XRSTOR keeps a negative counter", .features = F_BRE, .unconfirmed = true)
{
	struct lwpcb *cb = new_block(F_BRE, 0);

	cb->filters = NCB | NRB;
	set_event(cb, BRANCH, COUNTER_MAX, -20);
	xrstor(area_for(cb), XSTATE_LWP);
	run_workload(register_jumps, 2 * MAX_SKID);
	llwpcb(NULL);
	CHECK_EQ(nr_records(cb), 1);
	CHECK_EQ(occurrences(cb, BRANCH, -20, 1), 2 * MAX_SKID + 1);
}

/* Leaves @area with a pending branch record and LWP stopped, if that ever happens. */
static bool catch_pending(struct lwpcb *cb, struct xsave_area *area)
{
	for (int attempt = 0; attempt < 500; attempt++) {
		cb->head = 0;
		set_event(cb, BRANCH, COUNTER_MAX, 20);
		llwpcb(cb);
		run_workload(register_jumps, 20 + attempt % 4);
		xsave(area, XSTATE_LWP);
		discard_state();
		if (image_of(area)->pending.id)
			return true;
	}
	return false;
}

TEST(pending, "a pending record is saved, and stored once after XRSTOR", .features = F_BRE)
{
	struct lwpcb *cb = new_block(F_BRE, 0);
	struct xsave_area *area = new_area();

	cb->filters = NCB | NRB;
	if (!catch_pending(cb, area))
		skip("no record was ever pending");
	CHECK_EQ(image_of(area)->pending.id, BRANCH);
	memset(ring_of(cb), 0xff, RECORD);
	xrstor(area, XSTATE_LWP);
	llwpcb(NULL);
	CHECK_EQ(nr_records(cb), 1);
	CHECK_EQ(check_branch_record(ring_of(cb))->kind, SITE_INDIRECT);
	CHECK_MIN(counter_of(cb, BRANCH), COUNTER_MAX - 4);
}

TEST(forged, "a pending record that XSAVE did not make is stored or ignored", .features = F_BRE)
{
	struct lwpcb *cb = new_block(F_BRE, 0);
	struct xsave_area *area = area_for(cb);

	image_of(area)->counters[BRANCH - 1] = 1000;
	image_of(area)->pending = (struct record) { .id = BRANCH, .flags = TKN, .ip = 0x1234 };
	xrstor(area, XSTATE_LWP);
	llwpcb(NULL);
	note("the forged record was %s", nr_records(cb) ? "stored" : "ignored");
	CHECK_RANGE(nr_records(cb), 0, 1);
	for_each_record(record, cb)
		CHECK_EQ(record->ip, 0x1234);
}
