#include <string.h>

#include "base/arena.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/contents.h"
#include "data/derived_secret.h"
#include "data/diff.h"
#include "data/formats/serializer.h"
#include "data/low.h"
#include "data/merge.h"
#include "data/path_choice.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/requisites.h"
#include "sls/files/grant.h"
#include "sls/files/roots.h"
#include "sls/host/host.h"
#include "sls/plan/content.h"
#include "sls/signatures/needs.h"
#include "sls/signatures/signatures.h"
#include "sls/snapshot/files.h"

/* With one of these, only the host can tell whether a state runs. */
#define CONDITIONS WORDS("onlyif", "unless", "creates", "onchanges", "onchanges_any", "onfail")
#define NOT_SALT "its source is not a salt:// URL"

/* The work on one state. */
struct collector {
	const struct snapshot_reader *reader;
	struct sls_host *host;
	struct arena *arena;
	const struct value *low;
	const struct signature *signature;
	const char *name;
	const char *engine; /* NULL unless its sources are templates */
	struct value *files;
};

bool
snapshot_contents_are_hidden(const struct value *low)
{
	for (const char *const *name = WORDS("show_changes", "show_diff"); *name != NULL; name++)
		if (dict_get(low, *name) != NULL && !value_truthy(dict_get(low, *name)))
			return true;
	return low_hides_result(low);
}

struct value *
snapshot_file_identity(struct arena *ar, const struct value *file)
{
	struct value *identity = list_new(ar);

	for (const char *const *key = WORDS("digest", "link", "is_executable"); *key != NULL; key++)
		list_add(
		    identity, dict_get(file, *key) != NULL ? dict_get(file, *key) : value_none());
	list_add(identity, value_bool(dict_get(file, "error") != NULL));
	return identity;
}

int
snapshot_file_read(struct arena *ar, const struct value *file, struct str *text, struct err *e)
{
	if (dict_int(file, "size", 0) > DIFF_INPUT_MAX)
		return 0;
	if (dict_text(file, "path") != NULL)
		return roots_read(ar, dict_text(file, "path"), text, e) < 0 ? -1 : 1;
	if (dict_get(file, "text") == NULL)
		return 0;
	*text = dict_get(file, "text")->str;
	return 1;
}

static void
set_text(struct arena *ar, struct value *file, struct value *text)
{
	dict_take(file, "path");
	dict_set(file, "text", text);
	dict_set_int(file, "size", (int64_t)text->str.len);
	dict_set_text(file, "digest", digest_of(ar, DIGEST_SHA256, text->str));
}

/* `description` is a grant's. */
static void
set_path(struct sls_host *h, struct value *file, const struct value *description)
{
	const char *digest = dict_text(description, "digest");
	struct value *blob = digest != NULL ? dict_get(h->grants->blobs, digest) : NULL;

	if (blob == NULL)
		return;
	dict_set_text(file, "digest", digest);
	dict_set_int(file, "size", dict_int(description, "size", 0));
	dict_set(file, blob->kind == VALUE_STR ? "path" : "text", blob);
}

static void
set_failure(struct sls_host *h, struct value *file, const struct err *e)
{
	dict_set_text(file, sls_is_unknown(h, str_of(e->text)) ? "unknown" : "error", e->text);
}

struct value *
snapshot_plain_files(struct sls_host *h, const struct value *paths)
{
	struct value *files = dict_new_ordered(h->notes);
	struct err e;

	for (size_t i = 0; i < paths->len; i++) {
		struct value *file = dict_ensure(files, paths->keys[i]->str.ptr, VALUE_DICT);
		const struct value *found =
		    grant_file(h->grants, h->notes, paths->items[i]->str.ptr, &e);

		if (found == NULL)
			set_failure(h, file, &e);
		set_path(h, file, found);
	}
	return files;
}

struct snapshot_reader
snapshot_reader_new(struct sls_host *h, const struct lows *lows, bool is_attempt)
{
	struct snapshot_reader reader = { h, is_attempt, dict_new(h->notes), NULL };

	for (size_t i = 0; i < lows->len; i++) {
		struct value *low = lows->items[i].data;
		const char *file = dict_text(low, "filename");

		if (file != NULL && strcmp(low_function(h->notes, low), "file.accumulated") == 0)
			list_add(dict_ensure(reader.accumulated, file, VALUE_LIST), low);
	}
	return reader;
}

