# SPDX-License-Identifier: GPL-2.0
include ../driver_lib/rules.mk

all: $(O)/pmu

$(O)/pmu: $(call objects,$(wildcard *.c)) $(HARNESS_OBJECTS)
	$(LINK) -static -pthread
