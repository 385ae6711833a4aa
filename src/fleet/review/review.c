#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/file_version.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/review/pending.h"
#include "fleet/review/review.h"
#include "fleet/review/seal.h"
#include "fleet/review/unforeseen.h"
#include "sls/files/roots.h"
#include "sls/host/host.h"
#include "sls/plan/run.h"
#include "sls/python/tree.h"
#include "sls/snapshot/snapshot.h"

#define REFUSAL "This is no longer what was approved, so nothing was changed."

/*
 * The evidence is a dict of:
 *
 *	states		a sealed snapshot
 *	context		by a phrase that names it, a digest of what else decides what the states do
 *	read		the same for the files that are read only at a state's turn, such as imports
 *	pending		see pending.h
 */
struct review {
	struct arena *arena;
	struct str sealing_key;
	struct str digest_key;
	int64_t time;
	bool follows_changes;
	const struct value *sealed; /* the approved evidence, or NULL */
	const struct value *approved; /* the same, once it is opened */

	struct sls_host *host;
	const struct value *plan;
	const struct value *snapshot;
	struct value *context;
	struct value *read;
	struct value *versions; /* by path on the master: the file_version() that was checked */
	const char *refusal;
};

struct review *
review_new(struct arena *ar, const struct review_terms *terms, const char *id)
{
	struct review *r = ARENA_NEW(ar, struct review);

	*r = (struct review){ .arena = ar,
		.sealing_key = seal_subkey(ar, terms->key, str_printf(ar, "seal %s", id)),
		.digest_key = seal_subkey(ar, terms->key, str_printf(ar, "digests %s", id)),
		.time = terms->time,
		.follows_changes = terms->follows_changes,
		.sealed = dict_get(terms->approved, id),
		.read = dict_new(ar),
		.versions = dict_new(ar) };
	return r;
}

static void
add_digest(const struct review *r, struct value *digests, const char *name, const struct value *v)
{
	struct arena *ar = arena_new();

	dict_set_text(digests, name, seal_digest(ar, r->digest_key, str_of(value_repr(ar, v))));
	arena_free(ar);
}

/* What has not been rendered yet may read any key of the pillar, and so may Python. */
static bool
may_read_pillar_later(const struct review *r)
{
	const struct value *entries = dict_get(r->plan, "states");

	for (size_t i = 0; i < entries->len; i++)
		if (unforeseen_renders_late(
			r->host->notes, entries->items[i], r->snapshot->items[i]))
			return true;
	return r->host->python->is_used;
}

static struct value *
describe_context(const struct review *r)
{
	struct arena *ar = r->host->notes;
	const struct value *pillar = may_read_pillar_later(r) ? r->host->facts.pillar : NULL;
	const struct value *files = dict_get(r->plan, "files");
	struct value *context = dict_new(r->arena);

	add_digest(r, context, "the setting failhard", dict_get(r->plan, "failhard"));
	if (dict_get(r->plan, "aggregate") != NULL)
		add_digest(
		    r, context, "the setting state_aggregate", dict_get(r->plan, "aggregate"));
	for (size_t i = 0; pillar != NULL && i < pillar->len; i++)
		add_digest(r, context,
		    str_printf(ar, "the pillar key %s", value_repr(ar, pillar->keys[i])),
		    pillar->items[i]);
	for (size_t i = 0; i < files->len; i++)
		if (dict_get(files->items[i], "import_name") != NULL)
			add_digest(r, context,
			    str_printf(ar, "the Ansible module %s",
				dict_text(files->items[i], "import_name")),
			    files->items[i]);
	return context;
}

static int
take_plan(void *context, const struct sls_run *run, const struct value *plan, UNUSED struct err *e)
{
	struct review *r = context;

	r->plan = plan;
	r->snapshot = snapshot_take(r->host, &run->lows, plan);
	r->context = describe_context(r);
	return 0;
}

/* The sources that the agent only looks up are in the snapshot already. */
static int
take_inputs(void *context, const char *ask, const struct value *inputs, struct err *e)
{
	struct review *r = context;
	struct sls_host *h = r->host;

	for (size_t i = 0; !str_among(ask, "describe list") && i < inputs->len; i++) {
		const char *file = inputs->keys[i]->str.ptr;

		if (dict_get(r->versions, file) != NULL)
			continue;
		dict_set(r->versions, file, value_copy(r->arena, inputs->items[i]));
		if (!fs_is_file(file))
			continue;
		const char *path =
		    roots_relative(h->notes, &h->files, sls_option(h, "saltenv", "base"), file);
		const char *digest = digest_of_file(h->notes, DIGEST_SHA256, file, e);

		if (digest == NULL)
			return -1;
		add_digest(r, r->read,
		    path != NULL ? str_printf(h->notes, "salt://%s", path) : file,
		    value_text(h->notes, digest));
	}
	return 0;
}

