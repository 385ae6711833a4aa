/* The json serializer, and how a JSON text is edited in place. */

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
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"

#define INDENT_MAX 1000
#define FILLER " \t\r\n,:"

struct json_options {
	struct value *indent;
	struct value *separators;
	bool sort_keys;
	bool ensure_ascii;
};

static const struct arg_spec json_spec[] = {
	ARG(struct json_options, indent, ARG_ANY, "a number of spaces, or text"),
	ARG(struct json_options, separators, ARG_LIST, "after an item and after a key"),
	ARG(struct json_options, sort_keys, ARG_BOOL, "sort dicts"),
	ARG(struct json_options, ensure_ascii, ARG_BOOL, "escape what is not ASCII"),
	{ 0 },
};

static int
write_json(struct buf *out, struct value *data, const void *options, struct err *e)
{
	const struct json_options *o = options;
	struct json_format format = { .sort_keys = o->sort_keys, .ascii = o->ensure_ascii };
	int64_t spaces;

	if (value_as_int(o->indent, &spaces))
		format.indent =
		    str_printf(out->arena, "%*s", (int)MAX_OF(MIN_OF(spaces, INDENT_MAX), 0), "");
	else if (value_given(o->indent))
		format.indent = value_show_text(out->arena, o->indent);
	if (o->separators->len == 2) {
		format.item_separator = value_show_text(out->arena, o->separators->items[0]);
		format.key_separator = value_show_text(out->arena, o->separators->items[1]);
	} else if (o->separators->len > 0) {
		return err_set(e, "separators must be a pair");
	}
	return json_write(out, data, format, e);
}

static struct value *
read_json(struct arena *ar, struct str text, UNUSED const void *options, struct err *e)
{
	return json_parse(ar, text, NULL, e);
}

static size_t
skip_filler(struct str text, size_t offset)
{
	return text.len - text_strip_left(str_from(text, offset), FILLER).len;
}

static struct node *scan_node(struct rewrite *, size_t start);

static struct node *
scan_pair(struct rewrite *r, size_t start)
{
	const struct node *key = scan_node(r, start);
	struct node *member = scan_node(r, skip_filler(r->text, key->end));

	member->key = json_parse(r->arena, str_slice(r->text, start, key->end), NULL, r->err);
	member->key_start = start;
	member->key_end = key->end;
	return member;
}

/* Finds the positions of the value at `start` and of its members. The text must be valid JSON. */
static struct node *
scan_node(struct rewrite *r, size_t start)
{
	struct node *node = node_new(r->arena, NODE_OTHER, start);
	const char *text = r->text.ptr;
	size_t at = start + 1;

	if (text[start] == '"') {
		while (text[at] != '"')
			at += text[at] == '\\' ? 2 : 1;
	} else if (text[start] == '{' || text[start] == '[') {
		node->kind = text[start] == '{' ? NODE_DICT : NODE_LIST;
		for (at = skip_filler(r->text, at); text[at] != '}' && text[at] != ']';) {
			struct node *member =
			    (node->kind == NODE_DICT ? scan_pair : scan_node)(r, at);

			node_add(r->arena, node, member);
			at = skip_filler(r->text, member->end);
		}
	} else {
		for (at = start; at + 1 < r->text.len && strchr(FILLER "]}", text[at + 1]) == NULL;)
			at++;
	}
	node->end = at + 1;
	return node;
}

/* New lines are indented in the steps that the file has, or else as the options say. */
static int
write_inline(struct rewrite *r, struct buf *out, struct value *v, UNUSED bool is_key, bool on_lines)
{
	struct json_options o = *(const struct json_options *)r->options;
	struct str step = text_indent(str_from(r->text, rewrite_next_line(r, 0)));

	if (!on_lines) {
		o.indent = NULL;
		o.separators = list_new(r->arena);
	} else if (step.len > 0) {
		o.indent = value_str(r->arena, step);
	}
	return write_json(out, v, &o, r->err);
}

static int
edit_json(struct rewrite *r, const struct value *old, struct value *wanted)
{
	size_t start = skip_filler(r->text, 0);
	struct buf text = buf_new(r->arena);

	r->write_inline = write_inline;
	r->key_separator = ": ";
	r->sorts_keys = ((const struct json_options *)r->options)->sort_keys;
	if (start < r->text.len)
		return node_edit_inline(r, scan_node(r, start), old, wanted, true);
	if (write_json(&text, wanted, r->options, r->err) < 0)
		return -1;
	rewrite_add_at_end(r, buf_str(&text));
	return 0;
}

const struct format format_json = { .options =
					SIGNATURE("json", NULL, json_spec, struct json_options),
	.write = write_json,
	.read = read_json,
	.edit = edit_json };
