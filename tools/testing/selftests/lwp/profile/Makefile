# SPDX-License-Identifier: GPL-2.0
include ../driver_lib/rules.mk

CFLAGS += -fno-optimize-sibling-calls

all: $(addprefix $(O)/,workload workload32 liba.so libb.so relay_a relay_b)

$(O)/workload32: CFLAGS += -m32
$(O)/workload $(O)/workload32: workload.c functions.S $(LIB_HEADERS)
	$(LINK) -pthread -fPIE -pie -DNAMES=1,2,3,4,5,6,7,8,9

$(O)/lib%.so: functions.S $(LIB_HEADERS)
	$(LINK) -shared -DNAMES=$*

$(O)/relay_%: relay.c functions.S $(LIB_HEADERS)
	$(LINK) -fno-pie -no-pie -DNAMES=$* -DFUNCTION=work_$*
