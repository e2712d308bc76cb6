/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_X86_LWP_H
#define __PERF_X86_LWP_H

struct evsel;

void lwp_evsel__config(struct evsel *evsel);

#endif /* __PERF_X86_LWP_H */
