#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#include "base/fs.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/grains/names.h"
#include "thin/nsswitch.h"
#include "thin/tool.h"

/* The lines of a text that hold `word`, or all if that is NULL, each as a list of its words. */
static struct value *
rows_with(struct arena *ar, const char *text, const char *word)
{
	struct value *rows = list_new(ar);
	struct str line;
	struct str comment;
	struct str field;

	for (struct str rest = str_of(text != NULL ? text : ""); str_next_line(&rest, &line);) {
		bool wanted = word == NULL;

		str_cut(line, "#", &line, &comment);
		for (struct str fields = line; !wanted && str_next_word(&fields, &field);)
			wanted = field.len == strlen(word) &&
			    strncasecmp(field.ptr, word, field.len) == 0;
		if (!wanted)
			continue;
		struct value *row = list_new(ar);
		while (str_next_word(&line, &field))
			list_add(row, value_str(ar, field));
		if (row->len > 1)
			list_add(rows, row);
	}
	return rows;
}

/* Gives no lines if nsswitch.conf has the resolver ask DNS before it reads /etc/hosts. */
static struct value *
hosts_rows(struct arena *ar, const char *word)
{
	const struct value *sources = nsswitch_sources(ar, "hosts");

	if (sources->len > 0 && value_is_text(sources->items[0], "dns"))
		return list_new(ar);
	return rows_with(ar, fs_read_optional(ar, "/etc/hosts"), word);
}

static struct value *
getent_rows(struct task *t, const char *database, const char *key)
{
	/* Not every getent knows "--". */
	return rows_with(t->arena,
	    *key != '-' ? tool_output_optional(t, WORDS("getent", database, key)) : NULL, NULL);
}

const char *
names_canonical(struct task *t, const char *name, enum names_reach reach)
{
	const struct value *rows = hosts_rows(t->arena, name);

	if (rows->len > 0)
		return rows->items[0]->items[1]->str.ptr;
	if (reach == NAMES_FILE_ONLY)
		return NULL;
	/* Its lines are an address, a type of socket and, in the first one, the name. */
	rows = getent_rows(t, "ahosts", name);
	return rows->len > 0 && rows->items[0]->len > 2 ? rows->items[0]->items[2]->str.ptr : NULL;
}

static struct value *
addresses_in(struct arena *ar, const struct value *rows, int family)
{
	struct value *addresses = list_new(ar);

	for (size_t i = 0; i < rows->len; i++) {
		struct value *address = rows->items[i]->items[0];
		bool is_ipv6 = strchr(address->str.ptr, ':') != NULL;

		/* getent makes up IPv6 addresses for a host that has none. */
		if (is_ipv6 == (family == AF_INET6) && !str_starts(address->str, "::ffff:") &&
		    list_find(addresses, address) == CONTAINER_NOT_FOUND)
			list_add(addresses, address);
	}
	return addresses;
}

struct value *
names_addresses(struct task *t, const char *name, int family, enum names_reach reach)
{
	struct value *addresses = addresses_in(t->arena, hosts_rows(t->arena, name), family);

	if (addresses->len > 0 || reach == NAMES_FILE_ONLY)
		return addresses;
	/* ahostsv4 and ahostsv6 give nothing on a host that has no such address itself. */
	return addresses_in(
	    t->arena, getent_rows(t, family == AF_INET ? "ahosts" : "hosts", name), family);
}

struct value *
names_of_address(struct task *t, const char *address)
{
	const struct value *rows = hosts_rows(t->arena, address);

	if (rows->len == 0)
		rows = getent_rows(t, "hosts", address);
	if (rows->len == 0)
		return list_new(t->arena);
	container_remove_at(rows->items[0], 0);
	return rows->items[0];
}

const char *
names_own(struct task *t)
{
	struct utsname system;

	uname(&system);
	const char *fqdn = names_canonical(t, system.nodename, NAMES_ANYWHERE);
	return fqdn != NULL ? fqdn : str_dup(t->arena, str_of(system.nodename));
}
