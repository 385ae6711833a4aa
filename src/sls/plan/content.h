/*
 * The master renders the templates of states. It does so before the run if it can, so that the plan
 * has the result's digest, and otherwise when the agent asks at the state's turn.
 */
#ifndef THINCTL_SLS_PLAN_CONTENT_H
#define THINCTL_SLS_PLAN_CONTENT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/host/host.h"

/*
 * Tries the state's template without side effects, and looks up its pillar keys. Returns what the
 * agent can use in place of asking, or NULL. Sets `*changed_shared` if the template wanted to
 * change a value that other templates see.
 */
struct value *content_prepare(struct sls_host *, const struct value *low, bool *changed_shared);

/* Answers the agent's request for a `url` or a `text` to be rendered with `variables`. */
struct value *content_render(
    struct sls_host *, const struct value *low, const struct value *request, struct err *);

/* The texts that the state's arguments with ROLE_TEMPLATE_TEXT stand for. */
struct value *content_texts(
    struct sls_host *, struct arena *, const struct value *low) NONNULL_RESULT;

/* The values of those of the state's pillar keys that exist, by key. NULL if it names none. */
struct value *content_pillar_values(struct sls_host *, struct arena *, const struct value *low);

struct content_preview {
	const char *url; /* the template's file, or NULL for `text` */
	const struct value *text;
	const struct value *variables; /* those that the agent would add */
	bool is_attempt; /* a run follows, so the template must have no side effect */
	bool must_wait; /* is set if it needed one */
};

/* Renders a template for people to read. The text lives as long as the host. */
struct value *content_preview(
    struct sls_host *, const struct value *low, struct content_preview *, struct err *);

enum content_trial {
	CONTENT_RENDERS,
	CONTENT_FAILS_NOW, /* it may render once earlier states have run, or on another host */
	CONTENT_DEFECTIVE, /* a syntax error, a missing import or an unknown filter */
};

/* Renders a template for state.check: the file at `url`, or `text` if that is NULL. */
enum content_trial content_try(struct sls_host *, const struct value *low, const char *url,
    const struct value *text, struct err *);

#endif
