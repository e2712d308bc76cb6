/*
 * Entering and leaving native code, and serving its calls
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <xmmintrin.h>
#include "native.h"
#include "exec/helper-proto-common.h"
#include "host/cpuinfo.h"
#include "tcg/tcg.h"
#include "insn.h"

/* Native code looks for an interrupt only when it has run this many. */
#define MAX_SLICE           20000

#define LAHF_SHIFT          8
#define LAHF_FLAGS          (CC_S | CC_Z | CC_A | CC_P | CC_C)

#define MXCSR_FLAGS         0x003f
#define MXCSR_MASKS         0x1f80
#define MXCSR_DEFINED       0xffff

QEMU_BUILD_BUG_ON(FRAME_OFFSET(regs) != FRAME_REGS);
QEMU_BUILD_BUG_ON(FRAME_OFFSET(status) != FRAME_STATUS);
QEMU_BUILD_BUG_ON(FRAME_OFFSET(vectors) != FRAME_VECTORS);
QEMU_BUILD_BUG_ON(FRAME_OFFSET(env) != FRAME_ENV);
QEMU_BUILD_BUG_ON(FRAME_OFFSET(has_vectors) != FRAME_HAS_VECTORS);
QEMU_BUILD_BUG_ON(FRAME_OFFSET(running) != FRAME_RUNNING);
QEMU_BUILD_BUG_ON(FRAME_OFFSET(page) != FRAME_PAGE);
QEMU_BUILD_BUG_ON(offsetof(NativeCPU, spaces) % sizeof(NativeTLBEntry));
QEMU_BUILD_BUG_ON(sizeof(NativeSpace) % sizeof(NativeTLBEntry));
QEMU_BUILD_BUG_ON(sizeof(NativeJump) != JUMP_SIZE);
QEMU_BUILD_BUG_ON(sizeof(ZMMReg) != VECTOR_STRIDE);
QEMU_BUILD_BUG_ON(sizeof(NativeTLBEntry) != 1 << NATIVE_TLB_ENTRY_BITS);

NativeSite native_jump_site = { .reason = NATIVE_JUMP };

/* Whether host and guest both have every instruction of the opcode tables. */
static bool features_suffice(CPUX86State *env)
{
    static const struct {
        FeatureWord word;
        uint32_t leaf;
        int reg;
        uint32_t bits;
    } needs[] = {
        { FEAT_1_ECX, 1, R_ECX,
          CPUID_EXT_SSE3 | CPUID_EXT_SSSE3 | CPUID_EXT_SSE41 | CPUID_EXT_SSE42 |
          CPUID_EXT_POPCNT | CPUID_EXT_MOVBE | CPUID_EXT_AES | CPUID_EXT_AVX |
          CPUID_EXT_PCLMULQDQ | CPUID_EXT_FMA | CPUID_EXT_F16C |
          CPUID_EXT_CX16 },
        { FEAT_7_0_EBX, 7, R_EBX,
          CPUID_7_0_EBX_AVX2 | CPUID_7_0_EBX_BMI1 | CPUID_7_0_EBX_BMI2 |
          CPUID_7_0_EBX_ADX },
        { FEAT_8000_0001_ECX, 0x80000001, R_ECX,
          CPUID_EXT3_LAHF_LM | CPUID_EXT3_ABM },
    };

    for (size_t i = 0; i < ARRAY_SIZE(needs); i++) {
        uint32_t host[4];

        host_cpuid(needs[i].leaf, 0, &host[R_EAX], &host[R_EBX], &host[R_ECX],
                   &host[R_EDX]);
        if (needs[i].bits &
            ~(host[needs[i].reg] & env->features[needs[i].word])) {
            return false;
        }
    }
    /* This one knows whether the host's kernel saves the registers. */
    return cpuinfo & CPUINFO_AVX2;
}

/* Leaves cpu->native NULL, and all to TCG, where native code cannot run. */
void native_cpu_create(LWPCPU *cpu)
{
    CPUX86State *env = lwp_env(cpu);
    NativeCPU *native;

    if (tcg_splitwx_diff || !features_suffice(env)) {
        return;
    }
    /* Most of it is never touched, and so takes no memory. */
    native = qemu_anon_ram_alloc(sizeof(*native), NULL, false, false);
    if (!native) {
        return;
    }
    native_index_opcodes();
    native->env = env;
    native->vectors = env->xmm_regs;
    native->callout = native_callout;
    native->second_jump = native_second_jump;
    for (LWPPrivilege i = 0; i < LWP_PRIVILEGES; i++) {
        native_tlb_clear(&native->NATIVE_SPACE(i));
    }
    cpu->native_entry = native_callout_from_tcg;
    cpu->native = native;
}

void native_cpu_destroy(NativeCPU *cpu)
{
    qemu_anon_ram_free(cpu, sizeof(*cpu));
}

static int64_t *budget_of(NativeCPU *cpu)
{
    return &cpu->env->lwp->meter[cpu->privilege].insn_budget;
}

/* Takes what has run from the meter's budget, and grants a new slice. */
static void renew_slice(NativeCPU *cpu)
{
    int32_t slice = MAX_SLICE;

    if (cpu->counted) {
        int64_t *budget = budget_of(cpu);

        *budget -= cpu->slice - (cpu->status >> SLICE_SHIFT);
        slice = MAX(MIN(*budget, MAX_SLICE), -1);
    }
    cpu->slice = slice;
    cpu->status = deposit32(cpu->status, SLICE_SHIFT, 32 - SLICE_SHIFT, slice);
}

