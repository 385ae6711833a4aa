/* The arguments that Salt's pkg states and functions hand on to the package manager. */
#ifndef THINCTL_STATES_PKG_MANAGERS_OPTIONS_H
#define THINCTL_STATES_PKG_MANAGERS_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "data/args.h"
#include "data/value.h"

struct pkg_options {
	struct value *refresh;
	struct value *fromrepo;
	bool skip_verify;
	int64_t cache_valid_time;
	bool normalize;
	struct value *ignore_epoch;
	bool reinstall;
	bool downloadonly;
	bool update_holds;
	struct value *install_recommends;
	bool no_recommends;
	struct value *dist_upgrade;
	struct value *env;
	bool verify_ssl;
	const char *saltenv;

	const char *debconf;
	bool only_upgrade;
	bool force_yes;
	bool force_conf_new;
	bool allow_downgrades;
	bool insists; /* a refresh fails unless it reaches every repository */

	struct value *enablerepo;
	struct value *disablerepo;
	const char *disableexcludes;
	struct value *setopt;
	struct value *exclude;
	bool security;
	bool minimal;
	bool obsoletes;

	bool novendorchange;
	bool gpgautoimport;
	struct value *sysupgrade;

	struct value *others;
};

/* It has the row for further keywords, so what follows it in a table cannot be positional. */
extern const struct arg_spec pkg_options_spec[];

/* The arguments of the states and functions that take one or more packages. */
struct pkg_args {
	const char *name;
	struct pkg_options options;
	struct value *version;
	struct value *pkgs;
	struct value *sources;
};

extern const struct arg_spec pkg_args_spec[];
/* The same rows, for what takes its packages from a repository. */
extern const struct arg_spec pkg_fetching_spec[];

#endif
