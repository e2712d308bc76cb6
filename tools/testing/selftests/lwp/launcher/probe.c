// SPDX-License-Identifier: GPL-2.0
/* Small acts that a shell cannot do. usage: probe ACT [ARGUMENT...] */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* FILE TEXT: writes through a shared mapping, which a child then keeps for ever. */
static void map(char **arguments)
{
	size_t size = strlen(arguments[1]);
	int fd = open(arguments[0], O_RDWR | O_CREAT, 0666);
	char *memory;

	if (fd < 0 || ftruncate(fd, size))
		err(1, "%s", arguments[0]);
	memory = mmap(NULL, size, PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	memcpy(memory, arguments[1], size);
	if (!fork())
		pause();
}

static void temporary(char **arguments __attribute__((unused)))
{
	FILE *file = tmpfile();

	if (!file || ftruncate(fileno(file), 1234) || fseek(file, 0, SEEK_END))
		err(1, "tmpfile");
	printf("%ld\n", ftell(file));
}

/* COMMAND...: runs it with a socket for stdout, and copies what arrives there. */
static void on_socket(char **arguments)
{
	int fds[2];
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds))
		err(1, "socketpair");
	if (!fork()) {
		dup2(fds[1], STDOUT_FILENO);
		execvp(arguments[0], arguments);
		err(1, "%s", arguments[0]);
	}
	close(fds[1]);
	while (read(fds[0], &byte, 1) == 1)
		putchar(byte);
	wait(NULL);
}

static void avx512(char **arguments __attribute__((unused)))
{
	asm volatile("vpxord %zmm0, %zmm0, %zmm0");
}

/* MIB */
static void hog(char **arguments)
{
	size_t size = (size_t)atoi(arguments[0]) << 20;
	volatile char *memory = malloc(size);

	if (!memory)
		err(1, "malloc");
	for (size_t i = 0; i < size; i += 4096)
		memory[i] = 1;
}

static void __attribute__((noinline)) spin_for(unsigned long rounds)
{
	while (rounds--)
		asm volatile("");
}

/* ROUNDS: says when it has started. */
static void spin(char **arguments)
{
	puts("spinning");
	fflush(stdout);
	spin_for(strtoul(arguments[0], NULL, 0));
}

/* Works for as long as its addresses, random bytes, pid and the date say. */
static void chance(char **arguments)
{
	unsigned short from_call, from_device;
	int fd = open("/dev/urandom", O_RDONLY);
	struct timespec now;

	if (getrandom(&from_call, 2, 0) != 2 || read(fd, &from_device, 2) != 2)
		err(1, "random bytes");
	spin_for(from_call + from_device);
	spin_for(*(unsigned short *)getauxval(AT_RANDOM));
	spin_for(time(NULL) % 65521);
	spin_for(getpid() % 65521);
	spin_for((unsigned long)arguments % 65521);
	spin_for((unsigned long)malloc(1) % 65521);
	spin_for((unsigned long)stdout % 65521);
	for (int i = 0; i < 20000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *contend(void *unused)
{
	for (int i = 0; i < 20000; i++) {
		pthread_mutex_lock(&lock);
		spin_for(200);
		pthread_mutex_unlock(&lock);
		spin_for(200);
	}
	return unused;
}

/* Its count depends on where each thread is preempted. */
static void threads(char **arguments __attribute__((unused)))
{
	pthread_t ids[4];

	for (int i = 0; i < 4; i++) {
		if (pthread_create(&ids[i], NULL, contend, NULL))
			errx(1, "pthread_create");
	}
	for (int i = 0; i < 4; i++)
		pthread_join(ids[i], NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(char **arguments);
		int nr_arguments;
	} acts[] = {
		{ "map", map, 2 },
		{ "temporary", temporary, 0 },
		{ "on-socket", on_socket, 1 },
		{ "avx512", avx512, 0 },
		{ "hog", hog, 1 },
		{ "spin", spin, 1 },
		{ "chance", chance, 0 },
		{ "threads", threads, 0 },
	};

	for (size_t i = 0; i < sizeof(acts) / sizeof(*acts); i++) {
		if (argc >= 2 + acts[i].nr_arguments && !strcmp(argv[1], acts[i].name)) {
			acts[i].run(argv + 2);
			return 0;
		}
	}
	errx(2, "no such act, or too few arguments");
}
