/*
 * The secrets that this process has seen, so that they can be kept out of what it reports. The
 * time to search a text does not depend on how many secrets there are.
 */
#ifndef THINCTL_BASE_SECRET_H
#define THINCTL_BASE_SECRET_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"

#define SECRET_MASK "**********"
/* A shorter secret would match ordinary text by chance, and masking that would reveal it. */
#define SECRET_MIN 4

struct secret_set;

struct secret_set *secret_set_new(struct arena *) NONNULL_RESULT;
/*
 * Adds a secret, and each of its lines separately, since a diff shows them that way. Also adds
 * their quoted forms for JSON, YAML, XML, Python, URLs and the shell. Texts of fewer than
 * `shortest` bytes are left out.
 */
void secret_set_add(struct secret_set *, struct str, size_t shortest);
/*
 * Splits `*rest` at its first secret, and leaves the text after the secret in `*rest`. Secrets that
 * touch or overlap count as one. If there is no secret, `before` gets the whole text and the result
 * is false.
 */
bool secret_set_cut(
    const struct secret_set *, struct str *rest, struct str *before, struct str *secret);
bool secret_set_found_in(const struct secret_set *, struct str text);
/* Returns `text` itself if it holds no secret, and otherwise a masked, NUL-terminated copy. */
struct str secret_set_mask(struct arena *, const struct secret_set *, struct str text);

/* This process's own set of secrets, which are masked in all its output. */
struct secret_set *secret_all(void) NONNULL_RESULT;
/* Shorthands for secret_all(). secret_count() counts every form that is searched for. */
size_t secret_count(void);
void secret_note(struct str);
bool secret_found_in(struct str text);
struct str secret_mask(struct arena *, struct str text);

/* Where the masking of a text that comes in pieces has got to. It starts as all zeros. */
struct secret_flow {
	size_t covered; /* bytes still to come of a secret that has begun */
	bool in_mask;
};

/*
 * Adds as much of `text` as can be masked without knowing what follows, and returns its size. The
 * rest must be passed again, in front of the next piece. The result is secret_mask()'s of the
 * whole.
 */
size_t secret_mask_flow(struct buf *, struct secret_flow *, struct str text, bool is_last);

#endif
