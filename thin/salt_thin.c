#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/err.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/salt_thin.h"
#include "thin/store.h"

/* Its name in the agent's thin. shim/thin_dir.sh knows it too. */
#define CACHED "salt"

const char *
salt_thin_obtain(struct task *t, struct value *description)
{
	struct arena *ar = t->arena;
	const char *digest = dict_text(description, "digest");
	const char *store = store_dir(ar, t->agent->run_dir);
	const char *cached = path_join(ar, t->agent->thin, CACHED);
	const char *draft = str_printf(ar, "%s/" CACHED ".%d", store, (int)getpid());
	struct value *wanted = list_new(ar);

	if (digest == NULL)
		return err_null(t->err, "the master's answer is malformed");
	const char *path = path_join(ar, store, digest);

	if (store_find(t, digest) != NULL)
		return path;
	/* The link is what gets checked, since another session may replace the cached file. */
	if (mkdir(store, 0700) == 0)
		chmod(store, 0700);
	const char *found =
	    link(cached, draft) == 0 ? digest_of_file(ar, DIGEST_SHA256, draft, t->err) : NULL;

	if (found != NULL && strcmp(found, digest) == 0 && rename(draft, path) == 0)
		return path;
	unlink(draft);
	list_add(wanted, description);
	if (store_fill(t, wanted) < 0)
		return NULL;
	if (!t->agent->options.wipe && link(path, draft) == 0)
		rename(draft, cached);
	return path;
}
