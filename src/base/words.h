/* A growing list of C strings that always ends with NULL: an argument vector or an environment. */
#ifndef THINCTL_BASE_WORDS_H
#define THINCTL_BASE_WORDS_H

#include <stddef.h>

#include "base/arena.h"
#include "base/macros.h"

struct words {
	struct arena *arena;
	const char **items;
	size_t len;
	size_t capacity;
};

/* A list written in place: WORDS("git", "status"). */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct words words_new(struct arena *);
/* The strings are borrowed. */
void words_add(struct words *, const char *word);
void words_extend(struct words *, const char *const *list);
/* The list as a shell command, for messages. */
char *words_quote(struct arena *, const char *const *list) NONNULL_RESULT;

/* A copy of this process's environment. */
struct words words_environment(struct arena *);
/* Sets NAME=value in an environment. A NULL value removes the name. */
void words_setenv(struct words *, const char *name, const char *value);
/* NULL if the name is not set. */
const char *words_getenv(const char *const *environment, const char *name);

#endif
