// SPDX-License-Identifier: GPL-2.0
/*
 * From records to perf samples.
 *
 * perf_event_overflow() assumes that a sample has just happened: it throttles
 * and retunes by the time of the call. Only events that need the task's live
 * state go through it. Most others share a header and an output reservation
 * with the samples around them.
 */

#include "../perf_event.h"
#include "lwp.h"

#define LWP_BATCH_SAMPLES	64
/* A reservation has to fit the smallest buffer. */
#define LWP_BATCH_BYTES		(PAGE_SIZE / 2)

/* Fields that differ in size, or that the core works out for each sample. */
#define LWP_SAMPLE_SINGLY							\
	(PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_PHYS_ADDR |			\
	 PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)

/* What perf record asks for by default: fields of one word, in this order. */
#define LWP_SAMPLE_PLAIN							\
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |	\
	 PERF_SAMPLE_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

#define LWP_SAMPLE_FROM_RECORD							\
	(PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |			\
	 PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC)

#define LWP_MEM_LOAD								\
	(PERF_MEM_S(OP, LOAD) | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) |	\
	 PERF_MEM_S(TLB, NA))
#define LWP_MEM_HIT(level, number)						\
	(LWP_MEM_LOAD | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, level) |		\
	 PERF_MEM_S(LVLNUM, number))

/* A record that ended one of an event's periods. */
struct lwp_sample {
	struct lwp_record	record;
	u64			period;
};

/**
 * struct lwp_output - the samples of one drain on their way out
 * @clock:	the time of the drain
 * @event:	whose samples wait in @batch
 * @nr:		how many
 * @batch:	the samples
 * @payload:	the raw data of the sample in @data
 * @raw:	describes @payload
 * @data:	the sample being written
 */
struct lwp_output {
	struct lwp_clock	clock;
	struct lwp_event	*event;
	unsigned int		nr;
	struct lwp_sample	batch[LWP_BATCH_SAMPLES];
	struct lwp_payload	payload;
	struct perf_raw_record	raw;
	struct perf_sample_data	data;
};

static DEFINE_PER_CPU(struct lwp_output, lwp_outputs);

bool lwp_needs_live_state(struct perf_event *event)
{
	return (event->attr.sample_type & LWP_SAMPLE_LIVE) || event->attr.sigtrap ||
	       event->attr.aux_pause || event->attr.aux_resume ||
	       atomic_read(&event->event_limit) || READ_ONCE(*perf_event_fasync(event)) ||
	       READ_ONCE(event->prog) || !is_default_overflow_handler(event);
}

/* The clocks are matched anew at each drain, which must not turn time back. */
static inline u64 lwp_sample_time(const struct lwp_clock *clock, struct lwp_event *le,
				  const struct lwp_record *record)
{
	u64 time = lwp_clock_time(clock, record->timestamp);

	if (time >= le->last_time || le->last_time > clock->now)
		le->last_time = time;
	return le->last_time;
}

static u64 lwp_miss_source(const struct lwp_record *record)
{
	switch (record->flags >> LWP_MISS_SOURCE_SHIFT) {
	case LWP_MISS_SOURCE_L3:
		return LWP_MEM_HIT(L3, L3);
	case LWP_MISS_SOURCE_REMOTE:
		return LWP_MEM_HIT(REM_CCE1, ANY_CACHE) | PERF_MEM_S(REMOTE, REMOTE);
	case LWP_MISS_SOURCE_DRAM:
		return LWP_MEM_HIT(LOC_RAM, RAM);
	case LWP_MISS_SOURCE_OTHER:
		return LWP_MEM_HIT(IO, IO);
	default:
		return LWP_MEM_LOAD | PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVL, L1) |
		       PERF_MEM_S(LVLNUM, L1);
	}
}

/* The core would look a kernel address up in the page tables, for whoever forged it. */
static u64 lwp_record_address(const struct lwp_record *record)
{
	u16 valid = record->id == LWP_EVENT_BRANCH_RETIRED ? LWP_BRANCH_TAKEN :
		    record->id == LWP_EVENT_DCACHE_MISS ? LWP_MISS_ADDRESS_VALID : 0;

	return (record->flags & valid) && record->data2 < TASK_SIZE_MAX ? record->data2 : 0;
}

