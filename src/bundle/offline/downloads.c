#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "bundle/offline/downloads.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/files/roots.h"
#include "sls/host/host.h"
#include "sls/host/location.h"
#include "sls/plan/calls.h"
#include "sls/signatures/signatures.h"
#include "wire/packed_git.h"

#define DIGEST_DIGITS 32
#define TAIL_MAX 80

struct finder {
	struct arena *arena;
	struct sls_host *host;
	const struct low *low;
	/* Those of the state itself, or of an execution function that it calls. */
	const struct signature *signature;
	const struct value *given;
	struct value *found;
};

static bool
is_download(const struct value *v)
{
	return value_is(v, VALUE_STR) &&
	    (str_starts(v->str, "http://") || str_starts(v->str, "https://") ||
		str_starts(v->str, "ftp://"));
}

/* A source that is no download, and may well be there, makes those after it needless. */
static bool
may_exist(const struct finder *f, const struct value *source)
{
	struct salt_url url;
	struct err reported_by_state;

	if (source->kind != VALUE_STR)
		return true;
	struct str path = source->str;

	/* Only a bundle that is being run is on the host, and can look. */
	if (str_starts(path, "/") || str_skip(&path, "file://"))
		return f->host->offline.downloads != NULL &&
		    roots_may_be(path.ptr, ROOTS_FILE | ROOTS_DIR);
	if (!str_starts(source->str, "salt://"))
		return true;
	return salt_url_parse(f->arena, source->str.ptr, low_env(f->arena, f->low->data), &url,
		   &reported_by_state) == 0 &&
	    roots_exists(f->arena, &f->host->files, url.env, url.path, ROOTS_FILE | ROOTS_DIR,
		&reported_by_state) != 0;
}

/* A list of hashes has one for each source, and a single hash counts for all. */
static struct value *
hash_at(struct value *hashes, size_t index)
{
	if (!value_is(hashes, VALUE_LIST))
		return hashes;
	return index < hashes->len ? hashes->items[index] : NULL;
}

/* An alternative is a URL, or {URL: its hash}. */
static void
add_alternatives(const struct finder *f, struct value *given, struct value *hash)
{
	struct arena *ar = f->arena;
	const struct value *sources = list_of(ar, given);
	const struct value *hash_name = roles_value(f->signature, f->given, ROLE_HASH_NAME);
	bool checks_hash = roles_value(f->signature, f->given, ROLE_SKIP_HASH) == NULL;
	struct value *entry = dict_new(ar);
	struct value *urls = dict_ensure(entry, "urls", VALUE_LIST);
	struct value *hashes = dict_ensure(entry, "hashes", VALUE_DICT);

	for (size_t i = 0; i < sources->len; i++) {
		struct value *source = sources->items[i];
		bool has_hash = source->kind == VALUE_DICT && source->len == 1;
		struct value *url = has_hash ? source->keys[0] : source;
		struct value *own_hash = has_hash ? source->items[0] : hash_at(hash, i);

		if (!is_download(url) && may_exist(f, url))
			break;
		if (!is_download(url))
			continue;
		list_add(urls, url);
		if (checks_hash && value_truthy(own_hash))
			dict_put(hashes, url, value_str(ar, value_show(ar, own_hash)));
	}
	if (urls->len == 0)
		return;
	dict_set(entry, "where",
	    value_printf(ar, "%s: ID '%s'",
		location_of_key(ar, f->low->declared_at, "the command line"),
		dict_text(f->low->data, "__id__")));
	dict_set_text(entry, "env", low_env(ar, f->low->data));
	dict_set_text(
	    entry, "hash_name", hash_name != NULL ? value_show_text(ar, hash_name) : NULL);
	for (size_t i = 0; i < hashes->len; i++)
		add_alternatives(f, hashes->items[i], NULL);
	list_add(f->found, entry);
}

