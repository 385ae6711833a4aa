#include <sys/stat.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/regex.h"
#include "base/str.h"
#include "bundle/build/modes.h"
#include "bundle/build/plan.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"

/*
 * `mode: keep` and cp.stat_file are the two ways to see a mode. Many states compile only on the
 * host, so the words are looked for in the text of the tree, and in the pillar, grains and
 * settings.
 */
#define SEES_MODES "\\bkeep\\b|stat_file"
/* A larger file is taken to be a source, and neither a template nor data for one. */
#define SEARCHED_SIZE_MAX (16 * MIB)

static int
mentions_modes(struct arena *ar, struct str text, struct err *e)
{
	return regex_test(ar, STR(SEES_MODES), REGEX_BYTES | REGEX_IGNORECASE, text, e);
}

static int
file_mentions_modes(const char *file, struct err *e)
{
	struct stat info;
	struct str text;

	if (stat(file, &info) < 0)
		return err_sys(e, "cannot read %s", file);
	if ((size_t)info.st_size > SEARCHED_SIZE_MAX)
		return 0;
	struct arena *ar = arena_new();
	int found = fs_read(ar, file, &text, e) < 0 ? -1 : mentions_modes(ar, text, e);

	arena_free(ar);
	return found;
}

static int
can_see_modes(const struct bundle_plan *plan, const struct value *members, struct err *e)
{
	int found = 0;

	for (size_t i = 0; found == 0 && i < plan->hosts->len; i++) {
		const char *data = value_repr(plan->arena, dict_get(plan->hosts->items[i], "data"));

		found = mentions_modes(plan->arena, str_of(data), e);
	}
	for (size_t i = 0; found == 0 && i < members->len; i++)
		if (dict_text(members->items[i], "file") != NULL)
			found = file_mentions_modes(dict_text(members->items[i], "file"), e);
	return found;
}

int
bundle_set_modes(const struct bundle_plan *plan, struct value *members, struct err *e)
{
	int exact = can_see_modes(plan, members, e);

	for (size_t i = 0; exact >= 0 && i < members->len; i++) {
		const char *file = dict_text(members->items[i], "file");
		struct stat info;

		if (file == NULL)
			continue;
		if (stat(file, &info) < 0)
			return err_sys(e, "cannot read %s", file);
		/* Even a state that the search has missed gets no wider mode than the file has. */
		dict_set_int(members->items[i], "mode", info.st_mode & (exact ? 07777 : S_IRWXU));
	}
	return exact < 0 ? -1 : 0;
}
