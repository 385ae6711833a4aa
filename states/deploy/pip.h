/* Running pip, for the pip and virtualenv modules. */
#ifndef THINCTL_STATES_DEPLOY_PIP_H
#define THINCTL_STATES_DEPLOY_PIP_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/args.h"
#include "data/value.h"
#include "states/lib/cache.h"
#include "states/lib/command.h"
#include "thin/agent.h"

/* One struct serves every state and function; each table names the members that apply. */
struct pip_args {
	const char *name;
	struct value *pkgs;
	struct value *requirements;
	struct value *editable;

	/* Which pip runs, and how. */
	const char *bin_env;
	const char *user;
	const char *group;
	const char *cwd;
	struct value *env;
	struct value *env_vars;
	const char *saltenv;

	/* Where packages come from. */
	struct value *proxy;
	int64_t timeout;
	struct value *find_links;
	const char *index_url;
	const char *extra_index_url;
	bool no_index;
	bool pre_releases;
	const char *cert;
	struct value *trusted_host;
	bool no_cache_dir;
	const char *cache_dir;
	struct value *no_binary;

	/* How they are installed. */
	const char *log;
	const char *target;
	bool upgrade;
	bool force_reinstall;
	bool ignore_installed;
	const char *exists_action;
	bool no_deps;
	struct value *global_options;
	struct value *install_options;
	struct value *extra_args;
	struct value *others;
};

#define PIP_BIN_ENV_ROW \
	ARG(struct pip_args, bin_env, ARG_TEXT, "a virtualenv, or a pip or python program", \
	    .alias = "pip_bin")
#define PIP_USER_ROW ARG(struct pip_args, user, ARG_TEXT, "the user to run pip as")
#define PIP_CWD_ROW ARG(struct pip_args, cwd, ARG_TEXT, "where to run it")
#define PIP_ENV_VARS_ROW ARG(struct pip_args, env_vars, ARG_DICT, "variables for it")
#define PIP_USE_VT_ROW \
	ARG_WITHOUT_EFFECT("use_vt", "there is no minion's console to stream the output to")
#define PIP_REQUIREMENTS_ROW(further_roles) \
	ARG(struct pip_args, requirements, ARG_ANY, \
	    "requirements files: paths, or salt:// or web URLs", \
	    .roles = ROLE_EACH_SOURCE | (further_roles))
#define PIP_LOG_ROWS \
	ARG(struct pip_args, log, ARG_TEXT, "a file for pip's log", .roles = ROLE_MANAGED_PATH), \
	    ARG(struct pip_args, proxy, ARG_ANY, "the proxy's URL"), \
	    ARG(struct pip_args, timeout, ARG_INT, "seconds that pip waits for a server")

/* Everything that pip.install takes after its packages. The struct must start with a pip_args. */
extern const struct arg_spec pip_install_spec[];

enum pip_effect {
	PIP_INSPECTS, /* the program may run while the gate is closed */
	PIP_CREATES, /* it makes a virtualenv */
	PIP_INSTALLS, /* it adds or removes packages, and gets time to finish if the run is stopped
		       */
};

/* Fails if the programs would follow, as root, a link on that path which another user controls. */
int pip_check_path(struct task *, const struct pip_args *, const char *path);
/* The same for every path among the arguments that pip writes to. */
int pip_check_destinations(struct task *, const struct pip_args *);
/* Runs any program with the `user`, `cwd` and variables. A status other than 0 is no error. */
int pip_run_program(struct task *, const struct pip_args *, const char *const *argv,
    enum pip_effect, struct command_result *);
/* The same for pip, where `words` starts with its subcommand. */
int pip_run(
    struct task *, const struct pip_args *, const char *const *words, struct command_result *);
/* Fails, with what it said, unless a program succeeded. */
int pip_require_success(struct task *, const char *what, const struct command_result *);

bool pip_has_installed(const struct command_result *);
/* Fails if pip gave up on an index. To pip that means only that the index has no later version. */
int pip_require_index(struct task *, const struct command_result *);

/* `action` is "install" or "uninstall". It takes `packages`, a list, and the requirements files. */
int pip_change(struct task *, const struct pip_args *, const char *action,
    const struct value *packages, struct command_result *);
/* Whether pip is sure that it has nothing to do for a requirement. It needs pip 22.2. */
bool pip_is_satisfied(struct task *, const struct pip_args *, const char *requirement);
/* Packages as pip.install takes them: a list, or text with commas and with ';' for a comma. */
struct value *pip_split_packages(struct arena *, struct value *pkgs) NONNULL_RESULT;

/* A dict from the installed packages' names to their versions. */
struct value *pip_installed(struct task *, const struct pip_args *);
/* A package's version in such a dict, however its name is spelt, or NULL. */
const char *pip_version_in(struct arena *, const struct value *installed, const char *name);
/* The lines of pip freeze. */
struct value *pip_frozen(struct task *, const struct pip_args *);
/* A dict from the names of outdated packages to "VERSION [wheel]". */
struct value *pip_outdated(struct task *, const struct pip_args *);
/* Upgrades those, and returns Salt's report: changes, result and comment. */
struct value *pip_upgrade_all(struct task *, const struct pip_args *, const struct value *outdated);
/* The versions that the indexes have, newest first. It needs pip 21.2. */
struct value *pip_available(struct task *, const struct pip_args *, const char *name);

#endif
