#include <fnmatch.h>
#include <sys/stat.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/glob.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"

static int
expand(const char *path, struct str pattern, struct words *found, struct err *e)
{
	struct arena *ar = found->arena;
	struct stat info;
	struct str part;
	struct str rest;
	int exists = fs_probe(path, &info, e);

	while (str_skip(&pattern, "/"))
		continue;
	if (exists > 0 && pattern.len == 0)
		words_add(found, path);
	if (exists <= 0 || pattern.len == 0 || !S_ISDIR(info.st_mode))
		return exists < 0 ? -1 : 0;
	str_cut(pattern, "/", &part, &rest);
	const char *wanted = str_dup(ar, part);

	if (!str_is_glob(wanted))
		return expand(path_join(ar, path, wanted), rest, found, e);
	char **names = fs_list(ar, path, e);

	for (; names != NULL && *names != NULL; names++)
		if (fnmatch(wanted, *names, FNM_PERIOD | FNM_NOESCAPE) == 0 &&
		    expand(path_join(ar, path, *names), rest, found, e) < 0)
			return -1;
	return names != NULL ? 0 : -1;
}

int
glob_expand(const char *dir, const char *pattern, struct words *found, struct err *e)
{
	if (*pattern == '\0')
		return 0;
	if (str_starts(str_of(pattern), "~/"))
		pattern = fs_absolute(found->arena, pattern);
	return expand(*pattern == '/' ? "/" : dir, str_of(pattern), found, e);
}
