/*
 * The hardware events, 2 to 6: from work done to counters and records
 *
 * A record is first gathered, which makes it the pending one, then stored,
 * which reloads its counter. A precise part does both at once unless the ring
 * is out of reach. A counter that finds the pending slot taken goes on falling,
 * and has its record at a later occurrence.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "lwp.h"

#define HARDWARE_EVENTS (LWP_EVENT_END - LWP_EVENT_INSN)

/* How long the sloppy part keeps a record pending */
#define USUAL_STORE_INSNS 100
#define WORST_STORE_INSNS 1000

static bool is_pending(const LWPSession *session)
{
    return session->pending.event != LWP_EVENT_NONE;
}

/* Occurrences until the event needs attention: 0 or less if it does now. */
static int64_t distance(LWPCPU *cpu, LWPEvent event)
{
    const LWPSession *session = &cpu->session;
    bool waits = cpu->part->sloppy && is_pending(session);

    return session->counter[event] + 1 +
           (waits ? LWP_MAX_SKID : session->choices.skid[event]);
}

/* Returns false if the record must wait for an instruction boundary. */
static bool try_store(LWPCPU *cpu)
{
    const LWPAccess access = { .cpu = cpu };

    return lwp_privilege(cpu) == LWP_USER && lwp_store_pending(&access);
}

/* Whether the event has a record due, and the pending slot is free for it. */
static bool ready_to_gather(LWPCPU *cpu, LWPEvent event)
{
    if (distance(cpu, event) > 0) {
        return false;
    }
    /* Storing may reload this very counter. */
    return !is_pending(&cpu->session) ||
           (try_store(cpu) && distance(cpu, event) <= 0);
}

static void gather(LWPCPU *cpu, LWPRecord record)
{
    LWPSession *session = &cpu->session;

    session->pending = record;
    session->choices.insns_until_store = lwp_takes_liberty(cpu, 2) ?
        lwp_lateness(cpu, USUAL_STORE_INSNS, WORST_STORE_INSNS) : 0;
    if (session->choices.insns_until_store == 0) {
        try_store(cpu);
    }
}

static uint16_t prediction_flags(LWPCPU *cpu, LWPBranchClass class)
{
    if (cpu->part->sloppy) {
        return lwp_takes_liberty(cpu, 2) ? LWP_BRANCH_PREDICTED : 0;
    }
    if (!(cpu->part->caps & LWP_CAP_PREDICTION)) {
        return 0;
    }
    return LWP_BRANCH_PREDICTION_VALID |
           (class == LWP_CLASS_MISPREDICTED ? 0 : LWP_BRANCH_PREDICTED);
}

static LWPRecord branch_record(LWPCPU *cpu, const LWPWork *work)
{
    uint32_t site = work->branch_site;
    uint16_t flags = prediction_flags(cpu, FIELD_EX32(site, LWP_SITE, CLASS));
    vaddr compare = work->ip - FIELD_EX32(site, LWP_SITE, COMPARE_LENGTH);
    bool fused = compare != work->ip && lwp_takes_liberty(cpu, 2);
    LWPRecord record =
        lwp_record(cpu, LWP_EVENT_BRANCH, fused ? compare : work->ip);

    flags |= fused ? LWP_BRANCH_FUSED : 0;
    flags |= FIELD_EX32(site, LWP_SITE, TAKEN) ? LWP_BRANCH_TAKEN : 0;
    record.flags = cpu_to_le16(flags);
    record.data2 = cpu_to_le64(work->branch_target);
    return record;
}

static LWPRecord miss_record(LWPCPU *cpu, vaddr ip, const LWPMiss *miss)
{
    LWPRecord record = lwp_record(cpu, LWP_EVENT_MISS, ip);

    record.flags = cpu_to_le16(LWP_MISS_ADDRESS_VALID |
                               miss->source << LWP_MISS_SOURCE_SHIFT);
    record.data1 = cpu_to_le32(miss->latency);
    record.data2 = cpu_to_le64(miss->address);
    return record;
}

static void count_insns(LWPCPU *cpu, LWPEvent event, const LWPWork *work)
{
    cpu->session.counter[event] -= work->insns;
    if (work->stopped && work->insns && ready_to_gather(cpu, event)) {
        gather(cpu, lwp_record(cpu, event, work->ip));
    }
}

static void count_branches(LWPCPU *cpu, LWPEvent event, const LWPWork *work)
{
    LWPBranchClass last = FIELD_EX32(work->branch_site, LWP_SITE, CLASS);

    for (LWPBranchClass class = 0; class < LWP_CLASSES; class++) {
        if (lwp_branch_eligible(cpu, class)) {
            cpu->session.counter[event] -= work->branches[class];
        }
    }
    if (lwp_branch_eligible(cpu, last) && ready_to_gather(cpu, event)) {
        gather(cpu, branch_record(cpu, work));
    }
}

