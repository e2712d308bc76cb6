/*
 * The LWP processors as QOM types, and their place in TCG's main loop
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "lwp.h"
#include "accel/tcg/cpu-ops.h"
#include "exec/translation-block.h"
#include "hw/qdev-properties.h"
#include "system/tcg.h"
#include "tcg/native/native.h"

#define TYPE_LWP_CPU X86_CPU_TYPE_NAME("lwp")

typedef struct LWPCPUClass {
    X86CPUClass parent_class;

    const LWPPart *part;
    DeviceRealize parent_realize;
    ResettablePhases parent_phases;
} LWPCPUClass;

DECLARE_OBJ_CHECKERS(LWPCPU, LWPCPUClass, LWP_CPU, TYPE_LWP_CPU)

static const TCGCPUOps *x86_ops;
static TCGCPUOps lwp_ops;

/* A block was left in the middle: its remaining instructions did not retire. */
static void lwp_restore_state_to_opc(CPUState *cs, const TranslationBlock *tb,
                                     const uint64_t *data)
{
    LWPPrivilege privilege = lwp_privilege_of(tb->flags & HF_CPL_MASK);
    uint64_t x86_data[] = { data[0], extract64(data[1], 0, LWP_REFUND_SHIFT) };

    LWP_CPU(cs)->meter[privilege].insn_budget += data[1] >> LWP_REFUND_SHIFT;
    x86_ops->restore_state_to_opc(cs, tb, x86_data);
}

static void lwp_tb_refused(CPUState *cs, const TranslationBlock *tb)
{
    lwp_meter_block_refused(LWP_CPU(cs), tb);
}

static void lwp_do_interrupt(CPUState *cs)
{
    lwp_meter_before_interrupt(LWP_CPU(cs));
    x86_ops->do_interrupt(cs);
}

static bool lwp_exec_interrupt(CPUState *cs, int request)
{
    if (lwp_meter_before_interrupt(LWP_CPU(cs))) {
        request = cs->interrupt_request;
    }
    return x86_ops->cpu_exec_interrupt(cs, request);
}

/* Not in class_init: the accelerator sets the x86 operations after that. */
static void wrap_tcg_ops(CPUClass *cc)
{
    if (cc->tcg_ops == &lwp_ops) {
        return;
    }
    x86_ops = cc->tcg_ops;
    lwp_ops = *x86_ops;
    lwp_ops.restore_state_to_opc = lwp_restore_state_to_opc;
    lwp_ops.tb_refused = lwp_tb_refused;
    lwp_ops.do_interrupt = lwp_do_interrupt;
    lwp_ops.cpu_exec_interrupt = lwp_exec_interrupt;
    cc->tcg_ops = &lwp_ops;
}

static void lwp_cpu_reset_hold(Object *obj, ResetType type)
{
    LWPCPU *cpu = LWP_CPU(obj);

    LWP_CPU_GET_CLASS(obj)->parent_phases.hold(obj, type);
    memset(cpu->meter, 0, sizeof(cpu->meter));
    cpu->config = 0;
    cpu->session = (LWPSession) { };
    cpu->pmu = (LWPPmu) { };
    cpu->sessions_started = 0;
    memset(cpu->saved, 0, sizeof(cpu->saved));
    lwp_meter_reconfigure(cpu);
}

static void lwp_cpu_realize(DeviceState *dev, Error **errp)
{
    if (!tcg_enabled()) {
        error_setg(errp, "CPU model '%s' needs TCG", LWP_CPU(dev)->part->name);
        return;
    }
    wrap_tcg_ops(CPU_GET_CLASS(dev));
    if (LWP_CPU(dev)->wants_native) {
        native_cpu_create(LWP_CPU(dev));
    }
    LWP_CPU_GET_CLASS(dev)->parent_realize(dev, errp);
}

/*
 * What current programs use, as far as TCG has it. ERMS and FSRM stay off: they
 * would hide whole copies in one instruction, which TCG also runs slowly.
 */
