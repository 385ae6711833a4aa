#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/fields.h"
#include "states/sysctl/spelling.h"

/* Free text, in which "010" is not 8 and every blank counts. */
#define TEXT_SETTINGS \
	"kernel/core_pattern kernel/domainname kernel/hostname kernel/hotplug kernel/modprobe " \
	"kernel/poweroff_cmd"
/* Lists of numbers and ranges, such as "1,5-7". */
#define RANGE_SETTINGS "kernel/watchdog_cpumask net/ipv4/ip_local_reserved_ports"
#define RANGE_LIMIT 65536

struct number {
	bool negative;
	unsigned long long size;
};

/* As the kernel reads a number: "0x10" is hexadecimal and "010" is octal. */
static bool
parse_number(struct arena *ar, struct str word, struct number *number)
{
	char *end;

	number->negative = str_skip(&word, "-");
	if (word.len == 0 || !isdigit((unsigned char)*word.ptr))
		return false;
	errno = 0;
	number->size = strtoull(str_dup(ar, word), &end, 0);
	return errno == 0 && *end == '\0';
}

/* How many numbers `text` has, or 0 if it has anything else. */
static size_t
count_numbers(struct arena *ar, struct str text)
{
	struct number number;
	struct str word;
	size_t count = 0;

	for (; str_next_word(&text, &word); count++)
		if (!parse_number(ar, word, &number))
			return 0;
	return count;
}

/* Given fewer numbers than a setting has, as "4" for kernel.printk, the kernel sets only those. */
static bool
starts_with_numbers(struct arena *ar, struct str found, struct str wanted)
{
	struct number a;
	struct number b;
	struct str word;

	while (str_next_word(&wanted, &word))
		if (!parse_number(ar, word, &b) || !str_next_word(&found, &word) ||
		    !parse_number(ar, word, &a) || a.size != b.size ||
		    (a.negative != b.negative && a.size != 0))
			return false;
	return true;
}

/* A flag for each number below RANGE_LIMIT, or NULL if `text` is no list of ranges. */
static const bool *
parse_ranges(struct arena *ar, struct str text)
{
	bool *members = arena_array(ar, RANGE_LIMIT, sizeof(*members));
	struct number first;
	struct number last;
	struct str range;
	struct str end;

	while (text.len > 0 && str_next_field(&text, ",", &range)) {
		if (!str_cut(range, "-", &range, &end))
			end = range;
		if (!parse_number(ar, str_trim(range), &first) || !parse_number(ar, end, &last) ||
		    last.negative || first.size > last.size || last.size >= RANGE_LIMIT)
			return NULL;
		while (first.size <= last.size)
			members[first.size++] = true;
	}
	return members;
}

bool
sysctl_value_holds(struct arena *ar, const char *path, struct str found, struct str wanted)
{
	if (str_equal(found, wanted) || str_among(path, TEXT_SETTINGS))
		return str_equal(found, wanted);
	if (str_among(path, RANGE_SETTINGS)) {
		const bool *a = parse_ranges(ar, found);
		const bool *b = parse_ranges(ar, wanted);

		return a != NULL && b != NULL && memcmp(a, b, RANGE_LIMIT * sizeof(*a)) == 0;
	}
	if (count_numbers(ar, wanted) > 0)
		return starts_with_numbers(ar, found, wanted);
	return value_equal(fields_split(ar, found), fields_split(ar, wanted));
}

bool
sysctl_value_overflows(struct arena *ar, const char *path, struct str found, struct str wanted)
{
	size_t room = str_among(path, TEXT_SETTINGS) ? 0 : count_numbers(ar, found);

	return room > 0 && count_numbers(ar, wanted) > room;
}
