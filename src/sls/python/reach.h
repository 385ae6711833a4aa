/*
 * What a Python function may need from the master, as far as the text of its file tells, and that
 * of the files which that one names.
 */
#ifndef THINCTL_SLS_PYTHON_REACH_H
#define THINCTL_SLS_PYTHON_REACH_H

#include <stdbool.h>

#include "base/macros.h"
#include "data/value.h"
#include "sls/python/tree.h"

/* The master's functions for which src/python/runtime/thinctl/detached.py stands in. */
#define PYTHON_DETACHED_FUNCTIONS "config.get config.option grains.get pillar.get"

/*
 * A dict of these:
 *
 *	urls		the salt:// URLs in the text, with a folder for one that is completed later
 *	functions	what is in quotes and has a dot
 *	words		what is in quotes and has none
 *	imports		what is used of the package `salt`
 *	libraries	the other packages that are imported, and that thinctl does not stand in for
 *	renders		whether a state may be asked to render a template
 *	is_granted	is there once python_reach_grant() has been called
 */
struct value *python_reach(struct python_tree *, const char *kind, const char *name) NONNULL_RESULT;
/*
 * Grants those URLs. If the text makes a URL of a bare path, as in "salt://" + path, it also grants
 * the files that `arguments` name. `known` is as for grant_urls().
 */
void python_reach_grant(struct python_tree *, const char *kind, const char *name, const char *env,
    const struct value *arguments, struct value *known);
/* A set of the words and functions in all that has been granted, and in _grains. */
struct value *python_reach_granted_words(const struct python_tree *, struct arena *) NONNULL_RESULT;

#endif
