/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_H
#define MODEL_H

#include "workload.h"

/* Whether the variable LWP_MODEL names this model: the tests must not ask CPUID. */
bool model_is(const char *name);

#endif
