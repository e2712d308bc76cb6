/*
 * The way between native code and C
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "frame.h"

#define SAVE(guest, host)   mov %host, FRAME_REGS + 8 * guest(%rbp);
#define LOAD(guest, host)   mov FRAME_REGS + 8 * guest(%rbp), %host;
#define VECTORS             0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

        .text

/*
 * The callouts are called, but return by a jump: what follows the call is a
 * NativeSite. C answers with where to go in RAX, and a value for RSI in RDX.
 */

/* From TCG's code, where RBP is the CPUX86State. */
        .globl  native_callout_from_tcg
        .type   native_callout_from_tcg, @function
native_callout_from_tcg:
        mov     %rbp, %rdi
        pop     %rsi
        call    native_enter
        mov     %rdx, %rbp
        jmp     .Lresume
        .size   native_callout_from_tcg, . - native_callout_from_tcg

/*
 * From native code, by a jump: RSI was not in the first of its two places in
 * the jump cache, which RDI points to.
 */
        .globl  native_second_jump
        .type   native_second_jump, @function
native_second_jump:
        xor     $JUMP_SIZE, %rdi
        cmp     (%rdi), %rsi
        jne     1f
        and     $-4096, %rsi
        mov     %rsi, FRAME_PAGE(%rbp)
        jmp     *8(%rdi)
1:      lea     native_jump_site(%rip), %rdi
        push    %rdi
        jmp     native_callout
        .size   native_second_jump, . - native_second_jump

/* From native code, with an address in RSI if the site has one. */
        .globl  native_callout
        .type   native_callout, @function
native_callout:
        FOR_EACH_PINNED_REGISTER(SAVE)
        mov     %eax, FRAME_STATUS(%rbp)
        cmpb    $0, FRAME_HAS_VECTORS(%rbp)
        je      1f
        mov     FRAME_VECTORS(%rbp), %rax
        .irp    n, VECTORS
        vmovdqu %ymm\n, VECTOR_STRIDE * \n(%rax)
        .endr
        vzeroupper
1:      lea     -FRAME_BIAS(%rbp), %rdi
        pop     %rdx
        call    native_serve

.Lresume:
        mov     %rax, %rdi
        mov     %rdx, %rsi
        cmpb    $0, FRAME_RUNNING(%rbp)
        je      .Lleave
        cmpb    $0, FRAME_HAS_VECTORS(%rbp)
        je      1f
        mov     FRAME_VECTORS(%rbp), %rax
        .irp    n, VECTORS
        vmovdqu VECTOR_STRIDE * \n(%rax), %ymm\n
        .endr
1:      mov     FRAME_STATUS(%rbp), %eax
        FOR_EACH_PINNED_REGISTER(LOAD)
        jmp     *%rdi

.Lleave:
        mov     FRAME_ENV(%rbp), %rbp
        jmp     *%rdi
        .size   native_callout, . - native_callout

        .section .note.GNU-stack, "", @progbits
