/* The execution functions of ipset. Their values are Salt's, but a failure is an error. */

#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/firewall/family.h"
#include "states/firewall/firewall.h"
#include "states/firewall/ipset.h"
#include "states/lib/fields.h"
#include "thin/agent.h"
#include "thin/tool.h"

static const struct arg_spec family_spec[] = { IPSET_FAMILY_ROW, { 0 } };
static const struct arg_spec set_spec[] = { IPSET_SET_ROW("name"), IPSET_FAMILY_ROW, { 0 } };
static const struct arg_spec entry_spec[] = { IPSET_SET_ROW("name"), IPSET_ENTRY_ROW,
	IPSET_FAMILY_ROW, IPSET_OPTIONS_ROW, { 0 } };

static const struct arg_spec flush_spec[] = {
	ARG_NAMED("name", struct ipset_args, set, ARG_TEXT, "the set; by default every one"),
	IPSET_FAMILY_ROW,
	{ 0 },
};

static const struct arg_spec rename_spec[] = {
	IPSET_SET_ROW("name"),
	ARG(struct ipset_args, new_set, ARG_TEXT, "its new name", .required = true),
	IPSET_FAMILY_ROW,
	{ 0 },
};

static struct value *
version(struct task *t, UNUSED const void *args)
{
	return firewall_version(t, "ipset");
}

static struct value *
parse_headers(struct arena *ar, struct str text)
{
	struct value *sets = list_new(ar);
	struct str line;
	struct str key;
	struct str rest;

	while (str_next_line(&text, &line)) {
		if (str_starts(line, "Name: "))
			list_add(sets, dict_new(ar));
		if (sets->len > 0 && str_cut(line, ": ", &key, &rest))
			dict_put(
			    sets->items[sets->len - 1], value_str(ar, key), value_str(ar, rest));
	}
	return sets;
}

static struct value *
list_sets(struct task *t, UNUSED const void *args)
{
	return firewall_read(t, WORDS("ipset", "list", "-terse"), parse_headers);
}

static struct value *
check_set(struct task *t, const void *args)
{
	const struct value *set;
	int exists = ipset_read(t, ((const struct ipset_args *)args)->set, &set);

	return exists < 0 ? NULL : value_bool(exists);
}

static struct value *
check(struct task *t, const void *args)
{
	const struct ipset_args *a = args;
	const struct value *set;
	int exists = ipset_read(t, a->set, &set);

	if (exists <= 0)
		return exists < 0 ? NULL : value_bool(false);
	const struct value *elements = ipset_elements(t, a, set);

	for (size_t i = 0; elements != NULL && i < elements->len; i++)
		if (dict_find(dict_get(set, "members"), elements->keys[i]) == NULL)
			return value_bool(false);
	return elements != NULL ? value_bool(true) : NULL;
}

static struct value *
test(struct task *t, const void *args)
{
	const struct ipset_args *a = args;
	const char *const *argv =
	    WORDS("ipset", "test", a->set, value_join(t->arena, a->entries, " ").ptr);
	struct proc_result ended;

	if (fields_require_word(t, "a set", argv[2], "") < 0 ||
	    fields_require_word(t, "an entry", argv[3], "") < 0 ||
	    tool_run(t, (struct tool){ .argv = argv, .inspects = true }, &ended) < 0)
		return NULL;
	if (ended.status != 0 && strstr(ended.err.ptr, " is NOT in set ") == NULL &&
	    tool_failed(t, argv, &ended) < 0)
		return NULL;
	return value_bool(ended.status == 0);
}

static struct value *
new_set(struct task *t, const void *args)
{
	return firewall_run_state(t, ipset_set_present, args) < 0 ? NULL : value_bool(true);
}

static struct value *
delete_set(struct task *t, const void *args)
{
	return firewall_run_state(t, ipset_set_absent, args) < 0 ? NULL : value_bool(true);
}

static struct value *
add_entry(struct task *t, const void *args)
{
	return firewall_run_state(t, ipset_present, args) < 0 ? NULL :
								value_text(t->arena, "Success");
}

static struct value *
delete_entry(struct task *t, const void *args)
{
	return firewall_run_state(t, ipset_absent, args) < 0 ? NULL :
							       value_text(t->arena, "Success");
}

static struct value *
run_on_sets(struct task *t, const char *command, const struct ipset_args *a)
{
	if (fields_require_word(t, "a set", a->set, "\"") < 0 ||
	    fields_require_word(t, "a set", a->new_set, "\"") < 0 ||
	    firewall_change(t, WORDS("ipset", command, a->set, a->new_set), NULL, "") < 0)
		return NULL;
	return value_bool(true);
}

static struct value *
flush(struct task *t, const void *args)
{
	return run_on_sets(t, "flush", args);
}

static struct value *
rename_set(struct task *t, const void *args)
{
	return run_on_sets(t, "rename", args);
}

#define FUNCTION(word, text, table, run) DEFINE("ipset." word, text, table, struct ipset_args, run)

const struct function_def ipset_functions[] = {
	FUNCTION("add", "Add entries to a set.", entry_spec, add_entry),
	FUNCTION("check", "Whether a set has these very entries.", entry_spec, check),
	FUNCTION("check_set", "Whether a set exists.", set_spec, check_set),
	FUNCTION("delete", "Remove entries from a set.", entry_spec, delete_entry),
	FUNCTION("delete_set", "Remove a set.", set_spec, delete_set),
	FUNCTION("flush", "Empty a set.", flush_spec, flush),
	FUNCTION("list_sets", "The header of each set.", family_spec, list_sets),
	FUNCTION("new_set", "Add a set.", ipset_create_spec, new_set),
	FUNCTION("rename_set", "Rename a set.", rename_spec, rename_set),
	FUNCTION("test", "Whether a set matches an entry.", entry_spec, test),
	DEFINE_WITHOUT_ARGS("ipset.version", "The version of ipset.", version),
	{ .run = NULL },
};