static void lwp_fill_sample(struct lwp_output *out, struct lwp_event *le,
			    const struct lwp_sample *sample)
{
	const struct lwp_record *record = &sample->record;
	struct perf_sample_data *data = &out->data;
	bool is_miss = record->id == LWP_EVENT_DCACHE_MISS;

	data->time = lwp_sample_time(&out->clock, le, record);
	data->ip = record->ip;
	data->period = sample->period;
	data->addr = lwp_record_address(record);
	data->weight.full = is_miss ? record->data1 : 0;
	data->data_src.val = is_miss ? lwp_miss_source(record) : PERF_MEM_NA;
	out->payload = (struct lwp_payload) { record->data1, record->flags, record->data2 };
}

static void lwp_init_sample(struct lwp_output *out, struct perf_event *event)
{
	if (event->attr.sample_type & PERF_SAMPLE_TIME)
		lwp_clock_sync(&out->clock, event);

	perf_sample_data_init(&out->data, 0, 0);
	out->data.sample_flags |= LWP_SAMPLE_FROM_RECORD;
	out->raw = (struct perf_raw_record) {
		.frag.data = &out->payload,
		.frag.size = sizeof(out->payload),
	};
	perf_sample_save_raw_data(&out->data, event, &out->raw);
}

static void lwp_prepare_sample(struct lwp_output *out, struct perf_event *event,
			       struct perf_event_header *header)
{
	perf_prepare_sample(&out->data, event, current_pt_regs());
	*header = (struct perf_event_header) {
		.type = PERF_RECORD_SAMPLE,
		.misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP,
		.size = perf_sample_data_size(&out->data, event),
	};
}

/* Writes what perf_output_sample() would, but works the layout out only once. */
static void lwp_write_plain(struct perf_output_handle *handle, struct lwp_output *out,
			    const struct perf_event_header *header,
			    const struct lwp_sample *samples, unsigned int nr)
{
	struct lwp_event *le = out->event;
	u64 words[1 + HWEIGHT32(LWP_SAMPLE_PLAIN)], unwanted, *next = words;
	u64 *ip = &unwanted, *time = &unwanted, *period = &unwanted;
	u64 type = le->event->attr.sample_type;

	memcpy(next++, header, sizeof(u64));
	if (type & PERF_SAMPLE_IDENTIFIER)
		*next++ = out->data.id;
	if (type & PERF_SAMPLE_IP)
		ip = next++;
	if (type & PERF_SAMPLE_TID)
		memcpy(next++, &out->data.tid_entry, sizeof(u64));
	if (type & PERF_SAMPLE_TIME)
		time = next++;
	if (type & PERF_SAMPLE_ID)
		*next++ = out->data.id;
	if (type & PERF_SAMPLE_CPU)
		memcpy(next++, &out->data.cpu_entry, sizeof(u64));
	if (type & PERF_SAMPLE_PERIOD)
		period = next++;

	for (const struct lwp_sample *sample = samples; sample < samples + nr; sample++) {
		*ip = sample->record.ip;
		*time = lwp_sample_time(&out->clock, le, &sample->record);
		*period = sample->period;
		perf_output_copy(handle, words, header->size);
	}
}

/* perf_output_sample() also counts towards wakeup_events. */
static bool lwp_is_plain(const struct perf_event_attr *attr)
{
	return !(attr->sample_type & ~(u64)LWP_SAMPLE_PLAIN) &&
	       (attr->watermark || !attr->wakeup_events);
}

