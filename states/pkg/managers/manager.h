/*
 * The one interface to package managers. Two shapes of dict recur in it:
 *
 * - "packages" map each name to a list of versions, oldest first: {kernel: [6.1-1, 6.2-1]}.
 * - "requested packages" map each name to one version, or to None for any: {vim: 9.0, git: None}.
 */
#ifndef THINCTL_STATES_PKG_MANAGERS_MANAGER_H
#define THINCTL_STATES_PKG_MANAGERS_MANAGER_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/proc.h"
#include "data/value.h"
#include "states/pkg/managers/options.h"
#include "states/pkg/managers/version.h"
#include "thin/agent.h"
#include "thin/state.h"
#include "thin/tool.h"

struct pkg_manager;

/* One state's or function's use of the manager. */
struct pkg {
	struct task *task;
	struct arena *arena; /* the task's, as is `err` */
	struct err *err;
	struct state *state; /* NULL in a function */
	const struct pkg_manager *manager;
	const struct pkg_options *options;
	const char *fromrepo; /* NULL for any */
	const char *packed; /* the folder with the settings for a bundle's repository, or NULL */
	bool dry; /* the state is in a dry run */
	bool refreshed; /* this state or function itself has refreshed the lists */
	bool sets_hold; /* the state has a `hold` argument, so it may move the held packages it
			   names */
	/*
	 * If this is not NULL, a back end only simulates a transaction, and notes here each package
	 * that would change: with its new version, or with "" if it would be removed.
	 */
	struct value *preview;
};

struct pkg_database {
	struct value *installed; /* packages */
	const char *architecture; /* the native one, if names can have others */
	/* Only dpkg has these. */
	struct value *leftovers; /* packages that are removed and not purged, or half installed */
	struct value *unfinished; /* the names of those that are half installed, as keys */
	struct value *selections; /* names to install, hold, deinstall or purge */
	struct value *providers; /* virtual names to an installed package that provides each */
};

struct pkg_request {
	struct value
	    *requested; /* with exact versions; None for the one that the manager prefers */
	struct value *files; /* names to paths, for those packages that come from a file */
};

/* A back end. It has every function in the first group; those in the second may be NULL. */
struct pkg_manager {
	const char *program;
	const char *os_family;
	version_order *order;
	const char *const *database; /* paths, of which at least one changes when packages do */
	const char *const *configuration; /* the same for the repositories */
	const char *const *env;
	const char *const *busy; /* what its programs say when another holds their lock */
	const char *suffix; /* of package files */
	const char *cache; /* the directory of downloaded packages */
	char architecture_mark; /* between a name and its architecture, or 0 */
	bool pins_versions; /* a hold is a version, which installing another one replaces */
	bool refreshes_privately; /* in a dry run, `refresh` works on a copy of the lists */

	/* Allocates in the given arena. */
	int (*read)(struct pkg *, struct arena *, struct pkg_database *);
	/* Returns what pkg.refresh_db does. */
	struct value *(*refresh)(struct pkg *);
	/* The available packages that match one of these names or globs. It may give others too. */
	struct value *(*available)(struct pkg *, const char *const *names);
	int (*install)(struct pkg *, const struct pkg_request *);
	int (*remove)(struct pkg *, const struct value *requested, bool purge);
	/* What an upgrade would install, and the upgrade. A `thorough` one may remove packages. */
	struct value *(*upgrades)(struct pkg *, bool thorough);
	int (*upgrade)(struct pkg *, bool thorough);
	/* The held names or globs, each with None or with the versions that the hold is for. */
	struct value *(*holds)(struct pkg *);
	/* A package file's name and version, with a space between them. */
	const char *(*identify)(struct pkg *, const char *path);
	/* The installed package that owns a path, or that provides a name; "" if none does. */
	const char *(*owner)(struct pkg *, const char *path);
	const char *(*provider)(struct pkg *, const char *name);
	/* An installed package's paths, one a line. */
	const char *(*files)(struct pkg *, const char *name);

	/*
	 * Like `available`, but only the version that it prefers. Without it, that is the newest.
	 */
	struct value *(*candidates)(struct pkg *, const char *const *names);

