/*
 * The SSE and AVX instructions that can run natively
 *
 * The reciprocal estimates are left out, as they differ from host to host.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "insn.h"

#define PACKED      (P_NONE | P_66)
#define SCALAR      (P_F3 | P_F2)

#define UNARY       (SSE | AVX)
#define BINARY      (UNARY | H)
#define STORE       (UNARY | W_WRITE)
#define FROM_GPR    (E_READ | L0_ONLY)
#define TO_GPR      (UNARY | E_WRITE | L0_ONLY)

/* A range of opcodes in one of the three maps */
#define M1(first, last) OP_0F | (first), OP_0F | (last)
#define M2(first, last) OP_0F38 | (first), OP_0F38 | (last), P_66
#define M3(first, last) OP_0F3A | (first), OP_0F3A | (last), P_66
#define D(n)            (1 << (n))

/* PMOVSX or PMOVZX */
#define EXTENSIONS(op) \
    { M2(op, op), SIZE_X_2, UNARY }, \
    { M2(op + 1, op + 1), SIZE_X_4, UNARY }, \
    { M2(op + 2, op + 2), SIZE_X_8, UNARY }, \
    { M2(op + 3, op + 3), SIZE_X_2, UNARY }, \
    { M2(op + 4, op + 4), SIZE_X_4, UNARY }, \
    { M2(op + 5, op + 5), SIZE_X_2, UNARY }

#define FUSED(op) \
    { M2(op, op), SIZE_X, AVX | H | W0_OR_W1 }, \
    { M2(op + 1, op + 1), SIZE_Y, AVX | H | W0_OR_W1 | L0_ONLY }
#define FUSED_ORDER(op) \
    { M2(op + 6, op + 7), SIZE_X, AVX | H | W0_OR_W1 }, \
    FUSED(op + 8), FUSED(op + 10), FUSED(op + 12), FUSED(op + 14)

/* MOVLPS and its kin, or MOVHPS and its kin */
#define HALF_MOVES(op) \
    { M1(op, op), P_NONE, 8, BINARY | L0_ONLY }, \
    { M1(op, op), P_66, 8, BINARY | L0_ONLY | MEM_ONLY }, \
    { M1(op, op), P_F3, SIZE_X, UNARY }, \
    { M1(op + 1, op + 1), PACKED, 8, STORE | L0_ONLY | MEM_ONLY }

