# SPDX-License-Identifier: GPL-2.0
include ../driver_lib/rules.mk

all: $(O)/chaos $(O)/scale $(O)/work32

$(O)/chaos: $(call objects,chaos.c attrs.c chance.c meddler.c tasks.c vandal.c witnesses.c)
$(O)/scale: $(call objects,scale.c storm.c)
$(O)/chaos $(O)/scale: $(HARNESS_OBJECTS)
	$(LINK) -static -pthread

$(O)/work32: work32.S $(LIB_HEADERS)
	$(LINK) -m32 -static -nostdlib
