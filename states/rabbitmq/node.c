/* A RabbitMQ node itself: its plugins, its cluster and whether it runs. */

#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/json.h"
#include "states/lib/fields.h"
#include "states/lib/resource.h"
#include "states/rabbitmq/broker.h"
#include "states/rabbitmq/family.h"
#include "thin/tool.h"

static const struct arg_spec join_spec[] = {
	ARG(struct rabbit_args, host, ARG_TEXT, "the host of a node in the cluster",
	    .required = true),
	ARG_NAMED("user", struct rabbit_args, name, ARG_TEXT, "what precedes the @ in its name",
	    .fallback = "rabbit"),
	ARG(struct rabbit_args, ram_node, ARG_BOOL, "join as a RAM node"),
	RABBIT_RUNAS_ROW,
	{ 0 },
};

static const struct arg_spec joined_spec[] = {
	ARG_WITHOUT_EFFECT("name", "host and user name the cluster"),
	ARGS_OF(join_spec),
	{ 0 },
};

static const struct arg_spec queues_spec[] = {
	RABBIT_VHOST_ROW(.fallback = "/"),
	RABBIT_RUNAS_ROW,
	{ 0 },
};

/* Unlike rabbitmqctl, this program needs root, to write the list of enabled plugins. */
static struct value *
list_plugins(struct task *t, const struct rabbit_args *a, const char *option)
{
	const char *const *argv = WORDS("rabbitmq-plugins", "--quiet", "list", "--minimal", option);
	const char *said =
	    tool_check(t, (struct tool){ argv, .user = a->runas, .inspects = true, .once = true });

	return said != NULL ? list_split(t->arena, value_text(t->arena, said), "\n") : NULL;
}

static struct value *
list_available_plugins(struct task *t, const void *args)
{
	return list_plugins(t, args, NULL);
}

static struct value *
list_enabled_plugins(struct task *t, const void *args)
{
	return list_plugins(t, args, "--implicitly-enabled");
}

static struct value *
plugin_is_enabled(struct task *t, const void *args)
{
	const struct value *names = list_enabled_plugins(t, args);

	if (names == NULL)
		return NULL;
	return value_bool(list_has_text(names, ((const struct rabbit_args *)args)->name));
}

static struct value *
switch_plugin(struct task *t, const struct rabbit_args *a, const char *verb, const char *key)
{
	struct tool tool = { WORDS("rabbitmq-plugins", verb, "--", a->name), .user = a->runas,
		.delicate = true };
	const char *said = tool_check(t, tool);

	return broker_answer(t, said != NULL ? 0 : -1, key, said);
}

static struct value *
enable_plugin(struct task *t, const void *args)
{
	return switch_plugin(t, args, "enable", "Enabled");
}

static struct value *
disable_plugin(struct task *t, const void *args)
{
	return switch_plugin(t, args, "disable", "Disabled");
}

static int
read_plugin(const struct resource *r, struct value *found)
{
	struct value *enabled = plugin_is_enabled(r->task, r->context);

	if (enabled == NULL)
		return -1;
	dict_set(found, "enabled", enabled);
	return 1;
}

static int
update_plugin(const struct resource *r)
{
	bool enables = value_truthy(dict_get(r->changing, "enabled"));

	return (enables ? enable_plugin : disable_plugin)(r->task, r->context) != NULL ? 0 : -1;
}

static const struct resource_type plugin_type = {
	.noun = "RabbitMQ plugin",
	.properties = (const struct property[]){ { .name = "enabled" }, { 0 } },
	.read = read_plugin,
	.update = update_plugin,
	.needs_provider = true,
};

static int
ensure_plugin(struct state *st, const struct rabbit_args *a, bool enabled)
{
	struct resource r = resource_new(st, &plugin_type, a->name, a);

	dict_set_bool(r.wanted, "enabled", enabled);
	return resource_present(&r);
}

static int
plugin_enabled(struct state *st, const void *args)
{
	return ensure_plugin(st, args, true);
}

static int
plugin_disabled(struct state *st, const void *args)
{
	return ensure_plugin(st, args, false);
}

static const char *
node_name(struct arena *ar, const struct rabbit_args *a)
{
	return str_printf(ar, "%s@%s", a->name, a->host);
}

static int
check_no_queues(struct task *t, const struct rabbit_args *a)
{
	const struct value *queues = broker_list(t, a->runas, "queues");

	if (queues != NULL && queues->len > 0)
		return err_set(t->err, "joining would erase this node's queues, such as '%s'",
		    dict_text(queues->items[0], "name"));
	return queues != NULL ? 0 : -1;
}

/* The node is started again even if it could not join. */
static struct value *
join_cluster(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;

	if (check_no_queues(t, a) < 0 || broker_change(t, a->runas, WORDS("stop_app")) == NULL)
		return NULL;
	const char *node = node_name(t->arena, a);
	struct value *report = broker_report(t, a->runas, "Join",
	    a->ram_node ? WORDS("join_cluster", "--ram", "--", node) :
			  WORDS("join_cluster", "--", node));
	struct err cause = *t->err;

	if (broker_change(t, a->runas, WORDS("start_app")) == NULL)
		return NULL;
	*t->err = cause;
	return report;
}

