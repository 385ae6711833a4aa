#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/random.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/low.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/function.h"
#include "thin/grains/grains.h"
#include "thin/master.h"
#include "thin/runner/content.h"
#include "thin/runner/plan.h"
#include "thin/runner/python_state.h"
#include "thin/state.h"

#define PREFETCH_FILE_MAX ((int64_t)MIB)
#define PREFETCH_BATCH_MAX (8 * (int64_t)MIB)

static const struct value *
prepared_for(const struct plan *plan, size_t number)
{
	return plan == NULL || plan->task->agent->prepared_outdated ||
		plan->steps[number].is_outdated || plan->steps[number].def == &python_state ?
	    NULL :
	    dict_get(plan->steps[number].entry, "prepared");
}

/* The master has no low data of a state that Python calls, so its variables go along. */
static void
add_arguments(struct state *st, struct value *variables)
{
	const struct state_def *def = state_find(low_function(st->arena, st->low));

	for (size_t i = 0; def != NULL && i < st->low->len; i++) {
		const char *name = st->low->keys[i]->str.ptr;

		if (dict_get(variables, name) == NULL &&
		    (str_among(name, "name context defaults user group mode attrs") ||
			(args_find(args_rows(&def->signature), name) == NULL &&
			    !str_among(name, RUNNER_ARGUMENTS))))
			dict_set(variables, name, st->low->items[i]);
	}
}

/* The error may come from a grain or a pillar key that an earlier state would have set. */
static void
blame_pending_facts(struct state *st)
{
	if (st->plan != NULL && st->plan->pending.facts)
		st->err->kind = ERR_UNEXPLAINED;
}

static struct value *
missing_fact(struct state *st, const char *what, const char *key)
{
	err_format(st->err, "the %s '%s' does not exist", what, key);
	blame_pending_facts(st);
	return NULL;
}

static int
render(struct state *st, const char *engine, struct value *question, const char *identity,
    struct value *variables, struct master_file *file)
{
	const struct value *prepared = prepared_for(st->plan, st->number);

	if (!str_among(engine, TEMPLATE_ENGINES))
		return err_set(st->err, "there is no template engine '%s'; thinctl has these: %s",
		    engine, TEMPLATE_ENGINES);
	if (!value_truthy(variables) && !st->has_slots &&
	    value_is_text(dict_get(prepared, "template"), identity)) {
		*file = master_file_of(dict_get(prepared, "rendered"));
		return 0;
	}
	variables = variables != NULL ? container_clone(st->arena, variables) : dict_new(st->arena);
	for (size_t i = 0; st->has_slots && i < st->low->len; i++)
		if (str_among(st->low->keys[i]->str.ptr, "name context defaults") &&
		    dict_find(variables, st->low->keys[i]) == NULL)
			dict_put(variables, st->low->keys[i], st->low->items[i]);
	dict_set_text(question, "engine", engine);
	dict_set(question, "variables", variables);
	if (python_state_has_called(st))
		add_arguments(st, variables);
	else if (st->plan != NULL)
		dict_set_int(question, "state", (int64_t)st->number);

	int64_t calls_before = st->task->agent->template_calls;
	const struct value *answer = master_ask(st->task, "render", question);

	if (answer == NULL) {
		blame_pending_facts(st);
		if (st->task->agent->template_calls != calls_before)
			st->err->kind = ERR_UNEXPLAINED;
		return -1;
	}
	*file = master_file_of(answer);
	if (value_truthy(dict_get(answer, "changed_shared")))
		st->task->agent->prepared_outdated = true;
	if (value_is(dict_get(answer, "contents"), VALUE_BYTES) && file->digest != NULL)
		master_keep(st->task->agent, file->digest, dict_get(answer, "contents")->str);
	return 0;
}

int
content_render_url(struct state *st, const char *engine, const char *url, struct value *variables,
    struct master_file *file)
{
	struct value *question = dict_new(st->arena);

	dict_set_text(question, "url", url);
	return render(st, engine, question, url, variables, file);
}

int
content_render_text(struct state *st, const char *engine, struct str text, struct value *variables,
    struct master_file *file)
{
	struct value *question = dict_new(st->arena);

