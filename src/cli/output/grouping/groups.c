#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/str.h"
#include "cli/output/grouping/groups.h"
#include "cli/output/grouping/likeness.h"
#include "data/container.h"
#include "data/value.h"

/*
 * A text that names its host both as itself and as one of many, as a list of peers does, is found
 * by neither key. It is compared with the latest few groups of its state.
 */
#define RECENT_GROUPS 8

struct groups *
groups_new(struct arena *ar)
{
	struct groups *g = ARENA_NEW(ar, struct groups);

	*g = (struct groups){ .arena = ar,
		.by_text = dict_new(ar),
		.by_subject = dict_new(ar),
		.hosts = list_new(ar),
		.sound = list_new(ar) };
	return g;
}

struct value *
groups_add_host(struct groups *g, const char *id)
{
	struct value *host = value_text(g->arena, id);

	list_add(g->hosts, host);
	return host;
}

/* `number` is 1 + the group's index, or 0 for none. */
static bool
join(struct groups *g, size_t number, struct value *host, const struct finding *found)
{
	if (number == 0)
		return false;
	struct group *group = &g->items[number - 1];

	if (group->verdict != found->verdict ||
	    group->hosts->items[group->hosts->len - 1] == host ||
	    !likeness_join(&group->sample, found->text, group->hosts->len == 1))
		return false;
	list_add(group->hosts, host);
	group->position = MAX_OF(group->position, found->position);
	return true;
}

static const char *
key_of(struct arena *ar, const struct finding *found, bool with_name)
{
	return str_printf(ar, "%d%s", found->verdict,
	    digest_of(ar, DIGEST_SHA256, likeness_key(ar, found->text, with_name)));
}

void
groups_add(struct groups *g, struct arena *scratch, struct value *host, const struct finding *found)
{
	const char *keys[] = { key_of(scratch, found, true), key_of(scratch, found, false) };
	size_t latest = (size_t)dict_int(g->by_subject, found->subject, 0);

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (join(g, (size_t)dict_int(g->by_text, keys[i], 0), host, found))
			return;
	for (size_t i = 0, number = latest; i < RECENT_GROUPS && number > 0; i++) {
		if (join(g, number, host, found))
			return;
		number = g->items[number - 1].earlier;
	}
	g->items = arena_reserve(g->arena, g->items, g->len, &g->capacity, sizeof(*g->items));
	struct group *group = &g->items[g->len++];

	*group = (struct group){ .verdict = found->verdict,
		.position = found->position,
		.sample = buf_new(g->arena),
		.hosts = list_new(g->arena),
		.earlier = latest };
	buf_add(&group->sample, found->text);
	list_add(group->hosts, host);
	dict_set_int(g->by_subject, found->subject, (int64_t)g->len);
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		dict_set_int(g->by_text, keys[i], (int64_t)g->len);
}
