/*
 * Going from one native block to the next without C
 *
 * A jump to a fixed target is patched to lead to its block: a link. Within a
 * page that is certain. To another page it is a guess, as is each jump through
 * the jump cache and each return: see code-pages.c.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "native.h"
#include "assemble.h"

/* In a block's head, this asks for a larger slice than there ever is. */
#define IMPOSSIBLE_DEMAND 0x7f

/* The bytes of a near jump's displacement, and of a JMP or CALL with it */
#define DISPLACEMENT_SIZE   4
#define JMP_SIZE            (1 + DISPLACEMENT_SIZE)

/* Keeps two vCPUs from linking the same jump. */
static QemuSpin link_lock;

static uint8_t *jump_end(NativeLink *link)
{
    return (uint8_t *)link - link->site.to_origin;
}

static const uint8_t *stub_of(NativeLink *link)
{
    return (uint8_t *)link - link->to_stub;
}

static bool is_linked(NativeLink *link)
{
    uint8_t *end = jump_end(link);

    return end + ldl_he_p(end - DISPLACEMENT_SIZE) != stub_of(link);
}

/*
 * The displacement's place in its cache line makes its store atomic.
 *
 * The block that a call returns to often follows it directly. The JMP between
 * them then becomes a TEST of the same length, which does no harm: a far link
 * has saved the flags.
 */
static void aim(NativeLink *link, const uint8_t *target)
{
    uint8_t *end = jump_end(link), *opcode = end - JMP_SIZE;

    stl_he_p(end - DISPLACEMENT_SIZE, target - end);
    if (link->site.reason == NATIVE_FAR_LINK && *opcode != X86_CALL) {
        qatomic_store_release(opcode, target == end ? X86_TEST_EAX : X86_JMP);
    }
}

/* Returns where @link may enter @tb, or NULL. */
static const uint8_t *entry_for(NativeLink *link, const TranslationBlock *tb)
{
    const TranslationBlock *source = native_site_block(&link->site);
    uint32_t other_flags = lwp_flags_of(tb) ^ lwp_flags_of(source);

    if (tb->flags != source->flags || (other_flags & LWP_TB_REPORTS)) {
        return NULL;
    }
    if (link->site.reason == NATIVE_FAR_LINK) {
        return native_far_entry_of(tb);
    }
    if (((tb_page_addr0(tb) ^ tb_page_addr0(source)) & TARGET_PAGE_MASK) ||
        tb_page_addr1(tb) != NO_PAGE || (other_flags & ~LWP_TB_EXCLUDED)) {
        return NULL;
    }
    return link->flags_saved ? native_head_of(tb) :
                               tb->tc.ptr + tb->native_flags_entry;
}

static void link_to(NativeLink *link, TranslationBlock *tb)
{
    const uint8_t *entry = entry_for(link, tb);

    qemu_spin_lock(&link_lock);
    if (entry && !(tb_cflags(tb) & CF_INVALID) && !is_linked(link)) {
        link->next = tb->native_links;
        tb->native_links = link;
        aim(link, entry);
    }
    qemu_spin_unlock(&link_lock);
}

/* Closes the code pages if TCG's look-up would now find other blocks. */
static void check_jumps(NativeCPU *cpu, const TranslationBlock *tb)
{
    NativeJumps *jumps = cpu->jumps;
    const LWPSession *session = &cpu->env->lwp->session;
    uint32_t cflags = tb_cflags(tb) & ~(CF_COUNT_MASK | CF_NO_GROUPS);

    if (jumps->flags != tb->flags || jumps->cflags != cflags ||
        jumps->reports != cpu->reports ||
        ((cpu->reports & LWP_TB_ZONED) &&
         (jumps->base_ip != session->base_ip ||
          jumps->limit_ip != session->limit_ip ||
          jumps->filters != session->filters))) {
        native_close_code_pages(cpu, jumps);
        jumps->flags = tb->flags;
        jumps->cflags = cflags;
        jumps->reports = cpu->reports;
        jumps->base_ip = session->base_ip;
        jumps->limit_ip = session->limit_ip;
        jumps->filters = session->filters;
    }
}

/* TCG has found @tb. A native jump that looked for it will not ask again. */
void native_chain(NativeCPU *cpu, TranslationBlock *tb)
{
    NativeSite *site = cpu->awaited_site;
    vaddr pc = cpu->env->eip;
    /* Only TCG's look-up finds these. */
    bool has_breakpoints = !QTAILQ_EMPTY(&env_cpu(cpu->env)->breakpoints);

    check_jumps(cpu, tb);
    if (has_breakpoints) {
        native_close_code_pages(cpu, cpu->jumps);
    }

    cpu->awaited_site = NULL;
    if (!site || cpu->awaited_pc != pc ||
        (tb_cflags(tb) & (CF_COUNT_MASK | CF_NO_GROUPS)) !=
        (site->reason == NATIVE_UNGROUP ? CF_NO_GROUPS : 0)) {
        return;
    }
    if (native_is_far(site) && !has_breakpoints) {
        native_open_code_page(cpu, tb, pc);
    }
    if (site->reason != NATIVE_JUMP && site->reason != NATIVE_REFUSE) {
        link_to(container_of(site, NativeLink, site), tb);
    } else if (site->reason == NATIVE_JUMP || native_site_block(site) != tb) {
        native_jumps_add(cpu, tb, pc);
    }
}

/* Guesses may still lead to it, so its head must turn everyone away. */
void native_block_invalidated(TranslationBlock *tb)
{
    qatomic_set((uint8_t *)native_head_of(tb) + NATIVE_HEAD_DEMAND,
                IMPOSSIBLE_DEMAND);

    qemu_spin_lock(&link_lock);
    for (NativeLink *link = tb->native_links; link; link = link->next) {
        aim(link, stub_of(link));
    }
    tb->native_links = NULL;
    qemu_spin_unlock(&link_lock);
}

void native_blocks_flushed(CPUState *cs)
{
    NativeCPU *cpu = native_of(cs);

    if (!cpu) {
        return;
    }
    for (LWPPrivilege i = 0; i < LWP_PRIVILEGES; i++) {
        for (size_t j = 0; j < ARRAY_SIZE(cpu->spaces[i].jumps); j++) {
            native_close_code_pages(cpu, &cpu->spaces[i].jumps[j]);
            native_jumps_reset(&cpu->spaces[i].jumps[j]);
        }
    }
    native_forget_targets(cpu);
    native_forget_code_pages();
    native_forget_hot_code();
    cpu->awaited_site = NULL;
}
