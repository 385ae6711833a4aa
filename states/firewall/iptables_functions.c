/* The execution functions of iptables. Their values are Salt's, but a failure is an error. */

#include <inttypes.h>
#include <string.h>

#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/firewall/family.h"
#include "states/firewall/firewall.h"
#include "states/firewall/iptables.h"
#include "states/firewall/iptables_rule.h"
#include "thin/agent.h"

#define RULE_ROW(needed) \
	ARG(struct iptables_args, rule, ARG_TEXT, "as on the command line of iptables", \
	    .required = (needed))
#define FILE_ROW(word) \
	ARG_NAMED( \
	    word, struct iptables_args, path, ARG_PATH, "by default the system's file of rules")
#define CHAIN_ROWS IPTABLES_TABLE_ROW, IPTABLES_CHAIN_ROW(true)

static const struct arg_spec family_spec[] = { IPTABLES_FAMILY_ROW, { 0 } };
static const struct arg_spec chain_spec[] = { CHAIN_ROWS, IPTABLES_FAMILY_ROW, { 0 } };
static const struct arg_spec flush_spec[] = { IPTABLES_TABLE_ROW, IPTABLES_CHAIN_ROW(false),
	IPTABLES_FAMILY_ROW, { 0 } };
static const struct arg_spec rule_spec[] = { CHAIN_ROWS, RULE_ROW(true), IPTABLES_FAMILY_ROW,
	{ 0 } };
static const struct arg_spec position_spec[] = { CHAIN_ROWS, IPTABLES_POSITION_ROW, RULE_ROW(false),
	IPTABLES_FAMILY_ROW, { 0 } };
static const struct arg_spec policy_spec[] = { CHAIN_ROWS, IPTABLES_POLICY_ROW, IPTABLES_FAMILY_ROW,
	{ 0 } };
static const struct arg_spec save_spec[] = { FILE_ROW("filename"), IPTABLES_FAMILY_ROW, { 0 } };
static const struct arg_spec saved_spec[] = { FILE_ROW("conf_file"), IPTABLES_FAMILY_ROW, { 0 } };
static const struct arg_spec saved_policy_spec[] = { CHAIN_ROWS, ARGS_OF(saved_spec), { 0 } };

static const struct arg_spec build_spec[] = {
	IPTABLES_TABLE_ROW,
	IPTABLES_CHAIN_ROW(false),
	ARG(struct iptables_args, command, ARG_TEXT, "such as A or I"),
	IPTABLES_POSITION_ROW,
	ARG(struct iptables_args, full, ARG_BOOL, "give the whole command"),
	IPTABLES_FAMILY_ROW,
	IPTABLES_OPTIONS_ROW,
	{ 0 },
};

static struct value *
version(struct task *t, const void *args)
{
	const char *program = iptables_program(t, args, "");

	return program != NULL ? firewall_version(t, program) : NULL;
}

static struct value *
build_rule(struct task *t, const void *args)
{
	const struct iptables_args *a = args;
	const char *program = iptables_program(t, a, "");
	const char *const *words = program != NULL ? iptables_rule_build(t, a->options) : NULL;
	struct buf text = buf_new(t->arena);

	if (words == NULL)
		return NULL;
	if (a->full) {
		if (a->chain == NULL || a->command == NULL)
			return err_null(t->err, "a full rule needs a chain and a command");
		buf_printf(&text, "%s --wait -t %s %s%s %s ", program, a->table,
		    strlen(a->command) == 1 ? "-" : "--", a->command, a->chain);
		if (a->position != 0)
			buf_printf(&text, "%" PRId64 " ", a->position);
	}
	buf_add_text(&text, iptables_rule_quote(t->arena, words));
	return value_from_buf(&text);
}

static struct value *
check(struct task *t, const void *args)
{
	const struct iptables_args *a = args;
	const struct value *chains = iptables_chains(t, a);
	const struct value *chain = dict_get(chains, a->chain);
	const char **words = chains != NULL ? shell_split(t->arena, str_of(a->rule), t->err) : NULL;

	if (words == NULL)
		return NULL;
	int found =
	    chain != NULL ? iptables_find(t, a, chain, words, false, list_new(t->arena)) : 0;

	return found < 0 ? NULL : value_bool(found);
}

static struct value *
check_chain(struct task *t, const void *args)
{
	const struct iptables_args *a = args;
	const struct value *chains = iptables_chains(t, a);

	return chains != NULL ? value_bool(dict_get(chains, a->chain) != NULL) : NULL;
}

static struct value *
read_saved(struct task *t, const struct iptables_args *a)
{
	const char *path = iptables_saved_path(t, a, a->path);
	struct str text;

	if (path == NULL || fs_read_text(t->arena, path, &text, t->err) < 0)
		return NULL;
	return iptables_parse(t->arena, text);
}

static struct value *
policy_among(struct task *t, const struct value *chains, const char *chain)
{
	return value_text(t->arena, dict_text(dict_get(chains, chain), "policy"));
}

static struct value *
get_policy(struct task *t, const void *args)
{
	const struct iptables_args *a = args;
	const struct value *chains = iptables_chains(t, a);

	return chains != NULL ? policy_among(t, chains, a->chain) : NULL;
}

static struct value *
get_saved_policy(struct task *t, const void *args)
{
	const struct iptables_args *a = args;
	const struct value *tables = dict_get(read_saved(t, a), "tables");

	return tables != NULL ? policy_among(t, dict_get(tables, a->table), a->chain) : NULL;
}