void
review_watch(struct review *r, struct sls_host *h)
{
	r->host = h;
	h->review = (struct sls_review){ take_plan, take_inputs, r, r->time };
}

struct value *
review_conclude(struct review *r, struct value *results, struct err *e)
{
	struct arena *ar = r->host->notes;
	struct value *evidence = dict_new(ar);

	dict_set(evidence, "states", snapshot_seal(ar, r->snapshot, r->digest_key));
	dict_set(evidence, "context", r->context);
	dict_set(evidence, "read", r->read);
	dict_set(evidence, "pending", pending_describe(ar, r->digest_key, results));
	unforeseen_mark(r->arena, r->plan, r->snapshot, results);
	struct value *sealed = seal_close(ar, r->sealing_key, evidence, e);

	return sealed != NULL ? value_copy(r->arena, sealed) : NULL;
}

static void
compare_digests(struct buf *out, const struct value *shown, const struct value *now, bool with_lone)
{
	struct value *all = container_clone(out->arena, shown);

	dict_extend(all, now);
	for (size_t i = 0; i < all->len; i++) {
		const struct value *old = dict_find(shown, all->keys[i]);
		const struct value *new = dict_find(now, all->keys[i]);

		if (!value_equal(old, new) && (with_lone || (old != NULL && new != NULL)))
			buf_printf(out, "%s has changed\n", all->keys[i]->str.ptr);
	}
}

static void
compare_plan(const struct review *r, struct buf *out)
{
	struct arena *ar = r->host->notes;
	const struct value *differences = snapshot_compare(
	    ar, dict_get(r->approved, "states"), snapshot_seal(ar, r->snapshot, r->digest_key));

	if (differences->len > 0)
		buf_printf(out, "%s\n", snapshot_explain(ar, differences));
	/* Other states may need other parts of the context. */
	compare_digests(out, dict_get(r->approved, "context"), r->context, differences->len == 0);
}

static int
refuse_if_any(struct review *r, const struct buf *differences, struct err *e)
{
	if (differences->len == 0)
		return 0;
	r->refusal =
	    str_printf(r->arena, REFUSAL "\n%.*s", STR_ARG(str_trim_right(buf_str(differences))));
	return err_set(e, REFUSAL);
}

int
review_check(struct review *r, struct value *results, struct err *e)
{
	struct buf differences = buf_new(r->arena);

	if (!value_is(r->sealed, VALUE_STR))
		return err_set(e, "no dry run of this host was approved");
	if ((r->approved = seal_open(r->arena, r->sealing_key, r->sealed->str, e)) == NULL)
		return err_wrap(e, "cannot read what was approved");
	compare_plan(r, &differences);
	compare_digests(&differences, dict_get(r->approved, "read"), r->read,
	    differences.len == 0 && !r->follows_changes);
	if (!r->follows_changes)
		pending_compare(&differences, dict_get(r->approved, "pending"),
		    pending_describe(r->host->notes, r->digest_key, results));
	return refuse_if_any(r, &differences, e);
}

static const char *
changed_file(const struct review *r, const struct value *paths)
{
	struct arena *ar = arena_new();
	const char *changed = NULL;

	for (size_t i = 0; changed == NULL && i < paths->len; i++) {
		const char *path = paths->keys[i]->str.ptr;
		const struct value *checked = dict_get(r->versions, path);

		if (checked != NULL && !value_is_text(checked, file_version(ar, path)))
			changed = path;
	}
	arena_free(ar);
	return changed;
}

/* The real run is compiled anew, since a template may tell it from a dry run. */
static int
check_plan(void *context, const struct sls_run *run, const struct value *plan, struct err *e)
{
	struct review *r = context;
	struct buf differences = buf_new(r->arena);
	const char *changed = changed_file(r, r->versions);

	take_plan(r, run, plan, e);
	compare_plan(r, &differences);
	if (changed != NULL)
		buf_printf(&differences, "%s has changed\n", changed);
	if (differences.len > 0)
		buf_add_text(&differences,
		    "A dry run just before gave what was approved. A template that reads "
		    "opts['test'] can cause that.");
	for (size_t i = 0; i < run->inputs->len; i++)
		dict_extend(r->versions, value_copy(r->arena, run->inputs->items[i]));
	return refuse_if_any(r, &differences, e);
}

static int
check_inputs(void *context, UNUSED const char *ask, const struct value *inputs, struct err *e)
{
	const char *changed = changed_file(context, inputs);

	return changed != NULL ?
	    err_set(e, "%s has changed on the master since it was approved", changed) :
	    0;
}

void
review_enforce(struct review *r, struct sls_host *h)
{
	r->host = h;
	h->review = (struct sls_review){ check_plan, check_inputs, r, r->time };
}

const char *
review_refusal(const struct review *r)
{
	return r->refusal;
}
