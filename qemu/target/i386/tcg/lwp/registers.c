/*
 * CPUID and the model-specific registers
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "lwp.h"
#include "tcg/helper-tcg.h"

#define CPUID_LEAF_XSAVE        0xd
#define CPUID_LEAF_EXT_FEATURES 0x80000001
#define CPUID_LEAF_POWER        0x80000007
#define CPUID_LEAF_SIZES        0x80000008

FIELD(CPUID_SIZES_ECX, PTSC_SIZE, 16, 2)
#define PTSC_SIZE_64_BITS       3

#define HWCR_TSC_AT_P0          BIT_ULL(24)

static bool has_ptsc(LWPCPU *cpu)
{
    return cpu->part->features & LWP_TIME_STAMPS;
}

/* Microcode that withdraws LWP leaves these two leaves as they were. */
static void describe_lwp(LWPCPU *cpu, uint32_t leaf, uint32_t subleaf,
                         uint32_t *eax, uint32_t *ebx, uint32_t *ecx,
                         uint32_t *edx)
{
    const LWPPart *part = cpu->part;
    uint32_t area_end = part->xsave_offset + sizeof(LWPImage);

    if (leaf == CPUID_LEAF_LWP) {
        *eax = FIELD_EX64(cpu->config, LWP_CFG, FEATURES) | lwp_available(cpu);
        *ebx = part->sizes;
        *ecx = part->caps;
        *edx = part->features;
    } else if (leaf == CPUID_LEAF_XSAVE && subleaf == 0) {
        *ebx = lwp_available(cpu) ? area_end : *ebx;
        *ecx = area_end;
        *edx |= XSTATE_LWP_MASK >> 32;
    } else if (leaf == CPUID_LEAF_XSAVE && subleaf == XSTATE_LWP_BIT) {
        *eax = sizeof(LWPImage);
        *ebx = part->xsave_offset;
    }
}

void lwp_cpuid(CPUX86State *env, uint32_t leaf, uint32_t subleaf,
               uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx)
{
    LWPCPU *cpu = env->lwp;

    if (!cpu) {
        return;
    }
    switch (leaf) {
    case CPUID_LEAF_EXT_FEATURES:
        *ecx |= CPUID_EXT3_PERFCORE;
        *ecx |= lwp_supported(cpu) ? CPUID_EXT3_LWP : 0;
        *ecx |= has_ptsc(cpu) ? CPUID_EXT3_PTSC : 0;
        break;
    case CPUID_LEAF_POWER:
        *edx |= CPUID_APM_INVTSC;
        break;
    case CPUID_LEAF_SIZES:
        if (has_ptsc(cpu)) {
            *ecx = FIELD_DP32(*ecx, CPUID_SIZES_ECX, PTSC_SIZE,
                              PTSC_SIZE_64_BITS);
        }
        break;
    case CPUID_LEAF_XSAVE:
        /* Unlike the others, this subleaf is 0 on parts without XSAVES. */
        if (subleaf == 1) {
            *ebx = 0;
        }
        break;
    }
    if (cpu->part->features) {
        describe_lwp(cpu, leaf, subleaf, eax, ebx, ecx, edx);
    }
}

static void require(CPUX86State *env, bool condition, uintptr_t ra)
{
    if (!condition) {
        raise_exception_ra(env, EXCP0D_GPF, ra);
    }
}

bool lwp_rdmsr(CPUX86State *env, uint32_t msr, uint64_t *value, uintptr_t ra)
{
    LWPCPU *cpu = env->lwp;

    if (!cpu) {
        return false;
    }
    switch (msr) {
    case MSR_LWP_CFG:
        require(env, lwp_supported(cpu), ra);
        *value = cpu->config;
        return true;
    case MSR_LWP_CBADDR:
        require(env, lwp_supported(cpu), ra);
        *value = cpu->session.block;
        return true;
    case MSR_PTSC:
        require(env, has_ptsc(cpu), ra);
        *value = lwp_ptsc();
        return true;
    case MSR_K7_HWCR:
        *value = HWCR_TSC_AT_P0;
        return true;
    default:
        return lwp_pmu_rdmsr(cpu, msr, value);
    }
}

bool lwp_wrmsr(CPUX86State *env, uint32_t msr, uint64_t value, uintptr_t ra)
{
    LWPCPU *cpu = env->lwp;

    if (!cpu) {
        return false;
    }
    switch (msr) {
    case MSR_LWP_CFG:
        require(env, lwp_supported(cpu) &&
                !(FIELD_EX64(value, LWP_CFG, FEATURES) & ~cpu->part->features),
                ra);
        cpu->config = value & ~(R_LWP_CFG_RESERVED_MASK | LWP_AVAILABLE);
        return true;
    case MSR_LWP_CBADDR:
        require(env, lwp_supported(cpu) && value == 0, ra);
        lwp_session_stop(cpu);
        return true;
    case MSR_PTSC:
        /* It cannot be set. */
        require(env, has_ptsc(cpu), ra);
        return true;
    default:
        return lwp_pmu_wrmsr(cpu, msr, value);
    }
}
