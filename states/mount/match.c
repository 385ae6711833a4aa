#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/mount/blkid.h"
#include "states/mount/fstab.h"
#include "states/mount/match.h"
#include "states/mount/mounts.h"
#include "thin/accounts.h"
#include "thin/agent.h"

/* Options for mount or its helpers, with or without a value, which the kernel does not list. */
#define UNLISTED_OPTIONS \
	"_netdev auto backup-volfile-servers bg bind defaults delay_connect group intr loop " \
	"noauto " \
	"nobootwait nofail nointr nonempty nouser owner rbind reconnect remount soft " \
	"transform_symlinks user users"
#define UNLISTED_KEYS \
	"actimeo comment credentials direct-io-mode pass password port retry secretfile"

/* The kernel lists these whenever they hold, on every type of file system. */
#define LISTED_OPTIONS "dirsync lazytime noatime nodev nodiratime noexec nosuid relatime ro sync"

/* An option that holds unless the kernel lists its opposite. */
static const char *const opposites[][2] = {
	{ "async", "sync" },
	{ "atime", "noatime" },
	{ "dev", "nodev" },
	{ "diratime", "nodiratime" },
	{ "exec", "noexec" },
	{ "rw", "ro" },
	{ "suid", "nosuid" },
};

static bool
is_bind(struct arena *ar, const struct mount_request *m)
{
	const struct value *options = fstab_options(ar, m->opts);

	return list_has_text(options, "bind") || list_has_text(options, "rbind");
}

static struct value *
listed_options(struct arena *ar, const struct value *active)
{
	struct value *options = container_clone(ar, dict_get(active, "opts"));

	list_extend(options, dict_get(active, "superopts"));
	return options;
}

/* The names under which the mounted device may be known. */
static struct value *
device_names(struct arena *ar, const struct value *active)
{
	const char *device = fstab_unescape(ar, dict_text(active, "device"));
	struct value *names = list_new(ar);

	list_add_text(names, path_trim(ar, device));
	list_add_text(names, dict_text(active, "alt_device"));
	if (*device == '/')
		list_add_text(names, fs_real(ar, device));
	return names;
}

static bool
is_mounted_device(struct arena *ar, const char *device, const struct value *active)
{
	const struct value *names = device_names(ar, active);
	struct stat info;

	if (list_has_text(names, path_trim(ar, device)))
		return true;
	if (*device != '/' || stat(device, &info) < 0)
		return false;
	/* The kernel may know the device only as /dev/root. */
	return list_has_text(names, fs_real(ar, device)) ||
	    (S_ISBLK(info.st_mode) &&
		value_is_text(
		    dict_get(active, "major"), str_printf(ar, "%u", major(info.st_rdev))) &&
		value_is_text(
		    dict_get(active, "minor"), str_printf(ar, "%u", minor(info.st_rdev))));
}

static int
match_tag(struct task *t, const char *tag, const struct value *active)
{
	const struct value *devices = blkid_search(t, tag);

	for (size_t i = 0; i < devices->len; i++)
		if (is_mounted_device(t->arena, devices->keys[i]->str.ptr, active))
			return 1;
	return devices->len > 0 ? 0 : err_set(t->err, "blkid finds no device with %s", tag);
}

static int
match_bind(struct task *t, const char *source, const char *point)
{
	struct stat wanted;
	struct stat found;

	if (stat(source, &wanted) < 0)
		return err_sys(t->err, "cannot bind %s", source);
	return stat(point, &found) == 0 && found.st_dev == wanted.st_dev &&
	    found.st_ino == wanted.st_ino;
}

int
mount_match_device(struct task *t, const struct mount_request *m, const struct value *active)
{
	const char *device = fstab_unescape(t->arena, m->device);
	const char *after_helper = strchr(device, '#');

	if (is_bind(t->arena, m))
		return match_bind(t, device, m->name);
	if (blkid_is_tag(device))
		return match_tag(t, device, active);
	/* FUSE's old form is sshfs#user@host:, of which the kernel shows the second part. */
	if (is_mounted_device(t->arena, device, active) ||
	    (after_helper != NULL && is_mounted_device(t->arena, after_helper + 1, active)))
		return 1;
	if (device[0] == '/' && device[1] != '/' && !fs_exists(device))
		return err_unmet(t->err, "the device %s does not exist", device);
	return 0;
}

int
mount_match_pattern(struct task *t, const struct value *patterns, const struct value *active)
{
	const struct value *names = device_names(t->arena, active);
	int found = 0;

	for (size_t i = 0; found == 0 && i < patterns->len; i++)
		for (size_t j = 0; found == 0 && j < names->len; j++)
			found = regex_test(t->arena, value_show(t->arena, patterns->items[i]),
			    REGEX_ANCHORED, names->items[j]->str, t->err);
	return found;
}

/* In whole pages, as tmpfs counts. False for what has no fixed size, such as "10%". */
static bool
size_in_pages(struct str text, int64_t *pages)
{
	static const char units[] = "kmgt";
	const char *unit =
	    text.len > 0 ? strchr(units, tolower((unsigned char)text.ptr[text.len - 1])) : NULL;
	int shift = unit != NULL && *unit != '\0' ? 10 * (int)(unit - units + 1) : 0;
	int64_t page = sysconf(_SC_PAGESIZE);
	int64_t number;

	if (!str_to_int(str_slice(text, 0, text.len - (shift > 0)), 10, &number) || number < 0 ||
	    number > (INT64_MAX - page) >> shift)
		return false;
	*pages = ((number << shift) + page - 1) / page;
	return true;
}

