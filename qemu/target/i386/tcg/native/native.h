/*
 * The native translator's state at run time
 *
 * Guest and host are both x86-64, so most instructions can run as themselves,
 * with other register numbers and a translated address. That is faster than
 * TCG's code, and far faster to produce. Whatever is unusual is left to TCG:
 * other instructions and modes, devices, and every exception. Native code only
 * has to stop before the instruction in question.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef NATIVE_NATIVE_H
#define NATIVE_NATIVE_H

#include "tcg/lwp/lwp.h"
#include "exec/exec-all.h"
#include "exec/native.h"
#include "exec/translation-block.h"
#include "frame.h"

#define NATIVE_TLB_BITS         17
#define NATIVE_TLB_ENTRY_BITS   5
#define NATIVE_JUMP_BITS        15
#define NATIVE_JUMP_HASH        0x61c88647
#define NATIVE_GROUP_SLOTS      8

/* A block's page, if that is not RAM or the block does not reach it */
#define NO_PAGE                 ((tb_page_addr_t)-1)

/* Zero is an empty entry anywhere but at index 0, where page 0 would match. */
typedef struct NativeTLBEntry {
    /* The page, if it is plain memory for a load [0] or a store [1] */
    vaddr page[2];
    uint8_t *host;
    bool listed;
    /* The jump cache may lead into a page with this index. */
    bool has_code;
} NativeTLBEntry;

/* An address has two places: its own, and that with the lowest bit flipped. */
typedef struct NativeJump {
    vaddr pc;
    const uint8_t *code;
} NativeJump;

/* The caches of one privilege. Each lists its used entries, to flush fast. */
typedef struct NativeSpace {
    NativeTLBEntry tlb[1 << NATIVE_TLB_BITS];
    NativeJump jumps[1 << NATIVE_JUMP_BITS];
    uint32_t used_tlb[1 << NATIVE_TLB_BITS];
    uint32_t used_jumps[1 << NATIVE_JUMP_BITS];
    uint32_t nr_used_tlb;
    uint32_t nr_used_jumps;
    /* Those of every block in @jumps */
    uint32_t flags;
    uint32_t cflags;
} QEMU_ALIGNED(sizeof(NativeTLBEntry)) NativeSpace;

typedef enum NativeReason {
    NATIVE_ENTER,   /* TCG has jumped to this block */
    NATIVE_ADMIT,   /* the check at the head of the block failed */
    NATIVE_LOAD,    /* the TLB lacks the address */
    NATIVE_STORE,
    NATIVE_STEP,    /* this instruction needs TCG, just this once */
    NATIVE_LINK,    /* a jump within the page has no target yet */
    NATIVE_UNGROUP, /* nor has the one to the block's twin without groups */
    NATIVE_JUMP,    /* the jump cache lacks the address */
} NativeReason;

/* Follows each call out of native code, and says what it is about. */
typedef struct QEMU_PACKED NativeSite {
    uint8_t reason;
    /* Instructions that were charged, but have not run */
    uint8_t refund;
    uint8_t access_size;
    uint8_t alignment_mask;
    /* The guest's instruction, from the start of the page */
    uint16_t offset;
    /* Bytes back to the TranslationBlock */
    uint16_t to_block;
    /* Bytes back to where an access resumes, or to the end of a jump */
    uint16_t to_origin;
} NativeSite;

typedef struct QEMU_PACKED NativeLink {
    NativeSite site;
    /* Bytes back to where the jump leads while it has no target */
    uint8_t to_stub;
    bool flags_saved;
    /* The next jump to the same block */
    struct NativeLink *next;
} NativeLink;

/* Where things are at the head of a block's code */
enum {
    NATIVE_ENTRY_FLAGS_IN_HOST = 6 + sizeof(NativeSite),
    NATIVE_ENTRY = NATIVE_ENTRY_FLAGS_IN_HOST + 4,
    /* The top byte of the immediate that the status word is compared with */
    NATIVE_ENTRY_DEMAND = NATIVE_ENTRY + 4,
};

struct NativeCPU {
    int32_t status;
    /* The slice as it was granted */
    int32_t slice;
    ZMMReg *vectors;
    CPUX86State *env;
    vaddr fs_base;
    vaddr gs_base;
    /* Holds a value between the two accesses of one instruction. */
    uint64_t held;
    /* The jump that last had to go through C, and may be wired up on arrival */
    NativeSite *awaited_site;
    vaddr awaited_pc;

    uint64_t regs[16];
    bool has_vectors;
    bool running;
    bool counted;
    LWPPrivilege privilege;
    /* Blocks go by physical address. This is the running one's linear page. */
    vaddr page;
    void (*callout)(void);
    void (*second_jump)(void);
    /* Where the host has the memory of the running block's groups */
    uint8_t *group[NATIVE_GROUP_SLOTS];

    /* CPL 3 comes first, for the shorter displacements. */
    NativeSpace spaces[LWP_PRIVILEGES];
};

#define NATIVE_SPACE(privilege) spaces[LWP_USER - (privilege)]
#define FRAME_OFFSET(member) ((int)offsetof(NativeCPU, member) - FRAME_BIAS)

typedef struct NativeAnswer {
    const void *code;
    void *value;
} NativeAnswer;

static inline NativeCPU *native_of(CPUState *cs)
{
    LWPCPU *cpu = cpu_env(cs)->lwp;

    return cpu ? cpu->native : NULL;
}

static inline TranslationBlock *native_site_block(NativeSite *site)
{
    return (void *)site - site->to_block;
}

/* callout.S */
void native_callout(void);
void native_callout_from_tcg(void);
void native_second_jump(void);

/* run.c */
extern NativeSite native_jump_site;
void native_cpu_create(LWPCPU *cpu);
void native_cpu_destroy(NativeCPU *cpu);
NativeAnswer native_enter(CPUX86State *env, NativeSite *site);
NativeAnswer native_serve(NativeCPU *cpu, vaddr address, NativeSite *site);

/* tlb.c */
void native_tlb_clear(NativeSpace *space);
void *native_tlb_fill(NativeCPU *cpu, vaddr address, size_t size, bool store);
void native_tlb_note_code(NativeCPU *cpu, vaddr address);

/* chain.c */
void native_jumps_clear(NativeSpace *space);
void native_chain(NativeCPU *cpu, TranslationBlock *tb);

#endif
