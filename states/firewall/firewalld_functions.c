/* The execution functions of firewalld. Each is one option of firewall-cmd. */

#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/firewall/family.h"
#include "states/firewall/firewalld.h"
#include "states/lib/fields.h"
#include "thin/agent.h"

struct call_args {
	const char *zone;
	const char *service;
	const char *value; /* the option's */
	const char *src;
	const char *dest;
	const char *proto;
	const char *dstaddr;
	bool permanent;
	bool restart;
	bool force_masquerade;
};

#define ZONE_ROW ARG(struct call_args, zone, ARG_TEXT, "the zone", .required = true)
#define ANY_ZONE_ROW ARG(struct call_args, zone, ARG_TEXT, "by default the default zone")
#define SERVICE_ROW ARG(struct call_args, service, ARG_TEXT, "the service", .required = true)
#define VALUE_ROW(word) \
	ARG_NAMED( \
	    word, struct call_args, value, ARG_TEXT, "as firewall-cmd takes it", .required = true)
#define PERMANENT_ROW \
	ARG(struct call_args, permanent, ARG_BOOL, "False for the running configuration", \
	    .fallback = "True")
#define RESTART_ROW \
	ARG(struct call_args, restart, ARG_BOOL, "reload afterwards", .fallback = "True")
#define FORCE_ROW ARG(struct call_args, force_masquerade, ARG_BOOL, "turn masquerading on too")

static const struct arg_spec no_spec[] = { { 0 } };
static const struct arg_spec permanent_spec[] = { PERMANENT_ROW, { 0 } };
static const struct arg_spec zone_spec[] = { ZONE_ROW, PERMANENT_ROW, { 0 } };
static const struct arg_spec any_zone_spec[] = { ANY_ZONE_ROW, PERMANENT_ROW, { 0 } };
static const struct arg_spec zone_service_spec[] = { VALUE_ROW("service"), ARGS_OF(any_zone_spec),
	{ 0 } };
static const struct arg_spec icmp_spec[] = { ZONE_ROW, VALUE_ROW("icmp"), PERMANENT_ROW, { 0 } };
static const struct arg_spec interface_spec[] = { ZONE_ROW, VALUE_ROW("interface"), PERMANENT_ROW,
	{ 0 } };
static const struct arg_spec rule_spec[] = { ZONE_ROW, VALUE_ROW("rule"), PERMANENT_ROW, { 0 } };
static const struct arg_spec source_spec[] = { ZONE_ROW, VALUE_ROW("source"), PERMANENT_ROW,
	{ 0 } };
static const struct arg_spec port_spec[] = { ZONE_ROW, VALUE_ROW("port"), PERMANENT_ROW, { 0 } };
static const struct arg_spec add_port_spec[] = { ARGS_OF(port_spec), FORCE_ROW, { 0 } };
static const struct arg_spec default_spec[] = { VALUE_ROW("zone"), { 0 } };
static const struct arg_spec new_zone_spec[] = { VALUE_ROW("zone"), RESTART_ROW, { 0 } };
static const struct arg_spec new_service_spec[] = { VALUE_ROW("name"), RESTART_ROW, { 0 } };
static const struct arg_spec service_spec[] = { SERVICE_ROW, { 0 } };
static const struct arg_spec service_port_spec[] = { SERVICE_ROW, VALUE_ROW("port"), { 0 } };
static const struct arg_spec service_protocol_spec[] = { SERVICE_ROW, VALUE_ROW("protocol"),
	{ 0 } };

static const struct arg_spec forward_spec[] = {
	ZONE_ROW,
	ARG(struct call_args, src, ARG_TEXT, "the port", .required = true),
	ARG(struct call_args, dest, ARG_TEXT, "the port that it leads to", .required = true),
	ARG(struct call_args, proto, ARG_TEXT, "the protocol", .fallback = "tcp"),
	ARG(struct call_args, dstaddr, ARG_TEXT, "the address that it leads to", .fallback = "''"),
	PERMANENT_ROW,
	{ 0 },
};

static const struct arg_spec add_forward_spec[] = { ARGS_OF(forward_spec), FORCE_ROW, { 0 } };

enum answer {
	ANSWER_TEXT,
	ANSWER_STORED, /* text too, from an option that only the permanent configuration has */
	ANSWER_WORDS,
	ANSWER_LINES,
	ANSWER_ZONES,
	ANSWER_MASQUERADE,
	ANSWER_FORWARDS,
};

