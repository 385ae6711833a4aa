/*
 * What a tree's Python may define. Only loading a file on the host tells for certain, so the master
 * makes an index from the files' text, and Python is asked only about names that the index has.
 *
 * `description` is what docs/protocol.md calls `python`, or NULL. `kind` is "modules" or "states".
 */
#ifndef THINCTL_PYTHON_CLAIMS_H
#define THINCTL_PYTHON_CLAIMS_H

#include <stdbool.h>

#include "data/value.h"

enum python_claim {
	CLAIM_NONE,
	CLAIM_FUNCTION, /* a file may add the function to its module, or override it */
	CLAIM_MODULE, /* a file takes the place of the whole module, even if it does not load */
};

enum python_claim python_claim(const struct value *description, const char *kind, const char *name);
/* Whether to ask Python about a name that nothing else has, since a file may compute its name. */
bool python_may_have(const struct value *description, const char *kind);

#endif
