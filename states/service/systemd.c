#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/service/manager.h"
#include "states/service/systemd.h"
#include "states/service/systemd_bus.h"
#include "states/service/sysv.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/grains/grains.h"
#include "thin/tool.h"

#define UNIT_TYPES "service socket device mount automount swap target path timer slice scope"
#define UNIT_DIRS "etc/systemd/system lib/systemd/system usr/lib/systemd/system"
#define LIST_PROPERTIES "Before After Wants"
#define STATE_PROPERTIES "LoadState,ActiveState,NeedDaemonReload"
#define JOURNAL_LINES "15"

int
systemd_require(struct task *t)
{
	return tool_exists(t, "systemctl") ?
	    0 :
	    err_unmet(t->err, "this needs systemd, which is not installed");
}

static bool
has_unit_type(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot != NULL && str_among(dot + 1, UNIT_TYPES);
}

static const char *
unit_of(const struct service *s)
{
	return has_unit_type(s->name) ? s->name : str_printf(s->task->arena, "%s.service", s->name);
}

/* Adds a unit's name as Salt shows it: without ".service". */
static void
add_unit(struct arena *ar, struct value *names, struct str unit)
{
	if (str_ends(unit, ".service"))
		set_add(names, value_str(ar, str_slice(unit, 0, unit.len - strlen(".service"))));
	else if (has_unit_type(str_dup(ar, unit)))
		set_add(names, value_str(ar, unit));
}

static const char *const *
systemctl(const struct service *s, const char *const *arguments)
{
	struct words argv = words_new(s->task->arena);

	words_extend(&argv, WORDS("systemctl", "--no-ask-password"));
	if (s->no_block)
		words_add(&argv, "--no-block");
	if (s->root != NULL)
		words_extend(&argv, WORDS("--root", s->root));
	words_extend(&argv, arguments);
	if (s->name != NULL)
		words_extend(&argv, WORDS("--", unit_of(s)));
	return argv.items;
}

static const char *
ask_systemctl(const struct service *s, const char *const *arguments)
{
	return tool_check(
	    s->task, (struct tool){ .argv = systemctl(s, arguments), .inspects = true });
}

static int
tell_systemctl(const struct service *s, const char *const *arguments)
{
	return tool_check(s->task, (struct tool){ .argv = systemctl(s, arguments) }) != NULL ? 0 :
											       -1;
}

int
systemd_reload(struct task *t)
{
	return tell_systemctl(&(struct service){ .task = t }, WORDS("daemon-reload"));
}

/* The value of a property such as ExecStart: "{ path=/bin/true ; pid=0 }". */
static struct value *
parse_record(struct arena *ar, struct str text)
{
	struct value *record = dict_new(ar);
	struct str field;
	struct str key;
	struct str value;

	text = str_slice(text, 1, text.len - 1);
	while (str_next_field(&text, " ; ", &field))
		if (str_cut(field, "=", &key, &value))
			dict_put(
			    record, value_str(ar, str_trim(key)), value_str(ar, str_trim(value)));
	return record;
}

static struct value *
read_properties(const struct service *s, const char *const *arguments)
{
	struct arena *ar = s->task->arena;
	const char *text = ask_systemctl(s, arguments);
	struct value *properties = dict_new(ar);
	struct str line;
	struct str key;
	struct str value;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);) {
		str_cut(line, "=", &key, &value);
		const char *name = str_dup(ar, key);
		if (str_starts(value, "{") && str_ends(value, "}"))
			dict_set(properties, name, parse_record(ar, value));
		else if (str_among(name, LIST_PROPERTIES))
			dict_set(properties, name, list_split(ar, value_str(ar, value), " "));
		else
			dict_set(properties, name, value_str(ar, value));
	}
	return properties;
}

struct value *
systemd_show(const struct service *s)
{
	return read_properties(s, WORDS("show"));
}

/* Whether a running systemd can be asked about the unit. A template such as getty@ has no state. */
static bool
is_live(const struct service *s)
{
	return grains_systemd_booted() && s->root == NULL && strstr(unit_of(s), "@.") == NULL;
}

