/* File roots: for each environment, directories in which the first that has a file wins. */
#ifndef THINCTL_SLS_FILES_ROOTS_H
#define THINCTL_SLS_FILES_ROOTS_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"

struct roots {
	const char *setting; /* "file_roots" or "pillar_roots" */
	struct value *environments; /* name: list of directories */
	/* Lists of patterns for the paths that listings leave out; or NULL. */
	const struct value *ignored_globs;
	const struct value *ignored_regexes;
};

struct salt_url {
	const char *path; /* normalized; "." for the root itself */
	const char *env;
};

/* The file roots that the settings give. */
struct roots roots_of_files(struct arena *, const struct value *opts);
bool roots_has_env(const struct roots *, const char *env);
/* The names of the environments, "base" first. */
struct value *roots_envs(struct arena *, const struct roots *) NONNULL_RESULT;
struct value *roots_dirs(struct arena *, const struct roots *, const char *env) NONNULL_RESULT;

/* Where a file, or a directory, lies on the master. NULL if nowhere, or if `path` climbs out. */
const char *roots_find(struct arena *, const struct roots *, const char *env, const char *path);
const char *roots_find_dir(struct arena *, const struct roots *, const char *env, const char *path);
/* "a.b" is a/b.sls, or else a/b/init.sls. Returns that relative path, or NULL. */
const char *roots_find_sls(struct arena *, const struct roots *, const char *env, const char *sls);

/* Everything below `dir`, in order, as a dict from relative paths to the places on the master. */
struct value *roots_list(
    struct arena *, const struct roots *, const char *env, const char *dir, struct err *);
/* The names of all SLS files, sorted. */
struct value *roots_list_sls(struct arena *, const struct roots *, const char *env, struct err *);
/* The SLS names that match a glob. If there is none, or it is no glob, a list of just `pattern`. */
struct value *roots_match_sls(
    struct arena *, const struct roots *, const char *env, const char *pattern, struct err *);
/* Says that there is no such SLS, where it was looked for, and what was probably meant. */
void roots_explain_missing_sls(
    struct arena *, const struct roots *, const char *env, const char *sls, struct err *);

/* Reads salt://PATH[?saltenv=ENV]. `env` is the default. */
int salt_url_parse(
    struct arena *, const char *url, const char *env, struct salt_url *, struct err *);

#endif
