// SPDX-License-Identifier: GPL-2.0
/* Who may profile whom, and with how much memory. */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "harness.h"

#define NR_THREADS	150
#define THREAD_ROUNDS	1000

/* The kernel's defaults, which lwp-run lifts. */
static void restore_limits(void)
{
	write_file("/proc/sys/kernel/perf_event_paranoid", "2");
	write_file("/proc/sys/kernel/perf_event_mlock_kb", "516");
}

static void become_ordinary_user(void)
{
	restore_limits();
	become_nobody(0);
}

CASE(ordinary_user_profiles_own_tasks)
{
	struct perf_event_attr attr = lwp_attr("insn_retired,period=%d", PERIOD);
	struct recording *recording;
	pid_t pid;

	become_ordinary_user();
	expect_eq(count_of(lwp_attr("insn_retired"), work_a, 100), MEASURED_INSNS(100));

	pid = spawn(work_a, 5000);
	attr.disabled = 0;
	recording = record_with(attr, pid, -1, 16);
	run(pid);
	collect(recording);
	expect_weight(recording, work_a, 5000 * ROUND);
}

CASE(ordinary_user_is_refused_the_kernel_and_others)
{
	struct perf_event_attr attr = lwp_attr("insn_retired");

	become_ordinary_user();
	expect_errno(try_open(attr, getppid(), -1, -1), EACCES);
	expect(try_open(attr, -1, 0, -1) < 0);
	attr.exclude_kernel = 0;
	attr.exclude_user = 1;
	expect_errno(try_open(attr, 0, -1, -1), EACCES);
}

static char program_copy[PATH_MAX];

static void exec_copy(unsigned long rounds)
{
	exec_work(program_copy, rounds);
}

/* The count must be @rounds of work, whatever the copy did. */
static void watch_copy(unsigned long rounds)
{
	struct perf_event_attr attr = lwp_attr("insn_retired,period=%d", PERIOD);
	struct recording *recording;
	pid_t pid;

	become_ordinary_user();
	pid = spawn(exec_copy, 10000);
	attr.disabled = 0;
	recording = record_with(attr, pid, -1, 32);
	run(pid);
	collect(recording);
	expect_near(weight_in(recording, work_a), rounds * ROUND, rounds ? PERIOD + skid : 0);
	expect_between(read_count(recording->fd), rounds * ROUND, rounds * ROUND + 200000);
}

CASE(set_uid_exec_ends_profiling)
{
	char directory[] = "/dev/shm/lwp-XXXXXX";
	int self = must(open("/proc/self/exe", O_RDONLY)), copy;

	/* A file system of our own, which is sure to honour the bit. */
	expect(mkdtemp(directory));
	must(mount("none", directory, "tmpfs", 0, NULL));
	snprintf(program_copy, sizeof(program_copy), "%s/pmu", directory);
	copy = must(creat(program_copy, 0700));
	while (must(sendfile(copy, self, NULL, 1 << 20)))
		;
	close(copy);

	must(chmod(program_copy, 0755));
	run(spawn(watch_copy, 10000));
	must(chmod(program_copy, 04755));
	run(spawn(watch_copy, 0));

	must(umount2(directory, MNT_DETACH));
	must(rmdir(directory));
}

static pthread_barrier_t all_alive;

static void *work_and_wait(void *unused)
{
	work_a(THREAD_ROUNDS);
	pthread_barrier_wait(&all_alive);
	return unused;
}

/* Starts NR_THREADS threads, @together at a time. */
static struct recording *profile_threads(int together)
{
	struct perf_event_attr attr = lwp_attr("insn_retired,period=%d", 10 * PERIOD);
	pthread_t threads[NR_THREADS];
	struct recording *recording;

	pin_to(0);
	attr.inherit = 1;
	attr.disabled = 0;
	recording = record_with(attr, 0, 0, 32);

	pthread_barrier_init(&all_alive, NULL, together);
	for (int done = 0; done < NR_THREADS; done += together) {
		for (int i = 0; i < together; i++)
			expect_eq(pthread_create(&threads[i], NULL, work_and_wait, NULL), 0);
		for (int i = 0; i < together; i++)
			expect_eq(pthread_join(threads[i], NULL), 0);
	}
	control(recording->fd, DISABLE, 0);
	collect(recording);
	return recording;
}

static void expect_all_threads_profiled(unsigned long together)
{
	struct recording *recording = profile_threads(together);

	expect_eq(recording->lost, 0);
	expect_at_least(read_count(recording->fd), NR_THREADS * THREAD_ROUNDS * ROUND);
}

static void expect_stated_loss(unsigned long together)
{
	struct recording *recording = profile_threads(together);
	struct reading reading = read_event(recording->fd);
	u64 nr_profiled = weight_in(recording, work_a) / (THREAD_ROUNDS * ROUND);

	expect_between(nr_profiled, 1, NR_THREADS - 1);
	expect_between(reading.running, 1, reading.enabled - 1);
	expect_at_least(recording->lost, 1);
}

CASE(rings_past_the_limit_are_a_stated_loss)
{
	become_ordinary_user();
	run(spawn(expect_stated_loss, NR_THREADS));
}

/* Large rings for all would take 9.4 MiB. */
CASE(later_threads_sample_with_small_rings)
{
	restore_limits();
	become_nobody(4 << 20);
	expect_all_threads_profiled(NR_THREADS);
}

CASE(ring_of_an_ended_thread_is_reused)
{
	become_ordinary_user();
	expect_all_threads_profiled(2);
}

static void count_own_work(unsigned long rounds)
{
	expect_eq(count_of(lwp_attr("insn_retired"), work_a, rounds), MEASURED_INSNS(rounds));
}

CASE(charge_of_an_ended_process_is_returned)
{
	become_ordinary_user();
	for (int i = 0; i < NR_THREADS; i++)
		run(spawn(count_own_work, 10));
}

CASE(rings_are_unlimited_with_cap_ipc_lock)
{
	restore_limits();
	must(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit) {}));
	expect_all_threads_profiled(NR_THREADS);
}
