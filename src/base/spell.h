/* Finds the name that a misspelt one was probably meant to be. */
#ifndef THINCTL_BASE_SPELL_H
#define THINCTL_BASE_SPELL_H

#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"

struct spelling {
	const char *written;
	const char *best; /* NULL until a candidate is close enough */
	size_t distance;
};

struct spelling spell_start(const char *written);
void spell_consider(struct spelling *, const char *candidate);
/* Considers each of the space-separated `words`. */
void spell_consider_words(struct arena *, struct spelling *, const char *words);
/* Adds "; did you mean 'x'?" to the error, if there is a candidate. */
void spell_suggest(const struct spelling *, struct err *);

#endif
