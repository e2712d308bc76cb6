/* SPDX-License-Identifier: GPL-2.0 */
/* REP STOSB of PARAMETER bytes over untouched pages. */
#include "freestanding.inc"

	mov	$untouched, %edi
	mov	$PARAMETER, %ecx
	rep stosb
	exit

	.lcomm	untouched, 1 << 20
