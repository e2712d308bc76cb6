/*
 * The LWP processors as QOM types
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "hw/qdev-properties.h"
#include "cpu.h"

#define TYPE_LWP_CPU X86_CPU_TYPE_NAME("lwp")

typedef struct LWPCPU {
    X86CPU parent_obj;
    uint64_t seed;
    uint64_t hidden_mask;
} LWPCPU;

static void lwp_cpu_init(Object *obj)
{
    uint64_t *features = X86_CPU(obj)->env.features;

    features[FEAT_1_ECX] |= CPUID_EXT_MOVBE | CPUID_EXT_RDRAND;
    features[FEAT_7_0_EBX] = CPUID_7_0_EBX_FSGSBASE | CPUID_7_0_EBX_BMI1 |
        CPUID_7_0_EBX_AVX2 | CPUID_7_0_EBX_SMEP | CPUID_7_0_EBX_BMI2 |
        CPUID_7_0_EBX_ADX;
    features[FEAT_6_EAX] = CPUID_6_EAX_ARAT;
    features[FEAT_8000_0001_ECX] = CPUID_EXT3_LAHF_LM | CPUID_EXT3_ABM |
        CPUID_EXT3_SSE4A | CPUID_EXT3_3DNOWPREFETCH;
    features[FEAT_SVM] = 0;
}

static const Property lwp_cpu_properties[] = {
    DEFINE_PROP_UINT64("lwp-seed", LWPCPU, seed, 1),
    DEFINE_PROP_UINT64("lwp-hidden", LWPCPU, hidden_mask, 0),
};

static void lwp_cpu_class_init(ObjectClass *oc, void *data)
{
    device_class_set_props(DEVICE_CLASS(oc), lwp_cpu_properties);
}

#define PART(model) { .name = X86_CPU_TYPE_NAME(model), .parent = TYPE_LWP_CPU }

static const TypeInfo lwp_cpu_types[] = {
    {
        .name = TYPE_LWP_CPU,
        .parent = X86_CPU_TYPE_NAME("Opteron_G5-v1"),
        .abstract = true,
        .instance_size = sizeof(LWPCPU),
        .instance_init = lwp_cpu_init,
        .class_init = lwp_cpu_class_init,
    },
    PART("lwp-full"), PART("lwp-bulldozer"), PART("lwp-excavator"),
    PART("lwp-4700s"), PART("lwp-sloppy"), PART("lwp-none"),
};

DEFINE_TYPES(lwp_cpu_types)
