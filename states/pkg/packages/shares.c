/*
 * The manager's simulation says what a state brings. Where the back end can tell the packages'
 * relations and those leave the manager no choice, following them saves that simulation.
 */

#include "states/pkg/packages/shares.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/version.h"
#include "states/pkg/packages/holds.h"
#include "states/pkg/packages/transaction.h"

/* Packages with such names add repositories, from which a later state may get its packages. */
static const char *const repository_packages[] = { "*-release", "*-release-*", "*-repo", "*-repos",
	"*-repos-*", "*keyring*" };

struct division {
	struct pkg *p;
	struct version_rules rules;
	const struct pkg_database *before;
	const struct value *holds;

	/* As it would be after the states so far. */
	struct value *installed;
	struct value *named;
	struct value *requested;
	struct value *brought;

	/* For all of the states at once. `preview` and `needs` are NULL if they are not known. */
	struct value *missing;
	const struct value *preview;
	const struct value *needs;
	struct value *offers;
};

/* Whether the preview has each of these packages at the same version. */
static bool
previews_all(const struct value *preview, const struct value *versions)
{
	for (size_t i = 0; preview != NULL && i < versions->len; i++)
		if (!value_is_text(
			dict_find(preview, versions->keys[i]), versions->items[i]->str.ptr))
			return false;
	return preview != NULL;
}

/* Relations do not explain why an installed package would change. */
static bool
may_follow_relations(const struct division *d)
{
	if (d->preview == NULL || d->needs == NULL)
		return false;
	for (size_t i = 0; i < d->preview->len; i++)
		if (dict_find(d->before->installed, d->preview->keys[i]) != NULL &&
		    dict_find(d->brought, d->preview->keys[i]) == NULL)
			return false;
	return previews_all(d->preview, d->brought);
}

/* Adds the package that a need calls for, if any. Returns false if the manager has a choice. */
static bool
follow_need(const struct division *d, const struct value *alternatives, struct value *brings)
{
	struct value *name = NULL;
	size_t coming = 0;
	bool is_met = false;

	for (size_t i = 0; i < alternatives->len; i++) {
		name = alternatives->items[i];
		const struct value *offers = dict_find(d->offers, name);

		is_met |= dict_find(d->before->installed, name) != NULL ||
		    dict_find(d->before->providers, name) != NULL;
		for (size_t k = 0; offers != NULL && k < offers->len; k++) {
			bool is_there = dict_find(d->brought, offers->keys[k]) != NULL ||
			    dict_find(brings, offers->keys[k]) != NULL;

			is_met |= is_there;
			coming += !is_there;
		}
	}
	if (is_met || coming != 1)
		return is_met && coming == 0;
	/* A version that a later state asks for is not the one that a dependency would get. */
	if (alternatives->len > 1 || dict_find(d->preview, name) == NULL ||
	    value_given(dict_find(d->missing, name)))
		return false;
	dict_put(brings, name, dict_find(d->preview, name));
	return true;
}

static struct value *
follow_relations(const struct division *d, const struct value *requested)
{
	struct value *brings = dict_new(d->p->arena);

	for (size_t i = 0; i < requested->len; i++)
		dict_put(brings, requested->keys[i], value_none());
	for (size_t i = 0; i < brings->len; i++) {
		const struct value *needs = dict_find(d->needs, brings->keys[i]);
		struct value *version = dict_find(d->preview, brings->keys[i]);

		if (needs == NULL || version == NULL)
			return NULL;
		container_replace(brings, i, version);
		for (size_t k = 0; k < needs->len; k++)
			if (!follow_need(d, needs->items[k], brings))
				return NULL;
	}
	return brings;
}

/* What the earlier states bring is requested too, so that the manager takes it as given. */
static struct value *
simulate_turn(const struct division *d, const struct value *requested)
{
	struct value *all = dict_new(d->p->arena);
	struct value *brings = dict_new(d->p->arena);

	for (size_t i = 0; i < d->brought->len; i++)
		dict_put(all, d->brought->keys[i], value_none());
	dict_extend(all, d->requested);
	dict_extend(all, requested);
	const struct value *preview = pkg_simulate(d->p, all);

	if (!previews_all(preview, d->brought))
		return NULL;
	for (size_t i = 0; i < preview->len; i++)
		if (dict_find(d->brought, preview->keys[i]) == NULL)
			dict_put(brings, preview->keys[i], preview->items[i]);
	return brings;
}

