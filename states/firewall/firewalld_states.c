/*
 * firewalld.present and firewalld.service. firewalld has a permanent configuration and a running
 * one, and a state holds only if both agree with it.
 */

#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/firewall/family.h"
#include "states/firewall/firewall.h"
#include "states/firewall/firewalld.h"
#include "states/lib/fields.h"
#include "states/lib/resource.h"
#include "thin/agent.h"
#include "thin/state.h"

enum setting {
	BLOCK_ICMP,
	MASQUERADE,
	PORTS,
	PORT_FWD,
	SERVICES,
	INTERFACES,
	SOURCES,
	RICH_RULES,
	PROTOCOLS,
	SETTING_COUNT,
};

static const struct {
	const char *key; /* in listings */
	const char *option; /* after --add- or --remove- */
} settings[] = {
	[BLOCK_ICMP] = { "icmp-blocks", "icmp-block" },
	[MASQUERADE] = { "masquerade", "masquerade" },
	[PORTS] = { "ports", "port" },
	[PORT_FWD] = { "forward-ports", "forward-port" },
	[SERVICES] = { "services", "service" },
	[INTERFACES] = { "interfaces", "interface" },
	[SOURCES] = { "sources", "source" },
	[RICH_RULES] = { "rich rules", "rich-rule" },
	[PROTOCOLS] = { "protocols", "protocol" },
};

static const struct property properties[] = {
	[BLOCK_ICMP] = { .name = "block_icmp", .flags = PROPERTY_SET },
	[MASQUERADE] = { .name = "masquerade" },
	[PORTS] = { .name = "ports", .flags = PROPERTY_SET },
	[PORT_FWD] = { .name = "port_fwd", .flags = PROPERTY_SET },
	[SERVICES] = { .name = "services", .flags = PROPERTY_SET },
	[INTERFACES] = { .name = "interfaces", .flags = PROPERTY_SET },
	[SOURCES] = { .name = "sources", .flags = PROPERTY_SET },
	[RICH_RULES] = { .name = "rich_rules", .flags = PROPERTY_SET },
	[PROTOCOLS] = { .name = "protocols", .flags = PROPERTY_SET },
	{ .name = "default" },
	{ .name = "loaded" },
	{ 0 },
};

struct firewalld_args {
	const char *name;
	struct value *members[SETTING_COUNT];
	bool prune[SETTING_COUNT];
	bool is_default;
};

#define MEMBERS_ROW(word, setting, help) \
	ARG_NAMED(word, struct firewalld_args, members[setting], ARG_ANY, help)
#define SETTING_ROWS(word, setting, help) \
	MEMBERS_ROW(word, setting, help), \
	    ARG_NAMED("prune_" word, struct firewalld_args, prune[setting], ARG_BOOL, \
		"remove all others")

static const struct arg_spec zone_spec[] = {
	ARG(struct firewalld_args, name, ARG_TEXT, "the zone", .required = true),
	SETTING_ROWS("block_icmp", BLOCK_ICMP, "ICMP types to block"),
	ARG_NAMED(
	    "default", struct firewalld_args, is_default, ARG_BOOL, "make it the default zone"),
	MEMBERS_ROW("masquerade", MASQUERADE, "True or False"),
	SETTING_ROWS("ports", PORTS, "such as 443/tcp"),
	SETTING_ROWS("port_fwd", PORT_FWD, "each as PORT:TO_PORT:PROTOCOL[:TO_ADDRESS]"),
	SETTING_ROWS("services", SERVICES, "services to allow"),
	SETTING_ROWS("interfaces", INTERFACES, "interfaces to move into the zone"),
	SETTING_ROWS("sources", SOURCES, "addresses that belong to the zone"),
	SETTING_ROWS("rich_rules", RICH_RULES, "rules in firewalld's own language"),
	{ 0 },
};

static const struct arg_spec service_spec[] = {
	ARG(struct firewalld_args, name, ARG_TEXT, "the service", .required = true),
	MEMBERS_ROW("ports", PORTS, "all of its ports, such as 443/tcp"),
	MEMBERS_ROW("protocols", PROTOCOLS, "all of its protocols"),
	{ 0 },
};

