// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
// The smallest program that profiles itself, in C++: samples by address.
#include <array>
#include <iostream>
#include <map>

#include <lwp/lwp.h>

static lwp_cb_storage block;
static std::array<lwp_record, 1024> ring;

int main()
{
	lwp_config config{};
	config.period[LWP_EVENT_INSN_RETIRED] = 100000;

	int error = lwp_cb_init(&block.cb, sizeof(block), ring.data(), sizeof(ring), &config);
	if (!error)
		error = lwp_start(&block.cb);
	if (error)
		std::cout << "not profiling: " << lwp_strerror(error) << '\n';

	for (volatile int i = 0; i < 200000; i = i + 1)
		;

	lwp_stop();
	std::map<uint64_t, int> samples;
	lwp_iter iter;
	lwp_iter_begin(&iter, &block.cb);
	while (const lwp_record *record = lwp_iter_next(&iter))
		samples[record->ip]++;
	lwp_iter_end(&iter);

	for (const auto &[ip, count] : samples)
		std::cout << count << " at " << reinterpret_cast<void *>(ip) << '\n';
}
