#include "base/macros.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/hosts/family.h"
#include "states/hosts/hosts_file.h"
#include "thin/agent.h"
#include "thin/function.h"

struct hosts_args {
	const char *host;
	const char *ip;
	struct value *alias;
	const char *comment;
};

#define IP_ROW ARG(struct hosts_args, ip, ARG_TEXT, "the address", .required = true)
#define ALIAS_ROW ARG(struct hosts_args, alias, ARG_LIST, "one or more names", .required = true)

static const struct arg_spec host_spec[] = {
	ARG(struct hosts_args, host, ARG_TEXT, "the name", .required = true),
	{ 0 },
};

static const struct arg_spec ip_spec[] = {
	IP_ROW,
	{ 0 },
};

static const struct arg_spec pair_spec[] = {
	IP_ROW,
	ALIAS_ROW,
	{ 0 },
};

static const struct arg_spec set_host_spec[] = {
	IP_ROW,
	ALIAS_ROW,
	ARG(struct hosts_args, comment, ARG_TEXT, "a note at the end of the line"),
	{ 0 },
};

static const struct arg_spec set_comment_spec[] = {
	IP_ROW,
	ARG(struct hosts_args, comment, ARG_TEXT, "a note at the end of the line",
	    .required = true),
	{ 0 },
};

static const char *
given_names(struct task *t, const struct hosts_args *a)
{
	return value_join(t->arena, a->alias, " ").ptr;
}

static struct value *
saved(const struct hosts *h)
{
	return hosts_save(h) < 0 ? NULL : value_bool(true);
}

static struct value *
list_hosts(struct task *t, UNUSED const void *args)
{
	struct hosts h;

	return hosts_load(t, &h) < 0 ? NULL : h.table;
}

static struct value *
get_ip(struct task *t, const void *args)
{
	const struct hosts_args *a = args;
	struct hosts h;

	if (hosts_load(t, &h) < 0)
		return NULL;
	for (size_t i = 0; i < h.table->len; i++)
		if (hosts_has(&h, h.table->keys[i]->str.ptr, a->host))
			return h.table->keys[i];
	return value_text(t->arena, "");
}

static struct value *
get_alias(struct task *t, const void *args)
{
	const struct hosts_args *a = args;
	struct hosts h;

	return hosts_load(t, &h) < 0 ? NULL : hosts_names(&h, a->ip);
}

static struct value *
has_pair(struct task *t, const void *args)
{
	const struct hosts_args *a = args;
	struct hosts h;

	return hosts_load(t, &h) < 0 ? NULL : value_bool(hosts_has(&h, a->ip, given_names(t, a)));
}

static struct value *
add_host(struct task *t, const void *args)
{
	const struct hosts_args *a = args;
	struct hosts h;

	if (hosts_load(t, &h) < 0 || hosts_add(&h, a->ip, given_names(t, a)) < 0)
		return NULL;
	return saved(&h);
}

static struct value *
set_host(struct task *t, const void *args)
{
	const struct hosts_args *a = args;
	struct hosts h;

	if (hosts_load(t, &h) < 0 || hosts_replace(&h, a->ip, given_names(t, a), a->comment) < 0)
		return NULL;
	return saved(&h);
}

static struct value *
rm_host(struct task *t, const void *args)
{
	const struct hosts_args *a = args;
	struct hosts h;

	if (hosts_load(t, &h) < 0)
		return NULL;
	hosts_remove(&h, a->ip, given_names(t, a));
	return saved(&h);
}

static struct value *
set_comment(struct task *t, const void *args)
{
	const struct hosts_args *a = args;
	struct hosts h;

	if (hosts_load(t, &h) < 0 || hosts_set_comment(&h, a->ip, a->comment) < 0)
		return NULL;
	return dict_get(h.table, a->ip) != NULL ? saved(&h) : value_bool(false);
}

const struct function_def hosts_functions[] = {
	DEFINE("hosts.add_host", "Give an address a further name.", pair_spec, struct hosts_args,
	    add_host),
	DEFINE(
	    "hosts.get_alias", "The names of an address.", ip_spec, struct hosts_args, get_alias),
	DEFINE("hosts.get_ip", "The first address of a name, or ''.", host_spec, struct hosts_args,
	    get_ip),
	DEFINE("hosts.has_pair", "Whether an address has these names.", pair_spec,
	    struct hosts_args, has_pair),
	DEFINE_WITHOUT_ARGS("hosts.list_hosts", "The hosts file, by address.", list_hosts),
	DEFINE(
	    "hosts.rm_host", "Take a name from an address.", pair_spec, struct hosts_args, rm_host),
	DEFINE("hosts.set_comment", "Set the note on an address's line.", set_comment_spec,
	    struct hosts_args, set_comment),
	DEFINE("hosts.set_host", "Replace the names of an address.", set_host_spec,
	    struct hosts_args, set_host),
	{ .run = NULL },
};
