#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/function.h"
#include "thin/gate.h"
#include "thin/runner/file_test.h"
#include "thin/runner/plan.h"
#include "thin/state.h"

/* The state's arguments that its conditions' commands share. */
#define SHARED_ARGUMENTS "cwd root runas env prepend_path umask timeout success_retcodes shell"

static bool
is_foreign(const struct state *st)
{
	return st->plan != NULL && state_is_wildcard(st->plan->steps[st->number].def);
}

static struct value *
shared_arguments(struct state *st, const char *names)
{
	const struct value *excluded = list_of(st->arena, dict_get(st->low, "cmd_opts_exclude"));
	struct value *keywords = dict_new(st->arena);

	/* What a foreign module means by `shell` or `env` is its own affair. */
	if (*names != '\0' && is_foreign(st))
		names = "runas umask";
	for (size_t i = 0; i < st->low->len; i++) {
		struct value *key = st->low->keys[i];

		if (key->kind == VALUE_STR && str_among(key->str.ptr, names) &&
		    list_find(excluded, key) == CONTAINER_NOT_FOUND)
			dict_put(keywords, key, st->low->items[i]);
	}
	/* For user.present and its like, `shell` is an account's and may refuse to run anything. */
	const char *shell = dict_text(keywords, "shell");
	if (shell != NULL && str_among(path_basename(shell), "nologin false"))
		dict_take(keywords, "shell");
	return keywords;
}

/* Returns whether it exits with success, or -1 if it cannot be run. */
static int
command_succeeds(struct state *st, struct value *command, const char *shared)
{
	struct value *keywords = shared_arguments(st, shared);
	bool holds;

	if (keywords->len == 0 && command->kind == VALUE_STR &&
	    file_test_answer(st->task, command->str, &holds))
		return holds;
	dict_set(keywords, "cmd", command);
	dict_set_bool(keywords, "python_shell", true);
	struct task asked = gate_exempt(st->task);
	const struct value *status = function_call(&asked, "cmd.retcode", NULL, keywords);
	return status == NULL ? -1 : !value_truthy(status);
}

/* {fun: name, args: [...], get_return: path, keyword: value, ...} */
static int
function_holds(struct state *st, struct value *entry)
{
	struct value *filled = slots_in(st->task, entry);

	if (filled == NULL)
		return -1;
	struct value *keywords = container_clone(st->arena, filled);
	const struct value *name = dict_take(keywords, "fun");
	struct value *positional = list_of(st->arena, dict_take(keywords, "args"));
	struct value *path = dict_take(keywords, "get_return");

	if (!value_is(name, VALUE_STR))
		return err_set(st->err, "%s is neither a command nor a function with 'fun'",
		    value_repr(st->arena, entry));
	struct task asked = gate_exempt(st->task);

	asked.retcode = 0;
	struct value *result = function_call(&asked, name->str.ptr, positional, keywords);
	if (result == NULL)
		return -1;
	if (value_truthy(path))
		result = value_traverse_by(st->arena, result, path, ":");
	return asked.retcode == 0 && value_truthy(result);
}

/* Whether every entry holds. `unrunnable` is what a command that cannot be started counts as. */
static int
all_hold(struct state *st, const char *argument, bool unrunnable)
{
	const struct value *entries = list_of(st->arena, dict_get(st->low, argument));
	int holds = 1;

	for (size_t i = 0; holds > 0 && i < entries->len; i++) {
		struct value *entry = entries->items[i];

		if (entry->kind == VALUE_DICT) {
			holds = function_holds(st, entry);
		} else if (entry->kind != VALUE_STR) {
			holds = value_truthy(entry);
		} else if ((holds = command_succeeds(st, entry, SHARED_ARGUMENTS)) < 0) {
			state_warn(st, "%s could not be run: %s", argument, st->err->text);
			holds = unrunnable;
		}
	}
	return holds < 0 ? err_wrap(st->err, "%s", argument) : holds;
}

static bool
all_exist(struct state *st, const struct value *paths)
{
	const char *dir = is_foreign(st) ? dict_text(st->low, "chdir") : NULL;

	for (size_t i = 0; i < paths->len; i++) {
		const char *path = value_show_text(st->arena, paths->items[i]);

		if (!fs_exists(
			dir != NULL && *path != '/' ? path_join(st->arena, dir, path) : path))
			return false;
	}
	return paths->len > 0;
}

int
conditions_skip(struct state *st)
{
	const struct value *creates = list_of(st->arena, dict_get(st->low, "creates"));
	int holds = all_hold(st, "onlyif", false);

	if (holds <= 0)
		return holds < 0 ? -1 : 1 + state_ok(st, "onlyif condition is false");
	holds = list_of(st->arena, dict_get(st->low, "unless"))->len > 0 ?
	    all_hold(st, "unless", true) :
	    0;
	if (holds != 0)
		return holds < 0 ? -1 : 1 + state_ok(st, "unless condition is true");
	if (all_exist(st, creates))
		return 1 + state_ok(st, "%s exists", value_join(st->arena, creates, ", ").ptr);
	return 0;
}

int
conditions_check_result(struct state *st)
{
	const struct value *commands = list_of(st->arena, dict_get(st->low, "check_cmd"));

	for (size_t i = 0; i < commands->len; i++) {
		int succeeded = command_succeeds(st, commands->items[i], "");

		if (succeeded == 0)
			return err_set(st->err, "check_cmd determined the state failed: %s",
			    value_show_text(st->arena, commands->items[i]));
		if (succeeded < 0)
			return err_wrap(st->err, "check_cmd");
	}
	st->result = STATE_SUCCEEDED;
	return state_ok(st, "check_cmd determined the state succeeded");
}
