/*
 * Prototypes of the functions that translated code calls
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef LWP_HELPERS_H
#define LWP_HELPERS_H

#include "exec/helper-proto.h"

#define HELPER_H "tcg/lwp/helpers.h.inc"
#include "exec/helper-proto.h.inc"
#undef HELPER_H

#endif
