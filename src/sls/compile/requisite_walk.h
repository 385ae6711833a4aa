/* Goes through the states that an entry's requisites name, as requisites_resolve() left them. */
#ifndef THINCTL_SLS_COMPILE_REQUISITE_WALK_H
#define THINCTL_SLS_COMPILE_REQUISITE_WALK_H

#include <stdbool.h>
#include <stddef.h>

#include "data/value.h"

/* A state that a `prereq` names waits through `prerequired`. A listener runs after all states. */
#define REQUISITES_WITHOUT_WAIT "prereq listen listen_in"

struct requisite_walk {
	/* What requisite_walk_next() has found. */
	const char *kind;
	size_t number;

	const struct value *requisites;
	const char *except;
	size_t kind_at;
	size_t span_at;
	size_t offset; /* within the span */
};

/* It leaves out the kinds that are among the words of `except`. */
struct requisite_walk requisite_walk_start(const struct value *entry, const char *except);
bool requisite_walk_next(struct requisite_walk *);

#endif
