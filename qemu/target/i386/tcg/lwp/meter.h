/*
 * The meter: what translated code tells the counters, and when it must stop
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef LWP_METER_H
#define LWP_METER_H

#include "arch.h"

/* What a translation block reports. These are the bits that hflags leaves. */
#define LWP_TB_INSNS        (1U << 2)
#define LWP_TB_BRANCHES     (1U << 29)
#define LWP_TB_LOADS        (1U << 30)
#define LWP_TB_ZONED        (1U << 31)

/* Unwind data holds, above cc_op, the instructions charged but not retired. */
#define LWP_REFUND_SHIFT    8

typedef enum LWPPrivilege {
    LWP_KERNEL,
    LWP_USER,
    LWP_PRIVILEGES,
} LWPPrivilege;

static inline LWPPrivilege lwp_privilege_of(int cpl)
{
    return cpl == 3 ? LWP_USER : LWP_KERNEL;
}

/* Branches, sorted as finely as any filter can tell them apart. */
typedef enum LWPBranchClass {
    LWP_CLASS_NONE,
    LWP_CLASS_RELATIVE,     /* JMP and CALL to a fixed target, and RET */
    LWP_CLASS_INDIRECT,
    LWP_CLASS_CONDITIONAL,
    LWP_CLASS_MISPREDICTED, /* conditional too */
    LWP_CLASSES,
} LWPBranchClass;

/* What the translator knows of a branch. */
FIELD(LWP_SITE, CLASS, 0, 3)
FIELD(LWP_SITE, TAKEN, 3, 1)
FIELD(LWP_SITE, COMPARE_LENGTH, 4, 4)   /* of a CMP or TEST just before it */

typedef struct LWPMiss {
    vaddr address;
    LWPSource source;
    uint32_t latency;
} LWPMiss;

/* The most loads in one instruction: ENTER at its deepest nesting level. */
#define LWP_MAX_MISSES      32

/* What has run since the counters were last brought up to date. */
typedef struct LWPWork {
    uint64_t insns;
    uint64_t branches[LWP_CLASSES];
    uint64_t loads;
    uint32_t nr_misses;

    /* The rest describes the last instruction, and only if it was a stop. */
    bool stopped;
    vaddr ip;
    uint32_t branch_site;
    vaddr branch_target;
    LWPMiss misses[LWP_MAX_MISSES];
} LWPWork;

/* What the counters ask of the meter. */
typedef struct LWPDemand {
    uint32_t tb_flags;
    bool predictor;
    bool clock;
    /* Stop after this many more; with no instructions, before the next. */
    int64_t insns;
    int64_t branches;
    int64_t loads;
} LWPDemand;

typedef struct LWPMeter {
    /* How many more may run with no stop. Negative: stop at the next block. */
    int64_t insn_budget;
    int64_t branch_budget;
    int64_t load_budget;
    /* insn_budget, as it was before anything in @work had run */
    int64_t insns_granted;

    bool predictor;
    bool clock;
    LWPWork work;
} LWPMeter;

/* Addresses that the IP filter treats alike. A block must lie within them. */
typedef struct LWPZone {
    vaddr first;
    vaddr last;
    bool counted;
} LWPZone;

#endif
