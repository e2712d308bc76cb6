# SPDX-License-Identifier: GPL-2.0
include ../driver_lib/rules.mk

UAPI := ../../../../../arch/x86/include/uapi
OBJECTS := $(patsubst %,$(O)/%.o,$(notdir $(wildcard *.c *.S) $(LIB_SOURCES)))
CFLAGS += -I$(UAPI) -fno-omit-frame-pointer -mlwp
VPATH := $(LIB)

all: $(O)/pmu

$(O)/pmu: $(OBJECTS)
	$(LINK) -static -pthread

$(O)/%.o: % $(wildcard *.h) $(LIB_HEADERS) $(UAPI)/asm/lwp.h
	$(CC) $(CFLAGS) -c -o $@ $<
