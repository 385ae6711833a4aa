/* The filters that read and write YAML and JSON. */

#include <inttypes.h>
#include <string.h>

#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "data/yaml.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/library/text.h"
#include "jinja/runtime.h"
#include "sls/filters/filters.h"
#include "sls/host/parse_once.h"
#include "sls/host/source.h"

#define INDENT_MAX 1000

static struct value *
as_yaml(struct builtin_call *c, const struct value *v, const struct value *flow_style)
{
	struct yaml_format format = { .layout = YAML_LAYOUT_MIXED };
	struct buf out = buf_new(c->arena);

	if (value_given(flow_style))
		format.layout = value_truthy(flow_style) ? YAML_LAYOUT_FLOW : YAML_LAYOUT_BLOCK;
	if (yaml_dump(&out, v, format, c->err) < 0)
		return NULL;
	struct str text = str_trim(buf_str(&out));
	if (str_ends(text, "\n..."))
		text.len -= strlen("\n...");
	return text_markup(c->arena, text);
}

static struct value *
filter_yaml(struct builtin_call *c)
{
	return as_yaml(c, c->arg[0], c->arg[1] != NULL ? c->arg[1] : value_bool(true));
}

static struct value *
filter_sls_params(struct builtin_call *c)
{
	struct value *params = list_new(c->arena);

	for (size_t i = 0; i < c->arg[0]->len; i++) {
		list_add(params, dict_new(c->arena));
		dict_put(params->items[i], c->arg[0]->keys[i], c->arg[0]->items[i]);
	}
	return as_yaml(c, params, c->arg[1] != NULL ? c->arg[1] : value_bool(false));
}

static int
write_json(
    struct builtin_call *c, struct buf *out, struct json_format format, const struct value *indent)
{
	int64_t width;

	if (value_as_int(indent, &width) && width <= INDENT_MAX)
		format.indent = str_printf(c->arena, "%*s", (int)MAX_OF(width, 0), "");
	else if (value_is(indent, VALUE_STR) && indent->str.len <= INDENT_MAX)
		format.indent = indent->str.ptr;
	else if (value_given(indent))
		return err_set(
		    c->err, "the indent must be a number up to %d, or a text", INDENT_MAX);
	return json_write(out, c->arg[0], format, c->err);
}

static struct value *
filter_json(struct builtin_call *c)
{
	struct json_format format = { .sort_keys = c->arg[1] == NULL || value_truthy(c->arg[1]) };
	struct buf out = buf_new(c->arena);

	return write_json(c, &out, format, c->arg[2]) < 0 ? NULL :
							    text_markup(c->arena, buf_str(&out));
}

static struct value *
filter_tojson(struct builtin_call *c)
{
	const struct value *separators = c->arg[4];
	struct json_format format = { .sort_keys = value_truthy(c->arg[2]),
		.ascii = c->arg[3] == NULL || value_truthy(c->arg[3]) };
	struct buf json = buf_new(c->arena);
	struct buf out = buf_new(c->arena);

	if (separators != NULL) {
		if (separators->len != 2 || separators->items[0]->kind != VALUE_STR ||
		    separators->items[1]->kind != VALUE_STR)
			return err_null(c->err, "tojson: the separators must be two texts");
		format.item_separator = separators->items[0]->str.ptr;
		format.key_separator = separators->items[1]->str.ptr;
	}
	if (write_json(c, &json, format, c->arg[1]) < 0)
		return NULL;
	for (size_t i = 0; i < json.len; i++) {
		if (strchr("<>&'", json.ptr[i]) != NULL)
			buf_printf(&out, "\\u%04x", (unsigned)json.ptr[i]);
		else
			buf_add_char(&out, json.ptr[i]);
	}
	return jinja_check_text(c->jinja, (double)out.len) < 0 ? NULL : value_from_buf(&out);
}

static struct value *
filter_python(struct builtin_call *c)
{
	const struct value *text = library_pprint(c);

	return text == NULL ? NULL : text_markup(c->arena, text->str);
}

/* An imported template is an object, and stands for its output. */
static struct value *
filter_load_text(struct builtin_call *c)
{
	return c->arg[0]->kind == VALUE_OBJECT && !jinja_is_undefined(c->arg[0]) ?
	    jinja_text(c->jinja, c->arg[0]) :
	    c->arg[0];
}

