#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/log.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/mine.h"
#include "fleet/job/target.h"
#include "fleet/roster/roster.h"
#include "fleet/session/worker.h"
#include "sls/functions/mine.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/match.h"
#include "sls/sls.h"

struct value *
mine_survey(struct sls_host *h, const struct value *order, struct err *e)
{
	struct sls_call call = { .arena = h->arena,
		.err = e,
		.host = h,
		.caller = CALLER_TEMPLATE,
		.saltenv = sls_option(h, "saltenv", "base") };
	struct value *record = dict_new(h->arena);

	if (value_truthy(dict_get(order, "all_grains")) && sls_grains(h, NULL, e) == NULL)
		return NULL;
	/* The error goes on to another host, which must not see this one's pillar files quoted. */
	if (sls_pillar(h, e) == NULL) {
		log_error("%s", e->text);
		return err_null(e, "its pillar has errors");
	}
	struct value *functions = mine_collect(&call, dict_get(order, "functions"), true);

	if (functions == NULL)
		return NULL;
	dict_set(record, "functions", functions);
	dict_set(record, "grains", h->facts.grains);
	dict_set(record, "slow_grains", h->facts.slow_grains);
	dict_set(record, "pillar", h->facts.pillar);
	return record;
}

/* The first survey of a host serves all who come later, unless they need what it left out. */
static struct value *
survey_order(struct arena *ar, const char *id, const struct sls_mine_query *query, bool again,
    bool all_grains)
{
	struct value *order = dict_new(ar);

	dict_set_text(order, "survey", id);
	dict_set(order, "key",
	    again ? value_printf(ar, "%s %s %d", id, value_repr(ar, query->functions), all_grains) :
		    value_text(ar, id));
	dict_set(order, "functions", query->functions);
	dict_set_bool(order, "all_grains", all_grains);
	return order;
}

static struct value *
refuse_call(
    UNUSED void *context, UNUSED struct arena *ar, UNUSED struct value *request, struct err *e)
{
	return err_null(e, "the survey did not hold every grain");
}

/* Returns MATCH_UNKNOWN if the target needs a grain that the survey left out. */
static int
match_record(const struct mine_client *c, const char *id, struct value *record,
    const struct target *target, struct err *e)
{
	struct sls_host *h = sls_host_new(id, c->job->opts, NULL);
	int matches = sls_host_set_grains(h, record, e);

	h->agent = (struct sls_endpoint){ refuse_call, NULL };
	h->facts.pillar = dict_get(record, "pillar");
	h->facts.pillar_errors = list_new(h->arena);
	if (matches == 0 && (matches = target_match(h, target, e)) < 0 &&
	    h->facts.slow_grains->len > 0)
		matches = MATCH_UNKNOWN;
	sls_host_free(h);
	return matches;
}

static bool
has_all(const struct value *record, const struct value *names)
{
	for (size_t i = 0; i < names->len; i++)
		if (dict_find(dict_get(record, "functions"), names->items[i]) == NULL)
			return false;
	return true;
}

/* Its functions, or None if it does not match after all. */
static struct value *
ask_about(const struct mine_client *c, struct arena *ar, const char *id,
    const struct sls_mine_query *query, const struct target *target, struct err *e)
{
	struct value *record = worker_ask(c->worker, survey_order(ar, id, query, false, false), e);
	int matches = record != NULL ? match_record(c, id, record, target, e) : -1;

	if (matches == MATCH_UNKNOWN || (matches == 1 && !has_all(record, query->functions))) {
		record = worker_ask(
		    c->worker, survey_order(ar, id, query, true, matches == MATCH_UNKNOWN), e);
		matches = record != NULL ? match_record(c, id, record, target, e) : -1;
	}
	if (matches < 0 || matches == MATCH_UNKNOWN)
		return err_null_wrap(e, "cannot ask %s", id);
	return matches == 1 ? dict_get(record, "functions") : value_none();
}

struct value *
mine_gather(void *client, struct arena *ar, const struct sls_mine_query *query, struct err *e)
{
	const struct mine_client *c = client;
	const struct value *entries = c->job->inventory->entries;
	struct target target = { query->matcher, query->expression, ":" };
	struct value *found = dict_new(ar);

	/* All are ordered before any is waited for, so that they run side by side. */
	for (size_t i = 0; i < entries->len; i++) {
		const char *id = entries->keys[i]->str.ptr;
		bool is_self = strcmp(id, c->host->id) == 0;
		int matches = is_self ? target_match(c->host, &target, e) :
					target_match_roster(c->job, &target, id, e);
		struct value *order = survey_order(ar, id, query, false, false);

		dict_set_bool(order, "ahead", true);
		if (matches < 0 ||
		    (matches != 0 && !is_self && worker_tell(c->worker, MESSAGE_ASK, order, e) < 0))
			return NULL;
		if (matches != 0)
			dict_set(found, id, value_none());
	}
	for (size_t i = 0; i < found->len; i++) {
		const char *id = found->keys[i]->str.ptr;

		if (strcmp(id, c->host->id) == 0)
			continue;
		struct value *functions = ask_about(c, ar, id, query, &target, e);

		if (functions == NULL)
			return NULL;
		if (value_given(functions))
			container_replace(found, i, value_copy(ar, functions));
		else
			container_remove_at(found, i--);
	}
	return found;
}
