/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DAMAGE_H
#define __PERF_DAMAGE_H

#include <stdbool.h>
#include <linux/types.h>

struct perf_session;
union perf_event;

void perf_session__trim_to_file(struct perf_session *session);
bool perf_session__ends_at(struct perf_session *session, const union perf_event *event,
			   u64 offset, u64 room);

#endif /* __PERF_DAMAGE_H */
