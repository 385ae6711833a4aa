#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/file_version.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/cache.h"
#include "states/lib/checksum.h"
#include "states/lib/delta.h"
#include "states/lib/download.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/signed.h"
#include "states/lib/source.h"
#include "states/lib/writer.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/master.h"
#include "thin/runner/content.h"
#include "thin/scratch_dir.h"
#include "thin/state.h"

const struct arg_spec source_spec[] = {
	ARG(struct source_args, source_hash, ARG_TEXT,
	    "the source's hash, or the URL of a file of hashes", .roles = ROLE_HASH),
	ARG(struct source_args, source_hash_name, ARG_TEXT, "the source's name in that file",
	    .roles = ROLE_HASH_NAME),
	ARG(struct source_args, skip_verify, ARG_BOOL, "accept a download without a hash",
	    .roles = ROLE_SKIP_HASH),
	ARG(struct source_args, verify_ssl, ARG_BOOL, "check the server's certificate",
	    .fallback = "True"),
	ARG(struct source_args, keep_source, ARG_BOOL, "keep a download in the cache",
	    .fallback = "True"),
	ARG(struct source_args, use_etag, ARG_BOOL,
	    "accept a download without a hash, as skip_verify does"),
	{ 0 },
};

struct source
source_of_text(struct arena *ar, struct str text)
{
	return (struct source){ .kind = SOURCE_MEMORY,
		.digest = digest_of(ar, DIGEST_SHA256, text),
		.size = (int64_t)text.len,
		.mode = ARG_NO_MODE,
		.bytes = text };
}

static void
take_remote(struct source *source, const struct master_file *remote)
{
	source->kind = SOURCE_MASTER;
	source->remote = *remote;
	source->digest = remote->digest;
	source->size = remote->size;
}

struct source
source_of_master(const char *url, const struct master_file *remote)
{
	struct source source = { .url = url, .mode = remote->mode };

	take_remote(&source, remote);
	return source;
}

static int
take_file(struct task *t, struct source *source, const char *path)
{
	struct stat info;

	if (stat(path, &info) < 0)
		return err_sys(t->err, "cannot inspect %s", path);
	source->kind = SOURCE_LOCAL;
	source->path = path;
	source->size = info.st_size;
	if (url_local_path(source->url) != NULL)
		source->mode = (int)(info.st_mode & 07777);
	source->digest = source->expected.hex != NULL && source->expected.kind == DIGEST_SHA256 &&
		url_is_remote(source->url) ?
	    source->expected.hex :
	    digest_of_file(t->arena, DIGEST_SHA256, path, t->err);
	return source->digest != NULL ? 0 : -1;
}

static bool
names_hash_file(const char *hash)
{
	return *hash == '/' || url_parse(hash).scheme.len > 0;
}

int
source_checksum(struct task *t, const char *url, struct source_args args, const char *destination,
    struct checksum *sum)
{
	const char *hash = args.source_hash;
	struct checksum_names names = { args.source_hash_name, destination, url };
	struct str list;

	if (!names_hash_file(hash))
		return checksum_parse(t->arena, hash, sum, t->err);
	if (source_read_url(t, hash, args.verify_ssl, &list) < 0 ||
	    signed_check_hashes(t, &args, &list) < 0 ||
	    checksum_find(t->arena, list, names, sum, t->err) < 0)
		return err_wrap(t->err, "source_hash %s", url_redacted(t->arena, hash));
	return 0;
}

static int
resolve_hash(struct task *t, struct source *source, const char *destination)
{
	const struct source_args *args = &source->args;
	bool is_signed = value_truthy(args->source_hash_sig);

	if (args->skip_verify ||
	    (args->trust_master && source->kind == SOURCE_MASTER && !is_signed))
		return 0;
	if (args->source_hash != NULL && *args->source_hash != '\0')
		return source_checksum(t, source->url, *args, destination, &source->expected);
	if (is_signed)
		return err_set(t->err, "source_hash_sig needs a source_hash");
	if (source->kind == SOURCE_REMOTE && !args->use_etag)
		return err_set(t->err,
		    "%s cannot be verified; set source_hash, or else skip_verify",
		    url_redacted(t->arena, source->url));
	return 0;
}

