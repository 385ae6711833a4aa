/* The functions for chattr's flags and for SELinux labels. */

#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/common/attributes.h"
#include "states/file/common/label.h"
#include "states/file/functions/tables.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/tool.h"

struct chattr_args {
	struct value *files;
	const char *operator;
	const char *attributes;
};

struct attribute_args {
	const char *path;
	struct value *label[4];
	bool persist;
	bool recurse;
};

static const struct arg_spec chattr_spec[] = {
	ARG(struct chattr_args, files, ARG_REST, "the files"),
	ARG(struct chattr_args, operator, ARG_TEXT, "add or remove", .required = true),
	ARG(struct chattr_args, attributes, ARG_TEXT, "chattr's letters", .required = true),
	ARG_REFUSED("flags"),
	ARG_REFUSED("version"),
	{ 0 },
};

static const struct arg_spec path_spec[] = {
	ARG(struct attribute_args, path, ARG_TEXT, "the path", .required = true),
	{ 0 },
};

static const struct arg_spec label_spec[] = {
	ARG(struct attribute_args, path, ARG_TEXT, "the path", .required = true),
	ARG_NAMED("user", struct attribute_args, label[0], ARG_ANY, "the label's user"),
	ARG_NAMED("role", struct attribute_args, label[1], ARG_ANY, "the label's role"),
	ARG_NAMED("type", struct attribute_args, label[2], ARG_ANY, "the label's type"),
	ARG_NAMED("range", struct attribute_args, label[3], ARG_ANY, "the label's range"),
	ARG(struct attribute_args, persist, ARG_BOOL, "also record it with semanage"),
	{ 0 },
};

static const struct arg_spec restorecon_spec[] = {
	ARG(struct attribute_args, path, ARG_PATH, "the path", .required = true),
	ARG_NAMED("recursive", struct attribute_args, recurse, ARG_BOOL, "and all below it"),
	{ 0 },
};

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

static struct value *
file_lsattr(struct task *t, const void *args)
{
	const struct attribute_args *a = args;
	const char *letters = attributes_get(t, a->path);
	struct value *result = dict_new(t->arena);
	struct value *list = dict_ensure(result, a->path, VALUE_LIST);

	if (letters == NULL)
		return NULL;
	for (; *letters != '\0'; letters++)
		list_add(list, value_str(t->arena, (struct str){ letters, 1 }));
	return result;
}

static struct value *
file_get_selinux_context(struct task *t, const void *args)
{
	const struct attribute_args *a = args;
	const char *label = label_get(t, a->path);

	return label != NULL ?
	    value_text(t->arena, label) :
	    value_printf(t->arena, "No selinux context information is available for %s", a->path);
}

static struct value *
file_set_selinux_context(struct task *t, const void *args)
{
	static const char *const keys[] = { "seuser", "serole", "setype", "serange" };
	const struct attribute_args *a = args;
	struct value *wanted = dict_new(t->arena);

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (value_truthy(a->label[i]))
			dict_set(wanted, keys[i], a->label[i]);
	if (wanted->len == 0)
		return value_bool(false);
	return label_set(t, a->path, wanted, a->persist) < 0 ? NULL :
							       file_get_selinux_context(t, a);
}

static struct value *
file_restorecon(struct task *t, const void *args)
{
	const struct attribute_args *a = args;
	struct proc_result result;

	if (tool_run(t,
		(struct tool){ .argv = WORDS("restorecon", a->recurse ? "-FR" : "-F", a->path) },
		&result) < 0)
		return NULL;
	return value_bool(result.status == 0);
}

const struct function_def file_attribute_functions[] = {
	DEFINE("file.chattr", "Sets or clears attributes of files.", chattr_spec,
	    struct chattr_args, file_chattr),
	DEFINE("file.get_selinux_context", "A path's SELinux label.", path_spec,
	    struct attribute_args, file_get_selinux_context),
	DEFINE("file.lsattr", "A file's attributes, as chattr's letters.", path_spec,
	    struct attribute_args, file_lsattr),
	DEFINE("file.restorecon", "Gives a path the SELinux label that the policy has for it.",
	    restorecon_spec, struct attribute_args, file_restorecon),
	DEFINE("file.set_selinux_context", "Changes a path's SELinux label.", label_spec,
	    struct attribute_args, file_set_selinux_context),
	{ .run = NULL },
};
