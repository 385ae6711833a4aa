#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"

#define ROWS_BUCKETS 64

/* Caches the flattened rows of a table, since every state of a plan needs them several times. */
struct known_rows {
	const struct arg_spec *table;
	const struct arg_spec *rows;
	struct known_rows *next;
};

struct rows {
	struct arg_spec *items;
	size_t len;
	size_t capacity;
};

static void
splice(struct arena *ar, struct rows *rows, const struct arg_spec *table, size_t offset)
{
	for (; table != NULL && table->name != NULL; table++) {
		if (table->type == ARG_GROUP) {
			splice(ar, rows, table->group, offset + table->offset);
			continue;
		}
		rows->items =
		    arena_reserve(ar, rows->items, rows->len, &rows->capacity, sizeof(*table));
		rows->items[rows->len] = *table;
		rows->items[rows->len++].offset += offset;
	}
}

const struct arg_spec *
args_rows(const struct signature *signature)
{
	static struct known_rows *buckets[ROWS_BUCKETS];
	static struct arena *lasting;
	struct known_rows **bucket =
	    &buckets[(uintptr_t)signature->args / sizeof(struct arg_spec) % ROWS_BUCKETS];
	struct rows rows = { 0 };

	for (const struct known_rows *known = *bucket; known != NULL; known = known->next)
		if (known->table == signature->args)
			return known->rows;
	lasting = lasting != NULL ? lasting : arena_new();
	struct known_rows *known = ARENA_NEW(lasting, struct known_rows);

	splice(lasting, &rows, signature->args, 0);
	*known = (struct known_rows){ signature->args,
		arena_reserve(lasting, rows.items, rows.len, &rows.capacity, sizeof(*rows.items)),
		*bucket };
	*bucket = known;
	return known->rows;
}

static bool
collects(const struct arg_spec *row)
{
	return row->type == ARG_REST || row->type == ARG_KEYWORDS;
}

const struct arg_spec *
args_find(const struct arg_spec *rows, const char *name)
{
	for (; rows->name != NULL; rows++)
		if (((*rows->name == *name && strcmp(rows->name, name) == 0) ||
			(rows->alias != NULL && strcmp(rows->alias, name) == 0)) &&
		    !collects(rows))
			return rows;
	return NULL;
}

void
args_consider_names(const struct arg_spec *rows, struct spelling *spelling)
{
	for (; rows->name != NULL; rows++)
		if (!collects(rows))
			spell_consider(spelling, rows->name);
}

struct value *
args_names(struct arena *ar, const struct signature *signature)
{
	struct value *names = list_new(ar);

	for (const struct arg_spec *row = args_rows(signature); row->name != NULL; row++)
		if (row->type != ARG_KEYWORDS)
			list_add(names,
			    value_printf(ar, "%s%s", row->type == ARG_REST ? "*" : "", row->name));
	return names;
}

static void
add_row_manual(struct buf *out, const struct arg_spec *row)
{
	buf_printf(out, "\n- `%s%s%s`", collects(row) ? "*" : "",
	    row->type == ARG_KEYWORDS ? "*" : "", row->name);
	if (row->alias != NULL)
		buf_printf(out, " or `%s`", row->alias);
	if (row->required)
		buf_add_text(out, " (required)");
	else if (row->fallback != NULL)
		buf_printf(out, " (default `%s`)", row->fallback);
	buf_printf(out, ": %s%s", row->type == ARG_INERT ? "no effect; " : "",
	    row->type == ARG_UNSUPPORTED ? "not supported" : row->help);
}

struct value *
args_manual(struct arena *ar, const struct signature *signature)
{
	const struct arg_spec *row = args_rows(signature);
	struct buf out = buf_new(ar);

	buf_printf(&out, "%s%s", signature->summary, row->name != NULL ? "\n" : "");
	for (; row->name != NULL; row++)
		add_row_manual(&out, row);
	return value_from_buf(&out);
}

