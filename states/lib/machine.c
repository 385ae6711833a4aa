#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/machine.h"
#include "thin/agent.h"
#include "thin/function.h"

bool
machine_is(const struct task *t, const char *os_families)
{
	const char *family = dict_text(t->agent->grains, "os_family");

	return family != NULL && str_among(family, os_families);
}

const char *
machine_configured_path(struct task *t, const char *key, const char *fallback)
{
	/* Asking costs a round trip. */
	if (dict_text(t->agent->memory, key) == NULL) {
		struct value *path = function_call(
		    t, "config.option", list_of(t->arena, value_text(t->arena, key)), NULL);

		if (path == NULL)
			return NULL;
		dict_set_text(t->agent->memory, key,
		    value_truthy(path) ? value_show_text(t->arena, path) : fallback);
	}
	return dict_text(t->agent->memory, key);
}

const char *
machine_real_path(struct arena *ar, const char *path)
{
	char resolved[PATH_MAX];

	return path_normalize(ar, realpath(path, resolved) != NULL ? resolved : path);
}

int
require_line(struct task *t, const char *what, const char *text)
{
	if (text != NULL && strpbrk(text, "\n\r") != NULL)
		return err_set(t->err, "%s must be a single line", what);
	return 0;
}

int
require_word(struct task *t, const char *what, const char *text, const char *forbidden)
{
	if (text != NULL &&
	    (*text == '\0' || *text == '-' || strpbrk(text, " \t\n\r\v\f") != NULL ||
		strpbrk(text, forbidden) != NULL))
		return err_set(t->err, "%s is not valid as %s",
		    value_repr(t->arena, value_text(t->arena, text)), what);
	return 0;
}

struct value *
split_words(struct arena *ar, struct str text)
{
	struct value *words = list_new(ar);
	struct str word;

	while (str_next_word(&text, &word))
		list_add(words, value_str(ar, word));
	return words;
}

struct value *
as_texts(struct arena *ar, const struct value *items)
{
	struct value *texts = list_new(ar);

	for (size_t i = 0; i < items->len; i++)
		list_add_text(texts, value_show_text(ar, items->items[i]));
	return texts;
}
