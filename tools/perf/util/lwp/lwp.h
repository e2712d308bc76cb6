/* SPDX-License-Identifier: GPL-2.0 */
/* AMD Lightweight Profiling: what the rest of perf calls. See perf-lwp(1). */
#ifndef __PERF_LWP_H
#define __PERF_LWP_H

#include <stdbool.h>
#include <stdio.h>
#include <linux/compiler.h>
#include <linux/types.h>

struct auxtrace_record;
struct evlist;
struct evsel;
struct perf_pmu;
struct perf_sample;
struct perf_session;
struct print_callbacks;
struct record_opts;
struct target;
union perf_event;

/* event.c */
bool evsel__is_lwp(struct evsel *evsel);
bool evsel__is_lwp_aux(struct evsel *evsel);
bool evlist__has_lwp_aux(struct evlist *evlist);
void lwp__config_evsel(struct evsel *evsel);
int lwp__parse_filters(struct evlist *evlist);
bool lwp__may_finish_round(struct evlist *evlist, const struct record_opts *opts);
void lwp__warn_lost(struct evsel *evsel, u64 lost);

/* terms.c */
const char *lwp__describe_event(const struct perf_pmu *pmu, const char *name);
void lwp__print_terms(const struct print_callbacks *print_cb, void *print_state);

/* explain.c */
int lwp__open_strerror(struct evsel *evsel, struct target *target, int err, char *msg, size_t size);
void lwp__explain_open(struct evsel *evsel, struct target *target, int err);
bool lwp__explain_filter(struct evsel *evsel, int err);
void lwp__explain_parse(const char *events);

/* print.c */
int lwp__fprintf_payload(struct evsel *evsel, const struct perf_sample *sample, FILE *fp);

/* trace.c. Passes over the AUX data of other PMUs. */
#ifdef HAVE_AUXTRACE_SUPPORT
int lwp__process_auxtrace_info(struct perf_session *session, union perf_event *event);
#else
static inline int lwp__process_auxtrace_info(struct perf_session *session __maybe_unused,
					     union perf_event *event __maybe_unused)
{
	return 0;
}
#endif

/* arch/x86/util/lwp.c */
struct auxtrace_record *lwp__recording_init(int *err);

#endif /* __PERF_LWP_H */
