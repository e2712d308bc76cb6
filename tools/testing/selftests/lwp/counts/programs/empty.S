/* SPDX-License-Identifier: GPL-2.0 */
/* Counting starts with the first instruction and ends with the last. */
#include "freestanding.inc"

	exit
