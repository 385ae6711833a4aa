/*
 * The secrets that this process has seen, so that they can be kept out of what it reports. The
 * time to search a text does not depend on how many secrets there are.
 */
#ifndef THINCTL_BASE_SECRET_H
#define THINCTL_BASE_SECRET_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"

#define SECRET_MASK "**********"
/* A shorter text turns up by chance, and masking it everywhere would only give it away. */
#define SECRET_MIN 4

struct secret_set;

struct secret_set *secret_set_new(struct arena *) NONNULL_RESULT;
/*
 * Adds a secret and each of its lines, as a diff shows them, together with the forms that quoting
 * gives them in JSON, YAML, XML, Python, URLs and the shell. Leaves out what has fewer than
 * `shortest` bytes.
 */
void secret_set_add(struct secret_set *, struct str, size_t shortest);
/*
 * Splits `*rest` at the first secret in it, and leaves the text after it there. Secrets that touch
 * or overlap count as one. If there is none, all is `before` and the result is false.
 */
bool secret_set_cut(
    const struct secret_set *, struct str *rest, struct str *before, struct str *secret);
bool secret_set_found_in(const struct secret_set *, struct str text);
/* Returns `text` itself if it holds no secret, and else a terminated copy. */
struct str secret_set_mask(struct arena *, const struct secret_set *, struct str text);

/* The set of this process, which all output is masked with. */
struct secret_set *secret_all(void) NONNULL_RESULT;
/* Shorthands for that set. The count is of the texts that are searched for. */
size_t secret_count(void);
void secret_note(struct str);
bool secret_found_in(struct str text);
struct str secret_mask(struct arena *, struct str text);

#endif
