/* The states host.present, host.absent and host.only. */

#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/hosts/family.h"
#include "states/hosts/hosts_file.h"
#include "states/lib/fields.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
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
give_name(struct state *st, const struct host_args *a, struct text_file *f, const char *address)
{
	int changed = hosts_add(f, address, a->name, a->comment);

	if (changed > 0)
		plan(st, "added", address, a->name);
	if (changed < 0 || a->comment == NULL || *a->comment == '\0')
		return changed;
	changed = hosts_set_comment(f, address, a->name, a->comment);
	if (changed > 0)
		plan(st, "comment_added", address, a->comment);
	return changed;
}

static bool
is_wanted(struct arena *ar, const struct host_args *a, struct str address)
{
	for (size_t i = 0; i < a->ip->len; i++)
		if (hosts_same_address(value_show(ar, a->ip->items[i]), address))
			return true;
	return false;
}

static int
handle_other_addresses(struct state *st, const struct host_args *a, struct text_file *f)
{
	const struct value *known = hosts_addresses(f, a->name);

	for (size_t i = 0; i < known->len; i++) {
		const char *address = known->items[i]->str.ptr;

		if (is_wanted(st->arena, a, str_of(address)))
			continue;
		if (!a->clean)
			state_warn(st, "%s is also a name of %s; add that to ip, or set clean",
			    a->name, address);
		else if (hosts_remove(f, address, a->name) < 0)
			return -1;
		else
			plan(st, "removed", address, a->name);
	}
	return 0;
}

static int
host_present(struct state *st, const void *args)
{
	const struct host_args *a = args;
	const char *shown = value_join(st->arena, a->ip, ", ").ptr;
	struct text_file f;

	if (hosts_open(st->task, &f) < 0)
		return -1;
	hosts_focus(&f, a->ip, a->name);
	for (size_t i = 0; i < a->ip->len; i++)
		if (give_name(st, a, &f, value_show_text(st->arena, a->ip->items[i])) < 0)
			return -1;
	if (handle_other_addresses(st, a, &f) < 0)
		return -1;
	if (!text_file_differs(&f))
		return state_ok(st, "Host %s (%s) is already present", a->name, shown);
	if (!state_may_change(st, "set host %s (%s)", a->name, shown))
		return 0;
	if (text_file_write(&f, PERMS_ANY) < 0)
		return -1;
	return state_done(st, "Set host %s (%s)", a->name, shown);
}

static int
host_absent(struct state *st, const void *args)
{
	const struct host_args *a = args;
	const char *shown = value_join(st->arena, a->ip, ", ").ptr;
	struct text_file f;

	if (hosts_open(st->task, &f) < 0)
		return -1;
	text_file_focus(&f, str_of(a->name));
	for (size_t i = 0; i < a->ip->len; i++)
		if (hosts_remove(&f, value_show_text(st->arena, a->ip->items[i]), a->name) < 0)
			return -1;
	if (!text_file_differs(&f))
		return state_ok(st, "Host %s (%s) is already absent", a->name, shown);
	if (!state_may_change(st, "remove host %s (%s)", a->name, shown))
		return 0;
	if (text_file_write(&f, PERMS_ANY) < 0)
		return -1;
	state_plan_text(st, "host", a->name);
	return state_done(st, "Removed host %s (%s)", a->name, shown);
}

static int
host_only(struct state *st, const void *args)
{
	const struct host_args *a = args;
	const struct value *names =
	    fields_split(st->arena, value_join(st->arena, a->hostnames, " "));
	struct str new = value_join(st->arena, names, " ");
	struct text_file f;

	if (hosts_open(st->task, &f) < 0)
		return -1;
	hosts_focus(&f, list_of(st->arena, value_text(st->arena, a->name)), "");
	struct str old = value_join(st->arena, hosts_names(&f, a->name), " ");
	if (str_equal(old, new))
		return state_ok(st, "%s is already set to \"%s\"", a->name, new.ptr);
	if (hosts_replace(&f, a->name, new.ptr) < 0)
		return -1;
	if (!state_may_change(st, "change %s from \"%s\" to \"%s\"", a->name, old.ptr, new.ptr))
		return 0;
	if (text_file_write(&f, PERMS_ANY) < 0)
		return -1;
	state_plan_old_new(st, a->name, value_str(st->arena, old), value_str(st->arena, new));
	return state_done(st, "Changed %s from \"%s\" to \"%s\"", a->name, old.ptr, new.ptr);
}

const struct state_def host_states[] = {
	DEFINE("host.absent", "No such name for these addresses in the hosts file.", absent_spec,
	    struct host_args, host_absent, .signature.settings = "hosts.file"),
	DEFINE("host.only", "Exactly these names for an address in the hosts file.", only_spec,
	    struct host_args, host_only, .signature.settings = "hosts.file"),
	DEFINE("host.present", "A name for these addresses in the hosts file.", present_spec,
	    struct host_args, host_present, .signature.settings = "hosts.file"),
	{ .run = NULL },
};
