#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/line.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/formats/rewrite.h"
#include "data/value.h"

struct splice {
	size_t start;
	size_t end;
	size_t number;
	struct str text;
};

struct rewrite
rewrite_start(struct arena *ar, struct str text, struct err *e)
{
	return (
	    struct rewrite){ .arena = ar, .err = e, .text = text, .newline = text_newline(text) };
}

void
rewrite_replace(struct rewrite *r, size_t start, size_t end, struct str text)
{
	r->splices = arena_reserve(r->arena, r->splices, r->len, &r->capacity, sizeof(*r->splices));
	r->splices[r->len] = (struct splice){ start, end, r->len, text };
	r->len++;
}

static int
compare_splices(const void *first, const void *second)
{
	const struct splice *a = first;
	const struct splice *b = second;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->end != b->end)
		return a->end < b->end ? -1 : 1;
	return a->number < b->number ? -1 : 1;
}

struct str
rewrite_result(struct rewrite *r)
{
	struct buf out = buf_new(r->arena);
	size_t done = 0;

	if (r->len > 0)
		qsort(r->splices, r->len, sizeof(*r->splices), compare_splices);
	for (size_t i = 0; i < r->len; i++) {
		buf_add(&out, str_slice(r->text, done, MAX_OF(done, r->splices[i].start)));
		buf_add(&out, r->splices[i].text);
		done = MAX_OF(done, r->splices[i].end);
	}
	buf_add(&out, str_from(r->text, done));
	return buf_str(&out);
}

bool
rewrite_same(const struct value *a, const struct value *b)
{
	if (value_is(a, VALUE_FLOAT) && value_is(b, VALUE_FLOAT) && isnan(a->real))
		return isnan(b->real);
	if (a == b || !value_is_container(a) || !value_is(b, a->kind) || a->len != b->len)
		return value_equal(a, b);
	for (size_t i = 0; i < a->len; i++)
		if (!rewrite_same(
			a->items[i], value_is_sequence(a) ? b->items[i] : dict_find(b, a->keys[i])))
			return false;
	return true;
}

size_t
rewrite_line_start(const struct rewrite *r, size_t offset)
{
	while (offset > 0 && r->text.ptr[offset - 1] != '\n')
		offset--;
	return offset;
}

size_t
rewrite_next_line(const struct rewrite *r, size_t offset)
{
	struct str rest = str_from(r->text, offset);
	struct str line;

	text_next_line(&rest, &line);
	return r->text.len - rest.len;
}

struct str
rewrite_indented(const struct rewrite *r, struct str lines, struct str indent)
{
	struct buf out = buf_new(r->arena);
	struct str line;

	while (text_next_line(&lines, &line)) {
		if (out.len > 0 && text_chomp(line).len > 0)
			buf_add(&out, indent);
		text_add_lines(&out, line, r->newline);
	}
	return buf_str(&out);
}

void
rewrite_add_below(struct rewrite *r, size_t offset, struct str lines, struct str indent)
{
	size_t at = rewrite_next_line(r, offset);
	bool follows_open_line = at > 0 && r->text.ptr[at - 1] != '\n';
	struct buf text = buf_new(r->arena);

	buf_add_text(&text, follows_open_line ? r->newline : "");
	buf_add(&text, indent);
	buf_add(&text, rewrite_indented(r, text_chomp(lines), indent));
	buf_add_text(&text, follows_open_line ? "" : r->newline);
	rewrite_replace(r, at, at, buf_str(&text));
}

void
rewrite_add_at_end(struct rewrite *r, struct str lines)
{
	rewrite_add_below(r, r->text.len, lines, STR(""));
}

struct node *
node_new(struct arena *ar, enum node_kind kind, size_t start)
{
	struct node *node = ARENA_NEW(ar, struct node);

	node->kind = kind;
	node->start = node->end = node->key_start = node->key_end = start;
	return node;
}

