/* SPDX-License-Identifier: GPL-2.0 */
/* Functions whose cost is known: ROUND instructions and one branch per round, then a RET. */
#ifndef WORK_H
#define WORK_H

#define ROUND 100

#ifndef __ASSEMBLER__

#ifdef __x86_64__
typedef void work_t(unsigned long rounds);
#else
typedef void __attribute__((regparm(1))) work_t(unsigned long rounds);
#endif

#endif
#endif
