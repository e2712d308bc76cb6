// SPDX-License-Identifier: GPL-2.0
/*
 * Rings in the profiled task's address space.
 *
 * LWP stores through user addresses, so each thread maps its own ring. The
 * mapping is sealed: the task can write the pages, but cannot put others in
 * their place. That stops the kernel from unmapping it too, so a ring that is
 * given back loses its pages, and its addresses wait for the next thread.
 */

#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/user.h>
#include <linux/slab.h>

#include "lwp.h"

#define LWP_COUNTING_PAGES	2
#define LWP_SAMPLING_PAGES	16

#define LWP_VM_FLAGS	(VM_READ | VM_WRITE | VM_SHARED | VM_MAYREAD | VM_MAYWRITE |	\
			 VM_MAYSHARE | VM_IO | VM_PFNMAP | VM_DONTCOPY | VM_DONTDUMP | VM_SEALED)

/**
 * struct lwp_pool - an address space's rings; written under its mmap_lock
 * @vacant:	mappings without pages
 * @kept:	rings that no thread has, but that the task may still use
 * @nr_in_use:	rings that threads have
 * @code_gen:	changes with each new executable mapping; never 0
 * @watch_data:	some samples have data addresses; set without the lock
 */
struct lwp_pool {
	struct list_head	vacant;
	struct list_head	kept;
	unsigned int		nr_in_use;
	unsigned long		code_gen;
	bool			watch_data;
};

/* Only a vacant mapping faults. */
static vm_fault_t lwp_mapping_fault(const struct vm_special_mapping *mapping,
				    struct vm_area_struct *vma, struct vm_fault *vmf)
{
	/* The task restored an XSAVE image from when it was profiled. */
	if (vma->vm_mm == current->mm && lwp_running_cb() == vma->vm_start) {
		lwp_stop();
		return VM_FAULT_NOPAGE;
	}

	return VM_FAULT_SIGBUS;
}

static const struct vm_special_mapping lwp_mapping = {
	.name	= "[lwp]",
	.fault	= lwp_mapping_fault,
};

static unsigned int lwp_first_record_offset(void)
{
	return round_up(lwp_info.cb_size, L1_CACHE_BYTES);
}

unsigned int lwp_ring_pages(bool sampling)
{
	return max_t(unsigned int, sampling ? LWP_SAMPLING_PAGES : LWP_COUNTING_PAGES,
		     PFN_UP(lwp_first_record_offset() + lwp_info.min_ring_size));
}

static void lwp_ring_uncharge(struct lwp_ring *ring)
{
	atomic_long_sub(ring->allowed, &ring->user->perf_mlock);
	atomic64_sub(ring->nr_pages - ring->allowed, &ring->mm->pinned_vm);
	free_uid(ring->user);
}

/* As for perf's own buffers: perf_event_mlock_kb first, then RLIMIT_MEMLOCK. */
static int lwp_ring_charge(struct lwp_ring *ring, const struct lwp_payer *payer)
{
	long allowance = (long)(sysctl_perf_event_mlock >> (PAGE_SHIFT - 10)) * num_online_cpus();
	long used = atomic_long_add_return(ring->nr_pages, &payer->user->perf_mlock);
	long excess = clamp_t(long, used - allowance, 0, ring->nr_pages);

	atomic_long_sub(excess, &payer->user->perf_mlock);
	ring->allowed = ring->nr_pages - excess;
	ring->user = get_uid(payer->user);

	if (excess && atomic64_add_return(excess, &ring->mm->pinned_vm) > payer->limit) {
		lwp_ring_uncharge(ring);
		return -EPERM;
	}
	return 0;
}

static void lwp_ring_free_pages(struct lwp_ring *ring)
{
	for (unsigned int i = 0; i < ring->nr_pages; i++) {
		free_page((unsigned long)ring->pages[i]);
		ring->pages[i] = NULL;
	}
}

static void lwp_ring_depopulate(struct lwp_ring *ring)
{
	struct vm_area_struct *vma = vma_lookup(ring->mm, ring->address);

	if (!WARN_ON_ONCE(!vma || !vma_is_special_mapping(vma, &lwp_mapping)))
		zap_vma_ptes(vma, ring->address, ring->nr_pages * PAGE_SIZE);
	lwp_ring_free_pages(ring);
}

