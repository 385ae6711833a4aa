#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/host/facts.h"
#include "sls/host/host.h"

void *
sls_unknown(struct sls_host *h, const char *what, struct err *e)
{
	err_format(e, "%s is known only to the host", what);
	list_add_text(h->facts.unknowns, e->text);
	return NULL;
}

int
sls_check_unknowns(const struct sls_host *h, size_t before, struct err *e)
{
	if (!h->facts.must_not_guess || h->facts.unknowns->len <= before)
		return 0;
	return err_set(e, "%s", h->facts.unknowns->items[before]->str.ptr);
}

bool
sls_is_unknown(const struct sls_host *h, struct str error)
{
	for (size_t i = h->facts.unknowns->len; i-- > 0;)
		if (str_find(error, h->facts.unknowns->items[i]->str) != STR_NOT_FOUND)
			return true;
	return false;
}

static void
override_grains(struct sls_host *h)
{
	dict_extend(h->facts.grains, h->facts.configured_grains);
	/* A host does not get to say who it is. */
	dict_set_text(h->facts.grains, "id", h->id);
}

int
sls_host_set_grains(struct sls_host *h, struct value *hello, struct err *e)
{
	struct value *grains = dict_get(hello, "grains");
	struct value *slow = dict_get(hello, "slow_grains");

	if (!value_is(grains, VALUE_DICT) || !value_is(slow, VALUE_LIST))
		return err_set(e, "the agent sent no grains");
	const char *error = dict_text(hello, "grains_error");

	h->facts.grains_error = error != NULL ? str_printf(h->notes, "%.1000s", error) : NULL;
	/* A pillar that was compiled from the configured grains alone is out of date. */
	if (!h->facts.greeted)
		h->facts.pillar = NULL;
	h->facts.greeted = true;
	h->facts.has_program_grains = false;
	h->facts.has_grains_about_python = false;
	h->facts.grain_files_error = NULL;
	h->facts.slow_grains = value_copy(h->notes, slow);
	merge_mirror(h->notes, h->facts.reported_grains, grains);
	merge_mirror(h->arena, h->facts.grains, grains);
	override_grains(h);
	return 0;
}

void
sls_host_add_grains(struct sls_host *h, const struct value *grains)
{
	for (size_t i = 0; i < grains->len; i++)
		dict_put(h->facts.reported_grains, value_copy(h->notes, grains->keys[i]),
		    value_copy(h->notes, grains->items[i]));
	dict_extend(h->facts.grains, grains);
	override_grains(h);
}

static bool
is_reached_by(const struct value *name, const char *path)
{
	if (path == NULL || *path == '*')
		return true;
	if (!str_starts(str_of(path), name->str.ptr))
		return false;
	return !isalnum((unsigned char)path[name->str.len]) && path[name->str.len] != '_';
}

static void *
unknown_grain(struct sls_host *h, const char *path, struct err *e)
{
	if (path == NULL || *path == '*')
		return sls_unknown(h, "the whole of the grains", e);
	return sls_unknown(
	    h, str_printf(h->notes, "the grain '%.*s'", (int)strcspn(path, ":"), path), e);
}

static struct value *
configured_grains_for(struct sls_host *h, const char *path, struct err *e)
{
	for (size_t i = 0; path != NULL && *path != '*' && i < h->facts.grains->len; i++)
		if (h->facts.grains->keys[i]->kind == VALUE_STR &&
		    is_reached_by(h->facts.grains->keys[i], path))
			return h->facts.grains;
	h->facts.missing_grain =
	    path != NULL ? str_dup(h->notes, (struct str){ path, strcspn(path, ":") }) : "*";
	return unknown_grain(h, path, e);
}

int
sls_check_grains(const struct sls_host *h, struct err *e)
{
	if (h->facts.grains_error == NULL)
		return 0;
	return err_set(e, "the host's grains cannot be read: %s", h->facts.grains_error);
}

