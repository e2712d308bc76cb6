// SPDX-License-Identifier: GPL-2.0
/* Events that need the task's live state: call chains, registers, group reads and signals. */
#include <asm/perf_regs.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <ucontext.h>

#include "harness.h"

#define ROUNDS		20000
#define SIGNAL_PERIOD	100003

static struct perf_event_attr live_attr(u64 sample_type)
{
	struct perf_event_attr attr = lwp_attr("insn_retired,period=%d", PERIOD);

	attr.sample_type |= sample_type;
	return attr;
}

/* Leaves out the last samples, whose late interrupt may find the work over. */
static struct recording *live_profile(struct perf_event_attr attr)
{
	u64 interrupts = lwp_interrupts();
	struct recording *recording = profile_of(attr, work_a, ROUNDS);

	expect_complete(recording);
	expect_true_periods(recording, ROUNDS);
	expect_at_least(lwp_interrupts() - interrupts, recording->nr_samples / (skid ? 33 : 1));
	recording->nr_samples -= skid ? 40 : 0;
	return recording;
}

CASE(call_chains)
{
	struct recording *recording = live_profile(live_attr(PERF_SAMPLE_CALLCHAIN));
	u64 caller = ADDRESS(__builtin_return_address(0));

	for_each_sample(sample, recording) {
		size_t depth = 2;

		expect_between(sample->nr_frames, 4, 20);
		expect_eq(sample->frames[0], PERF_CONTEXT_USER);
		expect(is_in(sample->frames[1], work_a));
		while (depth < SAMPLE_WORDS && sample->frames[depth] != caller)
			depth++;
		expect(depth < SAMPLE_WORDS);
	}
}

static struct recording *register_profile(void)
{
	struct perf_event_attr attr = live_attr(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);

	attr.sample_regs_user = 1 << PERF_REG_X86_DI | 1 << PERF_REG_X86_IP;
	attr.sample_stack_user = 16;
	return live_profile(attr);
}

CASE(registers_and_stack)
{
	struct recording *recording = register_profile();

	for_each_sample(sample, recording) {
		expect_eq(sample->regs_abi, PERF_SAMPLE_REGS_ABI_64);
		expect_between(sample->regs[0], 0, ROUNDS);
		expect(is_in(sample->regs[1], work_a));
		expect_eq(sample->stack_size, 16);
		expect_eq(sample->stack[0], measure_steps[2]);
	}
}

CASE(registers_are_those_after_the_instruction)
{
	struct recording *recording;
	u64 position = 0;

	require_precision();
	recording = register_profile();
	for_each_sample(sample, recording) {
		position += PERIOD;
		/* Two instructions come before the loop, and its DEC is the last but one. */
		expect_eq(sample->regs[0], ROUNDS - (position - 1) / ROUND);
		expect_eq(sample->regs[1], ip_at(position + 1, ROUNDS));
	}
}

static void join(struct perf_event_attr attr, int leader)
{
	attr.disabled = 0;
	must(try_open(attr, 0, -1, leader));
}

CASE(each_sample_reads_the_group)
{
	struct perf_event_attr attr = live_attr(PERF_SAMPLE_READ);
	u64 position = 0, clock = 0, lateness = skid ? skid + 33 * PERIOD : 0;
	struct recording *recording;

	attr.read_format = PERF_FORMAT_GROUP;
	recording = record(attr, 0);
	join(lwp_attr("branch_retired"), recording->fd);
	join(generic_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS), recording->fd);
	join(generic_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK), recording->fd);
	measure(work_a, ROUNDS);
	collect(recording);

	expect_near(recording->nr_samples, ROUNDS * ROUND / PERIOD, howmany(skid, PERIOD));
	for_each_sample(sample, recording) {
		position += PERIOD;
		expect_eq(sample->nr_values, 4);
		expect_between(sample->values[0], position, position + lateness);
		expect_near(sample->values[1], (sample->values[0] - 2) / ROUND + 1, !!skid);
		expect_near(sample->values[2], sample->values[0], 2);
		expect_at_least(sample->values[3], clock);
		clock = sample->values[3];
	}
	expect(clock);
}

static volatile sig_atomic_t nr_signals, nr_signals_in_work, last_code;

static void note_signal(int signal __attribute__((unused)), siginfo_t *info, void *context)
{
	nr_signals++;
	nr_signals_in_work += is_in(((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP], work_a);
	last_code = info->si_code;
}

static void catch(int signal)
{
	struct sigaction action = { .sa_sigaction = note_signal, .sa_flags = SA_SIGINFO };

	must(sigaction(signal, &action, NULL));
}

static struct recording *record_with_signals(void)
{
	struct recording *recording = record(lwp_attr("insn_retired,period=%d", SIGNAL_PERIOD), 0);

	catch(SIGRTMIN);
	must(fcntl(recording->fd, F_SETOWN, getpid()));
	must(fcntl(recording->fd, F_SETSIG, SIGRTMIN));
	must(fcntl(recording->fd, F_SETFL, O_ASYNC));
	return recording;
}

/* Signals for records that one late interrupt finds together merge. */
static void expect_signal_per_sample(struct recording *recording)
{
	measure(work_a, 100 * SIGNAL_PERIOD / ROUND + 500);
	collect(recording);
	expect_eq(recording->nr_samples, 100);
	expect_between(nr_signals, skid ? 3 : 100, 100);
	expect_between(nr_signals_in_work, nr_signals - !!skid, nr_signals);
}

CASE(overflow_signals)
{
	expect_signal_per_sample(record_with_signals());
	expect_eq(last_code, POLL_IN);
}

CASE(sigtrap)
{
	struct perf_event_attr attr = lwp_attr("insn_retired,period=%d", SIGNAL_PERIOD);

	attr.sigtrap = 1;
	attr.remove_on_exec = 1;
	catch(SIGTRAP);
	expect_signal_per_sample(record(attr, 0));
}

static void expect_refresh(struct recording *recording, int limit)
{
	u64 count = read_count(recording->fd);

	recording->nr_samples = 0;
	control(recording->fd, REFRESH, limit);
	work_a(50 * SIGNAL_PERIOD / ROUND);
	collect(recording);
	expect_eq(recording->nr_samples, limit);
	expect_near(read_count(recording->fd) - count, limit * SIGNAL_PERIOD,
		    skid ? 34 * SIGNAL_PERIOD : LIBC_SLACK);
}

CASE(refresh_stops_after_its_limit)
{
	struct recording *recording = record(lwp_attr("insn_retired,period=%d", SIGNAL_PERIOD), 0);

	expect_refresh(recording, 3);
	expect_refresh(recording, 1);
}

CASE(refresh_ends_with_a_hangup_signal)
{
	expect_refresh(record_with_signals(), 2);
	expect_eq(last_code, POLL_HUP);
}
