#include <time.h>

#include "base/arena.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/kept.h"
#include "fleet/pool/last_answers.h"

#define KIND "mine"

static double
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The web1 of one roster must not answer for that of another. */
static const char *
name_of(struct arena *ar, const struct job *job, const char *id)
{
	return str_printf(ar, "%s\n%s", job->mine.roster, id);
}

/* A target may quote a pillar's value. */
static const char *
key_of(struct arena *ar, const struct target *target)
{
	return digest_of(ar, DIGEST_SHA256,
	    str_of(str_printf(ar, "%s %s", target->matcher, value_repr(ar, target->expression))));
}

static struct value *
stamped(struct arena *ar, struct value *answer)
{
	struct value *item = dict_new(ar);

	dict_set(item, "time", value_float(ar, now()));
	dict_set(item, "answer", answer);
	return item;
}

struct value *
last_answers_new(struct arena *ar)
{
	struct value *news = dict_new(ar);

	dict_ensure(news, "functions", VALUE_DICT);
	dict_ensure(news, "targets", VALUE_DICT);
	return news;
}

void
last_answers_add_functions(struct arena *ar, struct value *news, const struct value *functions)
{
	for (size_t i = 0; i < functions->len; i++) {
		struct value *entry = functions->items[i];
		bool may_stay = dict_get(entry, "value") != NULL &&
		    dict_get(entry, "secrets") == NULL && !value_holds_secret(ar, entry);

		/* Any other name is a request to sign a certificate. */
		if (functions->keys[i]->kind == VALUE_STR)
			dict_put(dict_get(news, "functions"), functions->keys[i],
			    may_stay ? stamped(ar, entry) : value_none());
	}
}

void
last_answers_add_match(
    struct arena *ar, struct value *news, const struct target *target, bool matches)
{
	if (!str_among(target->matcher, "glob list pcre"))
		dict_set(dict_get(news, "targets"), key_of(ar, target),
		    stamped(ar, value_bool(matches)));
}

void
last_answers_keep(const struct job *job, const char *id, const struct value *news)
{
	if (job->kept_dir == NULL)
		return;
	struct arena *ar = arena_new();
	const char *name = name_of(ar, job, id);
	struct value *data = last_answers_new(ar);
	struct kept kept;
	struct err e;

	if (kept_read(ar, job->kept_dir, KIND, name, &kept, &e) <= 0)
		kept.data = NULL;
	for (const char *const *part = WORDS("functions", "targets"); *part != NULL; part++) {
		if (value_is(dict_get(kept.data, *part), VALUE_DICT))
			dict_extend(dict_get(data, *part), dict_get(kept.data, *part));
		dict_extend(dict_get(data, *part), dict_get(news, *part));
	}
	if (kept_write(job->kept_dir, KIND, name, data, &e) < 0)
		log_warning("cannot keep the mine of %s: %s", id, e.text);
	arena_free(ar);
}

/* Returns the item's answer, and lowers `*oldest` to its time. */
static struct value *
take(struct arena *ar, const struct job *job, const struct value *item, const char *what,
    double *oldest, struct err *e)
{
	const struct value *time = dict_get(item, "time");

	if (!value_is(time, VALUE_FLOAT) || dict_get(item, "answer") == NULL)
		return err_null(e, "no answer %s is kept", what);
	if (time->real > now())
		return err_null(e, "its last answer %s is dated in the future", what);
	if (!(now() - time->real <= job->mine.stale))
		return err_null(
		    e, "its last answer %s is %s old", what, kept_age(ar, (int64_t)time->real));
	*oldest = MIN_OF(*oldest, time->real);
	return dict_get(item, "answer");
}

struct value *
last_answers_find(struct arena *ar, const struct job *job, const char *id,
    const struct target *target, const struct value *names, struct err *e)
{
	struct value *found = dict_new(ar);
	const struct value *matches = value_bool(true);
	struct kept kept = { 0 };
	double oldest = now();

	if (job->kept_dir == NULL)
		return err_null(e, "no answer is kept, as job_cache is False");
	if (kept_read(ar, job->kept_dir, KIND, name_of(ar, job, id), &kept, e) < 0)
		return NULL;
	if (target != NULL &&
	    (matches = take(ar, job, dict_get(dict_get(kept.data, "targets"), key_of(ar, target)),
		 "on whether it matches", &oldest, e)) == NULL)
		return NULL;
	for (size_t i = 0; value_truthy(matches) && i < names->len; i++) {
		struct value *entry =
		    take(ar, job, dict_find(dict_get(kept.data, "functions"), names->items[i]),
			str_printf(ar, "for %s", names->items[i]->str.ptr), &oldest, e);

		if (entry == NULL)
			return NULL;
		dict_put(found, names->items[i], entry);
	}
	log_warning("%s cannot be reached, so mine.get takes its answer of %s ago", id,
	    kept_age(ar, (int64_t)oldest));
	return value_truthy(matches) ? found : value_none();
}
