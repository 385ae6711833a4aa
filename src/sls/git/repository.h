/* A repository on a server, and its copy in the cache. */
#ifndef THINCTL_SLS_GIT_REPOSITORY_H
#define THINCTL_SLS_GIT_REPOSITORY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/git/cache.h"
#include "sls/git/program.h"

#define GIT_BRANCHES "refs/heads/"
#define GIT_TAGS "refs/tags/"
/* Below this the copy names each pinned commit, so that it outlives its branch. */
#define GIT_PINS "refs/pins/"

struct git_address {
	const char *url; /* without a password or a token, so it may be shown */
	const char *user; /* NULL leaves the login to git */
	const char *password;
	const char *ssh_key;
	bool skips_verification;
};

struct git_repository {
	struct git_repository *next;
	struct git_address address;
	struct value *pins; /* a set of commits that are needed */
	bool follows_refs; /* more than the pins is needed, so the server must answer */

	/* git_fetch_all() fills these in. */
	const char *git_dir;
	struct value *commits; /* by the full name of a ref */
};

struct git_limits {
	double timeout; /* seconds for each command; 0 for no limit */
	int64_t deadline; /* of the whole run */
};

/* Takes the password or token out of a URL, and notes it as a secret. */
int git_address_parse(struct arena *, const char *given, struct git_address *, struct err *);
/* Prepares git to contact the server. */
int git_address_apply(const struct git_address *, struct git_program *, struct err *);
/* Brings the copies of a list of repositories up to date, side by side. */
int git_fetch_all(struct git_cache *, struct git_repository *, struct git_limits, struct err *);

#endif
