/* Interfaces, routes and the host's name. The master works out addresses and subnets from these. */

#include <sys/utsname.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/network/family.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/grains/grains.h"
#include "thin/grains/links.h"
#include "thin/grains/names.h"
#include "thin/tool.h"

static struct value *
network_interfaces(struct task *t, UNUSED const void *args)
{
	return links_interfaces(t->arena, t->err);
}

struct name_args {
	const char *name;
};

static const struct arg_spec interface_spec[] = {
	ARG_NAMED("iface", struct name_args, name, ARG_TEXT, "such as eth0", .required = true),
	{ 0 },
};

/* One member of an interface's description, or '' if it lacks that. */
static struct value *
interface_member(struct task *t, const struct name_args *a, const char *member)
{
	const struct value *all = links_interfaces(t->arena, t->err);

	if (all == NULL)
		return NULL;
	if (dict_get(all, a->name) == NULL)
		return value_printf(t->arena,
		    "Interface \"%s\" not in available interfaces: \"%s\"", a->name,
		    value_join(t->arena, dict_keys(t->arena, all), "\", \"").ptr);
	struct value *found = dict_get(dict_get(all, a->name), member);
	return found != NULL ? found : value_text(t->arena, "");
}

static struct value *
network_interface(struct task *t, const void *args)
{
	return interface_member(t, args, "inet");
}

static struct value *
network_interface_ip(struct task *t, const void *args)
{
	struct value *inet = interface_member(t, args, "inet");

	return value_is(inet, VALUE_LIST) ? dict_get(inet->items[0], "address") : inet;
}

static struct value *
network_hw_addr(struct task *t, const void *args)
{
	return interface_member(t, args, "hwaddr");
}

static const struct arg_spec starts_with_spec[] = {
	ARG_NAMED("cidr", struct name_args, name, ARG_TEXT, "the start of an IPv4 address",
	    .required = true),
	{ 0 },
};

static struct value *
network_ifacestartswith(struct task *t, const void *args)
{
	const struct name_args *a = args;
	const struct value *all = links_interfaces(t->arena, t->err);
	struct value *labels = list_new(t->arena);

	for (size_t i = 0; all != NULL && i < all->len; i++) {
		const struct value *inet = list_of(t->arena, dict_get(all->items[i], "inet"));

		for (size_t k = 0; k < inet->len; k++)
			if (str_starts(dict_get(inet->items[k], "address")->str, a->name))
				list_add(labels, dict_get(inet->items[k], "label"));
	}
	return all != NULL ? labels : NULL;
}

static const struct arg_spec routes_spec[] = {
	ARG_NAMED("family", struct name_args, name, ARG_TEXT, "only inet or inet6"),
	{ 0 },
};

static struct value *
select_routes(struct task *t, const char *family, bool only_default)
{
	if (family != NULL && !str_among(family, "inet inet6"))
		return err_null(t->err, "the address family is inet or inet6, not '%s'", family);
	const struct value *all = links_routes(t->arena, t->err);
	struct value *chosen = list_new(t->arena);

	for (size_t i = 0; all != NULL && i < all->len; i++)
		if ((family == NULL ||
			value_is_text(dict_get(all->items[i], "addr_family"), family)) &&
		    (!only_default || links_is_default_route(all->items[i])))
			list_add(chosen, all->items[i]);
	return all != NULL ? chosen : NULL;
}

static struct value *
network_routes(struct task *t, const void *args)
{
	const struct name_args *a = args;

	return select_routes(t, a->name, false);
}

static struct value *
network_default_route(struct task *t, const void *args)
{
	const struct name_args *a = args;

	return select_routes(t, a->name, true);
}

static const struct arg_spec get_route_spec[] = {
	ARG_NAMED("ip", struct name_args, name, ARG_TEXT, "the destination", .required = true),
	{ 0 },
};

static struct value *
word_after(struct arena *ar, const char *text, const char *keyword)
{
	struct str word;

	for (struct str rest = str_of(text); str_next_word(&rest, &word);)
		if (str_is(word, keyword) && str_next_word(&rest, &word))
			return value_str(ar, word);
	return value_none();
}

static struct value *
network_get_route(struct task *t, const void *args)
{
	const struct name_args *a = args;
	struct value *route = dict_new(t->arena);

	if (!str_only(str_of(a->name), ASCII_HEX ".:"))
		return err_null(t->err, "'%s' is not an IP address", a->name);
	const char *answer = tool_check(
	    t, (struct tool){ .argv = WORDS("ip", "route", "get", a->name), .inspects = true });
	if (answer == NULL)
		return NULL;
	dict_set_text(route, "destination", a->name);
	dict_set(route, "gateway", word_after(t->arena, answer, "via"));
	dict_set(route, "interface", word_after(t->arena, answer, "dev"));
	dict_set(route, "source", word_after(t->arena, answer, "src"));
	return route;
}

