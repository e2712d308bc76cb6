/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* What lwp-collect tells its preloaded library, beside LWP_DIR. */
#ifndef COLLECT_SETTINGS_H
#define COLLECT_SETTINGS_H

#define SETTINGS_VARIABLE	"LWP_COLLECT"
#define SETTINGS_FORMAT		"%u,%u,%u,%u,%u,%u,%u,%u"
#define SETTINGS_COUNT		8

/* The arguments for the format. Pass & as @op to scan, and nothing to print. */
#define SETTINGS_FIELDS(op, config, ring_size)						\
	op(ring_size), op(config).mode, op(config).period[1], op(config).period[2],	\
	op(config).period[3], op(config).period[4], op(config).period[5], op(config).period[6]

#endif
