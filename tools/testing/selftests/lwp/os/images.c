// SPDX-License-Identifier: GPL-2.0
/* State component 62 stays out of the XSAVE images that the kernel hands out and takes in. */
#include <asm/prctl.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "subject.h"

#define XSTATE_AVX		BIT(2)
#define SOFTWARE_BYTES		464	/* where Linux describes an image */
#define NOTE_XSAVE_LAYOUT	0x205
#define LAYOUT_ENTRY_WORDS	4

static struct lwpcb *running;
static bool handled;

static void start(void)
{
	running = new_block(0, 0);
	llwpcb(running);
}

static void check_mask(uint64_t mask)
{
	CHECK_EQ(mask & (XSTATE_LWP | XSTATE_AVX), XSTATE_AVX);
}

static void check_image(const struct xsave_area *area, size_t size, uint64_t mask)
{
	check_mask(mask);
	CHECK_EQ(area->xstate_bv & XSTATE_LWP, 0);
	CHECK_RANGE(size, sizeof(struct _xstate), cpu.image_offset);
}

/* ptrace and core dumps start the software bytes with the mask. */
static void check_regset(const struct xsave_area *area, size_t size)
{
	uint64_t mask;

	memcpy(&mask, area->legacy + SOFTWARE_BYTES, sizeof(mask));
	check_image(area, size, mask);
}

static void forge(struct xsave_area *area)
{
	area->xstate_bv |= XSTATE_LWP;
	*image_of(area) = *image_of(area_for(new_block(0, 0)));
}

static struct xsave_area *frame_of(void *context)
{
	return (void *)((ucontext_t *)context)->uc_mcontext.fpregs;
}

static struct _fpx_sw_bytes *description_of(struct xsave_area *frame)
{
	return (void *)frame->legacy + SOFTWARE_BYTES;
}

/* On a stack of its own, which leaves a page free above the frame. */
static void take_signal(void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = { .sa_flags = SA_SIGINFO | SA_ONSTACK, .sa_sigaction = handler };
	stack_t stack = { .ss_sp = map_low(17 * PAGE), .ss_size = 16 * PAGE };

	CHECK_CALL(sigaltstack(&stack, NULL));
	CHECK_CALL(sigaction(SIGUSR1, &action, NULL));
	raise(SIGUSR1);
	CHECK(handled);
}

static void inspect_frame(int number ATTRIBUTE(unused), siginfo_t *info ATTRIBUTE(unused),
			  void *context)
{
	struct xsave_area *frame = frame_of(context);
	struct _fpx_sw_bytes *description = description_of(frame);

	CHECK_EQ(description->magic1, FP_XSTATE_MAGIC1);
	check_image(frame, description->xstate_size, description->xstate_bv);
	CHECK_EQ(image_of(frame)->base, 0);
	handled = true;
}

TEST(signal_frame, "a signal frame has no LWP state")
{
	start();
	take_signal(inspect_frame);
	check_running(running);
}

static void forge_frame(int number ATTRIBUTE(unused), siginfo_t *info ATTRIBUTE(unused),
			void *context)
{
	struct xsave_area *frame = frame_of(context);
	struct _fpx_sw_bytes *description = description_of(frame);
	uint32_t end_mark = FP_XSTATE_MAGIC2;

	forge(frame);
	description->xstate_bv |= XSTATE_LWP;
	/* The mark may fall on the block's address, which stays a non-zero one. */
	memcpy((void *)frame + description->xstate_size, &end_mark, sizeof(end_mark));
	handled = true;
}

TEST(forged_frame, "sigreturn ignores or refuses LWP state in a frame")
{
	pid_t pid = spawn();
	int status;

	if (!pid) {
		start();
		take_signal(forge_frame);
		CHECK(slwpcb() == running);
		_exit(EXIT_SUCCESS);
	}
	status = wait_status(pid);
	CHECK(!status || status == SIGSEGV);
}

