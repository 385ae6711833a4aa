/* timezone.*: the system's time zone, and whether the hardware clock keeps UTC. */

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/families.h"
#include "states/lib/lines.h"
#include "states/lib/machine.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/grains/grains.h"
#include "thin/register.h"
#include "thin/state.h"
#include "thin/tool.h"

#define ZONES "/usr/share/zoneinfo/"
#define LOCALTIME "/etc/localtime"
#define ADJTIME "/etc/adjtime"
#define ADJTIME_CLOCK_LINE 2

/* Where distributions repeat these settings. */
#define ZONE_NAME_FILE "/etc/timezone"
#define SYSCONFIG_CLOCK "/etc/sysconfig/clock"
#define DEBIAN_BOOT_SETTINGS "/etc/default/rcS"
#define OPENRC_CLOCK "/etc/conf.d/hwclock"

struct zone_args {
	const char *name;
	bool utc;
};

static const struct arg_spec system_spec[] = {
	ARG(struct zone_args, name, ARG_TEXT, "a zone such as Europe/Paris", .required = true),
	ARG(struct zone_args, utc, ARG_BOOL,
	    "make the hardware clock keep UTC; False leaves it alone", .fallback = "True"),
	{ 0 },
};

static const struct arg_spec zone_spec[] = {
	ARG_NAMED("timezone", struct zone_args, name, ARG_TEXT, "a zone such as Europe/Paris",
	    .required = true),
	{ 0 },
};

static const struct arg_spec clock_spec[] = {
	ARG_NAMED("clock", struct zone_args, name, ARG_TEXT, "UTC or localtime", .required = true),
	{ 0 },
};

static const char *
zone_file(struct task *t, const char *zone)
{
	const char *path = str_printf(t->arena, ZONES "%s", zone);

	if (require_word(t, "a time zone", zone, "\"$`\\") < 0)
		return NULL;
	if (path_escapes(path_normalize(t->arena, zone)) || !fs_is_file(path))
		return err_null(t->err, "there is no time zone '%s' in " ZONES, zone);
	return path;
}

/* By contents, since a zone has several names and the file may be a copy. Returns 1, 0 or -1. */
static int
is_in_effect(struct task *t, const char *path)
{
	struct str wanted;
	struct str current;

	if (path == NULL || fs_read(t->arena, path, &wanted, t->err) < 0)
		return -1;
	if (fs_read(t->arena, LOCALTIME, &current, t->err) < 0)
		return t->err->sys == ENOENT ? 0 : -1;
	return str_equal(wanted, current);
}

static int
link_localtime(struct task *t, const char *path)
{
	const char *temporary = fs_name_beside(t->arena, LOCALTIME);
	int rc = janitor_watch_path(t->agent, temporary, t->err);

	if (rc == 0 && (symlink(path, temporary) < 0 || rename(temporary, LOCALTIME) < 0)) {
		rc = err_sys(t->err, "cannot replace " LOCALTIME);
		unlink(temporary);
	}
	janitor_forget_path(t->agent, temporary);
	return rc;
}

static int
set_zone(struct task *t, const char *zone)
{
	const char *path = zone_file(t, zone);
	const char *quoted = str_printf(t->arena, "\"%s\"", zone);

	if (path == NULL)
		return -1;
	/* This tells running services. It needs D-Bus, and the link is enough without it. */
	if (grains_systemd_booted())
		tool_output_optional(t, WORDS("timedatectl", "set-timezone", zone));
	if (link_localtime(t, path) < 0)
		return -1;
	if (machine_is(t, "Debian Gentoo") || fs_is_file(ZONE_NAME_FILE))
		return lines_write(t, ZONE_NAME_FILE, lines_of(t->arena, str_of(zone)));
	return lines_update_variable(
	    t, SYSCONFIG_CLOCK, machine_is(t, "Suse") ? "TIMEZONE" : "ZONE", quoted);
}

static bool
clock_keeps_utc(struct task *t)
{
	const char *debian = lines_variable(t, DEBIAN_BOOT_SETTINGS, "UTC");
	const char *openrc = lines_variable(t, OPENRC_CLOCK, "clock");
	const char *adjtime = fs_read_optional(t->arena, ADJTIME);

	if (debian != NULL && !grains_systemd_booted())
		return strcasecmp(debian, "yes") == 0;
	if (adjtime != NULL)
		return !str_ends(str_of(adjtime), "LOCAL");
	return openrc == NULL || strcmp(openrc, "local") != 0;
}

static int
write_adjtime(struct task *t, bool utc)
{
	struct value *lines = lines_read(t, ADJTIME);

	if (lines == NULL)
		return -1;
	if (lines->len <= ADJTIME_CLOCK_LINE)
		lines = lines_of(t->arena, STR("0.0 0 0.0\n0\nUTC\n"));
	container_replace(lines, ADJTIME_CLOCK_LINE, value_text(t->arena, utc ? "UTC" : "LOCAL"));
	return lines_write(t, ADJTIME, lines);
}

static int
set_clock(struct task *t, bool utc)
{
	struct tool tool = { .argv =
				 WORDS("timedatectl", "set-local-rtc", utc ? "false" : "true") };

	if (grains_systemd_booted())
		return tool_check(t, tool) != NULL ? 0 : -1;
	if (lines_update_variable(t, DEBIAN_BOOT_SETTINGS, "UTC", utc ? "yes" : "no") < 0 ||
	    lines_update_variable(t, OPENRC_CLOCK, "clock", utc ? "\"UTC\"" : "\"local\"") < 0)
		return -1;
	return write_adjtime(t, utc);
}

