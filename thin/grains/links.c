#include <arpa/inet.h>
#include <errno.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <string.h>
#include <sys/socket.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/grains/links.h"

/* The kernel fills a datagram of a dump up to this size. */
#define DATAGRAM_MAX (32 * KIB)

/* One answer of the kernel: a fixed header, and attributes after it. */
struct record {
	union {
		struct ifinfomsg link;
		struct ifaddrmsg address;
		struct rtmsg route;
	};
	struct str attributes;
};

struct dump {
	struct arena *arena;
	struct value *result;
	struct value *by_index; /* the interfaces */
	uint16_t request;
	size_t header_size;
	void (*take)(const struct dump *, const struct record *);
};

/* Empty if the record has no such attribute. */
static struct str
attribute(const struct record *r, unsigned short type)
{
	struct rtattr head;

	for (struct str rest = r->attributes; rest.len >= sizeof(head);
	     rest = str_from(rest, RTA_ALIGN(head.rta_len))) {
		memcpy(&head, rest.ptr, sizeof(head));
		if (head.rta_len < sizeof(head))
			break;
		if (head.rta_type == type)
			return str_slice(rest, sizeof(head), head.rta_len);
	}
	return STR("");
}

/* The name of the interface whose number an attribute holds, or NULL. */
static const char *
interface_named_by(struct arena *ar, struct str number)
{
	char *name = arena_alloc(ar, IF_NAMESIZE);
	uint32_t index;

	if (number.len != sizeof(index))
		return NULL;
	memcpy(&index, number.ptr, sizeof(index));
	return if_indextoname(index, name);
}

/* NULL unless the bytes are an IPv4 or IPv6 address. */
static const char *
address_text(struct arena *ar, struct str bytes)
{
	if (bytes.len != sizeof(struct in_addr) && bytes.len != sizeof(struct in6_addr))
		return NULL;
	return inet_ntop(bytes.len == sizeof(struct in_addr) ? AF_INET : AF_INET6, bytes.ptr,
	    arena_alloc(ar, INET6_ADDRSTRLEN), INET6_ADDRSTRLEN);
}

static const char *
netmask_text(struct arena *ar, unsigned prefix)
{
	uint32_t mask = htonl(prefix >= 32 ? UINT32_MAX : ~(UINT32_MAX >> prefix));

	return address_text(ar, (struct str){ (const char *)&mask, sizeof(mask) });
}

/* Returns 1 at the end of the dump, 0 if more is to come, or -1 with errno set. */
static int
take_datagram(const struct dump *d, struct str rest)
{
	struct nlmsghdr head;

	for (; rest.len >= sizeof(head); rest = str_from(rest, NLMSG_ALIGN(head.nlmsg_len))) {
		struct record record = { 0 };

		memcpy(&head, rest.ptr, sizeof(head));
		struct str body = str_slice(rest, sizeof(head), head.nlmsg_len);
		if (head.nlmsg_type == NLMSG_DONE)
			return 1;
		if (head.nlmsg_type == NLMSG_ERROR || body.len < d->header_size) {
			errno = EPROTO;
			return -1;
		}
		memcpy(&record, body.ptr, d->header_size);
		record.attributes = str_from(body, NLMSG_ALIGN(d->header_size));
		d->take(d, &record);
	}
	return 0;
}

static int
run_dump(const struct dump *d, struct err *e)
{
	struct {
		struct nlmsghdr head;
		struct ifinfomsg any; /* the largest header; zeros ask for everything */
	} request = { .head = { .nlmsg_len = (uint32_t)NLMSG_LENGTH(d->header_size),
			  .nlmsg_type = d->request,
			  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP } };
	char datagram[DATAGRAM_MAX];
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	int rc = fd < 0 || send(fd, &request, request.head.nlmsg_len, 0) < 0 ? -1 : 0;

	while (rc == 0) {
		ssize_t got = recv(fd, datagram, sizeof(datagram), 0);

		if (got >= 0)
			rc = take_datagram(d, (struct str){ datagram, (size_t)got });
		else if (errno != EINTR)
			rc = -1;
	}
	if (rc < 0)
		err_format_sys(e, "cannot ask the kernel about the network");
	fd_close(&fd);
	return rc < 0 ? -1 : 0;
}

static const char *
hardware_address(struct arena *ar, const struct record *r)
{
	struct str bytes = attribute(r, IFLA_ADDRESS);
	const char *tunnel_end = address_text(ar, bytes);
	struct buf text = buf_new(ar);

	if (tunnel_end != NULL)
		return tunnel_end;
	for (size_t i = 0; i < bytes.len; i++)
		buf_printf(&text, "%s%02x", i > 0 ? ":" : "", (unsigned char)bytes.ptr[i]);
	return buf_text(&text);
}

