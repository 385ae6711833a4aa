#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/edit/family.h"
#include "states/edit/formats.h"
#include "states/edit/serializer.h"
#include "thin/agent.h"
#include "thin/function.h"

#define MASTER_FORMATS "yaml json"

static const struct format {
	const char *name;
	int (*write)(struct buf *, struct value *, const struct value *options, struct err *);
	struct value *(*read)(
	    struct arena *, struct str, const struct value *options, struct err *);
} formats[] = {
	{ "configparser", configparser_write, configparser_read },
	{ "keyvalue", keyvalue_write, keyvalue_read },
	{ "toml", toml_write, NULL },
};

static const struct format *
find_format(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (strcmp(name, formats[i].name) == 0)
			return &formats[i];
	return NULL;
}

static struct value *
ask_master(struct task *t, const char *function, const char *format, struct value *subject,
    struct value *options)
{
	struct value *positional = list_new(t->arena);

	list_add_text(positional, format);
	list_add(positional, subject);
	return function_call_master(t, function, positional, options);
}

struct value *
serializer_write(struct task *t, const char *format, struct value *data, struct value *options)
{
	const struct format *f = find_format(format);
	struct buf text = buf_new(t->arena);

	if (str_among(format, MASTER_FORMATS))
		return ask_master(t, "slsutil.serialize", format, data, options);
	if (f == NULL)
		return err_null(t->err,
		    "thinctl cannot write '%s', only yaml, json, toml, configparser, keyvalue and, "
		    "in file.serialize, python",
		    format);
	return f->write(&text, data, options, t->err) < 0 ? NULL : value_from_buf(&text);
}

struct value *
serializer_read(struct task *t, const char *format, struct value *text, struct value *options)
{
	const struct format *f = find_format(format);

	if (str_among(format, MASTER_FORMATS))
		return ask_master(t, "slsutil.deserialize", format, text, options);
	if (f == NULL || f->read == NULL)
		return err_null(t->err,
		    "thinctl cannot read '%s', only yaml, json, configparser and keyvalue", format);
	if (text->kind != VALUE_STR && text->kind != VALUE_BYTES)
		return err_null(t->err, "only text can be read, not a %s", value_type_name(text));
	return f->read(t->arena, text->str, options, t->err);
}

struct serializer_args {
	const char *serializer;
	struct value *subject;
	struct value *options;
};

static const struct arg_spec serialize_spec[] = {
	ARG(struct serializer_args, serializer, ARG_TEXT, "the format", .required = true),
	ARG_NAMED("obj", struct serializer_args, subject, ARG_ANY, "the value", .required = true),
	ARG(struct serializer_args, options, ARG_KEYWORDS, "the format's own"),
	{ 0 },
};

static const struct arg_spec deserialize_spec[] = {
	ARG(struct serializer_args, serializer, ARG_TEXT, "the format", .required = true),
	ARG_NAMED("stream_or_string", struct serializer_args, subject, ARG_ANY, "the text",
	    .required = true),
	ARG(struct serializer_args, options, ARG_KEYWORDS, "the format's own"),
	{ 0 },
};

static struct value *
serialize_function(struct task *t, const void *args)
{
	const struct serializer_args *a = args;

	return serializer_write(t, a->serializer, a->subject, a->options);
}

static struct value *
deserialize_function(struct task *t, const void *args)
{
	const struct serializer_args *a = args;

	return serializer_read(t, a->serializer, a->subject, a->options);
}

const struct function_def edit_serializer_functions[] = {
	DEFINE("slsutil.serialize", "Write a value as text.", serialize_spec,
	    struct serializer_args, serialize_function),
	DEFINE("slsutil.deserialize", "Read a value from text.", deserialize_spec,
	    struct serializer_args, deserialize_function),
	{ .run = NULL },
};
