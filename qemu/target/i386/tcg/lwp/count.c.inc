/*
 * Translating blocks that report to the meter
 *
 * This is part of target/i386/tcg/decode-new.c.inc.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#define METER_OFFSET(s, member) \
    (LWP_OFFSET(meter[0].member) + lwp_privilege_of(CPL(s)) * sizeof(LWPMeter))

static bool lwp_reads_counters(X86GenFunc gen)
{
    return gen == gen_RDMSR || gen == gen_WRMSR || gen == gen_lwp_RDPMC ||
           gen == gen_XSAVE || gen == gen_XSAVEOPT || gen == gen_lwp_XRSTOR ||
           gen == gen_SLWPCB || gen == gen_LWPINS || gen == gen_LWPVAL;
}

static LWPCharge lwp_charge_of(X86GenFunc gen)
{
    if (gen == gen_SYSCALL || gen == gen_SYSENTER || gen == gen_INT ||
        gen == gen_INT1 || gen == gen_INT3 || gen == gen_LLWPCB) {
        return LWP_CHARGE_NEVER;
    }
    if (gen == gen_INTO || gen == gen_CALLF || gen == gen_CALLF_m ||
        lwp_reads_counters(gen)) {
        return LWP_CHARGE_AFTER;
    }
    return LWP_CHARGE_AHEAD;
}

static LWPBranchClass lwp_branch_class_of(X86GenFunc gen)
{
    if (gen == gen_Jcc || gen == gen_JCXZ || gen == gen_LOOP ||
        gen == gen_LOOPE || gen == gen_LOOPNE) {
        return LWP_CLASS_CONDITIONAL;
    }
    if (gen == gen_JMP || gen == gen_CALL || gen == gen_RET) {
        return LWP_CLASS_RELATIVE;
    }
    if (gen == gen_JMP_m || gen == gen_CALL_m) {
        return LWP_CLASS_INDIRECT;
    }
    return LWP_CLASS_NONE;
}

/* CMP and TEST are SUB and AND without a destination. */
static bool lwp_is_compare(const X86OpEntry *e)
{
    return (e->gen == gen_SUB || e->gen == gen_AND) && e->op0 == X86_TYPE_None;
}

/* The instruction is decoded and legal, and has no code yet. */
static void gen_lwp_insn_begin(DisasContext *s, CPUX86State *env,
                               X86DecodedInsn *decode)
{
    LWPDisas *lwp = &s->lwp;

    if (env->lwp) {
        lwp_substitute_gen(&decode->e);
    }
    /* Only a block's last instruction may read the clock or interrupt. */
    if (env->lwp && lwp_reads_counters(decode->e.gen)) {
        translator_io_start(&s->base);
    }
    if (!(s->flags & LWP_TB_INSNS)) {
        return;
    }

    lwp->charge = lwp_charge_of(decode->e.gen);
    if (s->flags & LWP_TB_BRANCHES) {
        lwp->branch = lwp_branch_class_of(decode->e.gen);
        lwp->is_compare = lwp_is_compare(&decode->e);
        if (decode->e.gen != gen_Jcc) {
            lwp->compare_length = 0;
        }
    }
    if (lwp->charge == LWP_CHARGE_AFTER || lwp->branch ||
        (s->flags & LWP_TB_LOADS)) {
        lwp->ip = eip_cur_tl(s);
    }
    if ((s->flags & LWP_TB_LOADS) && decode->e.cpuid == X86_FEAT_CLFLUSH) {
        gen_lea_modrm(s, decode);
        gen_helper_lwp_clflush(tcg_env, s->A0);
    }
}

static void gen_lwp_branch(DisasContext *s, TCGv target, bool taken)
{
    uint32_t site = FIELD_DP32(0, LWP_SITE, CLASS, s->lwp.branch);

    site = FIELD_DP32(site, LWP_SITE, TAKEN, taken);
    site = FIELD_DP32(site, LWP_SITE, COMPARE_LENGTH, s->lwp.compare_length);
    gen_helper_lwp_branch(tcg_env, s->lwp.ip, target, tcg_constant_i32(site));
}

