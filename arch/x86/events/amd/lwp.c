// SPDX-License-Identifier: GPL-2.0
/*
 * AMD Lightweight Profiling as a per-task PMU: what perf's core calls.
 * See Documentation/arch/x86/lwp.rst.
 */

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "lwp.h"

/* Takes one of @room for @member, unless it is @event or another PMU's. */
static bool lwp_clashes(const struct lwp_config *config, struct perf_event *event,
			struct perf_event *member, int *room)
{
	return member != event && member->pmu == &lwp_pmu &&
	       (--*room < 0 || !lwp_can_share(config, &to_lwp_event(member)->config));
}

/* A group that no control block can hold would never run. Needs the context's mutex. */
static int lwp_check_group(struct perf_event *event, const struct lwp_config *config)
{
	struct perf_event *sibling, *leader = event->group_leader;
	int room = LWP_MAX_EVENTS - 1;

	for_each_sibling_event(sibling, leader) {
		if (lwp_clashes(config, event, sibling, &room))
			return -EINVAL;
	}
	return lwp_clashes(config, event, leader, &room) ? -EINVAL : 0;
}

/* The thread maps the ring, but whoever opened the event asked for it. */
static void lwp_set_payer(struct lwp_payer *payer, struct perf_event *parent)
{
	if (parent) {
		*payer = to_lwp_event(parent)->payer;
	} else {
		payer->user = current_user();
		payer->limit = has_capability_noaudit(current, CAP_IPC_LOCK) ?
			       LONG_MAX : rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;
	}
	get_uid(payer->user);
}

static void lwp_event_destroy(struct perf_event *event)
{
	struct lwp_event *le = to_lwp_event(event);

	lwp_thread_put(le->thread);
	free_uid(le->payer.user);
	kfree(le);
}

static int lwp_event_init(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader;
	struct lwp_config config;
	struct lwp_event *le;
	int err;

	if (event->attr.type != lwp_pmu.type)
		return -ENOENT;
	if (!(event->attach_state & PERF_ATTACH_TASK))
		return -EOPNOTSUPP;

	/* Its threads would write to one AUX area from several CPUs at once. */
	if (LWP_TERM_GET(aux, event->attr.config) && event->attr.inherit && event->cpu == -1)
		return -EINVAL;

	err = lwp_config_from_attr(&config, &event->attr, &lwp_info);
	if (!err && leader != event && !event->parent) {
		/* The core takes this only for PMUs in the hardware context. */
		guard(mutex)(&leader->ctx->mutex);
		err = lwp_check_group(event, &config);
	}
	if (err)
		return err;

	le = kzalloc(sizeof(*le), GFP_KERNEL_ACCOUNT);
	if (!le)
		return -ENOMEM;

	le->thread = lwp_thread_get(event->hw.target);
	if (!le->thread) {
		kfree(le);
		return -ENOMEM;
	}

	event->pmu_private = le;
	le->event = event;
	le->config = config;
	le->reported_head = LWP_NO_HEAD;
	lwp_set_payer(&le->payer, event->parent);
	if (!lwp_is_threshold(&config))
		lwp_period_init(le);

	event->destroy = lwp_event_destroy;
	return 0;
}

static int lwp_check_period(struct perf_event *event, u64 period)
{
	struct lwp_config config = to_lwp_event(event)->config;

	return lwp_config_set_period(&config, period) ?: lwp_check_group(event, &config);
}

/* Takes in what ioctls have changed. No record of the event may be waiting. */
static void lwp_event_sync(struct perf_event *event)
{
	struct lwp_event *le = to_lwp_event(event);

	/* The lock in there is one for all inherited events. */
	if (READ_ONCE(event->addr_filters_gen) != event->hw.addr_filters_gen)
		perf_event_addr_filters_sync(event);

	/* PERF_EVENT_IOC_PERIOD clears period_left, which we have no other use for. */
	if (le->config.period && !local64_read(&event->hw.period_left)) {
		le->config.period = event->attr.sample_period;
		lwp_period_restart(le, le->config.period);
		local64_set(&event->hw.period_left, le->config.period);
	}
}

static void lwp_event_set_state(struct perf_event *event, int state)
{
	struct lwp_event *le = to_lwp_event(event);

	perf_pmu_disable(&lwp_pmu);
	lwp_thread_halt(le->thread);
	event->hw.state = state;
	if (!state && !lwp_is_threshold(&le->config)) {
		lwp_event_sync(event);
		lwp_thread_recheck(le);
	}
	perf_pmu_enable(&lwp_pmu);
}

static void lwp_event_start(struct perf_event *event, int flags)
{
	lwp_event_set_state(event, 0);
}

static void lwp_event_stop(struct perf_event *event, int flags)
{
	lwp_event_set_state(event, PERF_HES_STOPPED | PERF_HES_UPTODATE);
}

static int lwp_event_add(struct perf_event *event, int flags)
{
	struct lwp_event *le = to_lwp_event(event);

	event->hw.state = flags & PERF_EF_START ? 0 : PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (lwp_is_threshold(&le->config)) {
		lwp_threshold_add(le);
		return 0;
	}

	lwp_event_sync(event);
	return lwp_thread_add(le);
}

static void lwp_event_del(struct perf_event *event, int flags)
{
	struct lwp_event *le = to_lwp_event(event);

	if (lwp_is_threshold(&le->config))
		lwp_threshold_del(le);
	else
		lwp_thread_del(le);

	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	perf_event_update_userpage(event);
}

static void lwp_event_read(struct perf_event *event)
{
	lwp_thread_read(to_lwp_event(event));
}

/* Nothing counts in the kernel, so a run can go on until something changes. */
static void lwp_pmu_disable(struct pmu *pmu)
{
}

static void lwp_pmu_enable(struct pmu *pmu)
{
	lwp_thread_resume();
}

struct pmu lwp_pmu = {
	/* Two PMUs of the hardware context could not share a group. */
	.task_ctx_nr		= perf_sw_context,
	.capabilities		= PERF_PMU_CAP_NO_NMI | PERF_PMU_CAP_THREAD_BUFFER,
	.attr_groups		= lwp_attr_groups,
	.nr_addr_filters	= 1,

	.event_init		= lwp_event_init,
	.add			= lwp_event_add,
	.del			= lwp_event_del,
	.start			= lwp_event_start,
	.stop			= lwp_event_stop,
	.read			= lwp_event_read,
	.pmu_enable		= lwp_pmu_enable,
	.pmu_disable		= lwp_pmu_disable,
	.check_period		= lwp_check_period,
	.setup_aux		= lwp_aux_setup,
	.free_aux		= lwp_aux_free,
	.addr_filters_check	= lwp_addr_filters_check,
	.addr_filters_validate	= lwp_addr_filters_validate,
	.addr_filters_sync	= lwp_addr_filters_sync,
};

static int __init lwp_pmu_init(void)
{
	if (!lwp_available() || !(lwp_info.features & LWP_FEATURE_INTERRUPT))
		return -ENODEV;

	lwp_clock_probe();
	lwp_sysfs_init();
	lwp_threshold_init();
	lwp_register_client(&lwp_thread_client);

	return perf_pmu_register(&lwp_pmu, "lwp", -1);
}
device_initcall(lwp_pmu_init);
