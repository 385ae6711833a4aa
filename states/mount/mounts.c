#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "states/lib/cache.h"
#include "states/lib/fields.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "states/lib/writer.h"
#include "states/mount/blkid.h"
#include "states/mount/fstab.h"
#include "states/mount/mounts.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/tool.h"

/* The fields of a line in /proc/self/mountinfo, before and after its "-". */
enum {
	INFO_ID,
	INFO_PARENT,
	INFO_NUMBER,
	INFO_ROOT,
	INFO_POINT,
	INFO_OPTIONS,
	INFO_COUNT,
};

enum {
	SUPER_TYPE,
	SUPER_DEVICE,
	SUPER_OPTIONS,
	SUPER_COUNT,
};

/* The device as `mount` lists it: for a loop device, that is the file behind it. */
static const char *
listed_device(struct arena *ar, const char *device)
{
	const char *file = str_starts(str_of(device), "/dev/loop") ?
	    fs_read_optional(
		ar, str_printf(ar, "/sys/block/%s/loop/backing_file", path_basename(device))) :
	    NULL;

	return file != NULL ? file : device;
}

static struct value *
split_options(struct arena *ar, const struct value *text)
{
	return list_split(ar, value_text(ar, str_replace(ar, text->str, "\\040", "\\ ")), ",");
}

/* A field may be empty, as the device of some mounts is. */
static struct value *
split_at_spaces(struct arena *ar, struct str line)
{
	struct value *fields = list_new(ar);
	struct str field;

	while (str_next_field(&line, " ", &field))
		list_add(fields, value_str(ar, field));
	return fields;
}

static void
add_brief(struct arena *ar, struct value *table, struct str line)
{
	const struct value *fields = split_at_spaces(ar, line);
	struct value *mount = dict_new(ar);

	if (fields->len < 4)
		return;
	dict_set(mount, "device", fields->items[0]);
	dict_set_text(mount, "alt_device", listed_device(ar, fields->items[0]->str.ptr));
	dict_set(mount, "fstype", fields->items[2]);
	dict_set(mount, "opts", split_options(ar, fields->items[3]));
	dict_put(table, fields->items[1], mount);
}

static void
add_extended(struct arena *ar, struct value *table, struct str line)
{
	struct value *mount = dict_new(ar);
	struct str rest;
	struct str major;
	struct str minor;

	str_cut(line, " - ", &line, &rest);
	const struct value *info = split_at_spaces(ar, line);
	const struct value *super = split_at_spaces(ar, rest);
	if (info->len < INFO_COUNT || super->len < SUPER_COUNT)
		return;
	struct str device = super->items[SUPER_DEVICE]->str;

	str_cut(info->items[INFO_NUMBER]->str, ":", &major, &minor);
	dict_set(mount, "mountid", info->items[INFO_ID]);
	dict_set(mount, "parentid", info->items[INFO_PARENT]);
	dict_set(mount, "major", value_str(ar, major));
	dict_set(mount, "minor", value_str(ar, minor));
	dict_set(mount, "root", info->items[INFO_ROOT]);
	dict_set(mount, "opts", split_options(ar, info->items[INFO_OPTIONS]));
	dict_set(mount, "fstype", super->items[SUPER_TYPE]);
	dict_set_text(mount, "device", str_replace(ar, device, "\\040", "\\ "));
	dict_set_text(mount, "alt_device", listed_device(ar, device.ptr));
	dict_set(mount, "superopts", split_options(ar, super->items[SUPER_OPTIONS]));
	dict_put(table, info->items[INFO_POINT], mount);
}

struct value *
mounts_active(struct task *t, bool extended)
{
	struct value *table = dict_new(t->arena);
	struct str text;
	struct str line;

	if (fs_read(t->arena, extended ? "/proc/self/mountinfo" : "/proc/self/mounts", &text,
		t->err) < 0)
		return NULL;
	while (str_next_line(&text, &line))
		(extended ? add_extended : add_brief)(t->arena, table, line);
	return table;
}

