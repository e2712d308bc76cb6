// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
#include <cpuid.h>

#include "cpu.h"

struct lwp_leaf lwp_cpu_identify(uint32_t leaf)
{
	struct lwp_leaf result = { 0 };

	__get_cpuid(leaf, &result.eax, &result.ebx, &result.ecx, &result.edx);
	return result;
}

void lwp_cpu_load(struct lwp_cb *cb)
{
	asm volatile("llwpcb %0" : : "r"(cb) : "memory");
}

struct lwp_cb *lwp_cpu_store(void)
{
	struct lwp_cb *cb;

	asm volatile("slwpcb %0" : "=r"(cb) : : "memory");
	return cb;
}

void lwp_cpu_insert(void)
{
	lwp_mark(0, 0, 0);
}
