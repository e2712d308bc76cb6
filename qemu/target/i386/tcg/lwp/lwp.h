/*
 * The LWP processor's state, and the interfaces between its parts
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef LWP_LWP_H
#define LWP_LWP_H

#include "cpu.h"
#include "arch.h"
#include "hooks.h"
#include "meter.h"

/* One CPU model. */
typedef struct LWPPart {
    const char *name;
    const char *description;
    uint8_t model;
    uint8_t stepping;
    bool xsaveopt;

    /* Leaf 8000_001C EBX, ECX and EDX; no features means no LWP. */
    uint32_t sizes;
    uint32_t caps;
    uint32_t features;
    uint32_t xsave_offset;

    int32_t min_interval;
    /* Takes every liberty that the manual allows. */
    bool sloppy;
    /* Two habits of Family 15h, seen in its XSAVE images. */
    bool saves_interrupt_flag;
    bool saves_idle_filters;
} LWPPart;

/* The choices that a profile has made, and where its next ones come from */
typedef struct LWPChoices {
    uint32_t stream;
    int32_t skid[LWP_EVENT_END];
    int64_t insns_until_store;
} LWPChoices;

/* The running profile. All zero while LWP is disabled. */
typedef struct LWPSession {
    /* What XSAVE saves */
    vaddr block;
    uint32_t events;
    uint32_t head;
    vaddr ring_base;
    uint32_t ring_size;
    uint32_t filters;
    LWPRecord pending;
    int32_t counter[LWP_EVENT_END];

    /* What comes from the control block, once @fetched */
    bool fetched;
    uint32_t modes;
    uint32_t random_bits;
    uint32_t threshold;
    uint32_t tail;
    vaddr base_ip;
    vaddr limit_ip;
    int32_t interval[LWP_EVENT_END];

    LWPChoices choices;

    /* How late a sloppy part means to interrupt */
    bool interrupt_owed;
    int64_t insns_until_interrupt;
    int32_t records_until_interrupt;
    int32_t records_until_tail_read;
} LWPSession;

#define LWP_SAVED_SESSIONS 8
#define LWP_PMU_COUNTERS 6

typedef struct LWPPmu {
    uint64_t control[LWP_PMU_COUNTERS];
    uint64_t count[LWP_PMU_COUNTERS];
} LWPPmu;

typedef struct LWPCache LWPCache;
typedef struct LWPPredictor LWPPredictor;
typedef struct NativeCPU NativeCPU;

typedef struct LWPCPU {
    X86CPU parent_obj;

    LWPMeter meter[LWP_PRIVILEGES];
    LWPZone zone;

    uint64_t config;
    LWPSession session;
    LWPPmu pmu;
    uint64_t random_state;
    uint32_t sessions_started;
    /* What XSAVE last saw, so that a task switch changes no choice */
    LWPSession saved[LWP_SAVED_SESSIONS];

    /* Apart, so that interrupts do not change a program's figures. */
    LWPCache *cache[LWP_PRIVILEGES];
    LWPPredictor *predictor[LWP_PRIVILEGES];

    /* NULL if TCG runs everything */
    NativeCPU *native;
    void (*native_entry)(void);

    const LWPPart *part;
    uint64_t seed;
    uint64_t hidden_mask;
    bool wants_native;
} LWPCPU;

/* For translated code, which has the address of the CPUX86State */
#define LWP_OFFSET(member) \
    (offsetof(LWPCPU, member) - offsetof(LWPCPU, parent_obj.env))

static inline CPUX86State *lwp_env(LWPCPU *cpu)
{
    return &cpu->parent_obj.env;
}

static inline LWPPrivilege lwp_privilege(LWPCPU *cpu)
{
    return lwp_privilege_of(lwp_env(cpu)->hflags & HF_CPL_MASK);
}

static inline bool lwp_available(LWPCPU *cpu)
{
    return lwp_env(cpu)->xcr0 & XSTATE_LWP_MASK;
}

static inline bool lwp_running(LWPCPU *cpu)
{
    return cpu->session.block && lwp_available(cpu);
}

/* parts.c */
extern const LWPPart lwp_parts[];
bool lwp_supported(LWPCPU *cpu);
uint32_t lwp_block_size(const LWPPart *part);
uint32_t lwp_min_ring_size(const LWPPart *part);

/* chance.c */
#define LWP_MAX_SKID 1500
void lwp_choices_start(LWPCPU *cpu);
void lwp_choices_save(LWPCPU *cpu);
void lwp_choices_rewind(LWPCPU *cpu);
void lwp_choices_advance(LWPCPU *cpu);
uint32_t lwp_random_below(LWPCPU *cpu, uint32_t limit);
bool lwp_takes_liberty(LWPCPU *cpu, uint32_t one_time_in);
uint32_t lwp_lateness(LWPCPU *cpu, uint32_t usual, uint32_t worst);