static struct value *
filter_load_yaml(struct builtin_call *c)
{
	const struct sls_source *source = c->jinja->context;
	const struct value *text = filter_load_text(c);

	if (filters_check_string(c, text) < 0)
		return NULL;
	return parse_yaml_once(
	    source->host, c->arena, text->str, (struct yaml_source){ 0 }, c->err);
}

static struct value *
filter_load_json(struct builtin_call *c)
{
	const struct value *text = filter_load_text(c);

	return filters_check_string(c, text) < 0 ? NULL :
						   json_parse(c->arena, text->str, NULL, c->err);
}

/* The letter that stands for a character after a backslash, or 0. */
static int
yaml_escape_letter(uint32_t character)
{
	static const uint32_t characters[] = { 0, '\a', '\b', '\t', '\n', '\v', '\f', '\r', 0x1b,
		'"', '\\', 0x85, 0xa0, 0x2028, 0x2029 };

	for (size_t i = 0; i < COUNT_OF(characters); i++)
		if (characters[i] == character)
			return "0abtnvfre\"\\N_LP"[i];
	return 0;
}

static struct value *
filter_yaml_dquote(struct builtin_call *c)
{
	struct str s = c->arg[0]->str;
	struct buf out = buf_new(c->arena);

	buf_add_char(&out, '"');
	for (size_t at = 0; at < s.len;) {
		uint32_t character = utf8_next(s, &at);

		if (yaml_escape_letter(character) != 0)
			buf_printf(&out, "\\%c", yaml_escape_letter(character));
		else if (character >= ' ' && character <= '~')
			utf8_add(&out, character);
		else if (character < 0x100)
			buf_printf(&out, "\\x%02" PRIX32, character);
		else
			buf_printf(&out, character < 0x10000 ? "\\u%04" PRIX32 : "\\U%08" PRIX32,
			    character);
	}
	return text_add(c->jinja, &out, STR("\"")) < 0 ? NULL : value_from_buf(&out);
}

static struct value *
filter_yaml_squote(struct builtin_call *c)
{
	struct str s = c->arg[0]->str;
	struct buf out = buf_new(c->arena);

	buf_add_char(&out, '\'');
	for (size_t i = 0; i < s.len; i++) {
		/*
		 * Quotes are doubled. So is the first of several newlines, which a YAML parser
		 * drops.
		 */
		if (s.ptr[i] == '\'' || (s.ptr[i] == '\n' && (i == 0 || s.ptr[i - 1] != '\n')))
			buf_add_char(&out, s.ptr[i]);
		buf_add_char(&out, s.ptr[i]);
	}
	return text_add(c->jinja, &out, STR("'")) < 0 ? NULL : value_from_buf(&out);
}

static struct value *
filter_yaml_encode(struct builtin_call *c)
{
	const struct value *v = c->arg[0];

	if (v->kind == VALUE_STR)
		return filter_yaml_dquote(c);
	if (v->kind == VALUE_BYTES)
		return value_printf(c->arena, "%s\n", base64_encode(c->arena, v->str));
	if (v->kind > VALUE_BYTES)
		return err_null(
		    c->err, "yaml_encode takes no %s; the filter yaml does", value_type_name(v));
	v = as_yaml(c, v, NULL);
	return v == NULL ? NULL : value_str(c->arena, v->str);
}

const struct jinja_builtin salt_serialize_filters[] = {
	{ "dict_to_sls_yaml_params", "value:d flow_style?", filter_sls_params, 0 },
	{ "json", "value sort_keys? indent?", filter_json, 0 },
	{ "load_json", "value", filter_load_json, 0 },
	{ "load_text", "value:u", filter_load_text, 0 },
	{ "load_yaml", "value", filter_load_yaml, 0 },
	{ "python", "value", filter_python, 0 },
	{ "tojson", "val indent? sort_keys? ensure_ascii? separators:l?", filter_tojson, 0 },
	{ "yaml", "value:u flow_style?", filter_yaml, 0 },
	{ "yaml_dquote", "text:t", filter_yaml_dquote, 0 },
	{ "yaml_encode", "data", filter_yaml_encode, 0 },
	{ "yaml_squote", "text:t", filter_yaml_squote, 0 },
	{ 0 },
};
