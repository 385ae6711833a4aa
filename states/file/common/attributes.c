#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/common/attributes.h"
#include "states/file/family.h"
#include "states/lib/paths.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/gate.h"
#include "thin/state.h"
#include "thin/tool.h"

#define LABEL_ATTRIBUTE "security.selinux"
#define LABEL_MAX 4096

static const struct {
	char letter;
	int flag;
} flags[] = { { 's', FS_SECRM_FL }, { 'u', FS_UNRM_FL }, { 'S', FS_SYNC_FL },
	{ 'D', FS_DIRSYNC_FL }, { 'i', FS_IMMUTABLE_FL }, { 'a', FS_APPEND_FL },
	{ 'd', FS_NODUMP_FL }, { 'A', FS_NOATIME_FL }, { 'c', FS_COMPR_FL },
	{ 'j', FS_JOURNAL_DATA_FL }, { 't', FS_NOTAIL_FL }, { 'T', FS_TOPDIR_FL },
	{ 'e', FS_EXTENT_FL }, { 'C', FS_NOCOW_FL }, { 'P', FS_PROJINHERIT_FL } };

static const struct {
	const char *key;
	const char *title;
} label_parts[] = { { "seuser", "User" }, { "serole", "Role" }, { "setype", "Type" },
	{ "serange", "Range" } };

struct chattr_args {
	struct value *files;
	const char *operator;
	const char *attributes;
};

static const struct arg_spec chattr_spec[] = {
	ARG(struct chattr_args, files, ARG_REST, "the files"),
	ARG(struct chattr_args, operator, ARG_TEXT, "add or remove", .required = true),
	ARG(struct chattr_args, attributes, ARG_TEXT, "chattr's letters", .required = true),
	ARG_REFUSED("flags"),
	ARG_REFUSED("version"),
	{ 0 },
};

/* Returns the open file. */
static int
read_flags(struct task *t, const char *path, int *bits)
{
	const char *name;
	int dir = paths_open_parent(t, path, &name);
	int fd = dir < 0 ?
	    -1 :
	    openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (dir >= 0 && (fd < 0 || ioctl(fd, FS_IOC_GETFLAGS, bits) < 0)) {
		err_format_sys(t->err, "cannot read the attributes of %s", path);
		fd_close(&fd);
	}
	fd_close(&dir);
	return fd;
}

static int
change_flags(struct task *t, int *bits, const char *letters)
{
	for (const char *letter = letters; *letter != '\0'; letter++) {
		size_t i = 0;

		while (i < COUNT_OF(flags) && flags[i].letter != *letter)
			i++;
		if (i == COUNT_OF(flags))
			return err_set(t->err, "'%c' in '%s' is not an attribute of chattr's",
			    *letter, letters);
	}
	for (size_t i = 0; i < COUNT_OF(flags); i++)
		if (flags[i].flag != FS_EXTENT_FL)
			*bits = strchr(letters, flags[i].letter) != NULL ? *bits | flags[i].flag :
									   *bits & ~flags[i].flag;
	return 0;
}

static const char *
letters_of(struct arena *ar, int bits)
{
	struct buf letters = buf_new(ar);

	for (size_t i = 0; i < COUNT_OF(flags); i++)
		if ((bits & flags[i].flag) != 0)
			buf_add_char(&letters, flags[i].letter);
	return buf_text(&letters);
}

const char *
attributes_get(struct task *t, const char *path)
{
	int bits = 0;
	int fd = read_flags(t, path, &bits);

	if (fd < 0)
		return NULL;
	close(fd);
	return letters_of(t->arena, bits);
}

int
attributes_set(struct task *t, const char *path, const char *letters)
{
	int old = 0;
	int fd = gate_check(t, path) < 0 ? -1 : read_flags(t, path, &old);
	int bits = old;
	int rc = fd < 0 ? -1 : change_flags(t, &bits, letters);

	if (rc == 0 && bits != old && ioctl(fd, FS_IOC_SETFLAGS, &bits) < 0)
		rc = err_sys(t->err, "cannot set the attributes of %s to '%s'", path, letters);
	fd_close(&fd);
	return rc;
}

int
attributes_plan(struct state *st, const char *path, const char *letters)
{
	int old = 0;

	if (fs_exists(path)) {
		int fd = read_flags(st->task, path, &old);

		if (fd < 0)
			return -1;
		close(fd);
	}
	int bits = old;
	if (change_flags(st->task, &bits, letters) < 0)
		return -1;
	if (bits != old)
		state_plan_old_new(st, "attrs", value_text(st->arena, letters_of(st->arena, old)),
		    value_text(st->arena, letters));
	return bits != old;
}

