#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/low.h"
#include "data/show.h"
#include "data/value.h"

#define SLOT_PREFIX "__slot__:salt:"

static const struct arg_spec retry_spec[] = {
	ARG(struct low_settings, attempts, ARG_INT, "in all", .fallback = "2"),
	ARG(struct low_settings, interval, ARG_NUMBER, "seconds between them", .fallback = "30"),
	ARG(struct low_settings, splay, ARG_INT, "up to this many seconds more", .fallback = "0"),
	ARG(struct low_settings, until, ARG_BOOL, "the result to wait for", .fallback = "True"),
	ARG(struct low_settings, others, ARG_KEYWORDS, "Salt lets these pass"),
	{ 0 },
};

const char *
low_function(struct arena *ar, const struct value *low)
{
	const char *module = dict_text(low, "state");
	const char *function = dict_text(low, "fun");
	struct buf name = buf_new(ar);

	buf_add_text(&name, module != NULL ? module : "");
	buf_add_char(&name, '.');
	buf_add_text(&name, function != NULL ? function : "");
	return buf_text(&name);
}

const char *
low_env(struct arena *ar, const struct value *low)
{
	const struct value *env = dict_get(low, "saltenv");

	return value_show_text(ar, value_given(env) ? env : dict_get(low, "__env__"));
}

struct value *
low_keywords(struct arena *ar, const struct signature *signature, const struct value *low)
{
	const struct arg_spec *rows = args_rows(signature);
	struct value *keywords = dict_new(ar);

	for (size_t i = 0; i < low->len; i++) {
		const char *name = value_show_text(ar, low->keys[i]);

		if (args_find(rows, name) != NULL || !str_among(name, RUNNER_ARGUMENTS " name"))
			dict_put(keywords, low->keys[i], low->items[i]);
	}
	return keywords;
}

bool
low_is_wildcard(const struct signature *signature)
{
	return str_ends(str_of(signature->name), ".*");
}

bool
low_hides_result(const struct value *low)
{
	const struct value *no_log = dict_get(low, "no_log");

	/* For an Ansible module, it may instead name the arguments that are secret. */
	return value_truthy(no_log) &&
	    (no_log->kind == VALUE_BOOL || !value_is_text(dict_get(low, "state"), "ansible"));
}

struct value *
low_shown_name(struct arena *ar, const struct value *low, size_t number)
{
	struct value *name = dict_get(low, "name");

	if (!low_hides_result(low) || value_equal(name, dict_get(low, "__id__")))
		return name;
	/* The name may be a command. The number keeps the results of a state's `names` apart. */
	return value_printf(ar, SECRET_MASK " %zu", number);
}

const char *
low_result_id(struct arena *ar, const struct value *low, bool is_listener)
{
	return str_printf(ar, "%s%s", is_listener ? "listener_" : "", dict_text(low, "__id__"));
}

const char *
low_result_key(struct arena *ar, const struct value *low, size_t number, bool is_listener)
{
	return str_printf(ar, "%s_|-%s_|-%s_|-%s", dict_text(low, "state"),
	    low_result_id(ar, low, is_listener),
	    value_show_text(ar, low_shown_name(ar, low, number)),
	    is_listener ? "mod_watch" : dict_text(low, "fun"));
}

int
low_read_settings(
    struct arena *ar, const struct value *low, struct low_settings *settings, struct err *e)
{
	static const struct signature signature =
	    SIGNATURE("retry", "", retry_spec, struct low_settings);
	const struct value *retry = dict_get(low, "retry");
	const struct value *grace = dict_get(low, "stop_grace");
	const struct low_settings *bound = &(struct low_settings){ .attempts = 1 };

	if (value_truthy(retry) || value_is(retry, VALUE_DICT))
		bound =
		    args_bind(ar, &signature, NULL, retry->kind == VALUE_DICT ? retry : NULL, e);
	if (bound == NULL)
		return -1;
	*settings = *bound;
	if (!value_given(grace))
		return 0;
	if (!value_is_number(grace) || grace->kind == VALUE_BOOL || !(value_as_float(grace) >= 0))
		return err_set(
		    e, "stop_grace must be a number of seconds, not %s", value_repr(ar, grace));
	settings->stop_grace = &value_float(ar, value_as_float(grace))->real;
	return 0;
}

int
low_read_condition(struct arena *ar, const struct value *item, struct low_call *call, struct err *e)
{
	if ((call->function = dict_text(item, "fun")) == NULL)
		return err_set(
		    e, "%s is neither a command nor a function with 'fun'", value_repr(ar, item));
	call->keywords = container_clone(ar, item);
	call->positional = list_of(ar, dict_take(call->keywords, "args"));
	dict_take(call->keywords, "fun");
	dict_take(call->keywords, "get_return");
	return 0;
}

struct low_call
low_read_call(struct arena *ar, const char *key, struct value *arguments)
{
	const struct value *items = list_of(ar, arguments);
	/* A suffix such as ":2" is dropped. It only lets one state call a function twice. */
	struct low_call call = { str_dup(ar, (struct str){ key, strcspn(key, ":") }), list_new(ar),
		dict_new(ar) };

	for (size_t i = 0; i < items->len; i++) {
		if (items->items[i]->kind == VALUE_DICT)
			dict_extend(call.keywords, items->items[i]);
		else
			list_add(call.positional, items->items[i]);
	}
	return call;
}

bool
slot_is(const struct value *v)
{
	return value_is(v, VALUE_STR) && str_starts(v->str, SLOT_PREFIX);
}

bool
slot_is_within(const struct value *v)
{
	bool found = false;

	if (!value_is_container(v) || !value_descend(v))
		return slot_is(v);
	for (size_t i = 0; !found && i < v->len; i++)
		found = slot_is_within(v->items[i]);
	value_ascend();
	return found;
}

/* The length of the next argument: up to a comma or ")" outside quotes and brackets. */
static size_t
argument_length(struct str s)
{
	size_t depth = 0;
	char quote = '\0';

	for (size_t i = 0; i < s.len; i++) {
		char c = s.ptr[i];

		if (quote != '\0') {
			i += c == '\\' && quote == '"';
			if (c == quote)
				quote = '\0';
		} else if (c == '"' || c == '\'') {
			quote = c;
		} else if (depth == 0 && (c == ',' || c == ')')) {
			return i;
		} else if (c != '\0') {
			depth += strchr("([{", c) != NULL;
			depth -= strchr(")]}", c) != NULL && depth > 0;
		}
	}
	return STR_NOT_FOUND;
}

/* Reads the arguments after "(", and leaves what follows ")" in `*rest`. */
static bool
read_arguments(struct arena *ar, struct str *rest, struct words *words)
{
	for (;;) {
		size_t len = argument_length(*rest);

		if (len == STR_NOT_FOUND)
			return false;
		struct str word = str_trim(str_slice(*rest, 0, len));
		bool last = rest->ptr[len] == ')';

		if (word.len > 0)
			words_add(words, str_dup(ar, word));
		*rest = str_from(*rest, len + 1);
		if (last)
			return true;
	}
}

int
slot_read(struct arena *ar, const struct value *slot, struct low_call *call, struct str *rest,
    struct err *e)
{
	struct words words = words_new(ar);
	struct str name;

	if (!str_cut(str_from(slot->str, strlen(SLOT_PREFIX)), "(", &name, rest) ||
	    !read_arguments(ar, rest, &words))
		return err_set(e, "the slot '%s' lacks its brackets", slot->str.ptr);
	call->function = str_dup(ar, str_trim(name));
	args_from_words(ar, words.items, &call->positional, &call->keywords);
	return 0;
}