/* Reads such as "port=80:proto=tcp:toport=8080:toaddr=". */
static struct value *
describe_forward(struct arena *ar, struct str text)
{
	static const char *const fields[][2] = { { "Source port", ":proto=" },
		{ "Protocol", ":toport=" }, { "Destination port", ":toaddr=" },
		{ "Destination address", "\n" }, { NULL, NULL } };
	struct value *forward = dict_new(ar);
	struct str field;

	str_skip(&text, "port=");
	for (size_t i = 0; fields[i][0] != NULL; i++) {
		str_cut(text, fields[i][1], &field, &text);
		dict_set(forward, fields[i][0], value_str(ar, field));
	}
	return forward;
}

static struct value *
read_answer(struct arena *ar, enum answer answer, struct str text)
{
	struct value *words = fields_split(ar, text);

	switch (answer) {
	case ANSWER_FORWARDS:
		for (size_t i = 0; i < words->len; i++)
			container_replace(words, i, describe_forward(ar, words->items[i]->str));
		return words;
	case ANSWER_WORDS:
		return words;
	case ANSWER_LINES:
		return list_split(ar, value_str(ar, text), "\n");
	case ANSWER_ZONES:
		return firewalld_parse(ar, text);
	case ANSWER_MASQUERADE:
		return value_bool(str_find(text, STR("\n  masquerade: yes")) != STR_NOT_FOUND);
	default:
		return value_str(ar, text);
	}
}

static struct value *
call(struct task *t, const struct call_args *a, const char *name, enum answer answer)
{
	struct arena *ar = t->arena;
	const char *option = str_printf(ar, "--%s", name);
	const char *scope = NULL;

	if (a->src != NULL)
		option = str_printf(ar, "%s=port=%s:proto=%s:toport=%s:toaddr=%s", option, a->src,
		    a->proto, a->dest, a->dstaddr);
	else if (a->value != NULL)
		option = str_printf(ar, "%s=%s", option, a->value);
	if (a->service != NULL)
		scope = str_printf(ar, "--service=%s", a->service);
	else if (a->zone != NULL)
		scope = str_printf(ar, "--zone=%s", a->zone);
	bool permanent = a->permanent || a->service != NULL || answer == ANSWER_STORED;
	const char *said = firewalld_run(t, WORDS(option, scope), permanent);

	if (said == NULL ||
	    (a->force_masquerade &&
		firewalld_run(t, WORDS("--add-masquerade", scope), permanent) == NULL) ||
	    (a->restart && firewalld_run(t, WORDS("--reload"), false) == NULL))
		return NULL;
	return read_answer(ar, answer, str_of(said));
}

