/*
 * The Family 15h core performance counters
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "lwp.h"
#include "exec/exec-all.h"
#include "hw/i386/apic.h"
#include "tcg/helper-tcg.h"
#include "helpers.h"

/* Six pairs of control and count, and the first four of each once more. */
#define MSR_PERF_PAIRS      0xc0010200
#define MSR_LEGACY_CONTROL  0xc0010000
#define MSR_LEGACY_COUNT    0xc0010004
#define LEGACY_COUNTERS     4

FIELD(CONTROL, EVENT_LOW, 0, 8)
FIELD(CONTROL, EVENT_HIGH, 32, 4)
#define CONTROL_USER        BIT_ULL(16)
#define CONTROL_KERNEL      BIT_ULL(17)
#define CONTROL_INTERRUPT   BIT_ULL(20)
#define CONTROL_ENABLE      BIT_ULL(22)
#define CONTROL_GUEST_ONLY  BIT_ULL(40)
#define CONTROL_HOST_ONLY   BIT_ULL(41)
#define CONTROL_RESERVED \
    (BIT_ULL(21) | MAKE_64BIT_MASK(36, 4) | MAKE_64BIT_MASK(42, 22))

#define COUNT_LIMIT         BIT_ULL(48)

enum {
    EVENT_NONE = -1,
    EVENT_DCACHE_ACCESSES = 0x40,
    EVENT_DCACHE_MISSES = 0x41,
    EVENT_CYCLES = 0x76,
    EVENT_CACHE_REFERENCES = 0x7d,
    EVENT_CACHE_MISSES = 0x7e,
    EVENT_INSNS = 0xc0,
    EVENT_BRANCHES = 0xc2,
    EVENT_BRANCH_MISSES = 0xc3,
    EVENT_FRONTEND_STALLS = 0xd0,
    EVENT_BACKEND_STALLS = 0xd1,
};

static int event_at(uint64_t control, LWPPrivilege privilege)
{
    uint64_t needed = CONTROL_ENABLE |
                      (privilege == LWP_USER ? CONTROL_USER : CONTROL_KERNEL);

    /* Without SVM nothing ever runs as a guest. */
    if ((control & needed) != needed ||
        (control & (CONTROL_GUEST_ONLY | CONTROL_HOST_ONLY)) ==
        CONTROL_GUEST_ONLY) {
        return EVENT_NONE;
    }
    return FIELD_EX64(control, CONTROL, EVENT_HIGH) << 8 |
           FIELD_EX64(control, CONTROL, EVENT_LOW);
}

static uint64_t all_branches(const LWPWork *work)
{
    uint64_t sum = 0;

    for (LWPBranchClass class = 0; class < LWP_CLASSES; class++) {
        sum += work->branches[class];
    }
    return sum;
}

static uint64_t occurrences(int event, const LWPWork *work)
{
    switch (event) {
    case EVENT_INSNS:
        return work->insns;
    case EVENT_BRANCHES:
        return all_branches(work);
    case EVENT_BRANCH_MISSES:
        return work->branches[LWP_CLASS_MISPREDICTED];
    case EVENT_DCACHE_ACCESSES:
    case EVENT_CACHE_REFERENCES:
        return work->loads;
    case EVENT_DCACHE_MISSES:
    case EVENT_CACHE_MISSES:
        return work->nr_misses;
    case EVENT_CYCLES:
        return lwp_cycles(work);
    case EVENT_FRONTEND_STALLS:
        return lwp_mispredict_cycles(work);
    case EVENT_BACKEND_STALLS:
        return lwp_miss_cycles(work);
    default:
        return 0;
    }
}

