#include <string.h>
#include <sys/stat.h>

#include "base/digest.h"
#include "base/err.h"
#include "base/file_version.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/memo.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/files/grant.h"
#include "sls/files/roots.h"
#include "sls/files/roots_list.h"

struct examined {
	const char *file;
	const struct stat *info;
};

struct grants *
grants_new(struct arena *ar, const struct roots *roots)
{
	struct grants *g = ARENA_NEW(ar, struct grants);

	*g = (struct grants){ .arena = ar,
		.roots = roots,
		.urls = container_new(ar, VALUE_SET),
		.settings = container_new(ar, VALUE_SET),
		.blobs = dict_new(ar),
		.descriptions = dict_new(ar) };
	return g;
}

void
grant_setting(struct grants *g, struct str glob)
{
	if (!g->sealed)
		set_add(g->settings, value_str(g->arena, glob));
}

bool
grant_covers_setting(const struct grants *g, const char *name)
{
	for (size_t i = 0; i < g->settings->len; i++)
		if (str_glob(g->settings->items[i]->str.ptr, name))
			return true;
	return false;
}

static struct value *
grant_key(struct arena *ar, const char *env, const char *path)
{
	return value_printf(ar, "%s|%s", env, path);
}

bool
grant_covers(struct grants *g, struct arena *ar, const struct salt_url *url)
{
	for (const char *path = url->path; *path != '\0'; path = path_dirname(ar, path))
		if (dict_find(g->urls, grant_key(ar, url->env, path)) != NULL)
			return true;
	return dict_find(g->urls, grant_key(ar, url->env, ".")) != NULL;
}

static bool
is_download(struct str url)
{
	return (str_starts(url, "http://") || str_starts(url, "https://") ||
		   str_starts(url, "ftp://")) &&
	    str_find(url, STR("\n")) == STR_NOT_FOUND;
}

bool
grant_covers_download(const struct grants *g, const char *url)
{
	return is_download(str_of(url)) && dict_get(g->urls, url) != NULL;
}

static int
hash_file(struct arena *ar, const void *context, struct str *answer, struct err *e)
{
	const struct examined *f = context;

	if (roots_check_contents(f->file, f->info, e) < 0)
		return -1;
	const char *digest = digest_of_file(ar, DIGEST_SHA256, f->file, e);

	*answer = str_of(digest != NULL ? digest : "");
	return digest != NULL ? 0 : -1;
}

static struct value *
describe(struct grants *g, struct arena *ar, const char *file, const struct stat *info,
    const char *version, struct err *e)
{
	struct value *key = value_printf(ar, "digest %s %s", version, file);
	struct value *description = dict_find(g->descriptions, key);

	if (description != NULL)
		return description;
	if (!S_ISREG(info->st_mode) && !S_ISDIR(info->st_mode))
		return value_none();
	description = dict_new(g->arena);
	dict_set_text(description, "kind", S_ISDIR(info->st_mode) ? "dir" : "file");
	dict_set_int(description, "mode", info->st_mode & 07777);
	if (S_ISREG(info->st_mode)) {
		struct examined f = { file, info };
		struct str digest;

		if (memo_ask(ar, (struct memo_question){ key->str, hash_file, &f }, &digest, e) < 0)
			return NULL;
		dict_set_int(description, "size", info->st_size);
		dict_set_text(description, "digest", digest.ptr);
		dict_set_text(g->blobs, digest.ptr, file);
	}
	dict_set(g->descriptions, key->str.ptr, description);
	return description;
}

struct value *
grant_file(struct grants *g, struct arena *ar, const char *file, struct err *e)
{
	struct stat info;
	int exists = fs_probe(file, &info, e);

	if (exists <= 0)
		return exists < 0 ? NULL : value_none();
	return describe(g, ar, file, &info, file_version_of(ar, &info), e);
}

/* A link is described as what it leads to, with its own text added. */
static struct value *
describe_link(struct grants *g, struct arena *ar, const char *file, struct err *e)
{
	const char *link = fs_read_link(ar, file, e);

	if (link == NULL)
		return NULL;
	struct value *description = grant_file(g, ar, file, e);

	if (description == NULL && fs_exists(file))
		return NULL;
	struct value *with_link =
	    value_given(description) ? container_clone(ar, description) : dict_new(ar);

	dict_set_text(with_link, "link", link);
	if (description == NULL)
		dict_set_text(with_link, "error", e->text);
	return with_link;
}

static struct value *
describe_entry(struct grants *g, struct arena *ar, const struct roots_entry *listed, struct err *e)
{
	const char *file = listed->file;
	const char *version =
	    listed->is_plain ? file_version_of(ar, &listed->info) : file_version(ar, file);
	struct value *entry = listed->is_plain ? describe(g, ar, file, &listed->info, version, e) :
						 describe_link(g, ar, file, e);

	if (!value_given(entry))
		return entry;
	entry = container_clone(ar, entry);
	dict_set_text(entry, "version", version);
	return entry;
}

