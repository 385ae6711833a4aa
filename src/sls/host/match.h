/* Salt's matchers, which say whether an expression selects a host. Each returns 1, 0 or -1. */
#ifndef THINCTL_SLS_HOST_MATCH_H
#define THINCTL_SLS_HOST_MATCH_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "sls/host/host.h"

/* The answer depends on a grain that the host has not sent yet. */
#define MATCH_UNKNOWN 2

struct match_subject {
	struct arena *arena;
	struct err *err;
	struct sls_host *host;
	const char *id;
	const char *delimiter;
	bool tolerant; /* the result may be MATCH_UNKNOWN */
};

/* The host itself, with ":" between the parts of a grain's or pillar's path. */
struct match_subject match_subject(struct arena *, struct sls_host *, struct err *);

/*
 * `matcher` is glob, pcre, list, grain, grain_pcre, pillar, pillar_pcre, pillar_exact, ipcidr,
 * nodegroup, compound or compound_pillar_exact. A list or a compound expression may be a list
 * value.
 */
int match_run(const struct match_subject *, const char *matcher, struct value *expression);

struct match_clause;

/* The second half of match_run(), for an expression that is read once for many hosts. */
int match_test(const struct match_subject *, const struct match_clause *);

#endif
