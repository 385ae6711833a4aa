#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/hosts/family.h"
#include "states/hosts/hosts_file.h"
#include "states/lib/machine.h"
#include "thin/state.h"

struct host_args {
	const char *name;
	struct value *ip;
	const char *comment;
	bool clean;
	struct value *hostnames;
};

static const struct arg_spec present_spec[] = {
	ARG(struct host_args, name, ARG_TEXT, "the host name", .required = true),
	ARG(struct host_args, ip, ARG_LIST, "its addresses", .required = true),
	ARG(struct host_args, comment, ARG_TEXT, "a note at the end of their lines"),
	ARG(struct host_args, clean, ARG_BOOL, "take the name from every other address"),
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	ARG(struct host_args, name, ARG_TEXT, "the host name", .required = true),
	ARG(struct host_args, ip, ARG_LIST, "the addresses that must not have it",
	    .required = true),
	{ 0 },
};

static const struct arg_spec only_spec[] = {
	ARG(struct host_args, name, ARG_TEXT, "the address", .required = true),
	ARG(struct host_args, hostnames, ARG_LIST, "all of its names", .required = true),
	{ 0 },
};

static void
plan(struct state *st, const char *kind, const char *address, const char *text)
{
	list_add_text(
	    dict_ensure(dict_ensure(st->planned, kind, VALUE_DICT), address, VALUE_LIST), text);
}

static int
give_name(struct state *st, const struct host_args *a, struct hosts *h, const char *address)
{
	if (!hosts_has(h, address, a->name))
		plan(st, "added", address, a->name);
	if (hosts_add(h, address, a->name) < 0)
		return -1;
	if (a->comment == NULL || *a->comment == '\0')
		return 0;
	const struct value *before = dict_get(dict_get(h->table, address), "comment");
	if (hosts_set_comment(h, address, a->comment) < 0)
		return -1;
	if (!value_equal(before, dict_get(dict_get(h->table, address), "comment")))
		plan(st, "comment_added", address, a->comment);
	return 0;
}

static void
handle_other_addresses(
    struct state *st, const struct host_args *a, struct hosts *h, const struct value *wanted)
{
	const struct value *known = dict_keys(st->arena, h->table);

	for (size_t i = 0; i < known->len; i++) {
		const char *address = known->items[i]->str.ptr;

		if (list_has_text(wanted, address) || !hosts_has(h, address, a->name))
			continue;
		if (a->clean) {
			plan(st, "removed", address, a->name);
			hosts_remove(h, address, a->name);
		} else {
			state_warn(st, "%s is also a name of %s; add that to ip, or set clean",
			    a->name, address);
		}
	}
}

static int
host_present(struct state *st, const void *args)
{
	const struct host_args *a = args;
	const struct value *addresses = as_texts(st->arena, a->ip);
	const char *shown = value_join(st->arena, addresses, ", ").ptr;
	struct hosts h;

	if (hosts_load(st->task, &h) < 0)
		return -1;
	for (size_t i = 0; i < addresses->len; i++)
		if (give_name(st, a, &h, addresses->items[i]->str.ptr) < 0)
			return -1;
	handle_other_addresses(st, a, &h, addresses);
	if (!h.changed)
		return state_ok(st, "Host %s (%s) is already present", a->name, shown);
	if (!state_may_change(st, "set host %s (%s)", a->name, shown))
		return 0;
	return hosts_save(&h) < 0 ? -1 : state_done(st, "Set host %s (%s)", a->name, shown);
}

static int
host_absent(struct state *st, const void *args)
{
	const struct host_args *a = args;
	const char *shown = value_join(st->arena, a->ip, ", ").ptr;
	struct hosts h;

	if (hosts_load(st->task, &h) < 0)
		return -1;
	for (size_t i = 0; i < a->ip->len; i++)
		hosts_remove(&h, value_show_text(st->arena, a->ip->items[i]), a->name);
	if (!h.changed)
		return state_ok(st, "Host %s (%s) is already absent", a->name, shown);
	if (!state_may_change(st, "remove host %s (%s)", a->name, shown))
		return 0;
	state_plan_text(st, "host", a->name);
	return hosts_save(&h) < 0 ? -1 : state_done(st, "Removed host %s (%s)", a->name, shown);
}

static int
host_only(struct state *st, const void *args)
{
	const struct host_args *a = args;
	const struct value *names =
	    split_words(st->arena, value_join(st->arena, a->hostnames, " "));
	struct str new = value_join(st->arena, names, " ");
	struct hosts h;

	if (hosts_load(st->task, &h) < 0)
		return -1;
	struct str old = value_join(st->arena, hosts_names(&h, a->name), " ");
	if (str_equal(old, new))
		return state_ok(st, "%s is already set to \"%s\"", a->name, new.ptr);
	if (hosts_replace(&h, a->name, new.ptr, NULL) < 0)
		return -1;
	if (!state_may_change(st, "change %s from \"%s\" to \"%s\"", a->name, old.ptr, new.ptr))
		return 0;
	if (hosts_save(&h) < 0)
		return -1;
	state_plan_old_new(st, a->name, value_str(st->arena, old), value_str(st->arena, new));
	return state_done(st, "Changed %s from \"%s\" to \"%s\"", a->name, old.ptr, new.ptr);
}

const struct state_def host_states[] = {
	DEFINE("host.absent", "No such name for these addresses in the hosts file.", absent_spec,
	    struct host_args, host_absent),
	DEFINE("host.only", "Exactly these names for an address in the hosts file.", only_spec,
	    struct host_args, host_only),
	DEFINE("host.present", "A name for these addresses in the hosts file.", present_spec,
	    struct host_args, host_present),
	{ .run = NULL },
};