/* Control is about to go @diff bytes past the end of the instruction. */
static void gen_lwp_direct_branch(DisasContext *s, target_long diff,
                                  target_ulong mask, bool taken)
{
    if (s->lwp.branch) {
        TCGv target = tcg_temp_new();

        tcg_gen_addi_tl(target, s->lwp.ip, cur_insn_len(s) + diff);
        tcg_gen_andi_tl(target, target, mask);
        gen_lwp_branch(s, target, taken);
    }
}

/* A REP instruction is about to enter itself again, so it has not retired. */
static void gen_lwp_repeat(DisasContext *s)
{
    if (s->flags & LWP_TB_INSNS) {
        TCGv_i64 budget = tcg_temp_new_i64();

        tcg_gen_ld_i64(budget, tcg_env, METER_OFFSET(s, insn_budget));
        tcg_gen_addi_i64(budget, budget, 1);
        tcg_gen_st_i64(budget, tcg_env, METER_OFFSET(s, insn_budget));
    }
}

/* Returns the index of a guest load's address among its arguments, or 0. */
static int lwp_load_address_arg(const TCGOp *op)
{
    QEMU_BUILD_BUG_ON(TCG_TARGET_REG_BITS != 64);

    switch (op->opc) {
    case INDEX_op_qemu_ld_i32:
    case INDEX_op_qemu_ld_i64:
        return 1;
    case INDEX_op_qemu_ld_i128:
        return 2;
    default:
        return 0;
    }
}

/*
 * Reports the loads in the instruction's code, each once it has succeeded.
 * Returns false if there are none.
 */
static bool gen_lwp_loads(DisasContext *s)
{
    TCGv address = NULL;
    TCGOp *last = NULL;
    uint32_t size = 0;

    if (s->prefix & PREFIX_LOCK) {
        /* With several vCPUs this load is hidden in a helper. */
        gen_helper_lwp_load(tcg_env, s->lwp.ip, s->A0, tcg_constant_i32(1));
        return true;
    }

    for (TCGOp *op = s->base.insn_start; op; op = QTAILQ_NEXT(op, link)) {
        int arg = lwp_load_address_arg(op);

        if (!arg) {
            continue;
        }
        /* A vector operand is one load, however many pieces TCG makes of it. */
        if (last && (s->prefix & PREFIX_VEX)) {
            size += memop_size(get_memop(op->args[arg + 1]));
            last = op;
            continue;
        }
        tcg_ctx->emit_before_op = op;
        if (last) {
            gen_helper_lwp_load(tcg_env, s->lwp.ip, address,
                                tcg_constant_i32(size));
        }
        /* The load may overwrite its own address. */
        address = tcg_temp_new();
        tcg_gen_mov_tl(address, temp_tcgv_i64(arg_temp(op->args[arg])));
        size = memop_size(get_memop(op->args[arg + 1]));
        last = op;
    }
    if (last) {
        tcg_ctx->emit_before_op = QTAILQ_NEXT(last, link);
        gen_helper_lwp_load(tcg_env, s->lwp.ip, address,
                            tcg_constant_i32(size));
    }
    tcg_ctx->emit_before_op = NULL;
    return last;
}

