/*
 * The parent's side of mine.get: it matches the roster's hosts against a query, and has those that
 * may match surveyed (see fleet/job/mine.h). Queries and surveys are kept, so a host is logged in
 * to once, unless a later query needs a function or a grain that was left out, or a step of an
 * orchestration has changed the host.
 */

#include <string.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/mine.h"
#include "fleet/job/target.h"
#include "fleet/pool/fleet.h"
#include "fleet/pool/last_answers.h"
#include "fleet/pool/pool.h"
#include "fleet/roster/roster.h"
#include "sls/functions/signing.h"

/* After matching for this long, the parent attends to its workers and to signals again. */
#define MATCH_SECONDS 0.01

/* How far a query has come with one host. */
enum finding {
	FINDING_UNEXAMINED,
	FINDING_UNDECIDED, /* the roster does not tell whether it matches */
	FINDING_NEEDS_LOGIN, /* nor does its survey */
	FINDING_MATCHES, /* but a function's value may still be missing */
	/* The others are final. */
	FINDING_ANSWERED,
	FINDING_NO_MATCH,
	FINDING_FAILED,
};

struct mine_query {
	struct mine_query *next;
	const char *key;
	struct target target;
	const struct target_filter *filter; /* NULL until a host is matched */
	struct value *functions;
	unsigned char *findings; /* an `enum finding` for each peer */
	struct value *errors; /* by the IDs of those that are FINDING_FAILED */
	struct value *stale; /* by ID: the last answers that stand in for a host's own */
};

/* What is known of one host of the roster. */
struct peer {
	const char *id;
	struct value *facts; /* NULL until a survey has succeeded */
	struct value *functions;
	const char *failure; /* why its first survey failed, or NULL */
	bool is_unreachable; /* that is why its latest survey failed */
	bool is_being_surveyed;
	bool has_expired;
	struct value *news; /* see last_answers.h; NULL if there are none */
};

struct survey {
	struct survey *next;
	struct job job;
	struct roster_host host;
	struct mine_query *query;
	size_t peer;
};

struct surveys {
	struct arena *arena;
	struct peer *peers;
	size_t peer_count;
	struct mine_query *queries;
	struct survey *waiting; /* those that have not started, oldest first */
	struct survey **last_waiting;
	bool has_news;
};

static struct surveys *
new_surveys(struct arena *ar, const struct value *entries)
{
	struct surveys *s = ARENA_NEW(ar, struct surveys);

	*s = (struct surveys){ .arena = ar,
		.peers = arena_array(ar, entries->len, sizeof(*s->peers)),
		.peer_count = entries->len,
		.last_waiting = &s->waiting };
	for (size_t i = 0; i < entries->len; i++)
		s->peers[i].id = entries->keys[i]->str.ptr;
	return s;
}

void
surveys_expire(struct pool *pool, const char *id)
{
	size_t index = dict_index(
	    pool->job.inventory->entries, &(struct value){ .kind = VALUE_STR, .str = str_of(id) });

	if (pool->fleet->surveys != NULL && index != CONTAINER_NOT_FOUND)
		pool->fleet->surveys->peers[index].has_expired = true;
}

/* A query that is open has passed some hosts, and would not come back to them. */
static void
forget_expired(const struct pool *pool, struct surveys *s)
{
	for (const struct slot *slot = pool->slots; slot < pool->slots + pool->active; slot++)
		if (slot->mine.query != NULL)
			return;
	for (size_t i = 0; i < s->peer_count; i++) {
		struct peer *peer = &s->peers[i];

		if (!peer->has_expired || peer->is_being_surveyed)
			continue;
		*peer = (struct peer){ .id = peer->id, .news = peer->news };
		for (struct mine_query *query = s->queries; query != NULL; query = query->next) {
			query->findings[i] = FINDING_UNEXAMINED;
			dict_take(query->stale, peer->id);
		}
	}
}

