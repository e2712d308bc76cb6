/* SPDX-License-Identifier: GPL-2.0 */
/* Running machine code with chosen registers and segments, and catching its faults. */
#ifndef EXECUTE_H
#define EXECUTE_H

#include <signal.h>

#include "lwp.h"

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R15 = 15, NR_REGISTERS };
enum { NO_TRAP, TRAP_UD = 6, TRAP_SS = 12, TRAP_GP = 13, TRAP_PF = 14 };

#define CARRY		0x001
#define STATUS_FLAGS	0x8d5

#define USER32_CS	0x23
#define USER_DS		0x2b
#define USER_CS		0x33

#define NON_CANONICAL	0x8000000000000000
#define KERNEL_ADDRESS	0xffffffff81000000

#define LLWPCB_EAX	"8f e9 78 12 c0"
#define LLWPCB_RAX	"8f e9 f8 12 c0"
#define SLWPCB_EAX	"8f e9 78 12 c8"
#define SLWPCB_RAX	"8f e9 f8 12 c8"
#define LWPINS_ECX_EAX	"8f ea 78 12 c1 78 56 34 12"
#define LWPVAL_ECX_EAX	"8f ea 78 12 c9 78 56 34 12"
#define LWPINS_MEM_RDI	"8f ea 78 12 07 78 56 34 12"
#define LWPVAL_MEM_RDI	"8f ea 78 12 0f 78 56 34 12"

/* enter.S knows the offsets up to ds. */
struct machine {
	uint64_t regs[NR_REGISTERS];	/* RSP is neither loaded nor stored */
	uint64_t flags;
	uint16_t ds;			/* 0 for a flat one */
	uint16_t cs;			/* 0 for 64-bit mode */
	uint32_t cs_base;
	uint64_t fault_ip;
	uint64_t fault_address;
};

struct code_row {
	const char *name;
	const char *code;
};

/* Where execute() puts the code: the start of a page below 4 GiB. */
uint8_t *code_page(void);
/* @code is bytes in hexadecimal. Returns the exception's vector, or NO_TRAP. */
int execute(struct machine *machine, const char *code);
int try_llwpcb(const void *cb);
siginfo_t fatal_signal(void (*action)(struct lwpcb *), struct lwpcb *cb);

#endif
