#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/low.h"
#include "data/value.h"
#include "wire/result.h"

#define AT(member) offsetof(struct state_result, member)
/* All entries share their keys. */
#define KEY(name) \
	&(struct value) \
	{ \
		.kind = VALUE_STR, .str = { name, sizeof(name) - 1 } \
	}

/* In the order of Salt's entries. Those that are not in a report come from the state's low data. */
static const struct member {
	size_t offset;
	struct value *in_entry;
	const char *in_report;
} members[] = {
	{ AT(name), KEY("name"), NULL },
	{ AT(changes), KEY("changes"), "changes" },
	{ AT(result), KEY("result"), "result" },
	{ AT(comment), KEY("comment"), "comment" },
	{ AT(warnings), KEY("warnings"), "warnings" },
	{ AT(ran), KEY("__state_ran__"), "ran" },
	{ AT(sls), KEY("__sls__"), NULL },
	{ AT(number), KEY("__run_num__"), "number" },
	{ AT(start_time), KEY("start_time"), "start_time" },
	{ AT(duration), KEY("duration"), "duration" },
	{ AT(id), KEY("__id__"), NULL },
	{ AT(rolled_back), KEY("__rolled_back__"), NULL },
	{ AT(hosts), KEY(RESULT_HOSTS), NULL },
	{ AT(earlier), KEY(RESULT_EARLIER), NULL },
};

static struct value **
member_of(struct state_result *r, const struct member *m)
{
	return (struct value **)((char *)r + m->offset);
}

int
result_from_report(struct arena *ar, const struct value *low, const struct value *report,
    struct state_result *r, struct err *e)
{
	bool is_listener = value_truthy(dict_get(report, "listener"));

	for (const struct member *m = members; m < members + COUNT_OF(members); m++) {
		struct value *v = m->in_report != NULL ? dict_get(report, m->in_report) : NULL;

		*member_of(r, m) = v != NULL ? value_copy(ar, v) : NULL;
	}
	if (r->result == NULL || r->result->kind > VALUE_BOOL || !value_is(r->comment, VALUE_STR) ||
	    !value_is(r->changes, VALUE_DICT) || dict_int(report, "number", -1) < 0)
		return err_set(e, "the agent sent a malformed result");
	r->id = value_text(ar, low_result_id(ar, low, is_listener));
	r->name = low_shown_name(ar, low, (size_t)dict_int(report, "state", 0));
	r->sls = dict_get(low, "__sls__");
	r->key = low_result_key(ar, low, (size_t)dict_int(report, "state", 0), is_listener);
	return 0;
}

struct state_result
result_from_entry(const char *key, const struct value *entry)
{
	struct state_result r = { .key = key };

	for (const struct member *m = members; m < members + COUNT_OF(members); m++)
		*member_of(&r, m) = dict_find(entry, m->in_entry);
	return r;
}

struct value *
result_to_entry(struct arena *ar, const struct state_result *result)
{
	struct value *entry = dict_new(ar);
	struct state_result r = *result;

	for (const struct member *m = members; m < members + COUNT_OF(members); m++)
		if (*member_of(&r, m) != NULL)
			dict_put(entry, m->in_entry, *member_of(&r, m));
	return entry;
}

struct value *
result_encode_output(struct arena *ar, const struct command_output *output)
{
	struct value *message = dict_new(ar);

	dict_set(message, "output", value_bytes(ar, output->text));
	dict_set_int(message, "pid", output->pid);
	dict_set_bool(message, "stderr", output->is_stderr);
	return message;
}

struct command_output
result_decode_output(const struct value *message)
{
	const struct value *text = dict_get(message, "output");

	return (struct command_output){ value_is(text, VALUE_BYTES) ? text->str : (struct str){ 0 },
		dict_int(message, "pid", 0), value_truthy(dict_get(message, "stderr")) };
}

bool
result_has_failed(const struct state_result *r)
{
	return value_given(r->result) && !value_truthy(r->result);
}

bool
result_is_pending(const struct state_result *r)
{
	return !value_given(r->result);
}

bool
result_has_changed(const struct state_result *r)
{
	return result_is_pending(r) || (value_truthy(r->changes) && r->earlier == NULL);
}

bool
result_is_clean(const struct state_result *r)
{
	return !result_has_failed(r) && !result_has_changed(r);
}

struct value *
result_nested(const struct value *changes)
{
	const struct value *returned = dict_get(changes, "return");
	const struct value *data = dict_get(returned, "data");

	return value_is_text(dict_get(returned, "outputter"), "highstate") &&
		value_is(data, VALUE_DICT) && data->len == 1 ?
	    data->items[0] :
	    NULL;
}

bool
result_says_failure(const struct value *returned)
{
	return value_equal(dict_get(returned, "result"), value_bool(false)) ||
	    value_equal(dict_get(returned, "success"), value_bool(false));
}
