// SPDX-License-Identifier: GPL-2.0
/* Turns the bare kernel into a system that looks like the host. */
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "init.h"
#include "util.h"

#define CHANNEL_PORT	"/dev/vport1p1"
#define NEW_ROOT	"/host"

static const struct {
	const char *name;
	const char *value;
} settings[] = {
	{ "kernel/perf_event_paranoid",		"-1" },
	{ "kernel/kptr_restrict",		"0" },
	/* perf record takes this for the size of its buffers. */
	{ "kernel/perf_event_mlock_kb",		"4100" },
	/* In this order: the rate is locked once throttling is off. */
	{ "kernel/perf_event_max_sample_rate",	"1000000000" },
	{ "kernel/perf_cpu_time_max_percent",	"0" },
	/* Only real use of memory can fail, and that is reported with its remedy. */
	{ "vm/overcommit_memory",		"1" },
};

static void mount_at(const char *path, const char *source, const char *type, unsigned long flags,
		     const char *options)
{
	if (mount(source, path, type, flags, options) &&
	    (errno != ENOENT || mkdir(path, 0755) || mount(source, path, type, flags, options)))
		die("cannot mount %s at %s: %m", source, path);
}

void set_scheduling(int policy, int niceness)
{
	MUST(sched_setscheduler(0, policy, &(struct sched_param){}));
	MUST(setpriority(PRIO_PROCESS, 0, niceness));
}

int system_open_channel(void)
{
	int fd;

	mount_at("/dev", "devtmpfs", "devtmpfs", 0, NULL);
	/* The port appears once QEMU and the driver have exchanged a few messages. */
	while ((fd = open(CHANNEL_PORT, O_RDWR | O_CLOEXEC)) < 0) {
		if (errno != ENOENT && errno != ENXIO)
			die(CHANNEL_PORT ": %m");
		usleep(500);
	}
	return fd;
}

static void make_directories(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0755);
	}
}

static void mount_kernel_file_systems(void)
{
	mount_at(NEW_ROOT "/dev", "/dev", NULL, MS_MOVE, NULL);
	mount_at(NEW_ROOT "/dev/pts", "devpts", "devpts", 0, "mode=620,ptmxmode=666");
	mount_at(NEW_ROOT "/dev/shm", "tmpfs", "tmpfs", 0, NULL);
	mount_at(NEW_ROOT "/dev/mqueue", "mqueue", "mqueue", 0, NULL);
	mount_at(NEW_ROOT "/proc", "proc", "proc", 0, NULL);
	mount_at(NEW_ROOT "/sys", "sysfs", "sysfs", 0, NULL);
	mount_at(NEW_ROOT "/sys/kernel/debug", "debugfs", "debugfs", 0, "mode=755");
}

static void mount_host(const struct command *command)
{
	/* To root, a set-user-ID program could only be a way down. */
	unsigned long flags = command->job->uid ? 0 : MS_NOSUID;
	char *directory = format(NEW_ROOT "%s/", command->directory);
	bool hidden;

	mount_at(NEW_ROOT, "host", "virtiofs", flags, NULL);

	/* The working directory is the host's even there. */
	hidden = path_is_within(command->directory, "/dev/shm") && !chdir(directory);
	mount_kernel_file_systems();
	if (hidden) {
		make_directories(directory);
		mount_at(directory, ".", NULL, MS_BIND, NULL);
	}

	MUST(chdir(NEW_ROOT));
	MUST(mount(".", "/", NULL, MS_MOVE, NULL));
	MUST(chroot("."));
}

static void populate_dev(const char *perf)
{
	MUST(symlink("/proc/self/fd", "/dev/fd"));
	MUST(symlink("/proc/self/fd/0", "/dev/stdin"));
	MUST(symlink("/proc/self/fd/1", "/dev/stdout"));
	MUST(symlink("/proc/self/fd/2", "/dev/stderr"));
	make_directories(format(GUEST_BIN "/"));
	MUST(symlink(perf, GUEST_BIN "/perf"));
}

static void apply_settings(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		char *path = format("/proc/sys/%s", settings[i].name);
		int fd = open(path, O_WRONLY);

		if (fd < 0 || !write_all(fd, settings[i].value, strlen(settings[i].value)))
			die("%s: %m", path);
		close(fd);
	}
}

static void raise_loopback(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));

	MUST(ioctl(fd, SIOCSIFFLAGS, &request));
	close(fd);
}

void system_set_up(const struct command *command)
{
	const struct job *job = command->job;

	mount_host(command);
	/* The files of each tracepoint are for their owner and group only. */
	mount_at("/sys/kernel/tracing", "tracefs", "tracefs", 0,
		 format("mode=755,uid=%u,gid=%u", job->uid, job->gid));
	populate_dev(command->perf);
	apply_settings();
	raise_loopback();
	MUST(sethostname(command->host_name, strlen(command->host_name)));
}
