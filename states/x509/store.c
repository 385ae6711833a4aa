#include <string.h>
#include <sys/stat.h>

#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/container.h"
#include "states/lib/backup.h"
#include "states/lib/check_cmd.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/resource.h"
#include "states/lib/source.h"
#include "states/lib/writer.h"
#include "states/x509/der.h"
#include "states/x509/key.h"
#include "states/x509/store.h"
#include "thin/accounts.h"

#define PRIVATE_MODE 0400
#define FOLDER_MODE 0755

const struct arg_spec store_spec[] = {
	ARG(struct store_args, user, ARG_TEXT, "its owner"),
	ARG(struct store_args, group, ARG_TEXT, "its group"),
	ARG(struct store_args, mode, ARG_MODE, "its mode; a new private key has 0400"),
	ARG(struct store_args, makedirs, ARG_BOOL, "make missing parent directories"),
	ARG(struct store_args, dir_mode, ARG_MODE, "their mode"),
	ARG(struct store_args, create, ARG_BOOL, "make it if it is missing", .fallback = "True"),
	ARG(struct store_args, replace, ARG_BOOL, "change what it holds", .fallback = "True"),
	ARG(struct store_args, follow_symlinks, ARG_BOOL, "manage what a link points to",
	    .fallback = "True"),
	ARG(struct store_args, backup, ARG_ANY, "keep a copy of the old file"),
	ARGS_FROM(struct store_args, check, check_cmd_spec),
	ARG_WITHOUT_EFFECT("show_changes", "the contents are never shown"),
	ARG_REFUSED("attrs"),
	ARG_REFUSED("selinux"),
	{ 0 },
};

const struct arg_spec output_spec[] = {
	ARG(struct output_args, path, ARG_PATH, "write it to this file"),
	ARG(struct output_args, raw, ARG_BOOL, "return bytes"),
	ARG_WITHOUT_EFFECT("text", "it is returned unless there is a path"),
	{ 0 },
};

static const struct property properties[] = {
	{ .name = "contents" },
	{ .name = "algo" },
	{ .name = "keysize" },
	{ .name = "encrypted" },
	{ .name = "encoding" },
	{ .name = "subject" },
	{ .name = "issuer" },
	{ .name = "public_key" },
	{ .name = "signed_by" },
	{ .name = "digest" },
	{ .name = "serial_number" },
	{ .name = "not_before" },
	{ .name = "not_after" },
	{ .name = "expiring" },
	{ .name = "extensions" },
	{ .name = "revoked" },
	{ .name = "additional_certs" },
	{ .name = "pkcs12_friendlyname" },
	{ .name = "user" },
	{ .name = "group" },
	{ .name = "mode" },
	{ 0 },
};

int
store_read(struct task *t, const char *path, struct str *contents)
{
	struct stat info;
	int exists = paths_resolve(t, path) != NULL ? paths_inspect_target(t, path, &info) : -1;

	*contents = NOTHING;
	if (exists > 0 && !S_ISREG(info.st_mode))
		return err_unmet(t->err, "%s is not a regular file", path);
	return exists > 0 && fs_read(t->arena, path, contents, t->err) < 0 ? -1 : exists;
}

static int
refuse_key(struct task *t, const char *path, struct str contents)
{
	if (material_has_key(contents) || strcmp(material_encoding(contents), "pkcs12") == 0)
		return err_set(t->err, "%s holds a private key, which would be lost", path);
	return 0;
}

static struct value *
mode_text(struct arena *ar, unsigned mode)
{
	return value_printf(ar, "%04o", mode & 07777);
}

static bool
is_link_in_the_way(struct task *t, const struct store *s)
{
	struct stat info;

	return !s->args->follow_symlinks && paths_inspect(t, s->path, &info) > 0 &&
	    S_ISLNK(info.st_mode);
}

static int
read_file(const struct resource *r, struct value *found)
{
	const struct store *s = r->context;
	struct task *t = r->task;
	struct str contents;
	struct stat info;
	int exists = is_link_in_the_way(t, s) ? 0 : store_read(t, s->path, &contents);

	if (exists <= 0 || paths_inspect_target(t, s->path, &info) <= 0)
		return exists == 0 ? 0 : -1;
	dict_set_text(found, "user", accounts_user_name(t, info.st_uid));
	dict_set_text(found, "group", accounts_group_name(t, info.st_gid));
	dict_set(found, "mode", mode_text(t->arena, info.st_mode));
	if (contents.len == 0 || s->describe == NULL)
		return 1;
	if (!s->may_replace_key && refuse_key(t, s->path, contents) < 0)
		return -1;
	return s->describe(r, s->job, contents, found) < 0 ? err_wrap(t->err, "%s", s->path) : 1;
}

