/* status.time and dnsutil.serial, which go by the host's own clock and time zone. */

#include <inttypes.h>
#include <stdint.h>
#include <time.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/network/family.h"
#include "thin/agent.h"
#include "thin/function.h"

#define FORMATTED_MAX (4 * KIB)
#define NANOSECONDS_IN_MICROSECOND 1000

/* As Python's strftime() formats a time without a zone. */
static const char *
format_now(struct arena *ar, const char *format)
{
	struct buf known = buf_new(ar);
	char *out = arena_alloc(ar, FORMATTED_MAX);
	struct timespec now;
	struct tm local;

	clock_gettime(CLOCK_REALTIME, &now);
	tzset();
	localtime_r(&now.tv_sec, &local);
	for (; *format != '\0'; format++) {
		if (*format != '%' || format[1] == '\0')
			buf_add_char(&known, *format);
		else if (*++format == 'f')
			buf_printf(&known, "%06ld", now.tv_nsec / NANOSECONDS_IN_MICROSECOND);
		else if (*format != 'z' && *format != 'Z')
			buf_printf(&known, "%%%c", *format);
	}
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	return strftime(out, FORMATTED_MAX, buf_text(&known), &local) > 0 ? out : "";
#pragma GCC diagnostic pop
}

struct time_args {
	const char *format;
};

static const struct arg_spec time_spec[] = {
	ARG(struct time_args, format, ARG_TEXT, "as for strftime",
	    .fallback = "'%A, %d. %B %Y %I:%M%p'"),
	{ 0 },
};

static struct value *
status_time(struct task *t, const void *args)
{
	const struct time_args *a = args;

	return value_text(t->arena, format_now(t->arena, a->format));
}

struct serial_args {
	const char *zone;
	bool update;
};

static const struct arg_spec serial_spec[] = {
	ARG(struct serial_args, zone, ARG_TEXT, "each zone has a number of its own",
	    .fallback = "''"),
	ARG(struct serial_args, update, ARG_BOOL, "move on to the next number, and keep it"),
	{ 0 },
};

static struct value *
dnsutil_serial(struct task *t, const void *args)
{
	const struct serial_args *a = args;
	struct value *serial = value_text(t->arena, format_now(t->arena, "%Y%m%d01"));
	struct value *words = list_new(t->arena);
	int64_t number;

	list_add(
	    words, value_printf(t->arena, "dnsserial%s%s", *a->zone != '\0' ? "_" : "", a->zone));
	struct value *kept = function_call(t, "grains.get", words, NULL);
	if (kept == NULL)
		return NULL;
	if (!a->update)
		return value_truthy(kept) ? kept : serial;

	struct str digits = value_show(t->arena, kept);
	if (str_compare(digits, serial->str) >= 0 && str_to_int(digits, 10, &number) &&
	    number < INT64_MAX)
		serial = value_printf(t->arena, "%" PRId64, number + 1);
	list_add(words, serial);
	return function_call(t, "grains.setval", words, NULL) != NULL ? serial : NULL;
}

const struct function_def time_functions[] = {
	DEFINE("dnsutil.serial", "A zone's serial number, which a grain keeps.", serial_spec,
	    struct serial_args, dnsutil_serial, .signature.needs_master = true),
	DEFINE("status.time", "The host's local time.", time_spec, struct time_args, status_time),
	{ .run = NULL },
};
