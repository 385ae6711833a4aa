#include "base/encode.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"
#include "states/command/stateful.h"
#include "states/lib/command.h"
#include "thin/agent.h"

static struct value *
read_pairs(struct task *t, struct str line)
{
	const char **words = shell_split(t->arena, line, t->err);
	struct value *pairs = dict_new(t->arena);
	struct str name;
	struct str value;

	for (; words != NULL && *words != NULL; words++) {
		if (!str_cut(str_of(*words), "=", &name, &value))
			return NULL;
		dict_put(pairs, value_str(t->arena, name), value_str(t->arena, value));
	}
	return words != NULL ? pairs : NULL;
}

/* Sets `*before` to the output that is not part of the report. */
static struct value *
read_report(struct task *t, struct str output, struct str *before)
{
	struct value *report = json_parse(t->arena, output, NULL, t->err);
	size_t newline = str_find_last(output, STR("\n"));

	*before = STR("");
	if (report != NULL)
		return report;
	if (newline == STR_NOT_FOUND)
		return read_pairs(t, output);
	*before = str_slice(output, 0, newline);
	return read_pairs(t, str_from(output, newline + 1));
}

int
stateful_read(struct task *t, const struct command_result *result, struct stateful_report *report)
{
	struct str output = str_trim_right(result->out);
	struct str before;

	*report = (struct stateful_report){ dict_new(t->arena), "" };
	if (output.len == 0) {
		report->comment = str_dup(t->arena, result->err);
		return 0;
	}
	struct value *said = read_report(t, output, &before);
	if (!value_is(said, VALUE_DICT))
		return err_set(t->err,
		    "the output of a stateful command must be a JSON object, or end with a line of "
		    "name=value pairs");

	const struct value *changed = dict_get(said, "changed");
	const struct value *comment = dict_take(said, "comment");
	const char *word =
	    changed != NULL ? str_ascii_lower(t->arena, value_show(t->arena, changed)) : "no";

	if (comment != NULL)
		report->comment = value_show_text(t->arena, comment);
	if (str_among(word, "no false 0"))
		return 0;
	if (!str_among(word, "yes true 1"))
		return err_set(t->err,
		    "a stateful command must say changed=yes or changed=no, not changed=%s", word);
	report->changes = command_result_value(t->arena, result);
	dict_extend(report->changes, said);
	dict_set(report->changes, "stdout", value_str(t->arena, before));
	return 0;
}