/* A zone or a service, as a state wants it. Members that are NULL are left alone. */
struct subject {
	const char *kind;
	struct firewalld_args wanted;
};

static bool
is_zone(const struct subject *s)
{
	return strcmp(s->kind, "zone") == 0;
}

/* Every zone, or the one service if it exists. */
static const struct value *
read_listing(struct task *t, const struct subject *s, bool permanent)
{
	const char *which = permanent ? "--permanent" : NULL;

	if (is_zone(s))
		return firewall_read(
		    t, WORDS("firewall-cmd", "--list-all-zones", which), firewalld_parse);
	const struct value *names =
	    firewall_read(t, WORDS("firewall-cmd", "--get-services", which), fields_split);

	if (names == NULL || !list_has_text(names, s->wanted.name))
		return names != NULL ? dict_new(t->arena) : NULL;
	return firewall_read(t,
	    WORDS("firewall-cmd", str_printf(t->arena, "--info-service=%s", s->wanted.name), which),
	    firewalld_parse);
}

struct difference {
	struct value *has;
	struct value *lost;
	struct value *gained;
};

static struct difference
compare(struct arena *ar, const struct firewalld_args *wanted, enum setting setting,
    const struct value *found, bool permanent)
{
	const char *key = settings[setting].key;
	struct difference d = { firewalld_members(ar, found, key), list_new(ar), list_new(ar) };

	if (wanted->members[setting] == NULL)
		return d;
	/* NetworkManager binds interfaces in the running configuration alone. */
	if (wanted->prune[setting] && (permanent || setting != INTERFACES))
		d.lost = firewalld_lacking(ar, key, d.has, wanted->members[setting]);
	d.gained = firewalld_lacking(
	    ar, key, wanted->members[setting], firewalld_lacking(ar, "", d.has, d.lost));
	return d;
}

static bool
differs(struct difference d)
{
	return d.lost->len > 0 || d.gained->len > 0;
}

/* The wanted value is put in firewalld's own spelling here, so that the engine can compare it. */
static void
note_setting(
    const struct resource *r, struct value *found, enum setting setting, struct difference d)
{
	struct value *next = firewalld_lacking(r->task->arena, "", d.has, d.lost);

	list_extend(next, d.gained);
	dict_set(found, properties[setting].name,
	    setting == MASQUERADE ? value_bool(list_has_text(d.has, "yes")) : d.has);
	dict_set(r->wanted, properties[setting].name,
	    setting == MASQUERADE ? value_bool(list_has_text(next, "yes")) : next);
}

static int
read_subject(const struct resource *r, struct value *found)
{
	const struct subject *s = r->context;
	const struct value *stored = read_listing(r->task, s, true);
	const struct value *running = stored != NULL ? read_listing(r->task, s, false) : NULL;

	if (running == NULL)
		return -1;
	stored = firewalld_settings(stored, r->name);
	running = firewalld_settings(running, r->name);
	for (enum setting i = 0; i < SETTING_COUNT; i++) {
		struct difference d = compare(r->task->arena, &s->wanted, i, stored, true);

		if (!differs(d) && running != NULL)
			d = compare(r->task->arena, &s->wanted, i, running, false);
		if (s->wanted.members[i] != NULL)
			note_setting(r, found, i, d);
	}
	if (stored != NULL) {
		dict_set_bool(found, "loaded", running != NULL);
		dict_set_bool(r->wanted, "loaded", true);
	}
	if (s->wanted.is_default) {
		struct value *zone =
		    firewall_read(r->task, WORDS("firewall-cmd", "--get-default-zone"), value_str);

		if (zone == NULL)
			return -1;
		dict_set(found, "default", zone);
	}
	return stored != NULL;
}

