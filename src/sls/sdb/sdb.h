/*
 * A setting may be a reference, sdb://PROFILE/KEY, to a value in a database. Every setting passes
 * through here before it is used, so that a reference is never taken for the value. A value of
 * an inventory that Ansible has encrypted counts as a reference too, which cannot be resolved.
 */
#ifndef THINCTL_SLS_SDB_SDB_H
#define THINCTL_SLS_SDB_SDB_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/stores/decrypt.h"
#include "sls/stores/sops.h"

#define SDB_SCHEME "sdb://"

/* The master's way to its databases and stores of secrets. Only `settings` has to be set. */
struct sdb {
	const struct value *settings; /* all of them, with the private ones */
	/* Is shown what a plain driver has found, under its key and under its setting's name. */
	void (*note_plain)(const struct value *settings, const struct value *found);
	/*
	 * A bundle has no databases, only the answers that were given while it was built. Those are
	 * collected in `recording`, and are then found in `recorded`.
	 */
	struct value *recording;
	struct arena *recording_arena;
	bool recorded_secret;
	const struct value *recorded;
	bool has_failed; /* a value that was needed could not be read */
	size_t depth; /* a profile can have references in it */
};

/*
 * Returns `setting` with the references in it resolved, at any depth: a copy, or the setting itself
 * if it has none. A key that its database lacks is an error. `name` is for errors.
 */
struct value *sdb_resolve(
    struct sdb *, struct arena *, const char *name, struct value *setting, struct err *);
/* A dict of those of the space-separated settings that are set, resolved. */
struct value *sdb_settings(struct sdb *, struct arena *, const char *names, struct err *);
/* One reference. Returns 1, or 0 with a message if a plain driver lacks the key, or -1. */
int sdb_get(struct sdb *, struct arena *, const char *uri, struct value **, struct err *);
/*
 * A secret from the server of the setting `vault`, as a dict of `data` and maybe `metadata`. It
 * returns what vault_read() does.
 */
int sdb_read_vault(struct sdb *, struct arena *, const char *path, struct value **, struct err *);
/* Returns the value, and sets `has_failed` if it is NULL. */
struct value *sdb_needed(struct sdb *, struct value *);
/* decrypt_within() and sops_decrypt(), with their settings. */
struct value *sdb_decrypt(
    struct sdb *, struct arena *, const struct decrypter *, struct value *data, struct err *);
struct value *sdb_decrypt_sops(
    struct sdb *, struct arena *, const struct sops_file *, struct err *);

/* A list of the references in a value, at any depth. */
struct value *sdb_references(struct arena *, struct value *) NONNULL_RESULT;
/* It asks no store of secrets, but may have to ask a plain driver. */
bool sdb_refers_to_secret(struct sdb *, struct arena *, const char *name, struct value *setting);
/* Removes the settings that no host may read, since they hold the master's own credentials. */
void sdb_remove_private(struct value *settings);
/*
 * Call this on settings as they come from YAML. Each reference takes the file and line of its key,
 * so that it still has them after the settings have been merged.
 */
void sdb_note_origins(const struct value *key, struct value *setting);

#endif
