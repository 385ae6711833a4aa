#include <string.h>

#include "base/arena.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/file_version.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/contents.h"
#include "data/low.h"
#include "data/merge.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/jinja.h"
#include "sls/compile/high.h"
#include "sls/compile/requisites.h"
#include "sls/files/grant.h"
#include "sls/files/roots.h"
#include "sls/files/seen.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/plan/content.h"
#include "sls/render/python.h"
#include "sls/render/scratch.h"
#include "sls/render/template.h"
#include "sls/sdb/sdb.h"
#include "sls/signatures/needs.h"
#include "sls/signatures/signatures.h"

/* Smaller results go along with the answer, which saves asking for them. */
#define INLINE_MAX (64 * KIB)

/* Salt gives every file's template these variables, which are None unless the state sets them. */
#define FILE_VARIABLES WORDS("user", "group", "mode", "attrs")

/* One template, ready to be rendered. */
struct template
{
	struct sls_source source;
	const struct str *text; /* NULL to read `source.file` */
	const char *engine;
	bool is_declared; /* the state names this very file, and this engine */
};

/* As in Salt, the template also sees `name`, and each argument that the function does not know. */
static void
add_file_variables(
    struct arena *ar, struct value *variables, const struct value *low, const char *url)
{
	const struct signature *signature = signature_of_low(ar, low);
	const struct value *keywords = low_keywords(ar, signature, requisites_left_out(ar, low));
	struct err ignored;
	int mode;

	for (size_t i = 0; i < keywords->len; i++)
		if (args_find(args_rows(signature), keywords->keys[i]->str.ptr) == NULL)
			dict_put(variables, keywords->keys[i], keywords->items[i]);
	if (dict_get(low, "name") != NULL)
		dict_set(variables, "name", dict_get(low, "name"));
	for (const char *const *name = FILE_VARIABLES; *name != NULL; name++)
		dict_set(variables, *name,
		    dict_get(low, *name) != NULL ? dict_get(low, *name) : value_none());
	if (args_parse_mode(ar, dict_get(variables, "mode"), &mode, &ignored) == 0)
		dict_set(variables, "mode", value_printf(ar, "%04o", (unsigned)mode));
	dict_set_text(variables, "source", url);
}

/* `url` is NULL for a text. `given` is what the agent adds; it may replace `context` as a whole. */
static struct value *
variables_of(struct arena *ar, const struct value *low, const char *url, const struct value *given,
    const char *engine)
{
	static const char *const layers[] = { "defaults", "context" };
	struct value *variables = dict_new(ar);
	struct value *context = dict_new(ar);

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
			dict_extend(context, layer);
	}
	dict_extend(variables, context);
	if (strcmp(engine, "py") == 0)
		dict_set(variables, "context", context);
	return value_copy(ar, variables);
}

/* Adds the values of those of the row's pillar keys that exist to the dict `found`. */
static void
look_up_pillar(struct sls_host *h, struct arena *ar, const struct value *low,
    const struct arg_spec *row, struct value *found)
{
	const struct value *keys = list_of(ar, roles_given(row, low));
	const struct value *delimiter =
	    roles_value(signature_of_low(ar, low), low, ROLE_KEY_DELIMITER);

	for (size_t i = 0; i < keys->len && h->facts.pillar != NULL; i++) {
		const char *key = value_show_text(ar, keys->items[i]);
		struct value *v = value_traverse(ar, h->facts.pillar, key,
		    delimiter != NULL ? value_show_text(ar, delimiter) : ":");

		if (v != NULL)
			dict_set(found, key, v);
	}
}

struct value *
content_pillar_values(struct sls_host *h, struct arena *ar, const struct value *low)
{
	struct value *found = NULL;

	for (const struct arg_spec *row = args_rows(signature_of_low(ar, low)); row->name != NULL;
	     row++) {
		if ((row->roles & ROLE_PILLAR_KEY) == 0 || roles_given(row, low) == NULL)
			continue;
		found = found != NULL ? found : dict_new(ar);
		look_up_pillar(h, ar, low, row, found);
	}
	return found;
}

