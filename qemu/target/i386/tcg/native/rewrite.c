/*
 * From one of the guest's instructions to the host's
 *
 * No state changes until an instruction's last access has its address, so that
 * TCG can always start it afresh.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "block.h"

/* In a byte operand without REX, 4 to 7 mean AH, CH, DH and BH. */
#define HIGH_BYTE 4

/* One general register among the operands */
typedef struct Operand {
    int8_t guest;
    bool read;
    bool written;
    bool byte;
    /* Whether @host is a scratch register that stands in for it */
    bool staged;
    int8_t host;
} Operand;

enum { OPERAND_G, OPERAND_E, OPERAND_B, OPERANDS };

static bool names_high_byte(const NativeInsn *insn, int reg, uint32_t as_byte)
{
    return (insn->traits & as_byte) && !(insn->op & OP_REX) && reg >= HIGH_BYTE;
}

static bool has_g(const NativeInsn *insn)
{
    return insn->traits & (G_READ | G_WRITE);
}

static bool uses_high_byte(const NativeInsn *insn)
{
    return (has_g(insn) && names_high_byte(insn, insn->reg, G_BYTE)) ||
           names_high_byte(insn, insn->rm, E_BYTE);
}

/* The guest's BL and BH cannot be named without REX, nor AH to DH with it. */
bool native_can_rewrite(const NativeInsn *insn)
{
    bool names_rbx =
        (has_g(insn) && (insn->traits & G_BYTE) && insn->reg % 4 == R_EBX) ||
        ((insn->traits & E_BYTE) && insn->rm % 4 == R_EBX);
    int64_t target = insn->offset + insn->length + insn->imm;

    if (insn->kind >= KIND_BRANCH) {
        return target == (int32_t)target;
    }
    return !uses_high_byte(insn) || !(names_rbx || (insn->traits & USES_RAX));
}

static inline Operand describe(const NativeInsn *insn, int reg, uint32_t read,
                               uint32_t write, uint32_t as_byte)
{
    uint32_t traits = insn->traits;
    bool byte = traits & as_byte;
    bool narrow = byte || (insn->op & (OP_66 | OP_VEX)) == OP_66;
    Operand operand = { .guest = reg, .host = reg };

    if (reg == NO_REG || !(traits & (read | write))) {
        return operand;
    }
    operand.read = (traits & read) || narrow;
    operand.written = traits & write;
    operand.byte = byte;
    if (names_high_byte(insn, reg, as_byte)) {
        operand.host = native_home(reg - HIGH_BYTE) + HIGH_BYTE;
    } else if (reg == R_EAX && (traits & USES_RAX)) {
        operand.host = HOST_rax;
    } else {
        operand.host = native_home(reg);
        if (operand.host == NO_REG ||
            (operand.host >= HOST_r8 && uses_high_byte(insn))) {
            operand.staged = true;
            operand.host = NO_REG;
        }
    }
    return operand;
}

/*
 * Gives each staged operand RDI or RSI. An operand that is only written can
 * have the register of one that is only read, or of the address.
 */
static void stage(Block *b, Operand *operands)
{
    bool has_result[HOST_rdi + 1] = { };
    HostReg next_source = HOST_rdi;

    for (int pass = 0; pass < 2; pass++) {
        for (Operand *it = operands; it < operands + OPERANDS; it++) {
            bool loads;

            if (!it->staged || it->read == pass) {
                continue;
            }
            for (Operand *twin = operands; twin < operands + OPERANDS; twin++) {
                if (twin->staged && twin->guest == it->guest &&
                    twin->host != NO_REG) {
                    it->host = twin->host;
                }
            }
            loads = it->host == NO_REG && it->read;
            if (loads) {
                it->host = next_source--;
            } else if (it->host == NO_REG) {
                it->host = has_result[HOST_rdi] ? HOST_rsi : HOST_rdi;
            }
            if (it->host == HOST_rsi) {
                native_free_rsi(b);
            }
            if (loads) {
                asm_modrm(&b->a, X86_MOV_FROM | OP_W, it->host,
                          native_slot(it->guest));
            }
            has_result[it->host] |= it->written;
        }
    }
}

