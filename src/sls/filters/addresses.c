/* The filters for IP and MAC addresses. */

#include <math.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/bigint.h"
#include "jinja/builtin.h"
#include "jinja/library/number.h"
#include "jinja/operators.h"
#include "jinja/runtime.h"
#include "sls/filters/filters.h"
#include "sls/filters/ip.h"

#define MAC_BYTES 6

enum view {
	VIEW_ADDRESS,
	VIEW_INTERFACE,
	VIEW_HOSTS,
	VIEW_SIZE,
};

static const struct {
	const char *names;
	enum ip_class class;
	bool wanted;
} options[] = {
	{ "global public", IP_PRIVATE, false },
	{ "private", IP_PRIVATE, true },
	{ "link-local linklocal link_local ll", IP_LINK_LOCAL, true },
	{ "site-local site_local sl", IP_SITE_LOCAL, true },
	{ "loopback lo", IP_LOOPBACK, true },
	{ "multicast", IP_MULTICAST, true },
	{ "reserved", IP_RESERVED, true },
	{ "unspecified", IP_UNSPECIFIED, true },
};

/* Python also takes an integer for an address. */
static bool
read_address(struct arena *ar, const struct value *v, struct ip_address *address)
{
	if (v->kind == VALUE_STR)
		return ip_parse(v->str, address);
	if (!value_is_number(v) || v->kind == VALUE_FLOAT || number_is_negative(v))
		return false;
	struct str bits = str_of(bigint_digits(ar, v, 2));

	*address = (struct ip_address){ .version = bits.len <= 32 ? 4 : 6 };
	address->prefix = ip_bits(address);
	for (size_t i = 0; bits.len <= address->prefix && i < bits.len; i++)
		if (bits.ptr[bits.len - 1 - i] == '1')
			address->bytes[(address->prefix - 1 - i) / 8] |=
			    (unsigned char)(1 << i % 8);
	return bits.len <= address->prefix;
}

/* Whether `v` is an address of that IP version (0: any) that meets all options in `arg[1]`. */
static bool
qualifies(
    struct builtin_call *c, const struct value *v, int64_t version, struct ip_address *address)
{
	struct str rest = builtin_str(c->arg[1], "");
	struct str name;

	if (!read_address(c->arena, v, address) || (version != 0 && address->version != version))
		return false;
	while (str_next_field(&rest, ",", &name))
		for (size_t i = 0; i < COUNT_OF(options); i++)
			if (str_among(str_dup(c->arena, str_trim(name)), options[i].names) &&
			    ip_is(address, options[i].class) != options[i].wanted)
				return false;
	return true;
}

static struct value *
filter_is_ip(struct builtin_call *c)
{
	struct ip_address address;

	return value_bool(qualifies(c, c->arg[0], c->variant, &address));
}

static struct value *
hosts_of(struct builtin_call *c, const struct ip_address *address)
{
	unsigned free_bits = ip_bits(address) - address->prefix;
	struct ip_address host = ip_network(address);
	struct value *hosts = list_new(c->arena);

	if (jinja_check_items(c->jinja, pow(2, free_bits)) < 0)
		return NULL;
	size_t count = (size_t)1 << free_bits;
	host.has_prefix = false;
	for (size_t i = 0; i < count; i++, ip_increment(&host))
		if (count <= 2 || (i > 0 && (address->version == 6 || i < count - 1)))
			list_add_text(hosts, ip_text(c->arena, &host));
	return hosts;
}

static struct value *
view_of(struct builtin_call *c, struct ip_address *address, enum view view)
{
	if (view == VIEW_HOSTS)
		return hosts_of(c, address);
	if (view == VIEW_SIZE)
		return jinja_arithmetic(c->jinja, OP_POWER, value_int(c->arena, 2),
		    value_int(c->arena, ip_bits(address) - address->prefix));
	address->has_prefix |= view == VIEW_INTERFACE;
	return value_text(c->arena, ip_text(c->arena, address));
}

/* For one address: its view, or None. For a list: the views of those that qualify, IPv4 first. */
static struct value *
view_each(struct builtin_call *c, int64_t version, enum view view)
{
	const struct value *input = c->arg[0];
	struct value *views = list_new(c->arena);
	struct ip_address address;

	if (!value_is_sequence(input))
		return input->kind == VALUE_STR && qualifies(c, input, version, &address) ?
		    view_of(c, &address, view) :
		    value_none();
	for (int turn = 4; turn <= 6; turn += 2) {
		for (size_t i = 0; i < input->len; i++) {
			if (!qualifies(c, input->items[i], version, &address) ||
			    address.version != turn)
				continue;
			struct value *shown = view_of(c, &address, view);
			if (shown == NULL ||
			    jinja_check_items(c->jinja, (double)shown->len * (double)views->len) <
				0)
				return NULL;
			list_add(views, shown);
		}
	}
	return views->len > 0 || view == VIEW_ADDRESS ? views : value_none();
}

