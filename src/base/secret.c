#include <stdbool.h>
#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/secret.h"
#include "base/str.h"

/* Anything shorter turns up by chance, and masking it would only give it away. */
#define SECRET_MIN 4

static struct arena *store;
static struct str *secrets;
static size_t count;
static size_t capacity;
static size_t times_noted;

static void
add(struct str secret)
{
	if (secret.len < SECRET_MIN)
		return;
	for (size_t i = 0; i < count; i++)
		if (str_equal(secrets[i], secret))
			return;
	secrets = arena_reserve(store, secrets, count, &capacity, sizeof(*secrets));
	secrets[count++] = (struct str){ str_dup(store, secret), secret.len };
}

/* As Python, JSON, YAML and the shell write it between quotes. */
static void
add_quoted_forms(struct str line)
{
	if (str_has_nul(line) || strpbrk(str_dup(store, line), "\\'\"") == NULL)
		return;
	struct str doubled = str_of(str_replace(store, line, "\\", "\\\\"));

	add(doubled);
	add(str_of(str_replace(store, doubled, "\"", "\\\"")));
	add(str_of(str_replace(store, doubled, "'", "\\'")));
	add(str_of(str_replace(store, line, "'", "''")));
	add(str_of(str_replace(store, line, "'", "'\"'\"'")));
}

void
secret_note(struct str secret)
{
	struct str line;

	if (store == NULL)
		store = arena_new();
	times_noted++;
	add(str_trim(secret));
	while (str_next_line(&secret, &line)) {
		add(str_trim(line));
		add_quoted_forms(str_trim(line));
	}
}

size_t
secret_times_noted(void)
{
	return times_noted;
}

size_t
secret_count(void)
{
	return count;
}

struct str
secret_at(size_t index)
{
	return secrets[index];
}

/* A flag for each byte of the text, since secrets may overlap. NULL if there is none in it. */
static bool *
find_secrets(struct arena *ar, struct str text)
{
	bool *hidden = NULL;

	for (size_t i = 0; i < count; i++) {
		for (size_t at = 0, skip;
		     (skip = str_find(str_from(text, at), secrets[i])) != STR_NOT_FOUND;
		     at += skip + secrets[i].len) {
			if (hidden == NULL)
				hidden = arena_array(ar, text.len, sizeof(*hidden));
			memset(hidden + at + skip, true, secrets[i].len);
		}
	}
	return hidden;
}

struct str
secret_mask(struct arena *ar, struct str text)
{
	const bool *hidden = find_secrets(ar, text);
	struct buf masked = buf_new(ar);

	if (hidden == NULL)
		return text;
	for (size_t i = 0; i < text.len; i++)
		if (!hidden[i])
			buf_add_char(&masked, text.ptr[i]);
		else if (i == 0 || !hidden[i - 1])
			buf_add_text(&masked, SECRET_MASK);
	return buf_str(&masked);
}