static int
run_on_members(struct task *t, const struct subject *s, const char *verb, enum setting setting,
    const struct value *members, bool permanent)
{
	struct words options = words_new(t->arena);

	words_add(&options, str_printf(t->arena, "--%s=%s", s->kind, s->wanted.name));
	for (size_t i = 0; i < members->len; i++) {
		const char *member = members->items[i]->str.ptr;

		if (setting != MASQUERADE)
			words_add(&options,
			    str_printf(
				t->arena, "--%s-%s=%s", verb, settings[setting].option, member));
		else if (strcmp(member, "yes") == 0)
			words_add(&options, str_printf(t->arena, "--%s-masquerade", verb));
	}
	return options.len == 1 || firewalld_run(t, options.items, permanent) != NULL ? 0 : -1;
}

/* Makes one configuration agree with the subject. `found` is what it has now. */
static int
converge(struct task *t, const struct subject *s, const struct value *found, bool permanent,
    bool prunes_interfaces)
{
	for (enum setting i = 0; i < SETTING_COUNT; i++) {
		struct difference d = compare(t->arena, &s->wanted, i, found, prunes_interfaces);

		if (run_on_members(t, s, "remove", i, d.lost, permanent) < 0 ||
		    run_on_members(
			t, s, i == INTERFACES ? "change" : "add", i, d.gained, permanent) < 0)
			return -1;
	}
	return 0;
}

/* Goes back to an `old` listing. An interface may have been taken from any zone in it. */
static void
restore(struct task *t, const struct subject *s, const struct value *old, bool permanent)
{
	const struct value *now = read_listing(t, s, permanent);

	for (size_t i = 0; now != NULL && i < old->len; i++) {
		struct subject was = { s->kind,
			{ .name = fields_split(t->arena, old->keys[i]->str)->items[0]->str.ptr } };
		bool is_own = strcmp(was.wanted.name, s->wanted.name) == 0;

		for (enum setting k = 0; k < SETTING_COUNT; k++) {
			if (s->wanted.members[k] != NULL && (is_own || k == INTERFACES))
				was.wanted.members[k] =
				    firewalld_members(t->arena, old->items[i], settings[k].key);
			was.wanted.prune[k] = is_own;
		}
		converge(t, &was, firewalld_settings(now, was.wanted.name), permanent, true);
	}
}

static int
run_on_subject(struct task *t, const char *option, const struct subject *s, bool permanent)
{
	const char *word = str_printf(t->arena, "--%s-%s=%s", option, s->kind, s->wanted.name);

	return firewalld_run(t, WORDS(word), permanent) != NULL ? 0 : -1;
}

/*
 * A reload drops what any zone has only in the running configuration. So it is kept for what cannot
 * be done otherwise: a new zone, or a service that is new or has changed.
 */
static int
activate(struct task *t, const struct subject *s, const struct value *stored,
    const struct value *running)
{
	struct value *unbound = compare(t->arena, &s->wanted, INTERFACES, stored, true).lost;

	if (!is_zone(s) || running == NULL || converge(t, s, running, false, false) < 0) {
		const struct value *zones = firewalld_run(t, WORDS("--reload"), false) != NULL ?
		    read_listing(t, s, false) :
		    NULL;

		/* Interfaces keep their zones through a reload. */
		if (zones == NULL ||
		    converge(t, s, firewalld_settings(zones, s->wanted.name), false, false) < 0)
			return -1;
	}
	/* Only those that the zone also has in the running configuration can be removed there. */
	struct value *bound = firewalld_members(t->arena, running, settings[INTERFACES].key);

	unbound = firewalld_lacking(
	    t->arena, "", unbound, firewalld_lacking(t->arena, "", unbound, bound));
	return run_on_members(t, s, "remove", INTERFACES, unbound, false);
}

