#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/low.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/files/roots.h"
#include "sls/host/host.h"
#include "sls/host/place.h"
#include "sls/plan/downloads.h"

#define DIGEST_DIGITS 32
#define TAIL_MAX 80

struct finder {
	struct arena *arena;
	struct sls_host *host;
	const struct low *low;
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
	struct err ignored;

	if (source->kind != VALUE_STR)
		return true;
	struct str path = source->str;

	/* Only a bundle that is being run is on the machine, and can look. */
	if (str_starts(path, "/") || str_skip(&path, "file://"))
		return f->host->offline.downloads != NULL && fs_exists(path.ptr);
	if (!str_starts(source->str, "salt://"))
		return true;
	return salt_url_parse(f->arena, source->str.ptr, low_env(f->arena, f->low->data), &url,
		   &ignored) == 0 &&
	    (roots_find(f->arena, &f->host->files, url.env, url.path) != NULL ||
		roots_find_dir(f->arena, &f->host->files, url.env, url.path) != NULL);
}

/* An alternative is a URL, or {URL: its hash}. */
static void
add_alternatives(const struct finder *f, struct value *given, struct value *hash)
{
	const struct value *sources = list_of(f->arena, given);
	struct value *entry = dict_new(f->arena);
	struct value *urls = dict_ensure(entry, "urls", VALUE_LIST);
	struct value *hashes = dict_ensure(entry, "hashes", VALUE_DICT);

	for (size_t i = 0; i < sources->len; i++) {
		struct value *source = sources->items[i];
		bool has_hash = source->kind == VALUE_DICT && source->len == 1;

		if (!is_download(has_hash ? source->keys[0] : source)) {
			if (may_exist(f, has_hash ? source->keys[0] : source))
				break;
			continue;
		}
		struct value *url = has_hash ? source->keys[0] : source;
		struct value *own_hash = has_hash ? source->items[0] : hash;

		list_add(urls, url);
		if (value_truthy(own_hash) && !value_truthy(dict_get(f->low->data, "skip_verify")))
			dict_put(hashes, url, value_str(f->arena, value_show(f->arena, own_hash)));
	}
	if (urls->len == 0)
		return;
	dict_set(entry, "where",
	    value_printf(f->arena, "%s: ID '%s'",
		place_of_key(f->arena, f->low->declared_at, "the command line"),
		dict_text(f->low->data, "__id__")));
	dict_set_text(entry, "env", low_env(f->arena, f->low->data));
	dict_set_text(entry, "hash_name", dict_text(f->low->data, "source_hash_name"));
	for (size_t i = 0; i < hashes->len; i++)
		add_alternatives(f, hashes->items[i], NULL);
	list_add(f->found, entry);
}

static void
add_state(const struct finder *f)
{
	const struct value *low = f->low->data;
	const struct value *sources = list_of(f->arena, dict_get(low, "sources"));
	const struct value *hashes = list_of(f->arena, dict_get(low, "source_hashes"));
	const char *function =
	    str_printf(f->arena, "%s.%s", dict_text(low, "state"), dict_text(low, "fun"));
	const char *name = dict_text(low, "name");

	add_alternatives(f, dict_get(low, "source"), dict_get(low, "source_hash"));
	add_alternatives(f, dict_get(low, "key_url"), NULL);
	/* pkg.installed has {name: source}. */
	for (size_t i = 0; i < sources->len; i++)
		add_alternatives(f,
		    sources->items[i]->kind == VALUE_DICT && sources->items[i]->len == 1 ?
			sources->items[i]->items[0] :
			sources->items[i],
		    i < hashes->len ? hashes->items[i] : NULL);
	if (name != NULL && dict_get(low, "source") == NULL &&
	    str_among(function, "cmd.script cmd.wait_script file.cached"))
		add_alternatives(f, value_str(f->arena, (struct str){ name, strcspn(name, " ") }),
		    dict_get(low, "source_hash"));
}

struct value *
downloads_of(struct arena *ar, struct sls_host *h, const struct lows *lows)
{
	struct finder f = { ar, h, NULL, list_new(ar) };

	for (f.low = lows->items; f.low != NULL && f.low < lows->items + lows->len; f.low++)
		add_state(&f);
	return f.found;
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

		if (fs_is_file(path))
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

		str_cut(urls->items[i]->str, "://", &scheme, &rest);
		size_t at = str_find_last(str_slice(rest, 0, strcspn(rest.ptr, "/")), STR("@"));

		buf_separate(&shown, " or ");
		buf_printf(&shown, "%.*s://%s%s", STR_ARG(scheme),
		    at != STR_NOT_FOUND ? "...@" : "",
		    rest.ptr + (at != STR_NOT_FOUND ? at + 1 : 0));
	}
	return buf_text(&shown);
}

/* The URL may hold a password, so curl gets it on its standard input. */
int
downloads_get(struct arena *ar, const char *url, bool verify, struct sink sink, struct err *e)
{
	const char *quoted =
	    str_replace(ar, str_of(str_replace(ar, str_of(url), "\\", "\\\\")), "\"", "\\\"");
	struct proc_spec spec = {
		.argv = WORDS("curl", "--disable", "--silent", "--show-error", "--fail",
		    "--location", "--globoff", "--proto", "=http,https,ftp", "--config", "-"),
		.input = str_of(str_printf(ar, "url = \"%s\"\n%s",
		    str_replace(ar, str_of(quoted), " ", "%20"), verify ? "" : "insecure\n")),
		.output = &sink,
		.die_with_parent = true,
	};
	struct proc_result result;

	if (strpbrk(url, "\r\n") != NULL)
		return err_set(e, "the URL has a line break in it");
	if (proc_run(ar, &spec, &result, e) < 0)
		return -1;
	return result.status == 0 ?
	    0 :
	    err_set(e, "the download failed: %.*s", STR_ARG(str_trim(result.err)));
}
