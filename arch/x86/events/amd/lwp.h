/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lwp PMU's internals. Documentation/arch/x86/lwp.rst has the design.
 *
 * Unless noted, all of this belongs to the profiled thread and is touched only
 * by that thread, with interrupts off.
 */
#ifndef _X86_EVENTS_AMD_LWP_H
#define _X86_EVENTS_AMD_LWP_H

#include <linux/perf_event.h>
#include <linux/time64.h>

#include <asm/lwp.h>

/* The most occurrences that one load of a counter can cover. */
#define LWP_MAX_STEP		(LWP_COUNTER_MAX + 1)

/* Of one control block. A drain gives each record to each, with interrupts off. */
#define LWP_MAX_EVENTS		32

#define LWP_RECORD_SIZE		sizeof(struct lwp_record)
#define LWP_NO_HEAD		U32_MAX
#define LWP_TIMESTAMP_MASK	GENMASK_ULL(LWP_TIMESTAMP_MIN_BITS - 1, 0)

/* What a sample cannot have from a record alone. */
#define LWP_SAMPLE_LIVE								\
	(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR |	\
	 PERF_SAMPLE_STACK_USER | PERF_SAMPLE_READ | PERF_SAMPLE_AUX)

/* A source of records: a counter's event id, or this for markers. */
#define LWP_MARKER_SOURCE	0
#define LWP_NR_SOURCES		(LWP_NR_COUNTERS + 1)

/**
 * struct lwp_term - a field of perf_event_attr::config
 * @name:	its name in sysfs
 * @mask:	its bits
 * @event:	the one event that takes it, or 0 for all
 * @needs:	the LWP_CAP_* that it cannot do without
 * @filters:	the LWP_FILTER_* that it turns on
 */
struct lwp_term {
	const char	*name;
	u64		mask;
	u8		event;
	u32		needs;
	u32		filters;
};

#define LWP_NR_TERMS		16
extern const struct lwp_term lwp_terms[LWP_NR_TERMS];

/**
 * struct lwp_range - an event's address range, as it was asked for
 * @set:	there is one
 * @invert:	what lies outside it is wanted
 * @data:	it is about data addresses
 * @file:	if not NULL, the bounds are offsets in this file; only ever compared
 * @base:	the first address
 * @limit:	the last address
 */
struct lwp_range {
	bool			set;
	bool			invert;
	bool			data;
	const struct inode	*file;
	u64			base;
	u64			limit;
};

/* Where a range is in one address space: its first and last address. */
struct lwp_bounds {
	u64	base;
	u64	limit;
};

/**
 * struct lwp_config - what an event asks for
 * @id:			LWP_EVENT_*
 * @random:		the number of low bits of each reload to randomise
 * @sampling:		it wants samples
 * @freq:		its period follows the event rate
 * @aux:		its records go to the AUX area
 * @cb_can_filter:	the control block can apply @range
 * @filters:		the LWP_FILTER_* for its own kind of event
 * @min_latency:	if not 0, the drain drops misses that are no slower
 * @branch_kinds:	if not 0, the drain keeps only these X86_BR_*
 * @min_period:		the shortest period that it could have
 * @period:		its fixed period, or 0
 * @long_period:	its period after a threshold interrupt, or 0
 * @range:		its address range
 */
struct lwp_config {
	u8			id;
	u8			random;
	bool			sampling;
	bool			freq;
	bool			aux;
	bool			cb_can_filter;
	u32			filters;
	u32			min_latency;
	u32			branch_kinds;
	u32			min_period;
	u64			period;
	u64			long_period;
	struct lwp_range	range;
};

/**
 * struct lwp_period - an event's way to its next sample
 * @length:	of the periods to come
 * @running:	of the period in progress
 * @left:	what remains of that; not positive if its record is overdue
 * @rate_count:	recent occurrences, in frequency mode
 * @rate_ns:	the time that they took
 */