/* memory.c */
typedef struct LWPAccess {
    LWPCPU *cpu;
    /* Whether a bad address raises its exception, or only returns false */
    bool may_fault;
    uintptr_t ra;
} LWPAccess;

bool lwp_writable(const LWPAccess *access, vaddr address, size_t size);
bool lwp_read(const LWPAccess *access, vaddr address, void *data, size_t size);
bool lwp_write(const LWPAccess *access, vaddr address, const void *data,
               size_t size);
bool lwp_write32(const LWPAccess *access, vaddr address, uint32_t value);
vaddr lwp_linear_address(CPUX86State *env, vaddr effective);
vaddr lwp_effective_address(CPUX86State *env, vaddr linear);
bool lwp_segment_allows(CPUX86State *env, vaddr effective, uint32_t size);

/* session.c */
void lwp_session_start(LWPCPU *cpu, const LWPSession *session);
void lwp_session_stop(LWPCPU *cpu);
bool lwp_session_set_ring(LWPSession *session, const LWPPart *part,
                          uint32_t size_word, uint32_t head);
void lwp_session_adopt(LWPCPU *cpu, LWPSession *session, const LWPBlock *block);
bool lwp_session_fetch(const LWPAccess *access);
int32_t lwp_counter_from_word(uint32_t word);
uint32_t lwp_counter_to_word(LWPCPU *cpu, int32_t counter);

/* ring.c */
typedef enum LWPStoreResult {
    LWP_STORED,
    LWP_RING_FULL,
    LWP_UNREACHABLE,
} LWPStoreResult;

uint64_t lwp_ptsc(void);
LWPRecord lwp_record(LWPCPU *cpu, LWPEvent event, vaddr ip);
LWPStoreResult lwp_store(const LWPAccess *access, LWPRecord record);
bool lwp_store_pending(const LWPAccess *access);
void lwp_reload(LWPCPU *cpu, LWPEvent event);
void lwp_draw_skid(LWPCPU *cpu, LWPEvent event);
void lwp_send_owed_interrupt(LWPCPU *cpu);

/* filter.c */
uint32_t lwp_filters(LWPCPU *cpu);
LWPZone lwp_zone_around(LWPCPU *cpu, vaddr ip);
bool lwp_branch_eligible(LWPCPU *cpu, LWPBranchClass class);
bool lwp_miss_eligible(LWPCPU *cpu, const LWPMiss *miss);

/* events.c */
void lwp_events_count(LWPCPU *cpu, const LWPWork *work);
void lwp_events_demand(LWPCPU *cpu, LWPDemand *demand);
void lwp_events_catch_up(LWPCPU *cpu);

/* pmu.c */
void lwp_pmu_count(LWPCPU *cpu, LWPPrivilege privilege, const LWPWork *work);
void lwp_pmu_demand(LWPCPU *cpu, LWPPrivilege privilege, LWPDemand *demand);
bool lwp_pmu_rdmsr(LWPCPU *cpu, uint32_t msr, uint64_t *value);
bool lwp_pmu_wrmsr(LWPCPU *cpu, uint32_t msr, uint64_t value);

/* meter.c */
void lwp_meter_sync(LWPCPU *cpu);
void lwp_meter_rearm(LWPCPU *cpu);
void lwp_meter_reconfigure(LWPCPU *cpu);
void lwp_meter_block_refused(LWPCPU *cpu, const TranslationBlock *tb);
bool lwp_meter_before_interrupt(LWPCPU *cpu);
void lwp_demand_insns(LWPDemand *demand, int64_t distance);
void lwp_demand_branches(LWPDemand *demand, int64_t distance);
void lwp_demand_loads(LWPDemand *demand, int64_t distance);
void lwp_demand_cycles(LWPDemand *demand, int64_t distance);

/* timing.c */
LWPCache *lwp_cache_new(void);
LWPPredictor *lwp_predictor_new(void);
uint64_t lwp_mispredict_cycles(const LWPWork *work);
uint64_t lwp_miss_cycles(const LWPWork *work);
uint64_t lwp_cycles(const LWPWork *work);
bool lwp_predict(LWPPredictor *predictor, vaddr ip, bool taken);
bool lwp_cache_load(LWPCPU *cpu, vaddr address, uint32_t size, LWPMiss *miss);
void lwp_cache_evict(LWPCPU *cpu, vaddr address);

#endif