struct value *
content_texts(struct sls_host *h, struct arena *ar, const struct value *low)
{
	const struct signature *signature = signature_of_low(ar, low);
	const struct arg_spec *newline_row = roles_row(signature, ROLE_FINAL_NEWLINE);
	const struct value *newline = newline_row != NULL ? dict_get(low, newline_row->name) : NULL;
	bool adds_newline = newline != NULL ? value_truthy(newline) : newline_row != NULL;
	struct value *texts = list_new(ar);
	struct err reported_by_agent;

	for (const struct arg_spec *row = args_rows(signature); row->name != NULL; row++) {
		struct value *text = roles_given(row, low);

		if ((row->roles & ROLE_TEMPLATE_TEXT) == 0 || text == NULL)
			continue;
		if ((row->roles & ROLE_PILLAR_KEY) != 0) {
			struct value *found = dict_new(ar);

			look_up_pillar(h, ar, low, row, found);
			text = contents_of_keys(ar, found);
		}
		text = contents_text(ar, text, adds_newline, &reported_by_agent);
		if (value_is(text, VALUE_STR))
			list_add(texts, text);
	}
	return texts;
}

/* Whether the file is one of the state's sources, or lies in one. */
static bool
is_source_of(struct arena *ar, const struct value *low, const struct salt_url *file)
{
	const struct value *sources = needs_sources(ar, signature_of_low(ar, low), low, false);
	struct salt_url url;
	struct err ignored;

	for (size_t i = 0; i < sources->len; i++) {
		for (size_t k = 0; k < sources->items[i]->len; k++) {
			const struct value *source = sources->items[i]->items[k];

			if (source->kind == VALUE_STR && str_starts(source->str, "salt://") &&
			    salt_url_parse(ar, source->str.ptr, low_env(ar, low), &url, &ignored) ==
				0 &&
			    strcmp(url.env, file->env) == 0 && path_within(file->path, url.path))
				return true;
		}
	}
	return false;
}

static int
template_of_url(struct sls_host *h, struct arena *ar, const struct value *low, const char *text,
    const struct value *given, struct template *template, struct err *e)
{
	const char *own_engine = roles_engine(ar, signature_of_low(ar, low), low);
	struct salt_url url;

	if (salt_url_parse(ar, text, low_env(ar, low), &url, e) < 0)
		return -1;
	if (!grant_covers(h->grants, ar, &url))
		return err_set(e, "%s is not a source of this host's", text);
	template->source = (struct sls_source){ .host = h,
		.caller = CALLER_TEMPLATE,
		.env = low_env(ar, low),
		.path = url.path,
		.file = roots_find(ar, &h->files, url.env, url.path),
		.variables = variables_of(ar, low, text, given, template->engine) };
	template->is_declared = own_engine != NULL &&strcmp(own_engine, template->engine) == 0 &&
	    is_source_of(ar, low, &url);
	if (template->source.file == NULL)
		return err_set(e, "%s does not exist in the environment '%s'", text, url.env);
	return 0;
}

/*
 * Only a text that the tree itself declares as a template is trusted. Any other may hold what the
 * host said, such as a grain, and must not become a way to read the master's files.
 */
static void
template_of_text(struct sls_host *h, struct arena *ar, const struct value *low,
    const struct value *text, const struct value *given, struct template *template)
{
	bool is_trusted = !h->grants->sealed &&
	    roles_value(signature_of_low(ar, low), low, ROLE_TEMPLATE) != NULL &&
	    list_find(content_texts(h, ar, low), text) != CONTAINER_NOT_FOUND;

	template->text = &text->str;
	template->source = (struct sls_source){
		.host = h,
		.caller = is_trusted ? CALLER_TEMPLATE : CALLER_HOST,
		.env = low_env(ar, low),
		.file = str_printf(ar, "the template of '%s'", dict_text(low, "__id__")),
		.variables =
		    variables_of(ar, low, dict_text(given, "source"), given, template->engine),
	};
}

/*
 * Takes the file at `url`, or `text` if that is NULL. `given` has the agent's own variables.
 * `template` has its engine, or none for the state's own.
 */
static int
template_of(struct sls_host *h, struct arena *ar, const struct value *low, const char *url,
    const struct value *text, const struct value *given, struct template *template, struct err *e)
{
	if (template->engine == NULL)
		template->engine = roles_engine(ar, signature_of_low(ar, low), low);
	if (template->engine == NULL || !str_among(template->engine, TEMPLATE_ENGINES))
		return err_set(e, "the template engine must be one of " TEMPLATE_ENGINES);
	if (url != NULL)
		return template_of_url(h, ar, low, url, given, template, e);
	template_of_text(h, ar, low, text, given, template);
	return 0;
}