struct lwp_period {
	u64	length;
	u64	running;
	s64	left;
	u64	rate_count;
	u64	rate_ns;
};

/* Who pays for a ring, and how many pages their RLIMIT_MEMLOCK allows. */
struct lwp_payer {
	struct user_struct	*user;
	unsigned long		limit;
};

/**
 * struct lwp_event - the driver's part of a perf_event
 * @event:	the rest
 * @thread:	whom it profiles
 * @entry:	in lwp_thread::events or lwp_watchers, between ->add() and ->del()
 * @next:	the next event that the same source feeds in this run
 * @config:	what it asks for
 * @period:	its way to the next sample
 * @payer:	whoever opened it
 * @bounds:	of @config.range
 * @code_gen:	the lwp_code_gen() at which a file's range was looked up
 * @seed:	the period that inherited events start from; they all write it
 * @last_time:	of its latest sample
 * @unframed_lost: lost samples that no AUX frame has told of yet
 * @reported_head: where a threshold event last found the ring due, or LWP_NO_HEAD
 * @live:	in this run, it takes an interrupt for each record
 * @sifted:	in this run, the drain filters its records
 */
struct lwp_event {
	struct perf_event	*event;
	struct lwp_thread	*thread;
	struct list_head	entry;
	struct lwp_event	*next;
	struct lwp_config	config;
	struct lwp_period	period;
	struct lwp_payer	payer;
	struct lwp_bounds	bounds;
	unsigned long		code_gen;
	u64			seed;
	u64			last_time;
	u64			unframed_lost;
	u32			reported_head;
	bool			live;
	bool			sifted;
};

/**
 * struct lwp_ring - a control block and the ring behind it, mapped for a thread
 * @address:	of the control block, for the thread
 * @offset:	of the first record from there
 * @size:	of the records
 * @nr_pages:	of it all
 * @mm:		where it is mapped
 * @user:	who was charged
 * @allowed:	the pages charged to perf_event_mlock_kb, not to RLIMIT_MEMLOCK
 * @keep:	the task may come back to it, so it must last as long as @mm
 * @entry:	in a list of the pool, when no thread has it
 * @work:	gives it back
 * @pages:	the kernel's addresses of its pages. The task can write them all.
 */
struct lwp_ring {
	unsigned long		address;
	u32			offset;
	u32			size;
	unsigned int		nr_pages;
	struct mm_struct	*mm;
	struct user_struct	*user;
	unsigned int		allowed;
	bool			keep;
	struct list_head	entry;
	struct work_struct	work;
	void			*pages[] __counted_by(nr_pages);
};

/**
 * struct lwp_setup - the kernel's copy of a control block
 * @cb:		the fixed part
 * @counters:	by event id
 * @pace:	by event id, the period that the counter is set for, or 0
 */
struct lwp_setup {
	struct lwp_cb		cb;
	struct lwp_cb_counter	counters[LWP_NR_SOURCES];
	u64			pace[LWP_NR_SOURCES];
};

/**
 * struct lwp_source - the progress of one source of records
 * @events:	those that it feeds
 * @records:	the records that it has stored
 * @missed:	those that found the ring full
 * @counted:	the occurrences so far
 */
struct lwp_source {
	struct lwp_event	*events;
	u32			records;
	u64			missed;
	u64			counted;
};

/**
 * struct lwp_run - the time from loading a control block to draining it
 * @setup:	what was loaded
 * @sources:	what came of it
 * @scanned:	the records that @sources accounts for
 * @aux_sources: a bit for each source that feeds an aux event
 * @sampled:	some event looks at the records themselves
 * @timed:	some event is in frequency mode
 * @patient:	some event wants the ring to reach its threshold
 * @start_ns:	local_clock() at the start, if @timed
 * @start_stamp: the time stamp counter at the start, if records have time stamps
 *
 * Each run starts with an empty ring, which therefore never wraps.
 */
