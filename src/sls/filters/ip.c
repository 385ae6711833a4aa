#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "sls/filters/ip.h"

static const char *const class_networks[] = {
	[IP_LOOPBACK] = "127.0.0.0/8 ::1",
	[IP_LINK_LOCAL] = "169.254.0.0/16 fe80::/10",
	[IP_SITE_LOCAL] = "fec0::/10",
	[IP_MULTICAST] = "224.0.0.0/4 ff00::/8",
	[IP_PRIVATE] =
	    "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 "
	    "192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 "
	    "::/127 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 3fff::/20 fc00::/7 "
	    "fe80::/10",
	[IP_RESERVED] =
	    "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9",
	[IP_UNSPECIFIED] = "0.0.0.0 ::",
};

/* These addresses lie inside private ranges, but are globally reachable. */
static const char public_exceptions[] =
    "192.0.0.9 192.0.0.10 2001:1::1 2001:1::2 2001:3::/32 2001:4:112::/48 2001:20::/27";

unsigned
ip_bits(const struct ip_address *a)
{
	return a->version == 4 ? 32 : 128;
}

static bool
bit_at(const struct ip_address *a, unsigned index)
{
	return (a->bytes[index / 8] & 0x80 >> index % 8) != 0;
}

/* Sets or clears all bits after the prefix. */
static struct ip_address
with_host_bits(struct ip_address a, bool set)
{
	for (unsigned i = a.prefix; i < ip_bits(&a); i++)
		if (bit_at(&a, i) != set)
			a.bytes[i / 8] ^= (unsigned char)(0x80 >> i % 8);
	return a;
}

static struct ip_address
without_prefix(struct ip_address a)
{
	a.has_prefix = false;
	a.prefix = ip_bits(&a);
	return a;
}

static bool
parse_bare(struct str s, struct ip_address *a)
{
	char text[INET6_ADDRSTRLEN];

	*a = (struct ip_address){ .version = str_find(s, STR(":")) != STR_NOT_FOUND ? 6 : 4 };
	a->prefix = ip_bits(a);
	if (a->version == 6 && str_cut(s, "%", &s, &a->scope) && a->scope.len == 0)
		return false;
	if (s.len >= sizeof(text) || str_has_nul(s))
		return false;
	snprintf(text, sizeof(text), "%.*s", STR_ARG(s));
	return inet_pton(a->version == 4 ? AF_INET : AF_INET6, text, a->bytes) == 1;
}

/* Whether the mask is a run of bits equal to `leading`, followed only by the opposite bit. */
static bool
read_mask(const struct ip_address *mask, bool leading, unsigned *prefix)
{
	for (*prefix = 0; *prefix < ip_bits(mask) && bit_at(mask, *prefix) == leading;)
		(*prefix)++;
	for (unsigned i = *prefix; i < ip_bits(mask); i++)
		if (bit_at(mask, i) == leading)
			return false;
	return true;
}

bool
ip_parse(struct str text, struct ip_address *a)
{
	struct ip_address mask;
	struct str suffix;
	int64_t length;
	bool has_prefix = str_cut(text, "/", &text, &suffix);

	if (!parse_bare(text, a))
		return false;
	a->has_prefix = has_prefix;
	if (!has_prefix)
		return true;
	if (str_only(suffix, ASCII_DIGITS) && str_to_int(suffix, 10, &length) &&
	    length <= ip_bits(a)) {
		a->prefix = (unsigned)length;
		return true;
	}
	return a->version == 4 && parse_bare(suffix, &mask) && mask.version == 4 &&
	    (read_mask(&mask, true, &a->prefix) || read_mask(&mask, false, &a->prefix));
}

static unsigned
group_at(const struct ip_address *a, size_t index)
{
	return (unsigned)a->bytes[2 * index] << 8 | a->bytes[2 * index + 1];
}

/* Unlike inet_ntop(), Python uses dotted IPv4 notation only for an IPv4-mapped address. */
static void
add_groups(struct buf *out, const struct ip_address *a)
{
	size_t gap_start = 0;
	size_t gap_end = 0;

	for (size_t i = 0, zeros = 0; i < 8; i++) {
		zeros = group_at(a, i) == 0 ? zeros + 1 : 0;
		if (zeros > MAX_OF(gap_end - gap_start, 1)) {
			gap_end = i + 1;
			gap_start = gap_end - zeros;
		}
	}
	for (size_t i = 0; i < 8; i++) {
		if (i < gap_start || i >= gap_end)
			buf_printf(out, "%s%x", i == 0 || i == gap_end ? "" : ":", group_at(a, i));
		else if (i == gap_start)
			buf_add_text(out, "::");
	}
}

/* False unless the address is of the form ::ffff:a.b.c.d. */
static bool
unmap(const struct ip_address *a, struct ip_address *mapped)
{
	static const unsigned char marker[12] = { [10] = 0xff, [11] = 0xff };

	*mapped = (struct ip_address){ .version = 4, .prefix = 32 };
	memcpy(mapped->bytes, a->bytes + sizeof(marker), sizeof(a->bytes) - sizeof(marker));
	return a->version == 6 && memcmp(a->bytes, marker, sizeof(marker)) == 0;
}

const char *
ip_text(struct arena *ar, const struct ip_address *a)
{
	struct buf out = buf_new(ar);
	struct ip_address mapped;

	if (a->version == 4)
		buf_printf(&out, "%u.%u.%u.%u", a->bytes[0], a->bytes[1], a->bytes[2], a->bytes[3]);
	else if (unmap(a, &mapped))
		buf_printf(&out, "::ffff:%s", ip_text(ar, &mapped));
	else
		add_groups(&out, a);
	if (a->scope.len > 0)
		buf_printf(&out, "%%%.*s", STR_ARG(a->scope));
	if (a->has_prefix)
		buf_printf(&out, "/%u", a->prefix);
	return buf_text(&out);
}

struct ip_address
ip_network(const struct ip_address *a)
{
	struct ip_address network = with_host_bits(*a, false);

	network.has_prefix = true;
	network.scope = STR("");
	return network;
}

struct ip_address
ip_broadcast(const struct ip_address *a)
{
	return without_prefix(with_host_bits(ip_network(a), true));
}

struct ip_address
ip_netmask(const struct ip_address *a)
{
	struct ip_address mask = with_host_bits((struct ip_address){ .version = a->version }, true);

	mask.prefix = a->prefix;
	return without_prefix(with_host_bits(mask, false));
}

bool
ip_is_network(const struct ip_address *a)
{
	struct ip_address network = ip_network(a);

	return memcmp(network.bytes, a->bytes, sizeof(a->bytes)) == 0;
}

bool
ip_contains(const struct ip_address *network, const struct ip_address *a)
{
	for (unsigned i = 0; i < network->prefix; i++)
		if (bit_at(network, i) != bit_at(a, i))
			return false;
	return network->version == a->version;
}

static bool
is_among(const struct ip_address *a, const char *networks)
{
	struct str rest = str_of(networks);
	struct ip_address network;
	struct str word;

	while (str_next_word(&rest, &word))
		if (ip_parse(word, &network) && ip_contains(&network, a))
			return true;
	return false;
}

bool
ip_is(const struct ip_address *a, enum ip_class class)
{
	struct ip_address mapped;

	if (class == IP_PRIVATE && unmap(a, &mapped))
		a = &mapped;
	return is_among(a, class_networks[class]) &&
	    !(class == IP_PRIVATE && is_among(a, public_exceptions));
}

void
ip_increment(struct ip_address *a)
{
	for (size_t i = ip_bits(a) / 8; i-- > 0;)
		if (++a->bytes[i] != 0)
			break;
}
