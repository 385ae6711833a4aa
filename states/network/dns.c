/* The modules dig and dnsutil. Without dig, dnsutil finds addresses as the system does. */

#include <arpa/inet.h>
#include <string.h>
#include <sys/socket.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/network/family.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/grains/names.h"
#include "thin/master.h"
#include "thin/tool.h"

struct query_args {
	const char *host;
	bool resolve;
	const char *nameserver;
};

#define HOST_ROW(word) \
	ARG_NAMED(word, struct query_args, host, ARG_TEXT, "what to look up", .required = true, \
	    .roles = ROLE_NEEDS_NETWORK)
#define NAMESERVER_ROW ARG(struct query_args, nameserver, ARG_TEXT, "the server to ask")

static const struct arg_spec host_spec[] = { HOST_ROW("host"), NAMESERVER_ROW, { 0 } };

static const struct arg_spec ns_spec[] = {
	HOST_ROW("domain"),
	ARG(struct query_args, resolve, ARG_BOOL, "addresses instead of names", .fallback = "True"),
	NAMESERVER_ROW,
	{ 0 },
};

static const struct arg_spec mx_spec[] = {
	HOST_ROW("domain"),
	ARG(struct query_args, resolve, ARG_BOOL, "addresses instead of names"),
	NAMESERVER_ROW,
	{ 0 },
};

/* The lines of the answer. A server that does not answer gives none and a warning. */
static struct value *
dig(struct task *t, const char *type, const char *name, const char *nameserver)
{
	struct words argv = words_new(t->arena);
	struct proc_result result;

	words_extend(&argv, WORDS("dig", "+short"));
	if (nameserver != NULL)
		words_add(&argv, str_printf(t->arena, "@%s", nameserver));
	/* After -x and -q, a name cannot be taken for an option. */
	words_extend(
	    &argv, strcmp(type, "PTR") == 0 ? WORDS("-x", name) : WORDS("-q", name, "-t", type));
	if (tool_run(t, (struct tool){ .argv = argv.items, .inspects = true }, &result) < 0)
		return NULL;
	if (result.status == 0)
		return list_split(t->arena, value_str(t->arena, result.out), "\n");
	master_log(t, "warning",
	    str_printf(t->arena, "dig got no %s record for %s: %s", type, name,
		proc_describe(t->arena, result.status)));
	return list_new(t->arena);
}

/* The answer also lists the aliases that led to them. */
static struct value *
dig_addresses(struct task *t, int family, const char *name, const char *nameserver)
{
	const struct value *lines = dig(t, family == AF_INET ? "A" : "AAAA", name, nameserver);
	struct value *addresses = list_new(t->arena);
	struct in6_addr bytes;

	for (size_t i = 0; lines != NULL && i < lines->len; i++)
		if (inet_pton(family, lines->items[i]->str.ptr, &bytes) == 1)
			list_add(addresses, lines->items[i]);
	return lines != NULL ? addresses : NULL;
}

static struct value *
dig_a(struct task *t, const void *args)
{
	const struct query_args *a = args;

	return dig_addresses(t, AF_INET, a->host, a->nameserver);
}

static struct value *
dig_aaaa(struct task *t, const void *args)
{
	const struct query_args *a = args;

	return dig_addresses(t, AF_INET6, a->host, a->nameserver);
}

static struct value *
dig_cname(struct task *t, const void *args)
{
	const struct query_args *a = args;
	const struct value *lines = dig(t, "CNAME", a->host, a->nameserver);

	return lines != NULL ? value_str(t->arena, value_join(t->arena, lines, "\n")) : NULL;
}

static struct value *
dig_ptr(struct task *t, const void *args)
{
	const struct query_args *a = args;

	return dig(t, "PTR", a->host, a->nameserver);
}

static struct value *
dig_txt(struct task *t, const void *args)
{
	const struct query_args *a = args;

	return dig(t, "TXT", a->host, a->nameserver);
}

static struct value *
dig_ns(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct value *names = dig(t, "NS", a->host, a->nameserver);
	struct value *addresses = list_new(t->arena);

	if (names == NULL || !a->resolve)
		return names;
	for (size_t i = 0; i < names->len; i++) {
		const struct value *own =
		    dig_addresses(t, AF_INET, names->items[i]->str.ptr, a->nameserver);

		if (own == NULL)
			return NULL;
		list_extend(addresses, own);
	}
	return addresses;
}

