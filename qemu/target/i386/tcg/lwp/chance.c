/*
 * Seeded choices: randomised counters, and the sloppy part's liberties
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/xxhash.h"
#include "lwp.h"

#define WORST_CASE_ONE_TIME_IN 256

void lwp_seed(LWPCPU *cpu)
{
    cpu->random_state =
        (uint64_t)qemu_xxhash4(cpu->seed, CPU(cpu)->cpu_index) << 32;
}

uint32_t lwp_random_below(LWPCPU *cpu, uint32_t limit)
{
    return (uint64_t)qemu_xxhash2(cpu->random_state++) * limit >> 32;
}

bool lwp_takes_liberty(LWPCPU *cpu, uint32_t one_time_in)
{
    return cpu->part->sloppy && lwp_random_below(cpu, one_time_in) == 0;
}

/* Mostly at most @usual, rarely up to @worst; 0 on a precise part. */
uint32_t lwp_lateness(LWPCPU *cpu, uint32_t usual, uint32_t worst)
{
    bool rare;

    if (!cpu->part->sloppy) {
        return 0;
    }
    rare = lwp_takes_liberty(cpu, WORST_CASE_ONE_TIME_IN);
    return lwp_random_below(cpu, (rare ? worst : usual) + 1);
}