/* `family` is ip's option for it. */
static struct value *
neighbours(struct task *t, const char *family)
{
	const char *answer = tool_check(
	    t, (struct tool){ .argv = WORDS("ip", family, "neigh", "show"), .inspects = true });
	struct value *addresses = dict_new(t->arena);
	struct str line;
	struct str address;

	if (answer == NULL)
		return NULL;
	for (struct str rest = str_of(answer); str_next_line(&rest, &line);) {
		struct value *hardware = word_after(t->arena, str_dup(t->arena, line), "lladdr");

		if (value_given(hardware) && str_next_word(&line, &address))
			dict_put(addresses, hardware, value_str(t->arena, address));
	}
	return addresses;
}

static struct value *
network_ip_neighs(struct task *t, UNUSED const void *args)
{
	return neighbours(t, "-4");
}

static struct value *
network_ip_neighs6(struct task *t, UNUSED const void *args)
{
	return neighbours(t, "-6");
}

static struct value *
network_get_hostname(struct task *t, UNUSED const void *args)
{
	struct utsname system;

	uname(&system);
	return value_text(t->arena, system.nodename);
}

static struct value *
network_get_fqdn(struct task *t, UNUSED const void *args)
{
	return value_text(t->arena, names_own(t));
}

static struct value *
network_fqdns(struct task *t, UNUSED const void *args)
{
	struct value *names = list_new(t->arena);

	list_add_text(names, "fqdns");
	return grains_collect_named(t, names);
}

struct ping_args {
	const char *host;
	struct value *timeout;
	bool return_boolean;
};

static const struct arg_spec ping_spec[] = {
	ARG(struct ping_args, host, ARG_TEXT, "a name or an address", .required = true),
	ARG(struct ping_args, timeout, ARG_ANY, "seconds to wait for an answer"),
	ARG(struct ping_args, return_boolean, ARG_BOOL,
	    "whether it answered, instead of the output"),
	{ 0 },
};

static struct value *
network_ping(struct task *t, const void *args)
{
	const struct ping_args *a = args;
	struct words argv = words_new(t->arena);
	struct proc_result result;

	words_extend(&argv, WORDS("ping", "-c", "4"));
	if (value_truthy(a->timeout))
		words_extend(&argv, WORDS("-W", value_show_text(t->arena, a->timeout)));
	words_extend(&argv, WORDS("--", a->host));
	if (tool_run(t, (struct tool){ .argv = argv.items, .inspects = true }, &result) < 0)
		return NULL;
	if (a->return_boolean)
		return value_bool(result.status == 0);
	t->retcode = result.status != 0;
	return value_str(t->arena, str_trim_right(result.out.len > 0 ? result.out : result.err));
}

const struct function_def network_functions[] = {
	DEFINE("network.default_route", "The default routes.", routes_spec, struct name_args,
	    network_default_route),
	DEFINE_WITHOUT_ARGS("network.fqdns", "The names of the host's addresses.", network_fqdns),
	DEFINE_WITHOUT_ARGS("network.get_fqdn", "The host's full name.", network_get_fqdn),
	DEFINE_WITHOUT_ARGS("network.get_hostname", "The host's name.", network_get_hostname),
	DEFINE("network.get_route", "The way to an address.", get_route_spec, struct name_args,
	    network_get_route),
	DEFINE("network.hw_addr", "An interface's hardware address.", interface_spec,
	    struct name_args, network_hw_addr),
	DEFINE("network.hwaddr", "The same as network.hw_addr.", interface_spec, struct name_args,
	    network_hw_addr),
	DEFINE("network.ifacestartswith", "The interfaces whose address starts with a text.",
	    starts_with_spec, struct name_args, network_ifacestartswith),
	DEFINE("network.interface", "An interface's IPv4 addresses, with their masks.",
	    interface_spec, struct name_args, network_interface),
	DEFINE("network.interface_ip", "An interface's first IPv4 address.", interface_spec,
	    struct name_args, network_interface_ip),
	DEFINE_WITHOUT_ARGS(
	    "network.interfaces", "All interfaces and their addresses.", network_interfaces),
	DEFINE_WITHOUT_ARGS(
	    "network.ip_neighs", "IPv4 neighbours, by hardware address.", network_ip_neighs),
	DEFINE_WITHOUT_ARGS(
	    "network.ip_neighs6", "IPv6 neighbours, by hardware address.", network_ip_neighs6),
	DEFINE_WITHOUT_ARGS(
	    "network.ipneighs", "The same as network.ip_neighs.", network_ip_neighs),
	DEFINE_WITHOUT_ARGS(
	    "network.ipneighs6", "The same as network.ip_neighs6.", network_ip_neighs6),
	DEFINE("network.routes", "The main routing table.", routes_spec, struct name_args,
	    network_routes),
	DEFINE(
	    "network.ping", "Ping a host four times.", ping_spec, struct ping_args, network_ping),
	{ .run = NULL },
};
