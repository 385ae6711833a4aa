/* Reads a step's arguments, with the meaning that Salt gives them. */

#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "sls/orchestrate/runners.h"
#include "sls/orchestrate/step.h"
#include "sls/signatures/signatures.h"

#define BOOT_EVENT "salt/minion/*/start"
#define BOOT_SECONDS 300

static void
copy_given(struct value *to, const struct value *from, const char *const *keys)
{
	for (; *keys != NULL; keys++)
		if (value_given(dict_get(from, *keys)))
			dict_set(to, *keys, dict_get(from, *keys));
}

static int
read_count(struct value *order, struct arena *ar, const struct value *low, const char *key,
    int64_t least, struct err *e)
{
	const struct value *given = dict_get(low, key);
	int64_t count;

	if (!value_given(given))
		return 0;
	if (!str_to_int(str_trim(value_show(ar, given)), 10, &count) || count < least)
		return err_set(e, "%s must be a number of hosts, at least %jd, not %s", key,
		    (intmax_t)least, value_repr(ar, given));
	dict_set_int(order, key, count);
	return 0;
}

/* A quoted 'False' would count as true. */
static int
check_switches(struct arena *ar, const struct value *low, struct err *e)
{
	for (const char *const *key = WORDS("test", "expect_minions", "queue", "concurrent");
	     *key != NULL; key++)
		if (value_given(dict_get(low, *key)) && dict_get(low, *key)->kind != VALUE_BOOL)
			return err_set(e, "%s must be True or False, not %s", *key,
			    value_repr(ar, dict_get(low, *key)));
	return 0;
}

/* Jinja and YAML make a number of an ID such as 101. */
static struct value *
host_names(struct arena *ar, struct value *given)
{
	const struct value *items = list_split(ar, given, ",");
	struct value *names = list_new(ar);

	for (size_t i = 0; i < items->len; i++)
		list_add(names, value_str(ar, value_show(ar, items->items[i])));
	return names;
}

static int
read_hosts(struct arena *ar, const struct value *low, struct value *order, struct err *e)
{
	struct value *tgt = dict_get(low, "tgt");
	const char *type =
	    dict_text(low, dict_text(low, "tgt_type") != NULL ? "tgt_type" : "expr_form");
	const struct value *expects = dict_get(low, "expect_minions");

	if (!value_given(tgt) || tgt->kind == VALUE_DICT)
		return err_set(e, "tgt must select hosts, and is %s", value_repr(ar, tgt));
	type = type != NULL ? type : "glob";
	if (strcmp(type, "list") == 0)
		tgt = host_names(ar, tgt);
	else if (!value_is_container(tgt))
		tgt = value_str(ar, value_show(ar, tgt));
	else if (!str_starts(str_of(type), "compound"))
		return err_set(e, "tgt is a list, which needs tgt_type: list");
	dict_set(order, "tgt", tgt);
	dict_set_text(order, "tgt_type", type);
	if (value_truthy(dict_get(low, "batch")))
		dict_set(order, "batch",
		    value_str(ar, value_join(ar, list_of(ar, dict_get(low, "batch")), ",")));
	dict_set(order, "fail_minions", host_names(ar, dict_get(low, "fail_minions")));
	dict_set_bool(order, "excuses_unreachable", value_given(expects) && !value_truthy(expects));
	if (check_switches(ar, low, e) < 0 || read_count(order, ar, low, "subset", 1, e) < 0)
		return -1;
	return read_count(order, ar, low, "allow_fail", 0, e);
}

static int
read_state(struct arena *ar, struct value *low, struct step *step, struct err *e)
{
	struct low_call *call = &step->call;
	struct value *sls = list_split(ar, dict_get(low, "sls"), ",");

	if (value_truthy(dict_get(low, "highstate"))) {
		call->function = "state.highstate";
	} else if (value_truthy(dict_get(low, "top"))) {
		call->function = "state.top";
		list_add(call->positional, dict_get(low, "top"));
	} else if (sls->len > 0) {
		call->function = "state.sls";
		list_add(call->positional, sls);
	} else {
		return err_set(e, "No highstate or sls specified, no execution made");
	}
	copy_given(call->keywords, low,
	    WORDS("pillar", "saltenv", "pillarenv", "exclude", "queue", "concurrent"));
	/* A step's test=False does not open the gate of a dry run. */
	if (step->test || value_given(dict_get(low, "test")))
		dict_set_bool(call->keywords, "test", step->test);
	return read_hosts(ar, low, step->order, e);
}

/* As on a minion, an item KEY=VALUE is a keyword, and any other item stays what it is. */
static void
add_argument(struct arena *ar, struct low_call *call, struct value *item)
{
	struct value *positional;
	struct value *keywords;

	if (item->kind == VALUE_STR && args_keyword_length(item->str.ptr) > 0) {
		args_from_words(ar, WORDS(item->str.ptr), &positional, &keywords);
		dict_extend(call->keywords, keywords);
	} else if (value_truthy(dict_get(item, "__kwarg__"))) {
		dict_extend(call->keywords, item);
		dict_take(call->keywords, "__kwarg__");
	} else {
		list_add(call->positional, item);
	}
}

