// SPDX-License-Identifier: GPL-2.0
/*
 * Random bytes that are the same in every run. The kernel's generator cannot
 * give them, since it stirs in the time of each interrupt.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "init.h"
#include "loop.h"
#include "util.h"

#define I386_GETRANDOM	355

#define LOAD(field) \
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP(value, if_equal, otherwise) \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, if_equal, otherwise)

static int listener = -1, device;

/* SplitMix64, a word at a time. */
static void generate(uint64_t *state, uint64_t *words, size_t size)
{
	for (size_t i = 0; i * sizeof(*words) < size; i++) {
		uint64_t x = *state += 0x9e3779b97f4a7c15;

		x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
		x = (x ^ x >> 27) * 0x94d049bb133111eb;
		words[i] = x ^ x >> 31;
	}
}

static void answer_getrandom(void *unused __attribute__((unused)))
{
	static uint64_t state, words[128 * 1024];
	struct seccomp_notif call = {};
	struct seccomp_notif_resp answer = {};
	struct iovec from = { .iov_base = words }, to;

	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
		return;
	from.iov_len = call.data.args[1] < sizeof(words) ? call.data.args[1] : sizeof(words);
	to = (struct iovec){ (void *)(uintptr_t)call.data.args[0], from.iov_len };
	generate(&state, words, from.iov_len);

	answer.id = call.id;
	answer.val = process_vm_writev(call.pid, &from, 1, &to, 1, 0);
	answer.error = answer.val < 0 ? -errno : 0;
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

/* Children inherit the filter. Init itself asks for no random bytes from here on. */
static void intercept_getrandom(void)
{
	struct sock_filter filter[] = {
		LOAD(arch),
		SKIP(AUDIT_ARCH_I386, 0, 2),
		LOAD(nr),
		SKIP(I386_GETRANDOM, 2, 3),
		LOAD(nr),
		SKIP(SYS_getrandom, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	listener = MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				SECCOMP_FILTER_FLAG_NEW_LISTENER, &program));
}

static void fill_device(void *unused __attribute__((unused)))
{
	static uint64_t state = 1, words[PIPE_BUF / sizeof(uint64_t)];
	uint64_t next = state;

	for (;; state = next) {
		generate(&next, words, sizeof(words));
		if (write(device, words, sizeof(words)) < 0)
			return;
	}
}

static void replace_devices(void)
{
	MUST(unlink("/dev/random"));
	MUST(unlink("/dev/urandom"));
	MUST(mkfifo("/dev/urandom", 0444));
	MUST(link("/dev/urandom", "/dev/random"));
	device = MUST(open("/dev/urandom", O_RDWR | O_NONBLOCK | O_CLOEXEC));
	fill_device(NULL);
}

void random_make_repeatable(void)
{
	replace_devices();
	intercept_getrandom();
}

void random_watch(void)
{
	if (listener < 0)
		return;
	loop_watch(listener, POLLIN, answer_getrandom, NULL);
	loop_watch(device, POLLOUT, fill_device, NULL);
}
