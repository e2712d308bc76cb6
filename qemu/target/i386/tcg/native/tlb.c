/*
 * Native code's TLB
 *
 * It is filled from QEMU's and flushed with it, but it is far larger and has a
 * fixed size. It holds only pages that can be accessed with no side effect.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "native.h"
#include "exec/cpu_ldst.h"

static const int mmu_index[LWP_PRIVILEGES] = {
    [LWP_KERNEL] = MMU_KNOSMAP64_IDX,
    [LWP_USER] = MMU_USER64_IDX,
};

static uint32_t index_of(vaddr address)
{
    return extract64(address, TARGET_PAGE_BITS, NATIVE_TLB_BITS);
}

/* A page that no access with this index can be in */
static vaddr no_page(uint32_t index)
{
    return index ? 0 : TARGET_PAGE_SIZE;
}

static void forget_page(NativeSpace *space, uint32_t index)
{
    space->tlb[index].page[false] = no_page(index);
    space->tlb[index].page[true] = no_page(index);
}

void native_tlb_clear(NativeSpace *space)
{
    while (space->nr_used_tlb) {
        uint32_t index = space->used_tlb[--space->nr_used_tlb];

        space->tlb[index] = (NativeTLBEntry) { };
    }
    forget_page(space, 0);
    native_jumps_clear(space);
}

static NativeSpace *space_of(CPUState *cs, int mmu_idx)
{
    NativeCPU *cpu = native_of(cs);

    for (LWPPrivilege i = 0; cpu && i < LWP_PRIVILEGES; i++) {
        if (mmu_index[i] == mmu_idx) {
            return &cpu->NATIVE_SPACE(i);
        }
    }
    return NULL;
}

void native_tlb_flush(CPUState *cs, int mmu_idx)
{
    NativeSpace *space = space_of(cs, mmu_idx);

    if (space) {
        native_tlb_clear(space);
    }
}

void native_tlb_flush_page(CPUState *cs, int mmu_idx, vaddr page)
{
    NativeSpace *space = space_of(cs, mmu_idx);
    uint32_t index = index_of(page);

    if (!space || !space->tlb[index].listed) {
        return;
    }
    forget_page(space, index);
    if (space->tlb[index].has_code) {
        space->tlb[index].has_code = false;
        native_jumps_clear(space);
    }
}

/* Stores to this memory must be seen from now on. Any thread may call this. */
void native_tlb_protect(CPUState *cs, uintptr_t host, size_t size)
{
    NativeCPU *cpu = native_of(cs);

    for (LWPPrivilege i = 0; cpu && i < LWP_PRIVILEGES; i++) {
        NativeSpace *space = &cpu->NATIVE_SPACE(i);

        for (uint32_t used = 0; used < space->nr_used_tlb; used++) {
            uint32_t index = space->used_tlb[used];

            if ((uintptr_t)space->tlb[index].host - host < size) {
                qatomic_set(&space->tlb[index].page[true], no_page(index));
            }
        }
    }
}

static QemuSpin *lock_of(NativeCPU *cpu)
{
    return &env_cpu(cpu->env)->neg.tlb.c.lock;
}

/* Called with the lock held. */
static NativeTLBEntry *use_entry(NativeCPU *cpu, uint32_t index)
{
    NativeSpace *space = &cpu->NATIVE_SPACE(cpu->privilege);

    if (!space->tlb[index].listed) {
        space->tlb[index].listed = true;
        space->used_tlb[space->nr_used_tlb++] = index;
    }
    return &space->tlb[index];
}

void native_tlb_note_code(NativeCPU *cpu, vaddr address)
{
    uint32_t index = index_of(address);

    if (!cpu->NATIVE_SPACE(cpu->privilege).tlb[index].has_code) {
        qemu_spin_lock(lock_of(cpu));
        use_entry(cpu, index)->has_code = true;
        qemu_spin_unlock(lock_of(cpu));
    }
}

static uint8_t *probe(NativeCPU *cpu, vaddr page, bool store)
{
    return tlb_vaddr_to_host(cpu->env, page,
                             store ? MMU_DATA_STORE : MMU_DATA_LOAD,
                             mmu_index[cpu->privilege]);
}

static uint8_t *fill_page(NativeCPU *cpu, vaddr page, bool store)
{
    uint32_t index = index_of(page);
    NativeTLBEntry *entry = &cpu->NATIVE_SPACE(cpu->privilege).tlb[index];
    uint8_t *host;

    if (qatomic_read(&entry->page[store]) == page) {
        return entry->host;
    }
    host = probe(cpu, page, store);
    if (!host) {
        return NULL;
    }

    qemu_spin_lock(lock_of(cpu));
    use_entry(cpu, index);
    entry->host = host;
    entry->page[false] = page;
    entry->page[true] = store ? page : no_page(index);
    qemu_spin_unlock(lock_of(cpu));

    /* Another vCPU may have found code there in the meantime. */
    if (store && probe(cpu, page, store) != host) {
        qatomic_set(&entry->page[true], no_page(index));
        return NULL;
    }
    return host;
}

/* Returns where the host has these bytes, or NULL if the access needs TCG. */
void *native_tlb_fill(NativeCPU *cpu, vaddr address, size_t size, bool store)
{
    vaddr page = address & TARGET_PAGE_MASK;
    uint8_t *host = fill_page(cpu, page, store);

    if (!host || (address - page + size > TARGET_PAGE_SIZE &&
                  fill_page(cpu, page + TARGET_PAGE_SIZE, store) !=
                  host + TARGET_PAGE_SIZE)) {
        return NULL;
    }
    return host + (address - page);
}
