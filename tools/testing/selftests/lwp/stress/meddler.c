// SPDX-License-Identifier: GPL-2.0
/*
 * A round of this role is a process group that is killed at a random moment. In
 * it victims come and go, while threads open, change and close events on them
 * through shared descriptors. Nothing is checked: the kernel has to complain.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "chaos.h"

#define NR_SLOTS	12
#define FIRST_SLOT	100
#define NR_RECENT	4
#define NR_FAMILIES	2
#define MAX_ROUND_SECONDS 15
#define PAGE		4096UL

/* A file flag that perf ignores. Unlike slots[], it cannot be out of date. */
#define LWP_MARK	O_APPEND

extern const char __executable_start[];

static int news_pipe[2];
static _Atomic pid_t recent[NR_RECENT];
static char *program;

/* What was last put in each slot, so that a new event can be made to fit its group. */
static struct {
	pid_t tid;
	int cpu;
	bool inherit;
} slots[NR_SLOTS];

static int any_fd(void)
{
	return FIRST_SLOT + below(NR_SLOTS);
}

/* Returns a task that was one of this round's victims a moment ago, or -1. */
static pid_t any_victim(void)
{
	pid_t tid = any_of(recent);

	return tid > 0 && tid != getpid() && getpgid(tid) == getpgrp() ? tid : -1;
}

static void open_event(void)
{
	struct perf_event_attr attr = any_attr();
	int slot = below(NR_SLOTS), other = below(NR_SLOTS), leader = -1;
	int cpu = one_in(2) ? (int)below(nr_cpus) : -1, fd;
	pid_t tid = any_victim();

	if (one_in(3)) {
		leader = FIRST_SLOT + other;
		tid = slots[other].tid ?: tid;
		cpu = slots[other].cpu;
		attr.inherit = slots[other].inherit;
	}
	if (tid < 0 && !one_in(16))
		return;

	fd = try_open(attr, tid, cpu, leader);
	deeds[fd < 0 ? REFUSED : OPENED]++;
	if (fd < 0)
		return;

	if (attr.type >= PERF_TYPE_MAX)
		fcntl(fd, F_SETFL, LWP_MARK);
	slots[slot].tid = tid;
	slots[slot].cpu = cpu;
	slots[slot].inherit = attr.inherit;
	dup2(fd, FIRST_SLOT + slot);
	close(fd);
}

/* The number stays taken, so that it never names anything but an event or this. */
static void close_event(void)
{
	dup2(STDIN_FILENO, any_fd());
}

static int set_filter(int fd)
{
	char filter[256];
	u64 offset = one_in(4) ? any_size(64) : ADDRESS(work_a) - ADDRESS(__executable_start);

	snprintf(filter, sizeof(filter), "%s %#lx/%#lx%s%s", one_in(8) ? "stop" : "filter", offset,
		 any_size(one_in(4) ? 64 : 12), one_in(8) ? "" : "@", program);
	if (one_in(4))
		filter[below(strlen(filter))] = any_size(7);
	return ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter);
}

/* A short period would let another PMU's event take the whole machine. */
static int set_period(int fd)
{
	u64 period = any_period();
	int own = dup(fd), result = -1;

	if (fcntl(own, F_GETFL) & LWP_MARK)
		result = ioctl(own, PERF_EVENT_IOC_PERIOD, &period);
	close(own);
	return result;
}

static int any_ioctl(int fd)
{
	switch (below(10)) {
	case 0 ... 1:
		return ioctl(fd, PERF_EVENT_IOC_ENABLE, below(2));
	case 2:
		return ioctl(fd, PERF_EVENT_IOC_DISABLE, below(2));
	case 3:
		return ioctl(fd, PERF_EVENT_IOC_RESET, below(2));
	case 4:
		return ioctl(fd, PERF_EVENT_IOC_REFRESH, any_size(one_in(4) ? 32 : 4));
	case 5:
		return set_period(fd);
	case 6:
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, one_in(4) ? -1 : any_fd());
	case 7:
		return ioctl(fd, PERF_EVENT_IOC_PAUSE_OUTPUT, one_in(3));
	case 8:
		return set_filter(fd);
	default:
		return ioctl(fd, _IO('$', 5 + below(12)), any_size(8));
	}
}

static void control_event(void)
{
	deeds[IOCTLS] += !any_ioctl(any_fd());
}

static void read_or_poll(void)
{
	struct pollfd event = { .fd = any_fd(), .events = POLLIN };
	u64 values[64];

	if (read(event.fd, values, sizeof(values)) > 0)
		poll(&event, 1, one_in(4));
}

static void ask_for_signals(void)
{
	struct f_owner_ex owner = { F_OWNER_TID, any_victim() };
	int fd = any_fd(), on = !one_in(4);

	if (owner.pid > 0 && !fcntl(fd, F_SETOWN_EX, &owner))
		ioctl(fd, FIOASYNC, &on);
}

struct mapping {
	void *start;
	size_t size;
};

