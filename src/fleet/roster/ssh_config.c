/* The sshconfig roster: every name on a Host line. ssh itself then applies the file. */

#include <string.h>

#include "base/arena.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/glob.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/roster/roster.h"

#define INCLUDE_DEPTH_MAX 16

struct reader {
	struct inventory *inventory;
	struct value *patterns; /* of the block that is being read */
	struct value
	    *claims; /* pairs of a roster key that the file sets, and the patterns for it */
};

static int read_config(struct reader *, const char *path, size_t depth, struct err *);

static void
start_block(struct reader *r, const char *const *words, struct origin origin)
{
	struct arena *ar = r->inventory->arena;

	r->patterns = list_new(ar);
	for (; *words != NULL; words++) {
		struct value *name = value_text(ar, *words);
		struct origin *location = ARENA_NEW(ar, struct origin);

		*location = origin;
		name->origin = location;
		list_add(r->patterns, name);
		if (strpbrk(*words, "*?!") == NULL &&
		    dict_find(r->inventory->entries, name) == NULL)
			dict_put(r->inventory->entries, name, dict_new(ar));
	}
}

static int
read_included(struct reader *r, const char *pattern, size_t depth, struct err *e)
{
	struct arena *ar = r->inventory->arena;
	struct value *outer = r->patterns;
	struct words paths = words_new(ar);
	int rc = glob_expand(fs_absolute(ar, "~/.ssh"), pattern, &paths, e);

	for (size_t i = 0; rc == 0 && i < paths.len; i++) {
		rc = read_config(r, paths.items[i], depth + 1, e);
		r->patterns = outer;
	}
	return rc;
}

static int
read_line(struct reader *r, struct str line, struct origin origin, size_t depth, struct err *e)
{
	struct arena *ar = r->inventory->arena;
	const char *text = str_dup(ar, str_trim(line));
	size_t len = strcspn(text, " \t=");
	const char *keyword = str_ascii_lower(ar, (struct str){ text, len });
	struct str rest = str_of(text + len + strspn(text + len, " \t="));
	struct str comment;

	if (str_among(keyword, "user port identityfile"))
		list_add(r->claims,
		    tuple_pair(
			ar, value_text(ar, *keyword == 'i' ? "priv" : keyword), r->patterns));
	if (strcmp(keyword, "match") == 0)
		r->patterns = list_new(ar);
	if (!str_among(keyword, "host include"))
		return 0;
	str_cut(rest, " #", &rest, &comment);
	const char **words = shell_split(ar, rest, e);

	if (words == NULL)
		return err_wrap(e, "%s:%zu", origin.file, origin.line);
	if (*keyword == 'h')
		start_block(r, words, origin);
	for (; *keyword == 'i' && *words != NULL; words++)
		if (read_included(r, *words, depth, e) < 0)
			return -1;
	return 0;
}

static int
read_config(struct reader *r, const char *path, size_t depth, struct err *e)
{
	struct origin origin = { path, 0 };
	struct str text;
	struct str line;

	if (depth > INCLUDE_DEPTH_MAX)
		return err_set(e, "%s includes itself", path);
	if (fs_read(r->inventory->arena, path, &text, e) < 0)
		return -1;
	if (utf8_without_bom(text).len != text.len)
		return err_set(
		    e, "%s:1: it starts with a byte order mark, which ssh cannot read", path);
	for (origin.line = 1; str_next_line(&text, &line); origin.line++)
		if (read_line(r, line, origin, depth, e) < 0)
			return -1;
	return 0;
}

static bool
applies_to(const struct value *patterns, const char *id)
{
	bool matched = false;

	for (size_t i = 0; i < patterns->len; i++) {
		const char *pattern = patterns->items[i]->str.ptr;

		if (*pattern == '!' && str_glob(pattern + 1, id))
			return false;
		matched |= str_glob(pattern, id);
	}
	return matched;
}

int
inventory_read_ssh_config(struct inventory *inv, struct err *e)
{
	struct arena *ar = inv->arena;
	struct reader r = { inv, list_of(ar, value_text(ar, "*")), list_new(ar) };

	if (fs_exists(inv->path) && !fs_is_file(inv->path))
		return err_set(e, "%s must be a regular file, since ssh reads it too", inv->path);
	if (read_config(&r, inv->path, 0, e) < 0)
		return -1;
	for (size_t i = 0; i < inv->entries->len; i++) {
		struct value *keys = inv->entries->items[i];

		/* With -F, ssh would leave out the system's file. */
		if (strcmp(inv->path, fs_absolute(ar, "~/.ssh/config")) != 0)
			dict_set_text(keys, "ssh_config_file", inv->path);
		/* A default of thinctl's must not override what the file says. */
		for (size_t k = 0; k < r.claims->len; k++)
			if (applies_to(
				r.claims->items[k]->items[1], inv->entries->keys[i]->str.ptr))
				dict_put(keys, r.claims->items[k]->items[0], value_none());
	}
	return 0;
}
