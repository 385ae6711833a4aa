/* Changes accounts with useradd and the other programs of the shadow project. */

#include <inttypes.h>
#include <string.h>

#include "base/str.h"
#include "base/words.h"
#include "data/show.h"
#include "data/value.h"
#include "states/account/lookup.h"
#include "states/account/toolset.h"
#include "thin/tool.h"

/* userdel's status when the account is gone but its home or mail is not. */
#define USERDEL_FILES_REMAIN 12
/* The length of a DES hash. */
#define SHORTEST_HASH 13

static struct words
command(const struct account_db *db, const char *program)
{
	struct words argv = words_new(db->task->arena);

	words_add(&argv, program);
	if (db->root != NULL)
		words_extend(&argv, WORDS("--root", db->root));
	return argv;
}

static void
add_flag(struct words *argv, const char *flag, bool wanted)
{
	if (wanted)
		words_add(argv, flag);
}

static void
add_option(struct words *argv, const char *option, const char *value)
{
	if (value != NULL)
		words_extend(argv, WORDS(option, value));
}

static int
run_on(const struct account_db *db, struct words *argv, const char *name)
{
	words_extend(argv, WORDS("--", name));
	return tool_check(db->task, (struct tool){ .argv = argv->items, .delicate = true }) !=
		NULL ?
	    0 :
	    -1;
}

/* `options` may end early, with a NULL. */
static int
run(const struct account_db *db, const char *program, const char *const *options, const char *name)
{
	struct words argv = command(db, program);

	words_extend(&argv, options);
	return run_on(db, &argv, name);
}

/* useradd and groupadd refuse a name that a directory service has. libuser's programs do not. */
static bool
needs_libuser(const struct account_db *db, const char *name,
    struct value *(*lookup)(struct task *, const char *root, const char *name))
{
	return db->lookup_root != db->root && lookup(db->task, NULL, name) != NULL;
}

static int
add_user(const struct account_db *db, const struct new_user *user)
{
	bool libuser = needs_libuser(db, user->name, lookup_user);
	bool chooses_group = user->gid == NULL && value_given(user->usergroup);
	struct words argv = command(db, libuser ? "luseradd" : "useradd");

	add_option(&argv, "-u", user->uid);
	add_option(&argv, "-g", user->gid);
	add_option(&argv, "-d", user->home);
	add_option(&argv, "-s", user->shell);
	add_option(&argv, "-c", user->gecos);
	add_flag(&argv, "-r", user->system);
	add_flag(&argv, "-M", !user->createhome);
	add_flag(&argv, libuser ? "-n" : "-N", chooses_group && !value_truthy(user->usergroup));
	if (!libuser) {
		add_flag(&argv, "-U", chooses_group && value_truthy(user->usergroup));
		add_flag(&argv, "-o", !user->unique && user->uid != NULL);
		add_flag(&argv, "-l", user->nologinit);
		add_flag(&argv, "-m", user->createhome);
	}
	return run_on(db, &argv, user->name);
}

static int
delete_user(const struct account_db *db, const char *name, bool with_home, bool force)
{
	struct words argv = command(db, "userdel");
	struct proc_result result;

	add_flag(&argv, "-r", with_home);
	add_flag(&argv, "-f", force);
	words_extend(&argv, WORDS("--", name));
	if (tool_run(db->task, (struct tool){ .argv = argv.items, .delicate = true }, &result) < 0)
		return -1;
	/* Some versions take a user who never got mail for a failure. */
	if (result.status == 0 ||
	    (result.status == USERDEL_FILES_REMAIN && strstr(result.err.ptr, "/mail") != NULL))
		return 0;
	return tool_failed(db->task, argv.items, &result);
}

static int
set_field(const struct account_db *db, const char *name, enum passwd_field field, const char *value,
    enum field_option option)
{
	static const char *const options[] = { [PASSWD_NAME] = "-l",
		[PASSWD_UID] = "-u",
		[PASSWD_GID] = "-g",
		[PASSWD_GECOS] = "-c",
		[PASSWD_HOME] = "-d",
		[PASSWD_SHELL] = "-s" };
	static const char *const extras[] = { [FIELD_SHARED_ID] = "-o", [FIELD_MOVE_HOME] = "-m" };

	return run(db, "usermod", WORDS(options[field], value, extras[option]), name);
}

static int
set_groups(const struct account_db *db, const char *name, const struct value *groups, bool append)
{
	return run(db, "usermod",
	    WORDS("-G", value_join(db->task->arena, groups, ",").ptr, append ? "-a" : NULL), name);
}

static int
add_group(
    const struct account_db *db, const char *name, const char *gid, bool system, bool shared_id)
{
	bool libuser = needs_libuser(db, name, lookup_group);
	struct words argv = command(db, libuser ? "lgroupadd" : "groupadd");

	add_option(&argv, "-g", gid);
	add_flag(&argv, "-o", shared_id && gid != NULL && !libuser);
	add_flag(&argv, "-r", system);
	return run_on(db, &argv, name);
}

static int
delete_group(const struct account_db *db, const char *name)
{
	return run(db, "groupdel", WORDS(NULL), name);
}

static int
set_gid(const struct account_db *db, const char *name, const char *gid, bool shared_id)
{
	return run(db, "groupmod", WORDS("-g", gid, shared_id ? "-o" : NULL), name);
}

static int
set_member(const struct account_db *db, const char *name, const char *user, bool member)
{
	return run(db, "gpasswd", WORDS(member ? "-a" : "-d", user), name);
}

static int
set_members(const struct account_db *db, const char *name, const struct value *users)
{
	return run(db, "gpasswd", WORDS("-M", value_join(db->task->arena, users, ",").ptr), name);
}

/* Whether it only marks an account as having no password, as "!!" and "*LK*" do. */
static bool
is_marker(const char *hash)
{
	return *hash == '\0' || strcmp(hash, "x") == 0 ||
	    (strchr("!*", *hash) != NULL && strlen(hash) < SHORTEST_HASH);
}

static int
set_hash(const struct account_db *db, const char *name, const char *hash)
{
	struct words argv = command(db, "chpasswd");
	struct str line = str_of(str_printf(db->task->arena, "%s:%s\n", name, hash));

	/* From version 4.19, chpasswd refuses most markers. They are no secrets. */
	if (is_marker(hash))
		return run(db, "usermod", WORDS("-p", hash), name);
	words_add(&argv, "-e");
	return tool_check(db->task,
		   (struct tool){ .argv = argv.items, .input = line, .delicate = true }) != NULL ?
	    0 :
	    -1;
}

static int
set_locked(const struct account_db *db, const char *name, bool locked)
{
	return run(db, "usermod", WORDS(locked ? "-L" : "-U"), name);
}

static int
set_ageing(const struct account_db *db, const char *name, enum ageing field, int64_t days)
{
	static const char *const options[AGEING_FIELDS] = { "-d", "-m", "-M", "-W", "-I", "-E" };

	if (field == AGEING_MIN && account_check_min_days(db) < 0)
		return -1;
	return run(db, "chage",
	    WORDS(options[field], str_printf(db->task->arena, "%" PRId64, days)), name);
}

const struct toolset toolset_shadow = {
	.add_user = add_user,
	.delete_user = delete_user,
	.set_field = set_field,
	.set_groups = set_groups,
	.add_group = add_group,
	.delete_group = delete_group,
	.set_gid = set_gid,
	.set_member = set_member,
	.set_members = set_members,
	.set_hash = set_hash,
	.set_locked = set_locked,
	.set_ageing = set_ageing,
};
