/* The states of acl: entries in access control lists. */

#include <inttypes.h>

#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "states/acl/edit.h"
#include "states/families.h"
#include "states/lib/resource.h"

struct acl_args {
	const char *name;
	const char *acl_type;
	struct value *acl_name;
	const char *perms;
	bool recurse;
	bool force;
};

#define NAME_ROW ARG_NAMED("acl_name", struct acl_args, acl_name, ARG_LIST, ACL_NAME_HELP)
#define NAMES_ROW ARG_NAMED("acl_names", struct acl_args, acl_name, ARG_LIST, "users or groups")
#define RECURSE_ROW ARG(struct acl_args, recurse, ARG_BOOL, "also on all that is below it")

static const struct arg_spec file_spec[] = {
	ARG(struct acl_args, name, ARG_PATH, "a file or directory", .required = true),
	ARG(struct acl_args, acl_type, ARG_TEXT, ACL_TYPE_HELP, .required = true),
	{ 0 },
};

static const struct arg_spec grant_spec[] = {
	ARG(struct acl_args, perms, ARG_TEXT, ACL_PERMS_HELP),
	RECURSE_ROW,
	ARG(struct acl_args, force, ARG_BOOL, "a file that changes loses its other entries"),
	{ 0 },
};

static const struct arg_spec present_spec[] = {
	ARGS_OF(file_spec),
	NAME_ROW,
	ARGS_OF(grant_spec),
	{ 0 },
};

static const struct arg_spec list_present_spec[] = {
	ARGS_OF(file_spec),
	NAMES_ROW,
	ARGS_OF(grant_spec),
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	ARGS_OF(file_spec),
	NAME_ROW,
	ARG_WITHOUT_EFFECT("perms", "the whole entry is removed"),
	RECURSE_ROW,
	{ 0 },
};

static const struct arg_spec list_absent_spec[] = {
	ARGS_OF(file_spec),
	NAMES_ROW,
	RECURSE_ROW,
	{ 0 },
};

static struct value *
described(struct arena *ar, const struct acl_edit *edit, const char *perms)
{
	struct value *entry = dict_new(ar);

	dict_set(entry, "acl_name", value_str(ar, value_join(ar, edit->names, ", ")));
	dict_set_text(entry, "acl_type", edit->type);
	dict_set_text(entry, "perms", perms);
	return entry;
}

static int
ensure(struct state *st, const struct acl_args *a, enum acl_action action, struct value *names)
{
	struct acl_edit edit = { .action = action,
		.type = a->acl_type,
		.names = names,
		.perms = a->perms,
		.recurse = a->recurse,
		.wipes_first = a->force };
	const char *entry = str_printf(
	    st->arena, "the ACL entry %s:%s", a->acl_type, value_join(st->arena, names, ",").ptr);

	if (acl_edit_apply(st->task, &edit, a->name, false) < 0)
		return resource_unreadable(st);
	if (edit.masked_path != NULL)
		state_warn(st, "the mask of %s hides a part of %s", edit.masked_path, entry);
	if (edit.files_changed == 0)
		return state_ok(st, "The ACL of %s is in the correct state", a->name);
	const char *what = str_printf(st->arena, "%s%s%s on %" PRId64 " file%s", entry,
	    edit.old_perms != NULL ? ", which was " : "",
	    edit.old_perms != NULL ? edit.old_perms : "", edit.files_changed,
	    edit.files_changed == 1 ? "" : "s");

	/* As in Salt, a removal has no `changes`. */
	if (action == ACL_SET && edit.old_perms != NULL)
		state_plan(st, "old", described(st->arena, &edit, edit.old_perms));
	if (action == ACL_SET)
		state_plan(st, "new", described(st->arena, &edit, a->perms));
	if (!state_may_change(st, "%s %s", action == ACL_SET ? "set" : "remove", what))
		return 0;
	int rc = acl_edit_apply(st->task, &edit, a->name, true);

	if (rc == 0)
		return state_done(st, "%s %s", action == ACL_SET ? "Set" : "Removed", what);
	if (edit.files_changed > 0)
		state_done(st, "Changed the ACL of only %" PRId64 " files", edit.files_changed);
	return -1;
}

static struct value *
one_name(struct state *st, const struct acl_args *a)
{
	return a->acl_name->len > 0 ? a->acl_name : list_of(st->arena, value_text(st->arena, ""));
}

static int
acl_present(struct state *st, const void *args)
{
	return ensure(st, args, ACL_SET, one_name(st, args));
}

static int
acl_absent(struct state *st, const void *args)
{
	return ensure(st, args, ACL_REMOVE, one_name(st, args));
}

static int
acl_list_present(struct state *st, const void *args)
{
	return ensure(st, args, ACL_SET, ((const struct acl_args *)args)->acl_name);
}

static int
acl_list_absent(struct state *st, const void *args)
{
	return ensure(st, args, ACL_REMOVE, ((const struct acl_args *)args)->acl_name);
}

static const struct state_def states[] = {
	DEFINE("acl.absent", "No such entry in a file's ACL.", absent_spec, struct acl_args,
	    acl_absent),
	DEFINE("acl.list_absent", "No entry for any of these in a file's ACL.", list_absent_spec,
	    struct acl_args, acl_list_absent),
	DEFINE("acl.list_present", "An entry for each of these in a file's ACL.", list_present_spec,
	    struct acl_args, acl_list_present),
	DEFINE(
	    "acl.present", "An entry in a file's ACL.", present_spec, struct acl_args, acl_present),
	{ .run = NULL },
};

const struct family family_acl = { STATE_TABLES(states), FUNCTION_TABLES(acl_functions) };
