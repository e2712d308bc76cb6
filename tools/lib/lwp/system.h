/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
#ifndef LIBLWP_SYSTEM_H
#define LIBLWP_SYSTEM_H

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

uint64_t lwp_clock(clockid_t clock);

/* Reads a small file as a string, and returns its length or a negated errno. */
ssize_t lwp_read_text(const char *path, char *text, size_t size);

/* Returns when a process began, in clock ticks after boot, or 0 if it has ended. */
uint64_t lwp_process_start(pid_t pid);

#endif