static void count_misses(LWPCPU *cpu, LWPEvent event, const LWPWork *work)
{
    for (uint32_t i = 0; i < work->nr_misses; i++) {
        if (!lwp_miss_eligible(cpu, &work->misses[i])) {
            continue;
        }
        cpu->session.counter[event]--;
        if (ready_to_gather(cpu, event)) {
            gather(cpu, miss_record(cpu, work->ip, &work->misses[i]));
        }
    }
}

/* One slow instruction can outlast several periods. */
static void count_clocks(LWPCPU *cpu, LWPEvent event, const LWPWork *work)
{
    cpu->session.counter[event] -= lwp_cycles(work);
    while (work->stopped && ready_to_gather(cpu, event)) {
        gather(cpu, lwp_record(cpu, event, work->ip));
    }
}

static void count_each_event(LWPCPU *cpu, const LWPWork *work)
{
    static void (*const count[])(LWPCPU *, LWPEvent, const LWPWork *) = {
        [LWP_EVENT_INSN] = count_insns,
        [LWP_EVENT_BRANCH] = count_branches,
        [LWP_EVENT_MISS] = count_misses,
        [LWP_EVENT_CORE_CLOCK] = count_clocks,
        [LWP_EVENT_REF_CLOCK] = count_clocks,
    };
    int first;

    lwp_choices_rewind(cpu);
    first = cpu->part->sloppy ? lwp_random_below(cpu, HARDWARE_EVENTS) : 0;
    for (int i = 0; i < HARDWARE_EVENTS; i++) {
        LWPEvent event = LWP_EVENT_INSN + (first + i) % HARDWARE_EVENTS;

        if (cpu->session.events & BIT(event)) {
            count[event](cpu, event, work);
        }
    }
}

/* Accounts for work at CPL 3. Never raises an exception. */
void lwp_events_count(LWPCPU *cpu, const LWPWork *work)
{
    LWPSession *session = &cpu->session;

    if (!lwp_running(cpu)) {
        return;
    }
    session->choices.insns_until_store -= work->insns;
    session->insns_until_interrupt -= work->insns;
    if (cpu->zone.counted) {
        count_each_event(cpu, work);
    }
    if (work->stopped && session->choices.insns_until_store <= 0) {
        try_store(cpu);
    }
    if (session->insns_until_interrupt <= 0) {
        lwp_send_owed_interrupt(cpu);
    }
}

static bool lacks_ip_range(LWPCPU *cpu)
{
    return !cpu->session.fetched && (lwp_filters(cpu) & LWP_FILTER_IP);
}

/* Does what must precede the next instruction at CPL 3, and may fault. */
void lwp_events_catch_up(LWPCPU *cpu)
{
    const LWPAccess access = { .cpu = cpu, .may_fault = true };
    LWPSession *session = &cpu->session;

    if (!lwp_running(cpu)) {
        return;
    }
    if (lacks_ip_range(cpu)) {
        lwp_session_fetch(&access);
    }
    if (is_pending(session) && session->choices.insns_until_store <= 0 &&
        !try_store(cpu)) {
        lwp_choices_advance(cpu);
        if (lwp_takes_liberty(cpu, 4)) {
            /* Its counter stays negative, so a later occurrence stands in. */
            session->pending = (LWPRecord) { };
        } else {
            lwp_store_pending(&access);
        }
    }
}

static void demand_for_event(LWPCPU *cpu, LWPEvent event, LWPDemand *demand)
{
    int64_t left = cpu->zone.counted ? MAX(distance(cpu, event), 1) : INT64_MAX;

    switch (event) {
    case LWP_EVENT_INSN:
        lwp_demand_insns(demand, left);
        break;
    case LWP_EVENT_BRANCH:
        lwp_demand_branches(demand, left);
        demand->predictor |= !!(cpu->part->caps & LWP_CAP_PREDICTION);
        break;
    case LWP_EVENT_MISS:
        /* Every miss is a stop. */
        lwp_demand_loads(demand, INT64_MAX);
        break;
    default:
        lwp_demand_cycles(demand, left);
    }
}

void lwp_events_demand(LWPCPU *cpu, LWPDemand *demand)
{
    const LWPSession *session = &cpu->session;

    if (!lwp_running(cpu)) {
        return;
    }
    for (LWPEvent event = LWP_EVENT_INSN; event < LWP_EVENT_END; event++) {
        if (session->events & BIT(event)) {
            demand_for_event(cpu, event, demand);
        }
    }
    if (lwp_filters(cpu) & LWP_FILTER_IP) {
        demand->tb_flags |= LWP_TB_ZONED;
        lwp_demand_insns(demand, lacks_ip_range(cpu) ? 0 : INT64_MAX);
    }
    if (is_pending(session)) {
        lwp_demand_insns(demand, MAX(session->choices.insns_until_store, 0));
    }
    if (cpu->part->sloppy) {
        lwp_demand_insns(demand, session->interrupt_owed ?
                         MAX(session->insns_until_interrupt, 1) : INT64_MAX);
    }
}