/* Returns false if only a run can tell what the accumulators hold. */
static bool
add_accumulator(const struct collector *c, const char *path, struct value *variables)
{
	const struct value *states = list_of(c->arena, dict_get(c->reader->accumulated, path));

	for (size_t i = 0; i < states->len; i++) {
		const struct value *low = states->items[i];
		const struct value *items = list_of(c->arena, dict_get(low, "text"));
		struct value *lines = dict_ensure(dict_ensure(variables, "accumulator", VALUE_DICT),
		    value_show_text(c->arena, dict_get(low, "name")), VALUE_LIST);

		for (const char *const *name = CONDITIONS; *name != NULL; name++)
			if (dict_get(low, *name) != NULL)
				return false;
		if (slot_is_within(low))
			return false;
		for (size_t k = 0; k < items->len; k++)
			if (list_find(lines, items->items[k]) == CONTAINER_NOT_FOUND)
				list_add(lines, items->items[k]);
	}
	return true;
}

/* Replaces a template by its result. `url` is NULL for a text; `path` is that on the host. */
static void
render(const struct collector *c, struct value *file, const char *url, const char *path)
{
	struct value *variables = dict_new(c->arena);
	struct content_preview preview = { .url = url,
		.text = dict_get(file, "text"),
		.variables = variables,
		.is_attempt = c->reader->is_attempt };
	struct err e;
	int mode;

	if (slot_is_within(c->low) || !add_accumulator(c, path, variables)) {
		dict_set_text(file, "unknown", "its variables are worked out during the run");
		return;
	}
	/* file.recurse gives each template these. */
	if (strcmp(path, c->name) != 0)
		dict_set_text(variables, "name", path);
	if (strcmp(path, c->name) != 0 && value_given(dict_get(c->low, "file_mode")) &&
	    args_parse_mode(c->arena, dict_get(c->low, "file_mode"), &mode, &e) == 0)
		dict_set(variables, "mode", value_printf(c->arena, "%04o", (unsigned)mode));
	struct value *text = content_preview(c->host, c->low, &preview, &e);

	if (text != NULL) {
		set_text(c->arena, file, text);
		dict_set_bool(file, "is_rendered", true);
	} else if (preview.must_wait) {
		dict_set_text(file, "unknown", "its template is rendered at its state's turn");
	} else {
		set_failure(c->host, file, &e);
	}
}

/* NULL if the file is not wanted, or an earlier source has given it. */
static struct value *
add_file(const struct collector *c, const char *label, bool is_written)
{
	const char *only = c->reader->only;

	if (dict_get(c->files, label) != NULL ||
	    (only != NULL && (!is_written || strcmp(path_normalize(c->arena, label), only) != 0)))
		return NULL;
	struct value *file = dict_ensure(c->files, label, VALUE_DICT);

	if (is_written)
		dict_set_bool(file, "is_written", true);
	return file;
}

static void
add_problem(const struct collector *c, const char *label, const char *kind, const char *why)
{
	struct value *file = add_file(c, label, strcmp(label, c->name) == 0);

	if (file != NULL)
		dict_set_text(file, kind, why);
}

/* `path` is NULL if the state only reads the source. */
static void
add_found(const struct collector *c, const char *url, const struct value *description,
    const char *path, bool is_template)
{
	struct value *file = add_file(c, path != NULL ? path : url, path != NULL);

	if (file == NULL)
		return;
	if (value_truthy(dict_get(c->low, "keep_symlinks")) &&
	    dict_get(description, "link") != NULL)
		dict_set(file, "link", dict_get(description, "link"));
	else if (dict_get(description, "error") != NULL)
		dict_set(file, "error", dict_get(description, "error"));
	/* Of a mode, git keeps only this. */
	if (value_is_text(dict_get(c->low, "mode"), "keep") ||
	    value_is_text(dict_get(c->low, "file_mode"), "keep"))
		dict_set_bool(
		    file, "is_executable", (dict_int(description, "mode", 0) & 0100) != 0);
	set_path(c->host, file, description);
	if (is_template && dict_get(file, "digest") != NULL && dict_get(file, "link") == NULL)
		render(c, file, url, path != NULL ? path : c->name);
}

