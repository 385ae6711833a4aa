/* The execution functions hosts.*. */

#include "base/macros.h"
#include "data/args.h"
#include "data/show.h"
#include "data/value.h"
#include "states/hosts/family.h"
#include "states/hosts/hosts_file.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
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

/* `edited` is what an edit returned. */
static struct value *
save(const struct text_file *f, int edited)
{
	return edited < 0 || text_file_write(f, PERMS_ANY) < 0 ? NULL : value_bool(true);
}

static struct value *
list_hosts(struct task *t, UNUSED const void *args)
{
	struct text_file f;

	return hosts_open(t, &f) < 0 ? NULL : hosts_describe(&f);
}

static struct value *
get_ip(struct task *t, const void *args)
{
	const struct hosts_args *a = args;
	struct text_file f;

	if (hosts_open(t, &f) < 0)
		return NULL;
	const struct value *addresses = hosts_addresses(&f, a->host);
	return addresses->len > 0 ? addresses->items[0] : value_text(t->arena, "");
}

static struct value *
get_alias(struct task *t, const void *args)
{
	const struct hosts_args *a = args;
	struct text_file f;

	return hosts_open(t, &f) < 0 ? NULL : hosts_names(&f, a->ip);
}

static struct value *
has_pair(struct task *t, const void *args)
{
	const struct hosts_args *a = args;
	struct text_file f;

	return hosts_open(t, &f) < 0 ? NULL : value_bool(hosts_has(&f, a->ip, given_names(t, a)));
}

static struct value *
add_host(struct task *t, const void *args)
{
	const struct hosts_args *a = args;
	struct text_file f;

	return hosts_open(t, &f) < 0 ? NULL :
				       save(&f, hosts_add(&f, a->ip, given_names(t, a), NULL));
}

static struct value *
set_host(struct task *t, const void *args)
{
	const struct hosts_args *a = args;
	struct text_file f;

	if (hosts_open(t, &f) < 0 || hosts_replace(&f, a->ip, given_names(t, a)) < 0)
		return NULL;
	return save(&f, a->comment != NULL ? hosts_set_comment(&f, a->ip, NULL, a->comment) : 0);
}

static struct value *
rm_host(struct task *t, const void *args)
{
	const struct hosts_args *a = args;
	struct text_file f;

	return hosts_open(t, &f) < 0 ? NULL : save(&f, hosts_remove(&f, a->ip, given_names(t, a)));
}

static struct value *
set_comment(struct task *t, const void *args)
{
	const struct hosts_args *a = args;
	struct text_file f;

	if (hosts_open(t, &f) < 0)
		return NULL;
	if (hosts_names(&f, a->ip)->len == 0)
		return value_bool(false);
	return save(&f, hosts_set_comment(&f, a->ip, NULL, a->comment));
}

const struct function_def hosts_functions[] = {
	DEFINE("hosts.add_host", "Give an address a further name.", pair_spec, struct hosts_args,
	    add_host, .signature.settings = "hosts.file"),
	DEFINE("hosts.get_alias", "The names of an address.", ip_spec, struct hosts_args, get_alias,
	    .signature.settings = "hosts.file"),
	DEFINE("hosts.get_ip", "The first address of a name, or ''.", host_spec, struct hosts_args,
	    get_ip, .signature.settings = "hosts.file"),
	DEFINE("hosts.has_pair", "Whether an address has these names.", pair_spec,
	    struct hosts_args, has_pair, .signature.settings = "hosts.file"),
	DEFINE_WITHOUT_ARGS("hosts.list_hosts", "The hosts file, by address.", list_hosts,
	    .signature.settings = "hosts.file"),
	DEFINE("hosts.rm_host", "Take a name from an address.", pair_spec, struct hosts_args,
	    rm_host, .signature.settings = "hosts.file"),
	DEFINE("hosts.set_comment", "Set the note on an address's line.", set_comment_spec,
	    struct hosts_args, set_comment, .signature.settings = "hosts.file"),
	DEFINE("hosts.set_host", "Replace the names of an address.", set_host_spec,
	    struct hosts_args, set_host, .signature.settings = "hosts.file"),
	{ .run = NULL },
};
