/* Everything that the master knows about one host while it compiles and renders for it. */
#ifndef THINCTL_SLS_HOST_HOST_H
#define THINCTL_SLS_HOST_HOST_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/files/roots.h"

/* The way to an agent, which src/fleet supplies. */
struct sls_endpoint {
	/*
	 * Sends a call and returns the agent's answer, in the arena. While it waits it passes the
	 * agent's own messages to sls_serve().
	 */
	struct value *(*call)(void *context, struct arena *, struct value *request, struct err *);
	void *context;
};

/* Hears of each state's start, as {begun: ID}, and of its result, as {name: ..., result: {...}}. */
struct sls_observer {
	void (*tell)(void *context, struct value *event);
	void *context;
};

struct sls_mine_query {
	const char *matcher;
	struct value *expression;
	struct value *functions; /* a list of names */
};

/* The way to the other hosts of the roster. */
struct sls_mine {
	/*
	 * The IDs that match, each with what mine_collect() gave there; None for the host itself.
	 */
	struct value *(*gather)(
	    void *context, struct arena *, const struct sls_mine_query *, struct err *);
	void *context;
	const char *roster; /* its kind */
};

struct sls_run;

struct sls_host {
	/*
	 * Values that all templates share, such as pillar. Frozen while a template is only tried.
	 */
	struct arena *arena;
	/* The master's own notes, which no template can reach. */
	struct arena *notes;
	const char *id;
	bool local; /* reached without ssh, as by --local */
	bool configured_test; /* the roster's minion_opts ask for a dry run */
	struct value *opts;
	struct roots files;
	struct roots pillar_files;
	struct sls_endpoint target;
	/* An agent on the master, for the functions that pillar templates call. */
	struct sls_endpoint master;
	struct sls_observer observer; /* optional */
	struct sls_mine mine; /* optional */
	bool peers_out_of_reach; /* a bundle, from a roster with other hosts */
	struct value *mine_functions; /* the roster's, or NULL */

	struct value *grains;
	struct value *slow_grains; /* names that the agent has yet to work out */
	struct value *configured_grains; /* these override the agent's */
	bool has_program_grains; /* those from _grains are among them */
	bool greeted; /* until then only those are known, and asking for another is an error */
	const char *missing_grain; /* the latest that was asked for so */
	bool needed_agent; /* one was called before there was any */
	bool pillar_withheld; /* it counts as such a grain */

	struct value *pillar; /* NULL until it is needed */
	struct value *pillar_errors;
	struct value *pillar_override;
	struct value *packed_pillar; /* a bundle's, which takes the place of the pillar roots */
	const char *sources; /* a bundle's folder of downloads, or NULL */

	struct value *templates; /* those parsed so far */
	struct value *agent_functions; /* NULL until a template asks what exists */
	struct value *grants; /* the salt:// paths that the target may read */
	struct value *blobs; /* digest: what the target may fetch by it */
	struct value *digests; /* place on the master: what was found there */
	struct value *ansible; /* what ansible/ has found out and granted */
	const struct value *detach; /* see detach.h; NULL for a job that is waited for */
	struct sls_run *run; /* the plan that the agent is working on */
	bool ran_states; /* the result is that of a state run, whole or not */
	bool changed; /* a state has changed something, or would have */

	bool attempting;
	bool attempt_abandoned;
	size_t render_depth;
	size_t serve_depth;
};

/* `opts` must hold file_roots and pillar_roots, as dicts of lists of text; it is copied. */
struct sls_host *sls_host_new(
    const char *id, struct value *opts, struct value *configured_grains) NONNULL_RESULT;
void sls_host_free(struct sls_host *);

/* Takes the grains from an agent's greeting. */
int sls_host_set_grains(struct sls_host *, struct value *hello, struct err *);
/* Adds further ones, below those that are configured. */
void sls_host_add_grains(struct sls_host *, const struct value *grains);
/* The grains, complete at least as to the top-level name that `path` starts with; NULL for all. */
struct value *sls_grains(struct sls_host *, const char *path, struct err *);
/* The pillar, compiled on first use. Fails if that had errors. */
struct value *sls_pillar(struct sls_host *, struct err *);

/* Call this before anything that has an effect. It fails if a template is only being tried. */
int sls_host_allow_effect(struct sls_host *, struct err *);
/* Calls an execution function of an agent. `retcode` may be NULL. */
struct value *sls_host_call(struct sls_host *, const struct sls_endpoint *, struct arena *,
    struct value *request, int *retcode, struct err *);

/* A setting that is text, or `fallback`. */
const char *sls_option(const struct sls_host *, const char *name, const char *fallback);
bool sls_flag(const struct sls_host *, const char *name);

#endif