static const char *
unit_path(const struct service *s, bool runtime)
{
	return str_printf(s->task->arena, "%s/%s/systemd/system/%s", s->root != NULL ? s->root : "",
	    runtime ? "run" : "etc", unit_of(s));
}

static bool
is_unknown(const struct value *state)
{
	return value_is_text(dict_get(state, "LoadState"), "not-found");
}

/* A unit changes by itself, so only the questions of one state share a reading of it. */
static const char *
reading_key(const struct service *s)
{
	return str_printf(s->task->arena, "unit %s %" PRId64, s->name, s->opened);
}

/* NULL, without an error, if it would take systemctl. */
static struct value *
state_at_hand(const struct service *s)
{
	struct value *state = gate_recall(s->task, reading_key(s));

	return state != NULL ? state : systemd_bus_ask(s->task, unit_of(s), STATE_PROPERTIES);
}

static const struct value *
read_state(const struct service *s)
{
	struct value *state = state_at_hand(s);

	if (state == NULL)
		state = read_properties(s, WORDS("show", "--property=" STATE_PROPERTIES));
	if (state != NULL)
		gate_remember(s->task, reading_key(s), state);
	return state;
}

/* The unit's state, after a daemon-reload if its files are newer than what systemd has read. */
static const struct value *
current_state(const struct service *s)
{
	const struct value *state = read_state(s);
	/* Only a reload shows what the unit now is, so it is part of inspecting, except in a dry
	 * run. */
	struct task inspecting = gate_exempt(s->task);

	if (state == NULL || s->dry_run)
		return state;
	if (value_is_text(dict_get(state, "NeedDaemonReload"), "yes") ||
	    (is_unknown(state) && (fs_exists(unit_path(s, false)) || sysv_available(s))))
		return systemd_reload(&inspecting) < 0 ? NULL : read_state(s);
	return state;
}

static int
ask_file_state(const struct service *s, struct proc_result *result)
{
	struct tool tool = { .argv = systemctl(s, WORDS("is-enabled")), .inspects = true };
	const char *word = is_live(s) ? dict_text(state_at_hand(s), SYSTEMD_BUS_FILE_STATE) : NULL;

	/* What systemctl makes of the others depends on its version, or on an init script. */
	if (word == NULL || !str_among(word, "enabled static disabled masked"))
		return tool_run(s->task, tool, result);
	*result = (struct proc_result){ .status = str_among(word, "disabled masked"),
		.out = str_of(word) };
	return 0;
}

static int
systemd_available(const struct service *s)
{
	struct proc_result result;

	if (is_live(s)) {
		const struct value *state = current_state(s);

		/* A unit whose file is gone may still be running. */
		return state == NULL ? -1 :
				       !is_unknown(state) ||
			!value_is_text(dict_get(state, "ActiveState"), "inactive");
	}
	if (ask_file_state(s, &result) < 0)
		return -1;
	return result.out.len > 0 && !str_starts(result.out, "not-found");
}

static int
systemd_running(const struct service *s)
{
	if (!is_live(s))
		return 0;
	const struct value *state = current_state(s);
	const struct value *active = dict_get(state, "ActiveState");
	return state == NULL ?
	    -1 :
	    value_is_text(active, "active") || value_is_text(active, "reloading");
}

int
systemd_is_starting(const struct service *s)
{
	if (!is_live(s))
		return 0;
	const struct value *state = current_state(s);

	return state == NULL ? -1 : value_is_text(dict_get(state, "ActiveState"), "activating");
}

int
systemd_is_static(const struct service *s)
{
	struct proc_result result;

	return ask_file_state(s, &result) < 0 ? -1 : str_is(str_trim(result.out), "static");
}

static int
systemd_enabled(const struct service *s)
{
	struct proc_result result;

	return ask_file_state(s, &result) < 0 ? -1 : result.status == 0;
}

static int
change(const struct service *s, const char *const *arguments)
{
	if (is_live(s) && current_state(s) == NULL)
		return -1;
	return tell_systemctl(s, arguments);
}

static int
systemd_control(const struct service *s, const char *action)
{
	/* In a chroot, systemctl would say that it ignores the request, and succeed. */
	if (!grains_systemd_booted())
		return err_set(s->task->err, "cannot %s %s: systemd has not booted this system",
		    action, s->name);
	return change(s, WORDS(action));
}