void
surveys_take_query(struct pool *pool, struct slot *slot, struct value *question)
{
	if (pool->fleet->surveys == NULL)
		pool->fleet->surveys =
		    new_surveys(pool->fleet->arena, pool->job.inventory->entries);
	struct surveys *s = pool->fleet->surveys;
	const char *key = value_repr(slot->arena, question);
	struct mine_query *query = s->queries;

	forget_expired(pool, s);
	while (query != NULL && strcmp(query->key, key) != 0)
		query = query->next;
	if (query == NULL) {
		question = value_copy(s->arena, question);
		query = ARENA_NEW(s->arena, struct mine_query);
		*query = (struct mine_query){ .next = s->queries,
			.key = str_dup(s->arena, str_of(key)),
			.target = { dict_text(question, "matcher"),
			    dict_get(question, "expression"), ":" },
			.functions = dict_get(question, "functions"),
			.findings = arena_array(s->arena, s->peer_count, sizeof(*query->findings)),
			.errors = dict_new(s->arena),
			.stale = dict_new(s->arena) };
		s->queries = query;
	}
	slot->mine = (struct mine_wait){ .query = query };
}

static void
order_survey(struct pool *pool, struct mine_query *query, size_t index, bool with_login)
{
	struct surveys *s = pool->fleet->surveys;
	struct peer *peer = &s->peers[index];
	struct survey *survey = ARENA_NEW(s->arena, struct survey);
	struct job *job = &survey->job;

	*survey = (struct survey){ .job = pool->job, .query = query, .peer = index };
	job->kind = with_login ? JOB_SURVEY : JOB_ON_MASTER;
	job->function = "mine.get";
	job->positional = query->functions;
	job->keywords = dict_new(s->arena);
	job->target = query->target;
	job->is_step = job->orchestrates;
	job->orchestrates = false;
	job->lock = LOCK_NOT_NEEDED;
	job->deploy_key = NULL;
	job->force_pre_flight = false;
	if (with_login)
		job->all_mine_functions = peer->facts == NULL;
	else
		job->task = (struct job_task){ mine_match_pillar, peer->facts };
	peer->is_being_surveyed = true;
	*s->last_waiting = survey;
	s->last_waiting = &survey->next;
}

static enum finding
fail(struct mine_query *query, const struct peer *peer, const char *reason)
{
	dict_set_text(query->errors, peer->id, reason);
	return FINDING_FAILED;
}

static struct value *
news_of(struct surveys *s, struct peer *peer)
{
	if (peer->news == NULL)
		peer->news = last_answers_new(s->arena);
	s->has_news = true;
	return peer->news;
}

/* For a host whose survey has failed. `finding` is how far the query had come. */
static enum finding
do_without(const struct pool *pool, struct mine_query *query, const struct peer *peer,
    enum finding finding, const char *reason)
{
	const struct mine_policy *policy = &pool->job.mine;
	struct arena *ar = pool->fleet->surveys->arena;
	struct value *answers = NULL;
	struct err e;

	if (!peer->is_unreachable ||
	    (query->functions->len > 0 && signing_is_request(query->functions->items[0])))
		return fail(query, peer, reason);
	if (policy->stale > 0)
		answers = last_answers_find(ar, &pool->job, peer->id,
		    finding == FINDING_MATCHES ? NULL : &query->target, query->functions, &e);
	if (answers == NULL)
		return fail(query, peer,
		    str_printf(ar, "%s\n--mine-stale TIME %s%s, and --mine-skip %s leaves it out",
			reason, policy->stale > 0 ? "does not help: " : "takes its last answer",
			policy->stale > 0 ? e.text : "", peer->id));
	dict_set(query->stale, peer->id, answers);
	return value_given(answers) ? FINDING_ANSWERED : FINDING_NO_MATCH;
}

/* Notes the match of a host that has answered in this run. */
static void
set_finding(struct surveys *s, struct mine_query *query, size_t index, enum finding finding)
{
	struct peer *peer = &s->peers[index];

	if (finding != query->findings[index] && peer->facts != NULL &&
	    dict_get(query->stale, peer->id) == NULL &&
	    (finding == FINDING_ANSWERED || finding == FINDING_NO_MATCH))
		last_answers_add_match(
		    s->arena, news_of(s, peer), &query->target, finding == FINDING_ANSWERED);
	query->findings[index] = (unsigned char)finding;
}

static enum finding
match(const struct pool *pool, struct mine_query *query, const struct peer *peer)
{
	struct err e;

	if (query->filter == NULL)
		query->filter =
		    target_filter_new(pool->fleet->arena, &pool->job, &query->target, &e);
	int matches = query->filter != NULL ?
	    target_match_roster(query->filter, peer->id, peer->facts, &e) :
	    -1;

	if (matches < 0)
		return fail(query, peer, e.text);
	if (matches == MATCH_UNKNOWN)
		return FINDING_UNDECIDED;
	return matches ? FINDING_MATCHES : FINDING_NO_MATCH;
}

