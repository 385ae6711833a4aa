/* The nested outputter: any value as an indented tree. */

#include "base/buf.h"
#include "base/str.h"
#include "cli/output/output.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"

#define STEP 4

struct printer {
	struct buf *out;
	const struct output_style *style;
	size_t lines; /* the limit for a text, which only a command's output has */
};

static void add_value(
    const struct printer *, const struct value *, size_t indent, const char *prefix);

static void
add_line(const struct printer *p, enum colour colour, size_t indent, const char *prefix,
    struct str text, const char *suffix)
{
	buf_printf(p->out, "%*s%s", (int)indent, "", prefix);
	output_paint(p->out, p->style, colour, text);
	buf_printf(p->out, "%s\n", suffix);
}

static void
add_scalar(const struct printer *p, const struct value *v, size_t indent, const char *prefix)
{
	struct str text = v->kind == VALUE_BYTES ? v->str : value_show(p->out->arena, v);
	enum colour colour =
	    v->kind == VALUE_STR || v->kind == VALUE_BYTES ? COLOUR_GREEN : COLOUR_YELLOW;
	struct str line;
	size_t count = 0;

	for (struct str rest = text; p->lines > 0 && str_next_line(&rest, &line);)
		count++;
	for (size_t i = 0; str_next_line(&text, &line); i++) {
		if (output_keeps_line(i, count, p->lines))
			add_line(p, colour, indent, prefix,
			    str_slice(line, 0, line.len - str_ends(line, "\r")), "");
		else if (i == p->lines / 2)
			add_line(p, COLOUR_FAINT, indent, prefix,
			    output_gap(p->out->arena, count - p->lines), "");
		prefix = *prefix != '\0' ? "  " : "";
	}
}

static void
add_list(const struct printer *p, const struct value *list, size_t indent)
{
	for (size_t i = 0; i < list->len; i++) {
		const struct value *item = list->items[i];
		bool nested = value_is_container(item);

		if (nested)
			add_line(p, COLOUR_GREEN, indent, "", STR("|_"), "");
		add_value(
		    p, item, nested ? indent + 2 : indent, item->kind == VALUE_DICT ? "" : "- ");
	}
}

static void
add_dict(const struct printer *p, const struct value *dict, size_t indent)
{
	struct arena *ar = p->out->arena;
	const struct value *keys =
	    dict->flavor == FLAVOR_ORDERED ? dict_keys(ar, dict) : value_sorted_keys(ar, dict);

	if (indent > 0)
		add_line(p, COLOUR_CYAN, indent, "", STR("----------"), "");
	for (size_t i = 0; i < keys->len; i++) {
		const struct value *item = dict_find(dict, keys->items[i]);
		struct printer inner = *p;

		if (value_is_text(keys->items[i], "stdout") ||
		    value_is_text(keys->items[i], "stderr"))
			inner.lines = p->style->lines;
		add_line(p, COLOUR_CYAN, indent, "", value_show(ar, keys->items[i]), ":");
		if (item != NULL)
			add_value(&inner, item, indent + STEP, "");
	}
}

static void
add_value(const struct printer *p, const struct value *v, size_t indent, const char *prefix)
{
	if (v->kind == VALUE_DICT)
		add_dict(p, v, indent);
	else if (value_is_container(v))
		add_list(p, v, indent);
	else
		add_scalar(p, v, indent, prefix);
}

void
output_nested(
    struct buf *out, const struct output_style *style, const struct value *v, size_t indent)
{
	add_value(&(struct printer){ out, style, 0 }, v, indent, "");
}

void
output_nested_host(
    struct buf *out, const struct output_style *style, const char *id, struct value *result)
{
	size_t margin = style->indent > 0 ? (size_t)style->indent : 0;
	struct printer p = { out, style,
		str_starts(str_of(style->function), "cmd.") ? style->lines : 0 };

	add_line(&p, COLOUR_CYAN, margin, "", str_of(id), ":");
	add_value(&p, result, margin + STEP, "");
}
