#include "base/buf.h"
#include "base/err.h"
#include "base/proc.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"
#include "states/ansible/module.h"
#include "states/command/command.h"

/* How many starts and ends are tried, so that noise cannot take long. */
#define ATTEMPTS_MAX 64

/* A login's greeting, a library's warning or a debugging line may come before and after. */
static struct value *
find_json(struct arena *ar, struct str text)
{
	size_t attempts = 0;
	struct err ignored;

	for (size_t start = 0; start < text.len && attempts < ATTEMPTS_MAX; start++) {
		struct str before = str_slice(text, 0, start);

		while (text.ptr[start] == '{' && (str_ends(before, " ") || str_ends(before, "\t")))
			before.len--;
		if (text.ptr[start] != '{' || (before.len > 0 && !str_ends(before, "\n")))
			continue;
		struct str rest = str_from(text, start);

		for (size_t end, tried = 0; tried < ATTEMPTS_MAX / 8 &&
		     (end = str_find_last(rest, STR("}"))) != STR_NOT_FOUND;
		     rest.len = end, tried++, attempts++) {
			struct value *found =
			    json_parse(ar, str_slice(rest, 0, end + 1), NULL, &ignored);

			if (value_is(found, VALUE_DICT))
				return found;
		}
	}
	return NULL;
}

static struct value *
without(struct arena *ar, struct value *v, const struct value *secret)
{
	for (size_t i = 0; i < secret->len; i++)
		v = without(ar, v, secret->items[i]);
	if (value_is_container(secret) || secret->kind <= VALUE_BOOL ||
	    value_show(ar, secret).len == 0)
		return v;
	if (v->kind == VALUE_STR)
		return value_text(
		    ar, str_replace(ar, v->str, value_show_text(ar, secret), SECRET_MASK));
	for (size_t i = 0; i < v->len; i++)
		container_replace(v, i, without(ar, v->items[i], secret));
	return v;
}

static struct value *
crash_report(const struct module_task *m, const struct proc_result *ended)
{
	struct arena *ar = m->task->arena;
	struct value *result = dict_new(ar);
	struct str out = utf8_repair(ar, ended->out);

	dict_set_bool(result, "failed", true);
	dict_set(result, "msg",
	    ended->timed_out ? value_printf(ar, "The module %s timed out after %g seconds", m->name,
				   m->spec.timeout) :
			       value_printf(ar, "The module %s ended with %s, without a result",
				   m->name, proc_describe(ar, ended->status)));
	dict_set_int(result, "rc", ended->status);
	dict_set(result, "module_stdout",
	    value_str(ar, m->options->command.tty ? command_as_on_terminal(ar, out) : out));
	dict_set(result, "module_stderr", value_str(ar, utf8_repair(ar, ended->err)));
	return result;
}

static struct value *
censored(struct arena *ar, const struct value *result)
{
	struct value *left = dict_new(ar);

	for (size_t i = 0; i < result->len; i++)
		if (str_among(result->keys[i]->str.ptr, "changed failed skipped"))
			dict_put(left, result->keys[i], value_bool(value_truthy(result->items[i])));
	dict_set_text(left, "msg", "The result is hidden, since no_log is set");
	return left;
}

struct value *
output_read(const struct module_task *m, const struct proc_result *ended)
{
	struct arena *ar = m->task->arena;
	struct value *result = ended->timed_out || ended->status < 0 ?
	    NULL :
	    find_json(ar, utf8_repair(ar, ended->out));

	if (result == NULL)
		result = crash_report(m, ended);
	/* As in Ansible, `rc` counts only where `failed` is left out. */
	if (dict_get(result, "failed") == NULL &&
	    (ended->status != 0 ||
		(value_truthy(dict_get(result, "rc")) &&
		    !value_is_text(dict_get(result, "rc"), "0"))))
		dict_set_bool(result, "failed", true);
	if (ended->status != 0 && value_truthy(dict_get(result, "failed")) &&
	    dict_get(result, "msg") == NULL)
		dict_extend(result, crash_report(m, ended));
	dict_take(result, "invocation");
	dict_set_bool(result, "changed", value_truthy(dict_get(result, "changed")));
	if (value_is(m->options->no_log, VALUE_BOOL) && m->options->no_log->boolean)
		return censored(ar, result);
	return without(ar, result, m->secrets);
}
