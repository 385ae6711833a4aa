/* Arithmetic on addresses: those that are given, and those of the agent's network.interfaces. */

#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/filters/ip.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"

static int
parse(struct sls_call *c, const char *text, struct ip_address *address)
{
	if (!ip_parse(str_of(text), address))
		return err_set(c->err, "'%s' is not an IP address or a network", text);
	return 0;
}

static int
parse_plain(struct sls_call *c, const char *text, struct ip_address *address)
{
	if (!ip_parse(str_of(text), address) || address->has_prefix)
		return err_set(c->err, "'%s' is not an IP address", text);
	return 0;
}

static const char *
plain_text(struct arena *ar, struct ip_address address)
{
	address.has_prefix = false;
	return ip_text(ar, &address);
}

/* As in Salt, nothing lies in a network that is malformed or has host bits set. */
static bool
lies_in(const struct ip_address *address, const char *cidr)
{
	struct ip_address network;

	return ip_parse(str_of(cidr), &network) && ip_is_network(&network) &&
	    ip_contains(&network, address);
}

struct address_args {
	const char *ip_addr;
	struct value *ip_addrs;
	const char *netmask;
	const char *cidr;
};

#define ADDRESS_ROW(word) \
	ARG_NAMED(word, struct address_args, ip_addr, ARG_TEXT, "an address", .required = true)
#define CIDR_ROW \
	ARG(struct address_args, cidr, ARG_TEXT, "a network such as 10.0.0.0/8", .required = true)

static const struct arg_spec address_spec[] = { ADDRESS_ROW("ip_addr"), { 0 } };
static const struct arg_spec hex_spec[] = { ADDRESS_ROW("ip"), { 0 } };
static const struct arg_spec cidr_spec[] = { CIDR_ROW, { 0 } };

static const struct arg_spec calc_net_spec[] = {
	ADDRESS_ROW("ip_addr"),
	ARG(struct address_args, netmask, ARG_TEXT,
	    "a mask or a length, unless the address has one"),
	{ 0 },
};

static const struct arg_spec ip_in_subnet_spec[] = {
	ARG_NAMED("ip_addr", struct address_args, ip_addrs, ARG_LIST, "an address, or a list",
	    .required = true),
	CIDR_ROW,
	{ 0 },
};

static struct value *
network_calc_net(struct sls_call *c, const void *args)
{
	const struct address_args *a = args;
	struct ip_address address;

	if (parse(c,
		a->netmask != NULL ? str_printf(c->arena, "%s/%s", a->ip_addr, a->netmask) :
				     a->ip_addr,
		&address) < 0)
		return NULL;
	address = ip_network(&address);
	return value_text(c->arena, ip_text(c->arena, &address));
}

static struct value *
network_convert_cidr(struct sls_call *c, const void *args)
{
	const struct address_args *a = args;
	struct value *parts = dict_new(c->arena);
	struct ip_address address;

	if (parse(c, a->cidr, &address) < 0)
		return NULL;
	dict_set_text(parts, "network", plain_text(c->arena, ip_network(&address)));
	dict_set_text(parts, "netmask", plain_text(c->arena, ip_netmask(&address)));
	dict_set_text(parts, "broadcast", plain_text(c->arena, ip_broadcast(&address)));
	return parts;
}

static struct value *
network_ip_in_subnet(struct sls_call *c, const void *args)
{
	const struct address_args *a = args;
	struct ip_address address;

	for (size_t i = 0; i < a->ip_addrs->len; i++) {
		if (parse_plain(c, value_show_text(c->arena, a->ip_addrs->items[i]), &address) < 0)
			return NULL;
		if (lies_in(&address, a->cidr))
			return value_bool(true);
	}
	return value_bool(false);
}

static struct value *
classify(struct sls_call *c, const struct address_args *a, enum ip_class class)
{
	struct ip_address address;

	return parse_plain(c, a->ip_addr, &address) < 0 ? NULL : value_bool(ip_is(&address, class));
}

static struct value *
network_is_private(struct sls_call *c, const void *args)
{
	return classify(c, args, IP_PRIVATE);
}

static struct value *
network_is_loopback(struct sls_call *c, const void *args)
{
	return classify(c, args, IP_LOOPBACK);
}

static struct value *
network_reverse_ip(struct sls_call *c, const void *args)
{
	const struct address_args *a = args;
	struct buf name = buf_new(c->arena);
	struct ip_address address;

	if (parse_plain(c, a->ip_addr, &address) < 0)
		return NULL;
	for (size_t i = ip_bits(&address) / CHAR_BIT; i-- > 0;)
		if (address.version == 4)
			buf_printf(&name, "%u.", address.bytes[i]);
		else
			buf_printf(&name, "%x.%x.", address.bytes[i] % 16U, address.bytes[i] / 16U);
	buf_add_text(&name, address.version == 4 ? "in-addr.arpa" : "ip6.arpa");
	return value_from_buf(&name);
}

