// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Preparing, starting and stopping a control block. */
#include <string.h>

#include "cpu.h"
#include "internal.h"

#define MODES			(LWP_FEATURE_CONTINUOUS | LWP_FEATURE_TIMESTAMP)
#define MAX_RANDOM_BITS		15
#define INTERVAL_MASK		((1U << LWP_COUNTER_BITS) - 1)

#define SOURCE_FILTERS		(LWP_FILTER_SRC_L3 | LWP_FILTER_SRC_REMOTE | \
				 LWP_FILTER_SRC_DRAM | LWP_FILTER_SRC_OTHER)
#define PREDICTION_FILTERS	(LWP_FILTER_NO_MISPREDICTED | LWP_FILTER_NO_PREDICTED)
#define IP_FILTERS		(LWP_FILTER_IP | LWP_FILTER_IP_INVERT)
#define FILTER_FLAGS		(SOURCE_FILTERS | LWP_FILTER_CACHE_LEVEL | PREDICTION_FILTERS | \
				 IP_FILTERS | LWP_FILTER_NO_INDIRECT | LWP_FILTER_NO_COND | \
				 LWP_FILTER_NO_RELATIVE)

static struct lwp_cb_counter *counter_of(const struct lwp_cb *cb, const struct lwp_caps *caps,
					 unsigned int id)
{
	return (struct lwp_cb_counter *)((char *)cb + caps->counters_offset) + (id - 1);
}

static uint32_t period_of(const struct lwp_cb *cb, const struct lwp_caps *caps, unsigned int id)
{
	if (!(cb->flags & caps->features & LWP_FEATURE_EVENT(id)))
		return 0;

	return (counter_of(cb, caps, id)->interval & INTERVAL_MASK) + 1;
}

static uint32_t flags_for(const struct lwp_config *config)
{
	uint32_t flags = config->mode | (config->threshold ? LWP_FEATURE_INTERRUPT : 0);

	for (unsigned int id = 1; id <= LWP_NR_COUNTERS; id++) {
		if (config->period[id])
			flags |= LWP_FEATURE_EVENT(id);
	}
	return flags;
}

static uint32_t filters_for(const struct lwp_config *config)
{
	uint32_t filters = config->filters | config->min_latency / LWP_FILTER_LATENCY_UNIT;

	if (filters & SOURCE_FILTERS)
		filters |= LWP_FILTER_CACHE_LEVEL;
	if (filters & IP_FILTERS)
		filters |= LWP_FILTER_IP;
	return filters;
}

static int check_reserved(const struct lwp_config *config)
{
	uint64_t set = config->period[0] | (config->mode & ~MODES) |
		       (config->filters & ~FILTER_FLAGS);

	for (size_t i = 0; i < ARRAY_SIZE(config->reserved); i++)
		set |= config->reserved[i];
	return set ? -LWP_ERESERVED : 0;
}

/* The processor would drop what it lacks without a word. */
static int check_features(uint32_t flags, const struct lwp_caps *caps)
{
	uint32_t missing = flags & ~caps->features;

	if (missing & LWP_FEATURE_EVENTS)
		return -(LWP_ENO_VALUE + __builtin_ctz(missing) - LWP_EVENT_VALUE);
	if (missing & LWP_FEATURE_CONTINUOUS)
		return -LWP_ENO_CONTINUOUS;
	if (missing & LWP_FEATURE_TIMESTAMP)
		return -LWP_ENO_TIMESTAMP;
	if (missing & LWP_FEATURE_INTERRUPT)
		return -LWP_ENO_INTERRUPT;
	return 0;
}

static int check_filters(const struct lwp_config *config, const struct lwp_caps *caps)
{
	uint32_t filters = filters_for(config), missing = ~caps->abilities;

	if (config->min_latency && (missing & LWP_CAP_CACHE_LATENCY))
		return -LWP_ENO_LATENCY_FILTER;
	if (config->min_latency % LWP_FILTER_LATENCY_UNIT ||
	    config->min_latency / LWP_FILTER_LATENCY_UNIT > LWP_FILTER_LATENCY_MASK ||
	    config->min_latency > caps->max_latency)
		return -LWP_ELATENCY;
	if ((filters & LWP_FILTER_CACHE_LEVEL) && (missing & LWP_CAP_CACHE_LEVELS))
		return -LWP_ENO_SOURCE_FILTER;
	if ((filters & PREDICTION_FILTERS) && (missing & LWP_CAP_BRANCH_PREDICTION))
		return -LWP_ENO_PREDICTION_FILTER;
	if ((filters & LWP_FILTER_IP) && (missing & LWP_CAP_IP_FILTERING))
		return -LWP_ENO_IP_FILTER;
	if (filters & LWP_FILTER_IP ? config->ip_base > config->ip_limit :
				      config->ip_base || config->ip_limit)
		return -LWP_EIP_RANGE;
	return 0;
}

