#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "data/container.h"
#include "data/value.h"
#include "states/file/common/link.h"
#include "states/file/common/move.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "states/lib/undo_paths.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/register.h"
#include "thin/state.h"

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
	int dir = undo_paths_change(t, link->path, UNDO_ENTRY) < 0 ?
	    -1 :
	    paths_open_parent(t, link->path, &name);
	int rc = dir < 0 ? -1 : janitor_watch_path(t->agent, temporary, t->err);

	if (rc == 0) {
		rc = link_and_rename(t, link, dir, name, path_basename(temporary));
		janitor_forget_path(t->agent, temporary);
	}
	fd_close(&dir);
	return rc;
}

int
link_create(struct state *st, const struct link *link)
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
		    link_create(st, link) :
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
		return err_unmet(st->err,
		    "a %s is where the link %s should be; set force or backupname to replace it",
		    is_dir ? "directory" : "file", link->path);
	const char *remark = remove_remark(st->task, aside != NULL ? aside : link->path);

	if (remark == NULL || (aside != NULL && move_check(st->task, link->path, false, aside) < 0))
		return -1;
	if (!state_may_change(st, "replace %s by a link to %s%s", link->path, link->target, remark))
		return 0;
	if (aside != NULL)
		rc = link->rename_only ? move_rename(st->task, link->path, aside) :
					 move_over(st->task, link->path, aside);
	else if (is_dir)
		rc = remove_paths(st, list_of(st->arena, value_text(st->arena, link->path)));
	return rc < 0 ? -1 : link_create(st, link);
}

int
link_ensure(struct state *st, const struct link *link)
{
	struct stat info;
	int found = paths_inspect(st->task, link->path, &info);

	if (found < 0 || paths_check_parent(st->task, link->path) < 0)
		return -1;
	if (found > 0)
		return S_ISLNK(info.st_mode) ? update_link(st, link, &info) :
					       replace_by_link(st, link, S_ISDIR(info.st_mode));
	state_plan_text(st, "new", link->path);
	perms_foresee_parent(st, link->path, link->makedirs);
	return state_may_change(st, "link %s to %s", link->path, link->target) ?
	    link_create(st, link) :
	    0;
}
