/* sysctl.*: the kernel's settings, straight through /proc/sys, and the files that keep them. */

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/families.h"
#include "states/lib/lines.h"
#include "states/lib/machine.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/grains/grains.h"
#include "thin/state.h"

#define SETTINGS "/proc/sys"
#define NEW_FILE_HEADING "#\n# Kernel sysctl configuration\n#\n"

/* To read one of these is an action, or draws a complaint from the kernel. */
#define UNLISTED "stat_refresh base_reachable_time retrans_time"

struct sysctl_args {
	const char *name;
	struct value *value;
	const char *config;
	struct value *config_file;
};

#define NAME_ROW \
	ARG(struct sysctl_args, name, ARG_TEXT, "a key such as net.ipv4.ip_forward", \
	    .required = true)
#define VALUE_ROW ARG(struct sysctl_args, value, ARG_ANY, "its value", .required = true)

static const struct arg_spec get_spec[] = {
	NAME_ROW,
	{ 0 },
};

static const struct arg_spec assign_spec[] = {
	NAME_ROW,
	VALUE_ROW,
	{ 0 },
};

static const struct arg_spec persist_spec[] = {
	NAME_ROW,
	VALUE_ROW,
	ARG(struct sysctl_args, config, ARG_PATH, "the file; by default sysctl.default_config"),
	{ 0 },
};

static const struct arg_spec show_spec[] = {
	ARG(struct sysctl_args, config_file, ARG_ANY, "read this file instead of the kernel"),
	{ 0 },
};

/* What has to be done for a setting to hold now and after a boot. */
struct work {
	const char *name;
	const char *value;
	const char *config;
	bool assign;
	struct value *lines; /* NULL if the file is right */
};

static const char *
default_config(void)
{
	return grains_systemd_booted() ? "/etc/sysctl.d/99-salt.conf" : "/etc/sysctl.conf";
}

/* Between a key and its path. In a key, a slash stands for a dot, as in the name of a VLAN. */
static const char *
swap_separators(struct arena *ar, const char *text)
{
	char *swapped = str_dup(ar, str_of(text));

	for (char *at = swapped; (at = strpbrk(at, "./")) != NULL; at++)
		*at = *at == '.' ? '/' : '.';
	return swapped;
}

static const char *
path_of(struct task *t, const char *name)
{
	bool is_path = name[strcspn(name, "./")] == '/';
	const char *below = is_path ? name : swap_separators(t->arena, name);

	if (require_word(t, "a sysctl key", name, "=#;") < 0)
		return NULL;
	if (path_escapes(path_normalize(t->arena, below)))
		return err_null(t->err, "'%s' is not valid as a sysctl key", name);
	return path_join(t->arena, SETTINGS, below);
}

static const char *
checked_value(struct task *t, const struct value *value)
{
	const char *text = str_dup(t->arena, str_trim(value_show(t->arena, value)));

	if (!value_given(value) || value_is_container(value))
		return err_null(
		    t->err, "the value must be a number or text, not %s", value_type_name(value));
	return require_line(t, "the value", text) < 0 ? NULL : text;
}

/* The kernel separates numbers with tabs, whatever it was given. */
static bool
same_value(struct arena *ar, struct str a, const char *b)
{
	return value_equal(split_words(ar, a), split_words(ar, str_of(b)));
}

static int
assign(struct task *t, const char *name, const char *value)
{
	const char *path = path_of(t, name);

	if (path == NULL)
		return -1;
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		return err_set(t->err, "the kernel has no setting %s", name);
	int rc = fd < 0 || fd_write(fd, str_of(str_printf(t->arena, "%s\n", value))) < 0 ?
	    err_sys(t->err, "cannot set %s to %s", name, value) :
	    0;
	fd_close(&fd);
	return rc;
}

static bool
parse_line(struct str line, struct str *key, struct str *value)
{
	line = str_trim(line);
	if (str_starts(line, "#") || str_starts(line, ";") || !str_cut(line, "=", key, value))
		return false;
	*key = str_trim(*key);
	*value = str_trim(*value);
	return true;
}

/* Returns whether the lines had to change. */
static bool
edit_lines(struct arena *ar, struct value *lines, const char *name, const char *wanted)
{
	struct value *assignment = value_printf(ar, "%s = %s", name, wanted);
	bool found = false;
	bool changed = false;
	struct str key;
	struct str value;

	for (size_t i = 0; i < lines->len; i++) {
		if (!parse_line(lines->items[i]->str, &key, &value) || !str_is(key, name))
			continue;
		found = true;
		if (!same_value(ar, value, wanted)) {
			container_replace(lines, i, assignment);
			changed = true;
		}
	}
	if (!found)
		list_add(lines, assignment);
	return changed || !found;
}

static int
inspect(struct task *t, const struct sysctl_args *a, struct work *work)
{
	const char *path = path_of(t, a->name);

	*work = (struct work){ .name = a->name,
		.config = a->config != NULL ? a->config : default_config() };
	if (path == NULL || (work->value = checked_value(t, a->value)) == NULL)
		return -1;
	const char *running = fs_read_optional(t->arena, path);
	struct value *lines = fs_exists(work->config) ? lines_read(t, work->config) :
							lines_of(t->arena, STR(NEW_FILE_HEADING));

	if (lines == NULL)
		return -1;
	work->assign = running == NULL || !same_value(t->arena, str_of(running), work->value);
	work->lines = edit_lines(t->arena, lines, a->name, work->value) ? lines : NULL;
	return 0;
}

