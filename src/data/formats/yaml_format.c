/* The yaml serializer, and how a YAML text is edited in place. */

#include <limits.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/line.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/formats/format.h"
#include "data/formats/rewrite.h"
#include "data/formats/yaml_nodes.h"
#include "data/value.h"
#include "data/yaml.h"

#define INDENT_MAX 1000

struct yaml_options {
	struct value *default_flow_style;
	const char *default_style;
	int64_t indent;
	double width;
	bool allow_unicode;
	bool sort_keys;
	bool explicit_start;
	bool explicit_end;
};

static const struct arg_spec yaml_spec[] = {
	ARG(struct yaml_options, default_flow_style, ARG_ANY, "brackets always, or never"),
	ARG(struct yaml_options, default_style, ARG_TEXT, "the quote for every scalar",
	    .fallback = "''"),
	ARG(struct yaml_options, indent, ARG_INT, "spaces for each level"),
	ARG(struct yaml_options, width, ARG_NUMBER, "of a line"),
	ARG(struct yaml_options, allow_unicode, ARG_BOOL, "do not escape what is not ASCII"),
	ARG(struct yaml_options, sort_keys, ARG_BOOL, "sort dicts", .fallback = "True"),
	ARG(struct yaml_options, explicit_start, ARG_BOOL, "begin with ---"),
	ARG(struct yaml_options, explicit_end, ARG_BOOL, "end with ..."),
	{ 0 },
};

/* This serializer sorts even the dicts that the `yaml` filter leaves in order. */
static void
forget_order(struct value *v)
{
	if (!value_is_container(v) || !value_descend(v))
		return;
	v->flavor = FLAVOR_PLAIN;
	for (size_t i = 0; i < v->len; i++)
		forget_order(v->items[i]);
	value_ascend();
}

static struct yaml_format
format_of(const struct yaml_options *o)
{
	struct yaml_format format = {
		.indent = o->indent > 0 && o->indent < INDENT_MAX ? (int)o->indent : 0,
		.width = o->width >= 0 && o->width < INT_MAX ? (int)o->width : -1,
		.quote = *o->default_style,
		.ascii = !o->allow_unicode,
		.keep_order = !o->sort_keys,
		.explicit_start = o->explicit_start,
		.explicit_end = o->explicit_end,
	};

	if (value_given(o->default_flow_style))
		format.layout =
		    value_truthy(o->default_flow_style) ? YAML_LAYOUT_FLOW : YAML_LAYOUT_BLOCK;
	return format;
}

/* Writes a document without its last newline. */
static int
dump(struct buf *out, struct value *data, struct yaml_format format, struct err *e)
{
	data = value_copy(out->arena, data);
	forget_order(data);
	if (yaml_dump(out, data, format, e) < 0)
		return -1;
	if (str_ends(buf_str(out), "\n...\n"))
		buf_truncate(out, out->len - strlen("\n...\n"));
	else if (str_ends(buf_str(out), "\n"))
		buf_truncate(out, out->len - 1);
	return 0;
}

static int
write_yaml(struct buf *out, struct value *data, const void *options, struct err *e)
{
	return dump(out, data, format_of(options), e);
}

static struct value *
read_yaml(struct arena *ar, struct str text, UNUSED const void *options, struct err *e)
{
	return yaml_load(ar, text, NULL, e);
}

/* Writes data that becomes part of a larger document. */
static int
dump_part(struct rewrite *r, struct value *data, bool in_brackets, struct str *text)
{
	struct yaml_format format = format_of(r->options);
	struct buf out = buf_new(r->arena);

	format.layout = in_brackets ? YAML_LAYOUT_FLOW : YAML_LAYOUT_BLOCK;
	format.width = -1;
	format.explicit_start = format.explicit_end = false;
	if (dump(&out, data, format, r->err) < 0)
		return -1;
	*text = buf_str(&out);
	return 0;
}

/* A dict of one member or, without a key, a list of one. */
static struct value *
container_of_one(struct arena *ar, struct value *key, struct value *item)
{
	struct value *container = container_new(ar, key != NULL ? VALUE_DICT : VALUE_LIST);

	if (key != NULL)
		dict_put(container, key, item);
	else
		list_add(container, item);
	return container;
}

/*
 * Writes [value] and strips the brackets, so that libyaml decides what needs quotes in flow style.
 */
static int
write_inline(
    struct rewrite *r, struct buf *out, struct value *v, UNUSED bool is_key, UNUSED bool on_lines)
{
	struct str list;

	if (dump_part(r, container_of_one(r->arena, NULL, v), true, &list) < 0)
		return -1;
	buf_add(out, str_slice(list, 1, list.len - 1));
	return 0;
}

/* Spaces up to the column of a member's key or dash. */
static struct str
indent_of(const struct rewrite *r, const struct node *member)
{
	struct buf indent = buf_new(r->arena);

	buf_repeat(&indent, STR(" "), member->key_start - rewrite_line_start(r, member->key_start));
	return buf_str(&indent);
}