static struct value *
dig_mx(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct value *records = dig(t, "MX", a->host, a->nameserver);

	for (size_t i = 0; records != NULL && i < records->len; i++) {
		struct value *pair = list_split(t->arena, records->items[i], " ");

		container_replace(records, i, pair);
		if (!a->resolve || pair->len != 2)
			continue;
		const struct value *addresses =
		    dig_addresses(t, AF_INET, pair->items[1]->str.ptr, a->nameserver);
		if (addresses == NULL)
			return NULL;
		if (addresses->len == 0)
			return err_null(
			    t->err, "the mail server %s has no address", pair->items[1]->str.ptr);
		container_replace(pair, 1, addresses->items[0]);
	}
	return records;
}

static struct value *
resolve(struct task *t, const struct query_args *a, int family)
{
	if (a->nameserver != NULL || tool_exists(t, "dig"))
		return dig_addresses(t, family, a->host, a->nameserver);
	struct value *addresses = names_addresses(t, a->host, family, NAMES_ANYWHERE);

	return addresses->len > 0 ? addresses :
				    value_printf(t->arena, "Unable to resolve %s", a->host);
}

static struct value *
dnsutil_a(struct task *t, const void *args)
{
	return resolve(t, args, AF_INET);
}

static struct value *
dnsutil_aaaa(struct task *t, const void *args)
{
	return resolve(t, args, AF_INET6);
}

struct hosts_args {
	const char *hostsfile;
	const char *hosts;
};

static const struct arg_spec hosts_spec[] = {
	ARG(struct hosts_args, hostsfile, ARG_PATH, "the file to read", .fallback = "/etc/hosts"),
	ARG(struct hosts_args, hosts, ARG_TEXT, "the text to read instead"),
	{ 0 },
};

static struct value *
dnsutil_parse_hosts(struct task *t, const void *args)
{
	const struct hosts_args *a = args;
	struct value *hosts = dict_new(t->arena);
	struct str text = str_of(a->hosts != NULL ? a->hosts : "");
	struct str line;
	struct str word;

	if (text.len == 0 && fs_read(t->arena, a->hostsfile, &text, t->err) < 0)
		return NULL;
	while (str_next_line(&text, &line)) {
		str_cut(line, "#", &line, &word);
		if (!str_next_word(&line, &word))
			continue;
		struct value *names = dict_ensure(hosts, str_dup(t->arena, word), VALUE_LIST);
		while (str_next_word(&line, &word))
			list_add(names, value_str(t->arena, word));
	}
	return hosts;
}

const struct function_def dns_functions[] = {
	DEFINE("dig.A", "The IPv4 addresses of a name.", host_spec, struct query_args, dig_a),
	DEFINE("dig.AAAA", "The IPv6 addresses of a name.", host_spec, struct query_args, dig_aaaa),
	DEFINE("dig.CNAME", "What a name is an alias of.", host_spec, struct query_args, dig_cname),
	DEFINE("dig.MX", "A domain's mail servers, with their preferences.", mx_spec,
	    struct query_args, dig_mx),
	DEFINE("dig.NS", "A domain's name servers.", ns_spec, struct query_args, dig_ns),
	DEFINE("dig.PTR", "The names of an address.", host_spec, struct query_args, dig_ptr),
	DEFINE("dig.TXT", "The TXT records of a name.", host_spec, struct query_args, dig_txt),
	DEFINE("dig.a", "The same as dig.A.", host_spec, struct query_args, dig_a),
	DEFINE("dig.aaaa", "The same as dig.AAAA.", host_spec, struct query_args, dig_aaaa),
	DEFINE("dnsutil.A", "The IPv4 addresses of a name, also without dig.", host_spec,
	    struct query_args, dnsutil_a),
	DEFINE("dnsutil.AAAA", "The IPv6 addresses of a name, also without dig.", host_spec,
	    struct query_args, dnsutil_aaaa),
	DEFINE("dnsutil.MX", "The same as dig.MX.", mx_spec, struct query_args, dig_mx),
	DEFINE("dnsutil.NS", "The same as dig.NS.", ns_spec, struct query_args, dig_ns),
	DEFINE("dnsutil.parse_hosts", "The names in a hosts file, by address.", hosts_spec,
	    struct hosts_args, dnsutil_parse_hosts),
	{ .run = NULL },
};
