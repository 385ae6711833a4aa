/* Finds the result in what an Ansible module has printed, and takes its secrets out. */

#include "base/err.h"
#include "base/proc.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/json.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"
#include "states/ansible/task.h"
#include "states/lib/command.h"

#define NO_RESULT "without a result"

/* The text from the next line that starts as a JSON object does, or nothing. */
static struct str
next_object(struct str text)
{
	for (struct str line, rest = text; str_next_line(&rest, &line); text = rest) {
		if (!str_starts(str_trim(line), "{"))
			continue;
		struct str inside = str_trim(str_from(str_trim(text), 1));

		if (str_starts(inside, "\"") || str_starts(inside, "}"))
			return text;
	}
	return STR("");
}

static size_t
object_size(struct str text)
{
	bool in_string = false;
	size_t depth = 0;

	for (size_t i = 0; i < text.len; i++) {
		if (text.ptr[i] == '"')
			in_string = !in_string;
		else if (in_string)
			i += text.ptr[i] == '\\';
		else if (text.ptr[i] == '{')
			depth++;
		else if (text.ptr[i] == '}' && --depth == 0)
			return i + 1;
	}
	return text.len;
}

/*
 * A login's greeting, a library's warning or a debugging line may come before and after. Other JSON
 * may not, since a part of a failure could be taken for a success.
 */
static struct value *
find_json(struct arena *ar, struct str text, const char **fault)
{
	struct err ignored;

	if ((text = next_object(text)).len == 0)
		return NULL;
	size_t size = object_size(text);
	struct value *found = json_parse(ar, str_slice(text, 0, size), NULL, &ignored);

	*fault = found == NULL ? "with broken JSON" : "with more than one JSON object";
	return next_object(str_from(text, size)).len == 0 ? found : NULL;
}

/* An event's message with those of its causes, or its traceback if it has one. */
static struct value *
event_text(struct arena *ar, const struct value *event)
{
	struct value *messages = list_new(ar);

	if (dict_text(event, "formatted_traceback") != NULL)
		return dict_get(event, "formatted_traceback");
	for (; value_given(event); event = dict_get(dict_get(event, "chain"), "event"))
		list_add_text(messages, dict_text(event, "msg"));
	return value_str(ar, value_join(ar, messages, ": "));
}

/*
 * From ansible-core 2.19, warnings, errors and deprecated values are objects of Ansible's own. This
 * gives them the plain form that they had before.
 */
static struct value *
without_objects(struct arena *ar, struct value *v)
{
	const char *type = dict_text(v, "__ansible_type");

	for (size_t i = 0; value_is_container(v) && i < v->len; i++)
		v->items[i] = without_objects(ar, v->items[i]);
	if (type == NULL)
		return v;
	if (str_starts(str_of(type), "_AnsibleTagged") && dict_get(v, "value") != NULL)
		return dict_get(v, "value");
	if (str_among(type, "ErrorSummary WarningSummary"))
		return event_text(ar, dict_get(v, "event"));
	dict_take(v, "__ansible_type");
	if (str_among(type, "DeprecationSummary")) {
		dict_set(v, "msg", event_text(ar, dict_take(v, "event")));
		dict_set_text(
		    v, "collection_name", dict_text(dict_take(v, "deprecator"), "resolved_name"));
	}
	return v;
}

static struct value *
crash_report(const struct ansible_task *m, const struct proc_result *ended, const char *fault)
{
	struct arena *ar = m->task->arena;
	struct value *result = dict_new(ar);
	struct str out = utf8_repair(ar, ended->out);

	dict_set_bool(result, "failed", true);
	dict_set(result, "msg",
	    ended->timed_out ? value_printf(ar, "The Ansible module %s timed out after %g seconds",
				   m->name, m->spec.timeout) :
			       value_printf(ar, "The Ansible module %s ended with %s, %s", m->name,
				   proc_describe(ar, ended->status), fault));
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
output_read(const struct ansible_task *m, const struct proc_result *ended)
{
	struct arena *ar = m->task->arena;
	const char *fault = NO_RESULT;
	struct value *result = ended->timed_out || ended->status < 0 ?
	    NULL :
	    find_json(ar, utf8_repair(ar, ended->out), &fault);

	if (result == NULL)
		result = crash_report(
		    m, ended, ended->truncated ? "with more than 16 MiB of output" : fault);
	for (size_t i = 0; i < result->len; i++)
		result->items[i] = without_objects(ar, result->items[i]);
	/* As in Ansible, `rc` counts only where `failed` is left out. */
	if (dict_get(result, "failed") == NULL &&
	    (ended->status != 0 ||
		(value_truthy(dict_get(result, "rc")) &&
		    !value_is_text(dict_get(result, "rc"), "0"))))
		dict_set_bool(result, "failed", true);
	if (ended->status != 0 && value_truthy(dict_get(result, "failed")) &&
	    dict_get(result, "msg") == NULL)
		dict_extend(result, crash_report(m, ended, NO_RESULT));
	dict_take(result, "invocation");
	dict_set_bool(result, "changed", value_truthy(dict_get(result, "changed")));
	if (value_is(m->options->no_log, VALUE_BOOL) && m->options->no_log->boolean)
		return censored(ar, result);
	if (m->secrets->len == 0)
		return result;
	/* These are masked however short they are, but only in this one result. */
	struct secret_set *no_log_values = secret_set_new(ar);

	mask_add_secrets(ar, no_log_values, m->secrets, 1);
	return value_mask_with(ar, no_log_values, result);
}