/* Like TCG, this never raises #XM. */
static void take_vectors(NativeCPU *cpu)
{
    _mm_setcsr((cpu->env->mxcsr | MXCSR_MASKS) & MXCSR_DEFINED);
    cpu->has_vectors = true;
}

static void return_vectors(NativeCPU *cpu)
{
    uint32_t mxcsr = _mm_getcsr();

    cpu->env->mxcsr |= mxcsr & MXCSR_FLAGS;
    if ((mxcsr & ~MXCSR_FLAGS) != MXCSR_MASKS) {
        _mm_setcsr(MXCSR_MASKS);
    }
    cpu->has_vectors = false;
}

static void take_state(NativeCPU *cpu, const TranslationBlock *tb)
{
    CPUX86State *env = cpu->env;
    uint32_t flags = cpu_cc_compute_all(env);

    memcpy(cpu->regs, env->regs, sizeof(cpu->regs));
    cpu->status = (flags & LAHF_FLAGS) << LAHF_SHIFT | !!(flags & CC_O);
    cpu->slice = 0;
    cpu->page = env->eip & TARGET_PAGE_MASK;
    cpu->fs_base = env->segs[R_FS].base;
    cpu->gs_base = env->segs[R_GS].base;
    cpu->privilege = lwp_privilege_of(tb->flags & HF_CPL_MASK);
    cpu->counted = tb->flags & LWP_TB_INSNS;
    cpu->running = true;
}

/* Puts the state back where TCG has it, with the CPU standing before @pc. */
static void return_state(NativeCPU *cpu, vaddr pc)
{
    CPUX86State *env = cpu->env;

    memcpy(env->regs, cpu->regs, sizeof(cpu->regs));
    env->eip = pc;
    env->cc_op = CC_OP_EFLAGS;
    env->cc_src = (cpu->status >> LAHF_SHIFT & LAHF_FLAGS) |
                  (cpu->status & 1 ? CC_O : 0);
    renew_slice(cpu);
    if (cpu->has_vectors) {
        return_vectors(cpu);
    }
    cpu->running = false;
}

static const void *look_up(NativeCPU *cpu, NativeSite *site, vaddr pc)
{
    return_state(cpu, pc);
    cpu->awaited_site = site;
    cpu->awaited_pc = pc;
    if (site->reason == NATIVE_UNGROUP) {
        CPUState *cs = env_cpu(cpu->env);

        cs->cflags_next_tb = cs->tcg_cflags | CF_NO_GROUPS;
        return tcg_code_gen_epilogue;
    }
    return helper_lookup_tb_ptr(cpu->env);
}

/* Returns the code to go on with: @tb's, or the way to the main loop. */
static const void *admit(NativeCPU *cpu, TranslationBlock *tb, vaddr pc)
{
    LWPCPU *lwp = cpu->env->lwp;

    renew_slice(cpu);
    if (tb_cflags(tb) & CF_INVALID) {
        /* Whatever jump came here is to learn of the block's successor. */
        return look_up(cpu, &native_jump_site, pc);
    }
    if (cpu_loop_exit_requested(CPU(lwp))) {
        return_state(cpu, pc);
        return tcg_code_gen_epilogue;
    }
    if (cpu->slice < tb->icount - tb->native_may_stop) {
        return_state(cpu, pc);
        lwp_meter_block_refused(lwp, tb);
        return tcg_code_gen_epilogue;
    }

    if (tb->native_may_stop) {
        lwp->meter[cpu->privilege].work.ip = pc + tb->native_last_offset;
    }
    if (tb->native_needs_vectors && !cpu->has_vectors) {
        take_vectors(cpu);
    }
    return tb->tc.ptr + NATIVE_ENTRY;
}

NativeAnswer native_enter(CPUX86State *env, NativeSite *site)
{
    NativeCPU *cpu = env->lwp->native;
    TranslationBlock *tb = native_site_block(site);

    take_state(cpu, tb);
    native_chain(cpu, tb);
    return (NativeAnswer) {
        admit(cpu, tb, env->eip), (void *)cpu + FRAME_BIAS
    };
}

/* Has TCG run the site's instruction, and raise its exception if it has one. */
static const void *step(NativeCPU *cpu, const NativeSite *site)
{
    CPUState *cs = env_cpu(cpu->env);

    cpu->status += site->refund << SLICE_SHIFT;
    return_state(cpu, cpu->page + site->offset);
    cs->cflags_next_tb = cs->tcg_cflags | CF_NO_NATIVE | 1;
    return tcg_code_gen_epilogue;
}

NativeAnswer native_serve(NativeCPU *cpu, vaddr address, NativeSite *site)
{
    vaddr pc = cpu->page + site->offset;
    void *host;

    switch (site->reason) {
    case NATIVE_LOAD:
    case NATIVE_STORE:
        host = address & site->alignment_mask ? NULL :
               native_tlb_fill(cpu, address, site->access_size,
                               site->reason == NATIVE_STORE);
        if (host) {
            return (NativeAnswer) { (void *)site - site->to_origin, host };
        }
        /* fall through */
    case NATIVE_STEP:
        return (NativeAnswer) { step(cpu, site) };
    case NATIVE_ADMIT:
        return (NativeAnswer) { admit(cpu, native_site_block(site), pc) };
    case NATIVE_LINK:
    case NATIVE_UNGROUP:
        return (NativeAnswer) { look_up(cpu, site, pc) };
    case NATIVE_JUMP:
        return (NativeAnswer) { look_up(cpu, site, address) };
    default:
        g_assert_not_reached();
    }
}
