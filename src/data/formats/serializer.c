#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/formats/format.h"
#include "data/formats/rewrite.h"
#include "data/formats/serializer.h"
#include "data/json.h"
#include "data/pprint.h"
#include "data/show.h"
#include "data/value.h"

/* Python's pprint, of the data as JSON sees it. */
static int
write_python(struct buf *out, struct value *data, UNUSED const void *options, struct err *e)
{
	struct buf json = buf_new(out->arena);

	if (json_write(&json, data, (struct json_format){ 0 }, e) < 0 ||
	    (data = json_parse(out->arena, buf_str(&json), NULL, e)) == NULL)
		return -1;
	return value_pprint(out, data, e);
}

static const struct format format_python = { .options = { .name = "python" },
	.write = write_python };

static const struct format *const formats[] = { &format_configparser, &format_json,
	&format_keyvalue, &format_python, &format_toml, &format_yaml };

static const struct format *
find_format(const char *name, bool reading, struct err *e)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (strcmp(name, formats[i]->options.name) == 0 &&
		    (!reading || formats[i]->read != NULL))
			return formats[i];
	return err_null(e, "thinctl cannot %s '%s', only yaml, json, toml, configparser%s",
	    reading ? "read" : "write", name, reading ? " and keyvalue" : ", keyvalue and python");
}

static const void *
bind_for_reading(struct arena *ar, const struct format *f, struct value *options, struct err *e)
{
	if (!f->reads_with_options && options->len > 0)
		return err_null(e, "reading %s takes no options", f->options.name);
	return args_bind(ar, &f->options, NULL, options, e);
}

struct value *
serializer_write(
    struct arena *ar, const char *format, struct value *data, struct value *options, struct err *e)
{
	const struct format *f = find_format(format, false, e);
	const void *bound = f != NULL ? args_bind(ar, &f->options, NULL, options, e) : NULL;
	struct buf text = buf_new(ar);

	return bound == NULL || f->write(&text, data, bound, e) < 0 ? NULL : value_from_buf(&text);
}

struct value *
serializer_read(
    struct arena *ar, const char *format, struct str text, struct value *options, struct err *e)
{
	const struct format *f = find_format(format, true, e);
	const void *bound = f != NULL ? bind_for_reading(ar, f, options, e) : NULL;

	return bound != NULL ? f->read(ar, text, bound, e) : NULL;
}

/* A text that is blank, or holds only comments, is an empty dict. */
static struct value *
read_dict(const struct format *f, const struct rewrite *r, struct str text)
{
	struct value *data = str_trim(text).len == 0 ?
	    value_none() :
	    (f->read_to_merge != NULL ? f->read_to_merge : f->read)(
		r->arena, text, r->read_options, r->err);

	if (value_given(data) && data->kind != VALUE_DICT)
		return err_null(r->err, "it holds a %s, not a dict", value_type_name(data));
	return value_is(data, VALUE_NONE) ? dict_new(r->arena) : data;
}

/* Merges into a copy, because YAML's aliases can make several keys of `old` share one dict. */
static struct value *
merged(struct arena *ar, struct value *old, struct value *more)
{
	if (!value_is(old, VALUE_DICT) || more->kind != VALUE_DICT)
		return more;
	struct value *result = container_clone(ar, old);

	for (size_t i = 0; i < more->len; i++)
		dict_put(result, more->keys[i],
		    merged(ar, dict_find(old, more->keys[i]), more->items[i]));
	return result;
}

static int
edit_and_verify(const struct format *f, struct rewrite *r, const struct value *old,
    struct value *wanted, struct str *text)
{
	if (rewrite_same(old, wanted))
		return 0;
	if (f->edit(r, old, wanted) < 0)
		return -1;
	*text = rewrite_result(r);
	bool may_have_aliases = f == &format_yaml && str_find(r->text, STR("&")) != STR_NOT_FOUND &&
	    str_find(r->text, STR("*")) != STR_NOT_FOUND;

	if (!rewrite_same(read_dict(f, r, *text), wanted))
		return err_set(r->err,
		    "the change cannot be made without altering other values%s; edit it by hand",
		    may_have_aliases ? ", for example through an anchor and its aliases" : "");
	return 0;
}

/* The file is read with the separators that it is written with, unless told otherwise. */
static struct value *
merge_read_options(struct arena *ar, const struct format *f, const struct merge *m)
{
	struct value *options =
	    f->reads_with_options ? container_clone(ar, m->write_options) : dict_new(ar);

	dict_extend(options, m->read_options);
	return options;
}

