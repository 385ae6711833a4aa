/* git's settings, in a repository or a user's own. */

#include "base/err.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/deploy/family.h"
#include "states/deploy/git.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"

/* What git config exits with if nothing matches. */
#define STATUS_NO_MATCH 1

struct config_args {
	const char *key;
	const char *value;
	struct value *multivar;
	const char *value_regex;
	const char *repo;
	bool global;
	bool all;
	bool add;
	struct git_access access;
};

#define VALUE_ROWS \
	ARG(struct config_args, value, ARG_TEXT, "its only value"), \
	    ARG(struct config_args, multivar, ARG_ANY, \
		"all its values: a list, or text with commas")
#define REGEX_ROW ARG(struct config_args, value_regex, ARG_TEXT, "only the values that match this")
#define SCOPE_ROWS(word) \
	ARG_NAMED(word, struct config_args, repo, ARG_TEXT, "the repository"), \
	    ARGS_FROM(struct config_args, access, git_user_spec), \
	    ARG(struct config_args, global, ARG_BOOL, \
		"the user's own settings, rather than a repository's")
#define RETCODE_ROW ARG_WITHOUT_EFFECT("ignore_retcode", "commands are never logged")
#define UNSET_ALL_ROW ARG(struct config_args, all, ARG_BOOL, "remove several values of one key too")

static const struct arg_spec set_state_spec[] = {
	ARG_NAMED("name", struct config_args, key, ARG_TEXT, "the key", .required = true),
	VALUE_ROWS,
	SCOPE_ROWS("repo"),
	{ 0 },
};

static const struct arg_spec unset_state_spec[] = {
	ARG_NAMED("name", struct config_args, key, ARG_TEXT, "a regular expression for whole keys",
	    .required = true),
	REGEX_ROW,
	SCOPE_ROWS("repo"),
	UNSET_ALL_ROW,
	{ 0 },
};

static const struct arg_spec get_spec[] = {
	ARG_NAMED("key", struct config_args, key, ARG_TEXT, "the key", .required = true),
	SCOPE_ROWS("cwd"),
	ARG(struct config_args, all, ARG_BOOL, "a list of all its values"),
	RETCODE_ROW,
	{ 0 },
};

static const struct arg_spec get_regexp_spec[] = {
	ARG_NAMED("key", struct config_args, key, ARG_TEXT, "a regular expression for keys",
	    .required = true),
	REGEX_ROW,
	SCOPE_ROWS("cwd"),
	RETCODE_ROW,
	{ 0 },
};

static const struct arg_spec set_spec[] = {
	ARG_NAMED("key", struct config_args, key, ARG_TEXT, "the key", .required = true),
	VALUE_ROWS,
	SCOPE_ROWS("cwd"),
	ARG(struct config_args, add, ARG_BOOL, "keep the values that it has"),
	RETCODE_ROW,
	{ 0 },
};

static const struct arg_spec unset_spec[] = {
	ARG_NAMED("key", struct config_args, key, ARG_TEXT, "the key", .required = true),
	REGEX_ROW,
	SCOPE_ROWS("cwd"),
	UNSET_ALL_ROW,
	RETCODE_ROW,
	{ 0 },
};

struct config {
	struct git git;
	const char *scope;
};

static int
config_open(struct task *t, const struct config_args *a, struct config *c)
{
	if (!a->global && (a->repo == NULL || *a->repo == '\0'))
		return err_set(t->err, "name a repository, or set global");
	if (git_open(t, &a->access, &c->git) < 0)
		return -1;
	c->scope = a->global ? "--global" : "--local";
	if (!a->global)
		c->git.dir = git_path(&c->git, a->repo);
	state_note_managed(t,
	    a->global ? git_path(&c->git, ".gitconfig") : path_join(t->arena, c->git.dir, ".git"));
	return 0;
}

/* The entries that git lists, each ended by a NUL. `detail` may be NULL. */
static int
config_list(const struct config *c, const char *action, const char *key, const char *detail,
    struct str *entries)
{
	const char *const args[] = { "config", c->scope, "--null", action, "--", key, detail,
		NULL };
	struct proc_result result;

	if (git_run(&c->git, args, &result) < 0)
		return -1;
	*entries = result.out;
	if (result.status == 0 || (result.status == STATUS_NO_MATCH && result.err.len == 0))
		return 0;
	return git_failed(&c->git, args, &result);
}

static int
config_change(const struct config *c, const char *action, const char *key, const char *detail)
{
	return git_check(&c->git, WORDS("config", c->scope, action, "--", key, detail)) != NULL ?
	    0 :
	    -1;
}

/* A list, or None if the key is not set. */
static struct value *
values_of(const struct config *c, const char *key)
{
	struct value *values = list_new(c->git.task->arena);
	struct str rest;
	struct str entry;

	if (config_list(c, "--get-all", key, NULL, &rest) < 0)
		return NULL;
	while (git_next_entry(&rest, &entry))
		list_add(values, value_str(c->git.task->arena, entry));
	return values->len > 0 ? values : value_none();
}

/* A dict from each key to a list of its values that match. */
static struct value *
matches_of(const struct config *c, const char *key_regex, const char *value_regex)
{
	struct arena *ar = c->git.task->arena;
	struct value *matches = dict_new(ar);
	struct str rest;
	struct str entry;
	struct str key;
	struct str value;

	if (config_list(c, "--get-regexp", key_regex, value_regex, &rest) < 0)
		return NULL;
	while (git_next_entry(&rest, &entry)) {
		bool has_value = str_cut(entry, "\n", &key, &value);

		list_add(dict_ensure(matches, str_dup(ar, key), VALUE_LIST),
		    value_str(ar, has_value ? value : STR("")));
	}
	return matches;
}

