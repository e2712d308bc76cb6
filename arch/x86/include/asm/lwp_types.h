/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ASM_X86_LWP_TYPES_H
#define _ASM_X86_LWP_TYPES_H

#include <linux/types.h>

/* XSAVE state component 62: a running control block, as the processor holds it. */
struct lwp_state {
	u64	cb;
	u32	flags;
	u32	head;
	u64	ring;
	u32	size;
	u32	filters;
	u64	pending[4];	/* a struct lwp_record, or zeroes */
	u32	counters[16];	/* by event id, from 1 */
};

#endif /* _ASM_X86_LWP_TYPES_H */
