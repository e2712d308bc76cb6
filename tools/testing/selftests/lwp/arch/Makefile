# SPDX-License-Identifier: GPL-2.0
# Needs nothing outside this directory.

PROGRAM := lwp-conformance
TOPICS := detection encodings block counters counting filters misses records ring threshold \
	  xsave compat programs

include harness.mk
