#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/master.h"
#include "thin/store.h"

/* What master_prefetch() gets at once. */
#define BATCH_MAX ((int64_t)(4 * MIB))

const char *
store_dir(struct arena *ar, const char *run_dir)
{
	return path_join(ar, run_dir, "store");
}

static const char *
stored_path(struct task *t, const char *digest)
{
	return path_join(t->arena, store_dir(t->arena, t->agent->run_dir), digest);
}

const char *
store_find(struct task *t, const char *digest)
{
	const char *path = stored_path(t, digest);

	return fs_exists(path) ? path : NULL;
}

/* By a rename, since states in parallel may want the same file. */
static int
add_file(struct task *t, const struct master_file *file)
{
	const char *path = stored_path(t, file->digest);
	const char *draft = str_printf(t->arena, "%s.%d", path, (int)getpid());
	int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	int rc = fd < 0 ? err_sys(t->err, "cannot create %s", draft) :
			  master_fetch(t, file, sink_to_fd(&fd));

	fd_close(&fd);
	if (rc == 0 && rename(draft, path) < 0)
		rc = err_sys(t->err, "cannot create %s", path);
	return rc;
}

/* Returns how many of the files it has added, or -1. */
static ssize_t
add_batch(struct task *t, const struct master_file *files, size_t count)
{
	struct task brief = *t;
	int64_t total = files[0].size;
	size_t len = 1;

	for (; len < count && total + files[len].size <= BATCH_MAX; len++)
		total += files[len].size;
	brief.arena = arena_new();
	int rc = len > 1 ? master_prefetch(&brief, files, len) : 0;

	for (size_t i = 0; rc == 0 && i < len; i++)
		rc = add_file(&brief, &files[i]);
	arena_free(brief.arena);
	return rc < 0 ? -1 : (ssize_t)len;
}

int
store_fill(struct task *t, const struct value *descriptions)
{
	const char *dir = store_dir(t->arena, t->agent->run_dir);
	struct master_file *files = arena_array(t->arena, descriptions->len + 1, sizeof(*files));
	size_t count = 0;

	for (size_t i = 0; i < descriptions->len; i++) {
		files[count] = master_file_of(descriptions->items[i]);
		count += files[count].digest != NULL && store_find(t, files[count].digest) == NULL;
	}
	if (count > 0 && (mkdir(dir, 0700) < 0 ? errno != EEXIST : chmod(dir, 0700) < 0))
		return err_sys(t->err, "cannot create %s", dir);
	for (size_t done = 0; done < count;) {
		ssize_t added = add_batch(t, files + done, count - done);

		if (added < 0)
			return -1;
		done += (size_t)added;
	}
	return 0;
}
