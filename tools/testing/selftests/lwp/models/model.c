// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "model.h"

bool model_is(const char *name)
{
	const char *model = getenv("LWP_MODEL");

	if (!model)
		fail("set LWP_MODEL to the model that was given to lwp-run --cpu");
	return !strcmp(model, name);
}
