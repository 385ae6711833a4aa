#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/log.h"
#include "base/secret.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/mine.h"
#include "fleet/job/target.h"
#include "fleet/session/worker.h"
#include "sls/functions/mine.h"
#include "sls/functions/signing.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "wire/codec.h"

/* The worker that asked must mask what is secret in a peer's pillar too. */
static int
attach_secrets(struct arena *ar, struct value *functions, struct err *e)
{
	for (size_t i = 0; i < functions->len && secret_count() > 0; i++) {
		struct value *secrets = container_new(ar, VALUE_SET);
		struct buf bytes = buf_new(ar);

		if (codec_encode(&bytes, functions->items[i], e) < 0)
			return -1;
		mask_collect_secrets(ar, secrets, buf_str(&bytes));
		if (secrets->len > 0)
			dict_set(functions->items[i], "secrets", dict_keys(ar, secrets));
	}
	return 0;
}

static void
note_attached_secrets(struct arena *ar, const struct value *functions)
{
	for (size_t i = 0; i < functions->len; i++)
		if (dict_get(functions->items[i], "secrets") != NULL)
			mask_add_secrets(
			    ar, secret_all(), dict_get(functions->items[i], "secrets"), SECRET_MIN);
}

static bool
asks_master_to_sign(const struct sls_mine_query *query)
{
	return query->functions->len == 1 && signing_is_request(query->functions->items[0]) &&
	    list_has_text(query->expression, SIGNING_MASTER);
}

struct value *
mine_gather(struct worker *w, const struct job *job, struct sls_host *h, struct arena *ar,
    const struct sls_mine_query *query, struct err *e)
{
	struct value *question = worker_question(ar, QUESTION_MINE);
	int matches =
	    target_match(h, &(struct target){ query->matcher, query->expression, ":" }, e);

	dict_set_text(question, "matcher", query->matcher);
	dict_set(question, "expression", query->expression);
	dict_set(question, "functions", query->functions);
	struct value *found = matches >= 0 ? worker_ask(w, ar, question, e) : NULL;

	/* The parent has kept this host's place in the roster's order. */
	if (found != NULL && matches == 0)
		dict_take(found, h->id);
	for (size_t i = 0; found != NULL && i < found->len; i++)
		note_attached_secrets(ar, found->items[i]);
	if (found != NULL && found->len == 0 && asks_master_to_sign(query)) {
		struct sls_call call = { .arena = ar, .err = e, .host = h, .saltenv = "base" };
		struct value *request = query->functions->items[0];

		dict_put(dict_ensure(found, SIGNING_MASTER, VALUE_DICT), request,
		    signing_on_master(&call, job->opts, request));
	}
	return found;
}

struct value *
mine_survey(struct sls_host *h, const struct job *job, struct err *e)
{
	struct sls_call call = { .arena = h->arena,
		.err = e,
		.host = h,
		.caller = CALLER_TEMPLATE,
		.saltenv = sls_option(h, "saltenv", "base") };
	struct value *survey = dict_new(h->arena);
	struct value *facts = dict_ensure(survey, "facts", VALUE_DICT);

	/* The error goes on to another host, which must not see this one's pillar files quoted. */
	if (sls_pillar(h, e) == NULL) {
		log_error("%s", e->text);
		return err_null(e, "its pillar has errors");
	}
	int matches = target_match(h, &job->target, e);

	dict_set(
	    survey, "matches", matches >= 0 ? value_bool(matches) : value_text(h->arena, e->text));
	/* A function that mine_functions does not list runs only where the target selects. */
	struct value *functions = mine_collect(
	    &call, matches == 1 ? job->positional : list_new(h->arena), job->all_mine_functions);

	if (functions == NULL || attach_secrets(h->arena, functions, e) < 0)
		return NULL;
	dict_set(survey, "functions", functions);
	dict_set(facts, "grains", h->facts.grains);
	dict_set(facts, "slow_grains", h->facts.slow_grains);
	if (h->facts.grains_error != NULL)
		dict_set_text(facts, "grains_error", h->facts.grains_error);
	return survey;
}

struct value *
mine_match_pillar(struct sls_host *h, const struct job *job, UNUSED const struct roster_host *entry,
    struct err *e)
{
	int matches =
	    sls_host_set_grains(h, job->task.input, e) < 0 ? -1 : target_match(h, &job->target, e);

	if (matches < 0 || h->facts.needed_agent)
		return err_null(e, "the survey's grains do not settle it");
	return matches == 1 ? value_bool(true) : value_none();
}