static void choose_features(uint64_t *features, const LWPPart *part)
{
    features[FEAT_1_ECX] |= CPUID_EXT_MOVBE | CPUID_EXT_RDRAND;
    features[FEAT_6_EAX] = CPUID_6_EAX_ARAT;
    features[FEAT_7_0_EBX] = CPUID_7_0_EBX_FSGSBASE | CPUID_7_0_EBX_BMI1 |
        CPUID_7_0_EBX_AVX2 | CPUID_7_0_EBX_SMEP | CPUID_7_0_EBX_BMI2 |
        CPUID_7_0_EBX_ADX;
    features[FEAT_XSAVE] = part->xsaveopt ? CPUID_XSAVE_XSAVEOPT : 0;
    features[FEAT_8000_0001_ECX] = CPUID_EXT3_LAHF_LM | CPUID_EXT3_ABM |
        CPUID_EXT3_SSE4A | CPUID_EXT3_3DNOWPREFETCH;
    features[FEAT_SVM] = 0;
}

static void lwp_cpu_init(Object *obj)
{
    LWPCPU *cpu = LWP_CPU(obj);
    const LWPPart *part = LWP_CPU_GET_CLASS(obj)->part;

    cpu->part = part;
    lwp_env(cpu)->lwp = cpu;
    choose_features(lwp_env(cpu)->features, part);
    object_property_set_int(obj, "model", part->model, &error_abort);
    object_property_set_int(obj, "stepping", part->stepping, &error_abort);
    object_property_set_str(obj, "model-id", part->description, &error_abort);
    object_property_set_uint(obj, "min-xlevel", CPUID_LEAF_LWP, &error_abort);

    for (LWPPrivilege i = 0; i < LWP_PRIVILEGES; i++) {
        cpu->cache[i] = lwp_cache_new();
        cpu->predictor[i] = lwp_predictor_new();
    }
}

static void lwp_cpu_finalize(Object *obj)
{
    LWPCPU *cpu = LWP_CPU(obj);

    for (LWPPrivilege i = 0; i < LWP_PRIVILEGES; i++) {
        g_free(cpu->cache[i]);
        g_free(cpu->predictor[i]);
    }
    native_cpu_destroy(cpu->native);
}

static const Property lwp_cpu_properties[] = {
    DEFINE_PROP_UINT64("lwp-seed", LWPCPU, seed, 1),
    DEFINE_PROP_UINT64("lwp-hidden", LWPCPU, hidden_mask, 0),
    DEFINE_PROP_BOOL("native", LWPCPU, wants_native, true),
};

static void lwp_cpu_class_init(ObjectClass *oc, void *data)
{
    LWPCPUClass *lcc = LWP_CPU_CLASS(oc);
    DeviceClass *dc = DEVICE_CLASS(oc);

    device_class_set_props(dc, lwp_cpu_properties);
    device_class_set_parent_realize(dc, lwp_cpu_realize, &lcc->parent_realize);
    resettable_class_set_parent_phases(RESETTABLE_CLASS(oc), NULL,
                                       lwp_cpu_reset_hold, NULL,
                                       &lcc->parent_phases);
}

static void lwp_part_class_init(ObjectClass *oc, void *data)
{
    const LWPPart *part = data;

    LWP_CPU_CLASS(oc)->part = part;
    X86_CPU_CLASS(oc)->model_description = part->description;
}

static void lwp_register_types(void)
{
    static const TypeInfo base = {
        .name = TYPE_LWP_CPU,
        .parent = X86_CPU_TYPE_NAME("Opteron_G5-v1"),
        .abstract = true,
        .instance_size = sizeof(LWPCPU),
        .instance_init = lwp_cpu_init,
        .instance_finalize = lwp_cpu_finalize,
        .class_size = sizeof(LWPCPUClass),
        .class_init = lwp_cpu_class_init,
    };

    type_register_static(&base);
    for (const LWPPart *part = lwp_parts; part->name; part++) {
        g_autofree char *name =
            g_strdup_printf(X86_CPU_TYPE_NAME("%s"), part->name);
        const TypeInfo info = {
            .name = name,
            .parent = TYPE_LWP_CPU,
            .class_init = lwp_part_class_init,
            .class_data = (void *)part,
        };

        type_register_static(&info);
    }
}

type_init(lwp_register_types)