/* The number that the value of an option stands for, if it is one that can be spelt many ways. */
static bool
option_number(struct task *t, const char *key, struct str value, int64_t *number)
{
	struct user user;
	struct group group;

	if (strcmp(key, "size") == 0)
		return size_in_pages(value, number);
	if (str_among(key, "mode file_mode dir_mode umask fmask dmask"))
		return str_to_int(value, 8, number);
	if (strcmp(key, "uid") == 0 && accounts_user(t, str_dup(t->arena, value), &user))
		*number = user.uid;
	else if (strcmp(key, "gid") == 0 && accounts_group(t, str_dup(t->arena, value), &group))
		*number = group.gid;
	else
		return str_among(key, "uid gid") && str_to_int(value, 10, number);
	return true;
}

/* Returns 1 or 0 if the kernel lists a number for the key, and -1 if it does not. */
static int
compare_numbers(struct task *t, const char *key, struct str value, const struct value *listed)
{
	int64_t wanted;
	int64_t found;

	if (!option_number(t, key, value, &wanted))
		return -1;
	for (size_t i = 0; i < listed->len; i++) {
		struct str option = listed->items[i]->str;

		if (str_skip(&option, key) && str_skip(&option, "=") &&
		    option_number(t, key, option, &found))
			return found == wanted;
	}
	return -1;
}

struct comparison {
	struct task *task;
	const char *fstype;
	const struct option_rules *rules;
	const struct value *listed;
	const struct value *recorded;
};

static bool
is_unlisted(const struct comparison *c, const char *option, const char *key)
{
	struct arena *ar = c->task->arena;
	struct value *ignored = dict_get(c->rules->ignored_keys, c->fstype);

	if (ignored == NULL && strcmp(c->fstype, "ramfs") == 0)
		ignored = value_text(ar, "size");
	return str_among(option, UNLISTED_OPTIONS) || str_among(key, UNLISTED_KEYS) ||
	    strncasecmp(option, "x-", 2) == 0 ||
	    list_has_text(c->rules->invisible_options, option) ||
	    list_has_text(fstab_options(ar, c->rules->hidden_opts), option) ||
	    list_has_text(c->rules->invisible_keys, key) ||
	    list_has_text(list_of(ar, ignored), key);
}

static const char *
translated(const struct comparison *c, const char *option)
{
	const char *custom = dict_text(c->rules->translations, option);
	struct str rest = str_of(option);

	if (custom != NULL)
		return custom;
	if (str_among(option, "tcp udp"))
		return str_printf(c->task->arena, "proto=%s", option);
	if (strcmp(c->fstype, "cifs") == 0 && str_skip(&rest, "user="))
		return str_printf(c->task->arena, "username=%s", rest.ptr);
	return option;
}

static bool
is_in_effect(const struct comparison *c, const char *given)
{
	const char *option = translated(c, given);
	struct str name;
	struct str value;

	str_cut(str_of(option), "=", &name, &value);
	const char *key = str_dup(c->task->arena, name);
	if (is_unlisted(c, option, key))
		return true;
	for (size_t i = 0; i < COUNT_OF(opposites); i++)
		if (strcmp(option, opposites[i][0]) == 0)
			return !list_has_text(c->listed, opposites[i][1]);
	if (list_has_text(c->listed, option))
		return true;
	int same = compare_numbers(c->task, key, value, c->listed);
	if (same >= 0)
		return same;
	/*
	 * A file system leaves out options that have their default value, and respells others. So
	 * an option also counts as in effect if the latest mount was given it.
	 */
	return !str_among(option, LISTED_OPTIONS) && list_has_text(c->recorded, given);
}

struct value *
mount_match_inherited(struct task *t, const struct mount_request *m)
{
	if (!is_bind(t->arena, m) || *m->device != '/')
		return NULL;
	const struct value *table = mounts_active(t, true);
	const char *path = path_normalize(t->arena, m->device);
	struct value *options = container_new(t->arena, VALUE_SET);

	while (dict_get(table, fstab_escape(t->arena, path)) == NULL &&
	    path[strspn(path, "/")] != '\0')
		path = path_dirname(t->arena, path);
	const struct value *source = dict_get(table, fstab_escape(t->arena, path));
	if (source == NULL)
		return NULL;
	struct value *all = listed_options(t->arena, source);
	list_extend(all, fstab_options(t->arena, m->opts));
	for (size_t i = 0; i < all->len; i++)
		set_add(options, all->items[i]);
	return dict_keys(t->arena, options);
}

struct value *
mount_match_options(struct task *t, const struct mount_request *m, const struct option_rules *rules,
    const struct value *active)
{
	const struct value *record = mounts_recall(t, fs_real(t->arena, m->name));
	struct comparison c = { t, m->fstype, rules, listed_options(t->arena, active),
		fstab_options(t->arena, list_of(t->arena, dict_get(record, "opts"))) };
	const struct value *wanted = fstab_options(t->arena, m->opts);
	const struct value *inherited = mount_match_inherited(t, m);
	struct value *differing = list_new(t->arena);

	for (size_t i = 0; i < wanted->len; i++)
		if (!is_in_effect(&c, wanted->items[i]->str.ptr))
			list_add(differing, wanted->items[i]);
	for (size_t i = 0; i < c.recorded->len; i++) {
		struct value *option = c.recorded->items[i];

		if (list_find(inherited != NULL ? inherited : wanted, option) ==
			CONTAINER_NOT_FOUND &&
		    !mounts_is_password(option->str) &&
		    !str_among(option->str.ptr, "defaults remount"))
			list_add(differing, option);
	}
	return differing;
}