void
node_add(struct arena *ar, struct node *container, struct node *member)
{
	container->members = arena_reserve(
	    ar, container->members, container->len, &container->capacity, sizeof(member));
	container->members[container->len++] = member;
}

static bool
sorts_before(const struct value *a, const struct value *b)
{
	return a != NULL && b != NULL && a->kind == VALUE_STR && b->kind == VALUE_STR &&
	    str_compare(a->str, b->str) < 0;
}

static void
compare_dicts(const struct rewrite *r, const struct node *node, const struct value *old,
    const struct value *wanted, struct node_changes *c)
{
	struct value *seen = container_new(r->arena, VALUE_SET);

	c->in_order = r->sorts_keys;
	/* If a JSON object has a key twice, the last one counts. */
	for (size_t i = node->len; i-- > 0;) {
		struct value *key = node->members[i]->key;

		if (key != NULL && dict_find(seen, key) == NULL) {
			set_add(seen, key);
			c->old[i] = dict_find(old, key);
			c->wanted[i] = dict_find(wanted, key);
		}
		c->kept += c->old[i] == NULL || c->wanted[i] != NULL;
		c->in_order &= i == 0 || sorts_before(node->members[i - 1]->key, key);
	}
	c->in_order &= c->kept == node->len;
	/* A key that comes from YAML's "<<" is not a member. It is added only if it changes. */
	for (size_t i = 0; i < wanted->len; i++)
		if (dict_find(seen, wanted->keys[i]) == NULL &&
		    !rewrite_same(dict_find(old, wanted->keys[i]), wanted->items[i]))
			dict_put(c->added, wanted->keys[i], wanted->items[i]);
}

/* Matches old members to wanted ones in order, to find which are removed, changed or appended. */
static void
compare_lists(const struct node *node, const struct value *old, const struct value *wanted,
    struct node_changes *c)
{
	for (size_t i = 0; i < old->len; i++) {
		struct value *next = c->kept < wanted->len ? wanted->items[c->kept] : NULL;
		bool changes_inside = old->len == wanted->len && value_is(next, VALUE_DICT) &&
		    next->len > 0 && node->members[i]->kind == NODE_DICT &&
		    dict_find(old->items[i], next->keys[0]) != NULL;

		c->old[i] = old->items[i];
		if (changes_inside || rewrite_same(old->items[i], next))
			c->wanted[i] = wanted->items[c->kept++];
	}
	for (size_t i = c->kept; i < wanted->len; i++)
		list_add(c->added, wanted->items[i]);
}

bool
node_compare(const struct rewrite *r, const struct node *node, const struct value *old,
    const struct value *wanted, struct node_changes *c)
{
	enum value_kind kind = node->kind == NODE_DICT ? VALUE_DICT : VALUE_LIST;

	if (node->len == 0 || node->kind == NODE_OTHER || old->kind != kind ||
	    wanted->kind != kind || (kind == VALUE_LIST && old->len != node->len))
		return false;
	*c = (struct node_changes){ .old = arena_array(r->arena, node->len, sizeof(old)),
		.wanted = arena_array(r->arena, node->len, sizeof(old)),
		.added = container_new(r->arena, kind) };
	if (kind == VALUE_DICT)
		compare_dicts(r, node, old, wanted, c);
	else
		compare_lists(node, old, wanted, c);
	return c->kept > 0;
}