/* The master runs code only from a file that the state names. Any other runs on the host. */
static int
render_python(struct arena *ar, const struct template *template, struct str *text, struct err *e)
{
	struct python_step step = {
		.engine = template->engine, .argline = STR(""), .input = value_str(ar, *text)
	};
	const struct value *result = template->is_declared ?
	    python_render(ar, &template->source, step, e) :
	    python_render_on_host(ar, &template->source, step, e);

	if (result == NULL)
		return -1;
	if (!value_is_string(result))
		return err_set(e, "%s: run() must return text, not %s", template->source.file,
		    value_type_name(result));
	*text = result->str;
	return 0;
}

static int
render(struct arena *ar, const struct template *template, struct str *out, struct err *e)
{
	struct jinja_output output;

	if (template->text == NULL &&
	    seen_read(template->source.host->files.seen, ar, template->source.file, out, e) < 0)
		return -1;
	/* Salt leaves a binary file as it is, so that a whole directory can be called a template.
	 */
	if (template->text == NULL && !utf8_valid(*out) && strcmp(template->engine, "py") != 0)
		return 0;
	if (template->text != NULL)
		*out = *template->text;
	if (strcmp(template->engine, "jinja") != 0)
		return render_python(ar, template, out, e);
	if (template_render(ar, &template->source, template->text, &output, e) < 0)
		return -1;
	*out = output.text;
	return 0;
}

/* The version lets an agent that sees the master's files tell the template from its destination. */
static struct value *
describe_result(struct sls_host *h, const struct template *template, struct str rendered)
{
	struct value *description = grant_text(h->grants, h->notes, rendered);

	if (template->text == NULL)
		dict_set_text(
		    description, "template_version", file_version(h->notes, template->source.file));
	return description;
}

/* The first of the sources that exists. NULL if only the host can tell which that is. */
static const char *
chosen_source(struct sls_host *h, struct arena *ar, const struct value *low, struct value *given)
{
	const struct value *sources = list_of(ar, given);
	struct salt_url url;
	struct err ignored;

	for (size_t i = 0; i < sources->len; i++) {
		const struct value *source = sources->items[i];

		if (source->kind != VALUE_STR || !str_starts(source->str, "salt://") ||
		    salt_url_parse(ar, source->str.ptr, low_env(ar, low), &url, &ignored) < 0)
			return NULL;
		if (roots_find(ar, &h->files, url.env, url.path) != NULL)
			return source->str.ptr;
	}
	return NULL;
}

/* A template that fails here is simply rendered again, and fails, at its state's turn. */
static void
attempt(struct sls_host *h, struct arena *ar, const struct value *low, struct value *prepared)
{
	const char *url =
	    chosen_source(h, ar, low, roles_value(signature_of_low(ar, low), low, ROLE_SOURCE));
	const struct value *texts = content_texts(h, ar, low);
	const struct value *text = texts->len > 0 ? texts->items[0] : NULL;
	struct template template = { 0 };
	struct str rendered;
	struct err e;

	if ((url == NULL && text == NULL) ||
	    template_of(h, ar, low, url, text, NULL, &template, &e) < 0)
		return;
	h->sdb->has_failed = false;
	int rc = render(ar, &template, &rendered, &e);

	/* Other errors wait for the state's turn, but a missing secret stops the host. */
	if (rc < 0 && h->sdb->has_failed && !h->render.attempt_abandoned)
		set_add(h->setting_errors, value_text(h->notes, e.text));
	if (rc < 0 || h->render.attempt_abandoned)
		return;
	/* A text is known by its digest, so that the agent can tell whether it means the same one.
	 */
	dict_set_text(
	    prepared, "template", url != NULL ? url : digest_of(ar, DIGEST_SHA256, text->str));
	dict_set(prepared, "rendered", describe_result(h, &template, rendered));
}

/* Python may have side effects unseen, so it is attempted only where there is no other way. */
static bool
can_attempt(const struct sls_host *h, const struct value *engine)
{
	return value_is_text(engine, "jinja") || (engine != NULL && h->detach != NULL);
}

static void
start_attempt(struct sls_host *h)
{
	h->render.attempting = true;
	h->render.attempt_abandoned = false;
	arena_take_written(h->arena);
	arena_freeze(h->arena, true);
}

/* Returns whether the template wanted to change a shared value. */
static bool
end_attempt(struct sls_host *h)
{
	arena_freeze(h->arena, false);
	h->render.attempting = false;
	return arena_take_written(h->arena);
}

