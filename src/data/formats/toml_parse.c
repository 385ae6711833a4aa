/* Reads TOML 1.0, and notes where each statement stands. */

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/line.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/formats/rewrite.h"
#include "data/formats/toml.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"

#define DATE_LEN (sizeof("2001-02-03") - 1)

struct parser {
	struct arena *arena;
	struct err *err;
	struct str text;
	struct str rest;
	size_t depth;
};

static size_t
offset_of(const struct parser *p)
{
	return p->text.len - p->rest.len;
}

static struct str
take(struct parser *p, const char *set)
{
	struct str taken = str_slice(p->rest, 0, p->rest.len - text_strip_left(p->rest, set).len);

	p->rest = str_from(p->rest, taken.len);
	return taken;
}

/* Skips white space, line ends and comments. */
static void
skip_filler(struct parser *p)
{
	struct str comment;

	for (take(p, " \t\r\n"); str_starts(p->rest, "#"); take(p, " \t\r\n"))
		text_next_line(&p->rest, &comment);
}

static bool
skip_sign(struct parser *p, const char *sign)
{
	take(p, TEXT_BLANKS);
	return str_skip(&p->rest, sign);
}

/* After a backslash. */
static int
read_escape(struct parser *p, struct buf *out, bool multiline)
{
	static const char letters[] = "btnfr\"\\";
	const char *simple =
	    p->rest.len > 0 ? memchr(letters, *p->rest.ptr, sizeof(letters) - 1) : NULL;
	size_t digits = str_starts(p->rest, "u") ? 4 : 8;
	struct str hex = str_slice(p->rest, 1, digits + 1);
	int64_t character;

	if (simple != NULL) {
		buf_add_char(out, "\b\t\n\f\r\"\\"[simple - letters]);
		p->rest = str_from(p->rest, 1);
	} else if (str_only(str_slice(p->rest, 0, 1), "uU") && str_only(hex, ASCII_HEX) &&
	    str_to_int(hex, 16, &character) && character <= UTF8_LAST) {
		utf8_add(out, (uint32_t)character);
		p->rest = str_from(p->rest, digits + 1);
	} else if (!multiline || take(p, " \t\r\n").len == 0) {
		return err_set(p->err, "a string has an unknown escape");
	}
	return 0;
}

static struct value *
read_string(struct parser *p)
{
	bool literal = str_starts(p->rest, "'");
	const char *triple = literal ? "'''" : "\"\"\"";
	bool multiline = str_skip(&p->rest, triple);
	const char *quote = multiline ? triple : triple + 2;
	struct buf out = buf_new(p->arena);

	if (!multiline)
		str_skip(&p->rest, quote);
	else if (!str_skip(&p->rest, "\n"))
		str_skip(&p->rest, "\r\n");
	/* Quotes directly before the three that close a string belong to it. */
	while (
	    !str_starts(p->rest, quote) || (multiline && str_starts(str_from(p->rest, 1), quote))) {
		if (p->rest.len == 0 || (!multiline && str_starts(p->rest, "\n")))
			return err_null(p->err, "a string is not closed");
		if (!literal && str_skip(&p->rest, "\\")) {
			if (read_escape(p, &out, multiline) < 0)
				return NULL;
			continue;
		}
		if (!str_starts(p->rest, "\r\n"))
			buf_add_char(&out, *p->rest.ptr);
		p->rest = str_from(p->rest, 1);
	}
	str_skip(&p->rest, quote);
	return value_from_buf(&out);
}

static bool
starts_string(const struct parser *p)
{
	return str_only(str_slice(p->rest, 0, 1), "'\"");
}

/* Adds the parts of a dotted key to a list. Sets `*end` to where the key ends. */
static int
read_key(struct parser *p, struct value *path, size_t *end)
{
	do {
		take(p, TEXT_BLANKS);
		bool quoted = starts_string(p);
		struct value *key =
		    quoted ? read_string(p) : value_str(p->arena, take(p, TOML_BARE_KEY_BYTES));

		if (key == NULL)
			return -1;
		if (!quoted && key->str.len == 0)
			return err_set(p->err, "a key is missing");
		if (path->len + p->depth >= YAML_DEPTH_MAX)
			return err_set(
			    p->err, "the data is nested more than %d deep", YAML_DEPTH_MAX);
		list_add(path, key);
		*end = offset_of(p);
	} while (skip_sign(p, "."));
	return 0;
}

