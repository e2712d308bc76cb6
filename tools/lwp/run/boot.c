// SPDX-License-Identifier: GPL-2.0
/* What the guest's kernel is given: its command line and its first program. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <x86intrin.h>

#include "run.h"
#include "util.h"

/* QEMU's APIC timer counts nanoseconds, and with -icount so does its TSC. */
#define NANOSECOND_KHZ		1000000
#define TSC_MEASURING_US	4000

/* The kernel takes 2048 bytes, and QEMU adds its devices. */
#define MAX_KERNEL_ARGS		1400

/* perf takes a little over a million for the highest process id. */
#define MIN_FIRST_PID		100000
#define FIRST_PID_RANGE		800000

struct clock_reading {
	int64_t ns;
	uint64_t tsc;
};

/* The tightest of several tries, since any one of them may be preempted. */
static struct clock_reading read_clocks(void)
{
	struct clock_reading best = {};
	uint64_t best_spread = UINT64_MAX;

	for (int i = 0; i < 32; i++) {
		uint64_t before = __rdtsc();
		int64_t ns = monotonic_ns();
		uint64_t spread = __rdtsc() - before;

		if (spread < best_spread) {
			best_spread = spread;
			best = (struct clock_reading){ ns, before + spread / 2 };
		}
	}
	return best;
}

/* The guest reads the host's TSC. Rounding down keeps its clock from falling behind. */
static unsigned int host_tsc_khz(void)
{
	struct clock_reading start = read_clocks(), end;

	usleep(TSC_MEASURING_US);
	end = read_clocks();
	return (double)(end.tsc - start.tsc) * NS_PER_MS / (end.ns - start.ns);
}

/* Launchers that start one after the other get numbers far apart. */
static unsigned int first_pid(void)
{
	return MIN_FIRST_PID + getpid() * 4099ULL % FIRST_PID_RANGE;
}

char *kernel_command_line(const struct options *options)
{
	static const char fixed[] =
		"console=ttyS0 printk.devkmsg=on "
		/* A broken kernel resets the machine at once, which ends QEMU. */
		"oops=panic panic=-1 reboot=t "
		/* These checks compare clocks, and misfire when the host is busy. */
		"tsc=reliable no_timer_check "
		/* Patching out the lock prefixes one by one would take a third of the boot. */
		"noreplace-smp "
		/* There is no firmware to wait for. */
		"cpu_init_udelay=0";

	if (strlen(options->kernel_args) > MAX_KERNEL_ARGS)
		die("--kernel-args is longer than %d bytes", MAX_KERNEL_ARGS);

	return format("%s clock_khz=%u,%u first_pid=%u loglevel=%d%s%s", fixed,
		      options->reproducible ? NANOSECOND_KHZ : host_tsc_khz(), NANOSECOND_KHZ,
		      options->reproducible ? MIN_FIRST_PID : first_pid(), options->log ? 7 : 4,
		      options->reproducible ? " norandmaps fixed_user_random vdso=0 vdso32=0" : "",
		      options->kernel_args);
}

static void append_padded(struct buffer *archive, const void *data, size_t size)
{
	buffer_append(archive, data, size);
	buffer_append(archive, "\0\0\0", -archive->size % 4);
}

/* The "newc" format of cpio. */
static void append_member(struct buffer *archive, const char *name, mode_t mode,
			  const struct buffer *content)
{
	char *header = format("070701%08x%08x%08x%08x%08x%08x%08zx%032x%08zx%08x%s",
			      1, mode, 0, 0, 1, 0, content->size, 0, strlen(name) + 1, 0, name);

	append_padded(archive, header, strlen(header) + 1);
	append_padded(archive, content->data, content->size);
	free(header);
}

int make_initramfs(const struct job *job)
{
	struct buffer init = read_file(installed_file("init"));
	struct buffer packed = job_pack(job), archive = {};
	int fd;

	append_member(&archive, "init", S_IFREG | 0755, &init);
	append_member(&archive, JOB_FILE, S_IFREG | 0400, &packed);
	append_member(&archive, "TRAILER!!!", 0, &(struct buffer){});

	fd = MUST(memfd_create("initramfs", MFD_CLOEXEC));
	if (!write_all(fd, archive.data, archive.size))
		die("cannot write the guest's initramfs: %m");
	free(init.data);
	free(packed.data);
	free(archive.data);
	return fd;
}
