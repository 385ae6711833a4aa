/* What build and inspect say of a bundle. */
#ifndef THINCTL_BUNDLE_BUILD_DESCRIBE_H
#define THINCTL_BUNDLE_BUILD_DESCRIBE_H

#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"

/* `listing` is from bundle/format/tree.h, or NULL if the files cannot be read. */
struct value *describe_bundle(struct arena *, struct value *manifest, uint64_t size,
    const char *digest, struct value *listing) NONNULL_RESULT;
/* Checks an open bundle for damage, and describes it. */
struct value *describe_bundle_file(struct arena *, int fd, struct err *);
void describe_as_text(struct buf *, const struct value *description);

#endif
