/* The arguments `ports` and `port_bindings`. */

#include "base/ascii.h"
#include "data/container.h"
#include "data/show.h"
#include "states/docker/input.h"

#define PORT_MAX 65535

struct range {
	int64_t first;
	int64_t last;
	const char *protocol;
};

/* FIRST[-LAST][/PROTOCOL]. */
static int
parse_range(struct task *t, struct str text, struct range *r)
{
	struct str numbers;
	struct str protocol;
	struct str first;
	struct str last;

	r->protocol =
	    str_cut(text, "/", &numbers, &protocol) ? str_ascii_lower(t->arena, protocol) : "tcp";
	if (!str_cut(numbers, "-", &first, &last))
		last = first;
	if (!str_to_int(first, 10, &r->first) || !str_to_int(last, 10, &r->last) ||
	    r->first > r->last || r->last > PORT_MAX || !str_among(r->protocol, "tcp udp sctp"))
		return err_set(t->err, "'%.*s' is not a port or a range of ports%s", STR_ARG(text),
		    str_only(text, ASCII_DIGITS) ? "; YAML reads an unquoted 2222:22 as a number" :
						   "");
	return 0;
}

static const char *
port_key(struct arena *ar, const struct range *r, int64_t port)
{
	return str_printf(ar, "%lld/%s", (long long)port, r->protocol);
}

struct value *
docker_as_ports(struct task *t, struct value *v)
{
	struct value *set = dict_new(t->arena);
	struct range r;

	if ((v = docker_as_list(t, v)) == NULL)
		return NULL;
	for (size_t i = 0; i < v->len; i++) {
		if (parse_range(t, v->items[i]->str, &r) < 0)
			return NULL;
		for (int64_t port = r.first; port <= r.last; port++)
			dict_ensure(set, port_key(t->arena, &r, port), VALUE_DICT);
	}
	return set;
}

/* Takes what follows the last colon off `*text`. An IPv6 address in front has colons of its own. */
static struct str
take_last(struct str *text)
{
	size_t colon = str_find_last(*text, STR(":"));
	struct str last = colon != STR_NOT_FOUND ? str_from(*text, colon + 1) : *text;

	*text = str_slice(*text, 0, colon != STR_NOT_FOUND ? colon : 0);
	return str_trim(last);
}

/* [[ADDRESS:][HOST PORTS]:]CONTAINER PORTS. */
static int
add_binding(struct task *t, struct value *bindings, struct str text)
{
	struct str address = text;
	struct str inside = take_last(&address);
	struct str outside = take_last(&address);
	struct range container;
	struct range host = { 0 };

	if (parse_range(t, inside, &container) < 0 ||
	    (outside.len > 0 && parse_range(t, outside, &host) < 0))
		return -1;
	if (outside.len > 0 && host.last - host.first != container.last - container.first)
		return err_set(t->err, "the ranges in '%.*s' differ in length", STR_ARG(text));
	if (str_ends(address, "]") && str_skip(&address, "["))
		address.len--;
	for (int64_t port = container.first; port <= container.last; port++) {
		struct value *binding = dict_new(t->arena);

		dict_set(binding, "HostIp", value_str(t->arena, address));
		dict_set_text(binding, "HostPort",
		    outside.len > 0 ? str_printf(t->arena, "%lld", (long long)host.first++) : "");
		list_add(dict_ensure(bindings, port_key(t->arena, &container, port), VALUE_LIST),
		    binding);
	}
	return 0;
}

/* In a dict, a container's port maps to the host's, to {HostIp, HostPort}, or to a list of those.
 */
static int
add_mapped(struct task *t, struct value *bindings, const struct value *port, struct value *to)
{
	struct arena *ar = t->arena;
	struct buf text = buf_new(ar);

	if (value_is_sequence(to)) {
		for (size_t i = 0; i < to->len; i++)
			if (add_mapped(t, bindings, port, to->items[i]) < 0)
				return -1;
		return 0;
	}
	if (to->kind == VALUE_DICT) {
		const char *address = dict_text(to, "HostIp");

		buf_printf(&text, "%s:", address != NULL ? address : "");
		to = dict_get(to, "HostPort");
	}
	buf_printf(&text, "%s:%s", value_given(to) ? value_show_text(ar, to) : "",
	    value_show_text(ar, port));
	return add_binding(t, bindings, buf_str(&text));
}

struct value *
docker_as_port_bindings(struct task *t, struct value *v)
{
	struct value *bindings = dict_new(t->arena);

	v = list_split(t->arena, v, ",");
	for (size_t i = 0; i < v->len; i++) {
		const struct value *item = v->items[i];

		if (item->kind != VALUE_DICT &&
		    add_binding(t, bindings, value_show(t->arena, item)) < 0)
			return NULL;
		for (size_t k = 0; item->kind == VALUE_DICT && k < item->len; k++)
			if (add_mapped(t, bindings, item->keys[k], item->items[k]) < 0)
				return NULL;
	}
	return bindings;
}
