/* saltutil.clear_cache: forgets what states have downloaded and unpacked. */

#include "base/path.h"
#include "base/words.h"
#include "states/families.h"
#include "states/lib/cache.h"
#include "states/lib/remove.h"
#include "thin/function.h"

/* Salt also removes the backups in the cache, which nothing can bring back. */
#define RENEWABLE WORDS("archive_hash", "extrn_files", "files")

static struct value *
clear_cache(struct task *t, UNUSED const void *args)
{
	const char *cache = cache_dir(t);

	if (cache == NULL)
		return NULL;
	for (const char *const *name = RENEWABLE; *name != NULL; name++)
		if (remove_path(t, path_join(t->arena, cache, *name)) < 0)
			return NULL;
	return value_bool(true);
}

static const struct function_def functions[] = {
	DEFINE_WITHOUT_ARGS("saltutil.clear_cache",
	    "Remove the host's cached files and its records of archives. Backups stay.",
	    clear_cache),
	{ .run = NULL },
};

const struct family family_cache = { NULL, FUNCTION_TABLES(functions) };