/* Replaces the value of a key. A comment at the end of the key's line stays. */
static int
replace_value(struct rewrite *r, const struct node *member, struct value *wanted)
{
	size_t colon = MIN_OF(str_find(str_from(r->text, member->key_end), STR(":")), r->text.len);
	size_t start = MIN_OF(member->key_end + colon + 1, member->start);
	size_t below = rewrite_next_line(r, start);
	bool starts_below = member->start >= below && member->start < member->end;
	struct str text;
	struct str key;

	if (dump_part(
		r, container_of_one(r->arena, value_text(r->arena, "k"), wanted), false, &text) < 0)
		return -1;
	str_cut(text, ":", &key, &text);
	bool is_block = str_skip(&text, "\n");

	if (!is_block && !starts_below && member->start > start && str_skip(&text, " "))
		start = member->start;
	rewrite_replace(r, start, starts_below ? start : member->end,
	    is_block ? STR("") : rewrite_indented(r, text, indent_of(r, member)));
	if (starts_below)
		rewrite_replace(r, below, rewrite_next_line(r, member->end), STR(""));
	if (is_block)
		rewrite_add_below(
		    r, starts_below ? start : member->end, text, indent_of(r, member));
	return 0;
}

static void
remove_member(struct rewrite *r, const struct node *block, size_t number)
{
	const struct node *member = block->members[number];
	size_t line = rewrite_line_start(r, member->key_start);

	/* The first key of a dict in a list shares its line with the dash. */
	if (str_trim(str_slice(r->text, line, member->key_start)).len > 0 &&
	    number + 1 < block->len)
		rewrite_replace(
		    r, member->key_start, block->members[number + 1]->key_start, STR(""));
	else
		rewrite_replace(r, line, rewrite_next_line(r, member->end), STR(""));
}

/* Whether a comment stands directly above a member, and so is probably about it. */
static bool
follows_comment(const struct rewrite *r, const struct node *member)
{
	size_t line = rewrite_line_start(r, member->key_start);

	return line > 0 &&
	    str_starts(str_trim(str_slice(r->text, rewrite_line_start(r, line - 1), line)), "#");
}

/* A "|" or ">" block that ends the text without a newline would gain one from a line below it. */
static bool
ends_in_open_block(const struct rewrite *r, const struct node *node)
{
	while (node->len > 0)
		node = node->members[node->len - 1];
	struct str header = str_slice(r->text, node->start, node->start + 2);

	return str_only(str_slice(header, 0, 1), "|>") && !str_ends(header, "-") &&
	    str_find(str_from(r->text, node->end), STR("\n")) == STR_NOT_FOUND;
}

static int
add_member(struct rewrite *r, const struct node *block, const struct node_changes *c, size_t number)
{
	struct value *key = block->kind == NODE_DICT ? c->added->keys[number] : NULL;
	const struct node *first = block->members[0];
	size_t position = node_position(block, c, key);
	struct str indent = indent_of(r, first);
	struct str text;

	if (dump_part(r, container_of_one(r->arena, key, c->added->items[number]), false, &text) <
	    0)
		return -1;
	if (position == 0 && follows_comment(r, first))
		position = block->len;
	if (key != NULL && position == block->len && ends_in_open_block(r, block))
		position--;
	if (position > 0)
		rewrite_add_below(r, block->members[position - 1]->end, text, indent);
	else
		rewrite_replace(r, first->key_start, first->key_start,
		    str_of(str_printf(r->arena, "%.*s%s%.*s",
			STR_ARG(rewrite_indented(r, text, indent)), r->newline, STR_ARG(indent))));
	return 0;
}

/* Edits a list or dict that is set out by indentation. */
static int
edit_block(struct rewrite *r, const struct node *block, const struct node_changes *c)
{
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < block->len; i++) {
		const struct node *member = block->members[i];
		struct node_changes inner;

		if (c->old[i] == NULL || rewrite_same(c->old[i], c->wanted[i]))
			continue;
		if (c->wanted[i] == NULL)
			remove_member(r, block, i);
		else if (member->has_brackets && member->len > 0)
			rc = node_edit_inline(r, member, c->old[i], c->wanted[i], false);
		else if (node_compare(r, member, c->old[i], c->wanted[i], &inner))
			rc = edit_block(r, member, &inner);
		else
			rc = replace_value(r, member, c->wanted[i]);
	}
	for (size_t i = 0; rc == 0 && i < c->added->len; i++)
		rc = add_member(r, block, c, i);
	return rc;
}

static int
edit_yaml(struct rewrite *r, const struct value *old, struct value *wanted)
{
	const struct node *root = yaml_nodes(r->arena, r->text);
	struct node_changes changes;
	struct str text;

	r->write_inline = write_inline;
	r->key_separator = ": ";
	r->sorts_keys = !format_of(r->options).keep_order;
	if (root->has_brackets && root->len > 0)
		return node_edit_inline(r, root, old, wanted, false);
	if (node_compare(r, root, old, wanted, &changes))
		return edit_block(r, root, &changes);
	if (dump_part(r, wanted, false, &text) < 0)
		return -1;
	if (root->start == root->end)
		rewrite_add_at_end(r, text);
	else
		rewrite_replace(r, root->start, root->end, rewrite_indented(r, text, STR("")));
	return 0;
}

const struct format format_yaml = { .options =
					SIGNATURE("yaml", NULL, yaml_spec, struct yaml_options),
	.write = write_yaml,
	.read = read_yaml,
	.edit = edit_yaml };
