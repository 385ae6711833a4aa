#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "states/lib/chroot.h"
#include "states/lib/command.h"
#include "thin/agent.h"

/* Takes the mount program, pairs of directory and mount point, "--", and the command. */
#define MOUNT_AND_RUN \
	"while [ \"$1\" != -- ]; do \"$0\" -o rbind \"$1\" \"$2\" || exit; shift 2; done; " \
	"shift; exec \"$@\""

/* Adds a program's full path, since the command's PATH is meant for inside the chroot. */
static int
add_program(struct task *t, const char *name, struct words *argv)
{
	const char *path = proc_which(t->arena, name, NULL);

	if (path == NULL)
		return err_set(t->err, "running a command in a chroot needs the program %s", name);
	words_add(argv, path);
	return 0;
}

static int
add_mounts(struct task *t, const struct command *c, struct words *argv)
{
	for (const char *const *dir = WORDS("/dev", "/proc", "/sys"); *dir != NULL; dir++)
		if (fs_is_dir(*dir) && fs_is_dir(path_join(t->arena, c->root, *dir + 1)))
			words_extend(argv, WORDS(*dir, path_join(t->arena, c->root, *dir + 1)));
	for (size_t i = 0; c->binds != NULL && i < c->binds->len; i++) {
		const char *dir = value_show_text(t->arena, c->binds->items[i]);

		if (*dir != '/')
			return err_set(
			    t->err, "binds holds '%s', which is not an absolute path", dir);
		words_extend(argv, WORDS(dir, str_printf(t->arena, "%s%s", c->root, dir)));
	}
	words_add(argv, "--");
	return 0;
}

int
chroot_add_command(struct task *t, const struct command *c, struct words *argv)
{
	const char *user = command_user(t, &c->options);
	const char *group = c->options.group != NULL ? c->options.group : "";

	if (*c->root != '/' || !fs_is_dir(c->root))
		return err_set(
		    t->err, "root '%s' is not the absolute path of a directory", c->root);
	if (add_program(t, "unshare", argv) < 0)
		return -1;
	words_extend(argv, WORDS("-m", "/bin/sh", "-c", MOUNT_AND_RUN));
	if (add_program(t, "mount", argv) < 0 || add_mounts(t, c, argv) < 0 ||
	    add_program(t, "chroot", argv) < 0)
		return -1;
	if (user != NULL || *group != '\0')
		words_add(argv,
		    str_printf(t->arena, "--userspec=%s:%s", user != NULL ? user : "", group));
	words_extend(argv,
	    WORDS(c->root,
		fs_is_file(path_join(t->arena, c->root, "bin/bash")) ? "/bin/bash" : "/bin/sh",
		"-c", value_join(t->arena, list_of(t->arena, c->line), " ").ptr));
	return 0;
}