int
args_parse_mode(struct arena *ar, const struct value *v, int *mode, struct err *e)
{
	struct str digits = str_trim(value_show(ar, v));
	int64_t bits;

	while (digits.len > 1 && (digits.ptr[0] == '"' || digits.ptr[0] == '\'') &&
	    digits.ptr[digits.len - 1] == digits.ptr[0])
		digits = str_slice(digits, 1, digits.len - 1);
	str_skip(&digits, "0o");
	if (!str_only(digits, "01234567") || !str_to_int(digits, 8, &bits) || bits > 07777)
		return err_set(e, "%s is not an octal mode such as '0644'", value_repr(ar, v));
	*mode = (int)bits;
	return 0;
}

static int
wrong_type(const char *wanted, const struct value *v, struct err *e)
{
	return err_set(e, "%s is needed, not %s", wanted, value_type_name(v));
}

static struct {
	home_expander *expand;
	void *context;
} homes;

void
args_set_home_expander(home_expander *expand, void *context)
{
	homes.expand = expand;
	homes.context = context;
}

static int
store_text(
    struct arena *ar, enum arg_type type, const struct value *v, const char **out, struct err *e)
{
	if (v->kind > VALUE_BYTES)
		return wrong_type("text", v, e);
	struct str text = v->kind == VALUE_BYTES ? v->str : value_show(ar, v);

	if (str_has_nul(text))
		return err_set(e, "it holds a NUL byte");
	*out = text.ptr;
	if (type != ARG_PATH || **out == '/')
		return 0;
	if (**out != '~')
		return err_set(e, "'%s' is not an absolute path", *out);
	if (homes.expand != NULL && (*out = homes.expand(homes.context, ar, *out, e)) == NULL)
		return -1;
	return 0;
}

static int
store_number(struct arena *ar, enum arg_type type, const struct value *v, void *out, struct err *e)
{
	const struct value *number = v->kind == VALUE_STR ? yaml_scalar(ar, str_trim(v->str)) : v;

	if (type == ARG_INT && value_as_int(number, out))
		return 0;
	if (type == ARG_INT || !value_is_number(number))
		return err_set(
		    e, "%s is not a %snumber", value_repr(ar, v), type == ARG_INT ? "whole " : "");
	*(double *)out = value_as_float(number);
	return 0;
}

/* `v` is NULL where neither the caller nor the table has a value. */
static int
store(struct arena *ar, const struct arg_spec *row, struct value *v, void *out, struct err *e)
{
	switch (row->type) {
	case ARG_TEXT:
	case ARG_PATH:
		return v == NULL ? 0 : store_text(ar, row->type, v, out, e);
	case ARG_BOOL:
		*(bool *)out = value_truthy(v);
		return 0;
	case ARG_INT:
	case ARG_NUMBER:
		return v == NULL ? 0 : store_number(ar, row->type, v, out, e);
	case ARG_MODE:
		*(int *)out = ARG_NO_MODE;
		return v == NULL ? 0 : args_parse_mode(ar, v, out, e);
	case ARG_INERT:
		return 0;
	case ARG_UNSUPPORTED:
		return value_truthy(v) ? err_set(e, "thinctl does not support it") : 0;
	case ARG_LIST:
		v = list_of(ar, v);
		break;
	case ARG_DICT:
		if (v != NULL && v->kind != VALUE_DICT)
			return wrong_type("a mapping", v, e);
		break;
	default:
		break;
	}
	*(struct value **)out = v;
	return 0;
}

static int
bind_row(struct arena *ar, const struct arg_spec *row, struct value *v, char *bound, struct err *e)
{
	if (!value_given(v) && row->type != ARG_ANY && row->type != ARG_BOOL)
		v = NULL;
	if (v == NULL && row->required)
		return err_set(e, "the argument '%s' is missing", row->name);
	if (v == NULL && row->fallback != NULL &&
	    (v = yaml_scalar(ar, str_of(row->fallback))) != NULL &&
	    strchr("'\"[{", *row->fallback) != NULL)
		v = yaml_load(ar, str_of(row->fallback), NULL, e);
	if (store(ar, row, v, bound + row->offset, e) < 0)
		return err_wrap(e, "argument '%s'", row->name);
	return 0;
}

