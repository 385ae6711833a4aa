/* What the agent can ask of the master while it works on a call. */
#ifndef THINCTL_THIN_MASTER_H
#define THINCTL_THIN_MASTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"
#include "wire/channel.h"

/* A file or directory in the master's roots, or a template that the master has rendered. */
struct master_file {
	bool is_dir;
	int mode; /* on the master; 0 for a rendered template */
	int64_t size;
	const char *digest; /* SHA-256; NULL for a directory */
	const char *template_version; /* file_version() of the file that was rendered, or NULL */
};

/*
 * Sets what the task may ask, by the signature of the function that it is about to run and the dict
 * of its arguments. The master goes by the same marks when it decides what can be detached. So a
 * function that lacks a mark fails in every run, and not only halfway through a detached one.
 */
void master_permit(struct task *, const struct signature *, const struct value *given);
/* `question` gains the member "ask". The answer is in the task's arena. */
struct value *master_ask(struct task *, const char *ask, struct value *question);
/*
 * A top-level value of the settings, grains or pillar, as config.option gives it: empty text if it
 * is not set. The function's signature must list it in `settings`, so that a detached job has it.
 */
struct value *master_setting(struct task *, const char *name);
/* Adds a line to the master's log. `level` is "error" or "warning". A detached job keeps it. */
void master_log(struct task *, const char *level, const char *text);
/* Sends a message that needs no answer. A detached job masks the secrets in it. */
int master_tell(struct agent *, enum message_type, const struct value *, struct err *);
/* Lets processes that the agent forks take turns on the connection. Call it before the fork. */
int master_share_link(struct agent *, struct err *);

/* Looks a salt:// URL up. Returns 1, 0 if there is nothing there, or -1. */
int master_describe(struct task *, const char *url, struct master_file *);
/*
 * What lies below a salt:// directory, as a dict from relative paths to descriptions for
 * master_file_of(). A symbolic link also has `link`; one that leads nowhere has only that.
 */
struct value *master_list(struct task *, const char *url);
struct master_file master_file_of(const struct value *description);

/* Passes a file's contents on, and fails at their end if they do not have its digest. */
int master_fetch(struct task *, const struct master_file *, struct sink);
/* Asks for contents in another way, and passes on unchecked what comes before the answer. */
struct value *master_stream(struct task *, const char *ask, struct value *question, struct sink);
/* For a host without curl or wget: has the master download a URL that a state names. */
int master_download(struct task *, const char *url, bool verify_ssl, struct sink);
/* Fetches small files in one round trip, so that master_fetch() finds them here. */
int master_prefetch(struct task *, const struct master_file *, size_t count);
/* Keeps contents that came along with an answer, in the same way. */
void master_keep(struct agent *, const char *digest, struct str contents);
bool master_has_kept(const struct agent *, const struct master_file *);

#endif
