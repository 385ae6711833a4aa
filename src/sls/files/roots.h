/*
 * File roots and pillar roots. Each environment has a list of directories, and the first that has
 * a file serves it.
 *
 * A path that cannot be examined, because of a closed directory or a dangling link, is not missing.
 * It counts as found, so that no later root takes its place, and reading it fails by name.
 */
#ifndef THINCTL_SLS_FILES_ROOTS_H
#define THINCTL_SLS_FILES_ROOTS_H

#include <stdbool.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/files/seen.h"

/* This environment serves any that is not listed; in its paths, the word stands for the name. */
#define ROOTS_ANY_ENV "__env__"

struct roots {
	const char *setting; /* "file_roots" or "pillar_roots" */
	struct value *environments; /* name: list of directories */
	/* Lists of patterns for the paths that listings leave out; or NULL. */
	const struct value *ignored_globs;
	const struct value *ignored_regexes;
	/* Unless NULL, a list that gains every path that a look-up tries, found or not. */
	struct value *looked_at;
	/* What look-ups have found, so as not to look again; or NULL. */
	struct seen *seen;
};

enum roots_kind {
	ROOTS_FILE = 1 << 0,
	ROOTS_DIR = 1 << 1,
};

struct salt_url {
	const char *path; /* normalized; "." for the root itself */
	const char *env;
};

/* The file roots that the settings give. */
struct roots roots_of_files(struct arena *, const struct value *opts);
/* Between these two calls, each path is examined once. */
void roots_remember(struct roots *);
void roots_forget(struct roots *);
bool roots_has_env(const struct roots *, const char *env);
/* Fails for an environment that roots_has_env() denies. "base" always passes. */
int roots_check_env(const struct roots *, const char *env, struct err *);
/* The names of the environments, "base" first. */
struct value *roots_envs(struct arena *, const struct roots *) NONNULL_RESULT;
struct value *roots_dirs(struct arena *, const struct roots *, const char *env) NONNULL_RESULT;

/* The full path on the master of a file, or a directory. NULL if none, or if `path` climbs out. */
const char *roots_find(struct arena *, const struct roots *, const char *env, const char *path);
const char *roots_find_dir(struct arena *, const struct roots *, const char *env, const char *path);
/* "a.b" is a/b.sls, or else a/b/init.sls. Returns that relative path, or NULL. */
const char *roots_find_sls(struct arena *, const struct roots *, const char *env, const char *sls);
/* For a caller that will not read what it finds. `kinds` has ROOTS_ bits. Returns 1, 0 or -1. */
int roots_exists(struct arena *, const struct roots *, const char *env, const char *path,
    unsigned kinds, struct err *);
/* The part of a normalized full path below one of the roots, or NULL if it is in none of them. */
const char *roots_relative(struct arena *, const struct roots *, const char *env, const char *file);

/* Whether a full path is of one of the `kinds`, or cannot be examined. */
bool roots_may_be(const char *file, unsigned kinds);
/* As fs_probe(), for a file whose contents will be used: a pointer into Git LFS is an error. */
int roots_check_file(const char *file, struct stat *, struct err *);
/* The same check, for a file that has been examined. */
int roots_check_contents(const char *file, const struct stat *, struct err *);
/* Reads a file that was found. */
int roots_read(struct arena *, const char *file, struct str *contents, struct err *);

/*
 * Everything below `dir` in all roots, sorted, as a dict from relative paths to full paths on the
 * master. A directory that cannot be read is an error. A dangling link is listed, and is an error
 * only for a caller that reads it.
 */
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
/* Emacs marks an open file with the dangling link ".#NAME". Listings leave those out. */
bool roots_is_editor_lock(const char *file);

/* Reads salt://PATH[?saltenv=ENV]. `env` is the default. */
int salt_url_parse(
    struct arena *, const char *url, const char *env, struct salt_url *, struct err *);

#endif
