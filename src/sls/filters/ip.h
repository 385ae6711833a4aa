/* IPv4 and IPv6 addresses and networks, with the results of Python's ipaddress module. */
#ifndef THINCTL_SLS_FILTERS_IP_H
#define THINCTL_SLS_FILTERS_IP_H

#include <netinet/in.h>
#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"

struct ip_address {
	int version; /* 4 or 6 */
	unsigned char bytes[sizeof(struct in6_addr)]; /* IPv4 uses the first four */
	unsigned prefix; /* the prefix length; 32 or 128 unless `has_prefix` */
	bool has_prefix;
	struct str scope; /* what follows "%" in an IPv6 address: a slice of the parsed text */
};

enum ip_class {
	IP_LOOPBACK,
	IP_LINK_LOCAL,
	IP_SITE_LOCAL,
	IP_MULTICAST,
	IP_PRIVATE,
	IP_RESERVED,
	IP_UNSPECIFIED,
};

/* Reads an address, with an optional "/24", "/255.255.255.0" or "/0.0.0.255". */
bool ip_parse(struct str, struct ip_address *);
/* The shortest form, with the prefix length if it has one. */
const char *ip_text(struct arena *, const struct ip_address *) NONNULL_RESULT;
/* 32 or 128. */
unsigned ip_bits(const struct ip_address *);

/* The network around an address: its first address, with the prefix length. */
struct ip_address ip_network(const struct ip_address *);
/* These have no prefix length. */
struct ip_address ip_broadcast(const struct ip_address *);
struct ip_address ip_netmask(const struct ip_address *);
/* Whether no bit after the prefix is set. */
bool ip_is_network(const struct ip_address *);
/* False if the versions differ. */
bool ip_contains(const struct ip_address *network, const struct ip_address *);
bool ip_is(const struct ip_address *, enum ip_class);
/* Moves to the next address. */
void ip_increment(struct ip_address *);

#endif
