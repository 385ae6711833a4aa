/* What user.present and the user.* functions share. */
#ifndef THINCTL_STATES_ACCOUNT_USER_H
#define THINCTL_STATES_ACCOUNT_USER_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "states/account/lookup.h"
#include "states/account/toolset.h"
#include "thin/agent.h"
#include "thin/state.h"

/* Fails for text that does not fit into its field. A field may be NULL. */
int user_check_fields(
    struct task *, const struct new_user *, const char *const gecos[GECOS_FIELDS]);
/* A comment from its fields. One that is NULL is taken from `old`, a user or NULL. */
const char *user_gecos(
    struct arena *, const char *const fields[GECOS_FIELDS], const struct value *old) NONNULL_RESULT;
/* Fails if a home, which may be NULL, would be made behind a link that another user controls. */
int user_check_new_home(const struct account_db *, const char *home);
/*
 * usermod gives a new uid or gid to the files in the home too, and does not stop at a mount. This
 * fails if it would change a file in one. `wanted` has those of "uid", "gid" and "home" that
 * change.
 */
int user_check_new_ids(
    const struct account_db *, const struct value *user, const struct value *wanted);
/* Adds a user, who is also in a list of `groups`. */
int user_add(const struct account_db *, struct new_user, const struct value *groups);
/*
 * Fails unless a user's home can be removed or moved without harm to others. It must be no link,
 * belong to the user, and hold no mount and no other user's home. With `force`, a home that another
 * user owns will do if it is named after the user, as the chroot /home/ada of an SFTP user is.
 */
int user_check_home(const struct account_db *, const struct value *user, bool force);
/* Fails unless a user's home can be moved to `home`. */
int user_check_move(const struct account_db *, const struct value *user, const char *home);
/* Removes a user that lookup_user() has described and, if `with_home`, their home and mail. */
int user_delete(const struct account_db *, const struct value *user, bool with_home, bool force);

/* In a dry run, notes that a group would exist from here on, and tells whether one would. */
void group_expect(struct state *, const char *name);
bool group_is_expected(const struct state *, const char *name);

#endif
