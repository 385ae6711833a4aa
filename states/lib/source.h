/*
 * Where a file's contents come from: the master (salt://), the host (a path or file://), a server
 * (http://, https://, ftp://) or memory. Wherever `sources` is asked for, it is one URL or a list
 * to take the first of that exists; an item may be {URL: HASH}. It is an error if none exists.
 */
#ifndef THINCTL_STATES_LIB_SOURCE_H
#define THINCTL_STATES_LIB_SOURCE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/args.h"
#include "data/value.h"
#include "states/lib/checksum.h"
#include "states/lib/gpg.h"
#include "states/lib/perms.h"
#include "states/lib/writer.h"
#include "thin/agent.h"
#include "thin/master.h"
#include "thin/state.h"

enum source_kind {
	SOURCE_MEMORY,
	SOURCE_MASTER,
	SOURCE_LOCAL, /* also a download, once it is loaded */
	SOURCE_REMOTE, /* not loaded yet, and so without a digest or size */
};

/* For a state's table: ARGS_FROM(struct f_args, fetch, source_spec). */
struct source_args {
	const char *source_hash;
	const char *source_hash_name;
	bool skip_verify;
	bool verify_ssl;
	bool keep_source;
	bool use_etag;
	/* The table in signed.h sets these. */
	struct value *signature;
	struct value *source_hash_sig;
	struct gpg_args gpg;
	/* No arguments set these. */
	bool trust_master; /* for salt://, source_hash gets a warning instead of a check */
	bool dry_run; /* the cache is read but not written */
};

extern const struct arg_spec source_spec[];

/* For functions that take no hash. Certificates are still verified, and nothing is kept. */
#define SOURCE_UNHASHED ((struct source_args){ .skip_verify = true, .verify_ssl = true })

struct source {
	enum source_kind kind;
	const char *url; /* NULL for memory; show it only through url_redacted() */
	const char *digest; /* SHA-256 */
	int64_t size;
	int mode; /* ARG_NO_MODE if it has none */
	struct checksum expected; /* the hash that source_hash gives */
	struct source_args args;
	struct str bytes;
	const char *path;
	const char *scratch; /* the directory that holds `path`, if it was made for it */
	const char *etag;
	const char *template_path; /* the file on the host that it was rendered from, or NULL */
	struct master_file remote;
};

struct source source_of_text(struct arena *, struct str);
/* For a file that the master has described already. */
struct source source_of_master(const char *url, const struct master_file *);

/* Finds and loads a source with SOURCE_UNHASHED. */
int source_find(struct state *, struct value *sources, struct source *);
/*
 * Finds a source and its hash, but puts off a download, which may turn out not to be needed.
 * `destination` may be NULL; it is the file that the source is for. A dry run that would change
 * something should call source_load(), so that it fails if the real run would.
 */
int source_select(struct state *, struct value *sources, struct source_args,
    const char *destination, struct source *);
/* The same for an execution function. */
int source_locate(struct task *, struct value *sources, struct source_args, const char *destination,
    struct source *);
/*
 * Downloads a remote source, unless the cache has it, and checks its hash. Others are left alone.
 */
int source_load(struct task *, struct source *);
/* Whether a file has the source's contents: 1, 0 or -1. Loads the source only if it has no hash. */
int source_is_at(struct task *, struct source *, const char *path);
/*
 * The source as a file on the host, which must not be changed. One that had to be fetched has the
 * name in its URL, and lies in the cache if keep_source is set, or else in a scratch directory.
 */
const char *source_path(struct task *, struct source *);
/* Fails if the source was rendered from the file at `path`, which it would then replace. */
int source_check_not_at(struct task *, const struct source *, const char *path);
/* Replaces a file by the source, as writer.h does it. */
int source_write(struct task *, const struct source *, const char *path, struct perms);
/* The same for the source's cache_path(), where its ETag is kept along with it. */
int source_keep(struct task *, const struct source *, const char *path);
/* Frees the scratch space before the session's end does. */
void source_release(struct source *);

/* Replaces the source by what the template in it gives. `variables` may be NULL. */
int source_render(struct state *, struct source *, const char *engine, struct value *variables);

/* Each of these downloads a source anew if it has not been loaded. */
int source_stream(struct state *, const struct source *, struct sink);
int source_read(struct state *, const struct source *, struct str *contents);
/* source_stream() into a new writer. What the file at `old` has of it need not travel. */
int source_fill(struct state *, const struct source *, struct writer *, const char *old);
/* source_read() in the same way, for contents that are about to be written. */
int source_read_update(
    struct state *, const struct source *, const char *old, struct str *contents);
/* source_stream() for an execution function. */
int source_pass(struct task *, const struct source *, struct sink);
/* The contents at one URL, with SOURCE_UNHASHED but for `verify_ssl`. */
int source_read_url(struct task *, const char *url, bool verify_ssl, struct str *contents);

/* The hash that `source_hash` gives for this URL, whatever skip_verify says. */
int source_checksum(
    struct task *, const char *url, struct source_args, const char *destination, struct checksum *);

#endif
