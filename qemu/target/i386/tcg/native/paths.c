/*
 * The code around the guest's instructions: flags, addresses, jumps and stubs
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "block.h"

/* Comparing AL with this overflows if AL is 1, and not if it is 0. */
#define OVERFLOW_PROBE      0x81

/* Other vCPUs see a store to code as a whole if it stays within this. */
#define FETCH_WINDOW        16

#define SPACE(b, member) \
    host_indexed(HOST_rbp, HOST_rdi, \
                 FRAME_OFFSET(NATIVE_SPACE((b)->privilege).member))

void native_save_flags(Block *b)
{
    if (!b->flags_saved) {
        asm_plain(&b->a, X86_LAHF);
        asm_modrm(&b->a, X86_SETO, 0, host_reg(HOST_rax));
        b->flags_saved = true;
    }
}

/* Lets the code that follows use the host's flags for its own ends. */
void native_free_flags(Block *b)
{
    native_save_flags(b);
    b->flags_in_host = false;
}

void native_restore_flags(Block *b)
{
    if (!b->flags_in_host) {
        asm_modrm(&b->a, X86_ARITH_BYTE, DIGIT_CMP, host_reg(HOST_rax));
        asm_value(&b->a, OVERFLOW_PROBE, 1);
        asm_plain(&b->a, X86_SAHF);
        b->flags_in_host = true;
    }
}

void native_charge(Block *b, int insns)
{
    asm_modrm(&b->a, X86_LEA, HOST_rax,
              host_memory(HOST_rax, -insns * (1 << SLICE_SHIFT)));
}

/* The host's register that holds the guest's, or NO_REG if memory does. */
int native_home(int guest)
{
#define HOME(guest, host) [guest] = HOST_##host,
    static const int8_t homes[PAGE_REG + 1] = {
        FOR_EACH_PINNED_REGISTER(HOME)
    };

    return homes[guest] ?: NO_REG;
}

/* Where the guest's register is, be that a register or memory. */
HostOperand native_slot(int guest)
{
    if (native_home(guest) != NO_REG) {
        return host_reg(native_home(guest));
    }
    return guest == PAGE_REG ? FRAME(page) :
           host_memory(HOST_rbp, FRAME_REGS + guest * sizeof(uint64_t));
}

static int address_register(Block *b, int guest, HostReg scratch)
{
    if (guest == NO_REG || native_home(guest) != NO_REG) {
        return guest == NO_REG ? NO_REG : native_home(guest);
    }
    asm_modrm(&b->a, X86_MOV_FROM | OP_W, scratch, native_slot(guest));
    return scratch;
}

/* The effective address in the host's registers, which may be RSI and RDI. */
HostOperand native_host_address(Block *b, NativeAddress address)
{
    int base = address_register(b, address.base, HOST_rsi);
    int index = address_register(b, address.index, HOST_rdi);

    return (HostOperand) {
        NO_REG, base, index, address.scale, address.displacement
    };
}

static void linear_address_to_rsi(Block *b, NativeAddress address)
{
    if (address.base != NO_REG && address.index == NO_REG &&
        !address.displacement) {
        asm_modrm(&b->a, X86_MOV_FROM | OP_W, HOST_rsi,
                  native_slot(address.base));
    } else {
        asm_modrm(&b->a, X86_LEA | OP_W, HOST_rsi,
                  native_host_address(b, address));
    }
    if (address.segment) {
        asm_modrm(&b->a, X86_ADD_FROM | OP_W, HOST_rsi,
                  address.segment == R_FS ? FRAME(fs_base) : FRAME(gs_base));
    }
}

/* Jumps on @condition to a new stub for the current instruction. */
Stub *native_stub(Block *b, NativeReason reason, HostCondition condition)
{
    Stub *stub = &b->stubs[b->nr_stubs++];

    *stub = (Stub) {
        .site = {
            .reason = reason, .refund = b->refund, .offset = b->insn->offset,
        },
        .from[0] = asm_jump(&b->a, condition),
        .flags_saved = b->flags_saved,
    };
    return stub;
}