static void demand_for_event(int event, int64_t distance, LWPDemand *demand)
{
    switch (event) {
    case EVENT_INSNS:
        lwp_demand_insns(demand, distance);
        break;
    case EVENT_BRANCH_MISSES:
        demand->predictor = true;
        /* fall through */
    case EVENT_BRANCHES:
        lwp_demand_branches(demand, distance);
        break;
    case EVENT_DCACHE_ACCESSES:
    case EVENT_CACHE_REFERENCES:
        lwp_demand_loads(demand, distance);
        break;
    case EVENT_DCACHE_MISSES:
    case EVENT_CACHE_MISSES:
    case EVENT_BACKEND_STALLS:
        lwp_demand_loads(demand, INT64_MAX);
        break;
    case EVENT_CYCLES:
        lwp_demand_cycles(demand, distance);
        break;
    case EVENT_FRONTEND_STALLS:
        lwp_demand_cycles(demand, INT64_MAX);
        break;
    }
}

void lwp_pmu_count(LWPCPU *cpu, LWPPrivilege privilege, const LWPWork *work)
{
    LWPPmu *pmu = &cpu->pmu;
    bool interrupts = false;

    for (int i = 0; i < LWP_PMU_COUNTERS; i++) {
        int event = event_at(pmu->control[i], privilege);

        if (event != EVENT_NONE) {
            uint64_t count = pmu->count[i] + occurrences(event, work);

            pmu->count[i] = count % COUNT_LIMIT;
            interrupts |= count >= COUNT_LIMIT &&
                          (pmu->control[i] & CONTROL_INTERRUPT);
        }
    }
    if (interrupts) {
        BQL_LOCK_GUARD();

        apic_deliver_pmi(cpu->parent_obj.apic_state);
    }
}

void lwp_pmu_demand(LWPCPU *cpu, LWPPrivilege privilege, LWPDemand *demand)
{
    const LWPPmu *pmu = &cpu->pmu;

    for (int i = 0; i < LWP_PMU_COUNTERS; i++) {
        int event = event_at(pmu->control[i], privilege);

        if (event != EVENT_NONE) {
            demand_for_event(event, COUNT_LIMIT - pmu->count[i], demand);
        }
    }
}

/* Returns NULL if @msr is not the PMU's. */
static uint64_t *find_register(LWPPmu *pmu, uint32_t msr, bool *is_count)
{
    uint32_t index;

    if (msr - MSR_PERF_PAIRS < 2 * LWP_PMU_COUNTERS) {
        index = (msr - MSR_PERF_PAIRS) / 2;
        *is_count = msr & 1;
    } else if (msr - MSR_LEGACY_CONTROL < 2 * LEGACY_COUNTERS) {
        index = (msr - MSR_LEGACY_CONTROL) % LEGACY_COUNTERS;
        *is_count = msr >= MSR_LEGACY_COUNT;
    } else {
        return NULL;
    }
    return *is_count ? &pmu->count[index] : &pmu->control[index];
}

bool lwp_pmu_rdmsr(LWPCPU *cpu, uint32_t msr, uint64_t *value)
{
    bool is_count;
    uint64_t *reg = find_register(&cpu->pmu, msr, &is_count);

    if (reg) {
        lwp_meter_sync(cpu);
        *value = *reg;
    }
    return reg;
}

bool lwp_pmu_wrmsr(LWPCPU *cpu, uint32_t msr, uint64_t value)
{
    bool is_count;
    uint64_t *reg = find_register(&cpu->pmu, msr, &is_count);

    if (reg) {
        lwp_meter_sync(cpu);
        *reg = is_count ? value % COUNT_LIMIT : value & ~CONTROL_RESERVED;
        lwp_meter_reconfigure(cpu);
    }
    return reg;
}

uint64_t helper_lwp_rdpmc(CPUX86State *env, target_ulong rcx)
{
    uint32_t index = rcx;

    if (index >= LWP_PMU_COUNTERS ||
        ((env->hflags & HF_CPL_MASK) && !(env->cr[4] & CR4_PCE_MASK))) {
        raise_exception_ra(env, EXCP0D_GPF, GETPC());
    }
    lwp_meter_sync(env->lwp);
    return env->lwp->pmu.count[index];
}