static int check_periods(const struct lwp_config *config)
{
	if (config->random > MAX_RANDOM_BITS)
		return -LWP_ERANDOM;

	for (unsigned int id = 1; id <= LWP_NR_COUNTERS; id++) {
		if (config->period[id] > LWP_MAX_PERIOD)
			return -LWP_EPERIOD_LONG;
		if (config->period[id] && config->period[id] < 1U << config->random)
			return -LWP_ERANDOM;
	}
	return 0;
}

static int check_ring(const void *ring, size_t size, const struct lwp_caps *caps)
{
	if (!ring || (uintptr_t)ring % __alignof__(struct lwp_record) ||
	    size < caps->min_ring_size || size > LWP_RING_SIZE_MASK)
		return -LWP_ERING;
	return 0;
}

int lwp_cb_init(struct lwp_cb *cb, size_t cb_size, void *ring, size_t ring_size,
		const struct lwp_config *config)
{
	uint32_t flags = flags_for(config);
	struct lwp_caps caps;
	int error;

	error = lwp_get_caps(&caps) ?: check_reserved(config) ?: check_features(flags, &caps) ?:
		check_filters(config, &caps) ?: check_periods(config) ?:
		check_ring(ring, ring_size, &caps);
	if (error)
		return error;
	if (!cb || (uintptr_t)cb % __alignof__(*cb) || cb_size < caps.cb_size)
		return -LWP_EBLOCK;
	if (config->threshold >= ring_size / caps.record_size)
		return -LWP_ETHRESHOLD;
	if (cb == lwp_cpu_store())
		return -LWP_ERUNNING;

	memset(cb, 0, caps.cb_size);
	cb->flags = flags;
	cb->size_random = ring_size - ring_size % caps.record_size;
	cb->size_random |= config->random << LWP_RANDOM_SHIFT;
	cb->ring = (uintptr_t)ring;
	cb->threshold = config->threshold * caps.record_size;
	cb->filters = filters_for(config);
	cb->ip_base = config->ip_base;
	cb->ip_limit = config->ip_limit;

	for (unsigned int id = 1; id <= LWP_NR_COUNTERS; id++) {
		uint32_t interval = config->period[id] - 1;

		if (config->period[id])
			*counter_of(cb, &caps, id) = (struct lwp_cb_counter) { interval, interval };
	}
	return 0;
}

uint32_t lwp_cb_period(const struct lwp_cb *cb, unsigned int id)
{
	struct lwp_caps caps;

	if (id < 1 || id > LWP_NR_COUNTERS || lwp_get_caps(&caps))
		return 0;

	return period_of(cb, &caps, id);
}

int lwp_start(struct lwp_cb *cb)
{
	uint32_t asked[LWP_NR_COUNTERS + 1];
	struct lwp_caps caps;
	int error = lwp_get_caps(&caps);

	if (error)
		return error;
	if (!cb)
		return -LWP_EBLOCK;

	/* LLWPCB would fault on a block that was never prepared. */
	error = check_ring((void *)(uintptr_t)cb->ring, lwp_ring_size(cb, &caps), &caps) ?:
		check_features(cb->flags, &caps);
	if (error)
		return error;

	for (unsigned int id = 1; id <= LWP_NR_COUNTERS; id++)
		asked[id] = period_of(cb, &caps, id);

	lwp_cpu_load(cb);

	/* CPUID does not give the minimum interval. It shows only in what LLWPCB wrote back. */
	for (unsigned int id = 1; id <= LWP_NR_COUNTERS; id++) {
		if (period_of(cb, &caps, id) != asked[id]) {
			lwp_cpu_load(NULL);
			return -LWP_EPERIOD_SHORT;
		}
	}
	return 0;
}

static int check_usable(void)
{
	struct lwp_caps caps;

	return load_acquire(&lwp_usable) ? 0 : lwp_get_caps(&caps);
}

int lwp_stop(void)
{
	int error = check_usable();

	if (!error)
		lwp_cpu_load(NULL);
	return error;
}

int lwp_flush(void)
{
	int error = check_usable();

	if (!error)
		lwp_cpu_store();
	return error;
}

struct lwp_cb *lwp_active(void)
{
	return check_usable() ? NULL : lwp_cpu_store();
}