bool
store_changes_only(const struct resource *r, const char *names)
{
	for (size_t i = 0; i < r->changing->len; i++)
		if (!str_among(r->changing->keys[i]->str.ptr, names) &&
		    !str_among(r->changing->keys[i]->str.ptr, "user group mode"))
			return false;
	return true;
}

static int
write_file(const struct resource *r)
{
	const struct store *s = r->context;
	const struct store_args *a = s->args;
	struct perms parents = perms_for_parents(s->perms, a->dir_mode);
	struct task *t = r->task;
	struct str contents;

	if (store_changes_only(r, "")) {
		const char *path = paths_resolve(t, s->path);

		return path != NULL ? perms_apply_path(t, &s->perms, path) : -1;
	}
	/* Certificates often lie beside a key, and must stay within reach. */
	if (a->dir_mode == ARG_NO_MODE && a->mode == ARG_NO_MODE)
		parents.mode = ARG_NO_MODE;
	if (perms_make_parent(t, &parents, s->path, a->makedirs) < 0 ||
	    s->produce(r, s->job, &contents) < 0)
		return -1;
	struct source source = source_of_text(t->arena, contents);

	if ((value_truthy(a->check.check_cmd) &&
		check_cmd_run(r->state, &a->check, &source, s->path, s->perms) < 0) ||
	    (value_truthy(a->backup) && r->found->len > 0 && backup_file(t, s->path) < 0))
		return -1;
	return (a->follow_symlinks ? writer_replace : writer_replace_name)(
	    t, s->path, contents, s->perms);
}

/* A private key that is there already keeps its mode, unless everyone may use it. */
static int
private_mode(struct task *t, const char *path)
{
	struct stat info;

	return paths_inspect_target(t, path, &info) > 0 && !(info.st_mode & S_IRWXO) ?
	    (int)(info.st_mode & 07777) :
	    PRIVATE_MODE;
}

int
store_manage(struct state *st, struct store *s, const struct value *wanted)
{
	const struct resource_type type = { .noun = s->noun,
		.properties = properties,
		.read = read_file,
		.create = write_file,
		.update = write_file };
	const struct store_args *a = s->args;
	struct resource r = resource_new(st, &type, s->path, s);
	struct task *t = st->task;
	struct stat info;
	int exists = paths_inspect_target(t, s->path, &info);
	int mode = a->mode == ARG_NO_MODE && s->is_private ? private_mode(t, s->path) : a->mode;

	if (exists < 0 || perms_resolve(st, a->user, a->group, mode, &s->perms) < 0)
		return -1;
	if (!exists && !a->create)
		return state_ok(st, "%s is missing, and create is False", s->path);
	if (exists && !a->replace && !is_link_in_the_way(t, s)) {
		s->describe = NULL;
	} else {
		dict_extend(r.wanted, wanted);
		r.forced = s->forced;
	}
	dict_set_text(r.wanted, "user",
	    s->perms.uid != PERMS_ANY_ID ? accounts_user_name(t, s->perms.uid) : a->user);
	dict_set_text(r.wanted, "group",
	    s->perms.gid != PERMS_ANY_ID ? accounts_group_name(t, s->perms.gid) : a->group);
	if (mode != ARG_NO_MODE)
		dict_set(r.wanted, "mode", mode_text(st->arena, (unsigned)mode));
	return resource_present(&r);
}

int
store_write(
    struct task *t, const char *path, struct str contents, bool is_private, bool may_replace_key)
{
	struct perms perms = PERMS_ANY;
	struct perms parents = PERMS_ANY;
	struct str old;

	if (is_private)
		perms.mode = private_mode(t, path);
	parents.mode = FOLDER_MODE;
	if (store_read(t, path, &old) < 0 || (!may_replace_key && refuse_key(t, path, old) < 0) ||
	    perms_make_parent(t, &parents, path, true) < 0)
		return -1;
	return writer_replace(t, path, contents, perms);
}

struct value *
store_output(struct task *t, const struct output_args *a, struct str contents, bool may_replace_key)
{
	struct arena *ar = t->arena;
	bool is_private =
	    material_has_key(contents) || strcmp(material_encoding(contents), "pkcs12") == 0;

	if (a->path != NULL)
		return store_write(t, a->path, contents, is_private, may_replace_key) < 0 ?
		    NULL :
		    value_printf(ar, "File written to %s", a->path);
	if (a->raw)
		return value_bytes(ar, contents);
	return str_starts(contents, "-----") ? value_str(ar, contents) :
					       value_text(ar, base64_encode(ar, contents));
}
