// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "util/evsel.h"
#include "util/lwp/abi.h"
#include "lwp.h"

void lwp_evsel__config(struct evsel *evsel)
{
	if (!evsel->pmu_name || strcmp(evsel->pmu_name, LWP_PMU_NAME))
		return;

	/* Samples then differ in period, so each must carry its own. */
	if (LWP_TERM_GET(long_period, evsel->core.attr.config))
		evsel__set_sample_bit(evsel, PERIOD);
}
