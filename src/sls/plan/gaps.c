#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/low.h"
#include "data/value.h"
#include "python/claims.h"
#include "sls/ansible/ansible_module.h"
#include "sls/compile/high.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/python.h"
#include "sls/host/salt.h"
#include "sls/plan/calls.h"
#include "sls/plan/gaps.h"
#include "sls/python/index.h"
#include "sls/python/salt_thin.h"
#include "sls/signatures/salt_names.h"
#include "sls/signatures/signatures.h"

/* How a template fails that calls a function which nothing has. */
#define UNAVAILABLE "'(\\w+\\.\\w+)' is not available"

/* Modules or functions of Salt's, and the Ansible module that does the same work. */
static const char *const counterparts[][2] = {
	{ "acme", "community.crypto.acme_certificate" },
	{ "at", "ansible.posix.at" },
	{ "boto_ec2", "amazon.aws.ec2_instance" },
	{ "boto_route53", "amazon.aws.route53" },
	{ "boto_secgroup", "amazon.aws.ec2_security_group" },
	{ "bower", "community.general.bower" },
	{ "composer", "community.general.composer" },
	{ "cpan", "community.general.cpanm" },
	{ "cryptdev", "community.general.crypttab" },
	{ "ddns", "community.general.nsupdate" },
	{ "extfs xfs", "community.general.filesystem" },
	{ "helm", "kubernetes.core.helm" },
	{ "hg", "community.general.hg" },
	{ "influxdb_database", "community.general.influxdb_database" },
	{ "influxdb_user", "community.general.influxdb_user" },
	{ "keystore", "community.general.java_cert" },
	{ "ldap ldap3", "community.general.ldap_entry" },
	{ "lvm.lv_absent lvm.lv_present", "community.general.lvol" },
	{ "lvm", "community.general.lvg" },
	{ "lxc", "community.general.lxc_container" },
	{ "lxd_container", "community.general.lxd_container" },
	{ "mongodb_user", "community.mongodb.mongodb_user" },
	{ "monit", "community.general.monit" },
	{ "network.managed network.routes", "community.general.nmcli" },
	{ "openvswitch_bridge", "openvswitch.openvswitch.openvswitch_bridge" },
	{ "openvswitch_port", "openvswitch.openvswitch.openvswitch_port" },
	{ "partition", "community.general.parted" },
	{ "pecl", "community.general.pear" },
	{ "redis", "community.general.redis_data" },
	{ "smtp", "community.general.mail" },
	{ "svn", "ansible.builtin.subversion" },
	{ "virt", "community.libvirt.virt" },
	{ "xml", "community.general.xml" },
	{ "zfs", "community.general.zfs" },
};

struct survey {
	struct sls_host *host;
	struct arena *arena;
	struct value *missing;
};

static const char *
what_would_serve(const struct survey *s, const char *kind, const char *name)
{
	const char *module = str_dup(s->arena, (struct str){ name, strcspn(name, ".") });
	const char *function = name + strlen(module) + (name[strlen(module)] == '.');
	bool is_salts = strcmp(kind, "states") == 0 ? salt_has_state(module, function) :
						      salt_has_function(module, function);
	const char *salt = "a module in the tree, or a Salt extension; or it is misspelt";

	if (is_salts && salt_thin_needs_minion(name))
		return "nothing: it needs a running minion or master";
	if (is_salts)
		salt = sls_salt(s->host)->path == NULL ? "Salt on the master" :
							 "a Salt extension on the master";
	for (size_t i = 0; is_salts && i < COUNT_OF(counterparts); i++)
		if (str_among(name, counterparts[i][0]) || str_among(module, counterparts[i][0]))
			return str_printf(
			    s->arena, "%s, or the Ansible module %s", salt, counterparts[i][1]);
	return salt;
}

static void
add_missing(const struct survey *s, const char *kind, const char *name)
{
	struct value *gap = dict_ensure(s->missing, name, VALUE_DICT);

	dict_set_int(gap, "count", dict_int(gap, "count", 0) + 1);
	dict_set_text(gap, "would_serve", what_would_serve(s, kind, name));
}

/* Adds the name to `python` if it needs Python. Returns whether anything has it. */
static bool
survey_name(const struct survey *s, struct buf *python, const char *env, const char *kind,
    const char *name, bool is_native)
{
	if (sls_python_claim(s->host, env, kind, name) != CLAIM_NONE) {
		buf_separate(python, ", ");
		buf_printf(python, "%s from %s", name,
		    sls_salt_has_claimed(s->host, kind, name) ? "Salt" : "the tree");
		return true;
	}
	if (!is_native)
		add_missing(s, kind, name);
	return is_native;
}

static void
survey_state(const struct survey *s, const struct low *state, struct value *report)
{
	const char *env = dict_text(state->data, "__env__");
	const char *function = low_function(s->arena, state->data);
	const struct signature *signature = signature_of_state(function);
	struct named_calls calls = calls_of_state(s->arena, state->data);
	struct buf python = buf_new(s->arena);
	bool can_run = true;

	if (ansible_module_is_state(state->data))
		buf_printf(&python, "%s from Ansible", function);
	else
		can_run = survey_name(s, &python, env, "states", function,
		    signature != NULL &&
			!(low_is_wildcard(signature) &&
			    salt_has_state(
				dict_text(state->data, "state"), dict_text(state->data, "fun"))));
	for (size_t i = 0; i < calls.len; i++) {
		const char *name = calls.items[i].function;

		if (name != NULL && strcmp(name, ANSIBLE_FUNCTION) == 0) {
			buf_separate(&python, ", ");
			buf_printf(&python, "%s from Ansible", name);
		} else if (name != NULL) {
			can_run &= survey_name(s, &python, env, "modules", name,
			    calls.items[i].signature != NULL || sls_function_find(name) != NULL);
		}
	}
	if (can_run)
		list_add(dict_get(report, python.len > 0 ? "python" : "native"),
		    high_describe(s->arena, state, python.len > 0 ? buf_text(&python) : function));
}

/* Adds what templates have called in vain, unless a state's own call has been counted. */
static void
survey_findings(const struct survey *s, const struct value *findings, const struct value *counted)
{
	for (size_t i = 0; i < findings->len; i++) {
		if (findings->items[i]->kind != VALUE_STR)
			continue;
		const struct value *names =
		    python_index_search(s->arena, findings->items[i]->str, UNAVAILABLE);

		for (size_t k = 0; k < names->len; k++)
			if (dict_find(counted, names->items[k]) == NULL &&
			    sls_python_claim(s->host, NULL, "modules", names->items[k]->str.ptr) ==
				CLAIM_NONE)
				add_missing(s, "modules", names->items[k]->str.ptr);
	}
}

void
gaps_report(struct sls_host *h, struct arena *ar, const struct lows *lows, struct value *report)
{
	dict_ensure(report, "native", VALUE_LIST);
	dict_ensure(report, "python", VALUE_LIST);
	struct survey s = { h, ar, dict_ensure(report, "missing", VALUE_DICT) };

	for (size_t i = 0; i < lows->len; i++)
		survey_state(&s, &lows->items[i], report);
	const struct value *counted = container_clone(ar, s.missing);

	for (const char *const *key = WORDS("errors", "warnings"); *key != NULL; key++)
		survey_findings(&s, dict_get(report, *key), counted);
}
