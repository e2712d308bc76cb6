/*
 * Writing the host's instructions
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef NATIVE_ASSEMBLE_H
#define NATIVE_ASSEMBLE_H

#include "insn.h"

typedef enum HostReg {
    HOST_rax, HOST_rcx, HOST_rdx, HOST_rbx, HOST_rsp, HOST_rbp, HOST_rsi,
    HOST_rdi, HOST_r8, HOST_r9, HOST_r10, HOST_r11, HOST_r12, HOST_r13,
    HOST_r14, HOST_r15,
} HostReg;

/* For ModRM.rm: the register @reg, or memory if that is NO_REG */
typedef struct HostOperand {
    int8_t reg;
    int8_t base;
    int8_t index;
    uint8_t scale;
    int32_t displacement;
} HostOperand;

/* Opcodes. "To" stores ModRM.reg into ModRM.rm, and "from" is the reverse. */
enum {
    X86_ADD_FROM    = 0x03,
    X86_SUB_FROM    = 0x2b,
    X86_CMP_FROM    = 0x3b,
    X86_CMP_EAX     = 0x3d,
    X86_IMUL_IMM    = 0x69,
    X86_JCC_SHORT   = 0x70,
    X86_ARITH_BYTE  = 0x80,
    X86_ARITH_IMM   = 0x81,
    X86_ARITH_IMM8  = 0x83,
    X86_MOV_TO      = 0x89,
    X86_MOV_FROM    = 0x8b,
    X86_LEA         = 0x8d,
    X86_NOP         = 0x90,
    X86_XCHG_RAX    = 0x90 | OP_W,
    X86_SAHF        = 0x9e,
    X86_LAHF        = 0x9f,
    X86_SHIFT_IMM   = 0xc1,
    X86_MOV_IMM     = 0xc7,
    X86_JMP         = 0xe9,
    X86_TEST_BYTE   = 0xf6,
    X86_INDIRECT    = 0xff,
    X86_JCC         = 0x80 | OP_0F,
    X86_SETO        = 0x90 | OP_0F,
    X86_RORX        = 0xf0 | OP_0F3A | OP_VEX | OP_F2,
};

/* ModRM.reg, for the opcodes that stand for a group */
enum {
    DIGIT_ADD = 0, DIGIT_AND = 4, DIGIT_SUB = 5, DIGIT_CMP = 7,
    DIGIT_SHR = 5, DIGIT_SAR = 7,
    DIGIT_CALL = 2, DIGIT_JMP = 4,
    DIGIT_DIV = 6,
};

typedef enum HostCondition {
    IF_ABOVE_OR_EQUAL = 3,
    IF_EQUAL = 4,
    IF_NOT_EQUAL = 5,
    IF_BELOW_OR_EQUAL = 6,
    IF_ABOVE = 7,
    IF_LESS = 12,
    ALWAYS = 16,
} HostCondition;

typedef struct Assembler {
    uint8_t *next;
} Assembler;

static inline HostOperand host_reg(int reg)
{
    return (HostOperand) { .reg = reg };
}

static inline HostOperand host_indexed(int base, int index,
                                       int32_t displacement)
{
    return (HostOperand) { NO_REG, base, index, 0, displacement };
}

static inline HostOperand host_memory(int base, int32_t displacement)
{
    return host_indexed(base, NO_REG, displacement);
}

/* This writes eight bytes, whatever @size. */
static inline void asm_value(Assembler *a, int64_t value, int size)
{
    stq_le_p(a->next, value);
    a->next += size;
}

void asm_plain(Assembler *a, uint32_t op);
void asm_reg_in_opcode(Assembler *a, uint32_t op, int reg);
void asm_vex(Assembler *a, uint32_t op, int reg, int vvvv, HostOperand rm);
void asm_arith(Assembler *a, uint32_t width, int digit, HostOperand rm,
               int32_t value);
uint8_t *asm_jump(Assembler *a, HostCondition condition);
void asm_land(Assembler *a, uint8_t *jump_end);

static inline void asm_modrm(Assembler *a, uint32_t op, int reg, HostOperand rm)
{
    asm_vex(a, op, reg, 0, rm);
}

#endif