	/*
	 * For each package of a `preview`, what the manager installs along with it: a list of
	 * needs, each a list of names of which one will do. `offers` gets, for each name that one
	 * of the packages has or provides, the set of those packages. NULL if it cannot tell.
	 */
	struct value *(*relations)(struct pkg *, const struct value *preview, struct value *offers);
	/*
	 * After a failure: removes the half-installed packages that are keys of `unwanted`, and
	 * completes as many of the others as it can.
	 */
	void (*finish)(struct pkg *, const struct value *unwanted);

	int (*set_hold)(struct pkg *, const char *name, const struct value *version, bool hold);
	bool holds_versions; /* a hold can name a version other than the installed one */
	/* Names to what pkg.info_installed says of each. */
	struct value *(*describe)(struct pkg *, const struct value *names);
	/* The names of the packages that nothing needs any more. */
	struct value *(*unneeded)(struct pkg *);
	/* An installed package's altered files, as pkg.verify gives them. */
	struct value *(*verify)(struct pkg *, const char *name, const struct value *options);
	/* Adds a group's members to the lists mandatory, default, optional and conditional. */
	int (*group)(struct pkg *, const char *name, struct value *members);
	/* A dict from advisories to whether each is installed. */
	struct value *(*patches)(struct pkg *);
	int (*install_patches)(struct pkg *, const struct value *advisories);
};

extern const struct pkg_manager pkg_apk;
extern const struct pkg_manager pkg_apt;
extern const struct pkg_manager pkg_dnf;
extern const struct pkg_manager pkg_dnf5;
extern const struct pkg_manager pkg_pacman;
extern const struct pkg_manager pkg_yum;
extern const struct pkg_manager pkg_zypper;

/* Finds this system's manager. `options` may be NULL. */
int pkg_open(struct task *, const struct pkg_options *, struct pkg *);
int pkg_open_for_state(struct state *, const struct pkg_options *, struct pkg *);
/* Opens the manager for a state, and returns what is installed. */
const struct pkg_database *pkg_begin(struct state *, const struct pkg_options *, struct pkg *);
/* Sets the error for something that this manager cannot do, and returns -1. */
int pkg_cannot(struct pkg *, const char *what);

/*
 * What is installed, which is read again only if it has changed. The result stays as it is until
 * the task ends; copy what has to last longer.
 */
const struct pkg_database *pkg_database(struct pkg *);

struct value *pkg_refresh(struct pkg *);
/* What the `refresh` option says, or else `by_default`. */
bool pkg_wants_refresh(const struct pkg_options *, bool by_default);
/* Refreshes if that is wanted, unless this run has done so since the repositories last changed. */
int pkg_refresh_if_due(struct pkg *, bool by_default);

/* Fails if the state wanted fresh lists, and the latest refresh did not reach every repository. */
int pkg_require_fresh_lists(struct pkg *, bool by_default);
/* For back ends: notes that a refresh, though it succeeded, left a repository out. */
void pkg_note_stale_lists(struct pkg *, struct str reason);

/* For back ends. Runs one of the manager's programs, and retries while another has its lock. */
int pkg_run(struct pkg *, struct tool, struct proc_result *);
/* For `preview`: notes a package's new version, or its removal if `version` is empty. */
void pkg_note_preview(struct pkg *, struct str name, struct str version);
/* Runs one that changes packages. A status other than 0 is an error. */
int pkg_change(struct pkg *, const char *const *argv);
/* The same, returning "". With a `preview`, `argv` only simulates, and its output is returned. */
const char *pkg_change_or_preview(struct pkg *, const char *const *argv);
/* Runs one that leaves the packages alone. Its output may have any size, and is terminated. */
int pkg_inspect(struct pkg *, const char *const *argv, struct proc_result *);
/* The output of such a program. A status other than 0 or `harmless` is an error. */
const char *pkg_query(struct pkg *, const char *const *argv, int harmless);
/*
 * The same for rpm and pacman, whose status does not tell "no such package" from "cannot read the
 * database". Any line with "error:" is a failure, unless it holds `expected`, which may be NULL.
 */
const char *pkg_query_database(struct pkg *, const char *const *argv, const char *expected);

#endif