static bool remap(struct mapping *mapping, int fd, size_t size, size_t offset)
{
	if (mapping->size)
		munmap(mapping->start, mapping->size);
	mapping->start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
	mapping->size = mapping->start == MAP_FAILED ? 0 : size;
	return mapping->size;
}

/* Most buffers are never read. */
static void map_or_consume(void)
{
	static __thread struct mapping buffers[NR_SLOTS / 2], aux_areas[NR_SLOTS / 2];
	size_t index = below(ARRAY_SIZE(buffers));
	struct perf_event_mmap_page *page = buffers[index].start;
	int fd = any_fd();

	if (buffers[index].size && one_in(2)) {
		page->data_tail = one_in(8) ? any_bits() : page->data_head;
		page->aux_tail = one_in(8) ? any_bits() : page->aux_head;
		return;
	}
	if (!remap(&buffers[index], fd, PAGE + (PAGE << below(5)), 0))
		return;

	deeds[MAPPED]++;
	page = buffers[index].start;
	page->aux_offset = buffers[index].size;
	page->aux_size = PAGE << below(4);
	remap(&aux_areas[index], fd, page->aux_size, page->aux_offset);
}

static void *meddle_with_events(void *seed)
{
	static void (* const steps[])(void) = {
		open_event, open_event, open_event, open_event, close_event, control_event,
		control_event, control_event, read_or_poll, read_or_poll, ask_for_signals,
		map_or_consume, map_or_consume,
	};

	seed_chance((u64)seed);
	for (;;) {
		any_of(steps)();
		if (one_in(8))
			nap(3000);
	}
	return NULL;
}

static void *meddle_with_tasks(void *seed)
{
	static const int signals[] = { SIGUSR1, SIGUSR1, SIGUSR1, SIGCONT, SIGSTOP, SIGKILL };

	seed_chance((u64)seed);
	for (;; nap(40000)) {
		pid_t tid = any_victim();

		if (tid < 0)
			continue;
		if (one_in(2)) {
			move_anywhere(tid);
		} else {
			kill(tid, any_of(signals));
			nap(2000);
			kill(tid, SIGCONT);
		}
	}
	return NULL;
}

/* In a process of its own, whose end lets go of a victim that died while it was traced. */
static void *trace_tasks(void *seed)
{
	seed_chance((u64)seed);
	for (;; nap(300000)) {
		pid_t tid = any_victim(), tracer = tid < 0 ? -1 : fork();

		if (!tracer) {
			alarm(1);
			deeds[TRACED] += trace(tid);
			_exit(EXIT_SUCCESS);
		}
		if (tracer > 0)
			waitpid(tracer, NULL, 0);
	}
	return NULL;
}

static void breed_victims(void)
{
	for (;; any_bits()) {
		pid_t pid = fork();

		if (!pid) {
			seed_chance(any_bits());
			live_as_victim(news_pipe[1]);
		}
		waitpid(pid, NULL, 0);
	}
}

static void follow_news(void)
{
	struct news news;

	while (read(news_pipe[0], &news, sizeof(news)) == sizeof(news)) {
		if (news.deed == VICTIMS)
			any_of(recent) = news.tid;
		if (news.deed < NR_DEEDS)
			deeds[news.deed]++;
	}
}

static void meddle(void)
{
	static void *(* const jobs[])(void *) = {
		meddle_with_events, meddle_with_events, meddle_with_tasks, trace_tasks,
	};
	pthread_t thread;

	program = realpath("/proc/self/exe", NULL);
	expect(program);
	must(pipe(news_pipe));
	must(fcntl(news_pipe[1], F_SETFL, O_NONBLOCK));

	/* Children inherit all this. The other roles would take most of the time. */
	must(setpriority(PRIO_PROCESS, 0, -4));
	if (one_in(3) && !access("/proc/self/make-it-fail", F_OK))
		write_file("/proc/self/make-it-fail", "1");
	else if (one_in(3))
		become_nobody(any_size(20));

	for (int i = 0; i < NR_FAMILIES; i++) {
		u64 seed = any_bits();

		if (!fork()) {
			seed_chance(seed);
			breed_victims();
		}
	}

	for (int slot = 0; slot < NR_SLOTS; slot++)
		dup2(STDIN_FILENO, FIRST_SLOT + slot);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		pthread_create(&thread, NULL, jobs[i], (void *)any_bits());
	follow_news();
}

void meddler(void)
{
	u64 enough = deeds[OPENED] + 10 + below(300);
	pid_t pid = must(fork());
	int status;

	if (!pid) {
		must(setpgid(0, 0));
		meddle();
		_exit(EXIT_SUCCESS);
	}
	must(setpgid(pid, pid));

	/* By progress, since machines differ a hundredfold in speed. */
	for (int left = MAX_ROUND_SECONDS * 10; left && deeds[OPENED] < enough; left--)
		usleep(100000);
	must(kill(-pid, SIGKILL));
	must(waitpid(pid, &status, 0));
	reap_all();
	expect(!WIFEXITED(status) || !WEXITSTATUS(status));
}
