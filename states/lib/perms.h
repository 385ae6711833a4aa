/* The owner, group and mode that a state wants a path to have. */
#ifndef THINCTL_STATES_LIB_PERMS_H
#define THINCTL_STATES_LIB_PERMS_H

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/state.h"

#define PERMS_ANY_ID ((uid_t)-1)

struct perms {
	const char *user; /* as the state names them; NULL for any */
	const char *group;
	uid_t uid;
	gid_t gid;
	int mode; /* ARG_NO_MODE for any */
};

#define PERMS_ANY ((struct perms){ .uid = PERMS_ANY_ID, .gid = PERMS_ANY_ID, .mode = ARG_NO_MODE })

/* An unknown account is an error. A dry run only notes it, as an earlier state may yet add it. */
int perms_resolve(struct state *, const char *user, const char *group, int mode, struct perms *);
/* For execution functions, where an unknown account is always an error. */
int perms_lookup(struct task *, const char *user, const char *group, int mode, struct perms *);
/* Fills in the agent's user if none is named, and that user's group if none is. */
void perms_default_owner(struct task *, struct perms *);
/* Reads a mode that may also be "keep", which sets `*keep`. `v` may be NULL. */
int perms_parse_mode(struct task *, const struct value *v, int *mode, bool *keep);
/* For the directories made for a file. Without `dir_mode`, whoever may use the file may enter. */
struct perms perms_for_parents(struct perms file, int dir_mode);
/* Whether anything differs. Unless `changes` is NULL, it gets the new user, group and mode. */
bool perms_differences(const struct perms *, const struct stat *, struct value *changes);
/* Changes what differs on an open file or directory. `path` is for errors. */
int perms_apply(struct task *, const struct perms *, int fd, const char *path);
/* The same by path, where a final symbolic link is not followed. */
int perms_apply_path(struct task *, const struct perms *, const char *path);
/* The same by a name in an open directory. A symbolic link has no mode. */
int perms_apply_at(
    struct task *, const struct perms *, int dir, const char *name, const char *path);
/*
 * Makes the directory that holds `path` if it is missing. Without `makedirs`, that is an error.
 */
int perms_make_parent(struct task *, const struct perms *, const char *path, bool makedirs);
/* In a dry run, warns if that is going to fail. */
void perms_foresee_parent(struct state *, const char *path, bool makedirs);
/* Makes a directory and its missing parents; each new one gets the perms. */
int perms_make_dirs(struct task *, const struct perms *, const char *dir);

#endif
