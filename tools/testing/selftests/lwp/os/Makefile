# SPDX-License-Identifier: GPL-2.0

PROGRAM := lwp-os
TOPICS := threads lifetime switching signals images power
SUPPORT := subject subject_loop

override CFLAGS += -mlwp

include ../arch/harness.mk
