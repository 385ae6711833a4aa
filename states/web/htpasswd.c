/*
 * webutil.*: the users in a password file. htpasswd only makes and checks hashes, with the password
 * on its standard input. It does not edit the file, since it would rewrite that in place.
 */

#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/fields.h"
#include "states/lib/perms.h"
#include "states/lib/resource.h"
#include "states/lib/text_file.h"
#include "states/web/family.h"
#include "thin/agent.h"
#include "thin/scratch_dir.h"
#include "thin/state.h"
#include "thin/tool.h"

/* htpasswd's exit status for a wrong password. */
#define STATUS_MISMATCH 3
/* htpasswd reads no more than this from its input. */
#define PASSWORD_MAX 255

struct user_args {
	const char *user;
	const char *password;
	const char *file;
	const char *options;
	const char *runas;
	bool force;
	bool update;
	bool all_results;
};

#define USER_ROW(word) \
	ARG_NAMED(word, struct user_args, user, ARG_TEXT, "the user", .required = true)
#define FILE_ROW(word) \
	ARG_NAMED(word, struct user_args, file, ARG_PATH, "the password file", .required = true, \
	    .roles = ROLE_MANAGED_PATH)
#define PASSWORD_ROW(needed) \
	ARG(struct user_args, password, ARG_TEXT, "in clear text", .roles = ROLE_SECRET, \
	    .required = (needed))
#define OPTIONS_ROW(word) \
	ARG_NAMED(word, struct user_args, options, ARG_TEXT, \
	    "htpasswd's letters for the hash, such as B", .fallback = "''")
#define RUNAS_ROW ARG(struct user_args, runas, ARG_TEXT, "the owner of a new file")

static const struct arg_spec exists_spec[] = {
	USER_ROW("name"),
	PASSWORD_ROW(false),
	FILE_ROW("htpasswd_file"),
	OPTIONS_ROW("options"),
	ARG(struct user_args, force, ARG_BOOL, "set the password in every run"),
	RUNAS_ROW,
	ARG(struct user_args, update, ARG_BOOL,
	    "set the password of an existing user if it differs"),
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	USER_ROW("name"),
	FILE_ROW("htpasswd_file"),
	RUNAS_ROW,
	{ 0 },
};

static const struct arg_spec useradd_spec[] = {
	FILE_ROW("pwfile"),
	USER_ROW("user"),
	PASSWORD_ROW(true),
	OPTIONS_ROW("opts"),
	RUNAS_ROW,
	{ 0 },
};

static const struct arg_spec userdel_spec[] = {
	FILE_ROW("pwfile"),
	USER_ROW("user"),
	RUNAS_ROW,
	ARG(struct user_args, all_results, ARG_BOOL, "answer as cmd.run_all does"),
	{ 0 },
};

static int
check_arguments(struct task *t, const struct user_args *a)
{
	if (fields_require_line(t, "the user", a->user) < 0)
		return -1;
	if (*a->user == '\0' || strchr("# \t", *a->user) != NULL || strchr(a->user, ':') != NULL)
		return err_set(
		    t->err, "a user cannot be empty, start with # or a space, or hold a colon");
	if (a->password != NULL &&
	    (strpbrk(a->password, "\r\n") != NULL || strlen(a->password) > PASSWORD_MAX))
		return err_set(
		    t->err, "the password must be one line of at most %d bytes", PASSWORD_MAX);
	if (a->options != NULL &&
	    a->options[strspn(a->options, "-bcimdpsBCr " ASCII_DIGITS)] != '\0')
		return err_set(t->err, "the options can only choose a hash, not '%s'", a->options);
	return 0;
}

/* Whether the line is the user's. A further field, such as a comment, may follow the hash. */
static bool
find_hash(struct str line, const char *user, struct str *hash)
{
	struct str more;

	line = str_trim(line);
	if (!str_skip(&line, user) || !str_skip(&line, ":"))
		return false;
	str_cut(line, ":", hash, &more);
	return true;
}

