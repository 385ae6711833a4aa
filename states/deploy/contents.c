#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "states/deploy/contents.h"
#include "states/lib/paths.h"
#include "states/lib/remove.h"
#include "thin/agent.h"

static int
for_each_entry(struct task *t, const char *dir, int (*action)(struct task *, const char *))
{
	const char *resolved = paths_resolve(t, dir);
	char **names = resolved != NULL ? fs_list(t->arena, resolved, t->err) : NULL;
	int rc = names != NULL ? 0 : -1;

	for (; rc == 0 && *names != NULL; names++)
		rc = action(t, path_join(t->arena, resolved, *names));
	return rc < 0 ? err_wrap(t->err, "cannot empty %s", dir) : 0;
}

int
contents_check(struct task *t, const char *dir)
{
	return for_each_entry(t, dir, remove_check);
}

int
contents_remove(struct task *t, const char *dir)
{
	return contents_check(t, dir) < 0 ? -1 : for_each_entry(t, dir, remove_path);
}
