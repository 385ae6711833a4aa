/* The grains for addresses, host names and the resolver's settings. */

#include <arpa/inet.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#include "base/encode.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "data/yaml.h"
#include "thin/agent.h"
#include "thin/grains/collectors.h"
#include "thin/grains/links.h"
#include "thin/grains/names.h"

/* With more interfaces than this, as on a host of containers, their grains are slow ones. */
#define QUICK_INTERFACES_MAX 12

static struct value *
interfaces_or_none(struct arena *ar)
{
	struct err ignored;
	struct value *interfaces = links_interfaces(ar, &ignored);

	return interfaces != NULL ? interfaces : dict_new(ar);
}

/* The addresses in the space-separated `lists` of an interface. */
static struct value *
addresses_of(struct arena *ar, const struct value *interface, const char *lists)
{
	struct value *addresses = list_new(ar);
	struct str name;

	for (struct str rest = str_of(lists); str_next_word(&rest, &name);) {
		const struct value *entries = dict_find(interface, value_str(ar, name));

		for (size_t i = 0; entries != NULL && i < entries->len; i++)
			list_add(addresses, dict_get(entries->items[i], "address"));
	}
	return addresses;
}

/* Each address once, in numeric order. */
static struct value *
all_addresses(struct arena *ar, const struct value *interfaces, int family)
{
	struct value *by_bytes = dict_new(ar);
	struct value *sorted = list_new(ar);

	for (size_t i = 0; i < interfaces->len; i++) {
		const struct value *own = addresses_of(
		    ar, interfaces->items[i], family == AF_INET ? "inet secondary" : "inet6");

		for (size_t k = 0; k < own->len; k++) {
			char bytes[sizeof(struct in6_addr)] = { 0 };

			inet_pton(family, own->items[k]->str.ptr, bytes);
			dict_set(by_bytes, hex_encode(ar, (struct str){ bytes, sizeof(bytes) }),
			    own->items[k]);
		}
	}
	const struct value *order = value_sorted_keys(ar, by_bytes);
	for (size_t i = 0; i < order->len; i++)
		list_add(sorted, dict_find(by_bytes, order->items[i]));
	return sorted;
}

static void
add_by_interface(struct arena *ar, struct value *grains, const struct value *interfaces)
{
	static const char *const views[][2] = {
		{ "ip_interfaces", "inet inet6 secondary" },
		{ "ip4_interfaces", "inet secondary" },
		{ "ip6_interfaces", "inet6" },
	};
	struct value *hardware = dict_ensure(grains, "hwaddr_interfaces", VALUE_DICT);

	for (size_t i = 0; i < interfaces->len; i++)
		if (dict_get(interfaces->items[i], "hwaddr") != NULL)
			dict_put(hardware, interfaces->keys[i],
			    dict_get(interfaces->items[i], "hwaddr"));
	for (size_t v = 0; v < COUNT_OF(views); v++) {
		struct value *view = dict_ensure(grains, views[v][0], VALUE_DICT);

		for (size_t i = 0; i < interfaces->len; i++)
			dict_put(view, interfaces->keys[i],
			    addresses_of(ar, interfaces->items[i], views[v][1]));
	}
}

void
grains_add_interfaces(struct task *t, struct value *grains)
{
	add_by_interface(t->arena, grains, interfaces_or_none(t->arena));
}

static void
add_once(struct value *dns, const char *list, struct value *item)
{
	if (list_find(dict_get(dns, list), item) == CONTAINER_NOT_FOUND)
		list_add(dict_get(dns, list), item);
}

static void
take_resolver_line(struct arena *ar, struct value *dns, struct str line)
{
	struct value *words = list_new(ar);
	struct str directive;
	struct str word;

	if (!str_next_word(&line, &directive))
		return;
	while (str_next_word(&line, &word) && *word.ptr != '#' && *word.ptr != ';')
		list_add(words, value_str(ar, word));
	if (words->len == 0)
		return;
	struct value *first = words->items[0];
	if (str_is(directive, "nameserver")) {
		add_once(dns, "nameservers", first);
		add_once(dns,
		    strchr(first->str.ptr, ':') != NULL ? "ip6_nameservers" : "ip4_nameservers",
		    first);
	} else if (str_is(directive, "domain")) {
		dict_set(dns, "domain", first);
	} else if (str_is(directive, "search")) {
		dict_set(dns, "search", words);
	} else if (str_is(directive, "options") || str_is(directive, "sortlist")) {
		for (size_t i = 0; i < words->len; i++)
			add_once(dns, str_dup(ar, directive), words->items[i]);
	}
}

