#include <fcntl.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "base/utf8.h"
#include "data/args.h"
#include "data/value.h"
#include "states/lib/gpg.h"
#include "states/lib/signed.h"
#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/scratch_dir.h"
#include "thin/state.h"

#define ARMOR_BEGIN "-----BEGIN PGP "
#define ARMOR_END "\n-----END PGP "

const struct arg_spec signed_hash_spec[] = {
	ARG(struct source_args, source_hash_sig, ARG_ANY,
	    "the URL of a signature of the file of hashes, or True if it holds one",
	    .roles = ROLE_SIGNATURE),
	ARGS_FROM(struct source_args, gpg, gpg_spec),
	{ 0 },
};

const struct arg_spec signed_spec[] = {
	ARG(struct source_args, signature, ARG_ANY,
	    "the URL of the contents' OpenPGP signature, or True if they hold one",
	    .roles = ROLE_SIGNATURE),
	ARGS_OF(signed_hash_spec),
	{ 0 },
};

int
signed_check_arguments(struct task *t, const struct source_args *a)
{
	if (value_truthy(a->source_hash_sig) && a->skip_verify)
		return err_set(t->err, "source_hash_sig cannot be checked with skip_verify");
	if (!value_truthy(a->signature) && !value_truthy(a->source_hash_sig) &&
	    (value_truthy(a->gpg.signed_by_any) || value_truthy(a->gpg.signed_by_all)))
		return err_set(
		    t->err, "signed_by_any and signed_by_all need signature or source_hash_sig");
	return 0;
}

/* As gpg_verify(), for a signature as the state gives it. */
static const char *
verify(struct task *t, const struct source_args *a, const struct value *signature, const char *dir,
    const char *file)
{
	const char *detached = path_join(t->arena, dir, "signature");
	struct str bytes;

	if (signature->kind == VALUE_BOOL)
		return gpg_verify(t, &a->gpg, dir, file, NULL);
	if (signature->kind != VALUE_STR)
		return err_null(t->err, "a signature must be one URL, or True");
	if (source_read_url(t, signature->str.ptr, a->verify_ssl, &bytes) < 0 ||
	    fs_replace(detached, utf8_without_bom(bytes), 0600, t->err) < 0)
		return NULL;
	return gpg_verify(t, &a->gpg, dir, file, detached);
}

int
signed_check_hashes(struct task *t, const struct source_args *a, struct str *hashes)
{
	if (!value_truthy(a->source_hash_sig))
		return 0;
	const char *dir = scratch_dir_new(t);
	const char *path = dir != NULL ? path_join(t->arena, dir, "contents") : NULL;

	/* A detached signature covers a byte order mark, but an inline one begins after it. */
	if (a->source_hash_sig->kind == VALUE_BOOL)
		*hashes = utf8_without_bom(*hashes);
	if (path == NULL || fs_replace(path, *hashes, 0600, t->err) < 0 ||
	    (path = verify(t, a, a->source_hash_sig, dir, path)) == NULL)
		return err_wrap(t->err, "its signature is not accepted");
	return fs_read(t->arena, path, hashes, t->err);
}

static bool
is_fetched(const struct source *source)
{
	return source->path != NULL && url_local_path(source->url) == NULL;
}

/* Nobody else can change a download, but a file on the host might be swapped after the check. */
static int
make_private(struct state *st, struct source *source, const char *dir)
{
	if (is_fetched(source))
		return 0;
	const char *path = path_join(st->arena, dir, "contents");
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int rc = fd < 0 ? err_sys(st->err, "cannot create %s", path) :
			  source_stream(st, source, sink_to_fd(&fd));

	fd_close(&fd);
	source->kind = SOURCE_LOCAL;
	source->path = path;
	return rc;
}

static const char *
verify_source(struct state *st, struct source *source, const struct source_args *a)
{
	if (source_load(st->task, source) < 0)
		return NULL;
	bool is_cached = is_fetched(source) && source->scratch == NULL;
	const char *dir = scratch_dir_new(st->task);

	if (dir == NULL || make_private(st, source, dir) < 0)
		return NULL;
	if (source->scratch == NULL)
		source->scratch = dir;
	const char *path = verify(st->task, a, a->signature, dir, source->path);

	if (path != NULL)
		return path;
	if (is_cached && !st->test)
		unlink(source->path);
	return err_null_wrap(st->err, "the signature of %s is not accepted",
	    source->url != NULL ? url_redacted(st->arena, source->url) : "the contents");
}

/* GnuPG skips whatever stands before or after an armoured message. */
static bool
has_unsigned_text(struct str text)
{
	struct str before;
	struct str after;

	if (!str_cut(text, ARMOR_BEGIN, &before, &after))
		return false;
	if (str_trim(before).len > 0 || !str_cut(after, ARMOR_END, &before, &after))
		return true;
	return !str_is(str_trim(after), "SIGNATURE-----") &&
	    !str_is(str_trim(after), "MESSAGE-----");
}

int
signed_check_source(struct state *st, struct source *source, const struct source_args *a)
{
	struct str text;

	if (!value_truthy(a->signature))
		return 0;
	if (verify_source(st, source, a) == NULL)
		return -1;
	if (a->signature->kind != VALUE_BOOL)
		return 0;
	if (source_read(st, source, &text) < 0)
		return -1;
	return has_unsigned_text(text) ?
	    err_set(st->err, "the contents have text outside their signed message") :
	    0;
}

const char *
signed_source_path(struct state *st, struct source *source)
{
	const char *path = source_path(st->task, source);

	if (path == NULL || !value_truthy(source->args.signature))
		return path;
	return verify_source(st, source, &source->args);
}
