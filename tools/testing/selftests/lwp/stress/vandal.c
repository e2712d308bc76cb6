// SPDX-License-Identifier: GPL-2.0
/* What a task can do to its ring and to LWP without asking the kernel. It may crash from it. */
#include <cpuid.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <x86intrin.h>

#include "chaos.h"

#define PAGE		4096UL
#define LWP_COMPONENT	62

/* The last block of the kernel's that this thread or its parent saw. It may be gone. */
static __thread struct lwp_cb *block;
static __thread size_t block_size;

static __thread struct own_block own;
static __thread char image[PAGE] __attribute__((aligned(64)));
static __thread bool has_image;

static void find_block(void)
{
	struct lwp_cb *cb = __slwpcb();

	if (!cb || cb == &own.cb)
		return;
	block = cb;
	block_size = cb->ring - ADDRESS(cb) + (cb->size_random & LWP_RING_SIZE_MASK);
	if (block_size - 1 >= 64 * PAGE)
		block_size = PAGE;
	tell(RINGS_ATTACKED);
}

static void spoil(void *start, size_t size)
{
	u32 *word = (u32 *)start + below(size / sizeof(*word));

	*word = one_in(3) ? *word ^ 1U << below(32) : one_in(2) ? any_size(32) : -any_size(32);
}

static void scribble_on_block(void)
{
	for (int left = block ? 1 + below(4) : 0; left; left--)
		spoil(block, 256);
}

static void scribble_on_records(void)
{
	for (int left = block ? any_size(10) : 0; left; left--)
		spoil((char *)block + 256, one_in(2) ? PAGE - 256 : block_size - 256);
}

static void remap_ring(void)
{
	size_t size = PAGE + below(block_size + 1) / PAGE * PAGE;
	char *start = (char *)block;

	if (!block)
		return;

	switch (below(7)) {
	case 0:
		mprotect(start, size, below(8));
		break;
	case 1:
		munmap(start, size);
		break;
	case 2:
		mremap(start, one_in(4) ? 0 : size, size << below(2), below(2) * MREMAP_MAYMOVE);
		break;
	case 3:
		mmap(start, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
		break;
	case 4:
		one_in(2) ? mlock(start, size) : msync(start, size, MS_INVALIDATE);
		break;
	case 5:
		remap_file_pages(start, size, 0, below(2), 0);
		break;
	default:
		madvise(start, one_in(2) ? PAGE : size, below(26));
	}
}

/* These reach a mapping's pages from the kernel's side. */
static void pin_ring(void)
{
	u64 word = any_bits();
	struct iovec local = { &word, sizeof(word) }, remote = { block, sizeof(word) };
	int memory = open("/proc/self/mem", O_RDWR);

	if (pwrite(memory, &word, sizeof(word), ADDRESS(block)) < 0)
		process_vm_writev(getpid(), &local, 1, &remote, 1, 0);
	close(memory);
}

static void load_own_block(void)
{
	__llwpcb(NULL);
	own.cb = (struct lwp_cb) {
		.flags		= any_bits(),
		.size_random	= sizeof(own.ring) | any_size(4) << LWP_RANDOM_SHIFT,
		.ring		= ADDRESS(own.ring),
		.threshold	= any_size(15),
	};
	for (int i = 0; i < LWP_NR_COUNTERS; i++)
		own.counters[i] = (struct lwp_cb_counter) { 100 + any_size(20), any_size(26) };
	__llwpcb(&own);
}

static void load_kernel_block(void)
{
	__llwpcb(block);
}

static void stop_lwp(void)
{
	__llwpcb(NULL);
}

static __attribute__((target("xsave"))) void save_state(void)
{
	_xsave64(image, 1ULL << LWP_COMPONENT);
	has_image = true;
}

static __attribute__((target("xsave"))) void restore_state(void)
{
	unsigned int size, offset, unused;

	if (!has_image || one_in(3))
		save_state();
	__cpuid_count(0xd, LWP_COMPONENT, size, offset, unused, unused);
	while (one_in(2))
		spoil(image + offset, size);
	_xrstor64(image, 1ULL << LWP_COMPONENT);
}

/* The last reference to an event can go with its buffer, under this process's mmap_lock. */
static void profile_self(void)
{
	int fd = try_open(any_attr(), 0, -1, -1);
	void *buffer = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (one_in(2))
		return;
	close(fd);
	work_a(1 + any_size(10));
	find_block();
	if (buffer != MAP_FAILED)
		munmap(buffer, 3 * PAGE);
}

void vandalise(void)
{
	static void (* const attacks[])(void) = {
		scribble_on_block, scribble_on_records, scribble_on_records, remap_ring, remap_ring,
		pin_ring, load_own_block, load_kernel_block, stop_lwp, stop_lwp, save_state,
		restore_state, profile_self, profile_self, profile_self,
	};

	find_block();
	any_of(attacks)();
}
