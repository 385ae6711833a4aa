/* sysctl.*: the kernel's settings, straight through /proc/sys, and the files that keep them. */

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/families.h"
#include "states/lib/fields.h"
#include "states/lib/image.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "states/sysctl/spelling.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/gate.h"
#include "thin/grains/grains.h"
#include "thin/state.h"

#define SETTINGS "/proc/sys"
#define OLD_CONFIG "/etc/sysctl.conf"
#define OWN_CONFIG "/etc/sysctl.d/99-salt.conf"
#define NEW_FILE_HEADING "#\n# Kernel sysctl configuration\n#\n"

/* sysctl.show skips these: reading one makes the kernel do work, or log a warning. */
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
	ARG(struct sysctl_args, config, ARG_PATH, "the file; by default sysctl.default_config",
	    .roles = ROLE_MANAGED_PATH),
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
	bool assign;
	/* With their edits. The second stands in for a first that the boot does not read. */
	struct text_file configs[2];
	size_t config_count;
};

/* systemd reads /etc/sysctl.conf only through a link, which Debian 13 no longer has. */
static bool
boot_skips_old_config(struct task *t)
{
	const char *real = paths_real(t, OLD_CONFIG);
	struct err ignored;

	for (const char *const *dir = WORDS("/etc/sysctl.d", "/usr/lib/sysctl.d"); *dir != NULL;
	     dir++)
		for (char **name = fs_list(t->arena, *dir, &ignored); name != NULL && *name != NULL;
		     name++)
			if (str_ends(str_of(*name), ".conf") &&
			    strcmp(paths_real(t, path_join(t->arena, *dir, *name)), real) == 0)
				return false;
	return fs_exists("/usr/lib/systemd/systemd-sysctl");
}

static const char *
default_config(struct task *t)
{
	return grains_systemd_booted() || boot_skips_old_config(t) ? OWN_CONFIG : OLD_CONFIG;
}

/* Converts between a key and its path: net.ipv4.conf.eth0/7.x and net/ipv4/conf/eth0.7/x. */
static const char *
swap_separators(struct arena *ar, const char *text)
{
	char *swapped = str_dup(ar, str_of(text));

	for (char *at = swapped; (at = strpbrk(at, "./")) != NULL; at++)
		*at = *at == '.' ? '/' : '.';
	return swapped;
}

static const char *
relative_path(struct arena *ar, const char *name)
{
	return name[strcspn(name, "./")] == '/' ? name : swap_separators(ar, name);
}

static const char *
path_of(struct task *t, const char *name)
{
	const char *below = relative_path(t->arena, name);

	if (fields_require_word(t, "a sysctl key", name, "=#;") < 0)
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
	return fields_require_line(t, "the value", text) < 0 ? NULL : text;
}

/* `found` is NULL for a setting that is missing or can only be written. */
static bool
holds(struct arena *ar, const char *name, const char *found, const char *wanted)
{
	return found != NULL &&
	    sysctl_value_holds(ar, relative_path(ar, name), str_of(found), str_of(wanted));
}

