// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Which threads have a segment, through thread exit, exit(), fork() and dlopen(). */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "internal.h"
#include "writer.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int setup_error;
static pthread_key_t exit_key;

static struct {
	pthread_mutex_t	lock;
	pid_t		pid;		/* whose writers these are */
	struct writer	*writers;

	/* What the holder of the lock gets back. */
	sigset_t	signals;
	int		cancel_state;
	int		saved_errno;
} process = { .lock = PTHREAD_MUTEX_INITIALIZER };

static __thread struct writer *own;

/* A handler that calls exit() or fork() must not find the lock held by its own thread. */
static void lock_process(void)
{
	int cancel_state, saved_errno = errno;
	sigset_t all, signals;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &signals);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&process.lock);
	process.signals = signals;
	process.cancel_state = cancel_state;
	process.saved_errno = saved_errno;
}

static void unlock_process(void)
{
	int cancel_state = process.cancel_state, saved_errno = process.saved_errno;
	sigset_t signals = process.signals;

	pthread_mutex_unlock(&process.lock);
	pthread_setcancelstate(cancel_state, NULL);
	pthread_sigmask(SIG_SETMASK, &signals, NULL);
	errno = saved_errno;
}

/* False too in the child of a bare clone(), which has the list but not the segments. */
static bool has_writers(void)
{
	return load_acquire(&process.pid) == getpid();
}

static struct writer *own_writer(void)
{
	return own && has_writers() ? own : NULL;
}

static void forget_parent(void)
{
	while (process.writers) {
		struct writer *writer = process.writers;

		process.writers = writer->next;
		lwp_writer_forget(writer);
	}
	own = NULL;
	store_release(&process.pid, 0);
}

static void enter_child(void)
{
	forget_parent();
	unlock_process();
}

static void leave_thread(void *unused __attribute__((unused)))
{
	lwp_detach();
}

static void set_up(void)
{
	setup_error = -(pthread_key_create(&exit_key, leave_thread) ?:
			pthread_atfork(lock_process, unlock_process, enter_child));
}

static int add_writer(const char *directory, const struct lwp_config *config, size_t ring_size)
{
	struct writer *writer;
	int error;

	if (!has_writers())
		forget_parent();
	if (own)
		return -LWP_EATTACHED;

	error = lwp_writer_create(&writer, directory, config, ring_size);
	if (error)
		return error;

	/* A scan takes as long as there are threads, and the loader reports its own changes. */
	if (!process.writers)
		error = lwp_mappings_update(NULL);
	lwp_mappings_log_all(writer);
	error = error ?: lwp_writer_reveal(writer);
	if (error) {
		lwp_writer_discard(writer);
		return error;
	}

	writer->next = process.writers;
	process.writers = writer;
	own = writer;
	store_release(&process.pid, getpid());
	return 0;
}

int lwp_attach_in(const char *directory, const struct lwp_config *config, size_t ring_size)
{
	int error;

	pthread_once(&once, set_up);
	error = setup_error ?: -pthread_setspecific(exit_key, &process);
	if (error)
		return error;

	lock_process();
	error = add_writer(directory, config, ring_size ?: LWP_DEFAULT_RING_SIZE);
	unlock_process();
	return error ?: lwp_start(own->view.cb);
}

int lwp_attach(const struct lwp_config *config, size_t ring_size)
{
	char directory[PATH_MAX];

	return lwp_directory(directory, sizeof(directory)) ?:
	       lwp_attach_in(directory, config, ring_size);
}

/* Keeps the library's own work out of the profile. */
static bool pause_own(void)
{
	return own && lwp_active() == own->view.cb && !lwp_stop();
}

int lwp_detach(void)
{
	struct writer *writer = own_writer(), **link = &process.writers;

	if (!writer)
		return -LWP_ENOT_ATTACHED;

	pause_own();
	lock_process();
	/* The last chance to note code that was mapped by hand. */
	if (process.writers == writer && !writer->next)
		lwp_mappings_update(writer);

	while (*link != writer)
		link = &(*link)->next;
	*link = writer->next;
	own = NULL;
	lwp_writer_finish(writer);
	lwp_writer_free(writer);
	unlock_process();
	return 0;
}

int lwp_publish(void)
{
	struct writer *writer = own_writer();

	if (!writer)
		return -LWP_ENOT_ATTACHED;

	lwp_writer_publish(writer);
	return 0;
}

const char *lwp_attached_path(void)
{
	return own_writer() ? own->path : NULL;
}

static int refresh(bool names)
{
	bool paused;
	int error;

	if (!has_writers())
		return 0;

	paused = pause_own();
	lock_process();
	error = process.writers ? lwp_mappings_update(process.writers) : 0;
	for (struct writer *writer = process.writers; writer; writer = writer->next) {
		if (error)
			__atomic_add_fetch(&writer->view.header->log_dropped, 1, __ATOMIC_RELAXED);
		if (names)
			lwp_writer_read_name(writer);
	}
	unlock_process();
	if (paused)
		lwp_start(own->view.cb);
	return error;
}

int lwp_refresh(void)
{
	return refresh(true);
}

void lwp_thread_renamed(pthread_t thread)
{
	if (!has_writers())
		return;

	lock_process();
	for (struct writer *writer = process.writers; writer; writer = writer->next) {
		if (pthread_equal(writer->thread, thread))
			lwp_writer_read_name(writer);
	}
	unlock_process();
}

void lwp_object_loaded(void)
{
	refresh(false);
}

/*
 * A shared object calls this after it is mapped and before its constructors. A
 * wrapper around dlopen() would come too late for those, miss what the C library
 * loads, and change whose run path is searched.
 */
__attribute__((weak)) void __gmon_start__(void)
{
	lwp_object_loaded();
}

/* Other threads run on until the process ends. Readers find their records without a flush. */
static __attribute__((destructor(101))) void leave_process(void)
{
	lwp_refresh();
	lwp_detach();
}