static struct value *
network_iphexval(struct sls_call *c, const void *args)
{
	const struct address_args *a = args;
	struct buf digits = buf_new(c->arena);
	struct ip_address address;

	if (parse_plain(c, a->ip_addr, &address) < 0)
		return NULL;
	for (size_t i = 0; i < ip_bits(&address) / CHAR_BIT; i++)
		buf_printf(&digits, "%02X", address.bytes[i]);
	return value_from_buf(&digits);
}

struct own_args {
	struct value *interface;
	bool include_loopback;
	const char *cidr;
	const char *type;
	bool verbose;
};

#define INTERFACE_ROW(word) \
	ARG_NAMED(word, struct own_args, interface, ARG_ANY, "only these, by name or glob")
#define LOOPBACK_ROW ARG(struct own_args, include_loopback, ARG_BOOL, "do not leave loopback out")
#define WITHIN_ROW ARG(struct own_args, cidr, ARG_TEXT, "only those in this network")

static const struct arg_spec addrs_spec[] = {
	INTERFACE_ROW("interface"),
	LOOPBACK_ROW,
	WITHIN_ROW,
	ARG(struct own_args, type, ARG_TEXT, "only the public or the private ones"),
	{ 0 },
};

static const struct arg_spec addrs6_spec[] = { INTERFACE_ROW("interface"), LOOPBACK_ROW, WITHIN_ROW,
	{ 0 } };
static const struct arg_spec subnets_spec[] = { INTERFACE_ROW("interfaces"), { 0 } };

static const struct arg_spec networks_spec[] = {
	INTERFACE_ROW("interface"),
	LOOPBACK_ROW,
	ARG(struct own_args, verbose, ARG_BOOL, "a dict with details instead of a list"),
	{ 0 },
};

static bool
is_chosen(struct arena *ar, const struct own_args *a, const struct value *name)
{
	const struct value *globs = list_split(ar, a->interface, ",");

	for (size_t i = 0; i < globs->len; i++)
		if (str_glob(value_show_text(ar, globs->items[i]), value_show_text(ar, name)))
			return true;
	return !value_given(a->interface);
}

static bool
is_wanted(const struct own_args *a, const struct ip_address *address)
{
	if (!a->include_loopback && ip_is(address, IP_LOOPBACK))
		return false;
	if (a->cidr != NULL && *a->cidr != '\0')
		return lies_in(address, a->cidr);
	if (a->type != NULL && *a->type != '\0')
		return ip_is(address, IP_PRIVATE) == (strcmp(a->type, "private") == 0);
	return true;
}

enum listing {
	LIST_ADDRESSES,
	LIST_NETWORKS,
};

/* Adds an interface's addresses, or their networks, under keys that sort as they should. */
static void
gather(struct arena *ar, const struct own_args *a, const struct value *entries, enum listing what,
    struct value *found)
{
	for (size_t i = 0; value_is(entries, VALUE_LIST) && i < entries->len; i++) {
		const char *host = dict_text(entries->items[i], "address");
		const char *mask = dict_text(entries->items[i], "netmask");
		struct ip_address address;

		if (mask == NULL)
			mask = dict_text(entries->items[i], "prefixlen");
		if (host == NULL || mask == NULL ||
		    !ip_parse(
			str_of(what == LIST_NETWORKS ? str_printf(ar, "%s/%s", host, mask) : host),
			&address) ||
		    !is_wanted(a, &address))
			continue;
		if (what == LIST_NETWORKS)
			address = ip_network(&address);
		const char *digits = hex_encode(
		    ar, (struct str){ (const char *)address.bytes, ip_bits(&address) / CHAR_BIT });
		dict_set_text(
		    found, str_printf(ar, "%s%02x", digits, address.prefix), ip_text(ar, &address));
	}
}

static struct value *
list_own(struct sls_call *c, const struct own_args *a, int version, enum listing what)
{
	struct arena *ar = c->arena;

	if (a->type != NULL && *a->type != '\0' && !str_among(a->type, "public private"))
		return err_null(c->err, "type must be public or private, not '%s'", a->type);
	const struct value *interfaces =
	    sls_function_forward(c, "network.interfaces", list_new(ar), dict_new(ar));
	struct value *found = dict_new(ar);
	struct value *sorted = list_new(ar);

	if (interfaces == NULL)
		return NULL;
	for (size_t i = 0; interfaces->kind == VALUE_DICT && i < interfaces->len; i++) {
		if (!is_chosen(ar, a, interfaces->keys[i]))
			continue;
		gather(ar, a, dict_get(interfaces->items[i], version == 4 ? "inet" : "inet6"), what,
		    found);
		if (version == 4)
			gather(ar, a, dict_get(interfaces->items[i], "secondary"), what, found);
	}
	const struct value *order = value_sorted_keys(ar, found);
	for (size_t i = 0; i < order->len; i++)
		list_add(sorted, dict_find(found, order->items[i]));
	return sorted;
}

