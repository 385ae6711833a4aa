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
#include "states/lib/fields.h"
#include "states/lib/perms.h"
#include "states/lib/resource.h"
#include "states/lib/text_file.h"
#include "states/lib/undo_paths.h"
#include "states/lib/variables.h"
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

	if (fields_require_word(t, "a time zone", zone, "\"$`\\") < 0)
		return NULL;
	if (path_escapes(path_normalize(t->arena, zone)) || !fs_is_file(path))
		return err_null_unmet(t->err, "there is no time zone '%s' in " ZONES, zone);
	return path;
}

/* Compares contents, since a zone has several names and may be copied. Returns 1, 0 or -1. */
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
	int rc = undo_paths_change(t, LOCALTIME, UNDO_ENTRY) < 0 ?
	    -1 :
	    janitor_watch_path(t->agent, temporary, t->err);

	if (rc == 0 && (symlink(path, temporary) < 0 || rename(temporary, LOCALTIME) < 0)) {
		rc = err_sys(t->err, "cannot replace " LOCALTIME);
		unlink(temporary);
	}
	janitor_forget_path(t->agent, temporary);
	return rc;
}

/* Comments in the file stay. */
static int
write_zone_name(struct text_file *f, const char *zone)
{
	struct str word;

	for (size_t i = 0; i < text_file_count(f); i++) {
		struct str line = text_file_line(f, i);
		struct str rest = line;

		if (!str_next_word(&rest, &word) || str_starts(word, "#"))
			continue;
		line = fields_replace(f->task->arena, line, word, zone);
		return text_file_replace(f, i, line) < 0 ? -1 : text_file_write(f, PERMS_ANY);
	}
	return text_file_append(f, str_of(zone)) < 0 ? -1 : text_file_write(f, PERMS_ANY);
}

static int
set_zone(struct task *t, const char *zone)
{
	struct tool tell = { .argv = WORDS("timedatectl", "set-timezone", zone) };
	const char *path = zone_file(t, zone);
	struct proc_result ignored;
	struct text_file f;

	if (path == NULL || text_file_open(t, ZONE_NAME_FILE, NULL, &f) < 0)
		return -1;
	/* This tells running services. It may fail for want of D-Bus, and then the link is enough.
	 */
	if (grains_systemd_booted())
		tool_run(t, tell, &ignored);
	if (link_localtime(t, path) < 0)
		return -1;
	if (f.exists || grains_family_among(t->agent->grains, "Debian Gentoo"))
		return write_zone_name(&f, zone);
	return variables_update(t, SYSCONFIG_CLOCK,
	    grains_family_among(t->agent->grains, "Suse") ? "TIMEZONE" : "ZONE",
	    str_printf(t->arena, "\"%s\"", zone));
}

/* Returns 1, 0 or -1. */
static int
clock_keeps_utc(struct task *t)
{
	const char *debian = variables_read(t, DEBIAN_BOOT_SETTINGS, "UTC");
	const char *openrc = debian != NULL ? variables_read(t, OPENRC_CLOCK, "clock") : NULL;
	struct text_file adjtime;

	if (openrc == NULL || text_file_open(t, ADJTIME, NULL, &adjtime) < 0)
		return -1;
	if (*debian != '\0' && !grains_systemd_booted())
		return strcasecmp(debian, "yes") == 0;
	if (text_file_count(&adjtime) > ADJTIME_CLOCK_LINE)
		return !str_starts(text_file_line(&adjtime, ADJTIME_CLOCK_LINE), "LOCAL");
	return strcmp(openrc, "local") != 0;
}

static int
write_adjtime(struct task *t, bool utc)
{
	const struct str lines[] = { STR("0.0 0 0.0"), STR("0"), str_of(utc ? "UTC" : "LOCAL") };
	struct text_file f;

	if (text_file_open(t, ADJTIME, NULL, &f) < 0)
		return -1;
	while (text_file_count(&f) < COUNT_OF(lines))
		if (text_file_append(&f, lines[text_file_count(&f)]) < 0)
			return -1;
	if (text_file_replace(&f, ADJTIME_CLOCK_LINE, lines[ADJTIME_CLOCK_LINE]) < 0)
		return -1;
	return text_file_write(&f, PERMS_ANY);
}

