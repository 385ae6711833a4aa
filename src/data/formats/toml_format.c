/* The toml serializer, and how a TOML text is edited in place. */

#include "base/buf.h"
#include "base/err.h"
#include "base/line.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/formats/format.h"
#include "data/formats/rewrite.h"
#include "data/formats/toml.h"
#include "data/value.h"

struct editor {
	struct rewrite *rewrite;
	struct toml_document doc;
	struct value *pairs; /* the number of each key's statement, by its dotted path */
	struct value *anchors; /* the number of each table's last statement; new keys follow it */
	struct buf tables; /* new tables, for the end of the file */
};

static int
write_toml(struct buf *out, struct value *data, UNUSED const void *options, struct err *e)
{
	if (data->kind != VALUE_DICT)
		return err_set(e, "toml needs a dict, not a %s", value_type_name(data));
	toml_add_tables(out, "", data);
	return 0;
}

static struct value *
read_toml(struct arena *ar, struct str text, UNUSED const void *options, struct err *e)
{
	struct toml_document doc;

	return toml_parse(ar, text, &doc, e) < 0 ? NULL : doc.data;
}

static int
write_inline(struct rewrite *r, struct buf *out, struct value *v, bool is_key, UNUSED bool on_lines)
{
	if (is_key)
		buf_add_text(out, toml_dotted(r->arena, "", v));
	else
		toml_add_value(out, v);
	return 0;
}

/* Keys `first` to before `end` of a path, with dots between them. */
static const char *
join_keys(struct arena *ar, const struct value *path, size_t first, size_t end)
{
	const char *joined = "";

	for (size_t i = first; i < end; i++)
		joined = toml_dotted(ar, joined, path->items[i]);
	return joined;
}

/* "a.b.c = 1" under the heading [a] is a statement of the tables a and a.b. */
static void
index_statements(struct editor *ed)
{
	struct arena *ar = ed->rewrite->arena;

	for (size_t i = 0; i < ed->doc.len; i++) {
		const struct toml_statement *s = &ed->doc.statements[i];
		const char *path = join_keys(ar, s->path, 0, s->heading_len);

		dict_set_int(ed->anchors, path, (int64_t)i);
		for (size_t j = s->heading_len; j < s->path->len; j++) {
			path = toml_dotted(ar, path, s->path->items[j]);
			dict_set_int(
			    j + 1 < s->path->len ? ed->anchors : ed->pairs, path, (int64_t)i);
		}
	}
}

static const struct toml_statement *
find_statement(const struct editor *ed, const struct value *index, const char *path)
{
	int64_t number = dict_int(index, path, -1);

	return number >= 0 ? &ed->doc.statements[number] : NULL;
}

/* Removes the statements of a table, or of an array of tables, that is replaced whole. */
static void
remove_statements(struct editor *ed, const char *path, size_t depth)
{
	struct rewrite *r = ed->rewrite;

	for (const struct toml_statement *s = ed->doc.statements;
	     s < ed->doc.statements + ed->doc.len; s++)
		if (s->path->len >= depth &&
		    str_is(str_of(join_keys(r->arena, s->path, 0, depth)), path))
			rewrite_replace(r, rewrite_line_start(r, s->start),
			    rewrite_next_line(r, s->end), STR(""));
}

static void
add_table(struct editor *ed, const char *path, struct value *table)
{
	struct buf text = buf_new(ed->rewrite->arena);

	toml_add_tables(&text, path, table);
	buf_printf(&ed->tables, "\n%.*s\n", STR_ARG(str_trim(buf_str(&text))));
}

static void
add_pairs(struct editor *ed, const char *path, size_t depth, struct value *pairs)
{
	struct rewrite *r = ed->rewrite;
	const struct toml_statement *last = find_statement(ed, ed->anchors, path);
	const char *prefix =
	    last != NULL ? join_keys(r->arena, last->path, last->heading_len, depth) : "";
	struct buf lines = buf_new(r->arena);

	/* The table has no heading yet: the table a may only be implied by [a.b]. */
	if (last == NULL && depth > 0) {
		add_table(ed, path, pairs);
		return;
	}
	for (size_t i = 0; i < pairs->len; i++) {
		buf_printf(&lines, "%s = ", toml_dotted(r->arena, prefix, pairs->keys[i]));
		toml_add_value(&lines, pairs->items[i]);
		buf_add_char(&lines, '\n');
	}
	if (last != NULL)
		rewrite_add_below(r, last->end, buf_str(&lines),
		    text_indent(str_from(r->text, rewrite_line_start(r, last->start))));
	else if (ed->doc.len > 0)
		rewrite_replace(r, 0, 0, rewrite_indented(r, buf_str(&lines), STR("")));
	else
		rewrite_add_at_end(r, buf_str(&lines));
}

static int
edit_table(struct editor *ed, const char *path, size_t depth, const struct value *old,
    const struct value *wanted)
{
	struct value *added = dict_new(ed->rewrite->arena);
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < wanted->len; i++) {
		const char *inner = toml_dotted(ed->rewrite->arena, path, wanted->keys[i]);
		const struct toml_statement *pair = find_statement(ed, ed->pairs, inner);
		const struct value *before = dict_find(old, wanted->keys[i]);
		struct value *after = wanted->items[i];

		if (rewrite_same(before, after))
			continue;
		if (pair != NULL) {
			rc = node_edit_inline(ed->rewrite, pair->value, before, after, false);
		} else if (value_is(before, VALUE_DICT) && after->kind == VALUE_DICT) {
			rc = edit_table(ed, inner, depth + 1, before, after);
		} else {
			if (before != NULL)
				remove_statements(ed, inner, depth + 1);
			if (toml_has_headings(after))
				add_table(ed, inner, after);
			else
				dict_put(added, wanted->keys[i], after);
		}
	}
	if (added->len > 0)
		add_pairs(ed, path, depth, added);
	return rc;
}

static int
edit_toml(struct rewrite *r, const struct value *old, struct value *wanted)
{
	struct editor ed = { .rewrite = r,
		.pairs = dict_new(r->arena),
		.anchors = dict_new(r->arena),
		.tables = buf_new(r->arena) };

	r->write_inline = write_inline;
	r->key_separator = " = ";
	if (toml_parse(r->arena, r->text, &ed.doc, r->err) < 0)
		return -1;
	index_statements(&ed);
	if (edit_table(&ed, "", 0, old, wanted) < 0)
		return -1;
	if (ed.tables.len > 0)
		rewrite_add_at_end(r, str_from(buf_str(&ed.tables), str_ends(r->text, "\n\n")));
	return 0;
}

const struct format format_toml = {
	.options = { .name = "toml" }, .write = write_toml, .read = read_toml, .edit = edit_toml
};