size_t
node_position(const struct node *node, const struct node_changes *c, const struct value *key)
{
	size_t low = c->in_order ? 0 : node->len;

	for (size_t high = node->len; low < high;) {
		size_t middle = (low + high) / 2;

		if (sorts_before(key, node->members[middle]->key))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* The spacing of the members between a pair of brackets, taken from the last member. */
struct layout {
	bool on_lines;
	struct str indent;
	struct str separator;
	struct str key_separator;
};

static struct layout
layout_of(const struct rewrite *r, const struct node *node)
{
	const struct node *last = node->members[node->len - 1];
	struct str before = str_slice(r->text, node->start, last->key_start);
	struct str gap = str_from(before, str_trim_right(before).len);
	struct str after_key = str_slice(r->text, last->key_end, last->start);
	struct layout l = { .key_separator = str_of(r->key_separator) };

	if (str_equal(str_trim(after_key), str_trim(l.key_separator)) &&
	    str_only(after_key, TEXT_BLANKS ":="))
		l.key_separator = after_key;
	l.on_lines = str_find(gap, STR("\n")) != STR_NOT_FOUND;
	l.indent = l.on_lines ? str_from(gap, str_find_last(gap, STR("\n")) + 1) : STR("");
	if (l.on_lines)
		gap = str_of(str_printf(r->arena, "%s%.*s", r->newline, STR_ARG(l.indent)));
	else if (node->len == 1)
		gap = str_of(str_ends(l.key_separator, " ") ? " " : "");
	l.separator = str_of(str_printf(r->arena, ",%.*s", STR_ARG(gap)));
	return l;
}

static int
add_inline(struct rewrite *r, const struct node *node, const struct node_changes *c,
    const struct layout *l, size_t number)
{
	struct value *key = node->kind == NODE_DICT ? c->added->keys[number] : NULL;
	size_t position = node_position(node, c, key);
	bool is_last = position == node->len;
	size_t at = is_last ? node->members[position - 1]->end : node->members[position]->key_start;
	struct buf member = buf_new(r->arena);

	if (key != NULL && r->write_inline(r, &member, key, true, false) < 0)
		return -1;
	buf_add(&member, key != NULL ? l->key_separator : STR(""));
	if (r->write_inline(r, &member, c->added->items[number], false, l->on_lines) < 0)
		return -1;
	rewrite_replace(r, at, at, is_last ? l->separator : STR(""));
	rewrite_replace(r, at, at, rewrite_indented(r, buf_str(&member), l->indent));
	rewrite_replace(r, at, at, is_last ? STR("") : l->separator);
	return 0;
}

static int
replace_inline(struct rewrite *r, const struct node *node, struct value *wanted, bool on_lines)
{
	struct str indent =
	    on_lines ? text_indent(str_from(r->text, rewrite_line_start(r, node->start))) : STR("");
	struct buf text = buf_new(r->arena);

	/* YAML can leave a value out, together with the space before it. */
	buf_add_text(&text, node->start == node->end ? " " : "");
	if (r->write_inline(r, &text, wanted, false, on_lines) < 0)
		return -1;
	rewrite_replace(r, node->start, node->end, rewrite_indented(r, buf_str(&text), indent));
	return 0;
}

int
node_edit_inline(struct rewrite *r, const struct node *node, const struct value *old,
    struct value *wanted, bool on_lines)
{
	struct node_changes c;

	if (rewrite_same(old, wanted))
		return 0;
	if (!node_compare(r, node, old, wanted, &c))
		return replace_inline(r, node, wanted, on_lines);
	struct layout layout = layout_of(r, node);

	/*
	 * A member is removed with the comma after it or, if no later member stays, with the comma
	 * before it.
	 */
	for (size_t i = 0, to_come = c.kept; i < node->len; i++) {
		const struct node *member = node->members[i];

		if (c.old[i] == NULL || c.wanted[i] != NULL)
			to_come--;
		else if (to_come > 0)
			rewrite_replace(
			    r, member->key_start, node->members[i + 1]->key_start, STR(""));
		else
			rewrite_replace(r, node->members[i - 1]->end, member->end, STR(""));
		if (c.old[i] != NULL && c.wanted[i] != NULL &&
		    node_edit_inline(r, member, c.old[i], c.wanted[i], layout.on_lines) < 0)
			return -1;
	}
	for (size_t i = 0; i < c.added->len; i++)
		if (add_inline(r, node, &c, &layout, i) < 0)
			return -1;
	return 0;
}
