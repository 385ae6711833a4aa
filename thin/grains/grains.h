/* Grains: the facts about the host that the agent collects. */
#ifndef THINCTL_THIN_GRAINS_GRAINS_H
#define THINCTL_THIN_GRAINS_GRAINS_H

#include <stdbool.h>

#include "base/macros.h"
#include "data/value.h"
#include "thin/agent.h"

/*
 * Collects the quick grains into the agent. Returns the message for the master: `grains`, in
 * `slow_grains` the names of those that were left out, and a `grains_error` if some could not
 * be read.
 */
struct value *grains_refresh(struct task *) NONNULL_RESULT;
/* Works out the slow grains in the list `names`, and the others of their groups. */
struct value *grains_collect_named(struct task *, const struct value *names) NONNULL_RESULT;

/* Adds a tree's own grains to the agent's, after taking out those that the grains file sets. */
void grains_add_custom(struct task *, struct value *grains);
/* python.c: a dict of the `grains` that a tree's _grains give, and of a list of `errors`. */
struct value *grains_from_python(struct task *);
/* pythonexecutable, pythonversion and saltpath; none without Python. `named` may be NULL. */
struct value *grains_about_python(struct task *, const char *named) NONNULL_RESULT;

/* The file that keeps the grains which this user sets. */
const char *grains_own_file(struct task *) NONNULL_RESULT;
/* The file's grains, as a dict that is empty if there is no such file. */
struct value *grains_read_file(struct task *, const char *path);

/* Whether the `os_family` among `grains` is one of the space-separated `families`. */
bool grains_family_among(const struct value *grains, const char *families);
/* Whether systemd runs the host, rather than only being installed. */
bool grains_systemd_booted(void);

#endif
