#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/file/common/link.h"
#include "states/file/common/move.h"
#include "states/file/family.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/register.h"
#include "thin/state.h"

struct link_args {
	struct link link;
	const char *user;
	const char *group;
	int mode;
	bool inherit_user_and_group;
	struct value *others;
};

static const struct arg_spec symlink_spec[] = {
	ARG_NAMED("name", struct link_args, link.path, ARG_PATH, "the link", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG_NAMED("target", struct link_args, link.target, ARG_TEXT, "what it points to",
	    .required = true),
	ARG_NAMED("force", struct link_args, link.force, ARG_BOOL,
	    "remove a file or directory that is in the way"),
	ARG_NAMED("backupname", struct link_args, link.backupname, ARG_TEXT,
	    "rename what is in the way to this"),
	ARG_NAMED("makedirs", struct link_args, link.makedirs, ARG_BOOL,
	    "make missing parent directories"),
	ARG(struct link_args, user, ARG_TEXT, "the owner of the link and of those",
	    .alias = "owner"),
	ARG(struct link_args, group, ARG_TEXT, "their group, if not the owner's"),
	ARG(struct link_args, mode, ARG_MODE, "the mode of those directories"),
	ARG_NAMED("atomic", struct link_args, link.atomic, ARG_BOOL,
	    "replace a file that is in the way; that always takes one step"),
	ARG_NAMED("disallow_copy_and_unlink", struct link_args, link.rename_only, ARG_BOOL,
	    "fail if backupname is on another file system"),
	ARG(struct link_args, inherit_user_and_group, ARG_BOOL,
	    "by default keep an existing link's owner and group"),
	WINDOWS_ROWS,
	ARG(struct link_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec hardlink_spec[] = {
	ARG_NAMED("name", struct link_args, link.path, ARG_PATH, "the link", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG_NAMED("target", struct link_args, link.target, ARG_PATH,
	    "the file that it is another name for", .required = true),
	ARG_NAMED("force", struct link_args, link.force, ARG_BOOL,
	    "replace a file that has no other name"),
	ARG_NAMED("makedirs", struct link_args, link.makedirs, ARG_BOOL,
	    "make missing parent directories"),
	ARG(struct link_args, user, ARG_TEXT, "their owner", .alias = "owner"),
	ARG(struct link_args, group, ARG_TEXT, "their group"),
	ARG_NAMED("dir_mode", struct link_args, mode, ARG_MODE, "their mode"),
	ARG(struct link_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static int
link_and_rename(
    struct task *t, const struct link *link, int dir, const char *name, const char *temporary)
{
	const char *old_name = NULL;
	int old_dir = -1;

	if (link->hard && (old_dir = paths_open_parent(t, link->target, &old_name)) < 0)
		return -1;
	int rc = link->hard ? linkat(old_dir, old_name, dir, temporary, 0) :
			      symlinkat(link->target, dir, temporary);
	if (rc == 0 && !link->hard)
		rc =
		    fchownat(dir, temporary, link->perms.uid, link->perms.gid, AT_SYMLINK_NOFOLLOW);
	if (rc < 0 || renameat(dir, temporary, dir, name) < 0)
		rc = err_sys(t->err, "cannot link %s to %s", link->path, link->target);
	unlinkat(dir, temporary, 0);
	fd_close(&old_dir);
	return rc;
}

int
link_make(struct task *t, const struct link *link)
{
	const char *temporary = fs_name_beside(t->arena, link->path);
	const char *name;
	int dir = gate_check(t, link->path) < 0 ? -1 : paths_open_parent(t, link->path, &name);
	int rc = dir < 0 ? -1 : janitor_watch_path(t->agent, temporary, t->err);

	if (rc == 0) {
		rc = link_and_rename(t, link, dir, name, path_basename(temporary));
		janitor_forget_path(t->agent, temporary);
	}
	fd_close(&dir);
	return rc;
}

static int
create_link(struct state *st, const struct link *link)
{
	state_plan_text(st, "new", link->path);
	if (perms_make_parent(st->task, &link->perms, link->path, link->makedirs) < 0 ||
	    link_make(st->task, link) < 0)
		return -1;
	return state_done(st, "Created the link %s -> %s", link->path, link->target);
}

static int
update_link(struct state *st, const struct link *link, const struct stat *info)
{
	const char *target = fs_read_link(st->arena, link->path, st->err);

	if (target == NULL)
		return -1;
	if (strcmp(path_normalize(st->arena, target), path_normalize(st->arena, link->target)) !=
	    0) {
		if (st->test)
			state_plan_text(st, "change", link->path);
		return state_may_change(
			   st, "point %s to %s instead of %s", link->path, link->target, target) ?
		    create_link(st, link) :
		    0;
	}
	if (!perms_differences(&link->perms, info, NULL))
		return state_ok(st, "The link %s is in the correct state", link->path);
	state_plan(
	    st, "ownership", value_printf(st->arena, "%s:%s", link->perms.user, link->perms.group));
	if (!state_may_change(st, "change the owner of the link %s", link->path))
		return 0;
	return perms_apply_path(st->task, &link->perms, link->path) < 0 ?
	    -1 :
	    state_done(st, "Changed the owner of the link %s", link->path);
}

static int
replace_by_link(struct state *st, const struct link *link, bool is_dir)
{
	const char *aside = NULL;
	int rc = 0;

	if (link->backupname != NULL &&
	    (aside = move_backup_name(st->task, link->path, link->backupname, link->force)) == NULL)
		return -1;
	if (aside == NULL && !link->force && (!link->atomic || is_dir))
		return err_set(st->err,
		    "a %s is where the link %s should be; set force or backupname to replace it",
		    is_dir ? "directory" : "file", link->path);
	if (remove_check(st->task, aside != NULL ? aside : link->path) < 0)
		return -1;
	if (!state_may_change(st, "replace %s by a link to %s", link->path, link->target))
		return 0;
	if (aside != NULL)
		rc = link->rename_only ? move_rename(st->task, link->path, aside) :
					 move_over(st->task, link->path, aside);
	else if (is_dir)
		rc = remove_paths(st, list_of(st->arena, value_text(st->arena, link->path)));
	return rc < 0 ? -1 : create_link(st, link);
}

int
link_ensure(struct state *st, const struct link *link)
{
	struct stat info;
	int found = paths_inspect(st->task, link->path, &info);

	if (found < 0)
		return -1;
	if (found > 0)
		return S_ISLNK(info.st_mode) ? update_link(st, link, &info) :
					       replace_by_link(st, link, S_ISDIR(info.st_mode));
	state_plan_text(st, "new", link->path);
	return state_may_change(st, "link %s to %s", link->path, link->target) ?
	    create_link(st, link) :
	    0;
}

static int
file_symlink(struct state *st, const void *args)
{
	const struct link_args *a = args;
	struct link link = a->link;
	const char *user = a->user;
	const char *group = a->group;
	struct stat info;

	link.path = path_trim(st->arena, link.path);
	if (a->inherit_user_and_group && lstat(link.path, &info) == 0 && S_ISLNK(info.st_mode)) {
		user = user != NULL ? user : accounts_user_name(st->task, info.st_uid);
		group = group != NULL ? group : accounts_group_name(st->task, info.st_gid);
	}
	if (perms_lookup(st->task, user, group, a->mode, &link.perms) < 0)
		return -1;
	perms_default_owner(st->task, &link.perms);
	return link_ensure(st, &link);
}

static int
file_hardlink(struct state *st, const void *args)
{
	const struct link_args *a = args;
	struct link link = a->link;
	struct stat target;
	struct stat info;
	bool exists = lstat(link.path, &info) == 0;

	link.hard = true;
	if (perms_lookup(st->task, a->user, a->group, a->mode, &link.perms) < 0)
		return -1;
	perms_default_owner(st->task, &link.perms);
	if (lstat(link.target, &target) < 0)
		return err_sys(st->err, "cannot link to %s", link.target);
	if (fs_is_dir(link.path) || fs_is_dir(link.target))
		return err_set(
		    st->err, "%s is a directory", fs_is_dir(link.path) ? link.path : link.target);
	if (exists && paths_same_file(&info, &target))
		return state_ok(st, "%s is a hard link to %s", link.path, link.target);
	bool only_name = exists && info.st_nlink == 1;

	if (only_name && !link.force)
		return err_set(st->err,
		    "a file is where the link %s should be; set force to replace it", link.path);
	if (st->test && !only_name)
		state_plan_text(st, exists ? "change" : "new", link.path);
	if (!state_may_change(st, "link %s to %s", link.path, link.target))
		return 0;
	if (only_name)
		state_plan_text(st, "forced", "File for hard link was forcibly replaced");
	return create_link(st, &link);
}

const struct state_def file_link_states[] = {
	DEFINE("file.symlink", "A symbolic link.", symlink_spec, struct link_args, file_symlink),
	DEFINE("file.hardlink", "A second name for a file.", hardlink_spec, struct link_args,
	    file_hardlink),
	{ .run = NULL },
};
