/*
 * A native block while it is being translated
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef NATIVE_BLOCK_H
#define NATIVE_BLOCK_H

#include "native.h"
#include "assemble.h"

#define NATIVE_MAX_INSNS 40

typedef struct Group Group;

typedef struct Access {
    NativeAddress address;
    uint8_t size;
    bool store;
    bool aligned;
    /* May be NULL. @place is measured like the group's bounds. */
    Group *group;
    int64_t place;
} Access;

struct Group {
    const Access *leader;
    /* From the base register, as it is at the leader */
    int64_t start;
    int64_t end;
    /* Negative if the leader is alone */
    int slot;
};

/* A rare path. Its code goes after the block's. */
typedef struct Stub {
    NativeSite site;
    /* The ends of the jumps that lead here; the second may be NULL */
    uint8_t *from[2];
    bool flags_saved;
    /* For an access */
    NativeAddress address;
    uint8_t *resume;
    bool for_group;
    /* For a jump: from the start of the page */
    int64_t target;
} Stub;

typedef struct Block {
    Assembler a;
    TranslationBlock *tb;
    LWPPrivilege privilege;

    /* The guest's flags are in the host's, in the status word, or in both. */
    bool flags_in_host;
    bool flags_saved;

    struct {
        Access operand;
        Access stack;
    } accesses[NATIVE_MAX_INSNS], *access;
    Group groups[NATIVE_MAX_INSNS * 2];

    const NativeInsn *insn;
    /* Charged so far and not yet run, with @insn */
    int refund;

    int nr_stubs;
    /* An instruction needs at most three, and the head and the end one each. */
    Stub stubs[NATIVE_MAX_INSNS * 3 + 2];
} Block;

#define FRAME(member) host_memory(HOST_rbp, FRAME_OFFSET(member))

/* groups.c */
void native_plan_accesses(Block *b, const NativeInsn *insns, int count);

/* paths.c */
void native_save_flags(Block *b);
void native_free_flags(Block *b);
void native_restore_flags(Block *b);
void native_charge(Block *b, int insns);
HostOperand native_slot(int guest);
int native_home(int guest);
HostOperand native_host_address(Block *b, NativeAddress address);
HostOperand native_access(Block *b, const Access *access);
Stub *native_stub(Block *b, NativeReason reason, HostCondition condition);
void native_jump(Block *b, HostCondition condition, int64_t target);
void native_jump_by_cache(Block *b, int64_t target);
void native_jump_to_rsi(Block *b);
void native_head(Block *b, int demand);
void native_tail(Block *b);

/* rewrite.c */
bool native_can_rewrite(const NativeInsn *insn);
void native_rewrite(Block *b);

#endif