struct lwp_run {
	struct lwp_setup	setup;
	struct lwp_source	sources[LWP_NR_SOURCES];
	u32			scanned;
	u8			aux_sources;
	bool			sampled;
	bool			timed;
	bool			patient;
	u64			start_ns;
	u64			start_stamp;
};

/**
 * struct lwp_clock - the time of a drain
 * @has_stamps:	the records have time stamps
 * @start_stamp: the time stamp counter at the start of their run
 * @read:	the event clock that the rest is for, or NULL
 * @now:	its time
 * @stamp:	the time stamp counter then
 * @tick_ps:	the length of its ticks
 * @max_age:	the length of the run, in its ticks; 0 without time stamps
 */
struct lwp_clock {
	bool	has_stamps;
	u64	start_stamp;
	u64	(*read)(void);
	u64	now;
	u64	stamp;
	u32	tick_ps;
	u32	max_age;
};

extern struct pmu lwp_pmu;
extern bool lwp_has_timestamps;

static inline struct lwp_event *to_lwp_event(struct perf_event *event)
{
	return event->pmu_private;
}

/* An inherited event writes to its parent's buffer, and in its name. */
static inline struct perf_event *lwp_owner(struct perf_event *event)
{
	return event->parent ?: event;
}

static inline bool lwp_is_threshold(const struct lwp_config *config)
{
	return config->id == LWP_EVENT_THRESHOLD;
}

/* LWP_NR_SOURCES or more for an id that no record has. */
static inline unsigned int lwp_source_of(u8 id)
{
	return id == LWP_EVENT_MARKER ? LWP_MARKER_SOURCE : id ?: LWP_NR_SOURCES;
}

static inline bool lwp_range_in_cb(const struct lwp_config *config)
{
	return config->range.set && config->cb_can_filter;
}

static inline bool lwp_range_at_drain(const struct lwp_config *config)
{
	return config->range.set && !config->cb_can_filter;
}

static inline bool lwp_is_sifted(const struct lwp_config *config)
{
	return lwp_range_at_drain(config) || config->min_latency || config->branch_kinds;
}

/* Only sampled occurrences reach the drain, except that every marker does. */
static inline bool lwp_can_sift(const struct lwp_config *config)
{
	return config->sampling || config->id == LWP_EVENT_MARKER;
}

static inline bool lwp_in_range(const struct lwp_event *le, u64 address)
{
	bool inside = address >= le->bounds.base && address <= le->bounds.limit;

	return inside != le->config.range.invert;
}

/* Takes a record out of the task's reach. Returns false if no processor wrote it. */
static inline bool lwp_copy_record(struct lwp_record *record, const struct lwp_record *shared)
{
	*record = *shared;
	barrier();

	return record->ip < TASK_SIZE_MAX;
}

static inline u64 lwp_read_timestamp(void)
{
	return __rdmsr(MSR_F15H_PTSC);
}

/* A stamp from outside the run is forged or unfinished, and the drain's time stands for it. */
static inline u64 lwp_clock_time(const struct lwp_clock *clock, u64 stamp)
{
	u64 age = (clock->stamp - stamp) & LWP_TIMESTAMP_MASK;

	return clock->now - (age <= clock->max_age ? age * clock->tick_ps / PSEC_PER_NSEC : 0);
}

/* lwp_attr.c: pure */
int lwp_config_from_attr(struct lwp_config *config, const struct perf_event_attr *attr,
			 const struct lwp_info *info);
int lwp_config_set_period(struct lwp_config *config, u64 period);

/* lwp_setup.c: pure */
bool lwp_can_share(const struct lwp_config *a, const struct lwp_config *b);
u32 lwp_mean_step(u32 interval, unsigned int random);
void lwp_setup_init(struct lwp_setup *setup, u64 ring, u32 size);
void lwp_setup_add(struct lwp_setup *setup, const struct lwp_event *le);
void lwp_setup_to_state(const struct lwp_setup *setup, u64 cb, const struct lwp_info *info,
			struct lwp_state *state);

