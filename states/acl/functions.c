/* The execution functions of acl. */

#include "base/err.h"
#include "data/container.h"
#include "data/show.h"
#include "states/acl/edit.h"
#include "thin/accounts.h"

struct acl_args {
	const char *acl_type;
	const char *acl_name;
	const char *perms;
	struct value *paths;
	bool recursive;
};

static const struct arg_spec paths_spec[] = {
	ARG(struct acl_args, paths, ARG_REST, "files or directories"),
	ARG(struct acl_args, recursive, ARG_BOOL, "also all that is below them"),
	ARG_WITHOUT_EFFECT("raise_err", "a failure is always an error"),
	{ 0 },
};

static const struct arg_spec entry_spec[] = {
	ARG(struct acl_args, acl_type, ARG_TEXT, ACL_TYPE_HELP, .required = true),
	ARG(struct acl_args, acl_name, ARG_TEXT, ACL_NAME_HELP, .fallback = "''"),
	{ 0 },
};

static const struct arg_spec modfacl_spec[] = {
	ARGS_OF(entry_spec),
	ARG(struct acl_args, perms, ARG_TEXT, ACL_PERMS_HELP),
	ARGS_OF(paths_spec),
	{ 0 },
};

static const struct arg_spec delfacl_spec[] = {
	ARGS_OF(entry_spec),
	ARGS_OF(paths_spec),
	{ 0 },
};

static void
describe_entry(struct task *t, const struct acl_file *f, struct acl_entry entry, struct value *into)
{
	const char *kind = entry.tag == ACL_MASK ? "mask" : "other";
	const char *name = "";

	if (entry.tag & (ACL_USER_OBJ | ACL_USER)) {
		kind = "user";
		name = accounts_user_name(t, entry.tag == ACL_USER ? entry.id : f->info.st_uid);
	} else if (entry.tag & (ACL_GROUP_OBJ | ACL_GROUP)) {
		kind = "group";
		name = accounts_group_name(t, entry.tag == ACL_GROUP ? entry.id : f->info.st_gid);
	}
	struct value *item = dict_new(t->arena);
	struct value *rights = dict_ensure(item, name, VALUE_DICT);
	struct value *each = dict_ensure(rights, "permissions", VALUE_DICT);

	dict_set_bool(each, "read", entry.perms & ACL_READ);
	dict_set_bool(each, "write", entry.perms & ACL_WRITE);
	dict_set_bool(each, "execute", entry.perms & ACL_EXECUTE);
	dict_set_int(rights, "octal", entry.perms);
	list_add(dict_ensure(into, kind, VALUE_LIST), item);
}

struct listing {
	struct task *task;
	struct value *files;
};

static int
describe_file(const struct acl_file *f, UNUSED const char *mount, void *context)
{
	const struct listing *listing = context;
	struct task *t = listing->task;
	struct value *file = dict_ensure(listing->files, f->path, VALUE_DICT);
	struct value *comment = dict_ensure(file, "comment", VALUE_DICT);
	struct acl acl;

	dict_set_text(comment, "file", f->path);
	dict_set_text(comment, "owner", accounts_user_name(t, f->info.st_uid));
	dict_set_text(comment, "group", accounts_group_name(t, f->info.st_gid));
	for (int is_default = 0; is_default <= 1; is_default++) {
		if (acl_load(f, is_default, &acl) < 0)
			return -1;
		for (size_t i = 0; i < acl.len; i++)
			describe_entry(t, f, acl.entries[i],
			    is_default ? dict_ensure(file, "defaults", VALUE_DICT) : file);
	}
	return 0;
}

static struct value *
getfacl(struct task *t, const void *args)
{
	const struct acl_args *a = args;
	struct listing listing = { t, dict_new(t->arena) };

	for (size_t i = 0; i < a->paths->len; i++)
		if (acl_walk(t, value_show_text(t->arena, a->paths->items[i]), a->recursive,
			describe_file, &listing) < 0)
			return NULL;
	return listing.files;
}

static struct value *
edit_each(struct task *t, const struct acl_args *a, enum acl_action action)
{
	struct acl_edit edit = { .action = action,
		.type = a->acl_type,
		.names = list_of(t->arena, value_text(t->arena, a->acl_name)),
		.perms = a->perms,
		.recurse = a->recursive };

	if (a->paths->len == 0)
		return err_null(t->err, "no file is named");
	for (int writes = 0; writes <= 1; writes++)
		for (size_t i = 0; i < a->paths->len; i++)
			if (acl_edit_apply(t, &edit, value_show_text(t->arena, a->paths->items[i]),
				writes) < 0)
				return NULL;
	return value_bool(true);
}

static struct value *
modfacl(struct task *t, const void *args)
{
	return edit_each(t, args, ACL_SET);
}

static struct value *
delfacl(struct task *t, const void *args)
{
	return edit_each(t, args, ACL_REMOVE);
}

static struct value *
wipefacls(struct task *t, const void *args)
{
	return edit_each(t, args, ACL_WIPE);
}

const struct function_def acl_functions[] = {
	DEFINE("acl.delfacl", "Remove an ACL entry.", delfacl_spec, struct acl_args, delfacl),
	DEFINE("acl.getfacl", "The ACLs of files.", paths_spec, struct acl_args, getfacl),
	DEFINE("acl.modfacl", "Set an ACL entry.", modfacl_spec, struct acl_args, modfacl),
	DEFINE("acl.wipefacls", "Remove whole ACLs.", paths_spec, struct acl_args, wipefacls),
	{ .run = NULL },
};
