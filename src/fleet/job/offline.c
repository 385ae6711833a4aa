#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/known_grains.h"
#include "fleet/job/offline.h"
#include "fleet/job/result.h"
#include "fleet/job/target.h"
#include "sls/functions/state.h"
#include "sls/host/host.h"
#include "sls/host/match.h"
#include "wire/result.h"

static struct value *
refuse_mine(void *context, UNUSED struct arena *ar, UNUSED const struct sls_mine_query *query,
    struct err *e)
{
	return sls_unknown(context, "what a mine function returns", e);
}

int
offline_prepare(
    struct sls_host *h, const struct job *job, const struct roster_host *entry, struct err *e)
{
	if (h->mine.gather != NULL)
		h->mine = (struct sls_mine){ refuse_mine, h, job->roster_kind };
	return known_grains_assume(h, job, entry, e);
}

int
offline_match(
    struct sls_host *h, const struct job *job, const struct roster_host *entry, struct err *e)
{
	int matches = entry->undecided ? target_match(h, &job->target, e) : 1;

	if (matches == MATCH_UNKNOWN)
		return sls_check_unknowns(h, 0, e) < 0 ? -1 : err_set(e, "only the host can tell");
	if (matches < 0)
		return -1;
	/* The target was settled without what it could not read. The function starts afresh. */
	container_clear(h->facts.unknowns);
	h->facts.pillar = NULL;
	return matches;
}

void
offline_allow_listing(struct sls_host *h, const char *function)
{
	struct sls_facts *facts = &h->facts;
	struct value *unknown = list_new(h->arena);

	if (!str_among(function, "grains.items grains.ls"))
		return;
	for (size_t i = 0; i < facts->slow_grains->len; i++)
		if (dict_find(facts->grains, facts->slow_grains->items[i]) == NULL)
			list_add(unknown, facts->slow_grains->items[i]);
	if (!facts->greeted)
		list_add_text(unknown, "*");
	if (unknown->len > 0)
		dict_set(facts->grains, UNKNOWN_GRAINS, unknown);
	container_clear(facts->slow_grains);
	facts->greeted = true;
}

static struct value *
marked(struct arena *ar, const struct sls_host *h, struct value *error)
{
	if (error->kind != VALUE_STR || !sls_is_unknown(h, error->str))
		return error;
	return value_printf(ar, NOT_CHECKED "%s", error->str.ptr);
}

bool
offline_is_marked(const struct value *message)
{
	return value_is(message, VALUE_STR) && str_starts(message->str, NOT_CHECKED);
}

enum host_outcome
offline_outcome(const char *function, const struct value *value)
{
	if (!sls_function_is_preview(function) || value->kind != VALUE_DICT)
		return HOST_FAILED;
	if (strcmp(function, "state.check") == 0)
		return value_truthy(dict_get(value, "errors")) ? HOST_FAILED : HOST_NOT_CHECKED;
	for (size_t i = 0; i < value->len; i++) {
		struct state_result state = result_from_entry("", value->items[i]);

		if (result_has_failed(&state) && !offline_is_marked(state.comment))
			return HOST_FAILED;
	}
	return HOST_NOT_CHECKED;
}

static struct job_result
judge_reason(struct arena *ar, const char *reason)
{
	struct job_result result = job_error(ar, reason);

	if (offline_is_marked(result.value))
		result.outcome = HOST_NOT_CHECKED;
	return result;
}

struct job_result
offline_judge(
    struct arena *ar, const struct sls_host *h, const char *function, struct job_result result)
{
	struct err e;

	if (result.reason != NULL)
		return judge_reason(ar, marked(ar, h, result.value)->str.ptr);
	/* These sort their findings themselves. */
	if (sls_function_is_preview(function) || sls_check_unknowns(h, 0, &e) == 0)
		return result;
	if (result.outcome == HOST_SUCCEEDED)
		return judge_reason(ar, str_printf(ar, NOT_CHECKED "%s", e.text));
	if (result.value->kind != VALUE_LIST)
		return result;
	size_t unchecked = 0;

	for (size_t i = 0; i < result.value->len; i++) {
		container_replace(result.value, i, marked(ar, h, result.value->items[i]));
		unchecked += offline_is_marked(result.value->items[i]);
	}
	if (unchecked == result.value->len)
		result.outcome = HOST_NOT_CHECKED;
	return result;
}