/* If there is no room for them all, one sample has been counted as lost. */
static bool lwp_write_samples(struct lwp_output *out, struct lwp_event *le,
			      struct perf_event_header *header,
			      const struct lwp_sample *samples, unsigned int nr)
{
	struct perf_output_handle handle;
	struct perf_sample_data lost_id;

	perf_sample_data_init(&lost_id, 0, 0);
	if (perf_output_begin(&handle, &lost_id, le->event, nr * header->size))
		return false;

	if (lwp_is_plain(&le->event->attr)) {
		lwp_write_plain(&handle, out, header, samples, nr);
	} else {
		for (unsigned int i = 0; i < nr; i++) {
			lwp_fill_sample(out, le, &samples[i]);
			perf_output_sample(&handle, header, &out->data, le->event);
		}
	}
	perf_output_end(&handle);
	return true;
}

static void lwp_flush_batch(struct lwp_output *out)
{
	struct lwp_event *le = out->event;
	struct perf_event_header header;
	unsigned int done, nr, at_once;

	if (!out->nr)
		return;

	guard(rcu)();
	lwp_init_sample(out, le->event);
	lwp_prepare_sample(out, le->event, &header);

	/* A backward buffer is read newest first, and a reservation fills oldest first. */
	at_once = is_write_backward(le->event) ? 1 : LWP_BATCH_BYTES / header.size;

	for (done = 0; done < out->nr; done += nr) {
		nr = min(out->nr - done, at_once);
		if (!lwp_write_samples(out, le, &header, &out->batch[done], nr))
			nr = at_once = 1;
	}
	out->nr = 0;
}

static void lwp_fill_branch(struct perf_branch_entry *entry, struct perf_event *event,
			    const struct lwp_record *record, int kind)
{
	bool known = (record->flags & LWP_BRANCH_PREDICTION_VALID) &&
		     !branch_sample_no_flags(event);

	*entry = (struct perf_branch_entry) {
		.from		= record->ip,
		.to		= record->data2,
		.predicted	= known && (record->flags & LWP_BRANCH_PREDICTED),
		.mispred	= known && !(record->flags & LWP_BRANCH_PREDICTED),
		.type		= branch_sample_type(event) ? common_branch_type(kind) : 0,
		.priv		= branch_sample_priv(event) ? PERF_BR_PRIV_USER : 0,
	};
}

static void lwp_overflow(struct lwp_output *out, struct lwp_event *le)
{
	struct perf_event *event = le->event;

	/* An earlier record of this drain has throttled the event, or used up its limit. */
	if (event->hw.state & PERF_HES_STOPPED) {
		if (!event->pending_disable)
			lwp_output_lost(le, 1);
		return;
	}

	event->hw.last_period = out->data.period;
	if (perf_event_overflow(event, &out->data, current_pt_regs()))
		event->hw.state |= PERF_HES_STOPPED | PERF_HES_UPTODATE;

	/* After a lost record, the core gives the sample that record's time. */
	le->last_time = out->data.time;
}

static void lwp_output_singly(struct lwp_output *out, struct lwp_event *le,
			      const struct lwp_sample *sample, int kind)
{
	DEFINE_RAW_FLEX(struct perf_branch_stack, stack, entries, 1);
	struct perf_event *event = le->event;
	struct perf_event_header header;

	lwp_init_sample(out, event);
	lwp_fill_sample(out, le, sample);

	if (has_branch_stack(event)) {
		stack->nr = !!(sample->record.flags & LWP_BRANCH_TAKEN);
		stack->hw_idx = -1ULL;
		lwp_fill_branch(stack->entries, event, &sample->record, kind);
		perf_sample_save_brstack(&out->data, event, stack, NULL);
	}

	if (le->live) {
		lwp_overflow(out, le);
		return;
	}

	guard(rcu)();
	lwp_prepare_sample(out, event, &header);
	lwp_write_samples(out, le, &header, sample, 1);
}

/* Returns X86_BR_NONE if there is no need to know, or if the code is gone. */
static int lwp_decode_branch(const struct lwp_event *le, struct lwp_record *record)
{
	int kind, offset;

	if (!(record->flags & LWP_BRANCH_FUSED))
		return le->config.branch_kinds || branch_sample_type(le->event) ?
			branch_type(record->ip, record->ip, 0) : X86_BR_NONE;

	kind = branch_type_fused(record->ip, record->ip, 0, &offset);
	if (kind != X86_BR_NONE)
		record->ip += offset;

	return X86_BR_JCC | X86_BR_USER;
}