static struct value *
read_number(struct parser *p, struct str word)
{
	struct str plain = str_of(str_replace(p->arena, word, "_", ""));
	struct str digits = plain;
	int base = str_skip(&digits, "0x") ? 16 : str_skip(&digits, "0o") ? 8 : 10;
	int64_t integer;
	char *end;

	if (base == 10 && str_skip(&digits, "0b"))
		base = 2;
	if (str_to_int(digits, base, &integer))
		return value_int(p->arena, integer);
	if (str_only(text_strip_left(plain, "+-"), ASCII_DIGITS))
		return value_decimal(p->arena, plain);
	double real = strtod(plain.ptr, &end);

	return plain.len > 0 && base == 10 && *end == '\0' ? value_float(p->arena, real) : NULL;
}

static struct value *
read_word(struct parser *p)
{
	struct str word = take(p, ASCII_ALNUM "_+-.:");
	bool is_date = word.len >= DATE_LEN && str_only(str_slice(word, 0, 4), ASCII_DIGITS) &&
	    word.ptr[4] == '-';

	if (is_date && word.len == DATE_LEN && str_starts(p->rest, " ") &&
	    str_only(str_slice(p->rest, 1, 2), ASCII_DIGITS) && str_skip(&p->rest, " "))
		word.len += 1 + take(p, ASCII_ALNUM "+-.:").len;
	if (is_date || str_find(word, STR(":")) != STR_NOT_FOUND)
		return value_str(p->arena, word);
	if (str_is(word, "true") || str_is(word, "false"))
		return value_bool(str_is(word, "true"));
	struct value *number = read_number(p, word);

	return number != NULL ? number : err_null(p->err, "this is no value; text needs quotes");
}

/* The table at the keys `first` to `end` - 1 of `path`. Missing tables are created. */
static struct value *
descend(struct parser *p, struct value *table, const struct value *path, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		struct value *inner = dict_find(table, path->items[i]);

		if (inner == NULL)
			dict_put(table, path->items[i], inner = dict_new(p->arena));
		if (inner->kind == VALUE_LIST && inner->len > 0)
			inner = inner->items[inner->len - 1];
		if (inner->kind != VALUE_DICT)
			return err_null(
			    p->err, "%s is not a table", value_repr(p->arena, path->items[i]));
		table = inner;
	}
	return table;
}

static struct value *read_value(struct parser *, struct node *);

/* Reads "KEY = VALUE" into `table`, and adds the parts of KEY to `path`. */
static struct node *
read_pair(struct parser *p, struct value *table, struct value *path)
{
	struct node *node = node_new(p->arena, NODE_OTHER, offset_of(p));
	size_t first = path->len;

	if (read_key(p, path, &node->key_end) < 0 ||
	    (table = descend(p, table, path, first, path->len - 1)) == NULL)
		return NULL;
	node->key = path->items[path->len - 1];
	if (!skip_sign(p, "="))
		return err_null(p->err, "'=' must follow a key");
	if (dict_find(table, node->key) != NULL)
		return err_null(
		    p->err, "the key %s appears twice", value_repr(p->arena, node->key));
	take(p, TEXT_BLANKS);
	p->depth += path->len;
	struct value *v = read_value(p, node);

	p->depth -= path->len;
	if (v == NULL)
		return NULL;
	dict_put(table, node->key, v);
	return node;
}

static int
read_member(struct parser *p, struct value *container, struct node *node)
{
	struct node *member = node_new(p->arena, NODE_OTHER, offset_of(p));
	struct value *path = list_new(p->arena);

	if (container->kind == VALUE_DICT) {
		if ((member = read_pair(p, container, path)) == NULL)
			return -1;
	} else {
		struct value *item = read_value(p, member);

		if (item == NULL)
			return -1;
		list_add(container, item);
	}
	/* With a dotted key, as in {a.b = 1}, the members no longer match the table's keys. */
	if (path->len > 1)
		node->kind = NODE_OTHER;
	node_add(p->arena, node, member);
	return 0;
}

