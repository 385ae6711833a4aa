/* Files that sops has encrypted, which the program sops decrypts. */
#ifndef THINCTL_SLS_STORES_SOPS_H
#define THINCTL_SLS_STORES_SOPS_H

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"

#define SOPS_SETTINGS "age_identity_file gpg_keydir"

struct sops_file {
	const char *path; /* for errors */
	struct str text;
	const struct value *sealed; /* the text as data */
};

/* Whether sops has written the text. If so, this fills in `file`. */
bool sops_recognize(struct arena *, const char *path, struct str text, struct sops_file *file);
/*
 * Returns a dict, whose encrypted values are secrets. For a file that sops has encrypted as a
 * whole, it returns the text: the caller makes secrets of what it finds in there.
 */
struct value *sops_decrypt(
    struct arena *, const struct sops_file *, const struct value *settings, struct err *);
/* Reads such a text as YAML, and makes secrets of its values. */
struct value *sops_load_text(struct arena *, const char *path, struct str text, struct err *);
/* Fails if a value in the data is still as sops has encrypted it. */
int sops_refuse_ciphertext(struct arena *, const struct value *data, struct err *);

#endif
