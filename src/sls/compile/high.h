/*
 * High data: the declarations of all SLS files, in Salt's form. An ID maps to a dict from state
 * modules to lists of arguments, beside `__sls__` and `__env__`. In such a list, text names the
 * function and each dict is one argument.
 */
#ifndef THINCTL_SLS_COMPILE_HIGH_H
#define THINCTL_SLS_COMPILE_HIGH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/host/host.h"
#include "sls/render/template.h"

struct high {
	struct arena *arena;
	struct sls_host *host;
	struct value *ids;
	struct value *extends; /* list of {ID: declaration} */
	struct value *excludes;
	struct value *errors; /* list of text; each step adds to it and carries on */
	struct value *loaded; /* set of "ENV:SLS" */
	struct value *listings; /* for roots_match_sls_again() */
	struct value *unloaded; /* "ENV:GLOB": the list of its names that are left, last first */
	int64_t next_order;
	size_t depth;
	bool is_too_deep;
};

struct high high_new(struct sls_host *);
/* Renders the SLS files of a dict from environments to lists of names and globs. */
void high_load(struct high *, const struct value *matches);
/* Takes declarations that have been rendered already. */
void high_add(struct high *, struct value *data, const struct sls_source *);
/* Whether a key of a declaration names a state module. */
bool high_is_module(const struct value *key);
/* As state.show_sls gives it. */
struct value *high_show(const struct high *) NONNULL_RESULT;

/* verify.c: checks the form of every declaration. The steps below rely on it. */
void high_verify(struct high *);
/* extend.c: applies `extend`; turns the _in requisites, `use` and `prereq` around; excludes. */
void high_extend(struct high *);
void high_reverse_requisites(struct high *);
void high_exclude(struct high *);
/* All of these, in order. */
void high_resolve(struct high *);

/* One state to run: Salt's low data, and the key that says where it was declared. */
struct low {
	struct value *data;
	const struct value *declared_at;
};

struct lows {
	struct low *items;
	size_t len;
};

/* low.c: a state for each module of each ID and each of its `names`, in order. */
struct lows high_to_lows(const struct high *);
/* A message about a state, as "FILE:LINE: ID 'ID': TEXT". */
struct value *high_describe(struct arena *, const struct low *, const char *text) NONNULL_RESULT;

#endif
