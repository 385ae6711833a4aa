/* The arguments that decide whether a state runs (onlyif, unless, creates), and its check_cmd. */

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/err.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "data/container.h"
#include "data/low.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/function.h"
#include "thin/gate.h"
#include "thin/runner/plan.h"
#include "thin/state.h"

static bool
is_ansible(const struct state *st)
{
	return st->plan != NULL && state_is_wildcard(st->plan->steps[st->number].def);
}

static struct value *
shared_arguments(struct state *st, const char *names)
{
	const struct value *excluded = list_of(st->arena, dict_get(st->low, "cmd_opts_exclude"));
	struct value *keywords = dict_new(st->arena);

	/* What an Ansible module means by `shell` or `env` is its own affair. */
	if (*names != '\0' && is_ansible(st))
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

/* Returns whether it exits with success, or -1 if it cannot start or gives no exit status. */
static int
command_succeeds(struct state *st, struct value *command, const char *shared)
{
	struct value *keywords = shared_arguments(st, shared);
	const struct value *timeout = dict_get(keywords, "timeout");
	double limit = value_given(timeout) ? strtod(value_show_text(st->arena, timeout), NULL) : 0;
	int64_t deadline = clock_deadline(limit);
	struct task asked = gate_exempt(st->task);

	dict_set(keywords, "cmd", command);
	dict_set_bool(keywords, "python_shell", true);
	const struct value *status = function_call(&asked, "cmd.retcode", NULL, keywords);

	if (status == NULL)
		return -1;
	if (value_truthy(status) && limit > 0 && clock_microseconds() >= deadline)
		return err_set(st->err, "%s timed out", value_repr(st->arena, command));
	if (value_is(status, VALUE_INT) && status->integer < 0)
		return err_set(st->err, "%s was ended by %s", value_repr(st->arena, command),
		    proc_describe(st->arena, (int)status->integer));
	return !value_truthy(status);
}

static int
function_holds(struct state *st, struct value *item)
{
	const struct value *filled = slots_in(st->task, item);
	struct value *path = dict_get(filled, "get_return");
	struct task asked = gate_exempt(st->task);
	struct low_call call;

	if (filled == NULL || low_read_condition(st->arena, filled, &call, st->err) < 0)
		return -1;
	asked.retcode = 0;
	struct value *result =
	    function_call_named(&asked, call.function, call.positional, call.keywords);

	if (result == NULL)
		return -1;
	if (value_truthy(path))
		result = value_traverse_by(st->arena, result, path, ":");
	return asked.retcode == 0 && value_truthy(result);
}

/* The items of `onlyif` or `unless`. An empty mapping, which formulas write for none, is left out.
 */
static struct value *
items_of(struct state *st, const char *argument)
{
	const struct value *given = list_of(st->arena, dict_get(st->low, argument));
	struct value *items = list_new(st->arena);

	for (size_t i = 0; i < given->len; i++)
		if (given->items[i]->kind != VALUE_DICT || given->items[i]->len > 0)
			list_add(items, given->items[i]);
	return items;
}

/* Returns whether every item holds, or -1. */
static int
all_hold(struct state *st, const struct value *items, const char *argument)
{
	int holds = 1;

	for (size_t i = 0; holds > 0 && i < items->len; i++) {
		struct value *item = items->items[i];

		if (item->kind == VALUE_DICT)
			holds = function_holds(st, item);
		else if (item->kind == VALUE_STR)
			holds = command_succeeds(st, item, CONDITION_ARGUMENTS);
		else
			holds = value_truthy(item);
	}
	return holds < 0 ? err_wrap(st->err, "%s could not be checked", argument) : holds;
}

/* Returns whether there are paths and they all exist, or -1. */
static int
all_exist(struct state *st, const struct value *paths)
{
	const char *dir = is_ansible(st) ? dict_text(st->low, "chdir") : NULL;
	struct stat info;

	for (size_t i = 0; i < paths->len; i++) {
		const char *path = value_show_text(st->arena, paths->items[i]);

		if (dir != NULL && *path != '/')
			path = path_join(st->arena, dir, path);
		if (stat(path, &info) == 0)
			continue;
		return errno == ENOENT || errno == ENOTDIR ?
		    0 :
		    err_sys(st->err, "creates could not be checked: %s", path);
	}
	return paths->len > 0;
}

static int
skip_reason(struct state *st, const char **reason)
{
	const struct value *unless = items_of(st, "unless");
	const struct value *creates = list_of(st->arena, dict_get(st->low, "creates"));
	int holds = all_hold(st, items_of(st, "onlyif"), "onlyif");

	*reason = "onlyif condition is false";
	if (holds <= 0)
		return holds < 0 ? -1 : 1;
	*reason = "unless condition is true";
	if (unless->len > 0 && (holds = all_hold(st, unless, "unless")) != 0)
		return holds;
	*reason = str_printf(st->arena, "%s exists", value_join(st->arena, creates, ", ").ptr);
	return all_exist(st, creates);
}

int
conditions_skip(struct state *st)
{
	const char *reason;
	int skips = skip_reason(st, &reason);

	if (skips > 0)
		state_ok(st, "%s", reason);
	/* What the condition lacks, such as its `runas` user, may be an earlier state's to make. */
	if (skips < 0)
		st->err->kind = ERR_UNEXPLAINED;
	return skips;
}

int
conditions_check_result(struct state *st)
{
	const struct value *commands = list_of(st->arena, dict_get(st->low, "check_cmd"));

	if (commands->len == 0)
		return 0;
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