static int
parse_granted(struct grants *g, struct arena *ar, const char *text, const char *env,
    struct salt_url *url, struct err *e)
{
	if (salt_url_parse(ar, text, env, url, e) < 0)
		return -1;
	if (!grant_covers(g, ar, url))
		return err_set(e,
		    "%s was not among the sources that the master chose for this host%s", text,
		    g->serves_python ? "; to let Python read it, pass its salt:// URL, or its "
				       "folder's, as an argument" :
				       "");
	return 0;
}

static const char *
locate(struct grants *g, struct arena *ar, const struct salt_url *url)
{
	const char *file = roots_find(ar, g->roots, url->env, url->path);

	return file != NULL ? file : roots_find_dir(ar, g->roots, url->env, url->path);
}

struct value *
grant_describe(struct grants *g, struct arena *ar, const char *text, const char *env, struct err *e)
{
	struct salt_url url;

	if (parse_granted(g, ar, text, env, &url, e) < 0)
		return NULL;
	const char *file = locate(g, ar, &url);
	return file != NULL ? grant_file(g, ar, file, e) : value_none();
}

struct value *
grant_list(struct grants *g, struct arena *ar, const char *text, const char *env,
    struct roots_limit limit, struct err *e)
{
	struct value *listing = dict_new(ar);
	struct salt_url url;

	if (parse_granted(g, ar, text, env, &url, e) < 0)
		return NULL;
	const struct value *files = roots_list_entries(ar, g->roots, url.env, url.path, limit, e);
	size_t prefix = strcmp(url.path, ".") == 0 ? 0 : strlen(url.path) + 1;

	for (size_t i = 0; files != NULL && i < files->len; i++) {
		struct value *description = describe_entry(g, ar, files->items[i]->self, e);

		if (description == NULL)
			return NULL;
		if (value_given(description))
			dict_set(listing, files->keys[i]->str.ptr + prefix, description);
	}
	return files != NULL ? listing : NULL;
}

/* Returns whether it exists. If it is malformed or unreadable, its state will report that. */
static bool
grant_url(struct grants *g, const char *text, const char *env, struct value *known)
{
	struct arena *ar = g->arena;
	struct salt_url url;
	struct err ignored;

	if (salt_url_parse(ar, text, env, &url, &ignored) < 0)
		return false;
	set_add(g->urls, grant_key(ar, url.env, url.path));
	bool exists = locate(g, ar, &url) != NULL;
	struct value *description =
	    known != NULL ? grant_describe(g, ar, text, env, &ignored) : NULL;

	if (description != NULL)
		dict_put(known, grant_key(ar, env, text), description);
	/* cmd.script takes a URL with the script's arguments after it. */
	if (!exists && strchr(text, ' ') != NULL)
		return grant_url(
		    g, str_dup(ar, (struct str){ text, strcspn(text, " ") }), env, known);
	return exists;
}

static bool
grant_within(
    struct grants *g, const struct value *v, const char *env, bool first_only, struct value *known)
{
	bool found = false;

	if (v->kind == VALUE_STR && is_download(v->str))
		set_add(g->urls, value_str(g->arena, v->str));
	if (v->kind == VALUE_STR)
		return str_starts(v->str, "salt://") && grant_url(g, v->str.ptr, env, known);
	if (!value_is_container(v) || !value_descend(v))
		return false;
	for (size_t i = 0; i < v->len && !(found && first_only); i++) {
		if (v->kind == VALUE_DICT)
			found |= grant_within(g, v->keys[i], env, false, known);
		/* A source's hash may be a URL as well; it does not make the source exist. */
		found |= grant_within(g, v->items[i], env, false, known) && v->kind != VALUE_DICT;
	}
	value_ascend();
	return found;
}

void
grant_urls(
    struct grants *g, const struct value *v, const char *env, bool first_only, struct value *known)
{
	if (!g->sealed)
		grant_within(g, v, env, first_only, known);
}

struct value *
grant_text(struct grants *g, struct arena *ar, struct str text)
{
	const char *digest = digest_of(ar, DIGEST_SHA256, text);
	struct value *description = dict_new(ar);

	if (dict_get(g->blobs, digest) == NULL)
		dict_set(g->blobs, digest, value_bytes(g->arena, text));
	dict_set_int(description, "size", (int64_t)text.len);
	dict_set_text(description, "digest", digest);
	return description;
}

const struct value *
grant_blob(const struct grants *g, const char *digest, struct err *e)
{
	const struct value *blob = dict_get(g->blobs, digest);

	if (blob == NULL)
		return err_null(
		    e, "no file with the digest %.64s was granted to this host", digest);
	return blob;
}

int
grant_stream(struct grants *g, const char *digest, struct sink sink, struct err *e)
{
	const struct value *blob = grant_blob(g, digest, e);

	if (blob == NULL)
		return -1;
	if (blob->kind == VALUE_STR)
		return fs_stream(blob->str.ptr, sink, e);
	for (size_t at = 0; at < blob->str.len; at += MIB)
		if (sink.write(sink.context, str_slice(blob->str, at, at + MIB), e) < 0)
			return -1;
	return 0;
}