static int
compare_hash(struct task *t, const struct source *source, const char *actual)
{
	if (strcmp(actual, source->expected.hex) == 0)
		return 0;
	return err_set(t->err, "the %s hash of %s is %s, but source_hash says %s",
	    digest_name(source->expected.kind), url_redacted(t->arena, source->url), actual,
	    source->expected.hex);
}

static int
verify(struct task *t, const struct source *source)
{
	struct digest digest;

	if (source->expected.hex == NULL)
		return 0;
	if (source->expected.kind == DIGEST_SHA256)
		return compare_hash(t, source, source->digest);
	digest_start(&digest, source->expected.kind);
	if (source_pass(t, source, digest_sink(&digest)) < 0)
		return -1;
	return compare_hash(t, source, digest_finish(t->arena, &digest));
}

static int
look_at_file(struct task *t, struct source *source, const char *path)
{
	struct stat info;
	int found = paths_inspect_target(t, path, &info);

	if (found <= 0 || !S_ISREG(info.st_mode))
		return MIN_OF(found, 0);
	return paths_resolve(t, path) == NULL || take_file(t, source, path) < 0 ? -1 : 1;
}

/* Returns 1, 0 if there is no file there, or -1. Whether a server has one is not asked yet. */
static int
look_at(struct task *t, struct source *source)
{
	const char *path = url_local_path(source->url);
	struct master_file remote;

	if (url_is_remote(source->url))
		return 1;
	if (path != NULL)
		return look_at_file(t, source, path);
	if (!str_starts(str_of(source->url), "salt://"))
		return err_set(t->err,
		    "the source '%s' is neither an absolute path nor a salt, file, "
		    "http, https or ftp URL",
		    url_redacted(t->arena, source->url));
	int found = master_describe(t, source->url, &remote);
	if (found <= 0 || remote.is_dir)
		return MIN_OF(found, 0);
	take_remote(source, &remote);
	source->mode = remote.mode;
	return 1;
}

/* Where to put a source that has to be fetched: in the cache, or in a temporary directory. */
static const char *
download_path(struct task *t, struct source *source)
{
	const char *name = url_basename(t->arena, source->url != NULL ? source->url : "");

	if (source->args.keep_source && !source->args.dry_run) {
		const char *path = cache_path(t, source->url);

		return path == NULL || cache_make_dirs(t, path_dirname(t->arena, path)) < 0 ? NULL :
											      path;
	}
	if ((source->scratch = scratch_dir_new(t)) == NULL)
		return NULL;
	bool usable = *name != '\0' && !str_among(name, ". ..") && strlen(name) <= NAME_MAX;
	return path_join(t->arena, source->scratch, usable ? name : "source");
}

/* A download on its way into a file. */
struct receiver {
	struct writer writer;
	struct digest digest;
};

static int
receive_piece(void *context, struct str piece, struct err *e)
{
	struct receiver *receiver = context;
	struct sink sink = writer_sink(&receiver->writer);

	digest_add(&receiver->digest, piece);
	return sink.write(sink.context, piece, e);
}

static int
keep_etag(struct task *t, const struct source *source, const char *path)
{
	if (source->expected.hex != NULL || source->etag == NULL)
		return 0;
	return writer_replace(t, cache_etag_path(t->arena, path), str_of(source->etag), PERMS_ANY);
}

static int
store_download(struct task *t, struct source *source, struct receiver *receiver, const char *etag)
{
	const char *path = receiver->writer.path;

	if (source->expected.hex != NULL &&
	    compare_hash(t, source, digest_finish(t->arena, &receiver->digest)) < 0)
		return -1;
	source->etag = etag;
	unlink(cache_etag_path(t->arena, path));
	if (writer_commit(&receiver->writer, PERMS_ANY) < 0 || keep_etag(t, source, path) < 0)
		return -1;
	return take_file(t, source, path);
}

/*
 * `kept` is a copy that will do if the server says so, or NULL. Sets `*absent` if it had no file.
 */
