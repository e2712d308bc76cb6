/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_LWP_TERMS_H
#define __PERF_LWP_TERMS_H

#include <linux/types.h>

/**
 * struct lwp_term - a term of the lwp PMU
 * @name:	in sysfs
 * @value:	what follows the name, if anything
 * @mask:	its bits of attr.config
 * @event:	the only event that takes it, or 0
 * @cap:	the file in caps/ that says whether the processor has it, or NULL
 * @desc:	for perf list
 */
struct lwp_term {
	const char	*name;
	const char	*value;
	u64		mask;
	u8		event;
	const char	*cap;
	const char	*desc;
};

/* Ends with an entry that has no name. */
extern const struct lwp_term lwp_terms[];

/* The number in caps/@name, or 0 if there is none. */
unsigned int lwp__read_cap(const char *name);

#endif /* __PERF_LWP_TERMS_H */
