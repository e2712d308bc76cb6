/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_LWP_ABI_H
#define __PERF_LWP_ABI_H

/* By its path, since perf reads LWP recordings on every architecture. */
#include "../../../../arch/x86/include/uapi/asm/lwp.h"

#define LWP_PMU_NAME	"lwp"

#endif /* __PERF_LWP_ABI_H */