struct value *
content_prepare(struct sls_host *h, const struct value *low, bool *changed_shared)
{
	const struct signature *signature = signature_of_low(h->notes, low);
	struct value *prepared = dict_new(h->notes);
	struct value *pillar = content_pillar_values(h, h->notes, low);

	if (pillar != NULL)
		dict_set(prepared, "pillar", pillar);
	if (signature->writes_source &&
	    can_attempt(h, roles_value(signature, low, ROLE_TEMPLATE))) {
		struct arena *ar = arena_new();

		start_attempt(h);
		attempt(h, ar, low, prepared);
		*changed_shared |= end_attempt(h);
		arena_free(ar);
	}
	return prepared->len > 0 ? prepared : NULL;
}

/* `e` has the render's error. A defect that every render would reach takes its place. */
static enum content_trial
judge_failure(struct arena *ar, const struct template *template, struct err *e)
{
	if (strcmp(template->engine, "jinja") != 0)
		return strstr(e->text, ": SyntaxError") != NULL ? CONTENT_DEFECTIVE :
								  CONTENT_FAILS_NOW;
	const struct value *defects = template_defects(ar, &template->source, template->text, e);

	if (defects == NULL)
		return CONTENT_DEFECTIVE;
	for (size_t i = 0; i < defects->len; i++)
		if (str_starts(str_of(e->text), defects->keys[i]->str.ptr))
			return CONTENT_DEFECTIVE;
	for (size_t i = 0; i < defects->len; i++) {
		if (value_truthy(defects->items[i])) {
			err_format(e, "%s", defects->keys[i]->str.ptr);
			return CONTENT_DEFECTIVE;
		}
	}
	return CONTENT_FAILS_NOW;
}

enum content_trial
content_try(struct sls_host *h, const struct value *low, const char *url, const struct value *text,
    struct err *e)
{
	struct scratch scratch = scratch_start(h);
	struct arena *ar = scratch.arena;
	struct value *variables = dict_new(ar);
	enum content_trial trial = CONTENT_RENDERS;
	struct template template = { 0 };
	struct str rendered;

	dict_set(variables, "accumulator", dict_new(ar));
	if (template_of(h, ar, low, url, text, variables, &template, e) < 0)
		trial = CONTENT_FAILS_NOW;
	else if (render(ar, &template, &rendered, e) < 0)
		trial = judge_failure(ar, &template, e);
	scratch_end(scratch);
	return trial;
}

struct value *
content_preview(
    struct sls_host *h, const struct value *low, struct content_preview *preview, struct err *e)
{
	struct scratch scratch = scratch_start(h);
	struct arena *ar = scratch.arena;
	struct template template = { 0 };
	struct value *result = NULL;
	struct str rendered;

	if (preview->is_attempt)
		start_attempt(h);
	if (template_of(
		h, ar, low, preview->url, preview->text, preview->variables, &template, e) == 0 &&
	    render(ar, &template, &rendered, e) == 0)
		result = value_str(h->notes, rendered);
	preview->must_wait = preview->is_attempt && (end_attempt(h) || h->render.attempt_abandoned);
	scratch_end(scratch);
	return preview->must_wait ? NULL : result;
}

struct value *
content_render(
    struct sls_host *h, const struct value *low, const struct value *request, struct err *e)
{
	const struct value *given = dict_get(request, "variables");
	const struct value *text = dict_get(request, "text");
	const char *url = dict_text(request, "url");
	struct value *answer = NULL;
	struct template template = { .engine = dict_text(request, "engine") };
	struct str rendered;

	if (url == NULL && !value_is(text, VALUE_STR))
		return err_null(e, "the agent did not say what to render");
	struct scratch scratch = scratch_start(h);
	struct arena *ar = scratch.arena;

	if (template_of(h, ar, low, url, text, given, &template, e) == 0 &&
	    render(ar, &template, &rendered, e) == 0)
		answer = describe_result(h, &template, rendered);
	bool changed_shared = scratch_end(scratch);

	if (answer == NULL)
		return NULL;
	struct value *blob = dict_get(h->grants->blobs, dict_text(answer, "digest"));

	dict_set_bool(answer, "changed_shared", changed_shared);
	if (blob->kind == VALUE_BYTES && blob->str.len <= INLINE_MAX)
		dict_set(answer, "contents", blob);
	return answer;
}
