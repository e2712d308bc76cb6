/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of lwp-run, the host's side. */
#ifndef LWP_RUN_H
#define LWP_RUN_H

#include <sys/types.h>

#include "protocol.h"
#include "util.h"

/* options.c */
struct options {
	char *cpu;		/* as QEMU's -cpu takes it */
	unsigned int cpus;
	uint64_t memory_mib;
	bool root;
	bool reproducible;
	const char *log;
	const char *kernel;
	const char *kernel_args;
	char **command;		/* empty for a shell */
};

void parse_options(struct options *options, int argc, char **argv);

/* install.c */
char *installed_file(const char *name);
void print_version(void);

/* job.c */
void job_prepare(struct job *job, const struct options *options);
struct buffer job_pack(const struct job *job);

/* streams.c */
void streams_describe(struct job *job);
void streams_connect(const struct job *job);
ssize_t write_without_blocking(int fd, const void *data, size_t size);

/* terminal.c */
void terminal_connect(const struct job *job, int stream);
void terminal_set_modes(const struct termios *modes);
void terminal_send_size(void);
void terminal_restore(void);
void terminal_resume(void);

/* boot.c */
int make_initramfs(const struct job *job);
char *kernel_command_line(const struct options *options);

/* log.c */
int log_open(const char *path);
void log_update(void);
void log_show_cause(void);

/* machine.c */
int machine_start(const struct options *options, const struct job *job);
void machine_signal(int signal);
void machine_stop(void);
void machine_explain_end(void);

#endif
