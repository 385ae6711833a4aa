/* The SELinux types of network ports. */

#include <string.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "states/lib/resource.h"
#include "states/selinux/family.h"
#include "states/selinux/policy.h"

struct port_args {
	const char *name;
	const char *sel_type;
	const char *protocol;
	const char *port;
	const char *sel_range;
};

#define NAME_ROW \
	ARG(struct port_args, name, ARG_TEXT, "such as tcp/8080 or udp/5000-5010", .required = true)

static const struct arg_spec where_spec[] = {
	ARG(struct port_args, protocol, ARG_TEXT, "if the name is not of that form"),
	ARG(struct port_args, port, ARG_TEXT, "if the name is not of that form"),
	{ 0 },
};

static const struct arg_spec present_spec[] = {
	NAME_ROW,
	ARG(struct port_args, sel_type, ARG_TEXT, "such as http_port_t", .required = true),
	ARGS_OF(where_spec),
	ARG(struct port_args, sel_range, ARG_TEXT, "the MLS range"),
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	NAME_ROW,
	ARG(struct port_args, sel_type, ARG_TEXT, "only a rule with this type"),
	ARGS_OF(where_spec),
	{ 0 },
};

static const struct arg_spec delete_spec[] = {
	NAME_ROW,
	ARGS_OF(where_spec),
	{ 0 },
};

static bool
is_port(const char *protocol, const char *port)
{
	return protocol != NULL && port != NULL && str_among(protocol, "tcp udp sctp dccp") &&
	    str_only(str_of(port), ASCII_DIGITS "-") && *port != '-';
}

/* The arguments with `protocol` and `port` filled in, and PROTOCOL/PORT as the name. */
static const struct port_args *
parsed(struct task *t, const struct port_args *given)
{
	struct port_args *a = arena_array(t->arena, 1, sizeof(*a));
	struct str protocol;
	struct str port;

	*a = *given;
	if (str_cut(str_of(a->name), "/", &protocol, &port) &&
	    is_port(str_dup(t->arena, protocol), port.ptr)) {
		a->protocol = str_dup(t->arena, protocol);
		a->port = port.ptr;
	}
	if (!is_port(a->protocol, a->port))
		return err_null(t->err, "give a name such as tcp/8080, or protocol and port");
	struct str last;

	if (str_cut(str_of(a->port), "-", &port, &last) && str_equal(port, last))
		a->port = last.ptr;
	a->name = str_printf(t->arena, "%s/%s", a->protocol, a->port);
	return a;
}

static const char *
option_value(const struct value *words, const char *option)
{
	for (size_t i = 0; i + 1 < words->len; i++)
		if (value_is_text(words->items[i], option))
			return words->items[i + 1]->str.ptr;
	return NULL;
}

/* Looks among this host's own rules, each such as "port -a -t x_t -r 's0' -p tcp 81". */
static int
find_local(struct task *t, const struct port_args *a, struct value *found)
{
	const struct value *lines = policy_list(t, WORDS("semanage", "port", "-E"));

	for (size_t i = 0; lines != NULL && i < lines->len; i++) {
		const struct value *words = lines->items[i];
		const char *protocol = option_value(words, "-p");
		const char *range = option_value(words, "-r");

		if (protocol == NULL || strcmp(protocol, a->protocol) != 0 ||
		    !value_is_text(words->items[words->len - 1], a->port))
			continue;
		dict_set_text(found, "sel_type", option_value(words, "-t"));
		if (range != NULL)
			dict_set_text(
			    found, "sel_range", str_replace(t->arena, str_of(range), "'", ""));
		return 1;
	}
	return lines != NULL ? 0 : -1;
}

/* The rule that applies. The policy's lines are such as "http_port_t tcp 80, 443". */
static int
find_rule(struct task *t, const struct port_args *a, struct value *found)
{
	int is_local = find_local(t, a, found);
	const struct value *lines =
	    is_local == 0 ? policy_list(t, WORDS("semanage", "port", "-l", "-n")) : NULL;

	for (size_t i = 0; lines != NULL && i < lines->len; i++) {
		const struct value *words = lines->items[i];

		if (words->len > 2 && value_is_text(words->items[1], a->protocol) &&
		    (list_has_text(words, a->port) ||
			list_has_text(words, str_printf(t->arena, "%s,", a->port)))) {
			dict_set(found, "sel_type", words->items[0]);
			return 1;
		}
	}
	return is_local != 0 ? is_local : lines != NULL ? 0 : -1;
}

static bool
has_type(const struct port_args *a, const struct value *rule)
{
	return a->sel_type == NULL || value_is_text(dict_get(rule, "sel_type"), a->sel_type);
}

