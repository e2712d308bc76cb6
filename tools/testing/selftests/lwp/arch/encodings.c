// SPDX-License-Identifier: GPL-2.0
/* The four instructions byte by byte, as GNU as and LLVM encode them, and their operands. */
#include <string.h>
#include <sys/mman.h>

#include "execute.h"

#define HIGH_GARBAGE	0xdeadbeef00000000
#define IN_MEMORY	0x600dda7a

static struct machine distinct_registers(uint64_t flags)
{
	struct machine machine = { .flags = flags };

	for (int i = 0; i < NR_REGISTERS; i++)
		machine.regs[i] = 0x8192a3b4c5d6e7f8 + i * 0x0101010101010101;
	return machine;
}

static void check_effect(struct machine machine, const char *code, const struct machine *expected)
{
	CHECK_EQ(execute(&machine, code), NO_TRAP);
	for (int i = 0; i < NR_REGISTERS; i++)
		CHECK_EQ(machine.regs[i], expected->regs[i]);
	CHECK_EQ(machine.flags, expected->flags);
}

static struct lwpcb *block_above_4g(void)
{
	return memcpy(map_at(0, PAGE), new_block(0, 0), PAGE);
}

struct block_vector {
	const char *name;
	const char *code;
	int reg;
	bool wide;
};

static const struct block_vector loads[] = {
	{ "llwpcb %eax", "8f e9 78 12 c0", RAX, false },
	{ "llwpcb %rax", "8f e9 f8 12 c0", RAX, true },
	{ "llwpcb %r15", "8f c9 f8 12 c7", R15, true },
};

TEST_EACH(load, loads, "valid")
{
	struct lwpcb *cb = row->wide ? block_above_4g() : new_block(0, 0);
	struct machine machine = distinct_registers(STATUS_FLAGS);

	machine.regs[row->reg] = (uintptr_t)cb | (row->wide ? 0 : HIGH_GARBAGE);
	check_effect(machine, row->code, &machine);
	check_running(cb);

	machine.regs[row->reg] = row->wide ? 0 : HIGH_GARBAGE;
	machine.flags = 0;
	check_effect(machine, row->code, &machine);
	CHECK(!slwpcb());
}

static const struct block_vector stores[] = {
	{ "slwpcb %eax", "8f e9 78 12 c8", RAX, false },
	{ "slwpcb %rcx", "8f e9 f8 12 c9", RCX, true },
	{ "slwpcb %r8", "8f c9 f8 12 c8", R8, true },
};

TEST_EACH(store, stores, "valid")
{
	struct machine machine = distinct_registers(0), expected = machine;
	struct lwpcb *cb = block_above_4g();

	expected.regs[row->reg] = 0;
	check_effect(machine, row->code, &expected);

	llwpcb(cb);
	machine.flags = STATUS_FLAGS;
	expected.flags = STATUS_FLAGS;
	expected.regs[row->reg] = row->wide ? (uintptr_t)cb : (uint32_t)(uintptr_t)cb;
	check_effect(machine, row->code, &expected);
}

/* Data1 comes from a register, or from one of these */
enum { AT_RDI = NR_REGISTERS, AT_R8_R9, AT_RIP };

static const struct record_vector {
	const char *name;
	const char *code;
	int id, flags, data1, data2;
	bool wide;
} inserts[] = {
	{ "lwpins $0x12345678,%ecx,%eax", "8f ea 78 12 c1 78 56 34 12",
	  MARKER, 0x5678, RCX, RAX, false },
	{ "lwpins $0x12345678,%ecx,%rax", "8f ea f8 12 c1 78 56 34 12",
	  MARKER, 0x5678, RCX, RAX, true },
	{ "lwpins $0x1234,%r9d,%r10", "8f ca a8 12 c1 34 12 00 00",
	  MARKER, 0x1234, R9, R10, true },
	{ "lwpins $0x1234,(%rdi),%rsi", "8f ea c8 12 07 34 12 00 00",
	  MARKER, 0x1234, AT_RDI, RSI, true },
	{ "lwpins $0x1,0x10(%r8,%r9,4),%r15", "8f 8a 80 12 44 88 10 01 00 00 00",
	  MARKER, 1, AT_R8_R9, R15, true },
	{ "lwpval $0x12345678,%ecx,%eax", "8f ea 78 12 c9 78 56 34 12",
	  VALUE, 0x5678, RCX, RAX, false },
	{ "lwpval $0xcafe,%esi,%rdi", "8f ea c0 12 ce fe ca 00 00",
	  VALUE, 0xcafe, RSI, RDI, true },
	{ "lwpval $0x2,0x100(%rip),%rbx", "8f ea e0 12 0d 00 01 00 00 02 00 00 00",
	  VALUE, 2, AT_RIP, RBX, true },
};