TEST(regset, "ptrace shows no LWP state, takes none, and its round trip changes nothing")
{
	struct subject *subject = start_subject(next_cpu(-1));
	struct xsave_area *area = new_area();
	struct iovec vector = { area, sizeof(*area) };

	CHECK_CALL(ptrace(PTRACE_ATTACH, subject->pid, NULL, NULL));
	CHECK(WIFSTOPPED(wait_status(subject->pid)));
	CHECK_CALL(ptrace(PTRACE_GETREGSET, subject->pid, NT_X86_XSTATE, &vector));
	check_regset(area, vector.iov_len);
	CHECK_CALL(ptrace(PTRACE_SETREGSET, subject->pid, NT_X86_XSTATE, &vector));

	forge(area);
	CHECK_EQ(ptrace(PTRACE_SETREGSET, subject->pid, NT_X86_XSTATE, &vector), -1);
	CHECK_EQ(errno, EINVAL);
	CHECK_CALL(ptrace(PTRACE_DETACH, subject->pid, NULL, NULL));
	finish_subject(subject);
}

/* Of a process that has LWP on. Expects the default core_pattern. */
static const Elf64_Ehdr *dump_core(void)
{
	char directory[] = "/dev/shm/lwp-core.XXXXXX";
	pid_t pid;
	int file;

	CHECK(mkdtemp(directory));
	CHECK_CALL(chdir(directory));
	pid = spawn();
	if (!pid) {
		CHECK_CALL(setrlimit(RLIMIT_CORE, &(struct rlimit) { RLIM_INFINITY, RLIM_INFINITY }));
		start();
		abort();
	}
	CHECK(WCOREDUMP(wait_status(pid)));
	file = CHECK_CALL(open("core", O_RDONLY));
	CHECK_CALL(unlink("core"));
	CHECK_CALL(rmdir(directory));
	return (void *)CHECK_CALL((long)mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ,
					     MAP_PRIVATE, file, 0));
}

TEST(core_dump, "a core dump has no LWP state")
{
	const Elf64_Ehdr *core = dump_core();
	const Elf64_Phdr *notes = (void *)core + core->e_phoff;
	const void *next = (void *)core + notes->p_offset, *end = next + notes->p_filesz;
	int images = 0;

	CHECK_EQ(notes->p_type, PT_NOTE);
	while (next < end) {
		const Elf64_Nhdr *header = next;
		const uint32_t *words = next + sizeof(*header) + roundup(header->n_namesz, 4);
		size_t nr_words = howmany(header->n_descsz, 4);

		if (header->n_type == NT_X86_XSTATE) {
			check_regset(memcpy(new_area(), words, MIN(header->n_descsz, PAGE)),
				     header->n_descsz);
			images++;
		}
		if (header->n_type == NOTE_XSAVE_LAYOUT)
			for (size_t i = 0; i < nr_words; i += LAYOUT_ENTRY_WORDS)
				CHECK(words[i] != 62);
		next = words + nr_words;
	}
	CHECK_EQ(images, 1);
}

TEST(prctl_masks, "arch_prctl() offers LWP state neither to tasks nor to their guests")
{
	static const int queries[] = {
		ARCH_GET_XCOMP_SUPP, ARCH_GET_XCOMP_PERM, ARCH_GET_XCOMP_GUEST_PERM,
	};

	for (size_t i = 0; i < ARRAY_SIZE(queries); i++) {
		uint64_t mask;

		CHECK_CALL(syscall(SYS_arch_prctl, queries[i], &mask));
		check_mask(mask);
	}
}

TEST(own_image, "a program's own XSAVE of everything fits the size in CPUID")
{
	size_t size = roundup(read_cpuid(XSAVE_LEAF, 0).ebx, 64);
	char *guard = (char *)map_low(2 * PAGE) + PAGE;
	struct xsave_area *area = (void *)(guard - size);

	protect(guard, PAGE, PROT_NONE);
	start();
	xsave(area, UINT64_MAX);
	llwpcb(NULL);
	usleep(1000);
	xrstor(area, UINT64_MAX);
	usleep(1000);
	check_running(running);
}