static void
add_resolver(struct arena *ar, struct value *grains)
{
	/* Under systemd-resolved, /etc/resolv.conf names only its local stub. */
	const char *text = fs_read_optional(ar, "/run/systemd/resolve/resolv.conf");
	struct value *dns = yaml_argument(ar,
	    STR("{nameservers: [], ip4_nameservers: [], ip6_nameservers: [], "
		"sortlist: [], domain: '', search: [], options: []}"));
	struct str line;

	if (text == NULL && (text = fs_read_optional(ar, "/etc/resolv.conf")) == NULL)
		return;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);)
		take_resolver_line(ar, dns, line);
	dict_set(grains, "dns", dns);
}

static void
set_fqdn(struct value *grains, const char *fqdn)
{
	const char *dot = strchr(fqdn, '.');

	dict_set_text(grains, "fqdn", fqdn);
	dict_set_text(grains, "domain", dot != NULL ? dot + 1 : "");
}

void
grains_add_network(struct task *t, struct value *grains)
{
	struct arena *ar = t->arena;
	const struct value *interfaces = interfaces_or_none(ar);
	const char *fqdn = names_canonical(t, dict_text(grains, "nodename"), NAMES_FILE_ONLY);
	const char *name = fqdn != NULL ? fqdn : dict_text(grains, "nodename");

	dict_set(grains, "host", value_str(ar, (struct str){ name, strcspn(name, ".") }));
	if (fqdn != NULL) {
		struct value *addresses = names_addresses(t, fqdn, AF_INET, NAMES_FILE_ONLY);

		set_fqdn(grains, fqdn);
		if (addresses->len > 0)
			dict_set(grains, "fqdn_ip4", addresses);
	}
	dict_set(grains, "ipv4", all_addresses(ar, interfaces, AF_INET));
	dict_set(grains, "ipv6", all_addresses(ar, interfaces, AF_INET6));
	if (interfaces->len <= QUICK_INTERFACES_MAX)
		add_by_interface(ar, grains, interfaces);
	add_resolver(ar, grains);
}

void
grains_add_fqdn(struct task *t, struct value *grains)
{
	set_fqdn(grains, names_own(t));
}

void
grains_add_fqdn_addresses(struct task *t, struct value *grains)
{
	const char *fqdn = names_own(t);
	bool has_ipv6 = value_truthy(dict_get(t->agent->grains, "ipv6"));

	dict_set(grains, "fqdn_ip4", names_addresses(t, fqdn, AF_INET, NAMES_ANYWHERE));
	dict_set(grains, "fqdn_ip6",
	    has_ipv6 ? names_addresses(t, fqdn, AF_INET6, NAMES_ANYWHERE) : list_new(t->arena));
}

void
grains_add_fqdns(struct task *t, struct value *grains)
{
	const struct value *interfaces = interfaces_or_none(t->arena);
	struct value *addresses = all_addresses(t->arena, interfaces, AF_INET);
	struct value *fqdns = container_new(t->arena, VALUE_SET);

	list_extend(addresses, all_addresses(t->arena, interfaces, AF_INET6));
	for (size_t i = 0; i < addresses->len; i++) {
		struct str address = addresses->items[i]->str;

		if (str_starts(address, "127.") || str_is(address, "::1") ||
		    str_starts(address, "fe80:"))
			continue;
		const struct value *names = names_of_address(t, address.ptr);
		for (size_t k = 0; k < names->len; k++)
			if (names->len == 1 || strchr(names->items[k]->str.ptr, '.') != NULL)
				set_add(fqdns, names->items[k]);
	}
	dict_set(grains, "fqdns", value_sorted_keys(t->arena, fqdns));
}

void
grains_add_gateways(struct task *t, struct value *grains)
{
	struct err ignored;
	const struct value *routes = list_of(t->arena, links_routes(t->arena, &ignored));

	dict_set_bool(grains, "ip_gw", false);
	dict_set_bool(grains, "ip4_gw", false);
	dict_set_bool(grains, "ip6_gw", false);
	for (size_t i = 0; i < routes->len; i++) {
		const struct value *route = routes->items[i];
		const char *grain =
		    value_is_text(dict_get(route, "addr_family"), "inet") ? "ip4_gw" : "ip6_gw";

		if (!links_is_default_route(route) || value_truthy(dict_get(grains, grain)))
			continue;
		dict_set_bool(grains, "ip_gw", true);
		dict_set(grains, grain,
		    value_is_text(dict_get(route, "flags"), "UG") ? dict_get(route, "gateway") :
								    value_bool(true));
	}
}