/* The instruction has all its code, short of what ends the block. */
static void gen_lwp_insn_end(DisasContext *s)
{
    LWPDisas *lwp = &s->lwp;
    bool ends_block = lwp->charge != LWP_CHARGE_AHEAD;

    if (!(s->flags & LWP_TB_INSNS)) {
        return;
    }

    if ((s->flags & LWP_TB_LOADS) && lwp->charge != LWP_CHARGE_NEVER) {
        ends_block |= gen_lwp_loads(s);
    }
    if (lwp->branch && s->base.is_jmp == DISAS_JUMP) {
        gen_lwp_branch(s, cpu_eip, true);
    }
    if (lwp->charge == LWP_CHARGE_AFTER) {
        gen_helper_lwp_retire(tcg_env, lwp->ip, tcg_constant_i32(CPL(s)));
    }
    if (ends_block && s->base.is_jmp == DISAS_NEXT) {
        s->base.is_jmp = DISAS_TOO_MANY;
    }

    *lwp = (LWPDisas) {
        .first_insn_start = lwp->first_insn_start ?: s->base.insn_start,
        .charged = lwp->charged + (lwp->charge == LWP_CHARGE_AHEAD),
        .last_offset = s->base.pc_next - s->base.pc_first,
        .compare_length = lwp->is_compare ? cur_insn_len(s) : 0,
    };
}

static void gen_lwp_zone_check(TCGv last_ip, TCGLabel *refuse)
{
    TCGv_i64 bound = tcg_temp_new_i64();

    tcg_gen_ld_i64(bound, tcg_env, LWP_OFFSET(zone.last));
    tcg_gen_brcond_i64(TCG_COND_GTU, last_ip, bound, refuse);
    tcg_gen_ld_i64(bound, tcg_env, LWP_OFFSET(zone.first));
    tcg_gen_brcond_i64(TCG_COND_LTU, cpu_eip, bound, refuse);
}

static void gen_lwp_charge(DisasContext *s, TCGLabel *refuse)
{
    const LWPDisas *lwp = &s->lwp;
    /* The last instruction of a block that was cut short may be a stop. */
    bool may_stop = (tb_cflags(s->base.tb) & CF_COUNT_MASK) &&
                    lwp->charged == s->base.num_insns;
    TCGv_i64 budget = tcg_temp_new_i64();
    TCGv last_ip = NULL;

    /* The checks go before icount's, which takes its share once it passes. */
    tcg_ctx->emit_before_op = QTAILQ_FIRST(&tcg_ctx->ops);
    if (may_stop || (s->flags & LWP_TB_ZONED)) {
        last_ip = tcg_temp_new();
        tcg_gen_addi_tl(last_ip, cpu_eip, lwp->last_offset);
    }
    if (s->flags & LWP_TB_ZONED) {
        gen_lwp_zone_check(last_ip, refuse);
    }
    tcg_gen_ld_i64(budget, tcg_env, METER_OFFSET(s, insn_budget));
    tcg_gen_subi_i64(budget, budget, lwp->charged);
    tcg_gen_brcondi_i64(TCG_COND_LT, budget, may_stop ? -1 : 0, refuse);

    tcg_ctx->emit_before_op = lwp->first_insn_start;
    tcg_gen_st_i64(budget, tcg_env, METER_OFFSET(s, insn_budget));
    if (may_stop) {
        tcg_gen_st_tl(last_ip, tcg_env, METER_OFFSET(s, work.ip));
    }
    tcg_ctx->emit_before_op = NULL;
}

/* Notes at each instruction what to give back if the block is left there. */
static void lwp_note_refunds(const LWPDisas *lwp)
{
    uint64_t refund = lwp->charged;

    for (TCGOp *op = lwp->first_insn_start; refund;
         op = QTAILQ_NEXT(op, link)) {
        if (op->opc == INDEX_op_insn_start) {
            tcg_set_insn_start_param(op, 1, tcg_get_insn_start_param(op, 1) |
                                     refund-- << LWP_REFUND_SHIFT);
        }
    }
}

/* Now that the block's length is known, puts the charge in front of it. */
static void gen_lwp_tb_stop(DisasContext *s)
{
    if (!(s->flags & LWP_TB_INSNS)) {
        return;
    }
    /* A refusal leaves the way an interrupt request does. */
    if (!tcg_ctx->exitreq_label) {
        tcg_ctx->exitreq_label = gen_new_label();
    }
    gen_lwp_charge(s, tcg_ctx->exitreq_label);
    lwp_note_refunds(&s->lwp);
}
