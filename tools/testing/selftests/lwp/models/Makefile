# SPDX-License-Identifier: GPL-2.0

PROGRAM := lwp-models
TOPICS := parts msrs estimates liberties fingerprint
SUPPORT := model

include ../arch/harness.mk

override CPPFLAGS += -I../os
