#include "base/buf.h"
#include "base/str.h"
#include "base/utf8.h"
#include "cli/output.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"

#define STEP 4

static void add_value(struct buf *, const struct value *, size_t indent, const char *prefix);

static void
add_line(struct buf *out, size_t indent, const char *prefix, struct str text, const char *suffix)
{
	buf_printf(out, "%*s%s", (int)indent, "", prefix);
	utf8_add_for_terminal(out, text);
	buf_printf(out, "%s\n", suffix);
}

static void
add_text(struct buf *out, struct str text, size_t indent, const char *prefix)
{
	struct str line;

	for (; str_next_line(&text, &line); prefix = *prefix != '\0' ? "  " : "")
		add_line(
		    out, indent, prefix, str_slice(line, 0, line.len - str_ends(line, "\r")), "");
}

static void
add_list(struct buf *out, const struct value *list, size_t indent)
{
	for (size_t i = 0; i < list->len; i++) {
		const struct value *item = list->items[i];
		bool nested = value_is_container(item);

		if (nested)
			add_line(out, indent, "", STR("|_"), "");
		add_value(
		    out, item, nested ? indent + 2 : indent, item->kind == VALUE_DICT ? "" : "- ");
	}
}

static void
add_dict(struct buf *out, const struct value *dict, size_t indent)
{
	const struct value *keys = dict->flavor == FLAVOR_ORDERED ?
	    dict_keys(out->arena, dict) :
	    value_sorted_keys(out->arena, dict);

	if (indent > 0)
		add_line(out, indent, "", STR("----------"), "");
	for (size_t i = 0; i < keys->len; i++) {
		const struct value *item = dict_find(dict, keys->items[i]);

		add_line(out, indent, "", value_show(out->arena, keys->items[i]), ":");
		if (item != NULL)
			add_value(out, item, indent + STEP, "");
	}
}

static void
add_value(struct buf *out, const struct value *v, size_t indent, const char *prefix)
{
	if (v->kind == VALUE_DICT)
		add_dict(out, v, indent);
	else if (value_is_container(v))
		add_list(out, v, indent);
	else
		add_text(out, v->kind == VALUE_BYTES ? v->str : value_show(out->arena, v), indent,
		    prefix);
}

void
output_nested(struct buf *out, const struct value *v, size_t indent)
{
	add_value(out, v, indent, "");
}

void
output_nested_host(struct buf *out, const char *id, struct value *result)
{
	add_line(out, 0, "", str_of(id), ":");
	output_nested(out, result, STEP);
}
