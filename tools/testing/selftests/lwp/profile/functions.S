/* SPDX-License-Identifier: GPL-2.0 */
/* One work function for each of NAMES. */
#include "work.inc"

	.irp	name, NAMES
	work_function work_\name
	.endr
