# SPDX-License-Identifier: GPL-2.0
# The entry points. "make help" lists them; scripts/ does the work.

ifneq ($(words $(subst :, ,$(CURDIR))),1)
$(error Linux and QEMU do not build in a path with a space or a colon: move this checkout)
endif

# Two trees at a time, so that one compiles while the other unpacks or links.
MAKEFLAGS += -j2 --no-builtin-rules --no-print-directory
export LINUX_SRC QEMU_SRC DEBIAN_MIRROR DEBIAN_SECURITY_MIRROR JOBS DURATION SEED
export LINUX_MIRROR QEMU_MIRROR
export REPEATS VALGRIND PREFIX DESTDIR

LIBEXEC := build/libexec/lwp
PERF_DOCS := build/src/linux/tools/perf/Documentation
STEP := scripts/step

# Directories too: their time stamps show that a file was removed.
contents = $(shell find $(wildcard $1) /dev/null ! -type c)

KERNEL_DIRS := $(wildcard arch fs include kernel/guest)
PERF_DIRS := $(wildcard tools/perf)
linux_patches = $(shell find patches/linux -type d -o -name '$1*')
KERNEL_INPUTS := $(call contents,$(KERNEL_DIRS)) $(call linux_patches,0)
PERF_INPUTS := $(call contents,$(PERF_DIRS)) $(call linux_patches,1) \
	       arch/x86/include/uapi/asm/lwp.h kernel/guest/protocol.h
QEMU_INPUTS := $(call contents,qemu/ patches/qemu)

.PHONY: all run test stress lint bench install deb dist series clean help FORCE
.PHONY: kernel stress-kernel qemu perf launcher snapshot liblwp collect demo selftests packages

all: kernel qemu perf launcher snapshot liblwp collect demo ## build the LWP machine, perf and lwp-run

run: all ## profile the demo: a report and a mixed perf stat
	@scripts/run-demo

test: all selftests build/man/perf-lwp.1 ## run the tests; TESTS="name ..." picks suites
	@tools/testing/selftests/lwp/run_tests.sh $(TESTS)

stress: all selftests stress-kernel packages-stress ## stress a debugging kernel; takes DURATION= and SEED=
	@scripts/run-stress

lint: all packages-lint ## checkpatch, shellcheck, sparse and compiler warnings
	@scripts/lint

bench: all packages-bench $(LIBEXEC)/vmlinux-nolwp ## measure; BENCH="name ..." picks benchmarks, VALGRIND= the peer
	@bench/run $(BENCH)

install: all build/man/perf-lwp.1 ## install under DESTDIR= and PREFIX= (default /usr/local)
	@scripts/install

deb: all build/man/perf-lwp.1 ## make a Debian package in build/
	@scripts/build-deb

dist: all build/man/perf-lwp.1 packages-dist ## make a tarball in build/ that runs on any x86-64 Linux
	@scripts/build-dist

series: build/src/linux.overlaid ## export the kernel and perf patches to build/series/
	@scripts/export-series

kernel: $(LIBEXEC)/vmlinux ## build only the guest's kernel
stress-kernel: $(LIBEXEC)/vmlinux-stress ## build only the kernel for "make stress"
qemu: $(LIBEXEC)/qemu-system-x86_64 ## build only QEMU, with the LWP processor
perf: build/bin/perf ## build only perf
snapshot: $(LIBEXEC)/snapshot ## save the booted machine, from which lwp-run starts

launcher: packages ## build only lwp-run and the guest's init
	@$(MAKE) -sC tools/lwp O=$(CURDIR)/build

liblwp: ## build only liblwp, which needs neither Linux nor QEMU
	@$(MAKE) -sC tools/lib/lwp O=$(CURDIR)/build

collect: build/src/linux.fetched ## build only lwp-collect
	@$(MAKE) -sC tools/lwp/collect O=$(CURDIR)/build

collect demo: liblwp
selftests: collect
ifneq ($(filter-out liblwp,$(or $(MAKECMDGOALS),all)),)
liblwp: packages
endif

demo: packages ## build only the demo program
	@$(MAKE) -sC samples/lwp O=$(CURDIR)/build/samples

selftests: packages-test ## build only the test programs
	@$(MAKE) -sC tools/testing/selftests/lwp O=$(CURDIR)/build/selftests

packages: ## install the missing system packages
	@scripts/install-packages

packages-%: packages FORCE
	@scripts/install-packages $*

clean: ## remove everything built or fetched
	rm -rf build

help: ## show this list
	@sed -n 's/^\([a-z-]*\):.* ## /\1\t/p' Makefile | expand -t 15
	@echo
	@echo 'LINUX_SRC=, QEMU_SRC=   the upstream version, tarball or tree to build on'
	@echo 'DEBIAN_MIRROR=, DEBIAN_SECURITY_MIRROR=   mirrors, instead of those that apt uses'
	@echo 'LINUX_MIRROR=, QEMU_MIRROR=   where release tarballs are, if Debian has none'
	@echo 'JOBS=                   compilers per tree (default: one per CPU)'

build/src/linux.origin build/src/qemu.origin: build/src/%.origin: FORCE
	@scripts/choose-origin $*

build/src/linux.fetched build/src/qemu.fetched: build/src/%.fetched: build/src/%.origin | packages
	@$(STEP) fetch-$* scripts/fetch $*
	@touch $@

# These are stamped before the work begins. A product is stamped at the end, and so
# would look newer than a file that was edited meanwhile.
build/src/kernel.inputs: $(KERNEL_INPUTS) $(wildcard configs/*.config) scripts/build-kernel
build/src/perf.inputs: $(PERF_INPUTS) tools/lwp/elfutils_search.c scripts/build-perf
build/src/qemu.inputs: $(QEMU_INPUTS) configs/qemu-devices.mak scripts/build-qemu
$(patsubst %,build/src/%.inputs,kernel perf qemu):
	@mkdir -p $(@D)
	@touch $@

build/src/linux.overlaid: build/src/linux.fetched build/src/kernel.inputs build/src/perf.inputs
	@$(STEP) overlay-linux scripts/overlay linux . $(KERNEL_DIRS) $(PERF_DIRS)
	@touch $@

build/src/qemu.overlaid: build/src/qemu.fetched build/src/qemu.inputs
	@$(STEP) overlay-qemu scripts/overlay qemu qemu .
	@touch $@

$(LIBEXEC)/vmlinux: build/src/linux.fetched build/src/kernel.inputs | build/src/linux.overlaid
	@$(STEP) kernel scripts/build-kernel

$(LIBEXEC)/vmlinux-%: build/src/linux.fetched build/src/kernel.inputs configs/%.config \
		      | build/src/linux.overlaid
	@$(STEP) kernel-$* scripts/build-kernel $*

build/bin/perf: build/src/linux.fetched build/src/perf.inputs | build/src/linux.overlaid
	@$(STEP) perf scripts/build-perf

$(LIBEXEC)/qemu-system-x86_64: build/src/qemu.overlaid
	@$(STEP) qemu scripts/build-qemu

build/bin/lwp-run $(LIBEXEC)/init: launcher ;

$(LIBEXEC)/snapshot: $(addprefix $(LIBEXEC)/,vmlinux qemu-system-x86_64 init) build/bin/lwp-run
	@$(STEP) snapshot build/bin/lwp-run --make-snapshot

build/man/perf-lwp.1: tools/perf/Documentation/perf-lwp.txt | build/src/linux.overlaid packages-install
	@asciidoctor -b manpage -a mansource=perf -a manmanual='perf Manual' -I$(PERF_DOCS) \
		-r asciidoctor-extensions -o $@ $<
