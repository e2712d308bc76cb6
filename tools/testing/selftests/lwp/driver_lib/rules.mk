# SPDX-License-Identifier: GPL-2.0
# What the Makefiles of counts/, pmu/ and profile/ share.

O ?= $(abspath ../../../../../build/selftests/$(notdir $(CURDIR)))
LIB := ../driver_lib
LIB_SOURCES := $(wildcard $(LIB)/*.c)
LIB_HEADERS := $(wildcard $(LIB)/*.h)

CFLAGS := -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -I$(LIB) -Wa,--noexecstack
LINK = $(CC) $(CFLAGS) -o $@ $(filter %.c %.S %.o,$^)

.DEFAULT_GOAL := all
.PHONY: all
$(shell mkdir -p $(O))