static void unstage(Block *b, const Operand *operands)
{
    for (const Operand *it = operands; it < operands + OPERANDS; it++) {
        if (it->staged && it->written) {
            asm_modrm(&b->a, X86_MOV_TO | OP_W, it->host,
                      native_slot(it->guest));
        }
    }
}

static uint32_t host_opcode(Block *b, const Operand *operands)
{
    const NativeInsn *insn = b->insn;
    uint32_t op = insn->op & ~OP_REX;

    if (!(tb_cflags(b->tb) & CF_PARALLEL)) {
        op &= ~OP_LOCK;
    }
    for (const Operand *it = operands; it < operands + OPERANDS; it++) {
        if (it->byte && it->host >= HIGH_BYTE && !uses_high_byte(insn)) {
            op |= OP_REX;
        }
    }
    return op;
}

/* Whether ModRM.rm can name the slot of a register that lives in memory */
static bool can_use_slot(const NativeInsn *insn, const Operand *operands)
{
    const Operand *e = &operands[OPERAND_E];

    /* A 32-bit result clears a register's upper half, but not a slot's. */
    return e->staged && native_home(e->guest) == NO_REG &&
           (!e->written || insn->size == 8) &&
           !(insn->traits & (SSE | AVX | REG_ONLY | E_IN_OPCODE | ALIGNED)) &&
           !(operands[OPERAND_G].staged && insn->reg == insn->rm) &&
           !(operands[OPERAND_B].staged && insn->vvvv == insn->rm);
}

/* The instruction itself, with @memory as its operand if it has one there. */
static void run_as_itself(Block *b, HostOperand memory)
{
    const NativeInsn *insn = b->insn;
    Operand operands[OPERANDS] = {
        [OPERAND_G] = describe(insn, insn->reg, G_READ, G_WRITE, G_BYTE),
        [OPERAND_E] = describe(insn, insn->rm, E_READ, E_WRITE, E_BYTE),
        [OPERAND_B] = describe(insn, insn->vvvv, B_READ, B_WRITE, 0),
    };
    bool in_memory = insn->rm == NO_REG;
    uint32_t op;

    if (can_use_slot(insn, operands)) {
        operands[OPERAND_E] = (Operand) { NO_REG, .host = NO_REG };
        memory = native_slot(insn->rm);
        in_memory = true;
    }
    stage(b, operands);
    op = host_opcode(b, operands);
    if (insn->traits & FLAGS_READ) {
        native_restore_flags(b);
    }
    if (insn->traits & USES_RAX) {
        native_swap_rax(b);
    }
    if (insn->traits & FP_EXCEPTIONS) {
        native_stub(b, NATIVE_STEP, IF_FP_EXCEPTION);
    }

    if (insn->traits & NO_MODRM) {
        asm_plain(&b->a, op);
    } else if (insn->traits & E_IN_OPCODE) {
        asm_reg_in_opcode(&b->a, op, operands[OPERAND_E].host);
    } else {
        asm_vex(&b->a, op, operands[OPERAND_G].host, operands[OPERAND_B].host,
                in_memory ? memory : host_reg(operands[OPERAND_E].host));
    }
    asm_value(&b->a, insn->imm, insn->imm_size);

    if (insn->traits & USES_RAX) {
        native_swap_rax(b);
    }
    if (insn->traits & FLAGS_WRITE) {
        b->flags_in_host = true;
        b->flags_saved = false;
    }
    unstage(b, operands);
}

static HostOperand reach_operand(Block *b)
{
    return native_access(b, &b->access->operand);
}

static void lea(Block *b)
{
    int base = b->insn->address.base;
    HostOperand address;

    if ((b->insn->op & OP_66) || (base != NO_REG && native_home(base) < 0)) {
        native_free_rsi(b);
    }
    address = native_host_address(b, b->insn->address);
    /* A 16-bit destination is staged through RDI, which may be the index. */
    if (b->insn->op & OP_66) {
        asm_modrm(&b->a, X86_LEA | OP_W, HOST_rsi, address);
        address = host_memory(HOST_rsi, 0);
    }
    run_as_itself(b, address);
}

