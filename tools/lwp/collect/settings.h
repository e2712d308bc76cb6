/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* What lwp-collect tells its preloaded library, beside LWP_DIR. */
#ifndef COLLECT_SETTINGS_H
#define COLLECT_SETTINGS_H

#define SETTINGS_VARIABLE	"LWP_COLLECT"
/* The ring's size, the mode, and the periods of events 1 to 6. */
#define SETTINGS_FORMAT		"%u,%u,%u,%u,%u,%u,%u,%u"
#define SETTINGS_COUNT		8

#endif
