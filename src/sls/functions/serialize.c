/* slsutil.serialize and slsutil.deserialize. */

#include <limits.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"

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

static int
write_yaml(struct buf *out, struct value *data, const void *options, struct err *e)
{
	const struct yaml_options *o = options;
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

static struct value *
read_yaml(struct arena *ar, struct str text, struct err *e)
{
	return yaml_load(ar, text, NULL, e);
}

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
read_json(struct arena *ar, struct str text, struct err *e)
{
	return json_parse(ar, text, NULL, e);
}

static const struct serializer {
	struct signature options;
	int (*write)(struct buf *, struct value *, const void *options, struct err *);
	struct value *(*read)(struct arena *, struct str, struct err *);
} serializers[] = {
	{ SIGNATURE("json", NULL, json_spec, struct json_options), write_json, read_json },
	{ SIGNATURE("yaml", NULL, yaml_spec, struct yaml_options), write_yaml, read_yaml },
};

static const struct serializer *
find_serializer(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(serializers); i++)
		if (strcmp(name, serializers[i].options.name) == 0)
			return &serializers[i];
	return NULL;
}

struct serialize_args {
	const char *serializer;
	struct value *data;
	struct value *options;
};

#define SERIALIZER \
	ARG(struct serialize_args, serializer, ARG_TEXT, "a format such as yaml or json", \
	    .required = true)
#define OPTIONS \
	ARG(struct serialize_args, options, ARG_KEYWORDS, "the format's own, such as indent")

/* The further formats of file.serialize are the agent's. */
static struct value *
ask_agent(struct sls_call *c, const char *function, const struct serialize_args *a)
{
	struct value *positional = list_new(c->arena);

	list_add_text(positional, a->serializer);
	list_add(positional, a->data);
	struct value *result = sls_function_forward(c, function, positional, a->options);
	return result != NULL ? result : err_null_wrap(c->err, "the format '%s'", a->serializer);
}

static const struct arg_spec serialize_spec[] = {
	SERIALIZER,
	ARG_NAMED(
	    "obj", struct serialize_args, data, ARG_ANY, "the value to write", .required = true),
	OPTIONS,
	{ 0 },
};

static struct value *
slsutil_serialize(struct sls_call *c, const void *args)
{
	const struct serialize_args *a = args;
	const struct serializer *s = find_serializer(a->serializer);
	struct buf out = buf_new(c->arena);

	if (s == NULL)
		return ask_agent(c, "slsutil.serialize", a);
	const void *options = args_bind(c->arena, &s->options, NULL, a->options, c->err);
	if (options == NULL || s->write(&out, a->data, options, c->err) < 0)
		return err_null_wrap(c->err, "slsutil.serialize");
	return value_from_buf(&out);
}

static const struct arg_spec deserialize_spec[] = {
	SERIALIZER,
	ARG_NAMED("stream_or_string", struct serialize_args, data, ARG_ANY, "the text to read",
	    .required = true),
	OPTIONS,
	{ 0 },
};

static struct value *
slsutil_deserialize(struct sls_call *c, const void *args)
{
	const struct serialize_args *a = args;
	const struct serializer *s = find_serializer(a->serializer);

	if (s == NULL)
		return ask_agent(c, "slsutil.deserialize", a);
	if (a->options->len > 0)
		return err_null(c->err, "slsutil.deserialize: %s takes no options", a->serializer);
	if (a->data->kind != VALUE_STR && a->data->kind != VALUE_BYTES)
		return err_null(
		    c->err, "slsutil.deserialize reads text, not a %s", value_type_name(a->data));
	return s->read(c->arena, a->data->str, c->err);
}

const struct sls_function sls_serialize_functions[] = {
	DEFINE("slsutil.deserialize", "Read a value from text.", deserialize_spec,
	    struct serialize_args, slsutil_deserialize),
	DEFINE("slsutil.serialize", "Write a value as text.", serialize_spec, struct serialize_args,
	    slsutil_serialize),
	{ .run = NULL },
};