static int
add_directory(const struct collector *c, const char *text, bool is_template, struct err *e)
{
	struct arena *ar = c->arena;
	const char *env = low_env(ar, c->low);
	const struct value *listing = grant_list(c->host->grants, ar, text, env, ROOTS_NO_LIMIT, e);
	bool is_copied = strcmp(low_function(ar, c->low), "file.recurse") == 0;
	struct path_choice choice = { list_of(ar, dict_get(c->low, "include_pat")),
		list_of(ar, dict_get(c->low, "exclude_pat")), dict_int(c->low, "maxdepth", -1) };
	struct salt_url top;

	if (listing == NULL || salt_url_parse(ar, text, env, &top, e) < 0)
		return -1;
	for (size_t i = 0; i < listing->len; i++) {
		const char *below = listing->keys[i]->str.ptr;
		const struct value *entry = listing->items[i];
		int is_taken = is_copied ? path_choice_takes(choice, below, e) : 1;

		if (is_taken < 0)
			return -1;
		if (is_taken == 0 ||
		    (value_is_text(dict_get(entry, "kind"), "dir") &&
			(dict_get(entry, "link") == NULL ||
			    !value_truthy(dict_get(c->low, "keep_symlinks")))))
			continue;
		add_found(c,
		    str_printf(ar, "salt://%s?saltenv=%s",
			path_normalize(ar, path_join(ar, top.path, below)), top.env),
		    entry, is_copied ? path_join(ar, path_trim(ar, c->name), below) : NULL,
		    is_template);
	}
	return 0;
}

/* Returns whether there is anything at the URL. */
static bool
add_url(const struct collector *c, const char *url, const char *path, bool is_template)
{
	struct err e;
	const struct value *found =
	    grant_describe(c->host->grants, c->arena, url, low_env(c->arena, c->low), &e);

	if (value_is_text(dict_get(found, "kind"), "file"))
		add_found(c, url, found, path, is_template);
	else if (found == NULL ||
	    (value_given(found) && add_directory(c, url, is_template, &e) < 0))
		add_problem(c, path != NULL ? path : url, "error", e.text);
	return found == NULL || value_given(found);
}

static void
add_alternatives(const struct collector *c, const struct value *sources)
{
	const char *path = c->signature->writes_source ? c->name : NULL;
	bool merges = roles_value(c->signature, c->low, ROLE_MERGES_SOURCES) != NULL;
	bool may_exist = false;

	for (size_t i = 0; i < sources->len; i++) {
		const struct value *source = sources->items[i];

		if (source->kind == VALUE_DICT && source->len == 1)
			source = source->keys[0];
		if (source->kind != VALUE_STR || !str_starts(source->str, "salt://")) {
			/* Nothing in the tree changes a plain copy, but for its arguments. */
			if (c->engine != NULL || c->reader->only != NULL)
				add_problem(c, c->name, "unknown", NOT_SALT);
			path = NULL;
			may_exist = true;
		} else if (add_url(c, source->str.ptr, path, c->engine != NULL)) {
			may_exist = true;
			if (!merges)
				return;
		}
	}
	if (!may_exist)
		add_problem(c, c->name, "error",
		    str_printf(
			c->arena, "there is no %s", value_join(c->arena, sources, ", ").ptr));
}

/* Any other salt:// URL among the arguments, such as a file of hashes or one that Python reads. */
static void
add_mentioned(const struct collector *c, const struct value *v)
{
	if (v->kind == VALUE_STR && str_starts(v->str, "salt://"))
		add_url(c, v->str.ptr, NULL, false);
	if (!value_is_container(v) || !value_descend(v))
		return;
	for (size_t i = 0; i < v->len; i++)
		add_mentioned(c, v->items[i]);
	value_ascend();
}

/* The values of the keys in an argument, from the pillar or else the grains. */
static struct value *
look_up(const struct collector *c, const char *argument, bool in_pillar, struct err *e)
{
	const struct value *keys = list_of(c->arena, dict_get(c->low, argument));
	const char *delimiter = dict_text(c->low, "contents_delimiter");
	struct value *parts = list_new(c->arena);

	for (size_t i = 0; i < keys->len; i++) {
		const char *key = value_show_text(c->arena, keys->items[i]);
		struct value *all =
		    in_pillar ? sls_pillar(c->host, e) : sls_grains(c->host, key, e);

		if (all == NULL)
			return NULL;
		struct value *part =
		    value_traverse(c->arena, all, key, delimiter != NULL ? delimiter : ":");

		if (part == NULL)
			return err_null(e, "the %s '%s' does not exist",
			    in_pillar ? "pillar key" : "grain", key);
		list_add(parts, part);
	}
	return contents_of_keys(c->arena, parts);
}

/* What file.managed takes in place of a source. None if it has none. */
static struct value *
given_contents(const struct collector *c, struct err *e)
{
	const struct value *newline = dict_get(c->low, "contents_newline");
	struct value *contents = dict_get(c->low, "contents");

	if (value_truthy(dict_get(c->low, "contents_pillar")))
		contents = look_up(c, "contents_pillar", true, e);
	else if (value_truthy(dict_get(c->low, "contents_grains")))
		contents = look_up(c, "contents_grains", false, e);
	else if (contents == NULL)
		return value_none();
	if (!value_given(contents))
		return contents;
	return contents_text(c->arena, contents, newline == NULL || value_truthy(newline), e);
}

