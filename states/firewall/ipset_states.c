/* The states of ipset: sets, and entries in them. */

#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/firewall/family.h"
#include "states/firewall/ipset.h"
#include "states/lib/fields.h"
#include "states/lib/resource.h"
#include "thin/agent.h"
#include "thin/state.h"

#define SET_FLAGS "comment counters skbinfo forceadd"

const struct arg_spec ipset_create_spec[] = {
	IPSET_SET_ROW("name"),
	ARG(struct ipset_args, set_type, ARG_TEXT, "such as hash:net", .required = true),
	IPSET_FAMILY_ROW,
	IPSET_OPTIONS_ROW,
	{ 0 },
};

static const struct arg_spec set_spec[] = {
	IPSET_SET_ROW("name"),
	IPSET_FAMILY_ROW,
	ARG(struct ipset_args, options, ARG_KEYWORDS, "Salt lets these pass"),
	{ 0 },
};

static const struct arg_spec entries_spec[] = {
	ARG_WITHOUT_EFFECT("name", "only a label"),
	IPSET_ENTRY_ROW,
	IPSET_FAMILY_ROW,
	IPSET_SET_ROW("set_name"),
	IPSET_OPTIONS_ROW,
	{ 0 },
};

/* The type is first, and the others are the options of `ipset create`. */
static const struct property set_properties[] = {
	{ .name = "set_type", .flags = PROPERTY_FIXED },
	{ .name = "family", .flags = PROPERTY_FIXED },
	{ .name = "maxelem", .flags = PROPERTY_FIXED },
	{ .name = "timeout", .flags = PROPERTY_FIXED },
	{ .name = "comment", .flags = PROPERTY_FIXED },
	{ .name = "counters", .flags = PROPERTY_FIXED },
	{ .name = "skbinfo", .flags = PROPERTY_FIXED },
	{ .name = "forceadd", .flags = PROPERTY_FIXED },
	{ .name = "range", .flags = PROPERTY_INITIAL },
	{ .name = "netmask", .flags = PROPERTY_INITIAL },
	{ .name = "markmask", .flags = PROPERTY_INITIAL },
	{ .name = "hashsize", .flags = PROPERTY_INITIAL },
	{ .name = "bucketsize", .flags = PROPERTY_INITIAL },
	{ .name = "size", .flags = PROPERTY_INITIAL },
	{ 0 },
};

static int
read_set(const struct resource *r, struct value *found)
{
	const struct value *set;
	int exists = ipset_read(r->task, r->name, &set);
	const struct value *header = dict_get(set, "header");

	for (size_t i = 0; exists > 0 && i < header->len; i++) {
		const char *word = header->items[i]->str.ptr;

		if (i == 0)
			dict_set_text(found, "set_type", word);
		else if (str_among(word, SET_FLAGS) || i + 1 == header->len)
			dict_set_bool(found, word, true);
		else
			dict_set(found, word, header->items[++i]);
	}
	return exists;
}

static int
create_set(const struct resource *r)
{
	struct buf command = buf_new(r->task->arena);

	buf_printf(&command, "create %s %s", r->name, dict_text(r->wanted, "set_type"));
	for (const struct property *p = set_properties + 1; p->name != NULL; p++) {
		const struct value *v = dict_get(r->wanted, p->name);

		if (v != NULL)
			buf_printf(&command, " %s %s", p->name,
			    str_among(p->name, SET_FLAGS) ? "" :
							    value_show_text(r->task->arena, v));
	}
	buf_add_char(&command, '\n');
	return ipset_restore(r->task, buf_text(&command));
}

/* A set that a rule uses cannot be destroyed, and then it keeps its entries. */
static int
destroy_set(const struct resource *r)
{
	return ipset_restore(r->task, str_printf(r->task->arena, "destroy %s\n", r->name));
}

static const struct resource_type set_type = {
	.noun = "IP set",
	.properties = set_properties,
	.read = read_set,
	.create = create_set,
	.remove = destroy_set,
	.dry_run_omits_changes = true,
	.needs_provider = true,
};

static int
want_option(struct resource *r, const char *key, struct value *v)
{
	const struct property *p = set_properties;

	while (p->name != NULL && strcmp(p->name, key) != 0)
		p++;
	if (p->name == NULL)
		return err_set(r->task->err, "a set has no option '%s'", key);
	if (str_among(key, SET_FLAGS))
		v = value_truthy(v) ? value_bool(true) : NULL;
	if (!value_given(v))
		return 0;
	dict_set(r->wanted, key, v);
	return fields_require_word(r->task, key, value_show_text(r->task->arena, v), "\"");
}

int
ipset_set_present(struct state *st, const void *args)
{
	const struct ipset_args *a = args;
	struct resource r = resource_new(st, &set_type, a->set, a);

	if (a->family != NULL && !str_among(a->family, "ipv4 ip4 ipv6 ip6"))
		return err_set(st->err, "the family must be ipv4 or ipv6, not '%s'", a->family);
	/* Only these types have a family. */
	if (a->family != NULL &&
	    (str_glob("hash:ip*", a->set_type) || str_glob("hash:net*", a->set_type)))
		dict_set_text(
		    r.wanted, "family", strchr(a->family, '6') != NULL ? "inet6" : "inet");
	for (size_t i = 0; i < a->options->len; i++)
		if (want_option(&r, value_show_text(st->arena, a->options->keys[i]),
			a->options->items[i]) < 0)
			return -1;
	return want_option(&r, "set_type", value_text(st->arena, a->set_type)) < 0 ?
	    -1 :
	    resource_present(&r);
}

int
ipset_set_absent(struct state *st, const void *args)
{
	const struct ipset_args *a = args;
	struct resource r = resource_new(st, &set_type, a->set, a);

	return resource_absent(&r);
}

