# SPDX-License-Identifier: GPL-2.0

CFLAGS := -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -pthread

.PHONY: all
all: $(O)/instructions $(O)/coherence

# Static and at a fixed address, so that every run sees the same pointers. Few
# random ones lead there.
$(O)/instructions: instructions.c generate.c trial.S trial.h Makefile
	$(CC) $(CFLAGS) -static -no-pie -Wl,-Ttext-segment=0x7a000000 -o $@ $(filter %.c %.S,$^)

$(O)/coherence: coherence.c Makefile
	$(CC) $(CFLAGS) -o $@ $<