static const struct arg_spec *
row_of_type(const struct arg_spec *rows, enum arg_type type)
{
	while (rows->name != NULL && rows->type != type)
		rows++;
	return rows->name != NULL ? rows : NULL;
}

static int
place_positional(const struct arg_spec *rows, const struct value *positional, struct value **given,
    struct err *e)
{
	size_t at = 0;

	for (size_t i = 0; positional != NULL && i < positional->len; i++) {
		if (rows[at].name == NULL || rows[at].type == ARG_KEYWORDS)
			return err_set(e, "%zu arguments were given, and it takes at most %zu",
			    positional->len, at);
		if (rows[at].type == ARG_REST)
			list_add(given[at], positional->items[i]);
		else
			given[at++] = positional->items[i];
	}
	return 0;
}

static int
place_keywords(struct arena *ar, const struct arg_spec *rows, const struct value *keywords,
    struct value **given, struct err *e)
{
	const struct arg_spec *others = row_of_type(rows, ARG_KEYWORDS);

	for (size_t i = 0; keywords != NULL && i < keywords->len; i++) {
		const char *name = value_show_text(ar, keywords->keys[i]);
		const struct arg_spec *row = args_find(rows, name);

		if (row == NULL && others == NULL) {
			struct spelling spelling = spell_start(name);

			args_consider_names(rows, &spelling);
			err_format(e, "there is no argument '%s'", name);
			spell_suggest(&spelling, e);
			return -1;
		}
		if (row == NULL)
			dict_put(given[others - rows], keywords->keys[i], keywords->items[i]);
		else if (given[row - rows] != NULL && row->alias == NULL)
			return err_set(e, "the argument '%s' is given twice", name);
		else if (!value_given(given[row - rows]) || strcmp(name, row->name) == 0)
			given[row - rows] = keywords->items[i];
	}
	return 0;
}

void *
args_bind(struct arena *ar, const struct signature *signature, const struct value *positional,
    const struct value *keywords, struct err *e)
{
	const struct arg_spec *rows = args_rows(signature);
	char *bound = arena_alloc(ar, signature->args_size);
	size_t count = 0;

	while (rows[count].name != NULL)
		count++;
	struct value **given = arena_array(ar, count, sizeof(struct value *));
	for (size_t i = 0; i < count; i++)
		if (collects(&rows[i]))
			given[i] = rows[i].type == ARG_REST ? list_new(ar) : dict_new(ar);

	bool failed = place_positional(rows, positional, given, e) < 0 ||
	    place_keywords(ar, rows, keywords, given, e) < 0;
	for (size_t i = 0; !failed && i < count; i++)
		failed = bind_row(ar, &rows[i], given[i], bound, e) < 0;
	return failed ? err_null_wrap(e, "%s", signature->name) : bound;
}

size_t
args_keyword_length(const char *word)
{
	const unsigned char *bytes = (const unsigned char *)word;
	size_t len = 0;

	while (isalpha(bytes[len]) || bytes[len] == '_' || bytes[len] >= 0x80 ||
	    (len > 0 && (isdigit(bytes[len]) || bytes[len] == '.' || bytes[len] == '-')))
		len++;
	return bytes[len] == '=' && bytes[len + 1] != '=' ? len : 0;
}

void
args_from_words(
    struct arena *ar, const char *const *words, struct value **positional, struct value **keywords)
{
	*positional = list_new(ar);
	*keywords = dict_new(ar);
	for (; *words != NULL; words++) {
		struct str word = str_of(*words);
		size_t key_length = args_keyword_length(*words);

		if (key_length == 0)
			list_add(*positional, yaml_argument(ar, word));
		else
			dict_put(*keywords, value_str(ar, str_slice(word, 0, key_length)),
			    yaml_argument(ar, str_from(word, key_length + 1)));
	}
}
