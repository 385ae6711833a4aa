/*
 * Package repositories. A format, apt's or rpm's, only works out a plan, so that a state can pass
 * the gate before anything is written. A plan keeps every byte that it has no reason to change.
 */
#ifndef THINCTL_STATES_PKG_REPO_REPO_H
#define THINCTL_STATES_PKG_REPO_REPO_H

#include <stddef.h>
#include <stdbool.h>

#include "base/arena.h"
#include "base/str.h"
#include "data/value.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "states/pkg/managers/manager.h"
#include "thin/function.h"
#include "thin/state.h"

struct repo_args {
	const char *repo; /* apt's line or ppa:OWNER/NAME; else an ID, or copr:OWNER/NAME */
	const char *humanname;
	bool names_by_id; /* a repository that has no `humanname` yet gets its ID as that */
	struct value *enabled;
	struct value *disabled;
	struct value *refresh;
	struct value *comments;
	const char *saltenv;
	const char *ppa;
	const char *copr;

	const char *file;
	bool clean_file;
	const char *uri;
	const char *dist;
	struct value *types;
	struct value *uris;
	struct value *suites;
	struct value *comps;
	struct value *architectures;
	const char *signedby;
	struct value *trusted;
	const char *ppa_auth;
	const char *key_url;
	const char *key_text;
	struct value *keyid;
	bool keyid_ppa;
	const char *keyserver;
	bool aptkey;
	bool allow_insecure_key;

	struct value *basedir;
	bool gpgautoimport;
	struct value *settings; /* all further arguments */
};

struct repo_edit {
	struct text_file file;
	bool remove; /* the file goes, since nothing is left in it */
};

struct repo_plan {
	struct value *before; /* as pkg.get_repo gives it: empty if there is none */
	struct value *after;
	struct repo_edit *edits;
	size_t edit_count;
	size_t edit_capacity;
	const char *const *command; /* to be run first, or NULL */
	const char *keyring; /* the file that is to hold its key, or NULL for apt's general ones */
	bool needs_key;
};

struct repo_format {
	struct value *(*list)(struct pkg *, const struct repo_args *);
	/* Both set `before`. plan_add() also changes a repository that exists. */
	int (*plan_add)(struct pkg *, const struct repo_args *, struct repo_plan *);
	int (*plan_remove)(struct pkg *, const struct repo_args *, struct repo_plan *);
	/* Fails if the plan's edits would break the manager. May be NULL. */
	int (*check)(struct pkg *, const struct repo_plan *);
};

extern const struct repo_format repo_format_apt;
extern const struct repo_format repo_format_rpm;

extern const struct state_def pkgrepo_states[];
extern const struct function_def pkg_repo_functions[];

/* Whether it is to be enabled: 1, 0, or -1 if the arguments do not say. */
int repo_enabled(const struct repo_args *);
/* Salt's idea of truth in settings, where "0" and "false" are false. */
bool repo_is_true(struct arena *, const struct value *);
/* Adds a file to the plan, if it has been edited or is to be removed. */
void repo_plan_file(struct repo_plan *, const struct text_file *, bool remove);
/* Adds the files in `dir` that end with `suffix` to a list. A missing directory has none. */
int repo_find_files(struct pkg *, const char *dir, const char *suffix, struct value *paths);
/* The permissions to write a file with. apt's unprivileged helpers must be able to read a new one.
 */
struct perms repo_perms(bool exists);

#endif