static bool
has_functions(const struct peer *peer, const struct value *names)
{
	for (size_t i = 0; i < names->len; i++)
		if (dict_find(peer->functions, names->items[i]) == NULL)
			return false;
	return peer->functions != NULL;
}

/* Takes a query as far with a host as is possible now, and orders the survey that it needs next. */
static void
examine(struct pool *pool, struct mine_query *query, size_t index)
{
	const struct peer *peer = &pool->fleet->surveys->peers[index];
	enum finding finding = query->findings[index];

	if (dict_get(pool->job.mine.skipped, peer->id) != NULL) {
		query->findings[index] = FINDING_NO_MATCH;
		return;
	}
	if (finding == FINDING_UNEXAMINED ||
	    (finding == FINDING_UNDECIDED && !peer->is_being_surveyed))
		finding = match(pool, query, peer);
	if (finding == FINDING_MATCHES && has_functions(peer, query->functions))
		finding = FINDING_ANSWERED;
	if (finding < FINDING_ANSWERED && peer->failure != NULL)
		finding = do_without(pool, query, peer, finding, peer->failure);
	if (finding < FINDING_ANSWERED && !peer->is_being_surveyed)
		order_survey(
		    pool, query, index, finding != FINDING_UNDECIDED || peer->facts == NULL);
	set_finding(pool->fleet->surveys, query, index, finding);
}

static enum finding
take_login_result(const struct pool *pool, const struct survey *survey, struct job_result result)
{
	struct surveys *s = pool->fleet->surveys;
	struct peer *peer = &s->peers[survey->peer];

	if (result.outcome != HOST_SUCCEEDED) {
		if (peer->facts == NULL)
			peer->failure = str_dup(s->arena, str_of(result.reason));
		peer->is_unreachable =
		    result.outcome == HOST_UNREACHABLE || result.outcome == HOST_LOST;
		return do_without(pool, survey->query, peer, survey->query->findings[survey->peer],
		    result.reason);
	}
	struct value *found = value_copy(s->arena, result.value);
	const struct value *matches = dict_get(found, "matches");

	last_answers_add_functions(s->arena, news_of(s, peer), dict_get(found, "functions"));
	/* Every host of the run gets the same value of a function, so the earlier one stays. */
	dict_extend(dict_get(found, "functions"), peer->functions);
	peer->functions = dict_get(found, "functions");
	peer->facts = dict_get(found, "facts");
	if (matches->kind == VALUE_STR)
		return fail(survey->query, peer, matches->str.ptr);
	return matches->boolean ? FINDING_ANSWERED : FINDING_NO_MATCH;
}

void
surveys_take_result(struct pool *pool, struct survey *survey, struct job_result result)
{
	struct surveys *s = pool->fleet->surveys;
	enum finding finding = FINDING_NEEDS_LOGIN;

	if (survey->job.kind == JOB_SURVEY)
		finding = take_login_result(pool, survey, result);
	else if (result.outcome == HOST_SUCCEEDED)
		finding = FINDING_MATCHES;
	else if (result.outcome == HOST_NOT_SELECTED)
		finding = FINDING_NO_MATCH;
	set_finding(s, survey->query, survey->peer, finding);
	s->peers[survey->peer].is_being_surveyed = false;
	for (struct mine_query *query = s->queries; query != NULL; query = query->next)
		if (query->findings[survey->peer] != FINDING_UNEXAMINED)
			examine(pool, query, survey->peer);
}

/* In an orchestration, a survey and the steps share one login, unless a step is using that now. */
static bool
shares_login(const struct pool *pool, const struct survey *survey, const char *id)
{
	return survey->job.is_step && survey->job.kind == JOB_SURVEY &&
	    pool->job.deploy_key == NULL && !pool_is_working_on(pool, id);
}