/* The path is tried as it is first, since to resolve it may hang on a server that is gone. */
static struct value *
look_up(struct task *t, const struct value *table, const char *path)
{
	if (table == NULL)
		return NULL;
	struct value *found =
	    dict_get(table, fstab_escape(t->arena, path_normalize(t->arena, path)));

	if (found != NULL)
		return found;
	if ((path = paths_resolve(t, path)) == NULL)
		return NULL;
	found = dict_get(table, fstab_escape(t->arena, path));
	return found != NULL ? found : value_none();
}

struct value *
mounts_find(struct task *t, const char *name)
{
	return look_up(t, mounts_active(t, true), name);
}

int
mounts_make_point(struct task *t, const struct mount_request *m)
{
	struct perms perms = PERMS_ANY;
	struct user user;

	if (m->user != NULL) {
		if (!accounts_user(t, m->user, &user))
			return err_unmet(t->err, "there is no user '%s'", m->user);
		perms.uid = user.uid;
	}
	return perms_make_dirs(t, &perms, m->name);
}

bool
mounts_is_password(struct str option)
{
	return str_starts(option, "password=") || str_starts(option, "pass=");
}

/* The error gives the program's words but not its arguments, which may be secret. */
static int
run(struct task *t, struct tool tool, const char *action, const char *name)
{
	struct proc_result result;

	if (tool_run(t, tool, &result) < 0 ||
	    (result.status != 0 && tool_failed(t, WORDS(tool.argv[0]), &result) < 0))
		return err_wrap(t->err, "cannot %s %s", action, name);
	return 0;
}

static int
refuse_option(struct task *t, const char *operand)
{
	return operand != NULL && *operand == '-' ?
	    err_set(t->err, "'%s' must not start with a dash", operand) :
	    0;
}

static int
run_mount(struct task *t, const struct mount_request *m, bool again)
{
	struct value *options = fstab_options(t->arena, m->opts);
	bool typed = m->fstype != NULL && *m->fstype != '\0';
	struct words argv = words_new(t->arena);
	struct words env = words_new(t->arena);

	if (refuse_option(t, m->device) < 0 || refuse_option(t, m->name) < 0)
		return -1;
	/* mount.cifs takes its password from the environment, which other users cannot read. */
	for (size_t i = options->len; typed && str_among(m->fstype, "cifs smb3") && i-- > 0;) {
		if (mounts_is_password(options->items[i]->str)) {
			words_setenv(&env, "PASSWD", strchr(options->items[i]->str.ptr, '=') + 1);
			container_remove_at(options, i);
		}
	}
	if (again && !list_has_text(options, "remount"))
		list_add_text(options, "remount");
	words_add(&argv, "mount");
	if (m->device != NULL && options->len > 0)
		words_extend(&argv,
		    WORDS("-o",
			str_replace(t->arena, value_join(t->arena, options, ","), "\\ ", " ")));
	if (m->device != NULL && typed)
		words_extend(&argv, WORDS("-t", m->fstype));
	if (m->device != NULL)
		words_add(&argv, fstab_unescape(t->arena, m->device));
	words_add(&argv, m->name);
	return run(t, (struct tool){ .argv = argv.items, .env = env.items, .user = m->user },
	    again ? "remount" : "mount", m->name);
}

int
mounts_mount(struct task *t, const struct mount_request *m)
{
	const char *source = m->device != NULL ? fstab_unescape(t->arena, m->device) : "";

	/* mount follows every link, so one that another user has planted is refused here. */
	if (paths_resolve(t, m->name) == NULL ||
	    (*source == '/' && paths_resolve(t, source) == NULL))
		return -1;
	if (m->mkmnt && !fs_exists(m->name) && mounts_make_point(t, m) < 0)
		return -1;
	return run_mount(t, m, false);
}

int
mounts_remount(struct task *t, const struct mount_request *m)
{
	const struct value *mount = mounts_find(t, m->name);

	if (mount == NULL)
		return -1;
	return value_given(mount) ? run_mount(t, m, true) : mounts_mount(t, m);
}

