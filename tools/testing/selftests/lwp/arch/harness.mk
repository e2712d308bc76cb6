# SPDX-License-Identifier: GPL-2.0
# Rules for a static program made of the harness, $(SUPPORT) and $(TOPICS), named $(PROGRAM).

HARNESS_DIR := $(dir $(lastword $(MAKEFILE_LIST)))
HARNESS := harness cpu session measure workloads execute enter
OBJECTS = $(patsubst %,$(O)/%.o,$(HARNESS) $(SUPPORT) $(TOPICS))

O ?= .
CFLAGS ?= -O1 -g -Werror
# Not position-independent: 32-bit code and far pointers need addresses below 4 GiB.
override CFLAGS += -std=gnu11 -Wall -Wextra -fno-pie -fcf-protection=none -pthread
override CPPFLAGS += -D_GNU_SOURCE -I$(HARNESS_DIR) -MMD -MP
override LDFLAGS += -static -no-pie

vpath %.c $(HARNESS_DIR)
vpath %.S $(HARNESS_DIR)

.PHONY: all clean
all: $(O)/$(PROGRAM)

$(O)/$(PROGRAM): $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(O)/%.o: %.c | $(O)/
	$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(O)/%.o: %.S | $(O)/
	$(CC) $(CPPFLAGS) -c -o $@ $<

$(O)/:
	mkdir -p $@

clean:
	$(RM) $(O)/$(PROGRAM) $(OBJECTS) $(OBJECTS:.o=.d)

-include $(OBJECTS:.o=.d)