static int
change_rule(struct task *t, const struct port_args *a, const char *action)
{
	struct words operands = words_new(t->arena);

	policy_add_option(&operands, "--proto", a->protocol);
	if (strcmp(action, "--delete") != 0)
		policy_add_option(&operands, "--type", a->sel_type);
	policy_add_option(&operands, "--range", a->sel_range);
	words_add(&operands, a->port);
	return policy_change(t, WORDS("semanage", "port", action), operands.items);
}

static int
read_rule(const struct resource *r, struct value *found)
{
	return find_rule(r->task, r->context, found);
}

/* A rule of the policy's own cannot be removed. It is an error only if its type is named. */
static int
read_removable(const struct resource *r, struct value *found)
{
	const struct port_args *a = r->context;
	int exists = find_local(r->task, a, found);

	if (exists != 0 || a->sel_type == NULL)
		return exists > 0 ? has_type(a, found) : exists;
	if ((exists = find_rule(r->task, a, found)) > 0 && has_type(a, found))
		return err_set(r->task->err, "the rule for %s is part of the policy", a->name);
	return exists < 0 ? -1 : 0;
}

static int
add_rule(const struct resource *r)
{
	return change_rule(r->task, r->context, "--add");
}

static int
modify_rule(const struct resource *r)
{
	return change_rule(r->task, r->context, "--modify");
}

static int
delete_rule(const struct resource *r)
{
	return change_rule(r->task, r->context, "--delete");
}

static const struct resource_type rule_type = {
	.noun = "SELinux rule for the port",
	.properties =
	    (const struct property[]){ { .name = "sel_type" }, { .name = "sel_range" }, { 0 } },
	.read = read_rule,
	.create = add_rule,
	.update = modify_rule,
	.needs_provider = true,
};

static const struct resource_type removable_type = {
	.noun = "local SELinux rule for the port",
	.read = read_removable,
	.remove = delete_rule,
	.needs_provider = true,
};

static int
port_policy_present(struct state *st, const void *args)
{
	const struct port_args *a = parsed(st->task, args);

	if (a == NULL)
		return -1;
	struct resource r = resource_new(st, &rule_type, a->name, a);

	dict_set_text(r.wanted, "sel_type", a->sel_type);
	dict_set_text(r.wanted, "sel_range", a->sel_range);
	return resource_present(&r);
}

static int
port_policy_absent(struct state *st, const void *args)
{
	const struct port_args *a = parsed(st->task, args);

	if (a == NULL)
		return -1;
	struct resource r = resource_new(st, &removable_type, a->name, a);
	return resource_absent(&r);
}

static struct value *
port_get_policy(struct task *t, const void *args)
{
	const struct port_args *a = parsed(t, args);
	struct value *rule = dict_new(t->arena);
	int exists = a != NULL ? find_rule(t, a, rule) : -1;

	if (exists <= 0 || !has_type(a, rule))
		return exists < 0 ? NULL : value_none();
	dict_set_text(rule, "protocol", a->protocol);
	dict_set_text(rule, "port", a->port);
	return rule;
}

static struct value *
call(struct task *t, const struct port_args *given, const char *action)
{
	const struct port_args *a = parsed(t, given);

	return a != NULL && change_rule(t, a, action) == 0 ? policy_succeeded(t->arena) : NULL;
}

static struct value *
port_add_policy(struct task *t, const void *args)
{
	return call(t, args, "--add");
}

static struct value *
port_modify_policy(struct task *t, const void *args)
{
	return call(t, args, "--modify");
}

static struct value *
port_delete_policy(struct task *t, const void *args)
{
	return call(t, args, "--delete");
}

const struct state_def selinux_port_states[] = {
	DEFINE("selinux.port_policy_absent", "No local SELinux rule for a port.", absent_spec,
	    struct port_args, port_policy_absent),
	DEFINE("selinux.port_policy_present", "The SELinux type of a port.", present_spec,
	    struct port_args, port_policy_present),
	{ .run = NULL },
};

const struct function_def selinux_port_functions[] = {
	DEFINE("selinux.port_add_policy", "Add a rule for a port.", present_spec, struct port_args,
	    port_add_policy),
	DEFINE("selinux.port_delete_policy", "Remove a port's local rule.", delete_spec,
	    struct port_args, port_delete_policy),
	DEFINE("selinux.port_get_policy", "The rule for a port, or None.", absent_spec,
	    struct port_args, port_get_policy),
	DEFINE("selinux.port_modify_policy", "Change the rule for a port.", present_spec,
	    struct port_args, port_modify_policy),
	{ .run = NULL },
};
