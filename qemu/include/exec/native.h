/*
 * What accel/tcg tells the native translator in target/i386/tcg/native
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef EXEC_NATIVE_H
#define EXEC_NATIVE_H

#include "exec/vaddr.h"

/* Returns the code's size, -1 if the buffer is full, or 0 to leave to TCG. */
int native_translate(CPUState *cpu, TranslationBlock *tb, int max_insns,
                     vaddr pc, void *host_pc);

/* Called with @tb marked invalid. */
void native_block_invalidated(TranslationBlock *tb);
void native_blocks_flushed(CPUState *cpu);

/* Called with the CPU's TLB locked. */
void native_tlb_flush(CPUState *cpu, int mmu_idx);
void native_tlb_flush_page(CPUState *cpu, int mmu_idx, vaddr page);
void native_tlb_protect(CPUState *cpu, uintptr_t host, size_t size);

#endif
