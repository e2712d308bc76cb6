/*
 * Going from one native block to the next without C
 *
 * A jump within a page is patched to lead to its target: a link. Any other
 * goes through the vCPU's jump cache, which depends on the page tables.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "native.h"

/* In a block's head, this asks for a larger slice than there ever is. */
#define IMPOSSIBLE_DEMAND 0x7f

#define NEVER_IN_FIRST_PAIR 1

/* Keeps two vCPUs from linking the same jump. */
static QemuSpin link_lock;

static uint32_t index_of(vaddr pc)
{
    return (uint32_t)pc * NATIVE_JUMP_HASH >> (32 - NATIVE_JUMP_BITS);
}

void native_jumps_clear(NativeSpace *space)
{
    while (space->nr_used_jumps) {
        space->jumps[space->used_jumps[--space->nr_used_jumps]] =
            (NativeJump) { };
    }
    /* Where address 0 would be, 0 cannot stand for an empty entry. */
    space->jumps[0].pc = space->jumps[1].pc = NEVER_IN_FIRST_PAIR;
}

static void put_jump(NativeSpace *space, uint32_t index, NativeJump jump)
{
    if (!space->jumps[index].code) {
        space->used_jumps[space->nr_used_jumps++] = index;
    }
    space->jumps[index] = jump;
}

static void remember_jump(NativeCPU *cpu, const TranslationBlock *tb, vaddr pc)
{
    NativeSpace *space = &cpu->NATIVE_SPACE(cpu->privilege);
    uint32_t index = index_of(pc);

    if (space->jumps[index].code && space->jumps[index].pc != pc) {
        put_jump(space, index ^ 1, space->jumps[index]);
    }
    put_jump(space, index, (NativeJump) { pc, tb->tc.ptr + NATIVE_ENTRY });
    native_tlb_note_code(cpu, pc);
    native_tlb_note_code(cpu, pc + tb->size - 1);
}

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
    return jump_end(link) + ldl_he_p(jump_end(link) - 4) != stub_of(link);
}

/* One store, which the displacement's place in its cache line makes atomic. */
static void aim(NativeLink *link, const uint8_t *target)
{
    stl_he_p(jump_end(link) - 4, target - jump_end(link));
}

static void link_to(NativeLink *link, TranslationBlock *tb)
{
    const TranslationBlock *source = native_site_block(&link->site);

    if (((tb_page_addr0(tb) ^ tb_page_addr0(source)) & TARGET_PAGE_MASK) ||
        tb_page_addr1(tb) != NO_PAGE || tb->flags != source->flags) {
        return;
    }
    qemu_spin_lock(&link_lock);
    if (!(tb_cflags(tb) & CF_INVALID) && !is_linked(link)) {
        link->next = tb->native_links;
        tb->native_links = link;
        aim(link, tb->tc.ptr + (link->flags_saved ? NATIVE_ENTRY :
                                NATIVE_ENTRY_FLAGS_IN_HOST));
    }
    qemu_spin_unlock(&link_lock);
}

/* TCG has found @tb. If a native jump was after it, that will not ask again. */
void native_chain(NativeCPU *cpu, TranslationBlock *tb)
{
    NativeSpace *space = &cpu->NATIVE_SPACE(cpu->privilege);
    NativeSite *site = cpu->awaited_site;
    uint32_t cflags = tb_cflags(tb) & ~(CF_COUNT_MASK | CF_NO_GROUPS);
    /* Only TCG's look-up finds these. */
    bool has_breakpoints = !QTAILQ_EMPTY(&env_cpu(cpu->env)->breakpoints);

    if (space->flags != tb->flags || space->cflags != cflags ||
        has_breakpoints) {
        native_jumps_clear(space);
        space->flags = tb->flags;
        space->cflags = cflags;
    }

    cpu->awaited_site = NULL;
    if (!site || cpu->awaited_pc != cpu->env->eip ||
        (tb_cflags(tb) & (CF_COUNT_MASK | CF_NO_GROUPS)) !=
        (site->reason == NATIVE_UNGROUP ? CF_NO_GROUPS : 0)) {
        return;
    }
    if (site->reason != NATIVE_JUMP) {
        link_to(container_of(site, NativeLink, site), tb);
    } else if (!has_breakpoints) {
        remember_jump(cpu, tb, cpu->awaited_pc);
    }
}

/* Jump caches may still lead to it, so its head must turn everyone away. */
void native_block_invalidated(TranslationBlock *tb)
{
    qatomic_set((uint8_t *)tb->tc.ptr + NATIVE_ENTRY_DEMAND, IMPOSSIBLE_DEMAND);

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

    for (LWPPrivilege i = 0; cpu && i < LWP_PRIVILEGES; i++) {
        native_jumps_clear(&cpu->NATIVE_SPACE(i));
        cpu->awaited_site = NULL;
    }
}