int
serializer_merge(struct arena *ar, struct merge *m, struct value *data, struct err *e)
{
	const struct format *f = find_format(m->format, true, e);
	struct rewrite r = rewrite_start(ar, m->text, e);
	struct buf written = buf_new(ar);

	if (f == NULL ||
	    (r.options = args_bind(ar, &f->options, NULL, m->write_options, e)) == NULL ||
	    (r.read_options = bind_for_reading(ar, f, merge_read_options(ar, f, m), e)) == NULL ||
	    (m->before = read_dict(f, &r, m->text)) == NULL)
		return -1;
	if (data->kind != VALUE_DICT)
		return err_set(e, "only a dict can be merged, not a %s", value_type_name(data));
	/* Compare the data as the format holds it: the key 80 is "80" in JSON, and so on. */
	if (f->write(&written, data, r.options, e) < 0 ||
	    (data = read_dict(f, &r, buf_str(&written))) == NULL)
		return -1;
	r.written = buf_str(&written);
	m->after = merged(ar, m->before, data);
	return edit_and_verify(f, &r, m->before, m->after, &m->text);
}

int
serializer_update_yaml(struct arena *ar, struct str *text, struct value *wanted, struct err *e)
{
	struct rewrite r = rewrite_start(ar, *text, e);
	struct value *options = dict_new(ar);
	struct buf written = buf_new(ar);

	dict_set_bool(options, "default_flow_style", false);
	dict_set_bool(options, "allow_unicode", true);
	dict_set_bool(options, "sort_keys", false);
	r.options = args_bind(ar, &format_yaml.options, NULL, options, e);
	const struct value *old = r.options != NULL ? read_dict(&format_yaml, &r, *text) : NULL;

	/*
	 * Write the data and read it back, since that changes some values: a tuple becomes a list.
	 */
	if (old == NULL || format_yaml.write(&written, wanted, r.options, e) < 0 ||
	    (wanted = read_dict(&format_yaml, &r, buf_str(&written))) == NULL)
		return -1;
	return edit_and_verify(&format_yaml, &r, old, wanted, text);
}

const struct arg_spec serializer_write_spec[] = {
	ARG(struct serializer_args, serializer, ARG_TEXT, "a format such as yaml or json",
	    .required = true),
	ARG_NAMED("obj", struct serializer_args, subject, ARG_ANY, "the value to write",
	    .required = true),
	ARG(struct serializer_args, options, ARG_KEYWORDS, "the format's own, such as indent"),
	{ 0 },
};

const struct arg_spec serializer_read_spec[] = {
	ARG(struct serializer_args, serializer, ARG_TEXT, "a format such as yaml or json",
	    .required = true),
	ARG_NAMED("stream_or_string", struct serializer_args, subject, ARG_ANY, "the text to read",
	    .required = true),
	ARG(struct serializer_args, options, ARG_KEYWORDS, "the format's own, such as separator"),
	{ 0 },
};

struct value *
serializer_call_write(struct arena *ar, const struct serializer_args *a, struct err *e)
{
	struct value *text = serializer_write(ar, a->serializer, a->subject, a->options, e);

	return text != NULL ? text : err_null_wrap(e, "slsutil.serialize");
}

struct value *
serializer_call_read(struct arena *ar, const struct serializer_args *a, struct err *e)
{
	if (a->subject->kind != VALUE_STR && a->subject->kind != VALUE_BYTES)
		return err_null(
		    e, "slsutil.deserialize reads text, not a %s", value_type_name(a->subject));
	return serializer_read(ar, a->serializer, a->subject->str, a->options, e);
}

#define YAML_DEFAULTS "{\"default_flow_style\": false}"
#define YAML_UNICODE_DEFAULTS "{\"default_flow_style\": false, \"allow_unicode\": true}"
#define JSON_DEFAULTS "{\"indent\": 2, \"separators\": [\",\", \": \"], \"sort_keys\": true}"

struct value *
serializer_options(struct arena *ar, const struct value *given, struct err *e)
{
	struct value *options = dict_new(ar);

	for (size_t i = 0; i < given->len; i++) {
		if (given->items[i]->kind != VALUE_DICT)
			return err_null(e,
			    "the serializer's option %s is not of the form NAME: VALUE",
			    value_repr(ar, given->items[i]));
		dict_extend(options, given->items[i]);
	}
	return options;
}

struct value *
serializer_file_options(struct arena *ar, const char *format, bool has_encoding,
    const struct value *given, struct err *e)
{
	const char *defaults = strcmp(format, "json") == 0 ? JSON_DEFAULTS : "{}";

	if (strcmp(format, "yaml") == 0)
		defaults = has_encoding ? YAML_UNICODE_DEFAULTS : YAML_DEFAULTS;
	struct value *options = json_parse(ar, str_of(defaults), NULL, e);
	const struct value *own = serializer_options(ar, given, e);

	if (options == NULL || own == NULL)
		return NULL;
	dict_extend(options, own);
	return options;
}
