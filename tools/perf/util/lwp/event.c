// SPDX-License-Identifier: GPL-2.0
/* Recognizing and recording lwp events, with or without the aux term. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/time64.h>

#include "../auxtrace.h"
#include "../debug.h"
#include "../env.h"
#include "../evlist.h"
#include "../evsel.h"
#include "../record.h"
#include "../symbol.h"
#include "../time-utils.h"
#include "abi.h"
#include "lwp.h"

/* Many ticks, even on a virtual CPU that often has to wait for a real one. */
#define LWP_ROUND_NSEC	(250 * NSEC_PER_MSEC)

static bool env_calls_it_lwp(const struct perf_env *env, u32 type)
{
	const char *mapping = env->pmu_mappings;
	char *name;

	for (int i = 0; i < env->nr_pmu_mappings; i++) {
		if (strtoul(mapping, &name, 0) == type)
			return !strcmp(name, ":" LWP_PMU_NAME);
		mapping += strlen(mapping) + 1;
	}
	return false;
}

/* An event from a file has the type that its PMU had on the recording machine. */
bool evsel__is_lwp(struct evsel *evsel)
{
	if (evsel->pmu_name)
		return !strcmp(evsel->pmu_name, LWP_PMU_NAME);

	return env_calls_it_lwp(evsel__env(evsel), evsel->core.attr.type);
}

bool evsel__is_lwp_aux(struct evsel *evsel)
{
	return LWP_TERM_GET(aux, evsel->core.attr.config) && evsel__is_lwp(evsel);
}

bool evlist__has_lwp_aux(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel__is_lwp_aux(evsel))
			return true;
	}
	return false;
}

void lwp__config_evsel(struct evsel *evsel)
{
	struct perf_event_attr *attr = &evsel->core.attr;
	u8 id = LWP_TERM_GET(event, attr->config);

	if (!evsel__is_lwp(evsel))
		return;

	/* With these, a sample's period is not the one in the attr. */
	if (attr->config & (LWP_TERM_MASK(long_period) | LWP_TERM_MASK(random)))
		evsel__set_sample_bit(evsel, PERIOD);

	if (id == LWP_EVENT_VALUE || id == LWP_EVENT_MARKER)
		evsel__set_sample_bit(evsel, RAW);

	/* perf top maps no AUX area, and gets the same samples without one. */
	if (!evsel->needs_auxtrace_mmap)
		attr->config &= ~LWP_TERM_MASK(aux);

	/* perf_event__synthesize_sample() can write no branch stack without it. */
	if (LWP_TERM_GET(aux, attr->config) && evsel__has_br_stack(evsel))
		attr->branch_sample_type |= PERF_SAMPLE_BRANCH_HW_INDEX;
}

/* Turns the symbols in address filters into offsets, as perf record does for itself. */
int lwp__parse_filters(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel->filter || !evsel__is_lwp(evsel))
			continue;

		symbol_conf.allow_aliases = true;
		return symbol__init(NULL) ?: auxtrace_parse_filters(evlist);
	}
	return 0;
}

/*
 * Readers sort on the promise that nothing after the end of a round is older
 * than the round before. A record can wait in its ring for a tick, so rounds
 * must be longer than that. There is no such bound on a snapshot, or with
 * long_period, which the tick leaves alone.
 */
bool lwp__may_finish_round(struct evlist *evlist, const struct record_opts *opts)
{
	static u64 last_round;
	struct evsel *evsel;
	bool has_lwp = false;

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel__is_lwp(evsel))
			continue;
		if (opts->auxtrace_snapshot_mode ||
		    LWP_TERM_GET(long_period, evsel->core.attr.config))
			return false;
		has_lwp = true;
	}
	if (!has_lwp)
		return true;
	if (rdclock() - last_round < LWP_ROUND_NSEC)
		return false;

	last_round = rdclock();
	return true;
}

/* An aux event's losses make no PERF_RECORD_LOST, which is what perf warns of. */
void lwp__warn_lost(struct evsel *evsel, u64 lost)
{
	if (!lost)
		return;

	ui__warning("%s lost %" PRIu64 " samples.\n"
		    "Record with a larger AUX area (such as -m ,64M) or a longer period.\n",
		    evsel__name(evsel), lost);
}
