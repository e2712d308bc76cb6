# SPDX-License-Identifier: GPL-2.0
# Builds each suite that has programs into $(O)/SUITE.

O ?= $(CURDIR)/../../../../build/selftests
SUITES := $(patsubst %/Makefile,%,$(wildcard */Makefile))

.PHONY: all $(SUITES)
all: $(SUITES)

$(SUITES):
	@mkdir -p $(O)/$@
	@$(MAKE) -C $@ O=$(O)/$@
