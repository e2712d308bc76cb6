// SPDX-License-Identifier: GPL-2.0
/* The command line. */
#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "collect.h"

#define BLANKS		" \t\r\n"
#define MAX_RING_SIZE	(LWP_RING_SIZE_MASK >> 20 << 20)

static const char usage[] =
"usage: lwp-collect [OPTION...] -- COMMAND [ARG...]\n"
"       lwp-collect [OPTION...] [PID | SEGMENT | DIRECTORY]...\n"
"Profile every thread of COMMAND with AMD Lightweight Profiling, or read the\n"
"segments of programs that use liblwp, whether they still run or not.\n"
"\n"
"  -f, --format FORMAT   perf (default), text or json\n"
"  -o, --output FILE     default: perf.data, or standard output for text and json\n"
"  -d, --dir DIRECTORY   where segments are (default: $LWP_DIR, or /dev/shm/lwp-UID)\n"
"  -F, --follow          keep reading, and free the rings, until the processes end\n"
"  -l, --list            list segments\n"
"      --clean           remove the segments of processes that have ended\n"
"  -h, --help, --version\n"
"\n"
"With a COMMAND:\n"
"  -e, --event NAME[:PERIOD][,...]\n"
"                        insn_retired (default), branch_retired, dcache_miss,\n"
"                        cpu_clocks, ref_clocks, value or marker\n"
"  -c, --count PERIOD    occurrences per record, for events that give none\n"
"  -m, --ring SIZE       each thread's ring, such as 64K or 8M (default 1M)\n"
"\n"
"Example: lwp-collect -- ./app && perf report\n";

/* Primes, so that they do not keep step with a loop. */
static const uint32_t default_periods[LWP_NR_COUNTERS + 1] = {
	[LWP_EVENT_VALUE]		= 101,
	[LWP_EVENT_INSN_RETIRED]	= 100003,
	[LWP_EVENT_BRANCH_RETIRED]	= 20011,
	[LWP_EVENT_DCACHE_MISS]		= 1009,
	[LWP_EVENT_CPU_CLOCKS]		= 100003,
	[LWP_EVENT_REF_CLOCKS]		= 100003,
};

enum { OPTION_CLEAN = 256, OPTION_VERSION };

static const struct option long_options[] = {
	{ "format",	required_argument,	NULL, 'f' },
	{ "output",	required_argument,	NULL, 'o' },
	{ "dir",	required_argument,	NULL, 'd' },
	{ "follow",	no_argument,		NULL, 'F' },
	{ "list",	no_argument,		NULL, 'l' },
	{ "clean",	no_argument,		NULL, OPTION_CLEAN },
	{ "event",	required_argument,	NULL, 'e' },
	{ "count",	required_argument,	NULL, 'c' },
	{ "ring",	required_argument,	NULL, 'm' },
	{ "help",	no_argument,		NULL, 'h' },
	{ "version",	no_argument,		NULL, OPTION_VERSION },
	{ 0 }
};

struct events {
	bool		any;
	bool		chosen[LWP_NR_COUNTERS + 1];
	uint32_t	common_period;
};

static char *strip(char *text, const char *unwanted)
{
	size_t length = strlen(text);

	while (length && strchr(unwanted, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, unwanted);
}

/* K and M multiply by @kilo and its square. */
static uint32_t parse_amount(const char *what, char *text, unsigned int kilo, uint32_t max)
{
	char *start = strip(text, BLANKS), *unit;
	unsigned long long amount = strtoull(start, &unit, 10);

	unit += strspn(unit, BLANKS);
	if (amount <= max && (tolower(*unit) == 'k' || tolower(*unit) == 'm')) {
		amount *= tolower(*unit++) == 'k' ? kilo : kilo * kilo;
		if (!strcasecmp(unit, "b") || !strcasecmp(unit, "ib"))
			unit = "";
	}
	if (!isdigit((unsigned char)*start) || *unit || !amount || amount > max)
		die(EXIT_USAGE, "%s must be a number from 1 to %u, not '%s'", what, max, start);
	return amount;
}

static uint32_t parse_period(char *text)
{
	return parse_amount("a period", text, 1000, LWP_MAX_PERIOD);
}

/* It takes perf's spelling too, as in lwp/insn_retired/. */
static unsigned int parse_event_name(char *text)
{
	char *name = strip(text, BLANKS "/");

	if (!strncasecmp(name, "lwp/", strlen("lwp/")))
		name += strlen("lwp/");

	for (unsigned int id = 1; id <= LWP_EVENT_MARKER; id++) {
		if (lwp_event_name(id) && !strcasecmp(name, lwp_event_name(id)))
			return id;
	}
	die(EXIT_USAGE, "unknown event '%s'; --help lists the events", name);
}

static void parse_events(struct events *events, struct lwp_config *config, char *list)
{
	events->any = true;
	while (list) {
		char *period = strsep(&list, ",");
		unsigned int id = parse_event_name(strsep(&period, ":"));

		if (id == LWP_EVENT_MARKER) {
			if (period)
				die(EXIT_USAGE, "marker takes no period: every one is recorded");
			continue;
		}
		events->chosen[id] = true;
		if (period)
			config->period[id] = parse_period(period);
	}
}

static void choose_periods(struct events *events, struct lwp_config *config)
{
	events->chosen[LWP_EVENT_INSN_RETIRED] |= !events->any;
	for (unsigned int id = 1; id <= LWP_NR_COUNTERS; id++) {
		if (events->chosen[id] && !config->period[id])
			config->period[id] = events->common_period ?: default_periods[id];
	}
}

static const struct format *parse_format(char *text)
{
	static const struct format *const formats[] = { &perf_format, &text_format, &json_format };
	const char *name = strip(text, BLANKS);

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcasecmp(name, formats[i]->name))
			return formats[i];
	}
	die(EXIT_USAGE, "unknown format '%s'; the formats are perf, text and json", name);
}

