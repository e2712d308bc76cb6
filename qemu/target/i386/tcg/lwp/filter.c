/*
 * The Filters word: which occurrences count
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "lwp.h"

/* The session's filters, without those that the part lacks. */
uint32_t lwp_filters(LWPCPU *cpu)
{
    uint32_t caps = cpu->part->caps;
    uint32_t filters = cpu->session.filters;

    if (!(caps & LWP_CAP_PREDICTION)) {
        filters &= ~(LWP_FILTER_NO_MISPREDICTED | LWP_FILTER_NO_PREDICTED);
    }
    if (!(caps & LWP_CAP_IP_FILTER)) {
        filters &= ~LWP_FILTER_IP;
    }
    if (!(caps & LWP_CAP_CACHE_LEVELS)) {
        filters &= ~LWP_FILTER_CACHE_LEVEL;
    }
    if (!(caps & LWP_CAP_CACHE_LATENCY)) {
        filters &= ~R_LWP_FILTER_MIN_LATENCY_MASK;
    }
    return filters;
}

LWPZone lwp_zone_around(LWPCPU *cpu, vaddr ip)
{
    const LWPSession *session = &cpu->session;
    uint32_t filters = lwp_filters(cpu);
    bool inverted = filters & LWP_FILTER_IP_INVERT;

    if (!(filters & LWP_FILTER_IP)) {
        return (LWPZone) { 0, VADDR_MAX, true };
    }
    if (ip < session->base_ip) {
        return (LWPZone) { 0, session->base_ip - 1, inverted };
    }
    if (ip > session->limit_ip) {
        return (LWPZone) { session->limit_ip + 1, VADDR_MAX, inverted };
    }
    return (LWPZone) { session->base_ip, session->limit_ip, !inverted };
}

bool lwp_branch_eligible(LWPCPU *cpu, LWPBranchClass class)
{
    static const uint32_t excluded_by[LWP_CLASSES] = {
        [LWP_CLASS_RELATIVE] =
            LWP_FILTER_NO_RELATIVE | LWP_FILTER_NO_PREDICTED,
        [LWP_CLASS_INDIRECT] =
            LWP_FILTER_NO_INDIRECT | LWP_FILTER_NO_PREDICTED,
        [LWP_CLASS_CONDITIONAL] =
            LWP_FILTER_NO_CONDITIONAL | LWP_FILTER_NO_PREDICTED,
        [LWP_CLASS_MISPREDICTED] =
            LWP_FILTER_NO_CONDITIONAL | LWP_FILTER_NO_MISPREDICTED,
    };

    return class != LWP_CLASS_NONE && !(lwp_filters(cpu) & excluded_by[class]);
}

bool lwp_miss_eligible(LWPCPU *cpu, const LWPMiss *miss)
{
    static const uint32_t included_by[] = {
        [LWP_SOURCE_L3] = LWP_FILTER_NORTHBRIDGE,
        [LWP_SOURCE_REMOTE] = LWP_FILTER_REMOTE,
        [LWP_SOURCE_DRAM] = LWP_FILTER_DRAM,
        [LWP_SOURCE_OTHER] = LWP_FILTER_OTHER,
    };
    uint32_t filters = lwp_filters(cpu);

    if ((filters & LWP_FILTER_CACHE_LEVEL) &&
        !(filters & included_by[miss->source])) {
        return false;
    }
    return miss->latency >
           FIELD_EX32(filters, LWP_FILTER, MIN_LATENCY) * LWP_LATENCY_UNIT;
}