/* lwp_aux.c */
void *lwp_aux_setup(struct perf_event *event, void **pages, int nr_pages, bool overwrite);
void lwp_aux_free(void *area);
void lwp_aux_write(struct lwp_event *le, struct lwp_clock *clock,
		   const struct lwp_record *records, u32 nr, u64 period);
void lwp_aux_lost(struct lwp_event *le, u64 lost);
void lwp_aux_end(void);

/* lwp_clock.c */
void lwp_clock_probe(void);
void lwp_clock_init(struct lwp_clock *clock, const struct lwp_run *run);
void lwp_clock_sync(struct lwp_clock *clock, const struct perf_event *event);

/* lwp_period.c */
void lwp_period_init(struct lwp_event *le);
void lwp_period_restart(struct lwp_event *le, u64 length);
u64 lwp_period_skip(struct lwp_period *period, u64 occurrences);
void lwp_period_lengthen(struct lwp_event *le);
void lwp_period_retune(struct lwp_event *le, u64 occurrences, u64 ns);

/* lwp_range.c */
int lwp_addr_filters_check(struct perf_event *event);
int lwp_addr_filters_validate(struct list_head *filters);
void lwp_addr_filters_sync(struct perf_event *event);
bool lwp_range_is_stale(const struct lwp_event *le);
bool lwp_same_range(const struct lwp_range *a, const struct lwp_range *b);
struct lwp_bounds lwp_range_look_up(const struct lwp_range *range);

/* lwp_ring.c: these sleep or take locks as noted there */
struct lwp_ring *lwp_ring_get(unsigned int nr_pages, const struct lwp_payer *payer);
void lwp_ring_put(struct lwp_ring *ring);
unsigned int lwp_ring_pages(bool sampling);
unsigned long lwp_code_gen(struct mm_struct *mm);
void lwp_watch_data_mappings(struct mm_struct *mm);
bool lwp_note_mapping(struct vm_area_struct *vma);

/* lwp_run.c */
bool lwp_run_start(struct lwp_run *run, struct lwp_ring *ring, struct list_head *events);
bool lwp_run_count(struct lwp_run *run, struct lwp_ring *ring);
void lwp_run_finish(struct lwp_run *run, struct lwp_ring *ring, bool interrupt);

/* lwp_sample.c */
bool lwp_needs_live_state(struct perf_event *event);
void lwp_output_begin(const struct lwp_run *run);
void lwp_output(struct lwp_event *le, const struct lwp_record *record, u64 period);
u32 lwp_output_all(struct lwp_event *le, const struct lwp_record *records, u32 nr, u64 period);
void lwp_output_end(void);
void lwp_output_lost(struct lwp_event *le, u64 lost);

/* lwp_sysfs.c */
extern const struct attribute_group *lwp_attr_groups[];
void lwp_sysfs_init(void);

/* lwp_thread.c */
extern const struct lwp_client lwp_thread_client;
struct lwp_thread *lwp_thread_get(struct task_struct *task);
void lwp_thread_put(struct lwp_thread *thread);
int lwp_thread_add(struct lwp_event *le);
void lwp_thread_del(struct lwp_event *le);
void lwp_thread_recheck(struct lwp_event *le);
void lwp_thread_read(struct lwp_event *le);
void lwp_thread_halt(struct lwp_thread *thread);
void lwp_thread_resume(void);
u64 lwp_own_cb(const struct lwp_thread *thread);
u16 lwp_thread_epoch(const struct lwp_thread *thread);
void lwp_thread_new_epoch(struct lwp_thread *thread);

/* lwp_threshold.c */
void lwp_threshold_init(void);
void lwp_threshold_add(struct lwp_event *le);
void lwp_threshold_del(struct lwp_event *le);
void lwp_threshold_interrupt(void);

#endif /* _X86_EVENTS_AMD_LWP_H */