static void
add_argument(const struct finder *f, unsigned roles, struct value *argument)
{
	struct value *hash = roles_value(f->signature, f->given, ROLE_HASH);
	const struct value *each = list_of(f->arena, argument);

	if (roles & ROLE_SOURCE)
		add_alternatives(f, argument, hash);
	if (roles & ROLE_SIGNATURE)
		add_alternatives(f, argument, value_none());
	for (size_t i = 0; (roles & ROLE_EACH_SOURCE) && i < each->len; i++) {
		struct value *source = each->items[i];
		bool is_named = source->kind == VALUE_DICT && source->len == 1;

		add_alternatives(f, is_named ? source->items[0] : source, hash_at(hash, i));
	}
	if ((roles & ROLE_DEFAULT_SOURCE) && argument->kind == VALUE_STR &&
	    roles_value(f->signature, f->given, ROLE_SOURCE) == NULL)
		add_alternatives(f,
		    value_str(
			f->arena, str_slice(argument->str, 0, strcspn(argument->str.ptr, " "))),
		    hash);
}

static void
add_call(struct finder *f, const struct signature *signature, const struct value *given)
{
	f->signature = signature;
	f->given = given;
	for (const struct arg_spec *row = args_rows(signature); row->name != NULL; row++)
		if (row->roles != 0 && roles_given(row, given) != NULL)
			add_argument(f, row->roles, roles_given(row, given));
}

struct value *
downloads_of(struct arena *ar, struct sls_host *h, const struct lows *lows)
{
	struct finder f = { .arena = ar, .host = h, .found = list_new(ar) };

	for (size_t i = 0; i < lows->len; i++) {
		struct named_calls calls = calls_of_state(ar, lows->items[i].data);

		f.low = &lows->items[i];
		add_call(&f, signature_of_low(ar, f.low->data), f.low->data);
		for (size_t k = 0; k < calls.len; k++)
			if (calls.items[k].signature != NULL)
				add_call(&f, calls.items[k].signature, calls.items[k].given);
	}
	return f.found;
}

char *
downloads_of_repository(struct arena *ar, const char *url)
{
	return str_printf(ar, PACKED_GIT_PREFIX "%s", url_without_credentials(ar, url));
}

char *
downloads_file_name(struct arena *ar, const char *url)
{
	const char *tail = path_basename(str_dup(ar, (struct str){ url, strcspn(url, "?#") }));
	struct buf name = buf_new(ar);

	buf_printf(&name, "%.*s-", DIGEST_DIGITS, digest_of(ar, DIGEST_SHA256, str_of(url)));
	for (const char *c = strchr(tail, '@') == NULL ? tail : "";
	     *c != '\0' && c < tail + TAIL_MAX; c++)
		buf_add_char(
		    &name, (isascii(*c) && isalnum(*c)) || strchr("._-", *c) != NULL ? *c : '_');
	return buf_text(&name);
}

const char *
downloads_find(struct arena *ar, const char *dir, const struct value *urls)
{
	for (size_t i = 0; i < urls->len; i++) {
		const char *path =
		    path_join(ar, dir, downloads_file_name(ar, urls->items[i]->str.ptr));

		if (roots_may_be(path, ROOTS_FILE))
			return path;
	}
	return NULL;
}

const char *
downloads_shown(struct arena *ar, const struct value *urls)
{
	struct buf shown = buf_new(ar);

	for (size_t i = 0; i < urls->len; i++) {
		struct str scheme;
		struct str rest;

		buf_separate(&shown, " or ");
		if (!str_cut(urls->items[i]->str, "://", &scheme, &rest)) {
			buf_add(&shown, scheme);
			continue;
		}
		size_t at = str_find_last(str_slice(rest, 0, strcspn(rest.ptr, "/")), STR("@"));

		buf_printf(&shown, "%.*s://%s%s", STR_ARG(scheme),
		    at != STR_NOT_FOUND ? "...@" : "",
		    rest.ptr + (at != STR_NOT_FOUND ? at + 1 : 0));
	}
	return buf_text(&shown);
}
