/* RabbitMQ's virtual hosts, and their policies. */

#include "base/buf.h"
#include "base/err.h"
#include "base/words.h"
#include "data/container.h"
#include "data/json.h"
#include "states/lib/resource.h"
#include "states/rabbitmq/broker.h"
#include "states/rabbitmq/family.h"

#define POLICY_ROW RABBIT_NAME_ROW("name", "the policy")
#define APPLY_TO_ROW ARG(struct rabbit_args, apply_to, ARG_TEXT, "all, queues or exchanges")

static const struct arg_spec vhost_spec[] = {
	RABBIT_NAME_ROW("vhost", "the virtual host"),
	RABBIT_RUNAS_ROW,
	{ 0 },
};

static const struct arg_spec rule_spec[] = {
	POLICY_ROW,
	ARG(struct rabbit_args, pattern, ARG_TEXT, "a regular expression for queues and exchanges",
	    .required = true),
	ARG(struct rabbit_args, definition, ARG_ANY, "a dict, or its JSON", .required = true),
	ARG(struct rabbit_args, priority, ARG_INT, "the highest one applies", .fallback = "0"),
	{ 0 },
};

static const struct arg_spec list_spec[] = {
	RABBIT_VHOST_ROW(.fallback = "/"),
	RABBIT_RUNAS_ROW,
	{ 0 },
};

static const struct arg_spec present_spec[] = {
	ARGS_OF(rule_spec),
	ARGS_OF(list_spec),
	APPLY_TO_ROW,
	{ 0 },
};

static const struct arg_spec absent_spec[] = { POLICY_ROW, ARGS_OF(list_spec), { 0 } };

static const struct arg_spec set_spec[] = {
	RABBIT_VHOST_ROW(.required = true),
	ARGS_OF(rule_spec),
	RABBIT_RUNAS_ROW,
	APPLY_TO_ROW,
	{ 0 },
};

static const struct arg_spec policy_spec[] = {
	RABBIT_VHOST_ROW(.required = true),
	ARGS_OF(rabbit_named_spec),
	{ 0 },
};

static struct value *
exists_among(struct task *t, const struct rabbit_args *a, const char *kind)
{
	int exists = broker_find(t, a->runas, kind, a->vhost, a->name, dict_new(t->arena));

	return exists >= 0 ? value_bool(exists) : NULL;
}

static struct value *
vhost_exists(struct task *t, const void *args)
{
	return exists_among(t, args, "vhosts");
}

static struct value *
list_vhosts(struct task *t, const void *args)
{
	const struct value *all =
	    broker_list(t, ((const struct rabbit_args *)args)->runas, "vhosts");
	struct value *names = list_new(t->arena);

	for (size_t i = 0; all != NULL && i < all->len; i++)
		list_add_text(names, dict_text(all->items[i], "name"));
	return all != NULL ? names : NULL;
}

static struct value *
add_vhost(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;

	return broker_report(t, a->runas, "Added", WORDS("add_vhost", "--", a->name));
}

static struct value *
delete_vhost(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;

	return broker_report(t, a->runas, "Deleted", WORDS("delete_vhost", "--", a->name));
}

static int
read_vhost(const struct resource *r, struct value *found)
{
	const struct rabbit_args *a = r->context;

	return broker_find(r->task, a->runas, "vhosts", NULL, a->name, found);
}

static int
create_vhost(const struct resource *r)
{
	return add_vhost(r->task, r->context) != NULL ? 0 : -1;
}

static int
remove_vhost(const struct resource *r)
{
	return delete_vhost(r->task, r->context) != NULL ? 0 : -1;
}

static const struct resource_type vhost_type = {
	.noun = "virtual host",
	.read = read_vhost,
	.create = create_vhost,
	.remove = remove_vhost,
	.needs_provider = true,
};

static int
vhost_present(struct state *st, const void *args)
{
	struct resource r =
	    resource_new(st, &vhost_type, ((const struct rabbit_args *)args)->name, args);

	return resource_present(&r);
}

static int
vhost_absent(struct state *st, const void *args)
{
	struct resource r =
	    resource_new(st, &vhost_type, ((const struct rabbit_args *)args)->name, args);

	return resource_absent(&r);
}

static struct value *
describe_policy(struct task *t, const struct rabbit_args *a)
{
	struct value *policy = dict_new(t->arena);
	struct value *definition = a->definition->kind == VALUE_STR ?
	    json_parse(t->arena, a->definition->str, "definition", t->err) :
	    a->definition;

	if (definition == NULL)
		return NULL;
	if (definition->kind != VALUE_DICT)
		return err_null(t->err, "the definition must be a dict");
	dict_set_text(policy, "name", a->name);
	dict_set_text(policy, "vhost", a->vhost);
	dict_set_text(policy, "pattern", a->pattern);
	dict_set(policy, "definition", definition);
	dict_set_int(policy, "priority", a->priority);
	if (a->apply_to != NULL)
		dict_set_text(policy, "apply-to", a->apply_to);
	return policy;
}