/* clang-format off */
#define EACH_FUNCTION(F) \
	F(add_interface, interface_spec, "add-interface", ANSWER_TEXT, \
	    "Bind an interface to a zone.") \
	F(add_masquerade, any_zone_spec, "add-masquerade", ANSWER_TEXT, "Turn masquerading on.") \
	F(add_port, add_port_spec, "add-port", ANSWER_TEXT, "Allow a port.") \
	F(add_port_fwd, add_forward_spec, "add-forward-port", ANSWER_TEXT, "Forward a port.") \
	F(add_rich_rule, rule_spec, "add-rich-rule", ANSWER_TEXT, "Add a rich rule.") \
	F(add_service, zone_service_spec, "add-service", ANSWER_TEXT, "Allow a service.") \
	F(add_service_port, service_port_spec, "add-port", ANSWER_TEXT, \
	    "Add a port to a service.") \
	F(add_service_protocol, service_protocol_spec, "add-protocol", ANSWER_TEXT, \
	    "Add a protocol to a service.") \
	F(add_source, source_spec, "add-source", ANSWER_TEXT, "Bind a source to a zone.") \
	F(allow_icmp, icmp_spec, "remove-icmp-block", ANSWER_TEXT, "Stop blocking an ICMP type.") \
	F(block_icmp, icmp_spec, "add-icmp-block", ANSWER_TEXT, "Block an ICMP type.") \
	F(change_interface, interface_spec, "change-interface", ANSWER_TEXT, \
	    "Move an interface into a zone.") \
	F(default_zone, no_spec, "get-default-zone", ANSWER_TEXT, "The default zone.") \
	F(delete_service, new_service_spec, "delete-service", ANSWER_STORED, "Remove a service.") \
	F(delete_zone, new_zone_spec, "delete-zone", ANSWER_STORED, "Remove a zone.") \
	F(get_icmp_types, permanent_spec, "get-icmptypes", ANSWER_WORDS, "The ICMP types.") \
	F(get_interfaces, zone_spec, "list-interfaces", ANSWER_WORDS, "A zone's interfaces.") \
	F(get_masquerade, any_zone_spec, "list-all", ANSWER_MASQUERADE, \
	    "Whether a zone masquerades.") \
	F(get_rich_rules, zone_spec, "list-rich-rules", ANSWER_LINES, "A zone's rich rules.") \
	F(get_service_ports, service_spec, "get-ports", ANSWER_WORDS, "A service's ports.") \
	F(get_service_protocols, service_spec, "get-protocols", ANSWER_WORDS, \
	    "A service's protocols.") \
	F(get_services, permanent_spec, "get-services", ANSWER_WORDS, \
	    "The names of all services.") \
	F(get_sources, zone_spec, "list-sources", ANSWER_WORDS, "A zone's sources.") \
	F(get_zones, permanent_spec, "get-zones", ANSWER_WORDS, "The names of all zones.") \
	F(list_all, any_zone_spec, "list-all", ANSWER_ZONES, "A zone's settings.") \
	F(list_icmp_block, zone_spec, "list-icmp-blocks", ANSWER_WORDS, \
	    "The ICMP types that a zone blocks.") \
	F(list_port_fwd, zone_spec, "list-forward-ports", ANSWER_FORWARDS, \
	    "A zone's forwarded ports.") \
	F(list_ports, zone_spec, "list-ports", ANSWER_WORDS, "A zone's ports.") \
	F(list_services, any_zone_spec, "list-services", ANSWER_WORDS, "A zone's services.") \
	F(list_zones, permanent_spec, "list-all-zones", ANSWER_ZONES, "Every zone's settings.") \
	F(make_permanent, no_spec, "runtime-to-permanent", ANSWER_TEXT, \
	    "Store the running configuration.") \
	F(new_service, new_service_spec, "new-service", ANSWER_STORED, "Add a service.") \
	F(new_zone, new_zone_spec, "new-zone", ANSWER_STORED, "Add a zone.") \
	F(reload_rules, no_spec, "reload", ANSWER_TEXT, "Load the permanent configuration.") \
	F(remove_interface, interface_spec, "remove-interface", ANSWER_TEXT, \
	    "Take an interface out of a zone.") \
	F(remove_masquerade, any_zone_spec, "remove-masquerade", ANSWER_TEXT, \
	    "Turn masquerading off.") \
	F(remove_port, port_spec, "remove-port", ANSWER_TEXT, "Stop allowing a port.") \
	F(remove_port_fwd, forward_spec, "remove-forward-port", ANSWER_TEXT, \
	    "Stop forwarding a port.") \
	F(remove_rich_rule, rule_spec, "remove-rich-rule", ANSWER_TEXT, "Remove a rich rule.") \
	F(remove_service, zone_service_spec, "remove-service", ANSWER_TEXT, \
	    "Stop allowing a service.") \
	F(remove_service_port, service_port_spec, "remove-port", ANSWER_TEXT, \
	    "Remove a port from a service.") \
	F(remove_service_protocol, service_protocol_spec, "remove-protocol", ANSWER_TEXT, \
	    "Remove a protocol from a service.") \
	F(remove_source, source_spec, "remove-source", ANSWER_TEXT, \
	    "Take a source out of a zone.") \
	F(set_default_zone, default_spec, "set-default-zone", ANSWER_TEXT, \
	    "Set the default zone.") \
	F(version, no_spec, "version", ANSWER_TEXT, "The version of firewalld.")
/* clang-format on */

#define FUNCTION_BODY(word, table, option, answer, text) \
	static struct value *call_##word(struct task *t, const void *args) \
	{ \
		return call(t, args, option, answer); \
	}
#define FUNCTION_ROW(word, table, option, answer, text) \
	DEFINE("firewalld." #word, text, table, struct call_args, call_##word),

EACH_FUNCTION(FUNCTION_BODY)

const struct function_def firewalld_functions[] = { EACH_FUNCTION(FUNCTION_ROW){ .run = NULL } };