int
mounts_unmount(struct task *t, const char *what, const char *user, bool lazy)
{
	const char *const *argv = lazy ? WORDS("umount", "-l", what) : WORDS("umount", what);

	if (refuse_option(t, what) < 0)
		return -1;
	return run(t, (struct tool){ .argv = argv, .user = user }, "unmount", what);
}

struct value *
mounts_swaps(struct task *t)
{
	static const char *const columns[] = { "type", "size", "used", "priority" };
	struct value *swaps = dict_new(t->arena);
	struct text_file f;

	/* A kernel without swap has no such file. */
	if (text_file_read(t, "/proc/swaps", NULL, &f) < 0)
		return NULL;
	for (size_t i = 1; i < text_file_count(&f); i++) {
		const struct value *fields = fields_split(t->arena, text_file_line(&f, i));

		for (size_t j = 1; j < fields->len && j <= COUNT_OF(columns); j++)
			dict_set(dict_ensure(swaps, fields->items[0]->str.ptr, VALUE_DICT),
			    columns[j - 1], fields->items[j]);
	}
	return swaps;
}

struct value *
mounts_find_swap(struct task *t, const char *name)
{
	const struct value *tagged = blkid_is_tag(name) ? blkid_search(t, name) : NULL;

	return look_up(t, mounts_swaps(t),
	    tagged != NULL && tagged->len > 0 ? tagged->keys[0]->str.ptr : name);
}

struct value *
mounts_swap_on(struct task *t, const char *name, const char *priority)
{
	struct words argv = words_new(t->arena);

	words_add(&argv, "swapon");
	if (priority != NULL)
		words_extend(&argv, WORDS("-p", priority));
	words_add(&argv, name);
	if (refuse_option(t, name) < 0 ||
	    tool_check(t, (struct tool){ .argv = argv.items }) == NULL)
		return NULL;
	struct value *swap = mounts_find_swap(t, name);
	if (value_is(swap, VALUE_NONE))
		return err_null(t->err, "swapon succeeded, but %s is not in use", name);
	return swap;
}

static const char *
record_file(struct task *t)
{
	const char *dir = cache_dir(t);

	return dir != NULL ? path_join(t->arena, dir, "mounts") : NULL;
}

/* A record file that cannot be read counts as empty, which costs at most a remount. */
static struct value *
load_records(struct task *t)
{
	const char *path = record_file(t);
	struct value *records =
	    path != NULL ? dict_get(yaml_load_file(t->arena, path, t->err), "mounts") : NULL;

	return value_is(records, VALUE_DICT) ? records : dict_new(t->arena);
}

static int
save_records(struct task *t, struct value *records)
{
	const char *path = record_file(t);
	struct value *document = dict_new(t->arena);
	struct buf text = buf_new(t->arena);
	struct perms perms = PERMS_ANY;

	perms.mode = 0600;
	dict_set(document, "mounts", records);
	if (path == NULL || yaml_dump(&text, document, (struct yaml_format){ 0 }, t->err) < 0 ||
	    cache_make_dirs(t, path_dirname(t->arena, path)) < 0)
		return -1;
	return writer_replace(t, path, buf_str(&text), perms);
}

struct value *
mounts_recall(struct task *t, const char *name)
{
	return dict_ensure(load_records(t), name, VALUE_DICT);
}

int
mounts_remember(struct task *t, const char *name, const struct mount_request *m)
{
	struct value *records = load_records(t);
	struct value *record = dict_new(t->arena);
	struct value *options = fstab_options(t->arena, m->opts);

	for (size_t i = options->len; i-- > 0;)
		if (mounts_is_password(options->items[i]->str))
			container_remove_at(options, i);
	dict_set_text(record, "device", m->device);
	dict_set_text(record, "fstype", m->fstype);
	dict_set_bool(record, "mkmnt", m->mkmnt);
	dict_set(record, "opts", options);
	if (value_equal(dict_get(records, name), record))
		return 0;
	dict_set(records, name, record);
	return save_records(t, records);
}

int
mounts_forget(struct task *t, const char *name)
{
	struct value *records = load_records(t);

	return dict_take(records, name) != NULL ? save_records(t, records) : 0;
}
