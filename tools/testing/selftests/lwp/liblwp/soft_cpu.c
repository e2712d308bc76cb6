// SPDX-License-Identifier: GPL-2.0
#include "../driver_lib/check.h"
#include "cpu.h"
#include "soft_cpu.h"

static const struct part {
	const char	*name;
	bool		feature_bit;
	struct lwp_leaf	leaf;
} parts[] = {
	{ "bulldozer",	true,	{ 0x8000000f, 0x80032013, 0x00010200, 0x8000000f } },
	{ "4700s",	true,	{ 0xe000019f, 0x80082018, 0xd0010430, 0xe000019f } },
	/* No such part exists: 48-byte records, and counters at 160. */
	{ "wide",	true,	{ 0xe000007f, 0xa006301a, 0xf001022a, 0xe000007f } },
	{ "old_kernel",	true,	{ 0x00000000, 0x80032013, 0x00010200, 0x8000000f } },
	{ "microcode",	false,	{ 0x8000000f, 0x80032013, 0x00010200, 0x8000000f } },
};

uint64_t soft_clock = 1000;

static struct lwp_cb *active;
static uint32_t head;

static const struct part *part(void)
{
	static const struct part *chosen;

	for (size_t i = 0; !chosen && i < ARRAY_SIZE(parts); i++) {
		if (!strcmp(parts[i].name, getenv("LWP_PART") ?: "4700s"))
			chosen = &parts[i];
	}
	expect(chosen);
	return chosen;
}

struct lwp_leaf lwp_cpu_identify(uint32_t leaf)
{
	if (leaf == 0x80000001)
		return (struct lwp_leaf) { .ecx = part()->feature_bit << 15 };

	return leaf == 0x8000001c ? part()->leaf : (struct lwp_leaf) { 0 };
}

void soft_write_head(void)
{
	if (active)
		active->head = head;
}

void soft_kill(void)
{
	active = NULL;
}

struct lwp_cb *lwp_cpu_store(void)
{
	/* The real one would raise #UD. */
	expect(part()->feature_bit && part()->leaf.eax & 1);
	soft_write_head();
	return active;
}

void lwp_cpu_load(struct lwp_cb *cb)
{
	lwp_cpu_store();
	active = cb;
	if (!cb)
		return;

	expect_at_least(cb->size_random & 0x0fffffff, 32 * (part()->leaf.ebx >> 8 & 0xff));
	cb->flags &= part()->leaf.eax;
	head = cb->head;
	for (unsigned int id = 2; id <= 6; id++) {
		uint32_t *interval = (void *)cb + (part()->leaf.ebx >> 24) + 8 * (id - 1);

		if (cb->flags & 1 << id && *interval < SOFT_MIN_INTERVAL)
			*interval = SOFT_MIN_INTERVAL;
	}
}

bool soft_store(struct lwp_record record)
{
	uint32_t stride = part()->leaf.ebx >> 8 & 0xff;
	uint32_t next = (head + stride) % ((active->size_random & 0x0fffffff) / stride * stride);
	char *slot = (char *)(uintptr_t)active->ring + head;

	if (active->flags & 1 << 30)
		record.timestamp = soft_clock % (1ULL << 40);
	memset(slot, 0, stride);
	memcpy(slot, &record, sizeof(record));

	if (next == active->tail) {
		active->missed++;
		if (!(active->flags & 1 << 29))
			return false;
	}
	head = next;
	return true;
}

void lwp_cpu_insert(void)
{
	soft_mark(0);
}
