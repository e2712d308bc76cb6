/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* All that the library asks of the processor. Unit tests link their own. */
#ifndef LIBLWP_CPU_H
#define LIBLWP_CPU_H

#include <lwp/lwp.h>

struct lwp_leaf {
	uint32_t eax, ebx, ecx, edx;
};

/* All zero if the leaf does not exist. */
struct lwp_leaf lwp_cpu_identify(uint32_t leaf);
void lwp_cpu_load(struct lwp_cb *cb);
struct lwp_cb *lwp_cpu_store(void);
void lwp_cpu_insert(void);

#endif
