/*
 * The meter: exact counts at the price of a subtraction per block
 *
 * A counted block starts by taking its instructions from a budget, which is
 * how many can run before any counter needs attention. A block that would
 * overdraw it is refused. A copy cut short then runs up to the instruction in
 * question and leaves the budget negative, so the next block is refused too:
 * that is a stop. Branches and loads can force a stop, as they always end their
 * block. At a stop the work goes to the counters, and they name a new budget.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "lwp.h"
#include "exec/translation-block.h"
#include "helpers.h"

/* Keeps the work between two stops within the range of any counter. */
#define MAX_BUDGET (1 << 24)

void lwp_demand_insns(LWPDemand *demand, int64_t distance)
{
    demand->tb_flags |= LWP_TB_INSNS;
    demand->insns = MIN(demand->insns, distance);
}

void lwp_demand_branches(LWPDemand *demand, int64_t distance)
{
    demand->tb_flags |= LWP_TB_INSNS | LWP_TB_BRANCHES;
    demand->branches = MIN(demand->branches, distance);
}

void lwp_demand_loads(LWPDemand *demand, int64_t distance)
{
    demand->tb_flags |= LWP_TB_INSNS | LWP_TB_LOADS;
    demand->loads = MIN(demand->loads, distance);
}

/* An instruction takes one cycle, and whatever takes more is a stop. */
void lwp_demand_cycles(LWPDemand *demand, int64_t distance)
{
    lwp_demand_insns(demand, distance);
    demand->tb_flags |= LWP_TB_BRANCHES | LWP_TB_LOADS;
    demand->predictor = true;
    demand->clock = true;
}

/* Grants new budgets, and returns the TB flags that they need. */
static uint32_t arm(LWPCPU *cpu, LWPPrivilege privilege)
{
    LWPMeter *meter = &cpu->meter[privilege];
    LWPDemand demand = {
        .insns = MAX_BUDGET, .branches = MAX_BUDGET, .loads = MAX_BUDGET,
    };

    lwp_pmu_demand(cpu, privilege, &demand);
    if (privilege == LWP_USER) {
        lwp_events_demand(cpu, &demand);
    }
    meter->insns_granted = meter->insn_budget = demand.insns - 1;
    meter->branch_budget = demand.branches - 1;
    meter->load_budget = demand.loads - 1;
    meter->predictor = demand.predictor;
    meter->clock = demand.clock;
    return demand.tb_flags;
}

/* Hands the work done so far to the counters. */
static void settle(LWPCPU *cpu, LWPPrivilege privilege)
{
    LWPMeter *meter = &cpu->meter[privilege];
    LWPWork *work = &meter->work;

    work->insns = meter->insns_granted - meter->insn_budget;
    if (!work->insns && !work->loads) {
        return;
    }
    work->stopped = meter->insn_budget < 0;
    lwp_pmu_count(cpu, privilege, work);
    if (privilege == LWP_USER) {
        lwp_events_count(cpu, work);
    }
    memset(work, 0, offsetof(LWPWork, misses));
    arm(cpu, privilege);
}

/*
 * Brings every counter up to date. Call it before reading or changing one, from
 * an instruction that the translator leaves out of its block's charge.
 */
void lwp_meter_sync(LWPCPU *cpu)
{
    settle(cpu, LWP_KERNEL);
    settle(cpu, LWP_USER);
}

/* Follows a change to a counter's value. */
void lwp_meter_rearm(LWPCPU *cpu)
{
    arm(cpu, LWP_KERNEL);
    arm(cpu, LWP_USER);
}

/*
 * Follows a change to what is counted, by an instruction that then leaves for
 * the main loop. Blocks of each kind stay translated side by side.
 */
void lwp_meter_reconfigure(LWPCPU *cpu)
{
    uint32_t *by_cpl = lwp_env(cpu)->lwp_tb_flags;

    by_cpl[0] = by_cpl[1] = by_cpl[2] = arm(cpu, LWP_KERNEL);
    by_cpl[3] = arm(cpu, LWP_USER);
}

