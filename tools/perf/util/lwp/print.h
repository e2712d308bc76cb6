/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_LWP_PRINT_H
#define __PERF_LWP_PRINT_H

struct lwp_piece;

void lwp_piece__dump(const struct lwp_piece *piece);

#endif /* __PERF_LWP_PRINT_H */
