/*
 * Lightweight Profiling's registers and memory layouts
 *
 * From the AMD64 Architecture Programmer's Manual, volume 2, section 13.4.
 * Fields in memory are little-endian.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef LWP_ARCH_H
#define LWP_ARCH_H

#include "hw/registerfields.h"

#define CPUID_LEAF_LWP      0x8000001c
#define CPUID_EXT3_PTSC     (1U << 27)

/* Leaf 8000_001C ECX, as far as the model's behaviour follows it. */
FIELD(LWP_CAPS, MIN_BUFFER_SIZE, 16, 8)
#define LWP_CAP_PREDICTION      (1U << 28)
#define LWP_CAP_IP_FILTER       (1U << 29)
#define LWP_CAP_CACHE_LEVELS    (1U << 30)
#define LWP_CAP_CACHE_LATENCY   (1U << 31)

/* Leaf 8000_001C EBX */
FIELD(LWP_SIZES, BLOCK_QUADWORDS, 0, 8)

#define MSR_LWP_CFG         0xc0000105
#define MSR_LWP_CBADDR      0xc0000106
#define MSR_PTSC            0xc0010280

FIELD(LWP_CFG, FEATURES, 0, 32)
FIELD(LWP_CFG, CORE_ID, 32, 8)
FIELD(LWP_CFG, VECTOR, 40, 8)
FIELD(LWP_CFG, RESERVED, 48, 16)

typedef enum LWPEvent {
    LWP_EVENT_NONE,
    LWP_EVENT_VALUE,
    LWP_EVENT_INSN,
    LWP_EVENT_BRANCH,
    LWP_EVENT_MISS,
    LWP_EVENT_CORE_CLOCK,
    LWP_EVENT_REF_CLOCK,
    LWP_EVENT_END,
    LWP_EVENT_INSERTED = 255,
} LWPEvent;

/* The feature word. Bit n stands for event n. */
#define LWP_AVAILABLE       (1U << 0)
#define LWP_EVENTS          0x7eU
#define LWP_CONTINUOUS      (1U << 29)
#define LWP_TIME_STAMPS     (1U << 30)
#define LWP_INTERRUPT       (1U << 31)

FIELD(LWP_FILTER, MIN_LATENCY, 0, 8)
#define LWP_LATENCY_UNIT            16
#define LWP_FILTER_CACHE_LEVEL      (1U << 8)
#define LWP_FILTER_NORTHBRIDGE      (1U << 9)
#define LWP_FILTER_REMOTE           (1U << 10)
#define LWP_FILTER_DRAM             (1U << 11)
#define LWP_FILTER_OTHER            (1U << 12)
#define LWP_FILTER_NO_MISPREDICTED  (1U << 25)
#define LWP_FILTER_NO_PREDICTED     (1U << 26)
#define LWP_FILTER_NO_INDIRECT      (1U << 27)
#define LWP_FILTER_NO_CONDITIONAL   (1U << 28)
#define LWP_FILTER_NO_RELATIVE      (1U << 29)
#define LWP_FILTER_IP_INVERT        (1U << 30)
#define LWP_FILTER_IP               (1U << 31)

FIELD(LWP_RING, SIZE, 0, 28)
FIELD(LWP_RING, RANDOM, 28, 4)

#define LWP_COUNTER_BITS    26

typedef struct LWPBlock {
    uint32_t flags;
    uint32_t ring_size;
    uint64_t ring_base;
    uint32_t head;
    uint32_t reserved20;
    uint64_t missed;
    uint32_t threshold;
    uint32_t filters;
    uint64_t base_ip;
    uint64_t limit_ip;
    uint64_t reserved56;
    uint32_t tail;
    uint8_t not_for_hardware[60];
    struct {
        uint32_t interval;
        uint32_t counter;
    } event[LWP_EVENT_END - 1];
} LWPBlock;

typedef struct LWPRecord {
    uint8_t event;
    uint8_t core_id;
    uint16_t flags;
    uint32_t data1;
    uint64_t ip;
    uint64_t data2;
    uint64_t time_stamp;
} LWPRecord;

#define LWP_RECORD_SIZE     32

#define LWP_BRANCH_FUSED            (1U << 12)
#define LWP_BRANCH_PREDICTION_VALID (1U << 13)
#define LWP_BRANCH_PREDICTED        (1U << 14)
#define LWP_BRANCH_TAKEN            (1U << 15)

#define LWP_MISS_ADDRESS_VALID      (1U << 12)
#define LWP_MISS_SOURCE_SHIFT       13

typedef enum LWPSource {
    LWP_SOURCE_L3 = 1,
    LWP_SOURCE_REMOTE = 2,
    LWP_SOURCE_DRAM = 3,
    LWP_SOURCE_OTHER = 7,
} LWPSource;

/* State component 62 */
typedef struct LWPImage {
    uint64_t block;
    uint32_t flags;
    uint32_t head;
    uint64_t ring_base;
    uint32_t ring_size;
    uint32_t filters;
    LWPRecord pending;
    uint32_t counter[16];
} LWPImage;

QEMU_BUILD_BUG_ON(offsetof(LWPBlock, event) != 128);
QEMU_BUILD_BUG_ON(sizeof(LWPRecord) != LWP_RECORD_SIZE);
QEMU_BUILD_BUG_ON(sizeof(LWPImage) != 128);

#endif
