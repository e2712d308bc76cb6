// SPDX-License-Identifier: GPL-2.0
/* What a branch record leaves out, read from the program's files. */

#include <linux/hash.h>
#include <linux/zalloc.h>

#include "../intel-pt-decoder/intel-pt-insn-decoder.h"
#include "../machine.h"
#include "../session.h"
#include "../thread.h"
#include "trace.h"

#define LWP_CODE_CACHE_BITS	12

struct lwp_code_entry {
	u64		generation;
	u64		ip;
	u32		pid;
	struct lwp_insn	insn;
};

/* Entries of an earlier generation are empty. */
struct lwp_code_cache {
	u64			generation;
	struct lwp_code_entry	entries[1 << LWP_CODE_CACHE_BITS];
};

struct lwp_code_cache *lwp_code__new(void)
{
	struct lwp_code_cache *cache = zalloc(sizeof(*cache));

	if (cache)
		lwp_code__forget(cache);
	return cache;
}

void lwp_code__forget(struct lwp_code_cache *cache)
{
	cache->generation++;
}

static u8 branch_type(const struct intel_pt_insn *insn)
{
	bool indirect = insn->branch == INTEL_PT_BR_INDIRECT;

	if (insn->branch == INTEL_PT_BR_CONDITIONAL)
		return PERF_BR_COND;
	if (insn->op == INTEL_PT_OP_CALL)
		return indirect ? PERF_BR_IND_CALL : PERF_BR_CALL;
	if (insn->op == INTEL_PT_OP_JMP)
		return indirect ? PERF_BR_IND : PERF_BR_UNCOND;

	return insn->op == INTEL_PT_OP_RET ? PERF_BR_RET : PERF_BR_UNKNOWN;
}

static struct lwp_insn decode(struct machine *machine, const struct lwp_frame *frame, u64 ip)
{
	struct thread *thread = machine__findnew_thread(machine, frame->pid, frame->tid);
	unsigned char bytes[INTEL_PT_INSN_BUF_SZ];
	struct intel_pt_insn insn;
	bool is_64_bit = true;
	int size = 0;

	if (thread)
		size = thread__memcpy(thread, machine, bytes, ip, sizeof(bytes), &is_64_bit);
	thread__put(thread);

	if (size <= 0 || intel_pt_get_insn(bytes, size, is_64_bit, &insn))
		return (struct lwp_insn) { .flags = PERF_IP_FLAG_BRANCH };

	return (struct lwp_insn) {
		.flags	= intel_pt_insn_type(insn.op),
		.type	= branch_type(&insn),
		.length	= insn.length,
	};
}

/* The instruction at the record's address. */
struct lwp_insn lwp_code__insn(struct lwp_trace *trace, const struct lwp_sample *sample)
{
	struct lwp_code_cache *cache = trace->code;
	u32 pid = sample->frame->pid;
	u64 ip = sample->record.ip;
	struct lwp_code_entry *entry = &cache->entries[hash_64(ip + pid, LWP_CODE_CACHE_BITS)];

	if (entry->generation != cache->generation || entry->ip != ip || entry->pid != pid) {
		*entry = (struct lwp_code_entry) {
			.generation	= cache->generation,
			.ip		= ip,
			.pid		= pid,
			.insn		= decode(&trace->session->machines.host, sample->frame, ip),
		};
	}
	return entry->insn;
}
