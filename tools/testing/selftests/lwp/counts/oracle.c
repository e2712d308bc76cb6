// SPDX-License-Identifier: GPL-2.0
/*
 * usage: oracle PROGRAM
 *
 * Single-steps PROGRAM and its children on this processor, and prints the
 * address and kind of each instruction that completes. LWP counts all kinds
 * but "kernel", the instructions that leave user mode.
 */
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "check.h"

#define USER64_CS	0x33
#define INT3		0xcc

enum kind {
	PLAIN,
	REPEATED,
	CONDITIONAL,
	INDIRECT,
	RELATIVE,
	SYSTEM_CALL,
	BREAKPOINT,
};

static const char * const kind_names[] = {
	[PLAIN]		= "plain",
	[REPEATED]	= "plain",
	[CONDITIONAL]	= "conditional",
	[INDIRECT]	= "indirect",
	[RELATIVE]	= "relative",
	[SYSTEM_CALL]	= "kernel",
	[BREAKPOINT]	= "kernel",
};

static unsigned long peek(int request, pid_t tid, unsigned long address)
{
	long word;

	errno = 0;
	word = ptrace(request, tid, address, 0);
	if (errno)
		fail("cannot read %#lx of task %d: %m", address, tid);
	return word;
}

#define peek_register(tid, name) peek(PTRACE_PEEKUSER, tid, offsetof(struct user, regs.name))

static unsigned char peek_byte(pid_t tid, unsigned long address)
{
	return peek(PTRACE_PEEKTEXT, tid, address & ~7UL) >> 8 * (address & 7);
}

static bool is_prefix(pid_t tid, unsigned char byte)
{
	if ((byte & 0xf0) == 0x40)
		return peek_register(tid, cs) == USER64_CS;
	return byte && strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", byte);
}

static enum kind decode(pid_t tid, unsigned long ip)
{
	bool repeated = false;
	unsigned char byte;

	while (is_prefix(tid, byte = peek_byte(tid, ip++)))
		repeated |= byte == 0xf2 || byte == 0xf3;

	switch (byte) {
	case 0x0f:
		byte = peek_byte(tid, ip);
		if (byte == 0x05 || byte == 0x34)
			return SYSTEM_CALL;
		return (byte & 0xf0) == 0x80 ? CONDITIONAL : PLAIN;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return CONDITIONAL;
	case 0xa4 ... 0xa7:
	case 0xaa ... 0xaf:
		return repeated ? REPEATED : PLAIN;
	case 0xc2 ... 0xc3:
	case 0xe8 ... 0xe9:
	case 0xeb:
		return RELATIVE;
	case INT3:
		return BREAKPOINT;
	case 0xcd:
		return SYSTEM_CALL;
	case 0xff:
		byte = peek_byte(tid, ip) >> 3 & 7;
		return byte == 2 || byte == 4 ? INDIRECT : PLAIN;
	default:
		return PLAIN;
	}
}

static int wait_for(pid_t tid)
{
	int status;

	must(waitpid(tid, &status, __WALL));
	return status;
}

static void follow(pid_t tid);

/* A new task runs to its end before its parent goes on, so it must not wait for the parent. */
static int step(pid_t tid, int signal)
{
	unsigned long child;
	int status;

	must(ptrace(PTRACE_SINGLESTEP, tid, 0, signal));
	status = wait_for(tid);
	if (!(status >> 16))
		return status;

	must(ptrace(PTRACE_GETEVENTMSG, tid, 0, &child));
	follow(child);
	return step(tid, 0);
}

/* A step would trap after each element, so run up to a breakpoint behind the instruction. */
static int step_over_string(pid_t tid, unsigned long ip)
{
	unsigned long end = ip, text;
	int status;

	while (is_prefix(tid, peek_byte(tid, end)))
		end++;
	text = peek(PTRACE_PEEKTEXT, tid, ++end);

	must(ptrace(PTRACE_POKETEXT, tid, end, INT3));
	must(ptrace(PTRACE_CONT, tid, 0, 0));
	status = wait_for(tid);
	must(ptrace(PTRACE_POKETEXT, tid, end, text));
	if (WSTOPSIG(status) == SIGTRAP)
		must(ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rip), end));
	return status;
}

/* Returns false once the task has exited. */
static bool try_instruction(pid_t tid)
{
	unsigned long ip = peek_register(tid, rip);
	enum kind kind = decode(tid, ip);
	int status = kind == REPEATED ? step_over_string(tid, ip) : step(tid, 0);
	int signal = WSTOPSIG(status);

	/* Any other signal is a fault, or came before the instruction. */
	if (!WIFSTOPPED(status) || signal == SIGTRAP)
		printf("%lx %s\n", ip, kind_names[kind]);
	if (!WIFSTOPPED(status)) {
		expect_eq(status, 0);
		return false;
	}

	/* This step only enters the handler. */
	if (kind == BREAKPOINT || (signal != SIGTRAP && signal != SIGCHLD))
		expect(WIFSTOPPED(step(tid, signal)));
	return true;
}

static void follow(pid_t tid)
{
	expect(WIFSTOPPED(wait_for(tid)));
	must(ptrace(PTRACE_SETOPTIONS, tid, 0,
		    PTRACE_O_TRACEFORK | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL));
	while (try_instruction(tid))
		;
}

int main(int argc, char **argv)
{
	pid_t pid;

	if (argc != 2)
		fail("usage: oracle PROGRAM");

	pid = must(fork());
	if (!pid) {
		must(ptrace(PTRACE_TRACEME, 0, 0, 0));
		must(execv(argv[1], argv + 1));
	}
	follow(pid);
	return 0;
}
