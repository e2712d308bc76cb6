#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Random blocks, with accesses, branches and faults in their middle, against the host's
# processor. Each event and mode has code of its own, so each gets a turn.
# To see why block N differs, compare "blocks show SEED N" on the host and in the guest.

# shellcheck source=tools/testing/selftests/lwp/lib.sh
. "$(dirname "$0")/../lib.sh"

readonly BLOCKS=${BLOCKS:-1500} SEED=${SEED:-1}
readonly RUN=("$PROGRAMS/blocks" run "$SEED")
# Begins and ends in the middle of a block.
readonly RANGE=ip_base=0x70005f80,ip_limit=0x70013a00

# usage: as_on_host COUNT [LWP-RUN OPTION...] [PERF COMMAND...]
as_on_host() {
	local count=$1
	shift

	guest "$@" "${RUN[@]}" "$count" >results || return
	head -n "$count" host | diff - results | head -n 20
}

if ! grep -qw adx /proc/cpuinfo || ! grep -qw avx2 /proc/cpuinfo; then
	skip "random blocks" "the host lacks some of their instructions"
	finish
	exit
fi

"${RUN[@]}" "$BLOCKS" >host
check "the host runs every block" equal "$(wc -l <host)" "$BLOCKS"
check "some blocks fault" grep -qv ' 0 faults' host
check "some blocks do not" grep -q ' 0 faults' host

check "blocks act as on the host" as_on_host "$BLOCKS"
check "with two processors" as_on_host "$BLOCKS" --cpus 2
check "in TCG" as_on_host "$BLOCKS" --cpu full,native=0
check "on the reproducible machine" as_on_host "$BLOCKS" \
	--reproducible perf stat -o stat -e lwp/insn_retired/
check "with the cache and branch models" as_on_host "$BLOCKS" perf stat -o stat
check "with an IP filter" as_on_host "$BLOCKS" perf stat -o stat -e "lwp/insn_retired,$RANGE/"
check "with frequent samples" as_on_host $((BLOCKS / 4)) \
	perf record -q -o /dev/null -e lwp/insn_retired/ -c 61
check "with a record of every branch" as_on_host $((BLOCKS / 4)) \
	perf record -q -o /dev/null -e lwp/branch_retired/ -c 1
# A miss in the instruction cache stops the CPU before an instruction, and a data miss after it.
for cpu in full full,native=0; do
	check "$cpu: with a sample at each miss of code" as_on_host "$BLOCKS" --cpu $cpu \
		perf record -q -o /dev/null -e L1-icache-load-misses:u -c 1
	check "$cpu: with a sample at each miss of data" as_on_host $((BLOCKS / 4)) --cpu $cpu \
		perf record -q -o /dev/null -e L1-dcache-load-misses:u,L1-dcache-store-misses:u -c 1
done
finish
