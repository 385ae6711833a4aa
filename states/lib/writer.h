/*
 * Replaces a file in one step: the new one is written beside it, gets its owner and mode, is synced
 * and only then renamed. Whatever happens before that leaves the old file, and no other.
 *
 * Pass each path as the user gave it. The writer resolves it by the rules of paths.h, and a caller
 * that resolves it first, as with realpath(), would hide a planted link from that check.
 */
#ifndef THINCTL_STATES_LIB_WRITER_H
#define THINCTL_STATES_LIB_WRITER_H

#include "base/fs.h"
#include "base/str.h"
#include "states/lib/perms.h"
#include "thin/agent.h"

struct writer {
	struct task *task;
	const char *path;
	const char *temporary;
	int fd;
	int dir; /* holds both */
	size_t unflushed;
};

/*
 * A symbolic link at the very end of `path` is replaced, not followed. The new file is readable by
 * its owner alone until it is committed.
 */
int writer_open(struct task *, const char *path, struct writer *);
struct sink writer_sink(struct writer *);
/* Drops what has been written so far. */
int writer_rewind(struct writer *);
/*
 * What `perms` leaves open stays as the old file has it, and so do its ACL, SELinux label and other
 * extended attributes. Ends the writer, also if it fails.
 */
int writer_commit(struct writer *, struct perms);
/* Does nothing after a commit. */
void writer_abandon(struct writer *);

/* All of that, for contents in memory. If `path` is a link, the file that it points to changes. */
int writer_replace(struct task *, const char *path, struct str contents, struct perms);
/* The same, but a link at `path` is itself replaced, as suits a backup beside a file. */
int writer_replace_name(struct task *, const char *path, struct str contents, struct perms);
/* As writer_replace_name(), with the contents of another file. */
int writer_copy(struct task *, const char *path, const char *from, struct perms);

#endif