/* All at once: a processor may drop the record that faults. */
static int lwp_ring_populate(struct lwp_ring *ring)
{
	struct vm_area_struct *vma = vma_lookup(ring->mm, ring->address);

	if (WARN_ON_ONCE(!vma || !vma_is_special_mapping(vma, &lwp_mapping)))
		return -EFAULT;

	for (unsigned int i = 0; i < ring->nr_pages; i++) {
		ring->pages[i] = (void *)get_zeroed_page(GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
		if (!ring->pages[i] ||
		    vmf_insert_pfn(vma, ring->address + i * PAGE_SIZE,
				   PHYS_PFN(__pa(ring->pages[i]))) != VM_FAULT_NOPAGE) {
			lwp_ring_depopulate(ring);
			return -ENOMEM;
		}
	}
	return 0;
}

/* get_unmapped_area() knows a 32-bit task only while that is in a system call. */
static unsigned long lwp_find_address(struct mm_struct *mm, unsigned long length)
{
	struct vm_unmapped_area_info info = {
		.flags		= VM_UNMAPPED_AREA_TOPDOWN,
		.length		= length,
		.low_limit	= PAGE_SIZE,
		.high_limit	= mm->mmap_base,
	};

#ifdef CONFIG_HAVE_ARCH_COMPAT_MMAP_BASES
	if (test_thread_flag(TIF_ADDR32))
		info.high_limit = mm->mmap_compat_base;
#endif
	return vm_unmapped_area(&info);
}

static struct lwp_ring *lwp_pool_grow(struct mm_struct *mm, unsigned int nr_pages)
{
	unsigned long length = nr_pages * PAGE_SIZE;
	unsigned long address = lwp_find_address(mm, length);
	struct lwp_ring *ring;

	if (IS_ERR_VALUE(address) || mm->map_count >= sysctl_max_map_count)
		return NULL;

	ring = kzalloc(struct_size(ring, pages, nr_pages), GFP_KERNEL_ACCOUNT);
	if (!ring)
		return NULL;

	if (IS_ERR(_install_special_mapping(mm, address, length, LWP_VM_FLAGS, &lwp_mapping))) {
		kfree(ring);
		return NULL;
	}

	ring->address = address;
	ring->offset = lwp_first_record_offset();
	ring->size = length - ring->offset;
	ring->nr_pages = nr_pages;
	ring->mm = mm;
	list_add(&ring->entry, &mm->context.lwp_pool->vacant);
	return ring;
}

static struct lwp_ring *lwp_pool_find_vacant(struct mm_struct *mm, unsigned int nr_pages)
{
	struct lwp_pool *pool = mm->context.lwp_pool;
	struct lwp_ring *ring;

	if (!pool) {
		pool = kzalloc(sizeof(*pool), GFP_KERNEL_ACCOUNT);
		if (!pool)
			return NULL;
		INIT_LIST_HEAD(&pool->vacant);
		INIT_LIST_HEAD(&pool->kept);
		pool->code_gen = 1;
		mm->context.lwp_pool = pool;
	}

	list_for_each_entry(ring, &pool->vacant, entry) {
		if (ring->nr_pages == nr_pages)
			return ring;
	}
	return lwp_pool_grow(mm, nr_pages);
}

/* Returns a zeroed ring in the current address space, or NULL. Takes mmap_lock. */
struct lwp_ring *lwp_ring_get(unsigned int nr_pages, const struct lwp_payer *payer)
{
	struct mm_struct *mm = current->mm;
	struct lwp_ring *ring;

	if (mmap_write_lock_killable(mm))
		return NULL;

	ring = lwp_pool_find_vacant(mm, nr_pages);
	if (!ring || lwp_ring_charge(ring, payer))
		goto fail;

	if (lwp_ring_populate(ring)) {
		lwp_ring_uncharge(ring);
		goto fail;
	}

	list_del(&ring->entry);
	mm->context.lwp_pool->nr_in_use++;
	mmgrab(mm);
	mmap_write_unlock(mm);
	return ring;

fail:
	mmap_write_unlock(mm);
	return NULL;
}

static void lwp_ring_destroy(struct lwp_ring *ring)
{
	if (ring->keep)
		lwp_ring_uncharge(ring);
	lwp_ring_free_pages(ring);
	kfree(ring);
}

static void lwp_ring_return(struct work_struct *work)
{
	struct lwp_ring *ring = container_of(work, struct lwp_ring, work);
	struct mm_struct *mm = ring->mm;
	struct lwp_pool *pool = mm->context.lwp_pool;

	if (mmget_not_zero(mm)) {
		mmap_write_lock(mm);
		if (!ring->keep)
			lwp_ring_depopulate(ring);
		list_add(&ring->entry, ring->keep ? &pool->kept : &pool->vacant);
		pool->nr_in_use--;
		mmap_write_unlock(mm);
		mmput(mm);
	} else {
		/* Nothing can reach the pages through a dead address space. */
		lwp_ring_destroy(ring);
	}
	mmdrop(mm);
}

/* The last event can go in an munmap() by the same process, so the lock is left to a worker. */
void lwp_ring_put(struct lwp_ring *ring)
{
	if (!ring)
		return;

	if (!ring->keep)
		lwp_ring_uncharge(ring);
	INIT_WORK(&ring->work, lwp_ring_return);
	queue_work(system_unbound_wq, &ring->work);
}

void lwp_destroy_context(struct mm_struct *mm)
{
	struct lwp_pool *pool = mm->context.lwp_pool;
	struct lwp_ring *ring, *next;

	if (!pool)
		return;

	list_splice(&pool->kept, &pool->vacant);
	list_for_each_entry_safe(ring, next, &pool->vacant, entry)
		lwp_ring_destroy(ring);
	kfree(pool);
}

/* These two are for a thread that has a ring. */
unsigned long lwp_code_gen(struct mm_struct *mm)
{
	return READ_ONCE(mm->context.lwp_pool->code_gen);
}

void lwp_watch_data_mappings(struct mm_struct *mm)
{
	WRITE_ONCE(mm->context.lwp_pool->watch_data, true);
}

/* Returns whether a new mapping could change the meaning of records that wait in a ring. */
bool lwp_note_mapping(struct vm_area_struct *vma)
{
	struct lwp_pool *pool = vma->vm_mm->context.lwp_pool;
	bool is_code = vma->vm_flags & VM_EXEC;

	if (!pool)
		return false;

	if (is_code)
		WRITE_ONCE(pool->code_gen, pool->code_gen + 1);
	return pool->nr_in_use && (is_code || READ_ONCE(pool->watch_data));
}