static void set_action(struct options *options, enum action action)
{
	if (options->action != READ && options->action != action)
		die(EXIT_USAGE, "choose one of --follow, --list, --clean and -- COMMAND");
	options->action = action;
}

static void choose_output(struct options *options)
{
	if (options->action == LIST || options->action == CLEAN) {
		if (options->output || options->format == &perf_format)
			die(EXIT_USAGE, "--list and --clean only print to standard output");
		options->format = options->format ?: &text_format;
		return;
	}

	options->format = options->format ?: &perf_format;
	if (options->output && !strcmp(options->output, "-")) {
		if (options->format == &perf_format)
			die(EXIT_USAGE, "a perf.data needs a file; try --format text or json");
		options->output = NULL;
	} else if (!options->output && options->format == &perf_format) {
		options->output = "perf.data";
	}
}

static const char *default_directory(void)
{
	static char path[PATH_MAX];
	int error = lwp_directory(path, sizeof(path));

	if (error)
		die(EXIT_FAILURE, "LWP_DIR: %s", lwp_strerror(error));
	return path;
}

static void parse_option(struct options *options, struct events *events, int option)
{
	switch (option) {
	case 'f':
		options->format = parse_format(optarg);
		break;
	case 'o':
		options->output = optarg;
		break;
	case 'd':
		setenv("LWP_DIR", optarg, 1);
		break;
	case 'F':
		set_action(options, FOLLOW);
		break;
	case 'l':
		set_action(options, LIST);
		break;
	case OPTION_CLEAN:
		set_action(options, CLEAN);
		break;
	case 'e':
		parse_events(events, &options->config, optarg);
		break;
	case 'c':
		events->common_period = parse_period(optarg);
		break;
	case 'm':
		options->ring_size = parse_amount("the ring's size", optarg, 1024, MAX_RING_SIZE);
		break;
	case 'h':
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	case OPTION_VERSION:
		puts("lwp-collect " VERSION);
		exit(EXIT_SUCCESS);
	default:
		die(EXIT_USAGE, "--help lists the options");
	}
}

void parse_options(struct options *options, int argc, char **argv)
{
	struct events events = { 0 };
	int own = 1, option;

	while (own < argc && strcmp(argv[own], "--"))
		own++;

	argv[0] = "lwp-collect";
	while ((option = getopt_long(own, argv, "f:o:d:Fle:c:m:h", long_options, NULL)) != -1)
		parse_option(options, &events, option);

	options->arguments = argv + optind;
	if (own < argc) {
		set_action(options, RUN);
		if (optind < own)
			die(EXIT_USAGE, "unexpected '%s' before --", argv[optind]);
		if (own + 1 == argc)
			die(EXIT_USAGE, "a command must follow --");
		options->arguments = argv + own + 1;
	} else if (events.any || events.common_period || options->ring_size) {
		die(EXIT_USAGE, "--event, --count and --ring need a command, after --");
	}

	choose_periods(&events, &options->config);
	choose_output(options);
	options->ring_size = options->ring_size ?: LWP_DEFAULT_RING_SIZE;
	options->directory = default_directory();
}