static struct value *
arguments_of(struct arena *ar, struct value *arg)
{
	struct value *words = list_new(ar);
	struct str word;

	if (!value_is(arg, VALUE_STR))
		return list_of(ar, arg);
	for (struct str rest = arg->str; str_next_word(&rest, &word);)
		list_add(words, value_str(ar, word));
	return words;
}

/* What a slot gives may come from a host, which must not choose keywords such as `runas`. */
static bool
is_from_slot(const struct value *declared, size_t index)
{
	return slot_is(declared) ||
	    (value_is_sequence(declared) && index < declared->len &&
		slot_is(declared->items[index]));
}

static void
read_call(struct arena *ar, const struct value *low, struct step *step)
{
	const struct value *items = arguments_of(ar, dict_get(low, "arg"));
	struct low_call *call = &step->call;

	call->function = value_show_text(ar, dict_get(low, "name"));
	for (size_t i = 0; i < items->len; i++)
		if (is_from_slot(dict_get(step->declared, "arg"), i))
			list_add(call->positional, items->items[i]);
		else
			add_argument(ar, call, items->items[i]);
	if (value_is(dict_get(low, "kwarg"), VALUE_DICT))
		dict_extend(call->keywords, dict_get(low, "kwarg"));
}

static int
read_function(struct arena *ar, struct value *low, struct step *step, struct err *e)
{
	read_call(ar, low, step);
	dict_set_bool(step->order, "false_fails", true);
	return read_hosts(ar, low, step->order, e);
}

static int
read_runner(struct arena *ar, struct value *low, struct step *step, struct err *e)
{
	struct value *others = low_keywords(ar, signature_of_low(ar, low), low);

	read_call(ar, low, step);
	for (const char *const *key = WORDS("name", "arg", "kwarg"); *key != NULL; key++)
		dict_take(others, *key);
	dict_extend(step->call.keywords, others);
	return runner_order(ar, &step->call, low_env(ar, low), step->test, &step->order, e);
}

static int
read_wait(struct arena *ar, struct value *low, struct step *step, struct err *e)
{
	const char *tag = value_show_text(ar, dict_get(low, "name"));
	const struct value *key = dict_get(low, "event_id");
	struct value *seconds = value_given(dict_get(low, "timeout")) ?
	    yaml_scalar(ar, value_show(ar, dict_get(low, "timeout"))) :
	    value_int(ar, BOOT_SECONDS);

	if (!str_glob(BOOT_EVENT, tag) || (value_given(key) && !value_is_text(key, "id")))
		return err_set(e,
		    "thinctl has no event bus, so it can wait only for the id in "
		    "the event " BOOT_EVENT);
	if (!value_is_number(seconds) || value_as_float(seconds) <= 0)
		return err_set(e, "timeout must be a number of seconds above 0");
	step->call.function = "system.wait_for_boot";
	dict_set(step->call.keywords, "timeout", seconds);
	dict_set(step->order, "tgt", host_names(ar, dict_get(low, "id_list")));
	dict_set_text(step->order, "tgt_type", "list");
	return 0;
}

static const struct {
	const char *name;
	int (*read)(struct arena *, struct value *low, struct step *, struct err *);
} kinds[] = {
	[STEP_STATE] = { "state", read_state },
	[STEP_FUNCTION] = { "function", read_function },
	[STEP_RUNNER] = { "runner", read_runner },
	[STEP_WAIT] = { "wait_for_event", read_wait },
};

int
step_read(struct arena *ar, struct value *low, const struct value *declared, bool test,
    struct step *step, struct err *e)
{
	size_t kind = 0;

	while (kind < COUNT_OF(kinds) && !value_is_text(dict_get(low, "fun"), kinds[kind].name))
		kind++;
	if (kind == COUNT_OF(kinds) || !value_is_text(dict_get(low, "state"), STEP_MODULE))
		return err_set(e, "%s is not a step", low_function(ar, low));
	*step = (struct step){ (enum step_kind)kind, test || value_truthy(dict_get(low, "test")),
		{ NULL, list_new(ar), dict_new(ar) }, dict_new(ar), declared };
	if (kinds[kind].read(ar, low, step, e) < 0)
		return -1;
	if (step->order == NULL)
		return 0;
	dict_set(step->order, "name", dict_get(low, "__id__"));
	dict_set_bool(step->order, "test", step->test);
	dict_set_bool(step->order, "hidden", low_hides_result(low));
	if (step->kind != STEP_RUNNER) {
		dict_set_text(step->order, "function", step->call.function);
		dict_set(step->order, "args", step->call.positional);
		dict_set(step->order, "kwargs", step->call.keywords);
	}
	return 0;
}

bool
step_may_be_empty(const struct step *step)
{
	return step->kind == STEP_RUNNER ||
	    (step->kind == STEP_STATE &&
		value_truthy(dict_get(step->order, "excuses_unreachable")));
}
