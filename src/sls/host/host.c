#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/host/host.h"
#include "sls/pillar/pillar.h"

#define WARNINGS_MAX 10

struct sls_host *
sls_host_new(const char *id, struct value *opts, struct value *configured_grains)
{
	struct arena *notes = arena_new();
	struct sls_host *h = ARENA_NEW(notes, struct sls_host);

	h->arena = arena_new();
	h->notes = notes;
	h->id = str_dup(notes, str_of(id));
	h->opts = value_copy(h->arena, opts);
	dict_set_text(h->opts, "id", id);
	/* Copies of their own, so that a template that changes `opts` cannot move the roots. */
	const struct value *own = value_copy(notes, opts);

	h->files = roots_of_files(notes, own);
	h->pillar_files = (struct roots){ .setting = "pillar_roots",
		.environments = dict_get(own, "pillar_roots") };
	h->grains = dict_new(h->arena);
	h->slow_grains = list_new(notes);
	h->configured_grains = configured_grains != NULL ? value_copy(h->arena, configured_grains) :
							   dict_new(h->arena);
	dict_extend(h->grains, h->configured_grains);
	dict_set_text(h->grains, "id", id);
	h->templates = dict_new(notes);
	h->grants = container_new(notes, VALUE_SET);
	h->blobs = dict_new(notes);
	h->digests = dict_new(notes);
	h->ansible = dict_new(notes);
	return h;
}

void
sls_host_free(struct sls_host *h)
{
	arena_free(h->arena);
	arena_free(h->notes);
}

int
sls_host_set_grains(struct sls_host *h, struct value *hello, struct err *e)
{
	struct value *grains = dict_get(hello, "grains");
	struct value *slow = dict_get(hello, "slow_grains");

	if (!value_is(grains, VALUE_DICT) || !value_is(slow, VALUE_LIST))
		return err_set(e, "the agent sent no grains");
	const struct value *warnings = list_of(h->notes, dict_get(hello, "warnings"));
	for (size_t i = 0; i < MIN_OF(warnings->len, WARNINGS_MAX); i++)
		log_warning("%.1000s", value_show_text(h->notes, warnings->items[i]));
	/* What was compiled from a part of the grains does not hold. */
	if (!h->greeted)
		h->pillar = NULL;
	h->greeted = true;
	h->has_program_grains = false;
	h->grains = dict_new(h->arena);
	h->slow_grains = value_copy(h->notes, slow);
	sls_host_add_grains(h, value_copy(h->arena, grains));
	return 0;
}

void
sls_host_add_grains(struct sls_host *h, const struct value *grains)
{
	dict_extend(h->grains, grains);
	dict_extend(h->grains, h->configured_grains);
	/* A target does not get to say who it is. */
	dict_set_text(h->grains, "id", h->id);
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

static struct value *
configured_grains_for(struct sls_host *h, const char *path, struct err *e)
{
	for (size_t i = 0; path != NULL && *path != '*' && i < h->grains->len; i++)
		if (h->grains->keys[i]->kind == VALUE_STR &&
		    is_reached_by(h->grains->keys[i], path))
			return h->grains;
	h->missing_grain =
	    path != NULL ? str_dup(h->notes, (struct str){ path, strcspn(path, ":") }) : "*";
	return err_null(e, "the grain '%s' is known only to the host", h->missing_grain);
}

struct value *
sls_grains(struct sls_host *h, const char *path, struct err *e)
{
	struct value *wanted = NULL;

	if (!h->greeted)
		return configured_grains_for(h, path, e);
	for (size_t i = 0; i < h->slow_grains->len; i++) {
		struct value *name = h->slow_grains->items[i];

		if (name->kind != VALUE_STR || !is_reached_by(name, path) ||
		    dict_find(h->grains, name) != NULL)
			continue;
		wanted = list_of(h->notes, wanted);
		list_add(wanted, name);
	}
	if (wanted == NULL)
		return h->grains;
	struct value *request = dict_new(h->notes);

	dict_set(request, "slow_grains", wanted);
	const struct value *slow = sls_host_call(h, &h->target, h->arena, request, NULL, e);
	if (slow == NULL)
		return NULL;
	for (size_t i = 0; slow->kind == VALUE_DICT && i < slow->len; i++)
		if (dict_find(h->grains, slow->keys[i]) == NULL)
			dict_put(h->grains, slow->keys[i], slow->items[i]);
	for (size_t i = 0; i < wanted->len; i++)
		container_remove_at(h->slow_grains, list_find(h->slow_grains, wanted->items[i]));
	return h->grains;
}

struct value *
sls_pillar(struct sls_host *h, struct err *e)
{
	if (h->pillar == NULL)
		pillar_compile(h);
	if (h->pillar_errors->len > 0)
		return err_null(e, "%s", value_join(h->notes, h->pillar_errors, "\n").ptr);
	return h->pillar;
}

int
sls_host_allow_effect(struct sls_host *h, struct err *e)
{
	h->attempt_abandoned |= h->attempting;
	return h->attempting ? err_set(e, "the template must wait for its state's turn") : 0;
}

struct value *
sls_host_call(struct sls_host *h, const struct sls_endpoint *endpoint, struct arena *ar,
    struct value *request, int *retcode, struct err *e)
{
	if (sls_host_allow_effect(h, e) < 0)
		return NULL;
	h->needed_agent |= endpoint->call == NULL;
	if (endpoint->call == NULL)
		return err_null(e, "there is no host to call yet");
	const struct value *answer = endpoint->call(endpoint->context, ar, request, e);
	if (answer == NULL)
		return NULL;
	if (dict_get(answer, "return") == NULL)
		return err_null(e, "the agent's answer holds no result");
	if (retcode != NULL)
		*retcode = dict_int(answer, "retcode", 1) != 0;
	return dict_get(answer, "return");
}

const char *
sls_option(const struct sls_host *h, const char *name, const char *fallback)
{
	const char *text = dict_text(h->opts, name);

	return text != NULL ? text : fallback;
}

bool
sls_flag(const struct sls_host *h, const char *name)
{
	return value_truthy(dict_get(h->opts, name));
}
