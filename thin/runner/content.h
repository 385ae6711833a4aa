/* What a state gets from the master beyond plain files: rendered templates, pillar and grains. */
#ifndef THINCTL_THIN_RUNNER_CONTENT_H
#define THINCTL_THIN_RUNNER_CONTENT_H

#include "base/fs.h"
#include "base/str.h"
#include "data/value.h"
#include "thin/master.h"
#include "thin/state.h"

/*
 * Renders a salt:// file, or a text, with the state's `defaults` and `context` and with
 * `variables`, which may be NULL. Fetch the result with master_fetch(). A text that is not one of
 * the state's own arguments cannot import from the master's tree.
 */
int content_render_url(struct state *, const char *engine, const char *url, struct value *variables,
    struct master_file *);
int content_render_text(struct state *, const char *engine, struct str text,
    struct value *variables, struct master_file *);

/* A value of the pillar, or a grain. One that is missing is an error. */
struct value *content_pillar(struct state *, const char *key, const char *delimiter);
struct value *content_grain(struct state *, const char *key, const char *delimiter);

/* master_fetch(), which also brings along what later states are going to need. */
int content_fetch(struct state *, const struct master_file *, struct sink);

/* After a state has changed grains or pillar: the master learns of it, and renders anew. */
int content_reload_grains(struct state *);
int content_reload_pillar(struct state *);

#endif