/* Leaves in RSI where the host has the guest's @address. */
static Stub *look_up(Block *b, NativeAddress address, int size, bool store,
                     bool aligned)
{
    Assembler *a = &b->a;
    uint8_t alignment_mask = aligned ? size - 1 : 0;
    uint8_t *misaligned = NULL;
    Stub *stub;

    native_free_flags(b);
    linear_address_to_rsi(b, address);
    if (alignment_mask) {
        asm_modrm(a, X86_TEST_BYTE | OP_REX, 0, host_reg(HOST_rsi));
        asm_value(a, alignment_mask, 1);
        misaligned = asm_jump(a, IF_NOT_EQUAL);
    }
    asm_modrm(a, X86_RORX, HOST_rdi, host_reg(HOST_rsi));
    asm_value(a, TARGET_PAGE_BITS - NATIVE_TLB_ENTRY_BITS, 1);
    asm_arith(a, 0, DIGIT_AND, host_reg(HOST_rdi),
              MAKE_64BIT_MASK(NATIVE_TLB_ENTRY_BITS, NATIVE_TLB_BITS));
    asm_modrm(a, X86_SUB_FROM | OP_W, HOST_rsi, SPACE(b, tlb[0].page[store]));
    asm_arith(a, OP_W, DIGIT_CMP, host_reg(HOST_rsi), TARGET_PAGE_SIZE - size);
    stub = native_stub(b, store ? NATIVE_STORE : NATIVE_LOAD, IF_ABOVE);
    asm_modrm(a, X86_ADD_FROM | OP_W, HOST_rsi, SPACE(b, tlb[0].host));

    stub->site.access_size = size;
    stub->site.alignment_mask = alignment_mask;
    stub->from[1] = misaligned;
    stub->address = address;
    stub->resume = a->next;
    return stub;
}

/* Returns where the host has the memory, by way of RSI. Destroys RDI. */
HostOperand native_access(Block *b, const Access *access)
{
    const Group *group = access->group;
    NativeAddress start = access->address;

    if (!group || group->slot < 0) {
        look_up(b, start, access->size, access->store, access->aligned);
        return host_memory(HOST_rsi, 0);
    }
    if (access == group->leader) {
        start.displacement = group->start;
        look_up(b, start, group->end - group->start, access->store,
                false)->for_group = true;
        asm_modrm(&b->a, X86_MOV_TO | OP_W, HOST_rsi,
                  FRAME(group[group->slot]));
    } else {
        asm_modrm(&b->a, X86_MOV_FROM | OP_W, HOST_rsi,
                  FRAME(group[group->slot]));
    }
    return host_memory(HOST_rsi, access->place - group->start);
}

/* Puts down the site that must follow a call, with room for @size bytes. */
static NativeSite *put_site(Block *b, NativeSite site, size_t size)
{
    NativeSite *place = (NativeSite *)b->a.next;

    site.to_block = b->a.next - (uint8_t *)b->tb;
    *place = site;
    b->a.next += size;
    return place;
}

static NativeSite *call_out(Block *b, NativeSite site, size_t size)
{
    asm_modrm(&b->a, X86_INDIRECT, DIGIT_CALL, FRAME(callout));
    return put_site(b, site, size);
}

void native_jump_to_rsi(Block *b)
{
    Assembler *a = &b->a;
    uint8_t *miss;

    native_free_flags(b);
    asm_modrm(a, X86_IMUL_IMM, HOST_rdi, host_reg(HOST_rsi));
    asm_value(a, NATIVE_JUMP_HASH, 4);
    asm_modrm(a, X86_SHIFT_IMM, DIGIT_SHR, host_reg(HOST_rdi));
    asm_value(a, 32 - NATIVE_JUMP_BITS - ctz32(JUMP_SIZE), 1);
    asm_arith(a, 0, DIGIT_AND, host_reg(HOST_rdi), -JUMP_SIZE);
    asm_modrm(a, X86_CMP_FROM | OP_W, HOST_rsi, SPACE(b, jumps[0].pc));
    asm_plain(a, X86_JCC_SHORT + IF_NOT_EQUAL);
    miss = a->next++;
    asm_arith(a, OP_W, DIGIT_AND, host_reg(HOST_rsi), TARGET_PAGE_MASK);
    asm_modrm(a, X86_MOV_TO | OP_W, HOST_rsi, FRAME(page));
    asm_modrm(a, X86_INDIRECT, DIGIT_JMP, SPACE(b, jumps[0].code));

    *miss = a->next - (miss + 1);
    asm_modrm(a, X86_LEA | OP_W, HOST_rdi, SPACE(b, jumps[0]));
    asm_modrm(a, X86_INDIRECT, DIGIT_JMP, FRAME(second_jump));
}

void native_jump_by_cache(Block *b, int64_t target)
{
    native_free_flags(b);
    asm_modrm(&b->a, X86_MOV_FROM | OP_W, HOST_rsi, FRAME(page));
    asm_arith(&b->a, OP_W, DIGIT_ADD, host_reg(HOST_rsi), target);
    native_jump_to_rsi(b);
}