/* Returns Data1. An operand in memory ends a page, so a wider read would fault. */
static uint32_t prepare_operand(struct machine *machine, int source)
{
	const int rip_relative_length = 13;
	uint32_t data = IN_MEMORY;
	uint8_t *operand;

	if (source < NR_REGISTERS)
		return machine->regs[source];

	operand = (uint8_t *)map_at(0, 2 * PAGE) + PAGE - sizeof(data);
	protect(operand + sizeof(data), PAGE, PROT_NONE);
	if (source == AT_RDI) {
		machine->regs[RDI] = (uintptr_t)operand;
	} else if (source == AT_R8_R9) {
		machine->regs[R9] = 5;
		machine->regs[R8] = (uintptr_t)operand - 0x10 - 5 * 4;
	} else {
		operand = code_page() + rip_relative_length + 0x100;
	}
	memcpy(operand, &data, sizeof(data));
	return data;
}

/* LWPINS clears CF, given room. Nothing else changes. */
static void check_only_carry_changes(struct machine machine, const struct record_vector *vector)
{
	struct machine expected = machine;

	if (vector->id == MARKER)
		expected.flags &= ~CARRY;
	check_effect(machine, vector->code, &expected);
}

TEST_EACH(insert, inserts, "valid")
{
	struct machine machine = distinct_registers(STATUS_FLAGS);
	uint32_t data1 = prepare_operand(&machine, row->data1);
	uint64_t data2 = machine.regs[row->data2];
	struct lwpcb *cb = new_block(F_VAL, 0);

	require(row->id == VALUE ? F_VAL : 0, 0);
	check_only_carry_changes(machine, row);

	set_event(cb, VALUE, 0, 0);
	llwpcb(cb);
	check_only_carry_changes(machine, row);
	machine.flags = 0;
	check_only_carry_changes(machine, row);
	llwpcb(NULL);

	CHECK_EQ(nr_records(cb), 2);
	for_each_record(record, cb) {
		CHECK_EQ(record->id, row->id);
		CHECK_EQ(record->flags, row->flags);
		CHECK_EQ(record->data1, data1);
		CHECK_EQ(record->ip, (uintptr_t)code_page());
		CHECK_EQ(record->data2, row->wide ? data2 : (uint32_t)data2);
		CHECK_EQ(record->time, 0);
	}
}

TEST(full_ring_flags, "on a full ring LWPINS sets CF alone, and LWPVAL nothing")
{
	struct machine machine = distinct_registers(0), expected = machine;
	struct lwpcb *cb = new_block(F_VAL, 0);

	set_event(cb, VALUE, 0, 0);
	cb->tail = RECORD;
	llwpcb(cb);
	check_effect(machine, LWPVAL_ECX_EAX, &expected);
	expected.flags = CARRY;
	check_effect(machine, LWPINS_ECX_EAX, &expected);
}

static const struct code_row invalid[] = {
	{ "LLWPCB from memory", "8f e9 78 12 00" },
	{ "LLWPCB with L", "8f e9 7c 12 c0" },
	{ "LLWPCB with vvvv", "8f e9 70 12 c0" },
	{ "LLWPCB with pp", "8f e9 79 12 c0" },
	{ "map 9, /2", "8f e9 78 12 d0" },
	{ "SLWPCB to memory", "8f e9 78 12 08" },
	{ "SLWPCB with vvvv", "8f e9 70 12 c8" },
	{ "LWPINS with L", "8f ea 7c 12 c1 00 00 00 00" },
	{ "LWPINS with pp", "8f ea 79 12 c1 00 00 00 00" },
	{ "map 10, /2", "8f ea 78 12 d1 00 00 00 00" },
	{ "prefix 66", "66 " SLWPCB_RAX },
	{ "prefix F2", "f2 " SLWPCB_RAX },
	{ "prefix F3", "f3 " LWPVAL_ECX_EAX },
	{ "prefix LOCK", "f0 " LWPINS_ECX_EAX },
	{ "prefix REX", "48 " LLWPCB_RAX },
};