/*
 * At their turns, the states look at the host as the whole transaction has left it. So a share must
 * remove nothing, and leave alone what an earlier state names. Holds are left to a state by itself.
 */
static bool
fits(const struct division *d, const struct share *share)
{
	const struct value *brings = share->brings;

	for (size_t i = 0; i < brings->len; i++)
		if (!value_truthy(brings->items[i]) ||
		    dict_find(d->named, brings->keys[i]) != NULL ||
		    holds_find(d->p, d->before, d->holds, brings->keys[i]->str.ptr) != NULL)
			return false;
	/* This fails for a virtual name, and for another version of what an earlier state brings.
	 */
	for (size_t i = 0; i < share->requested->len; i++)
		if (dict_find(brings, share->requested->keys[i]) == NULL ||
		    dict_find(d->brought, share->requested->keys[i]) != NULL)
			return false;
	return true;
}

static bool
take_turn(struct division *d, struct share *share)
{
	struct arena *ar = d->p->arena;

	share->requested = pkg_unmet(d->p, d->rules, share->wanted, d->installed);
	share->brings = share->requested->len == 0 ? dict_new(ar) :
	    may_follow_relations(d)                ? follow_relations(d, share->requested) :
						     NULL;
	if (share->brings == NULL)
		share->brings = simulate_turn(d, share->requested);
	if (share->brings == NULL || !fits(d, share))
		return false;
	for (size_t i = 0; i < share->brings->len; i++)
		dict_put(
		    d->installed, share->brings->keys[i], list_of(ar, share->brings->items[i]));
	dict_extend(d->named, share->wanted);
	dict_extend(d->requested, share->requested);
	dict_extend(d->brought, share->brings);
	return true;
}

static bool
adds_repository(const struct value *brings)
{
	for (size_t i = 0; i < brings->len; i++)
		for (size_t k = 0; k < COUNT_OF(repository_packages); k++)
			if (str_glob(repository_packages[k], brings->keys[i]->str.ptr))
				return true;
	return false;
}

/* Returns how many of the states have something missing. */
static size_t
gather_missing(struct division *d, const struct share *shares, size_t count)
{
	size_t busy = 0;

	for (const struct share *share = shares; share < shares + count; share++) {
		const struct value *unmet = pkg_unmet(d->p, d->rules, share->wanted, d->installed);

		busy += unmet->len > 0;
		for (size_t i = 0; i < unmet->len; i++)
			if (dict_find(d->missing, unmet->keys[i]) == NULL)
				dict_put(d->missing, unmet->keys[i], unmet->items[i]);
	}
	return busy;
}

struct value *
shares_divide(struct pkg *p, struct version_rules rules, const struct value *behind,
    struct share *shares, size_t *count)
{
	struct division d = { .p = p,
		.rules = rules,
		.before = pkg_database(p),
		.named = dict_new(p->arena),
		.requested = dict_new(p->arena),
		.brought = dict_new(p->arena),
		.missing = dict_new(p->arena),
		.offers = dict_new(p->arena) };
	size_t taken = 0;

	if (d.before == NULL)
		return NULL;
	d.installed = container_clone(p->arena, d.before->installed);
	for (size_t i = 0; i < behind->len; i++)
		dict_take(d.installed, behind->keys[i]->str.ptr);
	if (gather_missing(&d, shares, *count) < 2 || (d.holds = holds_current(p)) == NULL)
		return NULL;
	if (p->manager->relations != NULL && (d.preview = pkg_simulate(p, d.missing)) != NULL)
		d.needs = p->manager->relations(p, d.preview, d.offers);
	while (taken < *count && take_turn(&d, &shares[taken]))
		if (adds_repository(shares[taken++].brings))
			break;
	*count = taken;
	if (taken < 2)
		return NULL;

	/* What an earlier state pulls in is not requested, so that it is marked as a dependency. */
	if (d.preview == NULL || !value_equal(d.requested, d.missing))
		d.preview = pkg_simulate(p, d.requested);
	return previews_all(d.preview, d.brought) && d.preview->len == d.brought->len ?
	    d.requested :
	    NULL;
}
