// SPDX-License-Identifier: GPL-2.0
/* 32-bit code, where segments have a base and a limit. */
#include <asm/ldt.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "execute.h"

#define XSAVE_SS_EDI	"36 0f ae 27"
#define XRSTOR_SS_EDI	"36 0f ae 2f"
#define SHIFT		0x10000		/* a segment base */
#define NO_LIMIT	UINT32_MAX

enum segment_kind { DATA, READ_ONLY, CODE };

/* Returns the selector of a new segment whose last valid offset is @limit. */
static uint16_t new_segment(enum segment_kind kind, uintptr_t base, uint32_t limit)
{
	static int entry;
	struct user_desc descriptor = {
		.entry_number = entry,
		.base_addr = base,
		.limit = limit == NO_LIMIT ? 0xfffff : limit,
		.limit_in_pages = limit == NO_LIMIT,
		.seg_32bit = 1,
		.contents = kind == CODE ? MODIFY_LDT_CONTENTS_CODE : MODIFY_LDT_CONTENTS_DATA,
		.read_exec_only = kind == READ_ONLY,
	};

	if (syscall(SYS_modify_ldt, 0x11, &descriptor, sizeof(descriptor)))
		skip("the kernel has no modify_ldt()");
	return entry++ << 3 | 7;
}

static int try32(uint16_t ds, const char *code, uint32_t eax)
{
	struct machine machine = { .cs = USER32_CS, .ds = ds, .regs[RAX] = eax };

	return execute(&machine, code);
}

static uint32_t slwpcb32(uint16_t ds)
{
	struct machine machine = { .cs = USER32_CS, .ds = ds, .regs[RAX] = UINT32_MAX };

	CHECK_EQ(execute(&machine, SLWPCB_EAX), NO_TRAP);
	return machine.regs[RAX];
}

static void transfer_state32(uint16_t ds, const char *code, struct xsave_area *area)
{
	struct machine machine = {
		.cs = USER32_CS, .ds = ds,
		.regs[RDI] = (uintptr_t)area, .regs[RDX] = XSTATE_LWP >> 32,
	};

	CHECK_EQ(execute(&machine, code), NO_TRAP);
}

TEST(load_and_store, "llwpcb %eax and slwpcb %eax")
{
	struct lwpcb *cb = new_block(0, 0);

	CHECK_EQ(slwpcb32(0), 0);
	CHECK_EQ(try32(0, LLWPCB_EAX, (uintptr_t)cb), NO_TRAP);
	CHECK_EQ(slwpcb32(0), (uintptr_t)cb);
	check_running(cb);
	CHECK_EQ(try32(0, LLWPCB_EAX, 0), NO_TRAP);
	CHECK(!slwpcb());
}

struct insert_row {
	const char *name;
	const char *code;
	int id;
};

/* Code and data segments both have a base, and both operands hold the same. */
static void check_insert(const struct insert_row *row)
{
	struct lwpcb *cb = new_block(F_VAL, 0);
	uint32_t *operand = map_low(PAGE);
	struct machine machine = {
		.cs = new_segment(CODE, SHIFT, NO_LIMIT), .cs_base = SHIFT,
		.ds = new_segment(DATA, 2 * SHIFT, NO_LIMIT),
		.regs[RAX] = 0x1111111187654321,
		.regs[RCX] = 0xfeedface,
		.regs[RDI] = (uintptr_t)operand - 2 * SHIFT,
	};

	*operand = 0xfeedface;
	set_event(cb, VALUE, 0, 0);
	llwpcb(cb);
	CHECK_EQ(execute(&machine, row->code), NO_TRAP);
	llwpcb(NULL);
	CHECK_EQ(nr_records(cb), 1);
	CHECK_EQ(ring_of(cb)->id, row->id);
	CHECK_EQ(ring_of(cb)->flags, 0x5678);
	CHECK_EQ(ring_of(cb)->data1, 0xfeedface);
	CHECK_EQ(ring_of(cb)->data2, 0x87654321);
	CHECK_EQ(ring_of(cb)->ip, (uintptr_t)code_page() - SHIFT);
}

static const struct insert_row inserts[] = {
	{ "LWPINS of a register", LWPINS_ECX_EAX, MARKER },
	{ "LWPINS of memory", LWPINS_MEM_RDI, MARKER },
	{ "LWPVAL of a register", LWPVAL_ECX_EAX, VALUE },
	{ "LWPVAL of memory", LWPVAL_MEM_RDI, VALUE },
};

TEST_EACH(insert, inserts, "Data2 is zero-extended, and the address has no CS base",
	  .features = F_VAL)
{
	check_insert(row);
}

TEST(wide, "W is ignored", .features = F_VAL, .unconfirmed = true)
{
	check_insert(&(struct insert_row) { .code = "8f ea f8 12 c1 78 56 34 12", .id = MARKER });
}

/* Runs "1: nop; jmp 2f; 2: loop 1b" in a code segment with a base. */
static void profile_loop32(struct lwpcb *cb, uint32_t iterations)
{
	struct machine machine = {
		.cs = new_segment(CODE, SHIFT, NO_LIMIT), .cs_base = SHIFT,
		.regs[RAX] = (uintptr_t)cb, .regs[RCX] = iterations,
	};

	CHECK_EQ(execute(&machine, LLWPCB_EAX " 90 eb 00 e2 fb 31 c0 " LLWPCB_EAX), NO_TRAP);
}

#define LOOP32_START	((uintptr_t)code_page() - SHIFT + 5)