static void load_rm(Block *b, HostReg host)
{
    const NativeInsn *insn = b->insn;

    asm_modrm(&b->a, X86_MOV_FROM | (insn->size == 8 ? OP_W : 0), host,
              insn->rm == NO_REG ? reach_operand(b) : native_slot(insn->rm));
}

/* Only divisions that surely raise no #DE run here. */
static void divide(Block *b)
{
    Assembler *a = &b->a;
    uint32_t width = b->insn->op & OP_W;

    load_rm(b, HOST_rdi);
    native_free_rsi(b);
    native_free_flags(b);
    if (b->insn->reg == DIGIT_DIV) {
        asm_modrm(a, X86_CMP_FROM | width, HOST_rdx, host_reg(HOST_rdi));
        native_stub(b, NATIVE_STEP, IF_ABOVE_OR_EQUAL);
    } else {
        /* The divisor is not -1 or 0, and RDX only extends the sign of RAX. */
        asm_modrm(a, X86_LEA | width, HOST_rsi, host_memory(HOST_rdi, 1));
        asm_arith(a, width, DIGIT_CMP, host_reg(HOST_rsi), 1);
        native_stub(b, NATIVE_STEP, IF_BELOW_OR_EQUAL);
        asm_modrm(a, X86_MOV_FROM | width, HOST_rsi, native_slot(R_EAX));
        asm_modrm(a, X86_SHIFT_IMM | width, DIGIT_SAR, host_reg(HOST_rsi));
        asm_value(a, width ? 63 : 31, 1);
        asm_modrm(a, X86_CMP_FROM | width, HOST_rdx, host_reg(HOST_rsi));
        native_stub(b, NATIVE_STEP, IF_NOT_EQUAL);
    }
    native_swap_rax(b);
    asm_modrm(a, b->insn->op & ~OP_REX, b->insn->reg, host_reg(HOST_rdi));
    native_swap_rax(b);
}

/* Whether the next instruction moves RSP too, and nothing can see it before. */
static bool stack_can_lag(Block *b)
{
    const NativeInsn *insn = b->insn, *next = insn + 1;
    const Access *access = &b->access->stack;

    if ((insn->kind != KIND_PUSH && insn->kind != KIND_POP) || !access->group ||
        access == access->group->last || (b->reports & LWP_TB_CACHES)) {
        return false;
    }
    return (next->kind == KIND_RETURN ||
            (next->kind == insn->kind && next->rm != NO_REG &&
             next->rm != R_ESP)) &&
           b->access[1].stack.group == access->group;
}

static void move_stack(Block *b, int from, int32_t distance)
{
    b->stack_lag += distance;
    if (!stack_can_lag(b)) {
        asm_modrm(&b->a, X86_LEA | OP_W, native_home(R_ESP),
                  host_memory(native_home(from), b->stack_lag));
        b->stack_lag = 0;
    }
}

/* Makes room on the stack, and returns its place. */
static HostOperand push(Block *b)
{
    HostOperand top = native_access(b, &b->access->stack);

    move_stack(b, R_ESP, -8);
    return top;
}

/* Drops the top of the stack that @pointer points to, and returns its place. */
static HostOperand pop(Block *b, int pointer)
{
    HostOperand top = native_access(b, &b->access->stack);

    /* RET can drop arguments too. */
    move_stack(b, pointer, 8 + (uint16_t)b->insn->imm);
    return top;
}

static void copy(Block *b, HostOperand to, HostOperand from)
{
    int via = to.reg != NO_REG ? to.reg :
              from.reg != NO_REG ? from.reg : HOST_rdi;

    if (via != from.reg) {
        asm_modrm(&b->a, X86_MOV_FROM | OP_W, via, from);
    }
    if (via != to.reg) {
        asm_modrm(&b->a, X86_MOV_TO | OP_W, via, to);
    }
}