static void
start_surveys(struct pool *pool, struct surveys *s)
{
	struct err e;

	while (s->waiting != NULL && pool->surveying < pool->max_procs) {
		struct survey *survey = s->waiting;
		struct assignment work = {
			.job = &survey->job, .host = &survey->host, .survey = survey
		};

		if ((s->waiting = survey->next) == NULL)
			s->last_waiting = &s->waiting;
		survey->job.keeps_session = shares_login(pool, survey, s->peers[survey->peer].id);
		if (pool->ordered != STOP_NONE)
			pool_fail(pool, work, HOST_SKIPPED, pool->fleet->interrupt->reason);
		else if (inventory_host(s->arena, pool->job.inventory, s->peers[survey->peer].id,
			     &survey->host, &e) < 0)
			pool_fail(pool, work, HOST_UNREACHABLE, e.text);
		else
			pool_start(pool, work);
	}
}

/* The asking host answers for itself, in its own worker. */
static bool
is_asker(const struct surveys *s, const struct slot *slot, size_t index)
{
	return strcmp(s->peers[index].id, slot->work.host->id) == 0;
}

/* Only the functions that were asked for go to the worker. */
static struct value *
answer_of(const struct surveys *s, const struct slot *slot, const struct value *skipped)
{
	const struct mine_query *query = slot->mine.query;
	struct value *answer = dict_new(slot->arena);

	for (size_t i = 0; i < s->peer_count; i++) {
		if (dict_get(skipped, s->peers[i].id) != NULL)
			continue;
		if (is_asker(s, slot, i)) {
			dict_set(answer, s->peers[i].id, value_none());
		} else if (value_given(dict_get(query->stale, s->peers[i].id))) {
			dict_set(answer, s->peers[i].id, dict_get(query->stale, s->peers[i].id));
		} else if (query->findings[i] == FINDING_ANSWERED) {
			struct value *entries = dict_ensure(answer, s->peers[i].id, VALUE_DICT);

			for (size_t k = 0; k < query->functions->len; k++) {
				struct value *name = query->functions->items[k];

				if (dict_find(s->peers[i].functions, name) != NULL)
					dict_put(
					    entries, name, dict_find(s->peers[i].functions, name));
			}
		}
	}
	return answer;
}

/* A host that cannot be asked is an error, since a shorter list would pass for the truth. */
static void
reply_if_settled(const struct surveys *s, struct slot *slot)
{
	struct mine_wait *wait = &slot->mine;

	while (wait->settled < s->peer_count &&
	    (is_asker(s, slot, wait->settled) ||
		wait->query->findings[wait->settled] == FINDING_ANSWERED ||
		wait->query->findings[wait->settled] == FINDING_NO_MATCH))
		wait->settled++;
	if (wait->settled == s->peer_count) {
		pool_reply(slot, answer_of(s, slot, slot->work.job->mine.skipped), NULL);
		wait->query = NULL;
	} else if (wait->query->findings[wait->settled] == FINDING_FAILED) {
		const char *id = s->peers[wait->settled].id;

		pool_reply(slot, NULL,
		    str_printf(
			slot->arena, "cannot ask %s: %s", id, dict_text(wait->query->errors, id)));
		wait->query = NULL;
	}
}

static void
keep_news(const struct pool *pool, struct surveys *s)
{
	for (struct peer *peer = s->peers; s->has_news && peer < s->peers + s->peer_count; peer++) {
		if (peer->news != NULL)
			last_answers_keep(&pool->job, peer->id, peer->news);
		peer->news = NULL;
	}
	s->has_news = false;
}

void
surveys_advance(struct pool *pool)
{
	struct surveys *s = pool->fleet->surveys;
	int64_t deadline = clock_deadline(MATCH_SECONDS);

	pool->has_work_left = false;
	if (s == NULL)
		return;
	for (struct slot *slot = pool->slots; slot < pool->slots + pool->active; slot++) {
		struct mine_wait *wait = &slot->mine;

		for (;
		     wait->query != NULL && wait->examined < s->peer_count && !pool->has_work_left;
		     wait->examined++) {
			if (!is_asker(s, slot, wait->examined))
				examine(pool, wait->query, wait->examined);
			pool->has_work_left = clock_microseconds() >= deadline;
		}
	}
	start_surveys(pool, s);
	for (struct slot *slot = pool->slots; slot < pool->slots + pool->active; slot++)
		if (slot->mine.query != NULL)
			reply_if_settled(s, slot);
	if (pool->surveying == 0)
		keep_news(pool, s);
}