/* They take starting a Python, so they are fetched only by name. */
static int
add_grains_about_python(struct sls_host *h, const char *path, struct err *e)
{
	if (h->facts.has_grains_about_python || path == NULL ||
	    !(str_starts(str_of(path), "pythonexecutable") ||
		str_starts(str_of(path), "pythonversion") || str_starts(str_of(path), "saltpath")))
		return 0;
	if (h->facts.must_not_guess && h->agent.call == NULL) {
		unknown_grain(h, path, e);
		return -1;
	}
	struct value *request = dict_new(h->notes);

	dict_set_text(request, "grains_about_python", sls_option(h, "python_interpreter", NULL));
	const struct value *grains = sls_host_call(h, &h->agent, h->arena, request, NULL, e);

	if (!value_is(grains, VALUE_DICT))
		return grains == NULL ? -1 : err_set(e, "the agent sent no grains");
	sls_host_add_grains(h, grains);
	h->facts.has_grains_about_python = true;
	return 0;
}

static int
fetch_slow_grains(struct sls_host *h, struct value *wanted, struct err *e)
{
	struct value *request = dict_new(h->notes);

	dict_set(request, "slow_grains", wanted);
	const struct value *slow = sls_host_call(h, &h->agent, h->arena, request, NULL, e);
	if (slow == NULL)
		return -1;
	for (size_t i = 0; slow->kind == VALUE_DICT && i < slow->len; i++) {
		if (dict_find(h->facts.grains, slow->keys[i]) != NULL)
			continue;
		dict_put(h->facts.grains, slow->keys[i], slow->items[i]);
		dict_put(
		    h->facts.reported_grains, slow->keys[i], value_copy(h->notes, slow->items[i]));
	}
	for (size_t i = 0; i < wanted->len; i++)
		container_remove_at(
		    h->facts.slow_grains, list_find(h->facts.slow_grains, wanted->items[i]));
	return 0;
}

/*
 * A minion has its grains before a run begins. So fetching one is no side effect of the template
 * that reads it: an attempt may do it, and no other template has to be rendered again.
 */
static int
fetch_unnoticed(struct sls_host *h, struct value *wanted, struct err *e)
{
	bool was_attempting = h->render.attempting;
	bool was_written = arena_take_written(h->arena);
	bool was_frozen = !arena_may_write(h->arena);

	h->render.attempting = false;
	arena_freeze(h->arena, false);
	int rc = fetch_slow_grains(h, wanted, e);

	if (!was_written)
		arena_take_written(h->arena);
	arena_freeze(h->arena, was_frozen);
	h->render.attempting = was_attempting;
	return rc;
}

static struct value *
with_slow_grains(struct sls_host *h, const char *path, struct err *e)
{
	struct value *wanted = NULL;

	for (size_t i = 0; i < h->facts.slow_grains->len; i++) {
		struct value *name = h->facts.slow_grains->items[i];

		if (name->kind != VALUE_STR || !is_reached_by(name, path) ||
		    dict_find(h->facts.grains, name) != NULL)
			continue;
		wanted = list_of(h->notes, wanted);
		list_add(wanted, name);
	}
	if (wanted == NULL)
		return h->facts.grains;
	if (h->facts.must_not_guess && h->agent.call == NULL)
		return unknown_grain(h, wanted->items[0]->str.ptr, e);
	return fetch_unnoticed(h, wanted, e) < 0 ? NULL : h->facts.grains;
}

/* A grain file that did not run might have given the grain that is missing. */
static int
check_present(const struct sls_host *h, const char *path, struct err *e)
{
	const struct value *grains = h->facts.grains;

	if (h->facts.grain_files_error == NULL || path == NULL)
		return 0;
	for (size_t i = 0; i < grains->len; i++)
		if (grains->keys[i]->kind == VALUE_STR && is_reached_by(grains->keys[i], path))
			return 0;
	return err_set(e, "the grain '%s' is missing, and a file in _grains did not run: %s", path,
	    h->facts.grain_files_error);
}

struct value *
sls_grains(struct sls_host *h, const char *path, struct err *e)
{
	if (!h->facts.greeted)
		return configured_grains_for(h, path, e);
	if (sls_check_grains(h, e) < 0 || add_grains_about_python(h, path, e) < 0 ||
	    with_slow_grains(h, path, e) == NULL || check_present(h, path, e) < 0)
		return NULL;
	return h->facts.grains;
}

struct value *
sls_pillar(struct sls_host *h, struct err *e)
{
	if (h->facts.pillar == NULL)
		h->compile_pillar(h);
	if (h->facts.pillar_errors->len > 0)
		return err_null(e, "%s", value_join(h->notes, h->facts.pillar_errors, "\n").ptr);
	return h->facts.pillar;
}