/* How many of the refused block's instructions can run; 0 for all. */
static uint32_t insns_allowed(LWPCPU *cpu, const TranslationBlock *tb)
{
    int64_t budget = cpu->meter[lwp_privilege(cpu)].insn_budget;

    if ((tb->flags & LWP_TB_ZONED) &&
        cpu->zone.last - lwp_env(cpu)->eip < tb->size - 1u) {
        return 1;
    }
    return budget < tb->icount ? MIN(budget + 1, CF_COUNT_MASK) : 0;
}

/* The CPU stands before @tb. This may raise an exception there. */
void lwp_meter_block_refused(LWPCPU *cpu, const TranslationBlock *tb)
{
    CPUState *cs = CPU(cpu);
    LWPPrivilege privilege = lwp_privilege(cpu);
    uint32_t allowed;

    settle(cpu, privilege);
    if (privilege == LWP_USER &&
        (cpu->meter[LWP_USER].insn_budget < 0 || (tb->flags & LWP_TB_ZONED))) {
        lwp_events_catch_up(cpu);
        cpu->zone = lwp_zone_around(cpu, lwp_env(cpu)->eip);
        arm(cpu, LWP_USER);
    }

    allowed = insns_allowed(cpu, tb);
    if (allowed) {
        cs->cflags_next_tb = (tb_cflags(tb) & ~(CF_COUNT_MASK | CF_INVALID |
                                                CF_NOIRQ)) | allowed;
    }
}

/*
 * Deals with a stop that no block has met yet, lest the kernel see it half
 * done. Returns true if there was one.
 */
bool lwp_meter_before_interrupt(LWPCPU *cpu)
{
    CPUX86State *env = lwp_env(cpu);
    LWPPrivilege privilege = lwp_privilege(cpu);
    int error_code = env->error_code;

    if (cpu->meter[privilege].insn_budget >= 0) {
        return false;
    }
    settle(cpu, privilege);
    /* A probe of an absent page overwrites it. */
    env->error_code = error_code;
    return true;
}

/* Makes the budget negative, beyond the reach of any refund. */
static void force_stop(LWPMeter *meter, vaddr ip)
{
    meter->insn_budget -= MAX_BUDGET;
    meter->insns_granted -= MAX_BUDGET;
    meter->work.ip = ip;
}

void helper_lwp_branch(CPUX86State *env, target_ulong ip, target_ulong target,
                       uint32_t site)
{
    LWPCPU *cpu = env->lwp;
    LWPPrivilege privilege = lwp_privilege(cpu);
    LWPMeter *meter = &cpu->meter[privilege];
    LWPBranchClass class = FIELD_EX32(site, LWP_SITE, CLASS);

    if (class == LWP_CLASS_CONDITIONAL && meter->predictor &&
        !lwp_predict(cpu->predictor[privilege], ip,
                     FIELD_EX32(site, LWP_SITE, TAKEN))) {
        class = LWP_CLASS_MISPREDICTED;
    }
    meter->work.branches[class]++;
    if (--meter->branch_budget < 0 ||
        (meter->clock && class == LWP_CLASS_MISPREDICTED)) {
        meter->work.branch_site = FIELD_DP32(site, LWP_SITE, CLASS, class);
        meter->work.branch_target = target;
        force_stop(meter, ip);
    }
}

void helper_lwp_load(CPUX86State *env, target_ulong ip, target_ulong address,
                     uint32_t size)
{
    LWPCPU *cpu = env->lwp;
    LWPMeter *meter = &cpu->meter[lwp_privilege(cpu)];
    LWPWork *work = &meter->work;
    bool missed = work->nr_misses < LWP_MAX_MISSES &&
        !lwp_cache_load(cpu, address, size, &work->misses[work->nr_misses]);

    work->loads++;
    work->nr_misses += missed;
    if (--meter->load_budget < 0 || missed) {
        force_stop(meter, ip);
    }
}

void helper_lwp_clflush(CPUX86State *env, target_ulong address)
{
    lwp_cache_evict(env->lwp, address);
}

/* Charges an instruction after the fact, unless it has left its CPL. */
void helper_lwp_retire(CPUX86State *env, target_ulong ip, uint32_t cpl)
{
    LWPMeter *meter = &env->lwp->meter[lwp_privilege_of(cpl)];

    if ((env->hflags & HF_CPL_MASK) >= cpl) {
        meter->insn_budget--;
        meter->work.ip = ip;
    }
}
