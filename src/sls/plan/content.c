#include <string.h>

#include "base/arena.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/contents.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/jinja.h"
#include "sls/compile/high.h"
#include "sls/compile/requisites.h"
#include "sls/files/grant.h"
#include "sls/files/roots.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/plan/content.h"
#include "sls/render/template.h"

/* Smaller results go along with the answer, which saves asking for them. */
#define INLINE_MAX (64 * KIB)

/* What file.managed and file.recurse take for themselves. Salt hands any other argument on. */
static const char own_arguments[] =
    "source source_hash source_hash_name keep_source user group mode attrs template makedirs "
    "dir_mode context replace defaults backup show_changes create contents tmp_dir tmp_ext "
    "contents_pillar contents_grains contents_newline contents_delimiter encoding "
    "encoding_errors allow_empty follow_symlinks check_cmd skip_verify selinux win_owner "
    "win_perms win_deny_perms win_inheritance win_perms_reset verify_ssl use_etag clean "
    "file_mode sym_mode include_empty include_pat exclude_pat maxdepth keep_symlinks "
    "force_symlinks state fun order failhard onlyif unless creates retry parallel runas "
    "umask stop_grace saltenv fire_event reload_modules reload_grains "
    "reload_pillar " REQUISITES_FORWARD " " REQUISITES_REVERSED;

const char *
content_env(struct arena *ar, const struct value *low)
{
	const struct value *env = dict_get(low, "saltenv");

	return value_show_text(ar, value_given(env) ? env : dict_get(low, "__env__"));
}

static void
add_file_variables(
    struct arena *ar, struct value *variables, const struct value *low, const char *url)
{
	static const char *const names[] = { "user", "group", "mode", "attrs" };
	struct err ignored;
	int mode;

	for (size_t i = 0; i < low->len; i++)
		if (high_is_module(low->keys[i]) &&
		    !str_among(low->keys[i]->str.ptr, own_arguments))
			dict_put(variables, low->keys[i], low->items[i]);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		dict_set(variables, names[i],
		    dict_get(low, names[i]) != NULL ? dict_get(low, names[i]) : value_none());
	if (args_parse_mode(ar, dict_get(variables, "mode"), &mode, &ignored) == 0)
		dict_set(variables, "mode", value_printf(ar, "%04o", (unsigned)mode));
	dict_set_text(variables, "source", url);
}

/* `url` is NULL for a text. `given` is what the agent adds; it may replace `context` as a whole. */
static struct value *
variables_of(struct arena *ar, const struct value *low, const char *url, const struct value *given)
{
	static const char *const layers[] = { "defaults", "context" };
	struct value *variables = dict_new(ar);

	if (url != NULL)
		add_file_variables(ar, variables, low, url);
	for (size_t i = 0; value_is(given, VALUE_DICT) && i < given->len; i++)
		if (given->keys[i]->kind == VALUE_STR &&
		    !str_among(given->keys[i]->str.ptr, "defaults context salt grains pillar opts"))
			dict_put(variables, given->keys[i], given->items[i]);
	for (size_t i = 0; i < COUNT_OF(layers); i++) {
		const struct value *layer =
		    dict_get(dict_get(given, layers[i]) != NULL ? given : low, layers[i]);

		if (value_is(layer, VALUE_DICT))
			dict_extend(variables, layer);
	}
	return value_copy(ar, variables);
}

static struct value *
pillar_contents(struct sls_host *h, struct arena *ar, const struct value *low)
{
	const struct value *keys = list_of(ar, dict_get(low, "contents_pillar"));
	const char *delimiter = dict_text(low, "contents_delimiter");
	struct value *found = dict_new(ar);

	for (size_t i = 0; i < keys->len && h->facts.pillar != NULL; i++) {
		const char *key = value_show_text(ar, keys->items[i]);
		struct value *v =
		    value_traverse(ar, h->facts.pillar, key, delimiter != NULL ? delimiter : ":");

		if (v != NULL)
			dict_set(found, key, v);
	}
	return found;
}

/* What the state's `contents` or `contents_pillar` stands for, or NULL. */
static const struct value *
own_contents(struct sls_host *h, struct arena *ar, const struct value *low)
{
	const struct value *newline = dict_get(low, "contents_newline");
	const struct value *from_pillar = pillar_contents(h, ar, low);
	struct value *contents = dict_get(low, "contents");
	struct err ignored;

	if (!value_given(contents))
		contents = contents_of_keys(ar, from_pillar);
	return contents_text(ar, contents, newline == NULL || value_truthy(newline), &ignored);
}

/*
 * Whether the text is the tree's own template. Any other argument may hold what the host
 * said, such as a grain, and must not become a way to have that rendered.
 */
static bool
is_own_text(struct sls_host *h, struct arena *ar, const struct value *low, const struct value *text)
{
	if (!value_truthy(dict_get(low, "template")))
		return false;
	if (value_is_text(dict_get(low, "state"), "cmd"))
		return value_equal(dict_get(low, "name"), text) ||
		    value_equal(dict_get(low, "cwd"), text);
	return value_equal(own_contents(h, ar, low), text);
}