/* Returns where the operand can be found after a push. */
static HostOperand hold_rm(Block *b)
{
    if (b->insn->rm != NO_REG && b->insn->rm != R_ESP) {
        return native_slot(b->insn->rm);
    }
    load_rm(b, HOST_rdi);
    copy(b, FRAME(held), host_reg(HOST_rdi));
    return FRAME(held);
}

static void push_return_address(Block *b, int offset)
{
    HostOperand top = push(b);

    copy(b, host_reg(HOST_rdi), FRAME(page));
    asm_modrm(&b->a, X86_LEA | OP_W, HOST_rdi, host_memory(HOST_rdi, offset));
    copy(b, top, host_reg(HOST_rdi));
    native_report_call(b);
}

/* A MOV whose source, in ModRM.reg, is a register that lives in memory */
static bool loads_from_slot(const NativeInsn *insn)
{
    return (insn->op & ~(OP_REX | OP_W)) == X86_MOV_TO && insn->rm != NO_REG &&
           native_home(insn->rm) != NO_REG && native_home(insn->reg) == NO_REG;
}

void native_rewrite(Block *b)
{
    const NativeInsn *insn = b->insn;
    int next = insn->offset + insn->length;
    int64_t target = next + insn->imm;
    HostOperand held, top;

    switch (insn->kind) {
    case KIND_PLAIN:
        if (loads_from_slot(insn)) {
            asm_modrm(&b->a, X86_MOV_FROM | (insn->op & OP_W),
                      native_home(insn->rm), native_slot(insn->reg));
            break;
        }
        run_as_itself(b, insn->rm == NO_REG ? reach_operand(b) : host_reg(0));
        native_note_compare(b);
        break;
    case KIND_NOP:
        break;
    case KIND_LEA:
        lea(b);
        break;
    case KIND_DIVIDE:
        divide(b);
        break;
    case KIND_PUSH:
        held = hold_rm(b);
        copy(b, push(b), held);
        break;
    case KIND_PUSH_IMM:
        asm_modrm(&b->a, X86_MOV_IMM | OP_W, 0, push(b));
        asm_value(&b->a, insn->imm, 4);
        break;
    case KIND_PUSHF:
        top = push(b);
        native_flags_to_rdi(b);
        copy(b, top, host_reg(HOST_rdi));
        break;
    case KIND_MOVS:
    case KIND_STOS:
        native_rewrite_string(b);
        break;
    case KIND_CLD:
        native_clear_direction_flag(b);
        break;
    case KIND_CLI:
        native_clear_interrupt_flag(b);
        break;
    case KIND_STI:
        native_set_interrupt_flag(b);
        break;
    case KIND_POP:
        copy(b, native_slot(insn->rm), pop(b, R_ESP));
        break;
    case KIND_LEAVE:
        copy(b, native_slot(R_EBP), pop(b, R_EBP));
        break;
    case KIND_BRANCH:
        native_restore_flags(b);
        native_jump(b, native_report_conditional(b, target), target);
        break;
    case KIND_CALL:
        push_return_address(b, next);
        native_report_direct(b, target);
        native_jump(b, AS_CALL, target);
        native_await_return(b, next);
        break;
    case KIND_JUMP:
        native_report_direct(b, target);
        native_jump(b, ALWAYS, target);
        break;
    case KIND_JUMP_INDIRECT:
        load_rm(b, HOST_rsi);
        native_report_indirect(b);
        native_jump_to_rsi(b, ALWAYS);
        break;
    case KIND_CALL_INDIRECT:
        held = hold_rm(b);
        push_return_address(b, next);
        copy(b, host_reg(HOST_rsi), held);
        native_report_indirect(b);
        native_jump_to_rsi(b, AS_CALL);
        native_await_return(b, next);
        break;
    case KIND_RETURN:
        copy(b, host_reg(HOST_rsi), pop(b, R_ESP));
        native_report_return(b);
        native_return_to_rsi(b);
        break;
    }
}