static struct value *
filter_addresses(struct builtin_call *c)
{
	return view_each(c, c->variant, VIEW_ADDRESS);
}

static struct value *
filter_view(struct builtin_call *c)
{
	return view_each(c, builtin_int(c->arg[2], 0), (enum view)c->variant);
}

struct value *
filters_bracket(struct arena *ar, struct value *v)
{
	struct ip_address address;

	if (v->kind != VALUE_STR || !ip_parse(v->str, &address) || address.version != 6 ||
	    address.has_prefix)
		return v;
	return value_printf(ar, "[%s]", ip_text(ar, &address));
}

static struct value *
filter_ipwrap(struct builtin_call *c)
{
	struct value *wrapped = list_new(c->arena);

	if (!value_is_sequence(c->arg[0]))
		return filters_bracket(c->arena, c->arg[0]);
	for (size_t i = 0; i < c->arg[0]->len; i++)
		list_add(wrapped, filters_bracket(c->arena, c->arg[0]->items[i]));
	return wrapped;
}

/* An address appears once for each network that it is in. */
static struct value *
within_networks(struct builtin_call *c, struct value *candidates)
{
	const struct value *networks = c->arg[1];
	struct value *found = list_new(c->arena);
	struct ip_address address;
	struct ip_address network;

	if ((candidates = jinja_iterate(c->jinja, candidates)) == NULL ||
	    jinja_check_items(c->jinja, (double)candidates->len * (double)networks->len) < 0)
		return NULL;
	for (size_t i = 0; i < candidates->len; i++) {
		if (!read_address(c->arena, candidates->items[i], &address) || address.has_prefix)
			return err_null(c->err, "%s is not an IP address",
			    value_repr(c->arena, candidates->items[i]));
		for (size_t n = 0; n < networks->len; n++) {
			if (!read_address(c->arena, networks->items[n], &network) ||
			    !ip_is_network(&network))
				return err_null(c->err, "%s is not a network",
				    value_repr(c->arena, networks->items[n]));
			if (ip_contains(&network, &address))
				list_add(found, candidates->items[i]);
		}
	}
	return found;
}

static struct value *
filter_by_networks(struct builtin_call *c)
{
	struct value *input = c->arg[0];
	struct value *by_interface = dict_new(c->arena);

	if (c->arg[1] == NULL)
		return input;
	if (input->kind != VALUE_DICT)
		return within_networks(c, input);
	for (size_t i = 0; i < input->len; i++) {
		struct value *found = within_networks(c, input->items[i]);

		if (found == NULL)
			return NULL;
		dict_put(by_interface, input->keys[i], found);
	}
	return by_interface;
}

static struct value *
filter_mac_str_to_bytes(struct builtin_call *c)
{
	struct str text = c->arg[0]->str;
	size_t stride = text.len == 3 * MAC_BYTES - 1 ? 3 : 2;
	char bytes[MAC_BYTES];
	int64_t byte;

	for (size_t i = 0; i < MAC_BYTES; i++) {
		if ((stride == 2 && text.len != 2 * MAC_BYTES) ||
		    !str_to_int(str_slice(text, i * stride, i * stride + 2), 16, &byte) || byte < 0)
			return err_null(c->err, "'%s' is not a MAC address", text.ptr);
		bytes[i] = (char)byte;
	}
	return value_bytes(c->arena, (struct str){ bytes, MAC_BYTES });
}

const struct jinja_builtin salt_address_filters[] = {
	{ "filter_by_networks", "values networks:l?", filter_by_networks, 0 },
	{ "ip_host", "value:u options:s? version:i?", filter_view, VIEW_INTERFACE },
	{ "ipaddr", "value:u options:s?", filter_addresses, 0 },
	{ "ipv4", "value:u options:s?", filter_addresses, 4 },
	{ "ipv6", "value:u options:s?", filter_addresses, 6 },
	{ "ipwrap", "data", filter_ipwrap, 0 },
	{ "is_ip", "ip_addr options:s?", filter_is_ip, 0 },
	{ "is_ipv4", "ip_addr options:s?", filter_is_ip, 4 },
	{ "is_ipv6", "ip_addr options:s?", filter_is_ip, 6 },
	{ "mac_str_to_bytes", "mac_str:s", filter_mac_str_to_bytes, 0 },
	{ "network_hosts", "value:u options:s? version:i?", filter_view, VIEW_HOSTS },
	{ "network_size", "value:u options:s? version:i?", filter_view, VIEW_SIZE },
	{ 0 },
};