/* The entries that a state names. */
struct entries {
	const char *set;
	const struct value *elements;
	const struct value *before; /* the set's members */
	bool present;
};

/* An element with those of its `options` that last, and that the `wanted` ones ask about. */
static struct value *
entry_text(struct arena *ar, const struct value *element, struct str options, struct str wanted)
{
	struct str comment;
	bool has_comment = str_cut(options, "comment \"", &options, &comment);
	bool shows_comment = has_comment && str_find(wanted, STR("comment \"")) != STR_NOT_FOUND;
	struct str after = STR("");

	str_cut(comment, "\"", &comment, &after);
	bool excluded =
	    strstr(str_printf(ar, "%.*s%.*s", STR_ARG(options), STR_ARG(after)), "nomatch") != NULL;

	return value_printf(ar, "%s%s%s", element->str.ptr, excluded ? " nomatch" : "",
	    shows_comment ? str_printf(ar, " comment \"%.*s\"", STR_ARG(comment)) : "");
}

static int
read_entries(const struct resource *r, struct value *found)
{
	const struct entries *e = r->context;
	struct value *entries = dict_ensure(found, "entries", VALUE_LIST);
	const struct value *set;

	if (ipset_read(r->task, e->set, &set) < 0)
		return -1;
	for (size_t i = 0; i < e->elements->len; i++) {
		const struct value *options =
		    dict_find(dict_get(set, "members"), e->elements->keys[i]);

		if (options != NULL)
			list_add(entries,
			    entry_text(r->task->arena, e->elements->keys[i], options->str,
				e->elements->items[i]->str));
	}
	return 1;
}

/* ipset has no transactions, so after a failure the named entries are put back as they were. */
static int
update_entries(const struct resource *r)
{
	const struct entries *e = r->context;
	const struct value *changing =
	    e->present ? resource_gained(r, "entries") : resource_lost(r, "entries");
	struct buf commands = buf_new(r->task->arena);
	struct buf undo = buf_new(r->task->arena);
	struct task quiet = *r->task;
	struct err ignored;

	for (size_t i = 0; i < changing->len; i++) {
		const char *element =
		    fields_split(r->task->arena, changing->items[i]->str)->items[0]->str.ptr;
		const char *old = dict_text(e->before, element);

		buf_printf(&commands, "%s %s %s %s\n", e->present ? "add" : "del", e->set, element,
		    e->present ? dict_text(e->elements, element) : "");
		buf_printf(&undo, "%s %s %s %s\n", old != NULL ? "add" : "del", e->set, element,
		    old != NULL ? old : "");
	}
	if (ipset_restore(r->task, buf_text(&commands)) == 0)
		return 0;
	quiet.err = &ignored;
	ipset_restore(&quiet, buf_text(&undo));
	return -1;
}

static const struct resource_type entries_type = {
	.noun = "IP set",
	.properties =
	    (const struct property[]){ { .name = "entries", .flags = PROPERTY_SET }, { 0 } },
	.read = read_entries,
	.update = update_entries,
	.dry_run_omits_changes = true,
};

static int
no_such_set(struct state *st, const char *name, int exists)
{
	if (exists == 0)
		err_format(st->err, "there is no set %s", name);
	return resource_unreadable(st);
}

static int
manage_entries(struct state *st, const struct ipset_args *a, bool present)
{
	struct entries e = { .set = a->set, .present = present };
	struct resource r = resource_new(st, &entries_type, a->set, &e);
	struct value *wanted = dict_ensure(r.wanted, "entries", VALUE_LIST);
	const struct value *set;
	int exists = ipset_read(st->task, a->set, &set);

	if (exists == 0 && !present)
		return state_ok(st, "There is no set %s", a->set);
	if (exists <= 0)
		return no_such_set(st, a->set, exists);
	e.before = dict_get(set, "members");
	if ((e.elements = ipset_elements(st->task, a, set)) == NULL)
		return -1;
	for (size_t i = 0; present && i < e.elements->len; i++)
		list_add(wanted,
		    entry_text(st->arena, e.elements->keys[i], e.elements->items[i]->str,
			e.elements->items[i]->str));
	return resource_present(&r);
}

int
ipset_present(struct state *st, const void *args)
{
	return manage_entries(st, args, true);
}

int
ipset_absent(struct state *st, const void *args)
{
	return manage_entries(st, args, false);
}

static int
ipset_flush(struct state *st, const void *args)
{
	const char *name = ((const struct ipset_args *)args)->set;
	const struct value *set;
	int exists = ipset_read(st->task, name, &set);

	if (exists <= 0)
		return no_such_set(st, name, exists);
	const struct value *members = dict_get(set, "members");

	if (members->len == 0)
		return state_ok(st, "The IP set %s is empty", name);
	if (!state_may_change(st, "empty the IP set %s", name))
		return 0;
	if (ipset_restore(st->task, str_printf(st->arena, "flush %s\n", name)) < 0)
		return -1;
	state_plan_old_new(st, "entries", dict_keys(st->arena, members), list_new(st->arena));
	return state_done(st, "Emptied the IP set %s", name);
}

const struct state_def ipset_states[] = {
	DEFINE("ipset.absent", "No such entries in a set.", entries_spec, struct ipset_args,
	    ipset_absent),
	DEFINE("ipset.flush", "An empty set.", set_spec, struct ipset_args, ipset_flush),
	DEFINE(
	    "ipset.present", "Entries in a set.", entries_spec, struct ipset_args, ipset_present),
	DEFINE("ipset.set_absent", "No such set.", set_spec, struct ipset_args, ipset_set_absent),
	DEFINE("ipset.set_present", "A set of addresses or ports.", ipset_create_spec,
	    struct ipset_args, ipset_set_present),
	{ .run = NULL },
};