/* The kernel comes first, so that a value it refuses does not wait in a file for the next boot. */
static int
carry_out(struct task *t, const struct work *work)
{
	if (work->assign && assign(t, work->name, work->value) < 0)
		return -1;
	if (work->lines == NULL)
		return 0;
	if (fs_make_dirs(path_dirname(t->arena, work->config), 0755, t->err) < 0)
		return -1;
	return lines_write(t, work->config, work->lines);
}

static int
sysctl_present(struct state *st, const void *args)
{
	const struct sysctl_args *a = args;
	struct work work;

	if (inspect(st->task, a, &work) < 0)
		return -1;
	if (!work.assign && work.lines == NULL)
		return state_ok(st, "%s = %s is already set", a->name, work.value);
	const char *what = str_printf(st->arena, "%s = %s in %s%s%s", a->name, work.value,
	    work.assign ? "the kernel" : "", work.assign && work.lines != NULL ? " and " : "",
	    work.lines != NULL ? work.config : "");
	if (!state_may_change(st, "set %s", what))
		return 0;
	state_plan(st, a->name, a->value);
	return carry_out(st->task, &work) < 0 ? -1 : state_done(st, "Set %s", what);
}

static struct value *
sysctl_persist(struct task *t, const void *args)
{
	struct work work;

	if (inspect(t, args, &work) < 0 || carry_out(t, &work) < 0)
		return NULL;
	return value_text(t->arena, work.assign || work.lines != NULL ? "Updated" : "Already set");
}

static struct value *
sysctl_assign(struct task *t, const void *args)
{
	const struct sysctl_args *a = args;
	const char *value = checked_value(t, a->value);
	struct value *assigned = dict_new(t->arena);

	if (value == NULL || assign(t, a->name, value) < 0)
		return NULL;
	dict_set_text(assigned, a->name, value);
	return assigned;
}

/* Templates probe for keys with this, so a missing one does not stop them. */
static struct value *
sysctl_get(struct task *t, const void *args)
{
	const char *path = path_of(t, ((const struct sysctl_args *)args)->name);
	struct str value;

	if (path == NULL)
		return NULL;
	if (fs_read(t->arena, path, &value, t->err) == 0)
		return value_str(t->arena, str_trim_right(value));
	t->retcode = 1;
	return value_printf(t->arena, "sysctl: cannot stat %s: %s", path, strerror(t->err->sys));
}

static void
collect_settings(struct task *t, const char *dir, struct value *settings)
{
	for (char **name = fs_list(t->arena, dir, t->err); name != NULL && *name != NULL; name++) {
		const char *path = path_join(t->arena, dir, *name);
		const char *value = NULL;

		if (fs_is_dir(path))
			collect_settings(t, path, settings);
		else if (!str_among(*name, UNLISTED))
			value = fs_read_optional(t->arena, path);
		if (value != NULL)
			dict_set_text(settings,
			    swap_separators(t->arena, path + strlen(SETTINGS "/")), value);
	}
}

static struct value *
sysctl_show(struct task *t, const void *args)
{
	const struct value *file = ((const struct sysctl_args *)args)->config_file;
	struct value *settings = dict_new(t->arena);
	struct str key;
	struct str value;

	if (!value_truthy(file)) {
		collect_settings(t, SETTINGS, settings);
		return settings;
	}
	const char *path = value_show_text(t->arena, file);
	struct value *lines = lines_read(t, path);

	/* For a missing file Salt gives an empty list. */
	if (lines == NULL || !fs_exists(path))
		return lines;
	for (size_t i = 0; i < lines->len; i++)
		if (parse_line(lines->items[i]->str, &key, &value))
			dict_put(settings, value_str(t->arena, key), value_str(t->arena, value));
	return settings;
}

static struct value *
sysctl_default_config(struct task *t, UNUSED const void *args)
{
	return value_text(t->arena, default_config());
}

static const struct state_def states[] = {
	DEFINE("sysctl.present", "A kernel setting, now and after a boot.", persist_spec,
	    struct sysctl_args, sysctl_present),
	{ .run = NULL },
};

static const struct function_def functions[] = {
	DEFINE("sysctl.assign", "Change a kernel setting until the next boot.", assign_spec,
	    struct sysctl_args, sysctl_assign),
	DEFINE_WITHOUT_ARGS(
	    "sysctl.default_config", "The file that settings are kept in.", sysctl_default_config),
	DEFINE("sysctl.get", "A kernel setting.", get_spec, struct sysctl_args, sysctl_get),
	DEFINE("sysctl.persist", "Change a kernel setting for good.", persist_spec,
	    struct sysctl_args, sysctl_persist),
	DEFINE("sysctl.show", "Every setting of the kernel, or of a file.", show_spec,
	    struct sysctl_args, sysctl_show),
	{ .run = NULL },
};

const struct family family_sysctl = { STATE_TABLES(states), FUNCTION_TABLES(functions) };
