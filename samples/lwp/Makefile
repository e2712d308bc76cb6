# SPDX-License-Identifier: GPL-2.0
# The demo program, and the examples of liblwp. They are linked with the static
# library, so that they run from anywhere.

TOP := $(abspath ../..)
O ?= $(TOP)/build/samples
BUILD := $(abspath $(O)/..)
LIBLWP := $(BUILD)/lib/liblwp.a

FLAGS := -O2 -g -fno-omit-frame-pointer -Wall -Wextra -Werror
EXAMPLES := minimal minimal_cxx values phases adaptive

.PHONY: all demo examples FORCE
all: demo examples
demo: $(O)/demo
examples: $(addprefix $(O)/,$(EXAMPLES))

$(O)/demo: demo.c Makefile | $(O)
	$(CC) $(FLAGS) -o $@ $<

$(O)/%: %.c $(LIBLWP) Makefile | $(O)
	$(CC) $(FLAGS) -I$(BUILD)/include -o $@ $< $(LIBLWP)

$(O)/%: %.cc $(LIBLWP) Makefile | $(O)
	$(CXX) $(FLAGS) -std=c++17 -I$(BUILD)/include -o $@ $< $(LIBLWP)

$(LIBLWP): FORCE
	@$(MAKE) -C $(TOP)/tools/lib/lwp O=$(BUILD)

$(O):
	mkdir -p $@