static int
fetch(struct task *t, struct source *source, const char *kept, bool *absent)
{
	struct download request = { source->url, source->args.verify_ssl,
		kept != NULL ? fs_read_optional(t->arena, cache_etag_path(t->arena, kept)) : NULL };
	const char *path = download_path(t, source);
	struct receiver receiver;

	if (path == NULL || writer_open(t, path, &receiver.writer) < 0)
		return -1;
	digest_start(&receiver.digest, source->expected.kind);
	int rc = download(t, &request, (struct sink){ receive_piece, &receiver });

	*absent = rc < 0 && lseek(receiver.writer.fd, 0, SEEK_CUR) == 0;
	if (rc < 0)
		err_prepend(t->err, "cannot download %s", url_redacted(t->arena, source->url));
	else
		rc = rc == 0 && kept != NULL ? take_file(t, source, kept) :
					       store_download(t, source, &receiver, request.etag);
	writer_abandon(&receiver.writer);
	return rc;
}

static int
load(struct task *task, struct source *source, bool *absent)
{
	struct task own = gate_exempt(task);
	struct task *t = &own;

	if (source->kind != SOURCE_REMOTE)
		return 0;
	const char *kept = cache_path(t, source->url);

	if (kept == NULL || !fs_is_file(kept))
		return fetch(t, source, NULL, absent);
	if (source->expected.hex != NULL)
		return checksum_matches(t->arena, source->expected, kept) ?
		    take_file(t, source, kept) :
		    fetch(t, source, NULL, absent);
	/* Without a hash, only the server knows whether the kept copy is still current. */
	return fetch(t, source, kept, absent);
}

int
source_load(struct task *t, struct source *source)
{
	bool absent;

	return load(t, source, &absent);
}

/* Only a download tells whether a server has the file, or whether the next one must be tried. */
static int
try_server(struct task *t, struct source *source, const char *destination)
{
	bool absent = false;

	if (resolve_hash(t, source, destination) < 0) {
		struct err cause = *t->err;

		source->args.keep_source = false;
		source->expected.hex = NULL;
		load(t, source, &absent);
		source_release(source);
		if (!absent)
			*t->err = cause;
		return absent ? 0 : -1;
	}
	if (destination != NULL && source->expected.hex != NULL &&
	    checksum_matches(t->arena, source->expected, destination))
		return 1;
	return load(t, source, &absent) == 0 ? 1 : absent ? 0 : -1;
}

static struct source
source_of_item(struct arena *ar, const struct value *item, struct source_args args)
{
	if (value_is(item, VALUE_DICT) && item->len == 1) {
		if (value_truthy(item->items[0]))
			args.source_hash = value_show_text(ar, item->items[0]);
		item = item->keys[0];
	}
	return (struct source){ .kind = SOURCE_REMOTE,
		.url = value_show_text(ar, item),
		.mode = ARG_NO_MODE,
		.args = args };
}

int
source_locate(struct task *t, struct value *sources, struct source_args args,
    const char *destination, struct source *source)
{
	const struct value *items = list_of(t->arena, sources);
	struct buf tried = buf_new(t->arena);
	enum err_kind kind = ERR_FINAL;

	if (items->len == 0)
		return err_set(t->err, "the list of sources is empty");
	for (size_t i = 0; i < items->len; i++) {
		*source = source_of_item(t->arena, items->items[i], args);
		bool asks_server = url_is_remote(source->url) && items->len > 1;
		int found = asks_server ? try_server(t, source, destination) : look_at(t, source);

		if (found < 0 || (found > 0 && asks_server))
			return MIN_OF(found, 0);
		if (found > 0 && resolve_hash(t, source, destination) < 0)
			return -1;
		if (found > 0)
			return source->kind == SOURCE_REMOTE ? 0 : verify(t, source);
		if (url_local_path(source->url) != NULL)
			kind = ERR_UNMET;
		buf_separate(&tried, ", ");
		buf_add_text(
		    &tried, asks_server ? t->err->text : url_redacted(t->arena, source->url));
	}
	err_format(
	    t->err, "no source exists in the environment '%s': %s", t->saltenv, buf_text(&tried));
	t->err->kind = kind;
	return -1;
}

