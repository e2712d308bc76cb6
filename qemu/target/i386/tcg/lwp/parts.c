/*
 * The CPU models
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "lwp.h"

/* Every event and filter of the manual, and 16-bit latencies. */
#define EVERYTHING \
    .model = 0x60, .stepping = 1, .xsaveopt = true, .xsave_offset = 0x340, \
    .sizes = 0x80062016, .caps = 0xf0010230, .features = 0xe000007f

/* Unknown for real parts. AMD's own driver went no lower. */
#define SILICON_MIN_INTERVAL 15

/* The real parts' leaves are those of an FX-8150, an FX-8800P and a 4700S. */
const LWPPart lwp_parts[] = {
    {
        .name = "lwp-full",
        .description = "LWP processor with every feature",
        EVERYTHING,
    }, {
        .name = "lwp-sloppy",
        .description = "LWP processor that takes every liberty",
        EVERYTHING,
        .min_interval = 999,
        .sloppy = true,
    }, {
        .name = "lwp-bulldozer",
        .description = "LWP processor like Bulldozer",
        .model = 0x01, .stepping = 2, .xsave_offset = 0x340,
        .sizes = 0x80032013, .caps = 0x00010200, .features = 0x8000000f,
        .min_interval = SILICON_MIN_INTERVAL,
        .saves_idle_filters = true,
    }, {
        .name = "lwp-excavator",
        .description = "LWP processor like Excavator",
        .model = 0x60, .stepping = 1, .xsaveopt = true, .xsave_offset = 0x340,
        .sizes = 0x80032013, .caps = 0x00010200, .features = 0xe000000f,
        .min_interval = SILICON_MIN_INTERVAL,
        .saves_idle_filters = true,
        .saves_interrupt_flag = true,
    }, {
        .name = "lwp-4700s",
        .description = "LWP processor like the 4700S",
        .model = 0x60, .stepping = 1, .xsaveopt = true, .xsave_offset = 0x380,
        .sizes = 0x80082018, .caps = 0xd0010430, .features = 0xe000019f,
        .min_interval = SILICON_MIN_INTERVAL,
    }, {
        .name = "lwp-none",
        .description = "Family 15h processor without LWP",
        .model = 0x60, .stepping = 1, .xsaveopt = true,
    },
    { }
};

/* False too where microcode has withdrawn the feature. */
bool lwp_supported(LWPCPU *cpu)
{
    int index = CPU(cpu)->cpu_index;

    return cpu->part->features &&
           !(index < 64 && extract64(cpu->hidden_mask, index, 1));
}

uint32_t lwp_block_size(const LWPPart *part)
{
    return FIELD_EX32(part->sizes, LWP_SIZES, BLOCK_QUADWORDS) * 8;
}

uint32_t lwp_min_ring_size(const LWPPart *part)
{
    return FIELD_EX32(part->caps, LWP_CAPS, MIN_BUFFER_SIZE) * 32 *
           LWP_RECORD_SIZE;
}