/* The filters that the control block could not apply. */
static bool lwp_passes_filters(struct lwp_event *le, const struct lwp_record *record, int kind)
{
	const struct lwp_config *config = &le->config;

	if (config->min_latency && record->data1 <= config->min_latency)
		return false;

	if (config->range.data) {
		if (!(record->flags & LWP_MISS_ADDRESS_VALID) || !lwp_in_range(le, record->data2))
			return false;
	} else if (lwp_range_at_drain(config) && !lwp_in_range(le, record->ip)) {
		return false;
	}

	if (config->branch_kinds && kind == X86_BR_NONE)
		lwp_output_lost(le, 1);

	return !config->branch_kinds || (kind & config->branch_kinds);
}

void lwp_output_begin(const struct lwp_run *run)
{
	lwp_clock_init(this_cpu_ptr(&lwp_outputs.clock), run);
}

/* The place for the next sample. It joins the batch when out->nr is raised. */
static inline struct lwp_sample *lwp_next_sample(struct lwp_output *out, struct lwp_event *le)
{
	if (out->event != le || out->nr == LWP_BATCH_SAMPLES) {
		lwp_flush_batch(out);
		out->event = le;
	}
	return &out->batch[out->nr];
}

/* Sends out the record that ended a period of @le, in the order of the calls. */
void lwp_output(struct lwp_event *le, const struct lwp_record *record, u64 period)
{
	struct lwp_output *out = this_cpu_ptr(&lwp_outputs);
	struct lwp_sample *sample = lwp_next_sample(out, le);
	int kind = X86_BR_NONE;

	sample->record = *record;
	sample->period = period;
	if (record->id == LWP_EVENT_BRANCH_RETIRED)
		kind = lwp_decode_branch(le, &sample->record);

	if (le->sifted && record->id != LWP_EVENT_MARKER) {
		if (!lwp_passes_filters(le, &sample->record, kind))
			return;
		/* The counter knows nothing of these filters, so the samples make the count. */
		local64_add(period, &le->event->count);
	}

	if (le->config.aux && !le->live)
		lwp_aux_write(le, &out->clock, record, 1, period);
	else if (le->live || (le->event->attr.sample_type & LWP_SAMPLE_SINGLY))
		lwp_output_singly(out, le, sample, kind);
	else
		out->nr++;
}

/*
 * lwp_output() for @nr records that are still in the ring, and an event that is
 * neither live nor sifted. Returns the number that were not sound.
 */
u32 lwp_output_all(struct lwp_event *le, const struct lwp_record *records, u32 nr, u64 period)
{
	struct lwp_output *out = this_cpu_ptr(&lwp_outputs);
	u16 fused = le->config.id == LWP_EVENT_BRANCH_RETIRED ? LWP_BRANCH_FUSED : 0;
	bool singly = le->event->attr.sample_type & LWP_SAMPLE_SINGLY;
	u32 unsound = 0;

	if (le->config.aux) {
		lwp_aux_write(le, &out->clock, records, nr, period);
		return 0;
	}

	for (const struct lwp_record *shared = records; shared < records + nr; shared++) {
		struct lwp_sample *sample = lwp_next_sample(out, le);

		sample->period = period;
		if (!lwp_copy_record(&sample->record, shared) || sample->record.id != le->config.id)
			unsound++;
		else if (singly || (sample->record.flags & fused))
			lwp_output(le, &sample->record, period);
		else
			out->nr++;
	}
	return unsound;
}

void lwp_output_end(void)
{
	lwp_flush_batch(this_cpu_ptr(&lwp_outputs));
	lwp_aux_end();
}

void lwp_output_lost(struct lwp_event *le, u64 lost)
{
	if (!lost)
		return;

	if (le->config.aux)
		lwp_aux_lost(le, lost);
	else
		perf_output_lost(le->event, lost);
}
