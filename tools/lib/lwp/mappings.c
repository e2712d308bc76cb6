// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/*
 * The process's executable mappings. They come from /proc and not from the
 * loader, whose locks a fork's child may never get. Callers hold the process lock.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "system.h"
#include "writer.h"

#define PAGE		4096
#define HISTORY_STEP	(64 * 1024)
#define ALIGN_UP(n, to)	(((n) + (to) - 1) / (to) * (to))

struct known {
	size_t			size;
	bool			replaced;
	struct lwp_mapping	mapping;	/* its path is stale: the history moves */
	char			path[];
};

/* Every distinct mapping that the process has had. */
static struct {
	char	*bytes;
	size_t	used;
	size_t	capacity;
} history;

#define for_each_known(known)							\
	for (size_t at_ = 0;							\
	     at_ < history.used && ((known) = (struct known *)(history.bytes + at_));	\
	     at_ += (known)->size)

struct scan {
	struct writer	*writers;
	uint64_t	time;
	int		memory;
	uint64_t	image_start;	/* the last mapping of a file's first page */
	uint64_t	image_inode;
};

static void find_build_id(struct lwp_mapping *mapping, const char *notes, size_t size, size_t align)
{
	Elf64_Nhdr note;

	for (size_t at = 0, value; at + sizeof(note) <= size;
	     at = ALIGN_UP(value + note.n_descsz, align)) {
		memcpy(&note, notes + at, sizeof(note));
		value = ALIGN_UP(at + sizeof(note) + note.n_namesz, align);
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    note.n_descsz <= LWP_BUILD_ID_SIZE && value + note.n_descsz <= size &&
		    !memcmp(notes + at + sizeof(note), ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU))) {
			memcpy(mapping->build_id, notes + value, note.n_descsz);
			mapping->build_id_size = note.n_descsz;
			return;
		}
	}
}

/* Linkers put the note in the first page. A read cannot fault if the file is being unloaded. */
static void read_build_id(struct lwp_mapping *mapping, const struct scan *scan)
{
	static union {
		Elf64_Ehdr	elf;
		char		bytes[PAGE];
	} page;
	Elf64_Phdr part;

	if (pread(scan->memory, &page, PAGE, scan->image_start) != PAGE ||
	    memcmp(page.elf.e_ident, ELFMAG, SELFMAG) || page.elf.e_phoff > PAGE)
		return;

	for (size_t i = 0, at = page.elf.e_phoff; i < page.elf.e_phnum && at + sizeof(part) <= PAGE;
	     i++, at += sizeof(part)) {
		memcpy(&part, page.bytes + at, sizeof(part));
		if (part.p_type == PT_NOTE && part.p_offset < PAGE &&
		    part.p_filesz <= PAGE - part.p_offset)
			find_build_id(mapping, page.bytes + part.p_offset, part.p_filesz,
				      part.p_align == 8 ? 8 : 4);
	}
}

static bool is_same(const struct known *known, const struct lwp_mapping *mapping)
{
	return known->mapping.start == mapping->start && known->mapping.end == mapping->end &&
	       known->mapping.offset == mapping->offset && !strcmp(known->path, mapping->path) &&
	       !memcmp(known->mapping.build_id, mapping->build_id, LWP_BUILD_ID_SIZE);
}

static int remember(const struct lwp_mapping *mapping)
{
	size_t size = ALIGN_UP(sizeof(struct known) + strlen(mapping->path) + 1, sizeof(size));
	struct known *known;

	if (history.used + size > history.capacity) {
		size_t capacity = history.capacity + HISTORY_STEP;
		void *bytes = history.bytes ?
			mremap(history.bytes, history.capacity, capacity, MREMAP_MAYMOVE) :
			mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			     -1, 0);

		if (bytes == MAP_FAILED)
			return -errno;
		history.bytes = bytes;
		history.capacity = capacity;
	}

	known = (struct known *)(history.bytes + history.used);
	*known = (struct known) { .size = size, .mapping = *mapping };
	memcpy(known->path, mapping->path, strlen(mapping->path) + 1);
	history.used += size;
	return 0;
}

/*
 * Where there was never other code, a mapping can apply from the start, which
 * also covers code that ran before it was noticed.
 */
static int note_mapping(const struct scan *scan, struct lwp_mapping *mapping)
{
	struct known *known, *same = NULL;

	for_each_known(known) {
		if (is_same(known, mapping))
			same = known;
	}
	if (same && !same->replaced)
		return 0;

	for_each_known(known) {
		if (known->mapping.start >= mapping->end || known->mapping.end <= mapping->start)
			continue;
		known->replaced = known != same;
		if (*known->path || *mapping->path)
			mapping->time = scan->time;
	}

	for (struct writer *writer = scan->writers; writer; writer = writer->next)
		lwp_writer_log(writer, mapping);
	return same ? 0 : remember(mapping);
}

static int note_line(struct scan *scan, const char *line)
{
	struct lwp_mapping mapping = { 0 };
	uint64_t inode;
	char rights[5];
	int path;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
		   &mapping.start, &mapping.end, rights, &mapping.offset, &inode, &path) != 5)
		return 0;

	if (!mapping.offset) {
		scan->image_start = mapping.start;
		scan->image_inode = inode;
	}
	/* Nothing retires in the kernel's half, where [vsyscall] is. */
	if (!strchr(rights, 'x') || mapping.start > INT64_MAX)
		return 0;

	mapping.path = line + path;
	if (*mapping.path && inode == scan->image_inode)
		read_build_id(&mapping, scan);
	return note_mapping(scan, &mapping);
}

static int note_lines(struct scan *scan, int fd)
{
	/* The kernel writes a line break in a path as four characters. */
	static char text[5 * PATH_MAX];
	size_t held = 0;
	ssize_t got;

	while ((got = read(fd, text + held, sizeof(text) - held)) > 0) {
		char *line = text, *end = text + held + got, *newline;

		for (; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
			int error;

			*newline = '\0';
			error = note_line(scan, line);
			if (error)
				return error;
		}
		held = end - line;
		memmove(text, line, held);
	}
	return got ? -errno : 0;
}

int lwp_mappings_update(struct writer *writers)
{
	struct scan scan = { .writers = writers, .time = lwp_clock(CLOCK_MONOTONIC) };
	/* Not /proc/self, which is empty once the first thread has left. */
	int fd = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC), error;

	if (fd < 0)
		return -errno;

	scan.memory = open("/proc/thread-self/mem", O_RDONLY | O_CLOEXEC);
	error = note_lines(&scan, fd);
	if (scan.memory >= 0)
		close(scan.memory);
	close(fd);
	return error;
}

void lwp_mappings_log_all(struct writer *writer)
{
	struct known *known;

	for_each_known(known) {
		struct lwp_mapping mapping = known->mapping;

		mapping.time = 0;
		mapping.path = known->path;
		if (!known->replaced)
			lwp_writer_log(writer, &mapping);
	}
}