static struct value *
read_container(struct parser *p, struct node *node, enum value_kind kind)
{
	const char *closing = kind == VALUE_DICT ? "}" : "]";
	struct value *container = container_new(p->arena, kind);

	node->kind = kind == VALUE_DICT ? NODE_DICT : NODE_LIST;
	if (++p->depth > YAML_DEPTH_MAX)
		return err_null(p->err, "the data is nested more than %d deep", YAML_DEPTH_MAX);
	for (skip_filler(p); !str_skip(&p->rest, closing); skip_filler(p)) {
		if (read_member(p, container, node) < 0)
			return NULL;
		skip_filler(p);
		if (!str_skip(&p->rest, ",") && !str_starts(p->rest, closing))
			return err_null(p->err, "',' or '%s' must follow a value", closing);
	}
	p->depth--;
	return container;
}

static struct value *
read_value(struct parser *p, struct node *node)
{
	struct value *v;

	node->start = offset_of(p);
	if (str_skip(&p->rest, "["))
		v = read_container(p, node, VALUE_LIST);
	else if (str_skip(&p->rest, "{"))
		v = read_container(p, node, VALUE_DICT);
	else
		v = starts_string(p) ? read_string(p) : read_word(p);
	node->end = offset_of(p);
	return v;
}

/* After the first "[". Returns the table that the following keys go into. */
static struct value *
read_heading(struct parser *p, struct value *root, struct value *path)
{
	bool is_array = str_skip(&p->rest, "[");
	size_t end;

	if (read_key(p, path, &end) < 0)
		return NULL;
	if (!skip_sign(p, is_array ? "]]" : "]"))
		return err_null(p->err, "a heading is not closed");
	struct value *parent = descend(p, root, path, 0, path->len - 1);
	struct value *key = path->items[path->len - 1];

	if (parent != NULL && is_array && dict_find(parent, key) == NULL)
		dict_put(parent, key, list_new(p->arena));
	if (is_array && value_is(dict_find(parent, key), VALUE_LIST))
		list_add(dict_find(parent, key), dict_new(p->arena));
	return parent != NULL ? descend(p, parent, path, path->len - 1, path->len) : NULL;
}

static int
read_statements(struct parser *p, struct toml_document *doc)
{
	struct value *heading = list_new(p->arena);
	struct value *table = doc->data;

	for (skip_filler(p); p->rest.len > 0; skip_filler(p)) {
		struct toml_statement s = { .start = offset_of(p) };

		if (str_skip(&p->rest, "[")) {
			s.path = heading = list_new(p->arena);
			if ((table = read_heading(p, doc->data, heading)) == NULL)
				return -1;
		} else {
			s.path = container_clone(p->arena, heading);
			if ((s.value = read_pair(p, table, s.path)) == NULL)
				return -1;
		}
		s.heading_len = heading->len;
		s.end = offset_of(p);
		take(p, TEXT_BLANKS);
		if (p->rest.len > 0 && !str_only(str_slice(p->rest, 0, 1), "#\r\n"))
			return err_set(p->err, "only a comment can follow on this line");
		doc->statements =
		    arena_reserve(p->arena, doc->statements, doc->len, &doc->capacity, sizeof(s));
		doc->statements[doc->len++] = s;
	}
	return 0;
}

int
toml_parse(struct arena *ar, struct str text, struct toml_document *doc, struct err *e)
{
	struct parser p = { ar, e, text, utf8_without_bom(text), 0 };
	size_t line = 1;

	*doc = (struct toml_document){ .data = dict_new(ar) };
	if (read_statements(&p, doc) == 0)
		return 0;
	for (size_t i = 0; i < offset_of(&p); i++)
		line += text.ptr[i] == '\n';
	return err_wrap(e, "line %zu of the TOML", line);
}
