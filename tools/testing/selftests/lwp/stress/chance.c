// SPDX-License-Identifier: GPL-2.0
/* Seeded choices. The C library's generator has a lock, which a fork can inherit held. */
#include "chaos.h"

static __thread unsigned short state[3];

void seed_chance(u64 seed)
{
	/* Neighbouring seeds must not start alike. */
	seed *= 0x9e3779b97f4a7c15;
	seed ^= seed >> 29;
	memcpy(state, &seed, sizeof(state));
}

u64 any_bits(void)
{
	u64 high = jrand48(state);

	return high << 32 | (u32)jrand48(state);
}

u64 below(u64 limit)
{
	return (any_bits() >> 8) % limit;
}

u64 any_size(unsigned int bits)
{
	return any_bits() >> (63 - below(bits));
}

void nap(unsigned int max_us)
{
	usleep(below(max_us));
}