static int
assign(struct task *t, const char *name, const char *value)
{
	const char *path = path_of(t, name);

	if (path == NULL || image_refuse(t, "change the kernel") < 0 || gate_check(t, path) < 0)
		return -1;
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		return err_unmet(t->err, "the kernel has no setting %s", name);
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

static int
edit_config(struct task *t, struct work *work, const char *path)
{
	struct text_file *f = &work->configs[work->config_count++];
	struct arena *ar = t->arena;
	const char *assignment = str_printf(ar, "%s = %s", work->name, work->value);
	bool found = false;
	struct str key;
	struct str value;

	if (text_file_open(t, path, NULL, f) < 0)
		return -1;
	if (!f->exists)
		text_file_set(f, STR(NEW_FILE_HEADING));
	for (size_t i = 0; i < text_file_count(f); i++) {
		struct str line = text_file_line(f, i);

		if (!parse_line(line, &key, &value))
			continue;
		/* A dash before the key only tells the boot to ignore a failure. */
		str_skip(&key, "-");
		if (strcmp(relative_path(ar, str_dup(ar, key)), relative_path(ar, work->name)) != 0)
			continue;
		found = true;
		struct str setting = { key.ptr, (size_t)(value.ptr + value.len - key.ptr) };
		if (!holds(ar, work->name, str_dup(ar, value), work->value) &&
		    text_file_replace(f, i, fields_replace(ar, line, setting, assignment)) < 0)
			return -1;
	}
	return found ? 0 : text_file_append(f, str_of(assignment));
}

static int
inspect(struct task *t, const struct sysctl_args *a, struct work *work)
{
	const char *config = a->config != NULL ? a->config : default_config(t);
	const char *path = path_of(t, a->name);

	*work = (struct work){ .name = a->name };
	if (path == NULL || (work->value = checked_value(t, a->value)) == NULL)
		return -1;
	const char *running = in_image(t) ? NULL : fs_read_optional(t->arena, path);

	if (running != NULL &&
	    sysctl_value_overflows(
		t->arena, relative_path(t->arena, a->name), str_of(running), str_of(work->value)))
		return err_set(t->err, "'%s' has more numbers than %s takes", work->value, a->name);
	work->assign = !in_image(t) && !holds(t->arena, a->name, running, work->value);
	if (edit_config(t, work, config) < 0)
		return -1;
	bool unread =
	    strcmp(path_normalize(t->arena, config), OLD_CONFIG) == 0 && boot_skips_old_config(t);

	return unread ? edit_config(t, work, OWN_CONFIG) : 0;
}

/*
 * Returns whether the setting changed, or -1. A kernel that shows the same as before has taken the
 * value for another spelling of what it had, as when it rounds a time to whole ticks.
 */
static int
update_kernel(struct task *t, const struct work *work)
{
	const char *path = path_of(t, work->name);
	const char *before = fs_read_optional(t->arena, path);

	if (assign(t, work->name, work->value) < 0)
		return -1;
	const char *after = fs_read_optional(t->arena, path);
	return before == NULL || after == NULL || strcmp(before, after) != 0;
}

static int
write_config(const struct text_file *config)
{
	if (!config->exists && perms_make_parent(config->task, &PERMS_ANY, config->name, true) < 0)
		return -1;
	return text_file_write(config, PERMS_ANY);
}

static int
set_in_kernel(struct state *st, const struct sysctl_args *a, const struct work *work)
{
	if (!state_may_change(st, "set %s = %s in the kernel", a->name, work->value))
		return 0;
	int changed = update_kernel(st->task, work);
	if (changed < 0)
		return -1;
	const char *shown = fs_read_optional(st->arena, path_of(st->task, a->name));

	if (changed)
		state_plan(st, a->name, a->value);
	if (shown != NULL && !holds(st->arena, a->name, shown, work->value))
		return state_done(
		    st, "The kernel takes %s = %s as %s", a->name, work->value, shown);
	return state_done(st, "Set %s = %s in the kernel", a->name, work->value);
}

/* The kernel comes first, so that a value it refuses does not wait in a file for the next boot. */
static int
sysctl_present(struct state *st, const void *args)
{
	const struct sysctl_args *a = args;
	struct work work;

	if (inspect(st->task, a, &work) < 0 || (work.assign && set_in_kernel(st, a, &work) < 0))
		return -1;
	bool was_set = !work.assign;

	image_note(st);
	for (size_t i = 0; i < work.config_count; i++) {
		const struct text_file *config = &work.configs[i];

		if (!text_file_differs(config))
			continue;
		was_set = false;
		if (!state_may_change(st, "set %s = %s in %s", a->name, work.value, config->name))
			continue;
		if (write_config(config) < 0)
			return -1;
		state_plan(st, a->name, a->value);
		state_done(st, "Set %s = %s in %s", a->name, work.value, config->name);
	}
	return was_set ? state_ok(st, "%s = %s is already set", a->name, work.value) : 0;
}

static struct value *
sysctl_persist(struct task *t, const void *args)
{
	struct work work;

	if (inspect(t, args, &work) < 0)
		return NULL;
	int changed = work.assign ? update_kernel(t, &work) : 0;

	if (changed < 0)
		return NULL;
	for (size_t i = 0; i < work.config_count; i++) {
		changed |= text_file_differs(&work.configs[i]);
		if (write_config(&work.configs[i]) < 0)
			return NULL;
	}
	return value_text(t->arena, changed ? "Updated" : "Already set");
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
	struct text_file f;

	if (text_file_read(t, value_show_text(t->arena, file), NULL, &f) < 0)
		return NULL;
	/* For a missing file Salt gives an empty list. */
	if (!f.exists)
		return list_new(t->arena);
	for (size_t i = 0; i < text_file_count(&f); i++)
		if (parse_line(text_file_line(&f, i), &key, &value))
			dict_put(settings, value_str(t->arena, key), value_str(t->arena, value));
	return settings;
}

static struct value *
sysctl_default_config(struct task *t, UNUSED const void *args)
{
	return value_text(t->arena, default_config(t));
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
