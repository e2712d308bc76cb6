// SPDX-License-Identifier: GPL-2.0
/*
 * perf's address filters.
 *
 * The core finds a file's range only in the thread that maps it, only while
 * some event tracks mappings, and gives a new task the range of the first. So
 * each thread looks it up for itself, whenever its process has mapped code.
 */

#include <linux/mm.h>

#include "lwp.h"

/* No instruction starts here. */
#define LWP_NOWHERE	TASK_SIZE_MAX

int lwp_addr_filters_check(struct perf_event *event)
{
	const struct lwp_config *config = &to_lwp_event(event)->config;

	if (event->attr.config1 || event->attr.config2)
		return -EINVAL;

	return config->cb_can_filter || lwp_can_sift(config) ? 0 : -EOPNOTSUPP;
}

int lwp_addr_filters_validate(struct list_head *filters)
{
	struct perf_addr_filter *filter = list_first_entry_or_null(filters, typeof(*filter), entry);
	unsigned long end;

	if (!filter)
		return 0;
	if (!list_is_singular(filters) || filter->action != PERF_ADDR_FILTER_ACTION_FILTER)
		return -EOPNOTSUPP;
	if (check_add_overflow(filter->offset, filter->size, &end))
		return -EINVAL;

	return filter->path.dentry || filter->offset < TASK_SIZE_MAX ? 0 : -EOPNOTSUPP;
}

void lwp_addr_filters_sync(struct perf_event *event)
{
	struct list_head *filters = &perf_event_addr_filters(event)->list;
	struct perf_addr_filter *filter = list_first_entry_or_null(filters, typeof(*filter), entry);
	struct lwp_event *le = to_lwp_event(event);
	struct lwp_range *range = &le->config.range;

	range->set = filter || event->attr.config1 || event->attr.config2;
	range->file = filter && filter->path.dentry ? d_inode(filter->path.dentry) : NULL;
	range->base = filter ? filter->offset : event->attr.config1;
	range->limit = filter ? filter->offset + filter->size - 1 : event->attr.config2;

	le->bounds = (struct lwp_bounds) { range->base, range->limit };
	le->code_gen = 0;
}

bool lwp_range_is_stale(const struct lwp_event *le)
{
	if (!le->config.range.file)
		return false;

	/* Pairs with arch_perf_before_mmap(): it interrupts us, or we see its mapping. */
	smp_mb();
	return le->code_gen != lwp_code_gen(current->mm);
}

bool lwp_same_range(const struct lwp_range *a, const struct lwp_range *b)
{
	return a->file == b->file && a->base == b->base && a->limit == b->limit;
}

/* Of a file that is mapped several times, the range is in the lowest mapping. */
struct lwp_bounds lwp_range_look_up(const struct lwp_range *range)
{
	VMA_ITERATOR(vmi, current->mm, 0);
	struct vm_area_struct *vma;

	mmap_assert_locked(current->mm);

	for_each_vma(vmi, vma) {
		u64 first = (u64)vma->vm_pgoff << PAGE_SHIFT;
		u64 last = first + (vma->vm_end - vma->vm_start - 1);

		if (!(vma->vm_flags & VM_EXEC) || !vma->vm_file ||
		    file_user_inode(vma->vm_file) != range->file ||
		    range->limit < first || range->base > last)
			continue;

		return (struct lwp_bounds) {
			.base	= vma->vm_start + (max(range->base, first) - first),
			.limit	= vma->vm_start + (min(range->limit, last) - first),
		};
	}
	return (struct lwp_bounds) { LWP_NOWHERE, LWP_NOWHERE };
}
