// SPDX-License-Identifier: GPL-2.0
#include "spin.h"

DEFINE_SPIN(NAME);

static __attribute__((constructor)) void load(void)
{
	NAME(TURNS_AT_LOAD);
}

void plugin_work(long turns);

void plugin_work(long turns)
{
	NAME(turns);
}
