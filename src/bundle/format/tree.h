/* A bundle's files, as a zstd-compressed tar without owners or times. */
#ifndef THINCTL_BUNDLE_FORMAT_TREE_H
#define THINCTL_BUNDLE_FORMAT_TREE_H

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "bundle/format/payload.h"
#include "data/value.h"

/* Its folders. */
#define TREE_ROOTS "roots"
#define TREE_SOURCES "sources"
#define TREE_PACKAGES "packages"
#define TREE_PYTHON "python"
#define TREE_PYTHON_SALT "salt.thin"
#define TREE_PYTHON_OUTSIDE "module_dirs" /* within TREE_PYTHON */

/* The folder of an environment, whose name may have slashes if it is a branch's. */
const char *tree_root_of(struct arena *, const char *env) NONNULL_RESULT;

/*
 * `members` maps each name, in order, to {file: PATH, mode: MODE}, to {link: TEXT}, or to the path
 * of a folder or of a file that gets the mode 644 or 755. Both functions return a listing: a dict
 * from the names of the files to their `size` and `sha256`.
 */
struct value *tree_pack(struct arena *, const struct value *members, struct sink, struct err *);
/* Into an empty folder, or nowhere if that is NULL. */
struct value *tree_unpack(struct arena *, struct section *, const char *dir, struct err *);

#endif
