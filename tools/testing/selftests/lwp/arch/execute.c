// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "execute.h"

#define FAR_RETURN	0xcb

/* Shared with enter.S */
void enter_code(void);
extern const char leave_code[];
struct machine current;
struct {
	uint32_t offset;
	uint16_t selector;
} far_target;

static sig_atomic_t trap;

uint8_t *code_page(void)
{
	static uint8_t *page;

	if (!page) {
		page = map_low(PAGE);
		protect(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
	}
	return page;
}

static void on_fault(int signal ATTRIBUTE(unused), siginfo_t *info, void *context)
{
	greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;

	trap = regs[REG_TRAPNO];
	current.fault_ip = regs[REG_RIP];
	current.fault_address = (uintptr_t)info->si_addr;
	regs[REG_RIP] = (uintptr_t)leave_code;
	regs[REG_CSGSFS] = (regs[REG_CSGSFS] & ~0xffffLL) | USER_CS;
}

static void catch_faults(bool catch)
{
	struct sigaction action = { .sa_flags = SA_SIGINFO, .sa_sigaction = on_fault };

	if (!catch)
		action = (struct sigaction) { .sa_handler = SIG_DFL };
	CHECK_CALL(sigaction(SIGILL, &action, NULL));
	CHECK_CALL(sigaction(SIGSEGV, &action, NULL));
	CHECK_CALL(sigaction(SIGBUS, &action, NULL));
}

int execute(struct machine *machine, const char *code)
{
	uint8_t *byte = code_page();

	while (*code)
		*byte++ = strtoul(code, (char **)&code, 16);
	*byte = FAR_RETURN;

	current = *machine;
	current.ds = machine->ds ?: USER_DS;
	far_target.offset = (uintptr_t)code_page() - machine->cs_base;
	far_target.selector = machine->cs ?: USER_CS;
	trap = NO_TRAP;

	catch_faults(true);
	enter_code();
	catch_faults(false);

	*machine = current;
	machine->flags &= STATUS_FLAGS;
	return trap;
}

int try_llwpcb(const void *cb)
{
	struct machine machine = { .regs[RAX] = (uintptr_t)cb };

	return execute(&machine, LLWPCB_RAX);
}

/*
 * The first signal that @action raises. It is watched from outside: a record
 * that stays pending would fault again in a signal handler.
 */
siginfo_t fatal_signal(void (*action)(struct lwpcb *), struct lwpcb *cb)
{
	pid_t pid = spawn();
	siginfo_t info;

	if (!pid) {
		CHECK_CALL(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
		action(cb);
		_exit(EXIT_SUCCESS);
	}
	if (!WIFSTOPPED(wait_status(pid)))
		fail("there was no fault");
	CHECK_CALL(ptrace(PTRACE_GETSIGINFO, pid, NULL, &info));
	CHECK_CALL(kill(pid, SIGKILL));
	wait_status(pid);
	return info;
}