/* What file.serialize writes. */
static struct value *
serialized(const struct collector *c, struct err *e)
{
	struct arena *ar = c->arena;
	const struct value *named =
	    roles_given(args_find(args_rows(c->signature), "serializer"), c->low);
	const char *format = named != NULL ? str_ascii_lower(ar, value_show(ar, named)) : "yaml";
	struct value *data = dict_get(c->low, "dataset");
	struct value *options =
	    serializer_file_options(ar, format, value_given(dict_get(c->low, "encoding")),
		list_of(ar, dict_get(c->low, "serializer_opts")), e);

	if (options == NULL ||
	    (value_given(dict_get(c->low, "dataset_pillar")) &&
		(data = look_up(c, "dataset_pillar", true, e)) == NULL))
		return NULL;
	if (!value_given(data))
		return err_null(e, "one of dataset and dataset_pillar must be given");
	struct value *text = serializer_write(ar, format, data, options, e);

	if (text == NULL)
		return NULL;
	/* A format may fold a long secret over several lines. */
	derived_secrets_note(0, text,
	    (struct call_inputs){ .positional = list_of(ar, data), .keywords = dict_new(ar) });
	return value_printf(ar, "%s\n", text->str.ptr);
}

/* Returns whether the state writes a file from its own arguments. */
static bool
add_own_text(const struct collector *c)
{
	bool serializes = strcmp(low_function(c->arena, c->low), "file.serialize") == 0 &&
	    !value_truthy(dict_get(c->low, "merge_if_exists"));
	const struct value *given = dict_get(c->low, serializes ? "dataset" : "contents");
	struct err e;

	if (!serializes && !c->signature->writes_source)
		return false;
	struct value *text = serializes ? serialized(c, &e) : given_contents(c, &e);
	struct value *file = value_is(text, VALUE_NONE) ? NULL : add_file(c, c->name, true);

	if (file == NULL)
		return true;
	if (text == NULL) {
		set_failure(c->host, file, &e);
		return true;
	}
	set_text(c->arena, file, value_copy(c->arena, text));
	if (c->engine != NULL && text->kind == VALUE_STR)
		render(c, file, NULL, c->name);
	else if (given != NULL && slot_is_within(given))
		dict_set_text(file, "unknown", "its contents are worked out during the run");
	return true;
}

/* The texts and pillar values that a state uses in some other way than as a whole file. */
static void
add_parts(const struct collector *c)
{
	const struct value *texts =
	    c->engine != NULL ? content_texts(c->host, c->arena, c->low) : list_new(c->arena);
	const struct value *pillar = content_pillar_values(c->host, c->arena, c->low);
	struct value *file;

	for (size_t i = 0; i < texts->len; i++) {
		if ((file = add_file(c, str_printf(c->arena, "text %zu", i + 1), false)) == NULL)
			continue;
		set_text(c->arena, file, texts->items[i]);
		render(c, file, NULL, c->name);
	}
	if (pillar != NULL && (file = add_file(c, "pillar", false)) != NULL)
		dict_set_text(file, "digest",
		    digest_of(c->arena, DIGEST_SHA256, str_of(value_repr(c->arena, pillar))));
}

struct value *
snapshot_files(const struct snapshot_reader *reader, const struct value *low)
{
	struct arena *ar = reader->host->notes;
	const struct signature *signature = signature_of_low(ar, low);
	const char *engine = roles_engine(ar, signature, low);
	struct collector c = { reader, reader->host, ar, low, signature,
		value_show_text(ar, dict_get(low, "name")),
		engine != NULL && str_among(engine, TEMPLATE_ENGINES) ? engine : NULL,
		dict_new_ordered(ar) };
	const struct value *sources = needs_sources(ar, signature, low, false);
	unsigned covered =
	    ROLE_SOURCE | ROLE_EACH_SOURCE | ROLE_DEFAULT_SOURCE | ROLE_TEMPLATE_DATA;

	for (size_t i = 0; i < sources->len; i++)
		add_alternatives(&c, sources->items[i]);
	if (!add_own_text(&c))
		add_parts(&c);
	for (size_t i = 0; i < low->len; i++) {
		const char *name = value_show_text(ar, low->keys[i]);
		const struct arg_spec *row = args_find(args_rows(signature), name);

		if ((row == NULL || (row->roles & covered) == 0) &&
		    !str_among(name, "__id__ " REQUISITES_FORWARD " " REQUISITES_REVERSED))
			add_mentioned(&c, low->items[i]);
	}
	return c.files;
}
