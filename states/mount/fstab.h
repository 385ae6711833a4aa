/*
 * Reads and edits the fstab. An entry is identified by its mount point, and a swap area by its
 * device. An edit changes only the fields of that entry that differ.
 */
#ifndef THINCTL_STATES_MOUNT_FSTAB_H
#define THINCTL_STATES_MOUNT_FSTAB_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"

struct fstab_entry {
	const char *device;
	const char *name; /* the mount point */
	const char *fstype;
	struct value *opts; /* a list of options, or of several with commas between them */
	const char *dump;
	const char *pass_num;
};

struct fstab_request {
	struct fstab_entry entry;
	const char *config;
	struct value
	    *match_on; /* the fields that identify the entry; NULL or "auto" for the usual */
	bool not_change; /* leave an entry that exists as it is */
	struct value *equivalent_opts; /* a list of options that will do as well, or NULL */
};

enum fstab_outcome {
	FSTAB_FAILED = -1,
	FSTAB_PRESENT,
	FSTAB_NEW,
	FSTAB_CHANGED,
};

/* These two open and edit the file, and leave it to the caller to write it. */
enum fstab_outcome fstab_with(struct task *, const struct fstab_request *, struct text_file *);
/* A NULL `device` stands for any, except in the entry of a swap area. */
int fstab_without(
    struct task *, const char *config, const char *name, const char *device, struct text_file *);

/* The entries by mount point, as mount.fstab gives them. */
struct value *fstab_describe(struct task *, const char *config);

/* A path as this file and the kernel's tables spell it, with \040 for a space, and back. */
const char *fstab_escape(struct arena *, const char *) NONNULL_RESULT;
const char *fstab_unescape(struct arena *, const char *) NONNULL_RESULT;
/* The options as a list with one in each item: ["ro,noexec"] gives ["ro", "noexec"]. */
struct value *fstab_options(struct arena *, const struct value *opts) NONNULL_RESULT;

#endif