static void
warn_of_unchecked_hash(struct state *st, const struct source *source)
{
	const char *hash = source->args.source_hash;

	if (value_truthy(source->args.source_hash_sig) && hash != NULL && !names_hash_file(hash))
		state_warn(st, "source_hash_sig is not checked, since source_hash names no file");
	if (hash == NULL || *hash == '\0' || source->expected.hex != NULL)
		return;
	if (source->args.skip_verify)
		state_warn(st, "source_hash is not checked, since skip_verify is set");
	else if (!str_ends(str_of(hash), source->digest))
		state_warn(st, "source_hash is not checked for %s, whose SHA-256 is %s",
		    source->url, source->digest);
}

int
source_select(struct state *st, struct value *sources, struct source_args args,
    const char *destination, struct source *source)
{
	args.dry_run = st->test;
	if (signed_check_arguments(st->task, &args) < 0 ||
	    source_locate(st->task, sources, args, destination, source) < 0)
		return -1;
	warn_of_unchecked_hash(st, source);
	return 0;
}

int
source_find(struct state *st, struct value *sources, struct source *source)
{
	return source_select(st, sources, SOURCE_UNHASHED, NULL, source) < 0 ?
	    -1 :
	    source_load(st->task, source);
}

int
source_is_at(struct task *t, struct source *source, const char *path)
{
	struct stat info;
	int found = paths_inspect_target(t, path, &info);

	if (found <= 0 || !S_ISREG(info.st_mode))
		return MIN_OF(found, 0);
	if (source->kind == SOURCE_REMOTE && source->expected.hex != NULL)
		return checksum_matches(t->arena, source->expected, path);
	if (source_load(t, source) < 0)
		return -1;
	/* Files in /proc and /sys have no blocks, and their sizes mean nothing. */
	if (info.st_size != source->size && info.st_blocks > 0 && source->size > 0)
		return 0;
	const char *digest = digest_of_file(t->arena, DIGEST_SHA256, path, t->err);
	return digest == NULL ? -1 : strcmp(digest, source->digest) == 0;
}

static bool
is_rendered_from(struct task *t, const struct source *source, const char *path)
{
	const char *version = source->remote.template_version;
	struct stat dirs[2];
	struct stat info;

	/* With --local, or over ssh to the master's own machine, the roots are on the host. */
	if (version != NULL)
		return lstat(path, &info) == 0 && S_ISREG(info.st_mode) &&
		    strcmp(version, file_version(t->arena, path)) == 0;
	if (source->template_path == NULL)
		return false;
	const char *template = paths_real(t, source->template_path);
	const char *result = paths_real_name(t, path);

	/* A rename replaces one name in one directory, whatever other names the file has. */
	return strcmp(path_basename(template), path_basename(result)) == 0 &&
	    stat(path_dirname(t->arena, template), &dirs[0]) == 0 &&
	    stat(path_dirname(t->arena, result), &dirs[1]) == 0 &&
	    paths_same_file(&dirs[0], &dirs[1]);
}

int
source_check_not_at(struct task *t, const struct source *source, const char *path)
{
	return is_rendered_from(t, source, path) ?
	    err_set(t->err, "%s is its own template, and rendering would destroy it", path) :
	    0;
}

/* Returns 1 if the writer is filled, 0 if it is still empty, or -1. */
static int
reuse_old(const struct source *source, struct writer *w, const char *old)
{
	if (source->kind != SOURCE_MASTER)
		return 0;
	int filled = delta_fetch(w->task, &source->remote, old, writer_sink(w));

	return filled == 0 ? writer_rewind(w) : filled;
}

int
source_fill(struct state *st, const struct source *source, struct writer *w, const char *old)
{
	int filled = reuse_old(source, w, old);

	return filled == 0 ? source_stream(st, source, writer_sink(w)) : MIN_OF(filled, 0);
}

