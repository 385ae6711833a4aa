/* The ssh.* functions for known_hosts files. */

#include "base/err.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/account/family.h"
#include "states/account/known_hosts.h"
#include "states/account/public_key.h"
#include "thin/agent.h"
#include "thin/function.h"

#define HOSTNAME_ROW ARG(struct host_args, hostname, ARG_TEXT, "the host", .required = true)
#define CONTACTED_ROW \
	ARG(struct host_args, hostname, ARG_TEXT, "the host", .required = true, \
	    .roles = ROLE_NEEDS_NETWORK)

static const struct arg_spec hash_spec[] = { HOST_USER_ROW, HOST_CONFIG_ROW, { 0 } };

static const struct arg_spec remove_spec[] = {
	HOST_USER_ROW,
	HOSTNAME_ROW,
	HOST_CONFIG_ROW,
	HOST_PORT_ROW,
	{ 0 },
};

static const struct arg_spec get_spec[] = {
	ARGS_FROM(struct host_args, hostname, remove_spec),
	FINGERPRINT_ROW(struct host_args),
	{ 0 },
};

static const struct arg_spec check_spec[] = {
	HOST_USER_ROW,
	HOSTNAME_ROW,
	ARG(struct host_args, key, ARG_TEXT, "the key to look for"),
	ARG(struct host_args, fingerprint, ARG_TEXT, "or its fingerprint"),
	HOST_CONFIG_ROW,
	HOST_PORT_ROW,
	FINGERPRINT_ROW(struct host_args),
	{ 0 },
};

static const struct arg_spec receive_spec[] = {
	CONTACTED_ROW,
	ARG(struct host_args, enc, ARG_TEXT, "the type of key to ask for"),
	HOST_PORT_ROW,
	ARG(struct host_args, hash_known_hosts, ARG_BOOL, "hash the host's name",
	    .fallback = "True"),
	ARG(struct host_args, timeout, ARG_INT, "seconds to wait for the host", .fallback = "5"),
	FINGERPRINT_ROW(struct host_args),
	{ 0 },
};

static const struct arg_spec set_spec[] = {
	HOST_USER_ROW,
	CONTACTED_ROW,
	ARGS_FROM(struct host_args, hostname, known_host_spec),
	{ 0 },
};

static struct value *
report(struct task *t, const char *status)
{
	struct value *answer = dict_new(t->arena);

	dict_set_text(answer, "status", status);
	return answer;
}

static struct value *
call_get(struct task *t, const void *args)
{
	struct known_hosts hosts;

	return known_hosts_open(t, args, &hosts) < 0 ? NULL : known_hosts_find(&hosts, true);
}

static struct value *
call_check(struct task *t, const void *args)
{
	struct known_hosts hosts;
	const struct value *entries =
	    known_hosts_open(t, args, &hosts) < 0 ? NULL : known_hosts_find(&hosts, true);

	if (entries == NULL)
		return NULL;
	if (entries->len == 0)
		return value_text(t->arena, "add");
	return value_text(t->arena, known_hosts_satisfy(&hosts, entries) ? "exists" : "update");
}

static struct value *
call_receive(struct task *t, const void *args)
{
	return known_hosts_scan(t, args);
}

static struct value *
call_set(struct task *t, const void *args)
{
	struct known_hosts hosts;
	struct value *old =
	    known_hosts_open(t, args, &hosts) < 0 ? NULL : known_hosts_find(&hosts, true);
	struct value *new = old != NULL ? known_hosts_update(&hosts, old) : NULL;

	if (new == NULL || (new->len > 0 && known_hosts_save(&hosts) < 0))
		return NULL;
	struct value *answer = report(t, new->len > 0 ? "updated" : "exists");
	if (new->len > 0) {
		dict_set(answer, "old", old);
		dict_set(answer, "new", new);
	}
	for (size_t i = 0; new->len == 0 && i < old->len; i++)
		list_add(dict_ensure(answer, "keys", VALUE_LIST), dict_get(old->items[i], "key"));
	return answer;
}

static struct value *
rewrite(struct task *t, const struct host_args *a, int (*change)(struct known_hosts *),
    const char *status)
{
	struct value *answer = report(t, status);
	struct known_hosts hosts;

	if (known_hosts_open(t, a, &hosts) < 0)
		return NULL;
	if (hosts.file.text.path != NULL && !hosts.file.text.exists)
		return err_null(t->err, "%s does not exist", hosts.file.text.name);
	if (change(&hosts) < 0 || known_hosts_save(&hosts) < 0)
		return NULL;
	dict_set(answer, "comment", value_printf(t->arena, "%s updated.", hosts.file.text.name));
	return answer;
}

static struct value *
call_remove(struct task *t, const void *args)
{
	return rewrite(t, args, known_hosts_remove, "removed");
}

static struct value *
call_hash(struct task *t, const void *args)
{
	return rewrite(t, args, known_hosts_hash, "updated");
}

const struct function_def known_hosts_functions[] = {
	DEFINE("ssh.check_known_host", "What knowing a host's key would take.", check_spec,
	    struct host_args, call_check),
	DEFINE("ssh.get_known_host_entries", "The known keys of a host.", get_spec,
	    struct host_args, call_get),
	DEFINE("ssh.hash_known_hosts", "Hash the names in a known_hosts file.", hash_spec,
	    struct host_args, call_hash),
	DEFINE("ssh.recv_known_host_entries", "The keys that a host presents.", receive_spec,
	    struct host_args, call_receive),
	DEFINE("ssh.rm_known_host", "Forget a host's keys.", remove_spec, struct host_args,
	    call_remove),
	DEFINE(
	    "ssh.set_known_host", "Remember a host's key.", set_spec, struct host_args, call_set),
	{ .run = NULL },
};