const NativeOpcode native_vector_opcodes[] = {
    /* MOVUPS, MOVSS, MOVAPS, MOVDQA, MOVDQU, LDDQU and their kin */
    { M1(0x10, 0x10), PACKED, SIZE_X, UNARY | UNALIGNED },
    { M1(0x11, 0x11), PACKED, SIZE_X, STORE | UNALIGNED },
    { M1(0x10, 0x10), SCALAR, SIZE_FP, UNARY | H_IF_REG },
    { M1(0x11, 0x11), SCALAR, SIZE_FP, STORE | H_IF_REG },
    { M1(0x28, 0x28), PACKED, SIZE_X, UNARY | ALIGNED },
    { M1(0x29, 0x29), PACKED, SIZE_X, STORE | ALIGNED },
    { M1(0x6f, 0x6f), P_66, SIZE_X, UNARY | ALIGNED },
    { M1(0x7f, 0x7f), P_66, SIZE_X, STORE | ALIGNED },
    { M1(0x6f, 0x6f), P_F3, SIZE_X, UNARY | UNALIGNED },
    { M1(0x7f, 0x7f), P_F3, SIZE_X, STORE | UNALIGNED },
    { M1(0xf0, 0xf0), P_F2, SIZE_X, UNARY | UNALIGNED | MEM_ONLY },
    /* Non-temporal moves */
    { M1(0x2b, 0x2b), PACKED, SIZE_X, STORE | ALIGNED | MEM_ONLY },
    { M1(0xe7, 0xe7), P_66, SIZE_X, STORE | ALIGNED | MEM_ONLY },
    { M2(0x2a, 0x2a), SIZE_X, UNARY | ALIGNED | MEM_ONLY },
    /* Moves of halves, MOVDDUP, MOVQ, VZEROUPPER and VZEROALL */
    HALF_MOVES(0x12), HALF_MOVES(0x16),
    { M1(0x12, 0x12), P_F2, 8, UNARY | L0_ONLY },
    { M1(0x7e, 0x7e), P_F3, 8, UNARY | L0_ONLY },
    { M1(0xd6, 0xd6), P_66, 8, STORE | L0_ONLY },
    { M1(0x77, 0x77), P_NONE, 0, AVX | NO_MODRM },

    /* From general registers: MOVD, CVTSI2SS, the PINSRs */
    { M1(0x6e, 0x6e), P_66, SIZE_Y, UNARY | FROM_GPR | W0_OR_W1 },
    { M1(0x2a, 0x2a), SCALAR, SIZE_Y, BINARY | FROM_GPR | W0_OR_W1 },
    { M1(0xc4, 0xc4), P_66, 2, BINARY | FROM_GPR | IMM_8 },
    { M3(0x20, 0x20), 1, BINARY | FROM_GPR | IMM_8 },
    { M3(0x22, 0x22), SIZE_Y, BINARY | FROM_GPR | IMM_8 | W0_OR_W1 },
    /* To them: MOVD, CVTSS2SI, the MOVMSKs, the PEXTRs, EXTRACTPS */
    { M1(0x7e, 0x7e), P_66, SIZE_Y, TO_GPR | W0_OR_W1 },
    { M1(0x2c, 0x2d), SCALAR, SIZE_FP, UNARY | G_WRITE | W0_OR_W1 },
    { M1(0x50, 0x50), PACKED, 0, UNARY | G_WRITE | REG_ONLY },
    { M1(0xd7, 0xd7), P_66, 0, UNARY | G_WRITE | REG_ONLY },
    { M1(0xc5, 0xc5), P_66, 0, UNARY | G_WRITE | REG_ONLY | L0_ONLY | IMM_8 },
    { M3(0x14, 0x14), 1, TO_GPR | IMM_8 },
    { M3(0x15, 0x15), 2, TO_GPR | IMM_8 },
    { M3(0x16, 0x16), SIZE_Y, TO_GPR | IMM_8 | W0_OR_W1 },
    { M3(0x17, 0x17), 4, TO_GPR | IMM_8 },
    /* To the flags: COMISS, VTESTPS, PTEST, PCMPISTRM and PCMPISTRI */
    { M1(0x2e, 0x2f), P_NONE, 4, UNARY | FLAGS_WRITE | L0_ONLY },
    { M1(0x2e, 0x2f), P_66, 8, UNARY | FLAGS_WRITE | L0_ONLY },
    { M2(0x0e, 0x0f), SIZE_X, AVX | FLAGS_WRITE },
    { M2(0x17, 0x17), SIZE_X, UNARY | FLAGS_WRITE },
    { M3(0x62, 0x63), 16,
      UNARY | FLAGS_WRITE | WRITES_RCX | L0_ONLY | UNALIGNED | IMM_8 },

    /* Floating point: roots, logic, arithmetic, comparison, rounding */
    { M1(0x51, 0x51), PACKED, SIZE_X, UNARY },
    { M1(0x51, 0x51), SCALAR, SIZE_FP, BINARY },
    { M1(0x54, 0x57), PACKED, SIZE_X, BINARY },
    { M1(0x58, 0x59), PACKED | SCALAR, SIZE_FP, BINARY },
    { M1(0x5c, 0x5f), PACKED | SCALAR, SIZE_FP, BINARY },
    { M1(0x7c, 0x7d), P_66 | P_F2, SIZE_X, BINARY },
    { M1(0xd0, 0xd0), P_66 | P_F2, SIZE_X, BINARY },
    FUSED_ORDER(0x90), FUSED_ORDER(0xa0), FUSED_ORDER(0xb0),
    { M1(0xc2, 0xc2), PACKED | SCALAR, SIZE_FP, BINARY | IMM_8 },
    { M3(0x08, 0x09), SIZE_X, UNARY | IMM_8 },
    { M3(0x0a, 0x0a), 4, BINARY | L0_ONLY | IMM_8 },
    { M3(0x0b, 0x0b), 8, BINARY | L0_ONLY | IMM_8 },
    /* Conversions */
    { M1(0x5a, 0x5a), P_NONE, SIZE_X_2, UNARY },
    { M1(0x5a, 0x5a), P_66, SIZE_X, UNARY },
    { M1(0x5a, 0x5a), SCALAR, SIZE_FP, BINARY },
    { M1(0x5b, 0x5b), PACKED | P_F3, SIZE_X, UNARY },
    { M1(0xe6, 0xe6), P_66 | P_F2, SIZE_X, UNARY },
    { M1(0xe6, 0xe6), P_F3, SIZE_X_2, UNARY },
    { M2(0x13, 0x13), SIZE_X_2, AVX },
    { M3(0x1d, 0x1d), SIZE_X_2, AVX | W_WRITE | IMM_8 },
    EXTENSIONS(0x20), EXTENSIONS(0x30),

    /* Integers: packing, comparison, arithmetic and logic */
    { M1(0x60, 0x6d), P_66, SIZE_X, BINARY },
    { M1(0x74, 0x76), P_66, SIZE_X, BINARY },
    { M1(0xd4, 0xd5), P_66, SIZE_X, BINARY },
    { M1(0xd8, 0xe0), P_66, SIZE_X, BINARY },
    { M1(0xe3, 0xe5), P_66, SIZE_X, BINARY },
    { M1(0xe8, 0xef), P_66, SIZE_X, BINARY },
    { M1(0xf4, 0xf6), P_66, SIZE_X, BINARY },
    { M1(0xf8, 0xfe), P_66, SIZE_X, BINARY },
    { M2(0x00, 0x0b), SIZE_X, BINARY },
    { M2(0x1c, 0x1e), SIZE_X, UNARY },
    { M2(0x28, 0x29), SIZE_X, BINARY },
    { M2(0x2b, 0x2b), SIZE_X, BINARY },
    { M2(0x37, 0x40), SIZE_X, BINARY },
    /* Shifts by an immediate, by a vector's low half, and by its elements */
    { M1(0x71, 0x72), P_66, 0, BINARY | REG_ONLY | IMM_8, D(2) | D(4) | D(6) },
    { M1(0x73, 0x73), P_66, 0, BINARY | REG_ONLY | IMM_8,
      D(2) | D(3) | D(6) | D(7) },
    { M1(0xd1, 0xd3), P_66, 16, BINARY },
    { M1(0xe1, 0xe2), P_66, 16, BINARY },
    { M1(0xf1, 0xf3), P_66, 16, BINARY },
    { M2(0x45, 0x45), SIZE_X, AVX | H | W0_OR_W1 },
    { M2(0x46, 0x46), SIZE_X, AVX | H },
    { M2(0x47, 0x47), SIZE_X, AVX | H | W0_OR_W1 },
    /* AES, PCLMULQDQ */
    { M2(0xdb, 0xdb), 16, UNARY | L0_ONLY },
    { M2(0xdc, 0xdf), 16, BINARY | L0_ONLY },
    { M3(0xdf, 0xdf), 16, UNARY | L0_ONLY | IMM_8 },
    { M3(0x44, 0x44), 16, BINARY | L0_ONLY | IMM_8 },

    /* Shuffles and permutations */
    { M1(0x14, 0x15), PACKED, SIZE_X, BINARY },
    { M1(0x70, 0x70), P_66 | SCALAR, SIZE_X, UNARY | IMM_8 },
    { M1(0xc6, 0xc6), PACKED, SIZE_X, BINARY | IMM_8 },
    { M2(0x0c, 0x0d), SIZE_X, AVX | H },
    { M2(0x16, 0x16), 32, AVX | H | L1_ONLY },
    { M2(0x36, 0x36), 32, AVX | H | L1_ONLY },
    { M3(0x00, 0x01), 32, AVX | L1_ONLY | W1_ONLY | IMM_8 },
    { M3(0x04, 0x05), SIZE_X, AVX | IMM_8 },
    { M3(0x06, 0x06), 32, AVX | H | L1_ONLY | IMM_8 },
    { M3(0x46, 0x46), 32, AVX | H | L1_ONLY | IMM_8 },
    /* Blends, PALIGNR, INSERTPS */
    { M2(0x10, 0x10), 16, SSE },
    { M2(0x14, 0x15), 16, SSE },
    { M3(0x02, 0x02), SIZE_X, AVX | H | IMM_8 },
    { M3(0x0c, 0x0f), SIZE_X, BINARY | IMM_8 },
    { M3(0x4a, 0x4c), SIZE_X, AVX | H | IMM_8 },
    { M3(0x21, 0x21), 4, BINARY | L0_ONLY | IMM_8 },
    /* Broadcasts; insertion and extraction of a lane */
    { M2(0x78, 0x78), 1, AVX },
    { M2(0x79, 0x79), 2, AVX },
    { M2(0x18, 0x18), 4, AVX },
    { M2(0x58, 0x58), 4, AVX },
    { M2(0x19, 0x19), 8, AVX | L1_ONLY },
    { M2(0x59, 0x59), 8, AVX },
    { M2(0x1a, 0x1a), 16, AVX | L1_ONLY | MEM_ONLY },
    { M2(0x5a, 0x5a), 16, AVX | L1_ONLY | MEM_ONLY },
    { M3(0x18, 0x18), 16, AVX | H | L1_ONLY | IMM_8 },
    { M3(0x38, 0x38), 16, AVX | H | L1_ONLY | IMM_8 },
    { M3(0x19, 0x19), 16, AVX | W_WRITE | L1_ONLY | IMM_8 },
    { M3(0x39, 0x39), 16, AVX | W_WRITE | L1_ONLY | IMM_8 },
    { }
};