TEST(counts, "instructions and branches are counted", .features = F_IRE | F_BRE)
{
	struct lwpcb *cb = new_block(F_IRE | F_BRE, 0);

	profile_loop32(cb, 1000);
	CHECK_RANGE(COUNTER_MAX - counter_of(cb, INSTRUCTION), 3001, 3003);
	CHECK_EQ(COUNTER_MAX - counter_of(cb, BRANCH), 2000);
}

TEST(branch_addresses, "a branch and its target have no CS base", .features = F_BRE)
{
	struct lwpcb *cb = new_block(F_BRE, 0);

	cb->filters = NCB;
	set_event(cb, BRANCH, COUNTER_MAX, 10);
	profile_loop32(cb, 2 * MAX_SKID);
	CHECK_EQ(nr_records(cb), 1);
	CHECK_EQ(ring_of(cb)->ip, LOOP32_START + 1);
	CHECK_EQ(ring_of(cb)->data2, LOOP32_START + 3);
}

TEST(range, "the IP range has no CS base", .features = F_IRE, .caps = CAP_IP_FILTER,
	.unconfirmed = true)
{
	struct lwpcb *cb = new_block(F_IRE, 0);

	cb->filters = IPF;
	cb->base_ip = LOOP32_START;
	cb->limit_ip = LOOP32_START;
	profile_loop32(cb, 1000);
	CHECK_EQ(COUNTER_MAX - counter_of(cb, INSTRUCTION), 1000);
}

TEST(data_base, "LLWPCB adds the DS base once, and SLWPCB takes off the current one")
{
	uint16_t ds = new_segment(DATA, SHIFT, NO_LIMIT);
	struct lwpcb *cb = new_block(0, 0);
	struct xsave_area *area = new_area();
	uint64_t ring = cb->base;

	cb->base -= SHIFT;
	CHECK_EQ(try32(ds, LLWPCB_EAX, (uintptr_t)cb - SHIFT), NO_TRAP);
	CHECK_EQ(slwpcb32(ds), (uintptr_t)cb - SHIFT);
	CHECK_EQ(slwpcb32(new_segment(DATA, 3 * SHIFT, NO_LIMIT)), (uintptr_t)cb - 3 * SHIFT);
	CHECK(slwpcb() == cb);

	transfer_state32(ds, XSAVE_SS_EDI, area);
	CHECK_EQ(image_of(area)->block, (uintptr_t)cb);
	CHECK_EQ(image_of(area)->base, ring);

	CHECK_EQ(try32(new_segment(READ_ONLY, 0, 0), LWPINS_ECX_EAX, 0), NO_TRAP);
	llwpcb(NULL);
	CHECK_EQ(cb->base, ring - SHIFT);
	cb->base = ring;
	check_markers(cb, 0, 1);
}

TEST(long_mode_base, "64-bit code ignores the base and limit of DS")
{
	struct lwpcb *cb = new_block(0, 0);
	struct machine machine = { .ds = new_segment(DATA, SHIFT, 0), .regs[RAX] = (uintptr_t)cb };

	CHECK_EQ(execute(&machine, LLWPCB_RAX " " SLWPCB_RAX), NO_TRAP);
	CHECK_EQ(machine.regs[RAX], (uintptr_t)cb);
	check_running(cb);
}

static const struct limit_row {
	const char *name;
	bool block_last;	/* which of the two ends the segment */
	int cut;		/* bytes of it beyond the limit */
} limits[] = {
	{ "a ring that just fits", false, 0 },
	{ "a ring one byte over", false, 1 },
	{ "a block that just fits", true, 0 },
	{ "a block one byte over", true, 1 },
};

struct layout {
	struct lwpcb *cb;
	struct xsave_area *area;
	uint32_t offset;	/* of the block */
	uint16_t ds;
};

static struct layout lay_out(const struct limit_row *row)
{
	uint32_t size = new_block(0, 0)->size;
	uint32_t block = row->block_last ? PAGE + size : PAGE;
	uint32_t ring = row->block_last ? PAGE : 2 * PAGE;
	uint32_t end = row->block_last ? block + cpu.block_size : ring + size;
	uintptr_t base = (uintptr_t)map_low(2 * PAGE + size);
	struct layout layout = {
		.cb = (struct lwpcb *)(base + block),
		.offset = block,
		.ds = new_segment(DATA, base, end - 1 - row->cut),
	};

	layout.cb->size = size;
	layout.cb->base = ring;
	layout.area = area_for(layout.cb);
	image_of(layout.area)->base += base;
	return layout;
}

TEST_EACH(load_limit, limits, "LLWPCB faults beyond the DS limit")
{
	struct layout layout = lay_out(row);

	llwpcb(new_block(0, 0));
	CHECK_EQ(try32(layout.ds, LLWPCB_EAX, layout.offset), row->cut ? TRAP_GP : NO_TRAP);
	CHECK(slwpcb() == (row->cut ? NULL : layout.cb));
}

TEST_EACH(restore_limit, limits, "XRSTOR silently disables LWP beyond the DS limit")
{
	struct layout layout = lay_out(row);

	llwpcb(new_block(0, 0));
	transfer_state32(layout.ds, XRSTOR_SS_EDI, layout.area);
	CHECK(slwpcb() == (row->cut ? NULL : layout.cb));
}

TEST(restore_read_only, "XRSTOR silently disables LWP if DS is read-only")
{
	struct lwpcb *cb = new_block(0, 0);

	llwpcb(cb);
	transfer_state32(new_segment(READ_ONLY, 0, NO_LIMIT), XRSTOR_SS_EDI, area_for(cb));
	CHECK(!slwpcb());
}
