/* Running npm, for the whole system or in one project's directory. */
#ifndef THINCTL_STATES_NPM_NPM_H
#define THINCTL_STATES_NPM_NPM_H

#include <stdbool.h>

#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/function.h"

struct npm_args {
	const char *name;
	struct value *pkgs;
	const char *dir; /* NULL for the global packages */
	const char *user;
	const char *registry;
	struct value *env;
	const char *depth;
	bool force;
	bool dry_run;
};

#define NPM_DIR_ROW \
	ARG(struct npm_args, dir, ARG_PATH, "a project's directory; without it, globally")
#define NPM_USER_ROW(word) ARG_NAMED(word, struct npm_args, user, ARG_TEXT, "run npm as this user")
#define NPM_ENV_ROW ARG(struct npm_args, env, ARG_ANY, "variables, as cmd.run takes them")
#define NPM_REGISTRY_ROW ARG(struct npm_args, registry, ARG_TEXT, "the URL of the registry")
#define NPM_SILENT_ROW ARG_WITHOUT_EFFECT("silent", "only npm's errors are ever shown")

extern const struct function_def npm_functions[];

/* These return what npm printed. `words` follow the program's name. */
const char *npm_query(struct task *, const struct npm_args *, const char *const *words);
const char *npm_change(struct task *, const struct npm_args *, const char *const *words);

/* A description of each installed package, by name. `filter` is NULL, a name or NAME@RANGE. */
struct value *npm_list(
    struct task *, const struct npm_args *, const char *filter, const char *depth);
/* Installs a list of packages, or what package.json asks for. Returns npm's report. */
struct value *npm_install(
    struct task *, const struct npm_args *, const struct value *packages, bool dry_run);
int npm_uninstall(struct task *, const struct npm_args *);
int npm_check_package(struct task *, const char *package);

/* The keys in the cache: those of the package `name`, or all if that is NULL. */
struct value *npm_cache_keys(struct task *, const struct npm_args *);
int npm_cache_clean(struct task *, const struct npm_args *);

#endif
