// SPDX-License-Identifier: GPL-2.0
/*
 * Sampling periods. They are kept in software, in 64 bits, and outlast any one
 * run of the control block.
 */

#include <linux/math64.h>

#include "lwp.h"

/* Frequency mode goes by about this much of the recent past... */
#define LWP_RATE_WINDOW_NS	(20 * NSEC_PER_MSEC)
/* ...and first speaks after this long, or this many samples. */
#define LWP_RATE_MIN_NS		NSEC_PER_MSEC
#define LWP_RATE_MIN_SAMPLES	32
/* More than any processor can do. Only a task's own tampering gives more. */
#define LWP_MAX_PER_NSEC	256

/* Occurrences a second to assume at first: low, as too many samples are soon noticed. */
static const u32 lwp_first_guess[LWP_NR_SOURCES] = {
	[LWP_EVENT_INSN_RETIRED]	= 100000000,
	[LWP_EVENT_BRANCH_RETIRED]	=  20000000,
	[LWP_EVENT_DCACHE_MISS]		=    100000,
	[LWP_EVENT_CPU_CLOCKS]		= 100000000,
	[LWP_EVENT_REF_CLOCKS]		= 100000000,
};

static struct lwp_event *lwp_root_event(struct lwp_event *le)
{
	return to_lwp_event(lwp_owner(le->event));
}

/* Random bits replace the low bits of a reload, which moves the mean. */
static u64 lwp_true_period(const struct lwp_config *config, u64 length)
{
	length = max_t(u64, length, config->min_period);

	return length > LWP_MAX_STEP ? length : lwp_mean_step(length - 1, config->random);
}

void lwp_period_restart(struct lwp_event *le, u64 length)
{
	length = lwp_true_period(&le->config, length);
	le->period = (struct lwp_period) { .length = length, .running = length, .left = length };
}

void lwp_period_init(struct lwp_event *le)
{
	const struct lwp_config *config = &le->config;
	struct lwp_event *root = lwp_root_event(le);

	if (!config->freq) {
		lwp_period_restart(le, config->period);
		return;
	}

	if (le == root)
		le->seed = lwp_first_guess[lwp_source_of(config->id)] / le->event->attr.sample_freq;
	lwp_period_restart(le, READ_ONCE(root->seed));
}

/* Passes over occurrences whose records are gone. Returns the samples lost with them. */
u64 lwp_period_skip(struct lwp_period *period, u64 occurrences)
{
	u64 lost;

	period->left -= occurrences;
	if (period->left > 0)
		return 0;

	lost = -period->left / period->length + 1;
	period->left += lost * period->length;
	period->running = period->length;
	return lost;
}

static void lwp_period_resize(struct lwp_period *period, s64 change)
{
	period->running += change;
	period->left += change;
}

void lwp_period_lengthen(struct lwp_event *le)
{
	if (le->config.long_period > le->period.running)
		lwp_period_resize(&le->period, le->config.long_period - le->period.running);
}

/* A thread has a say as far as it did the work: a parent that only forks has next to none. */
static void lwp_update_seed(struct lwp_event *le, u64 occurrences)
{
	struct lwp_event *root = lwp_root_event(le);
	u64 seed = max(READ_ONCE(root->seed), 1);
	u64 length = le->period.length;

	if (length < seed && occurrences < seed)
		length = seed - mul_u64_u64_div_u64(seed - length, occurrences, seed);
	WRITE_ONCE(root->seed, length);
}

/*
 * The core retunes group leaders at the tick and other events at each overflow,
 * which a drain does not have. So the period comes from the measured rate here.
 */
void lwp_period_retune(struct lwp_event *le, u64 occurrences, u64 ns)
{
	struct lwp_period *period = &le->period;
	u64 rate, shortest;

	period->rate_count += min(occurrences, ns * LWP_MAX_PER_NSEC);
	period->rate_ns += ns;
	if (period->rate_ns < LWP_RATE_MIN_NS &&
	    period->rate_count < LWP_RATE_MIN_SAMPLES * period->length)
		return;

	rate = mul_u64_u64_div_u64(period->rate_count, NSEC_PER_SEC, period->rate_ns);

	/* A lull, such as a new task's page faults, must not turn into a flood of samples. */
	shortest = period->rate_ns < LWP_RATE_WINDOW_NS / 2 ? period->length : period->length / 4;
	period->length = lwp_true_period(&le->config,
					 max(rate / le->event->attr.sample_freq, shortest));
	lwp_update_seed(le, occurrences);

	if (period->rate_ns > LWP_RATE_WINDOW_NS) {
		period->rate_count /= 2;
		period->rate_ns /= 2;
	}

	/* After a drop in the rate, the period in progress would take too long. */
	if (period->left > (s64)period->length && period->running != le->config.long_period)
		lwp_period_resize(period, period->length - period->left);
}