static int
set_clock(struct task *t, bool utc)
{
	struct tool tool = { .argv =
				 WORDS("timedatectl", "set-local-rtc", utc ? "false" : "true") };

	if (grains_systemd_booted())
		return tool_check(t, tool) != NULL ? 0 : -1;
	if (variables_update(t, DEBIAN_BOOT_SETTINGS, "UTC", utc ? "yes" : "no") < 0 ||
	    variables_update(t, OPENRC_CLOCK, "clock", utc ? "\"UTC\"" : "\"local\"") < 0)
		return -1;
	return write_adjtime(t, utc);
}

/* The zone that /etc/localtime links to, or NULL. */
static const char *
linked_zone(struct task *t)
{
	const char *link = fs_read_link(t->arena, LOCALTIME, t->err);
	struct str before;
	struct str zone;

	return link != NULL && str_cut(str_of(link), "zoneinfo/", &before, &zone) ? zone.ptr : NULL;
}

static int
read_settings(const struct resource *r, struct value *found)
{
	int utc = dict_get(r->wanted, "utc") != NULL ? clock_keeps_utc(r->task) : 0;

	state_note_managed(r->task, LOCALTIME);
	state_note_managed(r->task, ZONE_NAME_FILE);
	dict_set_text(found, "timezone", linked_zone(r->task));
	dict_set_bool(found, "utc", utc > 0);
	return utc < 0 ? -1 : 1;
}

static int
zone_matches(const struct resource *r, UNUSED const struct value *found, const struct value *wanted)
{
	return is_in_effect(r->task, zone_file(r->task, wanted->str.ptr));
}

static int
update_settings(const struct resource *r)
{
	const char *zone = dict_text(r->changing, "timezone");

	if (zone != NULL && set_zone(r->task, zone) < 0)
		return -1;
	return dict_get(r->changing, "utc") != NULL ? set_clock(r->task, true) : 0;
}

static const struct property properties[] = {
	{ .name = "timezone", .matches = zone_matches },
	{ .name = "utc" },
	{ 0 },
};

static const struct resource_type settings_type = {
	.noun = "time configuration",
	.properties = properties,
	.read = read_settings,
	.update = update_settings,
	.report = resource_report_new,
	.dry_run_omits_changes = true,
};

static int
timezone_system(struct state *st, const void *args)
{
	const struct zone_args *a = args;
	struct resource r = resource_new(st, &settings_type, NULL, a);

	dict_set_text(r.wanted, "timezone", a->name);
	if (a->utc)
		dict_set_bool(r.wanted, "utc", true);
	return resource_present(&r);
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
	const char *claims[] = { fs_read_optional(t->arena, ZONE_NAME_FILE),
		variables_read(t, SYSCONFIG_CLOCK, "ZONE"),
		variables_read(t, SYSCONFIG_CLOCK, "TIMEZONE") };

	if (!fs_exists(LOCALTIME))
		return value_text(t->arena, "UTC");
	for (size_t i = 0; !grains_systemd_booted() && i < COUNT_OF(claims); i++)
		if (claims[i] != NULL && is_in_effect(t, zone_file(t, claims[i])) == 1)
			return value_text(t->arena, claims[i]);
	const char *original = linked_zone(t);
	if (original == NULL)
		original = find_original(t, ZONES);
	if (original == NULL)
		return err_null(t->err, LOCALTIME " is none of the zones in " ZONES);
	return value_text(t->arena, original);
}

/* Runs date, since the agent read the zone when it started and would miss a change. */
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
	int utc = clock_keeps_utc(t);

	return utc < 0 ? NULL : value_text(t->arena, utc ? "UTC" : "localtime");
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