/* Turns a chain of iptables_parse() into what Salt has. */
static void
describe_chain(struct arena *ar, struct value *chain)
{
	const struct value *lines = dict_take(chain, "lines");
	const struct value *counters = dict_take(chain, "counters");
	struct value *rules = dict_ensure(chain, "rules", VALUE_LIST);
	struct value *by_comment = dict_ensure(chain, "rules_comment", VALUE_DICT);
	struct str packets;
	struct str bytes;

	dict_take(chain, "forms");
	if (counters != NULL &&
	    str_cut(str_slice(counters->str, 1, counters->str.len - 1), ":", &packets, &bytes)) {
		dict_set(chain, "packet count", value_str(ar, packets));
		dict_set(chain, "byte count", value_str(ar, bytes));
	}
	for (size_t i = 0; i < lines->len; i++) {
		struct value *rule =
		    iptables_rule_options(ar, iptables_rule_split(ar, lines->items[i]->str));

		list_add(rules, rule);
		if (dict_get(rule, "comment") != NULL)
			dict_put(by_comment, dict_get(rule, "comment")->items[0], rule);
	}
}

static struct value *
describe(struct arena *ar, const struct value *listing)
{
	if (listing == NULL)
		return NULL;
	struct value *tables = value_copy(ar, dict_get(listing, "tables"));

	for (size_t i = 0; i < tables->len; i++)
		for (size_t k = 0; k < tables->items[i]->len; k++)
			describe_chain(ar, tables->items[i]->items[k]);
	return tables;
}

static struct value *
get_rules(struct task *t, const void *args)
{
	return describe(t->arena, iptables_read(t, args));
}

static struct value *
get_saved_rules(struct task *t, const void *args)
{
	return describe(t->arena, read_saved(t, args));
}

static struct value *
save(struct task *t, const void *args)
{
	const struct iptables_args *a = args;
	const char *path = iptables_saved_path(t, a, a->path);
	const char *rules = path != NULL ? iptables_to_save(t, a) : NULL;

	if (rules == NULL || firewall_write(t, path, rules) < 0)
		return NULL;
	return value_printf(t->arena, "Wrote 1 lines to \"%s\"", path);
}

static struct value *
append(struct task *t, const void *args)
{
	int changed = firewall_run_state(t, iptables_append, args);

	return changed < 0 ? NULL : value_bool(changed);
}

static struct value *
insert(struct task *t, const void *args)
{
	if (((const struct iptables_args *)args)->rule == NULL)
		return err_null(t->err, "the argument 'rule' is required");
	int changed = firewall_run_state(t, iptables_insert, args);

	if (changed < 0)
		return NULL;
	return changed ? value_text(t->arena, "") : value_bool(false);
}

static struct value *
delete_rule(struct task *t, const void *args)
{
	const struct iptables_args *a = args;

	if ((a->rule != NULL) == (a->position != 0))
		return err_null(t->err, "give either a position or a rule");
	return firewall_run_state(t, iptables_delete, a) < 0 ? NULL : value_text(t->arena, "");
}

static struct value *
flush(struct task *t, const void *args)
{
	return firewall_run_state(t, iptables_flush, args) < 0 ? NULL : value_text(t->arena, "");
}

static struct value *
set_policy(struct task *t, const void *args)
{
	return firewall_run_state(t, iptables_set_policy, args) < 0 ? NULL :
								      value_text(t->arena, "");
}

static struct value *
new_chain(struct task *t, const void *args)
{
	return firewall_run_state(t, iptables_chain_present, args) < 0 ? NULL : value_bool(true);
}

static struct value *
delete_chain(struct task *t, const void *args)
{
	const struct iptables_args *a = args;

	return iptables_commit(t, a, str_printf(t->arena, "-X %s\n", a->chain)) < 0 ?
	    NULL :
	    value_bool(true);
}

#define FUNCTION(word, text, table, ...) \
	DEFINE("iptables." word, text, table, struct iptables_args, __VA_ARGS__)

const struct function_def iptables_functions[] = {
	FUNCTION("append", "Add a rule at the end; False if it is there.", rule_spec, append),
	FUNCTION(
	    "build_rule", "A rule's text, from the arguments of a state.", build_spec, build_rule),
	FUNCTION("check", "Whether a chain has a rule.", rule_spec, check),
	FUNCTION("check_chain", "Whether a chain exists.", chain_spec, check_chain),
	FUNCTION(
	    "delete", "Remove a rule, by its position or its text.", position_spec, delete_rule),
	FUNCTION("delete_chain", "Remove an empty chain.", chain_spec, delete_chain),
	FUNCTION("flush", "Remove the rules of a chain or a table.", flush_spec, flush),
	FUNCTION("get_policy", "A chain's policy.", chain_spec, get_policy),
	FUNCTION("get_rules", "All tables, chains and rules.", family_spec, get_rules),
	FUNCTION(
	    "get_saved_policy", "A chain's saved policy.", saved_policy_spec, get_saved_policy),
	FUNCTION(
	    "get_saved_rules", "The saved tables, chains and rules.", saved_spec, get_saved_rules),
	FUNCTION(
	    "insert", "Add a rule at a position; False if it is there.", position_spec, insert),
	FUNCTION("new_chain", "Add a chain.", chain_spec, new_chain),
	FUNCTION("save", "Save all rules for the next boot.", save_spec, save,
	    .signature.settings = IPTABLES_SETTINGS),
	FUNCTION("set_policy", "Set a chain's policy.", policy_spec, set_policy),
	FUNCTION("version", "The version of iptables.", family_spec, version),
	{ .run = NULL },
};