static void
take_link(const struct dump *d, const struct record *r)
{
	struct arena *ar = d->arena;
	struct value *link =
	    dict_ensure(d->result, str_dup(ar, attribute(r, IFLA_IFNAME)), VALUE_DICT);
	const char *hwaddr = hardware_address(ar, r);
	/* A parent in another network namespace has a number that means nothing here. */
	const char *parent = attribute(r, IFLA_LINK_NETNSID).len > 0 ?
	    NULL :
	    interface_named_by(ar, attribute(r, IFLA_LINK));

	dict_put(d->by_index, value_int(ar, r->link.ifi_index), link);
	dict_set_bool(link, "up", (r->link.ifi_flags & IFF_UP) != 0);
	if (parent != NULL)
		dict_set_text(link, "parent", parent);
	if (*hwaddr != '\0')
		dict_set_text(link, "hwaddr", hwaddr);
}

static const char *
scope_name(unsigned char scope)
{
	switch (scope) {
	case RT_SCOPE_HOST:
		return "host";
	case RT_SCOPE_LINK:
		return "link";
	case RT_SCOPE_SITE:
		return "site";
	default:
		return "global";
	}
}

static void
take_address(const struct dump *d, const struct record *r)
{
	struct arena *ar = d->arena;
	struct value *link = dict_find(d->by_index, value_int(ar, r->address.ifa_index));
	/* On a point-to-point link, IFA_ADDRESS is the peer's. */
	struct str local = attribute(r, IFA_LOCAL);
	const char *address = address_text(ar, local.len > 0 ? local : attribute(r, IFA_ADDRESS));
	struct value *entry = dict_new(ar);
	const char *list = r->address.ifa_family == AF_INET ? "inet" : "inet6";

	if (link == NULL || address == NULL)
		return;
	if (r->address.ifa_family == AF_INET && (r->address.ifa_flags & IFA_F_SECONDARY) != 0) {
		dict_set_text(entry, "type", list);
		list = "secondary";
	}
	dict_set_text(entry, "address", address);
	if (r->address.ifa_family == AF_INET) {
		dict_set_text(entry, "netmask", netmask_text(ar, r->address.ifa_prefixlen));
		dict_set_text(entry, "broadcast", address_text(ar, attribute(r, IFA_BROADCAST)));
		dict_set_text(entry, "label", str_dup(ar, attribute(r, IFA_LABEL)));
	} else {
		dict_set(entry, "prefixlen", value_printf(ar, "%u", r->address.ifa_prefixlen));
		dict_set_text(entry, "scope", scope_name(r->address.ifa_scope));
	}
	list_add(dict_ensure(link, list, VALUE_LIST), entry);
}

struct value *
links_interfaces(struct arena *ar, struct err *e)
{
	struct dump links = { ar, dict_new(ar), dict_new(ar), RTM_GETLINK, sizeof(struct ifinfomsg),
		take_link };
	struct dump addresses = { ar, links.result, links.by_index, RTM_GETADDR,
		sizeof(struct ifaddrmsg), take_address };

	return run_dump(&links, e) < 0 || run_dump(&addresses, e) < 0 ? NULL : links.result;
}

static void
take_route(const struct dump *d, const struct record *r)
{
	struct arena *ar = d->arena;
	bool is_ipv4 = r->route.rtm_family == AF_INET;

	if (r->route.rtm_table != RT_TABLE_MAIN || r->route.rtm_type != RTN_UNICAST ||
	    (!is_ipv4 && r->route.rtm_family != AF_INET6))
		return;
	const char *anywhere = is_ipv4 ? "0.0.0.0" : "::";
	const char *destination = address_text(ar, attribute(r, RTA_DST));
	const char *gateway = address_text(ar, attribute(r, RTA_GATEWAY));
	const char *interface = interface_named_by(ar, attribute(r, RTA_OIF));
	struct value *route = dict_new(ar);

	if (destination == NULL)
		destination = anywhere;
	dict_set_text(route, "addr_family", is_ipv4 ? "inet" : "inet6");
	dict_set_text(route, "destination",
	    is_ipv4 ? destination : str_printf(ar, "%s/%u", destination, r->route.rtm_dst_len));
	dict_set_text(route, "gateway", gateway != NULL ? gateway : anywhere);
	dict_set_text(route, "netmask", is_ipv4 ? netmask_text(ar, r->route.rtm_dst_len) : "");
	dict_set_text(route, "flags", gateway != NULL ? "UG" : "U");
	dict_set_text(route, "interface", interface != NULL ? interface : "");
	list_add(d->result, route);
}

struct value *
links_routes(struct arena *ar, struct err *e)
{
	struct dump routes = { ar, list_new(ar), NULL, RTM_GETROUTE, sizeof(struct rtmsg),
		take_route };

	return run_dump(&routes, e) < 0 ? NULL : routes.result;
}

bool
links_is_default_route(const struct value *route)
{
	return value_is_text(dict_get(route, "netmask"), "0.0.0.0") ||
	    value_is_text(dict_get(route, "destination"), "::/0");
}
