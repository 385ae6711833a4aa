/* file.symlink and file.hardlink. */

#include <sys/stat.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "data/args.h"
#include "data/value.h"
#include "states/file/common/link.h"
#include "states/file/family.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "thin/accounts.h"
#include "thin/agent.h"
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
	ARG(struct link_args, user, ARG_TEXT,
	    "the owner of the link, and of new parent directories", .alias = "owner"),
	ARG(struct link_args, group, ARG_TEXT, "their group, if not the owner's"),
	ARG(struct link_args, mode, ARG_MODE, "the mode of new parent directories"),
	ARG_NAMED("atomic", struct link_args, link.atomic, ARG_BOOL,
	    "replace a file that is in the way; a link is always replaced atomically"),
	ARG_NAMED("disallow_copy_and_unlink", struct link_args, link.rename_only, ARG_BOOL,
	    "fail if backupname is on another file system"),
	ARG(struct link_args, inherit_user_and_group, ARG_BOOL,
	    "by default keep an existing link's owner and group"),
	LINK_FOLLOW_ROW,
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
	ARG(struct link_args, user, ARG_TEXT, "the owner of new parent directories",
	    .alias = "owner"),
	ARG(struct link_args, group, ARG_TEXT, "their group"),
	ARG_NAMED("dir_mode", struct link_args, mode, ARG_MODE, "their mode"),
	ARG(struct link_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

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
	if (paths_check_parent(st->task, link.path) < 0 ||
	    paths_check_parent(st->task, link.target) < 0)
		return -1;
	if (lstat(link.target, &target) < 0)
		return err_sys(st->err, "cannot link to %s", link.target);
	if (fs_is_dir(link.path) || fs_is_dir(link.target))
		return err_unmet(
		    st->err, "%s is a directory", fs_is_dir(link.path) ? link.path : link.target);
	if (exists && paths_same_file(&info, &target))
		return state_ok(st, "%s is a hard link to %s", link.path, link.target);
	bool only_name = exists && info.st_nlink == 1;

	if (only_name && !link.force)
		return err_unmet(st->err,
		    "a file is where the link %s should be; set force to replace it", link.path);
	if (st->test && !only_name)
		state_plan_text(st, exists ? "change" : "new", link.path);
	if (!state_may_change(st, "link %s to %s", link.path, link.target))
		return 0;
	if (only_name)
		state_plan_text(st, "forced", "File for hard link was forcibly replaced");
	return link_create(st, &link);
}

const struct state_def file_link_states[] = {
	DEFINE("file.symlink", "A symbolic link.", symlink_spec, struct link_args, file_symlink),
	DEFINE("file.hardlink", "A second name for a file.", hardlink_spec, struct link_args,
	    file_hardlink),
	{ .run = NULL },
};
