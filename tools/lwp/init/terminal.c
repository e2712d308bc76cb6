// SPDX-License-Identifier: GPL-2.0
/*
 * The guest's terminal: a pty in EXTPROC mode, which leaves input processing
 * to the host's terminal and reports each change of modes for it to copy.
 */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "channel.h"
#include "init.h"
#include "loop.h"
#include "relay.h"
#include "util.h"

#define LINE_CHECK_MS	10
#define REARM_MS	100

static int master = -1, slave = -1;
static struct termios modes;
static int64_t rearm_time;

static void arm(void)
{
	modes.c_lflag |= EXTPROC;
	tcsetattr(master, TCSANOW, &modes);
	rearm_time = 0;
}

static void report_modes(void)
{
	struct termios wanted;

	tcgetattr(master, &modes);
	/* "stty sane" clears it, and would complain if it were back at once. */
	if (!(modes.c_lflag & EXTPROC) && !rearm_time)
		rearm_time = monotonic_ns() + REARM_MS * NS_PER_MS;
	wanted = modes;
	wanted.c_lflag &= ~EXTPROC;
	send_data(MSG_TERMINAL_MODES, 0, &wanted, sizeof(wanted));
}

static void rearm(void)
{
	tcgetattr(master, &modes);
	arm();
}

void terminal_watch(void)
{
	if (rearm_time && monotonic_ns() >= rearm_time)
		rearm();
	if (rearm_time)
		loop_wake_within(REARM_MS);
}

/* In packet mode a read gives a status byte, followed by output if it is 0. */
static ssize_t read_output(int fd, void *data, size_t size)
{
	ssize_t length = read(fd, data, size), kept = 0;
	char *bytes = data;
	bool host_adds_cr;

	if (length <= 0)
		return length;
	/* Unarmed, it tells of no change, such as the one before a prompt for a password. */
	if ((bytes[0] & TIOCPKT_IOCTL) || rearm_time)
		report_modes();

	host_adds_cr = (modes.c_oflag & OPOST) && (modes.c_oflag & ONLCR);
	for (ssize_t i = 1; i < length; i++) {
		if (!host_adds_cr || bytes[i] != '\r' || i + 1 == length || bytes[i + 1] != '\n')
			bytes[kept++] = bytes[i];
	}
	errno = EAGAIN;
	return kept ?: -1;
}

static ssize_t write_input(int fd, const void *data, size_t size)
{
	if (rearm_time)
		rearm();
	return write(fd, data, size);
}

/* EXTPROC knows no line ends, so lines are handed over one at a time. */
static size_t unread_line(int fd __attribute__((unused)))
{
	if (!(modes.c_lflag & ICANON) || !is_readable(slave))
		return 0;
	loop_wake_within(LINE_CHECK_MS);
	return 1;
}

static int open_slave(void)
{
	return MUST(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
}

/* Returns the command's end. */
int terminal_create(const struct job *job, int stream)
{
	static const struct source_ops output = { .window = OUTPUT_WINDOW, .read = read_output };
	static const struct sink_ops input = { .write = write_input, .unread = unread_line };

	master = MUST(open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
	MUST(ioctl(master, TIOCSPTLCK, &(int){ 0 }));
	slave = open_slave();
	MUST(fchown(slave, job->uid, job->gid));

	modes = job->terminal_modes;
	arm();
	terminal_set_size(&job->window_size);
	MUST(ioctl(master, TIOCPKT, &(int){ 1 }));

	relay_add_source(stream, MUST(fcntl(master, F_DUPFD_CLOEXEC, 0)), &output);
	relay_add_sink(stream, MUST(fcntl(master, F_DUPFD_CLOEXEC, 0)), &input);
	return open_slave();
}

void terminal_set_size(const struct winsize *size)
{
	ioctl(master, TIOCSWINSZ, size);
}

/* Sends @signal as the terminal would. Returns false if there is none. */
bool terminal_signal(int signal)
{
	pid_t foreground = tcgetpgrp(master);

	if (foreground <= 0)
		return false;
	if (!(modes.c_lflag & NOFLSH))
		tcflush(slave, TCIFLUSH);
	kill(-foreground, signal);
	return true;
}

/* Lets the output come to its end, once the command's processes are gone. */
void terminal_release(void)
{
	if (slave >= 0)
		close(slave);
	slave = -1;
}

/* Makes it the controlling terminal of the caller's session. */
void terminal_control(void)
{
	if (slave >= 0)
		MUST(ioctl(slave, TIOCSCTTY, 0));
}
