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

/* A rare path. Its code goes after the block's. */
typedef struct Stub {
    NativeSite site;
    /* The ends of the jumps that lead here; the second may be NULL */
    uint8_t *from[2];
    bool flags_saved;
    /* For an access */
    NativeAddress address;
    uint8_t *resume;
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

    const NativeInsn *insn;
    /* Charged so far and not yet run, with @insn */
    int refund;

    int nr_stubs;
    /* An instruction needs at most three, and the head and the end one each. */
    Stub stubs[NATIVE_MAX_INSNS * 3 + 2];
} Block;

#define FRAME(member) host_memory(HOST_rbp, FRAME_OFFSET(member))

/* paths.c */
void native_save_flags(Block *b);
void native_free_flags(Block *b);
void native_restore_flags(Block *b);
HostOperand native_slot(int guest);
int native_home(int guest);
HostOperand native_host_address(Block *b, NativeAddress address);
void native_access(Block *b, NativeAddress address, int size, bool store,
                   bool aligned);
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
