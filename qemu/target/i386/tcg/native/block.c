/*
 * Translating a native block
 *
 * A block runs on past conditional branches. Its head checks that the slice has
 * room for all of it, and each stretch up to a branch then takes its share.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "block.h"
#include "exec/translator.h"
#include "tcg/tcg.h"

/* More than any instruction needs, with its stubs */
#define MAX_CODE_PER_INSN 512

#define NATIVE_CFLAGS \
    (CF_COUNT_MASK | CF_PARALLEL | CF_PCREL | CF_NO_GROUPS | CF_CLUSTER_MASK)

#define FLAGS_FOR_TCG \
    (HF_TF_MASK | HF_RF_MASK | HF_INHIBIT_IRQ_MASK | HF_SMAP_MASK | \
     HF_MPX_EN_MASK | HF_GUEST_MASK | LWP_TB_BRANCHES | LWP_TB_LOADS | \
     LWP_TB_ZONED)

#define VECTORS_ON  (HF_OSFXSR_MASK | HF_AVX_EN_MASK)
#define VECTORS_OFF (HF_TS_MASK | HF_EM_MASK)

typedef struct Source {
    CPUX86State *env;
    TranslationBlock *tb;
    vaddr pc;
    uint8_t *host_pc;

    NativeInsn insns[NATIVE_MAX_INSNS];
    int nr_insns;
    /* The instruction after the last reaches into the next page. */
    bool next_straddles;
} Source;

/* This may raise the page fault that fetching the instruction deserves. */
static void fetch_from_next_page(Source *source, uint8_t *bytes, int have)
{
    DisasContextBase db = {
        .tb = source->tb,
        .pc_first = source->pc,
        .num_insns = 1,
        .max_insns = 1,
        .host_addr[0] = source->host_pc,
    };

    for (int i = have; i < NATIVE_MAX_INSN_LENGTH; i++) {
        bytes[i] = translator_ldub(source->env, &db, source->pc + i);
    }
}

static bool can_run(const NativeInsn *insn, uint32_t flags)
{
    return native_can_rewrite(insn) &&
           (!(insn->traits & (SSE | AVX)) ||
            (flags & (VECTORS_ON | VECTORS_OFF)) == VECTORS_ON);
}

/* Returns false if the instruction at @offset cannot join the block. */
static bool read_insn(Source *source, int offset)
{
    NativeInsn *insn = &source->insns[source->nr_insns];
    const uint8_t *page = source->host_pc - source->pc % TARGET_PAGE_SIZE;
    int room = TARGET_PAGE_SIZE - offset;
    /* A copy, since another vCPU may be writing there. */
    uint8_t bytes[NATIVE_DECODE_WINDOW] = { };
    bool native;

    if (room >= 16) {
        memcpy(bytes, page + offset, 16);
    } else {
        memcpy(bytes, page + offset, room);
    }
    native = native_decode(insn, bytes, offset);
    if (insn->length > room) {
        if (source->nr_insns || room >= NATIVE_MAX_INSN_LENGTH) {
            source->next_straddles = true;
            return false;
        }
        fetch_from_next_page(source, bytes, room);
        native = native_decode(insn, bytes, offset) &&
                 tb_page_addr0(source->tb) != NO_PAGE;
    }
    return native && can_run(insn, source->tb->flags);
}

static int end_of(const NativeInsn *insn)
{
    return insn->offset + insn->length;
}

static bool ends_block(const NativeInsn *insn)
{
    return insn->kind > KIND_BRANCH;
}

static void read_block(Source *source, int max_insns)
{
    int offset = source->pc % TARGET_PAGE_SIZE;

    while (source->nr_insns < max_insns && offset < TARGET_PAGE_SIZE &&
           read_insn(source, offset)) {
        const NativeInsn *insn = &source->insns[source->nr_insns++];

        if (ends_block(insn)) {
            break;
        }
        offset = end_of(insn);
    }
}

/* Takes from the slice the instructions up to the next branch. */
static void charge_stretch(Block *b, const NativeInsn *last)
{
    const NativeInsn *insn = b->insn;

    while (insn < last && insn->kind != KIND_BRANCH) {
        insn++;
    }
    b->refund = insn - b->insn + 1;
    native_charge(b, b->refund);
}

static int write_block(Block *b, const Source *source)
{
    TranslationBlock *tb = source->tb;
    const NativeInsn *last = &source->insns[source->nr_insns - 1];

    b->a.next = (uint8_t *)tb->tc.ptr;
    b->tb = tb;
    b->privilege = lwp_privilege_of(tb->flags & HF_CPL_MASK);
    b->flags_in_host = true;
    b->flags_saved = false;
    b->insn = source->insns;
    b->refund = 0;
    b->nr_stubs = 0;
    b->access = b->accesses;
    native_plan_accesses(b, source->insns, source->nr_insns);

    native_head(b, tb->icount - tb->native_may_stop);
    for (; b->insn <= last; b->insn++, b->access++, b->refund--) {
        if (!b->refund) {
            charge_stretch(b, last);
        }
        native_rewrite(b);
    }
    b->insn = last;
    if (source->next_straddles) {
        native_jump_by_cache(b, end_of(last));
    } else if (!ends_block(last)) {
        native_jump(b, ALWAYS, end_of(last));
    }
    native_tail(b);
    return b->a.next - (uint8_t *)tb->tc.ptr;
}

static void describe_block(TranslationBlock *tb, const Source *source)
{
    const NativeInsn *first = source->insns;
    const NativeInsn *last = first + source->nr_insns - 1;

    tb->size = end_of(last) - first->offset;
    tb->icount = source->nr_insns;
    for (size_t i = 0; i < ARRAY_SIZE(tb->jmp_reset_offset); i++) {
        tb->jmp_reset_offset[i] = TB_JMP_OFFSET_INVALID;
        tb->jmp_insn_offset[i] = TB_JMP_OFFSET_INVALID;
    }

    tb->native = true;
    tb->native_links = NULL;
    /* As with TCG, the last instruction of a block cut short may be a stop. */
    tb->native_may_stop =
        (tb->flags & LWP_TB_INSNS) && (tb_cflags(tb) & CF_COUNT_MASK);
    tb->native_last_offset = last->offset - first->offset;
    tb->native_needs_vectors = false;
    for (const NativeInsn *insn = first; insn <= last; insn++) {
        tb->native_needs_vectors |= !!(insn->traits & (SSE | AVX));
    }
}

int native_translate(CPUState *cs, TranslationBlock *tb, int max_insns,
                     vaddr pc, void *host_pc)
{
    /* Too large to be cleared each time, as QEMU's build has it for locals. */
    static __thread Source source;
    static __thread Block block;

    tb->native = false;
    if (!native_of(cs) || tb_page_addr0(tb) == NO_PAGE ||
        (tb_cflags(tb) & ~NATIVE_CFLAGS) ||
        (tb->flags & (HF_CS64_MASK | FLAGS_FOR_TCG)) != HF_CS64_MASK) {
        return 0;
    }

    source.env = cpu_env(cs);
    source.tb = tb;
    source.pc = pc;
    source.host_pc = host_pc;
    source.nr_insns = 0;
    source.next_straddles = false;
    read_block(&source, MIN(max_insns, NATIVE_MAX_INSNS));
    if (!source.nr_insns) {
        return 0;
    }
    if (tb->tc.ptr + source.nr_insns * MAX_CODE_PER_INSN >
        tcg_ctx->code_gen_highwater) {
        return -1;
    }
    describe_block(tb, &source);
    return write_block(&block, &source);
}