static struct value *
network_ip_addrs(struct sls_call *c, const void *args)
{
	return list_own(c, args, 4, LIST_ADDRESSES);
}

static struct value *
network_ip_addrs6(struct sls_call *c, const void *args)
{
	return list_own(c, args, 6, LIST_ADDRESSES);
}

static struct value *
describe_network(struct arena *ar, const struct ip_address *network)
{
	struct value *details = dict_new(ar);
	/* A double holds every power of two exactly. */
	const char *size =
	    str_printf(ar, "%.0f", ldexp(1, (int)(ip_bits(network) - network->prefix)));

	dict_set_text(details, "address", plain_text(ar, *network));
	dict_set_text(details, "netmask", plain_text(ar, ip_netmask(network)));
	dict_set(details, "num_addresses", value_decimal(ar, str_of(size)));
	dict_set_int(details, "prefixlen", network->prefix);
	return details;
}

static struct value *
list_networks(struct sls_call *c, const struct own_args *a, int version)
{
	struct value *networks = list_own(c, a, version, LIST_NETWORKS);
	struct value *described = dict_new(c->arena);
	struct ip_address network;

	if (networks == NULL || !a->verbose)
		return networks;
	for (size_t i = 0; i < networks->len; i++)
		if (ip_parse(networks->items[i]->str, &network))
			dict_put(
			    described, networks->items[i], describe_network(c->arena, &network));
	return described;
}

static struct value *
network_ip_networks(struct sls_call *c, const void *args)
{
	return list_networks(c, args, 4);
}

static struct value *
network_ip_networks6(struct sls_call *c, const void *args)
{
	return list_networks(c, args, 6);
}

static struct value *
network_in_subnet(struct sls_call *c, const void *args)
{
	const struct address_args *a = args;
	struct own_args within = { .cidr = a->cidr };
	const struct value *own =
	    list_own(c, &within, strchr(a->cidr, ':') != NULL ? 6 : 4, LIST_ADDRESSES);

	return own != NULL ? value_bool(own->len > 0 && *a->cidr != '\0') : NULL;
}

const struct sls_function sls_network_functions[] = {
	DEFINE("network.calc_net", "The network around an address.", calc_net_spec,
	    struct address_args, network_calc_net),
	DEFINE("network.convert_cidr", "The address, mask and broadcast of a network.", cidr_spec,
	    struct address_args, network_convert_cidr),
	DEFINE("network.in_subnet", "Whether the host has an address in a network.", cidr_spec,
	    struct address_args, network_in_subnet),
	DEFINE("network.ip_in_subnet", "Whether an address lies in a network.", ip_in_subnet_spec,
	    struct address_args, network_ip_in_subnet),
	DEFINE("network.iphexval", "An address as hexadecimal digits.", hex_spec,
	    struct address_args, network_iphexval),
	DEFINE("network.is_loopback", "Whether an address is a loopback one.", address_spec,
	    struct address_args, network_is_loopback),
	DEFINE("network.is_private", "Whether an address is a private one.", address_spec,
	    struct address_args, network_is_private),
	DEFINE("network.reverse_ip", "The name of an address's PTR record.", address_spec,
	    struct address_args, network_reverse_ip),
	DEFINE("network.ip_addrs", "The host's IPv4 addresses.", addrs_spec, struct own_args,
	    network_ip_addrs),
	DEFINE("network.ip_addrs6", "The host's IPv6 addresses.", addrs6_spec, struct own_args,
	    network_ip_addrs6),
	DEFINE("network.ip_networks", "The host's IPv4 networks.", networks_spec, struct own_args,
	    network_ip_networks),
	DEFINE("network.ip_networks6", "The host's IPv6 networks.", networks_spec, struct own_args,
	    network_ip_networks6),
	DEFINE("network.ipaddrs", "The same as network.ip_addrs.", addrs_spec, struct own_args,
	    network_ip_addrs),
	DEFINE("network.ipaddrs6", "The same as network.ip_addrs6.", addrs6_spec, struct own_args,
	    network_ip_addrs6),
	DEFINE("network.subnets", "The host's IPv4 networks, without loopback.", subnets_spec,
	    struct own_args, network_ip_networks),
	DEFINE("network.subnets6", "The host's IPv6 networks, without loopback.", NULL,
	    struct own_args, network_ip_networks6),
	{ .run = NULL },
};
