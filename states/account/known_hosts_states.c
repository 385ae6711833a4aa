/* The ssh_known_hosts.* states. */

#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/account/family.h"
#include "states/account/known_hosts.h"
#include "thin/state.h"

static const struct arg_spec present_spec[] = {
	ARG_NAMED("name", struct host_args, hostname, ARG_TEXT, "the host", .required = true,
	    .roles = ROLE_NEEDS_NETWORK),
	HOST_USER_ROW,
	ARGS_FROM(struct host_args, hostname, known_host_spec),
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	ARG_NAMED("name", struct host_args, hostname, ARG_TEXT, "the host", .required = true),
	HOST_USER_ROW,
	HOST_CONFIG_ROW,
	{ 0 },
};

/*
 * known_hosts_update() for a dry run. An earlier state may yet start the host, so it is contacted
 * only to compare its keys with those that are known, and it need not answer.
 */
static struct value *
update_in_dry_run(struct state *st, struct known_hosts *hosts, const struct value *old)
{
	if (!known_hosts_satisfy(hosts, old))
		return list_new(st->arena);
	struct value *new = known_hosts_update(hosts, old);

	if (new == NULL)
		state_warn(st, "the known key could not be compared: %s", st->err->text);
	return new != NULL ? new : value_none();
}

static int
known_host_present(struct state *st, const void *args)
{
	const struct host_args *a = args;
	bool has_key = a->key != NULL && *a->key != '\0';
	struct known_hosts hosts;
	struct value *old =
	    known_hosts_open(st->task, a, &hosts) < 0 ? NULL : known_hosts_find(&hosts, true);
	struct value *new;

	if (old == NULL)
		return -1;
	if (has_key && a->fingerprint != NULL && *a->fingerprint != '\0')
		state_warn(st, "'fingerprint' has no effect, since 'key' is given");
	new = st->test && !has_key ? update_in_dry_run(st, &hosts, old) :
				     known_hosts_update(&hosts, old);
	if (new == NULL)
		return -1;
	if (!value_given(new))
		return state_ok(st, "The key of %s is already known", a->hostname);
	if (!state_may_change(st, "%s the key of %s", old->len > 0 ? "update" : "add", a->hostname))
		return 0;
	state_plan(st, "old", old);
	state_plan(st, "new", new);
	return known_hosts_save(&hosts) < 0 ?
	    -1 :
	    state_done(st, "Saved the key of %s in %s", a->hostname, hosts.file.text.name);
}

static int
known_host_absent(struct state *st, const void *args)
{
	const struct host_args *a = args;
	struct known_hosts hosts;
	struct value *old =
	    known_hosts_open(st->task, a, &hosts) < 0 ? NULL : known_hosts_find(&hosts, false);

	if (old == NULL)
		return -1;
	if (old->len == 0)
		return state_ok(st, "No key of %s is known", a->hostname);
	if (!state_may_change(
		st, "remove the keys of %s from %s", a->hostname, hosts.file.text.name))
		return 0;
	state_plan(st, "old", old);
	state_plan(st, "new", value_none());
	return known_hosts_remove(&hosts) < 0 || known_hosts_save(&hosts) < 0 ?
	    -1 :
	    state_done(st, "Removed the keys of %s from %s", a->hostname, hosts.file.text.name);
}

const struct state_def known_hosts_states[] = {
	DEFINE("ssh_known_hosts.absent", "A host whose keys ssh does not know.", absent_spec,
	    struct host_args, known_host_absent),
	DEFINE("ssh_known_hosts.present", "A host whose key ssh knows.", present_spec,
	    struct host_args, known_host_present),
	{ .run = NULL },
};
