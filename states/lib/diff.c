#include "base/arena.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/diff.h"

const struct arg_spec diff_filter_spec[] = {
	ARG(struct diff_filter, ignore_ordering, ARG_BOOL,
	    "another order of lines sets off no other state"),
	ARG(struct diff_filter, ignore_whitespace, ARG_BOOL,
	    "nor do empty lines, and blanks around a line"),
	ARG(struct diff_filter, ignore_comment_characters, ARG_LIST,
	    "nor does what follows one of these texts in a line"),
	{ 0 },
};

bool
diff_filter_is_set(const struct diff_filter *filter)
{
	const struct value *marks = filter->ignore_comment_characters;

	return filter->ignore_ordering || filter->ignore_whitespace ||
	    (marks->len > 0 && value_truthy(marks->items[0]));
}

/* Adds `step` to the count of each line, as far as the filter leaves something of it. */
static void
count_lines(struct arena *ar, const struct diff_filter *filter, struct str text, int step,
    struct value *counts)
{
	const struct value *marks = filter->ignore_comment_characters;
	struct str line;

	while (str_next_field(&text, "\n", &line)) {
		size_t whole = line.len;

		for (size_t i = 0; i < marks->len; i++)
			if (value_truthy(marks->items[i]))
				line = str_slice(
				    line, 0, str_find(line, value_show(ar, marks->items[i])));
		if (filter->ignore_whitespace)
			line = str_trim(line);
		if (line.len == 0 && (filter->ignore_whitespace || whole > 0))
			continue;
		const char *key = str_dup(ar, line);

		dict_set_int(counts, key, dict_int(counts, key, 0) + step);
	}
}

bool
diff_matters(struct arena *ar, const struct diff_filter *filter, struct str old, struct str new)
{
	struct value *counts = dict_new(ar);

	if (str_has_nul(old) || str_has_nul(new))
		return !str_equal(old, new);
	count_lines(ar, filter, old, -1, counts);
	count_lines(ar, filter, new, 1, counts);
	for (size_t i = 0; i < counts->len; i++)
		if (counts->items[i]->integer != 0)
			return true;
	return false;
}