static int
read_membership(const struct resource *r, UNUSED struct value *found)
{
	const struct rabbit_args *a = r->context;
	struct task *t = r->task;
	const char *said = broker_query(t, a->runas, WORDS("cluster_status", "--formatter=json"));
	const struct value *status =
	    said != NULL ? json_parse(t->arena, str_of(said), "cluster_status", t->err) : NULL;

	if (status == NULL)
		return -1;
	if (list_has_text(list_of(t->arena, dict_get(status, "disk_nodes")), r->name) ||
	    list_has_text(list_of(t->arena, dict_get(status, "ram_nodes")), r->name))
		return 1;
	return check_no_queues(t, a);
}

static int
join(const struct resource *r)
{
	return join_cluster(r->task, r->context) != NULL ? 0 : -1;
}

static const struct resource_type membership_type = {
	.noun = "membership in the cluster of",
	.read = read_membership,
	.create = join,
	.needs_provider = true,
};

static int
cluster_joined(struct state *st, const void *args)
{
	struct resource r = resource_new(st, &membership_type, node_name(st->arena, args), args);

	return resource_present(&r);
}

static struct value *
control(struct task *t, const struct rabbit_args *a, const char *command)
{
	const char *said = broker_change(t, a->runas, WORDS(command));

	return said != NULL ? value_text(t->arena, said) : NULL;
}

static struct value *
status(struct task *t, const void *args)
{
	return control(t, args, "status");
}

static struct value *
cluster_status(struct task *t, const void *args)
{
	return control(t, args, "cluster_status");
}

static struct value *
start_app(struct task *t, const void *args)
{
	return control(t, args, "start_app");
}

static struct value *
stop_app(struct task *t, const void *args)
{
	return control(t, args, "stop_app");
}

static struct value *
reset(struct task *t, const void *args)
{
	return control(t, args, "reset");
}

static struct value *
force_reset(struct task *t, const void *args)
{
	return control(t, args, "force_reset");
}

static struct value *
list_queues(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;
	const char *said = broker_query(t, a->runas,
	    WORDS(
		"list_queues", "--no-table-headers", str_printf(t->arena, "--vhost=%s", a->vhost)));
	struct value *queues = dict_new(t->arena);
	struct str line;
	struct str name;

	if (said == NULL)
		return NULL;
	for (struct str rest = str_of(said); str_next_line(&rest, &line);)
		if (str_cut(line, "\t", &name, &line))
			dict_put(queues, value_str(t->arena, name), fields_split(t->arena, line));
	return queues;
}

const struct state_def rabbit_node_states[] = {
	DEFINE("rabbitmq_cluster.joined", "This node is in another node's cluster.", joined_spec,
	    struct rabbit_args, cluster_joined),
	DEFINE("rabbitmq_plugin.disabled", "A plugin that is disabled.", rabbit_named_spec,
	    struct rabbit_args, plugin_disabled),
	DEFINE("rabbitmq_plugin.enabled", "A plugin that is enabled.", rabbit_named_spec,
	    struct rabbit_args, plugin_enabled),
	{ .run = NULL },
};

const struct function_def rabbit_node_functions[] = {
	DEFINE("rabbitmq.cluster_status", "The cluster's status, as text.", rabbit_runas_spec,
	    struct rabbit_args, cluster_status),
	DEFINE("rabbitmq.disable_plugin", "Disable a plugin.", rabbit_named_spec,
	    struct rabbit_args, disable_plugin),
	DEFINE("rabbitmq.enable_plugin", "Enable a plugin.", rabbit_named_spec, struct rabbit_args,
	    enable_plugin),
	DEFINE("rabbitmq.force_reset", "Erase a stopped node, whatever its cluster says.",
	    rabbit_runas_spec, struct rabbit_args, force_reset),
	DEFINE("rabbitmq.join_cluster", "Join another node's cluster.", join_spec,
	    struct rabbit_args, join_cluster),
	DEFINE("rabbitmq.list_available_plugins", "All plugins.", rabbit_runas_spec,
	    struct rabbit_args, list_available_plugins),
	DEFINE("rabbitmq.list_enabled_plugins", "The enabled plugins.", rabbit_runas_spec,
	    struct rabbit_args, list_enabled_plugins),
	DEFINE("rabbitmq.list_queues", "The number of messages in each queue.", queues_spec,
	    struct rabbit_args, list_queues),
	DEFINE("rabbitmq.list_queues_vhost", "The same as rabbitmq.list_queues.", queues_spec,
	    struct rabbit_args, list_queues),
	DEFINE("rabbitmq.plugin_is_enabled", "Whether a plugin is enabled.", rabbit_named_spec,
	    struct rabbit_args, plugin_is_enabled),
	DEFINE("rabbitmq.reset", "Erase a stopped node.", rabbit_runas_spec, struct rabbit_args,
	    reset),
	DEFINE("rabbitmq.start_app", "Start the broker in a running node.", rabbit_runas_spec,
	    struct rabbit_args, start_app),
	DEFINE("rabbitmq.status", "The node's status, as text.", rabbit_runas_spec,
	    struct rabbit_args, status),
	DEFINE("rabbitmq.stop_app", "Stop the broker, but not its node.", rabbit_runas_spec,
	    struct rabbit_args, stop_app),
	{ .run = NULL },
};