/* The lines have no times or process IDs, so that they read the same on every host. */
void
systemd_add_journal(const struct service *s, struct timespec since)
{
	struct arena *ar = s->task->arena;

	/* The service's last words may still be on their way. */
	tool_output_optional(s->task, WORDS("journalctl", "--sync"));
	const char *lines = tool_output_optional(s->task,
	    WORDS("journalctl", "--quiet", "--output=cat", "--lines", JOURNAL_LINES, "--unit",
		unit_of(s), "--since",
		str_printf(ar, "@%lld.%06ld", (long long)since.tv_sec, since.tv_nsec / 1000)));

	if (lines != NULL && *lines != '\0')
		err_append(s->task->err, "\nThe journal's last lines:\n%s", lines);
}

static int
systemd_set_enabled(const struct service *s, bool on)
{
	return change(s, WORDS(on ? "enable" : "disable"));
}

bool
systemd_masked(const struct service *s, bool runtime)
{
	struct err ignored;
	const char *target = fs_read_link(s->task->arena, unit_path(s, runtime), &ignored);

	return target != NULL && strcmp(target, "/dev/null") == 0;
}

int
systemd_set_masked(const struct service *s, bool runtime, bool on)
{
	if (systemd_masked(s, runtime) == on)
		return 0;
	return change(s, WORDS(on ? "mask" : "unmask", runtime ? "--runtime" : NULL));
}

/* The units in a listing that have `wanted` in a column, counted from 0. */
static struct value *
listed_units(const struct service *s, const char *listing, size_t column, const char *wanted)
{
	struct arena *ar = s->task->arena;
	const char *text = ask_systemctl(s, WORDS(listing, "--full", "--plain", "--no-legend"));
	struct value *names = container_new(ar, VALUE_SET);
	struct str line;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);) {
		const struct value *columns = list_split(ar, value_str(ar, line), " ");

		if (columns->len > column && value_is_text(columns->items[column], wanted))
			add_unit(ar, names, columns->items[0]->str);
	}
	return names;
}

struct value *
systemd_unit_files(const struct service *s, const char *state)
{
	return listed_units(s, "list-unit-files", 1, state);
}

static struct value *
installed_units(const struct service *s)
{
	struct arena *ar = s->task->arena;
	struct value *names = container_new(ar, VALUE_SET);
	struct str dirs = STR(UNIT_DIRS);
	struct str dir;
	struct err ignored;

	while (str_next_word(&dirs, &dir)) {
		const char *path = path_join(ar, s->root != NULL ? s->root : "/", str_dup(ar, dir));

		for (char **file = fs_list(ar, path, &ignored); file != NULL && *file != NULL;
		     file++)
			add_unit(ar, names, str_of(*file));
	}
	return names;
}

/* Adds the init scripts in `set` that no unit replaces. */
static void
add_scripts(const struct service *s, enum service_set set, struct value *names)
{
	const struct value *units = installed_units(s);
	const struct value *scripts = sysv_scripts(s);
	struct service each = *s;

	for (size_t i = 0; i < scripts->len; i++) {
		each.name = scripts->items[i]->str.ptr;
		if (dict_get(units, each.name) == NULL &&
		    (set == SERVICES_ALL || sysv_enabled(&each) == (set == SERVICES_ENABLED)))
			set_add(names, scripts->items[i]);
	}
}

static struct value *
systemd_list(const struct service *s, enum service_set set)
{
	struct value *names;

	if (set == SERVICES_RUNNING)
		names = listed_units(s, "list-units", 3, "running");
	else if (set == SERVICES_ALL)
		names = installed_units(s);
	else
		names = systemd_unit_files(s, set == SERVICES_ENABLED ? "enabled" : "disabled");
	if (names == NULL)
		return NULL;
	if (set != SERVICES_RUNNING)
		add_scripts(s, set, names);
	return value_sorted_keys(s->task->arena, names);
}

const struct service_manager service_systemd = {
	.available = systemd_available,
	.running = systemd_running,
	.enabled = systemd_enabled,
	.control = systemd_control,
	.set_enabled = systemd_set_enabled,
	.list = systemd_list,
};
