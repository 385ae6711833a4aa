#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/host/host.h"
#include "sls/host/python.h"
#include "sls/host/render_state.h"
#include "sls/python/tree.h"
#include "sls/render/python.h"
#include "sls/render/template.h"

static const struct python_tree *
tree_of(const struct sls_source *source)
{
	return sls_python(source->host, source->caller == CALLER_PILLAR ? NULL : source->env);
}

bool
python_may_be_own(
    const struct sls_source *source, const char *kind, const char *name, bool is_known)
{
	const struct python_tree *tree = tree_of(source);

	if (tree->sources->len == 0)
		return false;
	const struct value *files = python_tree_list(tree, kind);

	return is_known ? list_has_text(files, str_printf(tree->arena, "%s.py", name)) :
			  files->len > 0;
}

struct value *
python_on_master(struct arena *ar, const struct sls_source *source, const char *what,
    struct value *keywords, struct err *e)
{
	struct sls_host *h = source->host;
	struct sls_render_state outer = h->render;
	size_t unknowns = h->facts.unknowns->len;

	if (h->render.depth >= RENDER_DEPTH_MAX)
		return err_null(e, "renders are nested more than %d deep", RENDER_DEPTH_MAX);
	/* Python may have effects of its own, so it is attempted only if it has no later chance. */
	if (h->detach == NULL && sls_host_allow_effect(h, e) < 0)
		return NULL;
	tree_of(source);
	h->render.depth++;
	h->render.python_source = source;
	h->render.python_attempting = h->render.attempting;
	h->render.attempting = false;
	struct value *answer = sls_python_request(h, &h->master_agent, ar, what, keywords, e);

	h->render.depth--;
	h->render.python_source = outer.python_source;
	h->render.python_attempting = outer.python_attempting;
	h->render.attempting = outer.attempting;
	/* Python can catch the error, and go on with a guess. */
	return sls_check_unknowns(h, unknowns, e) == 0 ? answer : NULL;
}

static struct value *
describe(struct arena *ar, const struct sls_source *source, struct python_step step)
{
	struct value *keywords = dict_new(ar);
	struct value *variables = dict_ensure(keywords, "variables", VALUE_DICT);

	/* Of these, only mako has the variables such as `slspath`. */
	if (source->sls != NULL && !step.is_own && str_among(step.engine, "mako"))
		template_add_sls_variables(ar, variables, source);
	dict_extend(variables, source->variables);
	dict_set_text(keywords, "engine", step.engine);
	dict_set(keywords, "data", step.input);
	dict_set_text(keywords, "path", source->file);
	dict_set_text(keywords, "name", source->path);
	dict_set_text(keywords, "env", source->env);
	dict_set_text(keywords, "sls", source->sls);
	return keywords;
}

static struct value *
located_key(struct arena *ar, struct value *key, const struct origin *origin)
{
	if (key->kind != VALUE_STR)
		return key;
	key = value_str(ar, key->str);
	key->origin = origin;
	return key;
}

/* A copy whose keys, at any depth, say that they were written at `origin`. */
static struct value *
with_origin(struct arena *ar, struct value *v, const struct origin *origin)
{
	if ((v->kind != VALUE_DICT && v->kind != VALUE_LIST) || !value_descend(v))
		return v;
	struct value *copy = container_new(ar, v->kind);

	copy->flavor = v->flavor;
	for (size_t i = 0; i < v->len; i++)
		if (v->kind == VALUE_DICT)
			dict_put(copy, located_key(ar, v->keys[i], origin),
			    with_origin(ar, v->items[i], origin));
		else
			list_add(copy, with_origin(ar, v->items[i], origin));
	value_ascend();
	return copy;
}

/* So that an error in a state names the line that Python has reported, or that of its input. */
static struct value *
locate(struct arena *ar, const struct sls_source *source, const struct value *input,
    const struct value *answer)
{
	const struct value *data = dict_get(answer, "result");
	const char *file = str_dup(ar, str_of(source->file));
	struct value *located = dict_new(ar);

	located->flavor = data->flavor;
	for (size_t i = 0; i < data->len; i++) {
		const struct value *line = dict_find(dict_get(answer, "lines"), data->keys[i]);
		size_t before = dict_index(input, data->keys[i]);
		struct origin *origin = ARENA_NEW(ar, struct origin);

		*origin =
		    (struct origin){ file, value_is(line, VALUE_INT) ? (size_t)line->integer : 1 };
		if (before != CONTAINER_NOT_FOUND && input->keys[before]->origin != NULL)
			*origin = *input->keys[before]->origin;
		dict_put(located, located_key(ar, data->keys[i], origin),
		    with_origin(ar, data->items[i], origin));
	}
	return located;
}

/* An error of the interpreter's, such as a crash, does not say which file it was about. */
static struct value *
result_of(const struct sls_source *source, struct python_step step, const struct value *answer,
    struct err *e)
{
	if (answer == NULL && !str_starts(str_of(e->text), source->file))
		err_prepend(e, "%s: the renderer '%s'", source->file, step.engine);
	if (answer != NULL && dict_get(answer, "result") == NULL)
		return err_null(e, "Python's answer holds no result");
	return dict_get(answer, "result");
}

struct value *
python_render(
    struct arena *ar, const struct sls_source *source, struct python_step step, struct err *e)
{
	struct value *keywords = describe(ar, source, step);

	dict_set_bool(keywords, "is_own", step.is_own);
	dict_set(keywords, "argline", value_str(ar, step.argline));
	const struct value *answer =
	    python_on_master(ar, source, "master.renderers.render", keywords, e);
	struct value *result = result_of(source, step, answer, e);

	if (value_is(result, VALUE_DICT))
		result = locate(ar, source, step.input, answer);
	return result != NULL && value_check_walk(e) == 0 ? result : NULL;
}

struct value *
python_render_on_host(
    struct arena *ar, const struct sls_source *source, struct python_step step, struct err *e)
{
	struct sls_host *h = source->host;

	return result_of(source, step,
	    sls_python_request(h, &h->agent, ar, "template.render", describe(ar, source, step), e),
	    e);
}