static struct value *
set_policy(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;
	struct value *policy = describe_policy(t, a);

	return broker_answer(t,
	    policy != NULL ? broker_define(t, a->runas, "policies", policy) : -1, "Set", a->name);
}

static struct value *
delete_policy(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;

	return broker_report(t, a->runas, "Deleted",
	    WORDS("clear_policy", str_printf(t->arena, "--vhost=%s", a->vhost), "--", a->name));
}

static struct value *
policy_exists(struct task *t, const void *args)
{
	return exists_among(t, args, "policies");
}

static struct value *
list_policies(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;
	const struct value *all = broker_list(t, a->runas, "policies");
	struct value *by_vhost = dict_new(t->arena);

	for (size_t i = 0; all != NULL && i < all->len; i++) {
		const struct value *policy = all->items[i];
		struct buf json = buf_new(t->arena);

		if (!value_is_text(dict_get(policy, "vhost"), a->vhost))
			continue;
		struct value *entry = dict_ensure(dict_ensure(by_vhost, a->vhost, VALUE_DICT),
		    dict_text(policy, "name"), VALUE_DICT);

		if (json_write(&json, dict_get(policy, "definition"), (struct json_format){ 0 },
			t->err) < 0)
			return NULL;
		dict_set_text(entry, "pattern", dict_text(policy, "pattern"));
		dict_set_text(entry, "apply_to", dict_text(policy, "apply-to"));
		dict_set(entry, "definition", value_from_buf(&json));
		dict_set_int(entry, "priority", dict_int(policy, "priority", 0));
	}
	return all != NULL ? by_vhost : NULL;
}

static int
read_policy(const struct resource *r, struct value *found)
{
	const struct rabbit_args *a = r->context;

	return broker_find(r->task, a->runas, "policies", a->vhost, a->name, found);
}

static int
write_policy(const struct resource *r)
{
	struct value *policy = container_clone(r->task->arena, r->found);

	dict_extend(policy, r->wanted);
	return broker_define(
	    r->task, ((const struct rabbit_args *)r->context)->runas, "policies", policy);
}

static int
remove_policy(const struct resource *r)
{
	return delete_policy(r->task, r->context) != NULL ? 0 : -1;
}

static const struct resource_type policy_type = {
	.noun = "RabbitMQ policy",
	.properties = (const struct property[]){ { .name = "pattern" }, { .name = "definition" },
	    { .name = "priority" }, { .name = "apply-to" }, { 0 } },
	.read = read_policy,
	.create = write_policy,
	.update = write_policy,
	.remove = remove_policy,
	.needs_provider = true,
};

static int
policy_present(struct state *st, const void *args)
{
	struct resource r =
	    resource_new(st, &policy_type, ((const struct rabbit_args *)args)->name, args);

	r.wanted = describe_policy(st->task, args);
	return r.wanted != NULL ? resource_present(&r) : -1;
}

static int
policy_absent(struct state *st, const void *args)
{
	struct resource r =
	    resource_new(st, &policy_type, ((const struct rabbit_args *)args)->name, args);

	return resource_absent(&r);
}

const struct state_def rabbit_vhost_states[] = {
	DEFINE("rabbitmq_policy.absent", "No such policy.", absent_spec, struct rabbit_args,
	    policy_absent),
	DEFINE("rabbitmq_policy.present", "A policy for queues or exchanges.", present_spec,
	    struct rabbit_args, policy_present),
	DEFINE("rabbitmq_vhost.absent", "No such virtual host, nor its queues.", rabbit_named_spec,
	    struct rabbit_args, vhost_absent),
	DEFINE("rabbitmq_vhost.present", "A virtual host.", rabbit_named_spec, struct rabbit_args,
	    vhost_present),
	{ .run = NULL },
};

const struct function_def rabbit_vhost_functions[] = {
	DEFINE(
	    "rabbitmq.add_vhost", "Add a virtual host.", vhost_spec, struct rabbit_args, add_vhost),
	DEFINE("rabbitmq.delete_policy", "Remove a policy.", policy_spec, struct rabbit_args,
	    delete_policy),
	DEFINE("rabbitmq.delete_vhost", "Remove a virtual host.", vhost_spec, struct rabbit_args,
	    delete_vhost),
	DEFINE("rabbitmq.list_policies", "The policies of a virtual host.", list_spec,
	    struct rabbit_args, list_policies),
	DEFINE("rabbitmq.list_vhosts", "The virtual hosts.", rabbit_runas_spec, struct rabbit_args,
	    list_vhosts),
	DEFINE("rabbitmq.policy_exists", "Whether there is such a policy.", policy_spec,
	    struct rabbit_args, policy_exists),
	DEFINE("rabbitmq.set_policy", "Add or replace a policy.", set_spec, struct rabbit_args,
	    set_policy),
	DEFINE("rabbitmq.vhost_exists", "Whether there is such a virtual host.", rabbit_named_spec,
	    struct rabbit_args, vhost_exists),
	{ .run = NULL },
};
