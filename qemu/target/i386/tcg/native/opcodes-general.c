/*
 * The general instructions that can run natively
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "insn.h"

#define SIZED       (P_NONE | P_66)
/* "REP RET" and "BND JMP" */
#define HINTED      (P_NONE | P_F3 | P_F2)

#define G_BOTH      (G_READ | G_WRITE)
#define E_BOTH      (E_READ | E_WRITE)
#define FLAGS_BOTH  (FLAGS_READ | FLAGS_WRITE)
#define LOAD        (G_WRITE | E_READ)
#define COMBINE     (G_BOTH | E_READ)
#define COMPARE     (E_READ | FLAGS_WRITE)
#define UPDATE      (E_BOTH | FLAGS_WRITE | LOCKABLE)
#define SCALAR_VEX  (BMI | L0_ONLY | W0_OR_W1)

#define ONE(op)     (op), (op)
#define PAIR(op)    (op), (op) + 1
#define D(n)        (1 << (n))

#define ARITHMETIC(digit, more) \
    { PAIR(digit * 8), SIZED, SIZE_BV, UPDATE | G_READ | more }, \
    { PAIR(digit * 8 + 2), SIZED, SIZE_BV, COMBINE | FLAGS_WRITE | more }, \
    { PAIR(0x80), SIZED, SIZE_BV, UPDATE | IMM_Z | more, D(digit) }, \
    { ONE(0x83), SIZED, SIZE_V, UPDATE | IMM_8 | more, D(digit) }

#define ROTATES     (D(0) | D(1) | D(2) | D(3))
#define SHIFTS      (D(4) | D(5) | D(7))