TEST_EACH(reject, invalid, "invalid", .unconfirmed = true)
{
	struct machine machine = {};

	CHECK_EQ(execute(&machine, row->code), TRAP_UD);
	CHECK_EQ(machine.fault_ip, (uintptr_t)code_page());
}

TEST(pop, "opcode 8F is still POP")
{
	struct machine machine = distinct_registers(0), expected = machine;

	expected.regs[RCX] = machine.regs[RAX];
	check_effect(machine, "50 8f c1", &expected);
}

/* Runs @code on the operand at @address, with a value sample due after @counter more. */
static int try_operand(struct lwpcb *cb, int counter, const char *code, uint64_t address)
{
	struct machine machine = { .regs[RDI] = address, .regs[RBP] = address };
	int trap;

	set_event(cb, VALUE, 0, counter);
	llwpcb(cb);
	trap = execute(&machine, code);
	llwpcb(NULL);
	if (trap)
		CHECK_EQ(machine.fault_ip, (uintptr_t)code_page());
	if (trap == TRAP_PF)
		CHECK_EQ(machine.fault_address, address);
	CHECK_EQ(nr_records(cb), 0);
	return trap;
}

#define UNMAPPED	0x10

TEST(marker_operand_fault, "LWPINS faults on a bad operand and stores nothing")
{
	CHECK_EQ(try_operand(new_block(0, 0), 0, LWPINS_MEM_RDI, UNMAPPED), TRAP_PF);
	CHECK_EQ(try_operand(new_block(0, 0), 0, LWPINS_MEM_RDI, NON_CANONICAL), TRAP_GP);
}

/* The manual names only #GP, where other instructions raise #SS. */
TEST(stack_operand_fault, "so it does on a bad operand on the stack")
{
	const char *lwpins_mem_rbp = "8f ea 78 12 45 00 00 00 00 00";
	int trap = try_operand(new_block(0, 0), 0, lwpins_mem_rbp, NON_CANONICAL);

	note("a non-canonical stack operand raises exception %d", trap);
	CHECK(trap == TRAP_SS || trap == TRAP_GP);
}

TEST(lazy_operand, "LWPVAL reads its operand only when a record is due", .features = F_VAL)
{
	struct lwpcb *cb = new_block(F_VAL, 0);

	CHECK_EQ(try_operand(cb, 1, LWPVAL_MEM_RDI, UNMAPPED), NO_TRAP);
	CHECK_EQ(counter_of(cb, VALUE), 0);
	CHECK_EQ(try_operand(cb, 0, LWPVAL_MEM_RDI, UNMAPPED), TRAP_PF);
	CHECK_EQ(try_operand(cb, 0, LWPVAL_MEM_RDI, NON_CANONICAL), TRAP_GP);
	CHECK_EQ(try_operand(new_block(0, 0), 0, LWPVAL_MEM_RDI, UNMAPPED), NO_TRAP);
}

TEST(disabled_operand, "with LWP disabled, no operand is read")
{
	struct machine machine = { .regs[RDI] = UNMAPPED };

	CHECK_EQ(execute(&machine, LWPVAL_MEM_RDI), NO_TRAP);
	CHECK_EQ(execute(&machine, LWPINS_MEM_RDI), NO_TRAP);
}

TEST(restarted_value, "an LWPVAL that waits for its operand's page counts once", .features = F_VAL)
{
	struct machine machine = { .regs[RDI] = (uintptr_t)map_at(0, PAGE) };
	struct lwpcb *cb = new_block(F_VAL, 0);

	set_event(cb, VALUE, 9, 0);
	llwpcb(cb);
	CHECK_EQ(execute(&machine, LWPVAL_MEM_RDI), NO_TRAP);
	llwpcb(NULL);
	CHECK_EQ(nr_records(cb), 1);
	CHECK_EQ(counter_of(cb, VALUE), 9);
}
