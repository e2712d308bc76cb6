/*
 * The models behind the events that an emulator cannot measure: data cache,
 * branch predictor and clock
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/units.h"
#include "lwp.h"
#include "exec/exec-all.h"

#define LINE_SIZE           64
#define L1_WAYS             8
#define L1_SETS             (32 * KiB / LINE_SIZE / L1_WAYS)
#define L3_WAYS             16
#define L3_SETS             (4 * MiB / LINE_SIZE / L3_WAYS)

#define L3_CYCLES           40
#define DRAM_CYCLES         200
#define DEVICE_CYCLES       400
#define MISPREDICT_CYCLES   15

#define HISTORY_BITS        12
#define PREDICTOR_BITS      16

/* Each set lists its tags from the most to the least recently used. */
struct LWPCache {
    uint64_t l1[L1_SETS][L1_WAYS];
    uint64_t l3[L3_SETS][L3_WAYS];
};

struct LWPPredictor {
    uint32_t history;
    /* From -2, surely not taken, to 1, surely taken */
    int8_t confidence[1 << PREDICTOR_BITS];
};

LWPCache *lwp_cache_new(void)
{
    return g_new0(LWPCache, 1);
}

LWPPredictor *lwp_predictor_new(void)
{
    return g_new0(LWPPredictor, 1);
}

/*
 * Lines go by their linear address, which unlike the physical one is the same
 * in every run. The tag keeps processes apart, and is never 0.
 */
static uint64_t tag_of(LWPCPU *cpu, uint64_t line)
{
    uint64_t space = lwp_privilege(cpu) == LWP_USER ?
                     lwp_env(cpu)->cr[3] >> TARGET_PAGE_BITS : 0;

    return (line << 1 | 1) ^ space << 42;
}

/* Makes @tag the most recently used. Returns true if it was there already. */
static inline bool touch(uint64_t *set, int ways, uint64_t tag)
{
    uint64_t moving = tag;

    for (int way = 0; way < ways; way++) {
        uint64_t displaced = set[way];

        set[way] = moving;
        if (displaced == tag) {
            return true;
        }
        moving = displaced;
    }
    return false;
}

static bool is_device(LWPCPU *cpu, vaddr address)
{
    void *host;

    return probe_access_flags(lwp_env(cpu), address, 1, MMU_DATA_LOAD,
                              cpu_mmu_index(CPU(cpu), false), true, &host, 0) &
           TLB_MMIO;
}

static void evict(uint64_t *set, int ways, uint64_t tag)
{
    for (int way = 0; way < ways; way++) {
        if (set[way] == tag) {
            memmove(&set[way], &set[way + 1], (ways - way - 1) * sizeof(*set));
            set[ways - 1] = 0;
            return;
        }
    }
}

void lwp_cache_evict(LWPCPU *cpu, vaddr address)
{
    LWPCache *cache = cpu->cache[lwp_privilege(cpu)];
    uint64_t line = address / LINE_SIZE;

    evict(cache->l1[line % L1_SETS], L1_WAYS, tag_of(cpu, line));
    evict(cache->l3[line % L3_SETS], L3_WAYS, tag_of(cpu, line));
}

static LWPMiss fill_line(LWPCPU *cpu, vaddr address)
{
    LWPCache *cache = cpu->cache[lwp_privilege(cpu)];
    uint64_t line = address / LINE_SIZE;

    if (touch(cache->l3[line % L3_SETS], L3_WAYS, tag_of(cpu, line))) {
        return (LWPMiss) { address, LWP_SOURCE_L3, L3_CYCLES };
    }
    if (is_device(cpu, address)) {
        lwp_cache_evict(cpu, address);
        return (LWPMiss) { address, LWP_SOURCE_OTHER, DEVICE_CYCLES };
    }
    return (LWPMiss) { address, LWP_SOURCE_DRAM, DRAM_CYCLES };
}

static inline bool load_line(LWPCPU *cpu, vaddr address, LWPMiss *miss)
{
    LWPCache *cache = cpu->cache[lwp_privilege(cpu)];
    uint64_t line = address / LINE_SIZE;

    if (likely(touch(cache->l1[line % L1_SETS], L1_WAYS, tag_of(cpu, line)))) {
        return true;
    }
    *miss = fill_line(cpu, address);
    return false;
}

/* Returns true on a hit. Of two lines that both miss, @miss has the lower. */
bool lwp_cache_load(LWPCPU *cpu, vaddr address, uint32_t size, LWPMiss *miss)
{
    vaddr last_line = ROUND_DOWN(address + size - 1, LINE_SIZE);
    bool upper_hit = last_line <= address || load_line(cpu, last_line, miss);

    return load_line(cpu, address, miss) && upper_hit;
}

/*
 * Learns a conditional branch's direction, and returns true if it was foreseen.
 * It uses only the offset in the page, which is not randomised.
 */
bool lwp_predict(LWPPredictor *predictor, vaddr ip, bool taken)
{
    uint32_t site = (ip & ~TARGET_PAGE_MASK)
                    << (PREDICTOR_BITS - TARGET_PAGE_BITS);
    int8_t *confidence = &predictor->confidence[site ^ predictor->history];
    bool foreseen = (*confidence >= 0) == taken;

    *confidence = taken ? MIN(*confidence + 1, 1) : MAX(*confidence - 1, -2);
    predictor->history =
        extract32(predictor->history << 1 | taken, 0, HISTORY_BITS);
    return foreseen;
}

uint64_t lwp_mispredict_cycles(const LWPWork *work)
{
    return work->branches[LWP_CLASS_MISPREDICTED] * MISPREDICT_CYCLES;
}

uint64_t lwp_miss_cycles(const LWPWork *work)
{
    uint64_t cycles = 0;

    for (uint32_t i = 0; i < work->nr_misses; i++) {
        cycles += work->misses[i].latency;
    }
    return cycles;
}

uint64_t lwp_cycles(const LWPWork *work)
{
    return work->insns + lwp_mispredict_cycles(work) + lwp_miss_cycles(work);
}
