/* The upstreams from which RabbitMQ's federation plugin takes messages. */

#include "base/buf.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/json.h"
#include "states/lib/resource.h"
#include "states/rabbitmq/broker.h"
#include "states/rabbitmq/family.h"

#define COMPONENT "federation-upstream"

/* In the order of the arguments. A URI usually holds a password. */
static const struct property options[] = {
	{ .name = "uri", .flags = PROPERTY_SECRET },
	{ .name = "prefetch-count" },
	{ .name = "reconnect-delay" },
	{ .name = "ack-mode" },
	{ .name = "trust-user-id" },
	{ .name = "exchange" },
	{ .name = "max-hops" },
	{ .name = "expires" },
	{ .name = "message-ttl" },
	{ .name = "ha-policy" },
	{ .name = "queue" },
	{ 0 },
};

struct upstream_args {
	struct rabbit_args common;
	struct value *values[COUNT_OF(options) - 1];
};

#define OPTION_ROW(number, word, ...) \
	ARG_NAMED(word, struct upstream_args, values[number], ARG_ANY, __VA_ARGS__)

static const struct arg_spec upstream_spec[] = {
	RABBIT_NAME_ROW("name", "the upstream"),
	OPTION_ROW(
	    0, "uri", "its AMQP URI, or a list of them", .required = true, .roles = ROLE_SECRET),
	OPTION_ROW(1, "prefetch_count", "the most messages that are not yet acknowledged"),
	OPTION_ROW(2, "reconnect_delay", "in seconds"),
	OPTION_ROW(3, "ack_mode", "on-confirm, on-publish or no-ack"),
	OPTION_ROW(4, "trust_user_id", "keep the user-id of messages"),
	OPTION_ROW(5, "exchange", "the upstream exchange"),
	OPTION_ROW(6, "max_hops", "the most links that a message may cross"),
	OPTION_ROW(7, "expires", "of the upstream queue, in milliseconds"),
	OPTION_ROW(8, "message_ttl", "in the upstream queue, in milliseconds"),
	OPTION_ROW(9, "ha_policy", "for the upstream queue"),
	OPTION_ROW(10, "queue", "the upstream queue"),
	RABBIT_RUNAS_ROW,
	{ 0 },
};

/* The options of each upstream of the default virtual host, by name. */
static struct value *
upstreams(struct task *t, const struct rabbit_args *a)
{
	const struct value *all = broker_list(t, a->runas, "parameters");
	struct value *found = dict_new(t->arena);

	for (size_t i = 0; all != NULL && i < all->len; i++)
		if (value_is_text(dict_get(all->items[i], "component"), COMPONENT) &&
		    value_is_text(dict_get(all->items[i], "vhost"), "/"))
			dict_set(found, dict_text(all->items[i], "name"),
			    dict_get(all->items[i], "value"));
	return all != NULL ? found : NULL;
}

static void
add_given(struct value *dict, const struct upstream_args *a)
{
	for (size_t i = 0; i < COUNT_OF(a->values); i++)
		if (value_given(a->values[i]))
			dict_set(dict, options[i].name, a->values[i]);
}

/* Sets the options that are given, on top of those in `value`. */
static int
define_upstream(struct task *t, const struct upstream_args *a, struct value *value)
{
	struct value *parameter = dict_new(t->arena);

	add_given(value, a);
	dict_set_text(parameter, "component", COMPONENT);
	dict_set_text(parameter, "vhost", "/");
	dict_set_text(parameter, "name", a->common.name);
	dict_set(parameter, "value", value);
	return broker_define(t, a->common.runas, "parameters", parameter);
}

static struct value *
set_upstream(struct task *t, const void *args)
{
	return define_upstream(t, args, dict_new(t->arena)) == 0 ? value_bool(true) : NULL;
}

static struct value *
delete_upstream(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;

	if (broker_change(t, a->runas, WORDS("clear_parameter", "--", COMPONENT, a->name)) == NULL)
		return NULL;
	return value_bool(true);
}

static struct value *
upstream_exists(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;
	const struct value *all = upstreams(t, a);

	return all != NULL ? value_bool(dict_get(all, a->name) != NULL) : NULL;
}

static struct value *
list_upstreams(struct task *t, const void *args)
{
	struct value *all = upstreams(t, args);

	for (size_t i = 0; all != NULL && i < all->len; i++) {
		struct buf json = buf_new(t->arena);

		if (json_write(&json, all->items[i], (struct json_format){ 0 }, t->err) < 0)
			return NULL;
		container_replace(all, i, value_from_buf(&json));
	}
	return all;
}

static int
read_upstream(const struct resource *r, struct value *found)
{
	const struct value *all = upstreams(r->task, r->context);

	dict_extend(found, dict_get(all, r->name));
	return all != NULL ? dict_get(all, r->name) != NULL : -1;
}

static int
write_upstream(const struct resource *r)
{
	return define_upstream(r->task, r->context, container_clone(r->task->arena, r->found));
}

static int
remove_upstream(const struct resource *r)
{
	return delete_upstream(r->task, r->context) != NULL ? 0 : -1;
}

static const struct resource_type upstream_type = {
	.noun = "federation upstream",
	.properties = options,
	.read = read_upstream,
	.create = write_upstream,
	.update = write_upstream,
	.remove = remove_upstream,
	.needs_provider = true,
};

static int
upstream_present(struct state *st, const void *args)
{
	const struct upstream_args *a = args;
	struct resource r = resource_new(st, &upstream_type, a->common.name, a);

	add_given(r.wanted, a);
	return resource_present(&r);
}

static int
upstream_absent(struct state *st, const void *args)
{
	const struct rabbit_args *a = args;
	struct resource r = resource_new(st, &upstream_type, a->name, a);

	return resource_absent(&r);
}

const struct state_def rabbit_upstream_states[] = {
	DEFINE("rabbitmq_upstream.absent", "No such federation upstream.", rabbit_named_spec,
	    struct rabbit_args, upstream_absent),
	DEFINE("rabbitmq_upstream.present", "A federation upstream.", upstream_spec,
	    struct upstream_args, upstream_present),
	{ .run = NULL },
};

const struct function_def rabbit_upstream_functions[] = {
	DEFINE("rabbitmq.delete_upstream", "Remove an upstream.", rabbit_named_spec,
	    struct rabbit_args, delete_upstream),
	DEFINE("rabbitmq.list_upstreams", "The JSON of each upstream.", rabbit_runas_spec,
	    struct rabbit_args, list_upstreams),
	DEFINE("rabbitmq.set_upstream", "Add or replace an upstream.", upstream_spec,
	    struct upstream_args, set_upstream),
	DEFINE("rabbitmq.upstream_exists", "Whether there is such an upstream.", rabbit_named_spec,
	    struct rabbit_args, upstream_exists),
	{ .run = NULL },
};