static void align_link(Block *b, HostCondition condition)
{
    int opcode_size = condition == ALWAYS ? 1 : 2;

    while ((tb_cflags(b->tb) & CF_PARALLEL) &&
           ((uintptr_t)b->a.next + opcode_size) % FETCH_WINDOW >
           FETCH_WINDOW - 4) {
        asm_plain(&b->a, X86_NOP);
    }
}

/* @target is measured from the start of the page. */
void native_jump(Block *b, HostCondition condition, int64_t target)
{
    if (target >= 0 && target < TARGET_PAGE_SIZE) {
        align_link(b, condition);
        native_stub(b, NATIVE_LINK, condition)->target = target;
    } else if (condition == ALWAYS) {
        native_jump_by_cache(b, target);
    } else {
        native_stub(b, NATIVE_JUMP, condition)->target = target;
    }
}

/* The three entries, and the check that @demand instructions may run. */
void native_head(Block *b, int demand)
{
    Assembler *a = &b->a;

    asm_modrm(a, X86_INDIRECT, DIGIT_CALL,
              host_memory(HOST_rbp, LWP_OFFSET(native_entry)));
    put_site(b, (NativeSite) { .reason = NATIVE_ENTER }, sizeof(NativeSite));
    native_free_flags(b);
    assert(a->next == b->tb->tc.ptr + NATIVE_ENTRY);

    asm_plain(a, X86_CMP_EAX);
    asm_value(a, demand << SLICE_SHIFT, 4);
    native_stub(b, NATIVE_ADMIT, IF_LESS);
    if (b->tb->native_needs_vectors) {
        asm_modrm(a, X86_ARITH_BYTE, DIGIT_CMP, FRAME(has_vectors));
        asm_value(a, 0, 1);
        b->stubs[0].from[1] = asm_jump(a, IF_EQUAL);
    }
}

static void put_link(Block *b, Stub *stub, const uint8_t *start)
{
    NativeLink *link;

    stub->site.offset = stub->target;
    link = container_of(call_out(b, stub->site, sizeof(*link)),
                        NativeLink, site);
    link->site.to_origin = (uint8_t *)link - stub->from[0];
    link->to_stub = (uint8_t *)link - start;
    link->flags_saved = stub->flags_saved;
}

/* Leaves for the block's twin if the group at RSI straddles two pages. */
static void put_straddle_check(Block *b, const Stub *stub)
{
    Assembler *a = &b->a;
    Stub link = {
        .site.reason = NATIVE_UNGROUP,
        .target = stub->site.offset,
        .flags_saved = true,
    };
    uint8_t *in_one_page;

    asm_modrm(a, X86_MOV_FROM, HOST_rdi, host_reg(HOST_rsi));
    asm_arith(a, 0, DIGIT_AND, host_reg(HOST_rdi), ~TARGET_PAGE_MASK);
    asm_arith(a, 0, DIGIT_CMP, host_reg(HOST_rdi),
              TARGET_PAGE_SIZE - stub->site.access_size);
    in_one_page = asm_jump(a, IF_BELOW_OR_EQUAL);
    native_charge(b, -stub->site.refund);
    align_link(b, ALWAYS);
    link.from[0] = asm_jump(a, ALWAYS);
    put_link(b, &link, a->next);
    asm_land(a, in_one_page);
}

static void put_stub(Block *b, Stub *stub)
{
    const uint8_t *start = b->a.next;
    NativeSite *site;

    for (size_t i = 0; i < ARRAY_SIZE(stub->from) && stub->from[i]; i++) {
        asm_land(&b->a, stub->from[i]);
    }
    b->flags_saved = stub->flags_saved;
    native_save_flags(b);

    switch (stub->site.reason) {
    case NATIVE_LINK:
        put_link(b, stub, start);
        break;
    case NATIVE_JUMP:
        native_jump_by_cache(b, stub->target);
        break;
    case NATIVE_LOAD:
    case NATIVE_STORE:
        linear_address_to_rsi(b, stub->address);
        if (stub->for_group) {
            put_straddle_check(b, stub);
        }
        site = call_out(b, stub->site, sizeof(*site));
        site->to_origin = (uint8_t *)site - stub->resume;
        break;
    default:
        call_out(b, stub->site, sizeof(*site));
    }
}

void native_tail(Block *b)
{
    for (int i = 0; i < b->nr_stubs; i++) {
        put_stub(b, &b->stubs[i]);
    }
}