/* Apache goes by a user's first line. Returns whether there is one, or -1. */
static int
read_hash(struct task *t, const struct user_args *a, struct str *hash)
{
	struct text_file f;

	if (check_arguments(t, a) < 0 || text_file_open(t, a->file, NULL, &f) < 0)
		return -1;
	for (size_t i = 0; i < text_file_count(&f); i++)
		if (find_hash(text_file_line(&f, i), a->user, hash))
			return 1;
	return 0;
}

static struct tool
htpasswd(struct task *t, const char *const *argv, const char *password)
{
	return (struct tool){ .argv = argv,
		.input = str_of(str_printf(t->arena, "%s\n", password)),
		.inspects = true };
}

static const char *
make_hash(struct task *t, const struct user_args *a)
{
	struct buf options = buf_new(t->arena);
	struct str user;
	struct str hash;

	/* b, c and i only say where the password and the file come from. */
	buf_add_text(&options, "-ni");
	for (const char *letter = a->options; *letter != '\0'; letter++)
		if (strchr("-bci ", *letter) == NULL)
			buf_add_char(&options, *letter);
	const char *line =
	    tool_check(t, htpasswd(t, WORDS("htpasswd", buf_text(&options), "user"), a->password));

	if (line == NULL)
		return NULL;
	str_cut(str_of(line), ":", &user, &hash);
	return hash.ptr;
}

/* The hash is checked in a file of its own, since htpasswd reads lines less freely than Apache. */
static int
verify_hash(struct task *t, const struct user_args *a, struct str hash)
{
	struct proc_result ended;

	if (strchr(a->options, 'p') != NULL && str_is(hash, a->password))
		return 1;
	const char *dir = scratch_dir_new(t);

	if (dir == NULL)
		return -1;
	const char *path = path_join(t->arena, dir, "users");
	const char *const *argv = WORDS("htpasswd", "-vi", path, "user");

	if (fs_replace(path, str_of(str_printf(t->arena, "user:%.*s\n", STR_ARG(hash))), 0600,
		t->err) < 0 ||
	    tool_run(t, htpasswd(t, argv, a->password), &ended) < 0)
		return -1;
	if (ended.status != 0 && ended.status != STATUS_MISMATCH)
		return tool_failed(t, argv, &ended);
	return ended.status == 0;
}

/* Gives the user this hash, or removes the user if that is NULL. */
static int
write_hash(struct task *t, const struct user_args *a, const char *hash)
{
	struct perms perms = PERMS_ANY;
	struct text_file f;
	struct str old;

	if (text_file_open(t, a->file, NULL, &f) < 0)
		return -1;
	if (!f.exists && a->runas != NULL) {
		if (perms_lookup(t, a->runas, NULL, ARG_NO_MODE, &perms) < 0)
			return -1;
		perms_default_owner(t, &perms);
	}
	for (size_t i = 0; i < text_file_count(&f);) {
		struct str line = text_file_line(&f, i);

		if (!find_hash(line, a->user, &old)) {
			i++;
		} else if (hash == NULL) {
			text_file_remove(&f, i);
		} else {
			if (text_file_replace(&f, i++, fields_replace(t->arena, line, old, hash)) <
			    0)
				return -1;
			hash = NULL;
		}
	}
	if (hash != NULL &&
	    text_file_append(&f, str_of(str_printf(t->arena, "%s:%s", a->user, hash))) < 0)
		return -1;
	return text_file_write(&f, perms);
}

static int
set_password(struct task *t, const struct user_args *a)
{
	const char *hash = make_hash(t, a);

	return hash != NULL ? write_hash(t, a, hash) : -1;
}

static int
read_user(const struct resource *r, struct value *found)
{
	struct str hash = STR("");
	int exists = read_hash(r->task, r->context, &hash);

	if (exists > 0)
		dict_set(found, "password", value_str(r->task->arena, hash));
	return exists;
}

