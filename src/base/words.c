#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/encode.h"
#include "base/str.h"
#include "base/words.h"

struct words
words_new(struct arena *ar)
{
	struct words list = { .arena = ar };

	list.items = arena_reserve(ar, NULL, 0, &list.capacity, sizeof(char *));
	return list;
}

void
words_add(struct words *list, const char *word)
{
	list->items[list->len++] = word;
	list->items =
	    arena_reserve(list->arena, list->items, list->len, &list->capacity, sizeof(char *));
	list->items[list->len] = NULL;
}

void
words_extend(struct words *list, const char *const *more)
{
	for (; *more != NULL; more++)
		words_add(list, *more);
}

char *
words_quote(struct arena *ar, const char *const *list)
{
	struct buf line = buf_new(ar);

	for (; *list != NULL; list++) {
		buf_separate(&line, " ");
		buf_add_text(&line, shell_quote(ar, str_of(*list)));
	}
	return buf_text(&line);
}

struct words
words_environment(struct arena *ar)
{
	struct words list = words_new(ar);

	words_extend(&list, (const char *const *)environ);
	return list;
}

static bool
assigns(const char *entry, const char *name)
{
	size_t len = strlen(name);

	return strncmp(entry, name, len) == 0 && entry[len] == '=';
}

void
words_setenv(struct words *list, const char *name, const char *value)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->len; i++)
		if (!assigns(list->items[i], name))
			list->items[kept++] = list->items[i];
	list->len = kept;
	list->items[kept] = NULL;
	if (value != NULL)
		words_add(list, str_printf(list->arena, "%s=%s", name, value));
}

const char *
words_getenv(const char *const *environment, const char *name)
{
	for (; *environment != NULL; environment++)
		if (assigns(*environment, name))
			return *environment + strlen(name) + 1;
	return NULL;
}