const char *
label_get(struct task *t, const char *path)
{
	char *label = arena_alloc(t->arena, LABEL_MAX + 1);

	if (lgetxattr(path, LABEL_ATTRIBUTE, label, LABEL_MAX) < 0)
		return err_null_sys(t->err, "cannot read the SELinux label of %s", path);
	return label;
}

/* The range, which comes last, has colons of its own. */
static int
read_parts(struct task *t, const char *path, const char *parts[])
{
	const char *label = label_get(t, path);
	struct str part;

	if (label == NULL)
		return -1;
	struct str rest = str_of(label);
	for (size_t i = 0; i < COUNT_OF(label_parts); i++) {
		part = rest;
		if (i + 1 < COUNT_OF(label_parts))
			str_cut(rest, ":", &part, &rest);
		parts[i] = str_dup(t->arena, part);
	}
	return 0;
}

int
label_plan(struct state *st, const char *path, const struct value *wanted)
{
	const char *parts[COUNT_OF(label_parts)];
	struct buf old = buf_new(st->arena);
	struct buf new = buf_new(st->arena);

	if (read_parts(st->task, path, parts) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		const char *part = dict_text(wanted, label_parts[i].key);

		if (part == NULL || strcmp(part, parts[i]) == 0)
			continue;
		buf_separate(&old, " ");
		buf_printf(&old, "%s: %s", label_parts[i].title, parts[i]);
		buf_separate(&new, " ");
		buf_printf(&new, "%s: %s", label_parts[i].title, part);
	}
	if (new.len == 0)
		return 0;
	struct value *change = dict_ensure(st->planned, "selinux", VALUE_DICT);
	dict_set_text(change, "Old", buf_text(&old));
	dict_set_text(change, "New", buf_text(&new));
	return 1;
}

static int
record_label(struct task *t, const char *path, const char *const parts[])
{
	struct words argv = words_new(t->arena);

	words_extend(&argv,
	    WORDS("semanage", "fcontext", "--add", "--seuser", parts[0], "--type", parts[2]));
	if (*parts[3] != '\0')
		words_extend(&argv, WORDS("--range", parts[3]));
	words_add(&argv, str_dup(t->arena, regex_escape(t->arena, str_of(path))));
	if (tool_check(t, (struct tool){ .argv = argv.items, .delicate = true }) != NULL)
		return 0;
	argv.items[2] = "--modify";
	return tool_check(t, (struct tool){ .argv = argv.items, .delicate = true }) != NULL ? 0 :
											      -1;
}

int
label_set(struct task *t, const char *path, const struct value *wanted, bool persist)
{
	const char *parts[COUNT_OF(label_parts)];
	struct buf label = buf_new(t->arena);
	bool differs = false;

	if (read_parts(t, path, parts) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		const char *part = dict_text(wanted, label_parts[i].key);

		if (part != NULL && strcmp(part, parts[i]) != 0) {
			parts[i] = part;
			differs = true;
		}
		if (*parts[i] != '\0')
			buf_printf(&label, "%s%s", i > 0 ? ":" : "", parts[i]);
	}
	if (!differs)
		return 0;
	if (gate_check(t, path) < 0 || paths_resolve(t, path_dirname(t->arena, path)) == NULL)
		return -1;
	if (persist && tool_exists(t, "semanage") && record_label(t, path, parts) < 0)
		return -1;
	if (lsetxattr(path, LABEL_ATTRIBUTE, buf_text(&label), label.len + 1, 0) < 0)
		return err_sys(
		    t->err, "cannot give %s the SELinux label %s", path, buf_text(&label));
	return 0;
}

static struct value *
file_chattr(struct task *t, const void *args)
{
	const struct chattr_args *a = args;
	bool adding = strcmp(a->operator, "add") == 0;

	if (!adding && strcmp(a->operator, "remove") != 0)
		return err_null(
		    t->err, "the operator must be add or remove, not '%s'", a->operator);
	for (size_t i = 0; i < a->files->len; i++) {
		const char *path = value_show_text(t->arena, a->files->items[i]);
		const char *old = attributes_get(t, path);
		struct buf letters = buf_new(t->arena);

		if (old == NULL)
			return NULL;
		for (; *old != '\0'; old++)
			if (strchr(a->attributes, *old) == NULL)
				buf_add_char(&letters, *old);
		buf_add_text(&letters, adding ? a->attributes : "");
		if (attributes_set(t, path, buf_text(&letters)) < 0)
			return NULL;
	}
	return value_bool(true);
}

const struct function_def file_attribute_functions[] = {
	DEFINE("file.chattr", "Sets or clears attributes of files.", chattr_spec,
	    struct chattr_args, file_chattr),
	{ .run = NULL },
};