static struct value *
wanted_values(struct task *t, const struct config_args *a)
{
	struct value *values = list_new(t->arena);
	struct str field;

	if (a->value != NULL && value_given(a->multivar))
		return err_null(t->err, "give either value or multivar, not both");
	if (a->value != NULL)
		list_add_text(values, a->value);
	for (size_t i = 0; value_is_sequence(a->multivar) && i < a->multivar->len; i++)
		list_add_text(values, value_show_text(t->arena, a->multivar->items[i]));
	if (value_given(a->multivar) && !value_is_sequence(a->multivar))
		for (struct str rest = value_show(t->arena, a->multivar);
		     str_next_field(&rest, ",", &field);)
			list_add(values, value_str(t->arena, field));
	return values->len > 0 ? values : err_null(t->err, "give a value or a multivar");
}

static int
store(const struct config *c, const char *key, const struct value *values, bool add)
{
	for (size_t i = 0; i < values->len; i++)
		if (config_change(c, add || i > 0 ? "--add" : "--replace-all", key,
			values->items[i]->str.ptr) < 0)
			return -1;
	return 0;
}

static int
git_config_set_state(struct state *st, const void *args)
{
	const struct config_args *a = args;
	struct value *wanted = wanted_values(st->task, a);
	struct config c;
	struct value *old =
	    wanted == NULL || config_open(st->task, a, &c) < 0 ? NULL : values_of(&c, a->key);

	if (old == NULL)
		return -1;
	if (value_equal(old, wanted))
		return state_ok(st, "%s is set already", a->key);
	/* Salt's dry run leaves the key out. */
	if (st->test) {
		state_plan(st, "old", old);
		state_plan(st, "new", wanted);
	} else {
		state_plan_old_new(st, a->key, old, wanted);
	}
	if (!state_may_change(st, "set %s", a->key))
		return 0;
	return store(&c, a->key, wanted, false) < 0 ? -1 : state_done(st, "Set %s", a->key);
}

static int
git_config_unset_state(struct state *st, const void *args)
{
	const struct config_args *a = args;
	const char *whole = str_printf(st->arena, "%s%s%s", *a->key == '^' ? "" : "^", a->key,
	    str_ends(str_of(a->key), "$") ? "" : "$");
	struct config c;
	const struct value *matches =
	    config_open(st->task, a, &c) < 0 ? NULL : matches_of(&c, whole, a->value_regex);

	if (matches == NULL)
		return -1;
	if (matches->len == 0)
		return state_ok(st, "No such key is set");
	for (size_t i = 0; i < matches->len; i++)
		if (!a->all && matches->items[i]->len > 1)
			return err_set(st->err,
			    "several values of %s match; set `all` to remove them",
			    matches->keys[i]->str.ptr);
	for (size_t i = 0; i < matches->len; i++) {
		const char *key = matches->keys[i]->str.ptr;

		state_plan(st, key, matches->items[i]);
		if (!state_may_change(st, "unset %s", key))
			continue;
		if (config_change(&c, "--unset-all", key, a->value_regex) < 0)
			return -1;
		state_done(st, "Unset %s", key);
	}
	return 0;
}

static struct value *
git_config_get(struct task *t, const void *args)
{
	const struct config_args *a = args;
	struct config c;
	struct value *values = config_open(t, a, &c) < 0 ? NULL : values_of(&c, a->key);

	return a->all || !value_given(values) ? values : values->items[values->len - 1];
}

static struct value *
git_config_get_regexp(struct task *t, const void *args)
{
	const struct config_args *a = args;
	struct config c;

	return config_open(t, a, &c) < 0 ? NULL : matches_of(&c, a->key, a->value_regex);
}

static struct value *
git_config_set(struct task *t, const void *args)
{
	const struct config_args *a = args;
	const struct value *wanted = wanted_values(t, a);
	struct config c;

	if (wanted == NULL || config_open(t, a, &c) < 0 || store(&c, a->key, wanted, a->add) < 0)
		return NULL;
	return values_of(&c, a->key);
}

static struct value *
git_config_unset(struct task *t, const void *args)
{
	const struct config_args *a = args;
	struct config c;

	if (config_open(t, a, &c) < 0 ||
	    config_change(&c, a->all ? "--unset-all" : "--unset", a->key, a->value_regex) < 0)
		return err_null_wrap(t->err, "cannot unset %s", a->key);
	return value_bool(true);
}

const struct state_def git_config_states[] = {
	DEFINE("git.config_set", "Give one of git's settings its values.", set_state_spec,
	    struct config_args, git_config_set_state),
	DEFINE("git.config_unset", "Remove settings of git's.", unset_state_spec,
	    struct config_args, git_config_unset_state),
	{ .run = NULL },
};

const struct function_def git_config_functions[] = {
	DEFINE("git.config_get", "A setting's value, or None.", get_spec, struct config_args,
	    git_config_get),
	DEFINE("git.config_get_regex", "The same as git.config_get_regexp.", get_regexp_spec,
	    struct config_args, git_config_get_regexp),
	DEFINE("git.config_get_regexp", "The settings that match, with their values.",
	    get_regexp_spec, struct config_args, git_config_get_regexp),
	DEFINE("git.config_set", "Set a setting, and return its values.", set_spec,
	    struct config_args, git_config_set),
	DEFINE("git.config_unset", "Remove a setting.", unset_spec, struct config_args,
	    git_config_unset),
	{ .run = NULL },
};
