#include <sys/stat.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "states/account/key_file.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/tool.h"

/* With a hard link in their own directory, a user could have root read out another user's file. */
static int
refuse_hard_link(const struct text_file *f)
{
	struct task *t = f->task;
	struct stat parent;

	if (f->info.st_nlink == 1)
		return 0;
	if (stat(path_dirname(t->arena, f->path), &parent) < 0)
		return err_sys(t->err, "cannot inspect the directory of %s", f->name);
	if (parent.st_uid != 0 && f->info.st_uid != parent.st_uid)
		return err_set(t->err, "%s is a hard link to another user's file", f->name);
	return 0;
}

int
key_file_read(struct task *t, const char *path, const struct user *owner, struct key_file *f)
{
	if (*path != '/')
		return err_set(t->err, "'%s' is not an absolute path", path);
	if (text_file_open(t, path, NULL, &f->text) < 0)
		return -1;
	f->perms = f->dir_perms = PERMS_ANY;
	if (f->text.exists)
		return refuse_hard_link(&f->text);
	if (owner != NULL && geteuid() == 0) {
		f->perms.uid = f->dir_perms.uid = owner->uid;
		f->perms.gid = f->dir_perms.gid = owner->gid;
	}
	f->perms.mode = 0600;
	f->dir_perms.mode = owner != NULL ? 0700 : 0755;
	return 0;
}

struct key_file
key_file_of_nobody(struct task *t)
{
	return (struct key_file){ text_file_of(t, "the keys", STR("")), PERMS_ANY, PERMS_ANY };
}

/* Under SELinux, sshd reads only keys that have the right label. */
static void
relabel(struct task *t, const char *path)
{
	if (tool_exists(t, "restorecon"))
		tool_output_optional(t, WORDS("restorecon", "--", path));
}

static int
make_directory(const struct key_file *f, const char *dir)
{
	if (fs_is_dir(dir))
		return 0;
	if (perms_make_parent(f->text.task, &KEY_FILE_PUBLIC_DIR, dir, true) < 0 ||
	    perms_make_dirs(f->text.task, &f->dir_perms, dir) < 0)
		return -1;
	relabel(f->text.task, dir);
	return 0;
}

int
key_file_write(const struct key_file *f)
{
	const struct text_file *text = &f->text;

	if (!text_file_differs(text))
		return 0;
	if (make_directory(f, path_dirname(text->task->arena, text->path)) < 0)
		return -1;
	return text_file_write(text, f->perms);
}