int
source_write(struct task *t, const struct source *source, const char *path, struct perms perms)
{
	struct writer w;

	if (writer_open(t, path, &w) < 0)
		return -1;
	int rc = reuse_old(source, &w, path);

	if (rc == 0)
		rc = source_pass(t, source, writer_sink(&w));
	if (rc >= 0)
		rc = writer_commit(&w, perms);
	writer_abandon(&w);
	return rc;
}

int
source_keep(struct task *t, const struct source *source, const char *path)
{
	if (gate_require(t, path) < 0)
		return -1;
	unlink(cache_etag_path(t->arena, path));
	return source_write(t, source, path, PERMS_ANY) < 0 ? -1 : keep_etag(t, source, path);
}

const char *
source_path(struct task *t, struct source *source)
{
	struct task own = gate_exempt(t);

	if (source_load(t, source) < 0)
		return NULL;
	if (source->path != NULL)
		return source->path;
	const char *path = download_path(&own, source);
	int present = path != NULL ? source_is_at(t, source, path) : -1;

	if (present < 0 || (!present && source_write(&own, source, path, PERMS_ANY) < 0))
		return NULL;
	source->path = path;
	return path;
}

void
source_release(struct source *source)
{
	struct err ignored;

	if (source->scratch != NULL)
		fs_remove(source->scratch, &ignored);
	source->scratch = NULL;
}

int
source_render(struct state *st, struct source *source, const char *engine, struct value *variables)
{
	struct master_file rendered;
	struct str text;

	if (source->kind == SOURCE_MASTER) {
		if (content_render_url(st, engine, source->url, variables, &rendered) < 0)
			return -1;
	} else {
		variables =
		    variables != NULL ? container_clone(st->arena, variables) : dict_new(st->arena);
		if (source->url != NULL)
			dict_set_text(variables, "source", source->url);
		if (source_read(st, source, &text) < 0 ||
		    content_render_text(st, engine, text, variables, &rendered) < 0)
			return -1;
	}
	source->template_path = source->kind == SOURCE_LOCAL ? source->path : NULL;
	take_remote(source, &rendered);
	/* What is known of the template does not hold for its result. */
	source->path = NULL;
	source->expected.hex = NULL;
	source->args.keep_source = false;
	return 0;
}

int
source_pass(struct task *t, const struct source *source, struct sink sink)
{
	struct source loaded = *source;

	if (source->kind == SOURCE_MASTER)
		return master_fetch(t, &source->remote, sink);
	if (source->kind == SOURCE_MEMORY)
		return sink.write(sink.context, source->bytes, t->err);
	int rc = source_load(t, &loaded) < 0 ? -1 : fs_stream(loaded.path, sink, t->err);
	if (source->kind == SOURCE_REMOTE)
		source_release(&loaded);
	return rc;
}

int
source_stream(struct state *st, const struct source *source, struct sink sink)
{
	return source->kind == SOURCE_MASTER ? content_fetch(st, &source->remote, sink) :
					       source_pass(st->task, source, sink);
}

int
source_read(struct state *st, const struct source *source, struct str *contents)
{
	struct buf all = buf_new(st->arena);
	int rc = source_stream(st, source, sink_to_buf(&all));

	*contents = buf_str(&all);
	return rc;
}

int
source_read_update(
    struct state *st, const struct source *source, const char *old, struct str *contents)
{
	struct buf all = buf_new(st->arena);
	int filled = source->kind == SOURCE_MASTER ?
	    delta_fetch(st->task, &source->remote, old, sink_to_buf(&all)) :
	    0;

	if (filled <= 0)
		return filled < 0 ? -1 : source_read(st, source, contents);
	*contents = buf_str(&all);
	master_keep(st->task->agent, source->digest, *contents);
	return 0;
}

int
source_read_url(struct task *t, const char *url, bool verify_ssl, struct str *contents)
{
	struct source_args args = { .skip_verify = true, .verify_ssl = verify_ssl };
	struct buf all = buf_new(t->arena);
	struct source source;

	if (source_locate(t, value_text(t->arena, url), args, NULL, &source) < 0 ||
	    source_pass(t, &source, sink_to_buf(&all)) < 0)
		return -1;
	*contents = buf_str(&all);
	return 0;
}
