# SPDX-License-Identifier: GPL-2.0
include ../driver_lib/rules.mk

# NAME_N is NAME.S with N for its parameter. Each program is built as NAME.64 and NAME.32.
NAMES := $(filter-out rep parallel freestanding,$(basename $(notdir $(wildcard programs/*)))) \
	 rep_0 rep_1 rep_1048576 parallel_1 parallel_2 parallel_20000
PROGRAMS := $(foreach bits,64 32,$(NAMES:%=$(O)/%.$(bits)))

stem = $(subst _, ,$(basename $*))

all: $(O)/oracle $(O)/measure $(PROGRAMS)

$(O)/oracle: oracle.c $(LIB_HEADERS)
	$(LINK)

$(O)/measure: measure.c $(EVENT_OBJECTS)
	$(LINK) -static

.SECONDEXPANSION:
$(PROGRAMS): $(O)/%: $$(wildcard programs/$$(firstword $$(stem)).*) programs/freestanding.inc
	$(LINK) -m$(subst .,,$(suffix $@)) -static -nostdlib -fno-pie -fno-stack-protector \
		-DPARAMETER=$(word 2,$(stem))