static int
timezone_system(struct state *st, const void *args)
{
	const struct zone_args *a = args;
	int in_effect = is_in_effect(st->task, zone_file(st->task, a->name));

	if (in_effect < 0)
		return -1;
	if (in_effect) {
		state_ok(st, "The time zone is already %s", a->name);
	} else if (state_may_change(st, "set the time zone to %s", a->name)) {
		if (set_zone(st->task, a->name) < 0)
			return -1;
		state_plan_text(st, "timezone", a->name);
		state_done(st, "Set the time zone to %s", a->name);
	}
	if (!a->utc || clock_keeps_utc(st->task) ||
	    !state_may_change(st, "make the hardware clock keep UTC"))
		return 0;
	state_plan(st, "utc", value_bool(true));
	return set_clock(st->task, true) < 0 ? -1 :
					       state_done(st, "The hardware clock now keeps UTC");
}

/* The zone below `dir` that the local time is a copy of, or NULL. Zones have capital letters. */
static const char *
find_original(struct task *t, const char *dir)
{
	const char *found = NULL;

	for (char **name = fs_list(t->arena, dir, t->err);
	     found == NULL && name != NULL && *name != NULL; name++) {
		const char *path = path_join(t->arena, dir, *name);

		if (!isupper((unsigned char)**name))
			continue;
		if (fs_is_dir(path))
			found = find_original(t, path);
		else if (is_in_effect(t, path) == 1)
			found = path + strlen(ZONES);
	}
	return found;
}

static struct value *
timezone_get_zone(struct task *t, UNUSED const void *args)
{
	const char *link = fs_read_link(t->arena, LOCALTIME, t->err);
	const char *claims[] = { fs_read_optional(t->arena, ZONE_NAME_FILE),
		lines_variable(t, SYSCONFIG_CLOCK, "ZONE"),
		lines_variable(t, SYSCONFIG_CLOCK, "TIMEZONE") };
	struct str before;
	struct str zone;

	if (!fs_exists(LOCALTIME))
		return value_text(t->arena, "UTC");
	for (size_t i = 0; !grains_systemd_booted() && i < COUNT_OF(claims); i++)
		if (claims[i] != NULL && is_in_effect(t, zone_file(t, claims[i])) == 1)
			return value_text(t->arena, claims[i]);
	if (link != NULL && str_cut(str_of(link), "zoneinfo/", &before, &zone))
		return value_str(t->arena, zone);
	const char *original = find_original(t, ZONES);
	if (original == NULL)
		return err_null(t->err, LOCALTIME " is none of the zones in " ZONES);
	return value_text(t->arena, original);
}

/* This process read the zone when it started, and would miss a change. */
static struct value *
ask_date(struct task *t, const char *format)
{
	const char *text =
	    tool_check(t, (struct tool){ .argv = WORDS("date", format), .inspects = true });

	return text != NULL ? value_text(t->arena, text) : NULL;
}

static struct value *
timezone_get_zonecode(struct task *t, UNUSED const void *args)
{
	return ask_date(t, "+%Z");
}

static struct value *
timezone_get_offset(struct task *t, UNUSED const void *args)
{
	return ask_date(t, "+%z");
}

static struct value *
timezone_set_zone(struct task *t, const void *args)
{
	return set_zone(t, ((const struct zone_args *)args)->name) < 0 ? NULL : value_bool(true);
}

static struct value *
timezone_zone_compare(struct task *t, const void *args)
{
	int in_effect = is_in_effect(t, zone_file(t, ((const struct zone_args *)args)->name));

	return in_effect < 0 ? NULL : value_bool(in_effect);
}

static struct value *
timezone_get_hwclock(struct task *t, UNUSED const void *args)
{
	return value_text(t->arena, clock_keeps_utc(t) ? "UTC" : "localtime");
}

static struct value *
timezone_set_hwclock(struct task *t, const void *args)
{
	const char *clock = ((const struct zone_args *)args)->name;
	bool utc = strcasecmp(clock, "UTC") == 0;

	if (!utc && strcasecmp(clock, "localtime") != 0)
		return err_null(t->err, "the clock keeps UTC or localtime, not '%s'", clock);
	return set_clock(t, utc) < 0 ? NULL : value_bool(true);
}

static const struct state_def states[] = {
	DEFINE("timezone.system", "The system's time zone.", system_spec, struct zone_args,
	    timezone_system),
	{ .run = NULL },
};

static const struct function_def functions[] = {
	DEFINE_WITHOUT_ARGS("timezone.get_hwclock",
	    "What the hardware clock keeps: UTC or localtime.", timezone_get_hwclock),
	DEFINE_WITHOUT_ARGS(
	    "timezone.get_offset", "The offset from UTC, such as +0100.", timezone_get_offset),
	DEFINE_WITHOUT_ARGS("timezone.get_zone", "The time zone's name.", timezone_get_zone),
	DEFINE_WITHOUT_ARGS(
	    "timezone.get_zonecode", "The time zone's abbreviation.", timezone_get_zonecode),
	DEFINE("timezone.set_hwclock", "Say what the hardware clock keeps.", clock_spec,
	    struct zone_args, timezone_set_hwclock),
	DEFINE("timezone.set_zone", "Set the time zone.", zone_spec, struct zone_args,
	    timezone_set_zone),
	DEFINE("timezone.zone_compare", "Whether this time zone is in effect.", zone_spec,
	    struct zone_args, timezone_zone_compare),
	{ .run = NULL },
};

const struct family family_timezone = { STATE_TABLES(states), FUNCTION_TABLES(functions) };