	dict_set(question, "text", value_str(st->arena, text));
	return render(
	    st, engine, question, digest_of(st->arena, DIGEST_SHA256, text), variables, file);
}

static struct value *
look_up(struct state *st, const char *function, const char *what, const char *key,
    const char *delimiter)
{
	struct value *keywords = dict_new(st->arena);
	struct value *missing = value_text(st->arena, random_hex(st->arena, 16));

	dict_set_text(keywords, "key", key);
	dict_set_text(keywords, "delimiter", delimiter);
	dict_set(keywords, "default", missing);
	struct value *found = function_call(st->task, function, NULL, keywords);
	return value_equal(found, missing) ? missing_fact(st, what, key) : found;
}

struct value *
content_pillar(struct state *st, const char *key, const char *delimiter)
{
	const struct value *sent = dict_get(prepared_for(st->plan, st->number), "pillar");

	/* The master has looked up every key of the state's, except those that slots give. */
	if (dict_get(sent, key) != NULL)
		return dict_get(sent, key);
	if (sent != NULL && !st->has_slots)
		return missing_fact(st, "pillar key", key);
	return look_up(st, "pillar.get", "pillar key", key, delimiter);
}

struct value *
content_grain(struct state *st, const char *key, const char *delimiter)
{
	return look_up(st, "grains.get", "grain", key, delimiter);
}

/* What a state with `writes_source` would put in place, as far as the plan tells. */
static struct master_file
expected_file(struct state *st, size_t number)
{
	const struct step *step = &st->plan->steps[number];
	const struct signature *signature = &step->def->signature;
	const struct value *sources = roles_engine(st->arena, signature, step->low) == NULL ?
	    list_of(st->arena, roles_value(signature, step->low, ROLE_SOURCE)) :
	    list_new(st->arena);
	const struct value *description = dict_get(prepared_for(st->plan, number), "rendered");

	for (size_t i = 0; !value_given(description) && i < sources->len; i++)
		description = dict_get(st->task->agent->files,
		    str_printf(st->arena, "%s|%s", step->saltenv,
			value_show_text(st->arena, sources->items[i])));
	return master_file_of(description);
}

static bool
is_in_place(struct state *st, const char *path, const struct master_file *file)
{
	struct stat info;
	struct err ignored;

	if (stat(path, &info) < 0 || !S_ISREG(info.st_mode) || info.st_size != file->size)
		return false;
	const char *digest = digest_of_file(st->arena, DIGEST_SHA256, path, &ignored);
	return digest != NULL && strcmp(digest, file->digest) == 0;
}

/* A run with nothing to change never gets here, so it pays nothing for the look ahead. */
static int
prefetch(struct state *st, const struct master_file *first)
{
	struct plan *plan = st->plan;
	struct master_file *files =
	    arena_array(st->arena, plan->len - plan->prefetched + 1, sizeof(*files));
	int64_t total = first->size;
	size_t count = 0;

	files[count++] = *first;
	for (; plan->prefetched < plan->len && total + PREFETCH_FILE_MAX <= PREFETCH_BATCH_MAX;
	     plan->prefetched++) {
		const struct step *step = &plan->steps[plan->prefetched];

		if (step->progress == STEP_DONE || step->def == NULL ||
		    !step->def->signature.writes_source)
			continue;
		struct master_file file = expected_file(st, plan->prefetched);
		if (file.digest != NULL && file.size <= PREFETCH_FILE_MAX &&
		    !is_in_place(st, step->name, &file)) {
			files[count++] = file;
			total += file.size;
		}
	}
	return master_prefetch(st->task, files, count);
}

int
content_fetch(struct state *st, const struct master_file *file, struct sink sink)
{
	/* A failure here may be about another state's file, so only the fetch below counts. */
	if (st->plan != NULL && file->digest != NULL && file->size <= PREFETCH_FILE_MAX &&
	    !master_has_kept(st->task->agent, file))
		prefetch(st, file);
	return master_fetch(st->task, file, sink);
}

int
content_reload_grains(struct state *st)
{
	return master_ask(st->task, "reload_grains", grains_refresh(st->task)) != NULL ? 0 : -1;
}

int
content_reload_pillar(struct state *st)
{
	return master_ask(st->task, "reload_pillar", dict_new(st->arena)) != NULL ? 0 : -1;
}