static int
write_subject(const struct resource *r)
{
	const struct subject *s = r->context;
	struct task *t = r->task;
	const struct value *all_stored = read_listing(t, s, true);
	const struct value *all_running = all_stored != NULL ? read_listing(t, s, false) : NULL;
	const struct value *stored = firewalld_settings(all_stored, r->name);
	struct task quiet = *t;
	struct err ignored;

	if (all_running == NULL || (stored == NULL && run_on_subject(t, "new", s, true) < 0))
		return -1;
	bool is_stored = converge(t, s, stored, true, true) == 0;

	if (is_stored && activate(t, s, stored, firewalld_settings(all_running, r->name)) == 0 &&
	    (dict_get(r->changing, "default") == NULL ||
		run_on_subject(t, "set-default", s, false) == 0))
		return 0;
	quiet.err = &ignored;
	if (stored == NULL)
		run_on_subject(&quiet, "delete", s, true);
	restore(&quiet, s, all_stored, true);
	if (is_stored && (stored == NULL || !is_zone(s)))
		firewalld_run(&quiet, WORDS("--reload"), false);
	if (is_stored && is_zone(s))
		restore(&quiet, s, all_running, false);
	return -1;
}

#define SUBJECT_TYPE \
	.properties = properties, .read = read_subject, .create = write_subject, \
	.update = write_subject, .needs_provider = true

static const struct resource_type zone_type = {
	.noun = "zone", SUBJECT_TYPE, .dry_run_omits_changes = true
};
static const struct resource_type service_type = { .noun = "service", SUBJECT_TYPE };

static const char *
forward_text(struct task *t, struct str text)
{
	struct str rest = text;
	struct str port;
	struct str to_port;
	struct str protocol;

	if (!str_cut(rest, ":", &port, &rest) || !str_cut(rest, ":", &to_port, &rest))
		return err_null(t->err, "'%s' is not PORT:TO_PORT:PROTOCOL[:TO_ADDRESS]", text.ptr);
	str_cut(rest, ":", &protocol, &rest);
	return str_printf(t->arena, "port=%.*s:proto=%.*s:toport=%.*s:toaddr=%.*s", STR_ARG(port),
	    STR_ARG(protocol), STR_ARG(to_port), STR_ARG(rest));
}

/* The members as a list of text, as firewall-cmd takes them. */
static struct value *
checked_members(struct task *t, enum setting setting, struct value *given)
{
	const struct value *items = list_of(t->arena, given);
	struct value *members = list_new(t->arena);
	const char *what = properties[setting].name;

	if (setting == MASQUERADE)
		return list_of(t->arena, value_text(t->arena, value_truthy(given) ? "yes" : "no"));
	for (size_t i = 0; i < items->len; i++) {
		const char *text =
		    str_dup(t->arena, str_trim(value_show(t->arena, items->items[i])));

		if ((setting == RICH_RULES ? fields_require_line(t, "a rich rule", text) :
					     fields_require_word(t, what, text, "")) < 0)
			return NULL;
		if (setting == PORT_FWD && (text = forward_text(t, str_of(text))) == NULL)
			return NULL;
		list_add_text(members, text);
	}
	return members;
}

static int
manage(struct state *st, const struct resource_type *type, const struct firewalld_args *a)
{
	struct subject s = { type->noun, *a };
	struct resource r = resource_new(st, type, a->name, &s);

	if (fields_require_word(st->task, "a name", a->name, "") < 0)
		return -1;
	for (enum setting i = 0; i < SETTING_COUNT; i++) {
		s.wanted.members[i] = NULL;
		if (!value_given(a->members[i]) && !a->prune[i])
			continue;
		s.wanted.prune[i] |= i == MASQUERADE || !is_zone(&s);
		if ((s.wanted.members[i] = checked_members(st->task, i, a->members[i])) == NULL)
			return -1;
	}
	if (a->is_default)
		dict_set_text(r.wanted, "default", a->name);
	return resource_present(&r);
}

static int
firewalld_present(struct state *st, const void *args)
{
	return manage(st, &zone_type, args);
}

static int
firewalld_service(struct state *st, const void *args)
{
	return manage(st, &service_type, args);
}

const struct state_def firewalld_states[] = {
	DEFINE("firewalld.present", "A zone, with what it allows.", zone_spec,
	    struct firewalld_args, firewalld_present),
	DEFINE("firewalld.service", "A service, with its ports and protocols.", service_spec,
	    struct firewalld_args, firewalld_service),
	{ .run = NULL },
};