static int
password_matches(
    const struct resource *r, const struct value *found, UNUSED const struct value *wanted)
{
	const struct user_args *a = r->context;

	return a->update ? verify_hash(r->task, a, found->str) : 1;
}

static int
write_user(const struct resource *r)
{
	return set_password(r->task, r->context);
}

static int
remove_user(const struct resource *r)
{
	return write_hash(r->task, r->context, NULL);
}

static const struct resource_type user_type = {
	.noun = "web user",
	.properties =
	    (const struct property[]){ { "password", PROPERTY_SECRET, password_matches }, { 0 } },
	.read = read_user,
	.create = write_user,
	.update = write_user,
	.remove = remove_user,
};

static int
webutil_user_exists(struct state *st, const void *args)
{
	const struct user_args *a = args;
	struct resource r = resource_new(st, &user_type, a->user, a);
	struct str hash;
	int exists = read_hash(st->task, a, &hash);

	if (exists < 0)
		return -1;
	if (a->password == NULL && (!exists || a->force || a->update))
		return err_set(st->err, "a password is needed for the user %s", a->user);
	dict_set_text(r.wanted, "password", a->password);
	r.forced = a->force ? "password" : NULL;
	return resource_present(&r);
}

static int
webutil_user_absent(struct state *st, const void *args)
{
	const struct user_args *a = args;
	struct resource r = resource_new(st, &user_type, a->user, a);

	return resource_absent(&r);
}

/* Salt's functions answer with what htpasswd did. */
static struct value *
as_command_result(struct task *t, struct value *said)
{
	struct value *result = dict_new(t->arena);

	dict_set_int(result, "retcode", 0);
	dict_set_text(result, "stdout", "");
	dict_set(result, "stderr", said);
	return result;
}

static struct value *
webutil_useradd(struct task *t, const void *args)
{
	const struct user_args *a = args;
	struct str hash;
	int exists = read_hash(t, a, &hash);

	if (exists < 0 || set_password(t, a) < 0)
		return NULL;
	return as_command_result(t,
	    value_printf(
		t->arena, "%s password for user %s", exists ? "Updating" : "Adding", a->user));
}

static struct value *
webutil_userdel(struct task *t, const void *args)
{
	const struct user_args *a = args;
	struct str hash;
	int exists = read_hash(t, a, &hash);
	struct value *said = value_printf(
	    t->arena, exists ? "Deleting password for user %s" : "User %s not found", a->user);

	if (exists < 0 || (exists && write_hash(t, a, NULL) < 0))
		return NULL;
	return a->all_results ? as_command_result(t, said) : list_of(t->arena, said);
}

static struct value *
webutil_verify(struct task *t, const void *args)
{
	struct str hash;
	int right = read_hash(t, args, &hash);

	if (right > 0)
		right = verify_hash(t, args, hash);
	return right < 0 ? NULL : value_bool(right);
}

const struct state_def htpasswd_states[] = {
	DEFINE("webutil.user_absent", "No such user in a password file.", absent_spec,
	    struct user_args, webutil_user_absent),
	DEFINE("webutil.user_exists", "A user in a password file.", exists_spec, struct user_args,
	    webutil_user_exists),
	{ .run = NULL },
};

const struct function_def htpasswd_functions[] = {
	DEFINE("apache.useradd", "The same as webutil.useradd.", useradd_spec, struct user_args,
	    webutil_useradd),
	DEFINE("apache.userdel", "The same as webutil.userdel.", userdel_spec, struct user_args,
	    webutil_userdel),
	DEFINE("webutil.useradd", "Add a user to a password file, or set the password.",
	    useradd_spec, struct user_args, webutil_useradd),
	DEFINE("webutil.userdel", "Remove a user from a password file.", userdel_spec,
	    struct user_args, webutil_userdel),
	DEFINE("webutil.verify", "Whether a user has this password.", useradd_spec,
	    struct user_args, webutil_verify),
	{ .run = NULL },
};