static int
render_url(struct sls_host *h, struct arena *ar, const struct value *low, const char *text,
    const struct value *given, struct str *out, struct err *e)
{
	struct sls_source source = {
		.host = h, .caller = CALLER_TEMPLATE, .env = content_env(ar, low)
	};
	struct jinja_output output;
	struct salt_url url;

	if (salt_url_parse(ar, text, source.env, &url, e) < 0)
		return -1;
	if (!grant_covers(h->grants, ar, &url))
		return err_set(e, "%s is not a source of this host's", text);
	source.path = url.path;
	source.file = roots_find(ar, &h->files, url.env, url.path);
	source.variables = variables_of(ar, low, text, given);
	if (source.file == NULL)
		return err_set(e, "%s does not exist in the environment '%s'", text, url.env);
	if (fs_read(ar, source.file, out, e) < 0)
		return -1;
	/*
	 * Salt leaves a binary file as it is, so that a whole directory can be called a template.
	 */
	if (!utf8_valid(*out))
		return 0;
	if (template_render(ar, &source, NULL, &output, e) < 0)
		return -1;
	*out = output.text;
	return 0;
}

static int
render_text(struct sls_host *h, struct arena *ar, const struct value *low, const struct value *text,
    const struct value *given, struct str *out, struct err *e)
{
	struct sls_source source = {
		.host = h,
		.caller = is_own_text(h, ar, low, text) ? CALLER_TEMPLATE : CALLER_HOST,
		.env = content_env(ar, low),
		.file = str_printf(ar, "the template of '%s'", dict_text(low, "__id__")),
		.variables = variables_of(ar, low, dict_text(given, "source"), given),
	};
	struct jinja_output output;

	if (template_render(ar, &source, &text->str, &output, e) < 0)
		return -1;
	*out = output.text;
	return 0;
}

static const char *
chosen_source(struct sls_host *h, struct arena *ar, const struct value *low)
{
	const struct value *sources = list_of(ar, dict_get(low, "source"));
	struct salt_url url;
	struct err ignored;

	for (size_t i = 0; i < sources->len && sources->items[i]->kind == VALUE_STR; i++) {
		const char *text = sources->items[i]->str.ptr;

		if (salt_url_parse(ar, text, content_env(ar, low), &url, &ignored) == 0 &&
		    roots_find(ar, &h->files, url.env, url.path) != NULL)
			return text;
	}
	return NULL;
}

/* A template that fails here is simply rendered again, and fails, at its state's turn. */
static void
attempt(struct sls_host *h, struct arena *ar, const struct value *low, struct value *prepared)
{
	const char *url = chosen_source(h, ar, low);
	const struct value *text = url == NULL ? own_contents(h, ar, low) : NULL;
	struct str rendered;
	struct err e;

	if (url == NULL && (!value_is(text, VALUE_STR) || text->str.len == 0))
		return;
	int rc = url != NULL ? render_url(h, ar, low, url, NULL, &rendered, &e) :
			       render_text(h, ar, low, text, NULL, &rendered, &e);
	if (rc < 0 || h->render.attempt_abandoned)
		return;
	/*
	 * A text is known by its digest, so that the agent can tell whether it means the same one.
	 */
	dict_set_text(
	    prepared, "template", url != NULL ? url : digest_of(ar, DIGEST_SHA256, text->str));
	dict_set(prepared, "rendered", grant_text(h->grants, h->notes, rendered));
}

struct value *
content_prepare(struct sls_host *h, const struct value *low, bool *changed_shared)
{
	struct value *prepared = dict_new(h->notes);

	if (!value_is_text(dict_get(low, "state"), "file") ||
	    !value_is_text(dict_get(low, "fun"), "managed"))
		return NULL;
	if (value_given(dict_get(low, "contents_pillar")))
		dict_set(prepared, "pillar", pillar_contents(h, h->notes, low));
	if (value_is_text(dict_get(low, "template"), "jinja")) {
		struct arena *ar = arena_new();

		h->render.attempting = true;
		h->render.attempt_abandoned = false;
		arena_take_written(h->arena);
		arena_freeze(h->arena, true);
		attempt(h, ar, low, prepared);
		arena_freeze(h->arena, false);
		*changed_shared |= arena_take_written(h->arena);
		h->render.attempting = false;
		arena_free(ar);
	}
	return prepared->len > 0 ? prepared : NULL;
}

struct value *
content_render(
    struct sls_host *h, const struct value *low, const struct value *request, struct err *e)
{
	const struct value *given = dict_get(request, "variables");
	const struct value *text = dict_get(request, "text");
	const char *url = dict_text(request, "url");
	struct value *answer = NULL;
	struct str rendered;

	if (url == NULL && !value_is(text, VALUE_STR))
		return err_null(e, "the agent did not say what to render");
	struct arena *ar = arena_new();
	bool changed_before = arena_take_written(h->arena);
	int rc = url != NULL ? render_url(h, ar, low, url, given, &rendered, e) :
			       render_text(h, ar, low, text, given, &rendered, e);
	bool changed_shared = arena_take_written(h->arena);

	/* This render may be nested in another, which must not miss a change. */
	if (changed_before || changed_shared)
		arena_may_write(h->arena);
	if (rc == 0) {
		answer = grant_text(h->grants, h->notes, rendered);
		dict_set_bool(answer, "changed_shared", changed_shared);
		if (rendered.len <= INLINE_MAX &&
		    dict_get(h->grants->blobs, dict_text(answer, "digest"))->kind == VALUE_BYTES)
			dict_set(answer, "contents",
			    dict_get(h->grants->blobs, dict_text(answer, "digest")));
	}
	/* The shared values may now hold some of this render's. */
	if (changed_shared)
		arena_adopt(h->arena, ar);
	else
		arena_free(ar);
	return answer;
}