const NativeOpcode native_general_opcodes[] = {
    /* ADD, OR, ADC, SBB, AND, SUB, XOR */
    ARITHMETIC(0, 0), ARITHMETIC(1, 0),
    ARITHMETIC(2, FLAGS_READ), ARITHMETIC(3, FLAGS_READ),
    ARITHMETIC(4, 0), ARITHMETIC(5, 0), ARITHMETIC(6, 0),
    /* CMP, TEST */
    { 0x38, 0x3b, SIZED, SIZE_BV, COMPARE | G_READ },
    { PAIR(0x80), SIZED, SIZE_BV, COMPARE | IMM_Z, D(7) },
    { ONE(0x83), SIZED, SIZE_V, COMPARE | IMM_8, D(7) },
    { PAIR(0x84), SIZED, SIZE_BV, COMPARE | G_READ },
    { PAIR(0xf6), SIZED, SIZE_BV, COMPARE | IMM_Z, D(0) },
    /* NOT, NEG, INC and DEC */
    { PAIR(0xf6), SIZED, SIZE_BV, E_BOTH | LOCKABLE, D(2) },
    { PAIR(0xf6), SIZED, SIZE_BV, UPDATE, D(3) },
    { PAIR(0xfe), SIZED, SIZE_BV, UPDATE | FLAGS_READ, D(0) | D(1) },
    /* MUL and IMUL, DIV and IDIV */
    { ONE(0x69), SIZED, SIZE_V, LOAD | FLAGS_WRITE | IMM_Z },
    { ONE(0x6b), SIZED, SIZE_V, LOAD | FLAGS_WRITE | IMM_8 },
    { ONE(OP_0F | 0xaf), SIZED, SIZE_V, COMBINE | FLAGS_WRITE },
    { PAIR(0xf6), SIZED, SIZE_BV, COMPARE | USES_RAX, D(4) | D(5) },
    { ONE(0xf7), P_NONE, SIZE_V, E_READ, D(6) | D(7), KIND_DIVIDE },
    /* ADCX and ADOX */
    { ONE(OP_0F38 | 0xf6), P_66 | P_F3, SIZE_Y, COMBINE | FLAGS_BOTH },

    /* Rotates and shifts by an immediate, by 1 and by CL; SHLD and SHRD */
    { PAIR(0xc0), SIZED, SIZE_BV, E_BOTH | FLAGS_BOTH | IMM_8, ROTATES },
    { PAIR(0xc0), SIZED, SIZE_BV, E_BOTH | FLAGS_WRITE | IMM_8, SHIFTS },
    { PAIR(0xd0), SIZED, SIZE_BV, E_BOTH | FLAGS_BOTH, ROTATES },
    { PAIR(0xd0), SIZED, SIZE_BV, E_BOTH | FLAGS_WRITE, SHIFTS },
    { PAIR(0xd2), SIZED, SIZE_BV, E_BOTH | FLAGS_BOTH, ROTATES | SHIFTS },
    { ONE(OP_0F | 0xa4), P_NONE, SIZE_V, E_BOTH | G_READ | FLAGS_BOTH | IMM_8 },
    { ONE(OP_0F | 0xac), P_NONE, SIZE_V, E_BOTH | G_READ | FLAGS_BOTH | IMM_8 },
    { ONE(OP_0F | 0xa5), P_NONE, SIZE_V, E_BOTH | G_READ | FLAGS_BOTH },
    { ONE(OP_0F | 0xad), P_NONE, SIZE_V, E_BOTH | G_READ | FLAGS_BOTH },

    /* BT, BTS, BTR and BTC. A bit number in a register reaches any address. */
    { ONE(OP_0F | 0xa3), SIZED, 0, COMPARE | G_READ | FLAGS_READ | REG_ONLY },
    { ONE(OP_0F | 0xab), SIZED, 0, UPDATE | G_READ | FLAGS_READ | REG_ONLY },
    { ONE(OP_0F | 0xb3), SIZED, 0, UPDATE | G_READ | FLAGS_READ | REG_ONLY },
    { ONE(OP_0F | 0xbb), SIZED, 0, UPDATE | G_READ | FLAGS_READ | REG_ONLY },
    { ONE(OP_0F | 0xba), SIZED, SIZE_V, COMPARE | FLAGS_READ | IMM_8, D(4) },
    { ONE(OP_0F | 0xba), SIZED, SIZE_V, UPDATE | FLAGS_READ | IMM_8,
      D(5) | D(6) | D(7) },
    /* BSF and BSR, TZCNT and LZCNT, POPCNT, BSWAP, CRC32 */
    { PAIR(OP_0F | 0xbc), SIZED, SIZE_V, COMBINE | FLAGS_WRITE },
    { PAIR(OP_0F | 0xbc), P_F3, SIZE_V, LOAD | FLAGS_WRITE },
    { ONE(OP_0F | 0xb8), P_F3, SIZE_V, LOAD | FLAGS_WRITE },
    { OP_0F | 0xc8, OP_0F | 0xcf, P_NONE, 0, E_BOTH | E_IN_OPCODE },
    { ONE(OP_0F38 | 0xf0), P_F2, 1, COMBINE | E_BYTE },
    { ONE(OP_0F38 | 0xf1), P_F2, SIZE_V, COMBINE },
    /* ANDN, BLSR to BLSI, BZHI, PEXT, PDEP, MULX, BEXTR, SHLX to SHRX, RORX */
    { ONE(OP_0F38 | 0xf2), P_NONE, SIZE_Y,
      SCALAR_VEX | LOAD | B_READ | FLAGS_WRITE },
    { ONE(OP_0F38 | 0xf3), P_NONE, SIZE_Y, SCALAR_VEX | COMPARE | B_WRITE,
      D(1) | D(2) | D(3) },
    { ONE(OP_0F38 | 0xf5), P_NONE, SIZE_Y,
      SCALAR_VEX | LOAD | B_READ | FLAGS_WRITE },
    { ONE(OP_0F38 | 0xf5), P_F3 | P_F2, SIZE_Y, SCALAR_VEX | LOAD | B_READ },
    { ONE(OP_0F38 | 0xf6), P_F2, SIZE_Y, SCALAR_VEX | LOAD | B_WRITE },
    { ONE(OP_0F38 | 0xf7), P_NONE, SIZE_Y,
      SCALAR_VEX | LOAD | B_READ | FLAGS_WRITE },
    { ONE(OP_0F38 | 0xf7), P_66 | P_F3 | P_F2, SIZE_Y,
      SCALAR_VEX | LOAD | B_READ },
    { ONE(OP_0F3A | 0xf0), P_F2, SIZE_Y, SCALAR_VEX | LOAD | IMM_8 },

    /* MOV, MOVBE, LEA */
    { PAIR(0x88), SIZED, SIZE_BV, E_WRITE | G_READ },
    { PAIR(0x8a), SIZED, SIZE_BV, LOAD },
    { 0xb0, 0xb7, P_NONE, 0, E_WRITE | E_BYTE | E_IN_OPCODE | IMM_8 },
    { 0xb8, 0xbf, SIZED, 0, E_WRITE | E_IN_OPCODE | IMM_V },
    { PAIR(0xc6), SIZED, SIZE_BV, E_WRITE | IMM_Z, D(0) },
    { ONE(OP_0F38 | 0xf0), SIZED, SIZE_V, LOAD | MEM_ONLY },
    { ONE(OP_0F38 | 0xf1), SIZED, SIZE_V, E_WRITE | G_READ | MEM_ONLY },
    { ONE(0x8d), SIZED, 0, G_WRITE | MEM_ONLY, 0, KIND_LEA },
    /* MOVZX, MOVSX, MOVSXD, CBW and CWD */
    { ONE(OP_0F | 0xb6), SIZED, 1, LOAD | E_BYTE },
    { ONE(OP_0F | 0xb7), SIZED, 2, LOAD },
    { ONE(OP_0F | 0xbe), SIZED, 1, LOAD | E_BYTE },
    { ONE(OP_0F | 0xbf), SIZED, 2, LOAD },
    { ONE(0x63), P_NONE, 4, LOAD },
    { PAIR(0x98), SIZED, 0, NO_MODRM | USES_RAX },
    /* CMOVcc, SETcc, CMC, CLC and STC */
    { OP_0F | 0x40, OP_0F | 0x4f, SIZED, SIZE_V, COMBINE | FLAGS_READ },
    { OP_0F | 0x90, OP_0F | 0x9f, P_NONE, 1, E_WRITE | E_BYTE | FLAGS_READ,
      D(0) },
    { ONE(0xf5), P_NONE, 0, NO_MODRM | FLAGS_BOTH },
    { PAIR(0xf8), P_NONE, 0, NO_MODRM | FLAGS_BOTH },

    /* XCHG, CMPXCHG, XADD, the fences */
    { PAIR(0x86), SIZED, SIZE_BV, E_BOTH | G_BOTH | LOCKABLE | ALIGNED },
    { PAIR(OP_0F | 0xb0), SIZED, SIZE_BV, UPDATE | G_READ | USES_RAX },
    { PAIR(OP_0F | 0xc0), SIZED, SIZE_BV, UPDATE | G_BOTH },
    { ONE(OP_0F | 0xae), P_NONE, 0, REG_ONLY, D(5) | D(6) | D(7) },

    /* NOP, the prefetches, ENDBR */
    { ONE(0x90), SIZED, 0, NO_MODRM, 0, KIND_NOP },
    { ONE(OP_0F | 0x1f), SIZED, 0, 0, D(0), KIND_NOP },
    { ONE(OP_0F | 0x0d), P_NONE, 0, MEM_ONLY, D(0) | D(1), KIND_NOP },
    { ONE(OP_0F | 0x18), P_NONE, 0, MEM_ONLY, 0, KIND_NOP },
    { ONE(OP_0F | 0x1e), P_F3, 0, REG_ONLY, D(7), KIND_NOP },

    { 0x50, 0x57, P_NONE, 8, E_READ | E_IN_OPCODE, 0, KIND_PUSH },
    { ONE(0xff), P_NONE, 8, E_READ, D(6), KIND_PUSH },
    { ONE(0x68), P_NONE, 0, NO_MODRM | IMM_Z, 0, KIND_PUSH_IMM },
    { ONE(0x6a), P_NONE, 0, NO_MODRM | IMM_8, 0, KIND_PUSH_IMM },
    { 0x58, 0x5f, P_NONE, 0, E_WRITE | E_IN_OPCODE, 0, KIND_POP },
    { ONE(0xc9), P_NONE, 0, NO_MODRM, 0, KIND_LEAVE },

    { 0x70, 0x7f, HINTED, 0, NO_MODRM | IMM_8, 0, KIND_BRANCH },
    { OP_0F | 0x80, OP_0F | 0x8f, HINTED, 0, NO_MODRM | IMM_Z, 0, KIND_BRANCH },
    { ONE(0xeb), HINTED, 0, NO_MODRM | IMM_8, 0, KIND_JUMP },
    { ONE(0xe9), HINTED, 0, NO_MODRM | IMM_Z, 0, KIND_JUMP },
    { ONE(0xff), HINTED, 8, E_READ, D(4), KIND_JUMP_INDIRECT },
    { ONE(0xe8), HINTED | P_66, 0, NO_MODRM | IMM_Z, 0, KIND_CALL },
    { ONE(0xff), HINTED, 8, E_READ, D(2), KIND_CALL_INDIRECT },
    { ONE(0xc3), HINTED, 0, NO_MODRM, 0, KIND_RETURN },
    { }
};
