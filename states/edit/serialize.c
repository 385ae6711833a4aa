/* file.serialize: turns data into text, and leaves the file to file.managed. */

#include <string.h>
#include <strings.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/json.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/edit/family.h"
#include "states/edit/serializer.h"
#include "states/lib/source.h"
#include "thin/function.h"
#include "thin/runner/content.h"
#include "thin/state.h"

/* What Salt's diffs of data show for a key that was not there. */
#define ABSENT_MARK "<_|null|_>"

struct serialize_args {
	const char *name;
	struct value *dataset;
	const char *dataset_pillar;
	const char *user;
	const char *group;
	struct value *mode;
	struct value *backup;
	bool makedirs;
	bool show_changes;
	bool create;
	bool merge_if_exists;
	const char *encoding;
	const char *encoding_errors;
	const char *serializer;
	struct value *serializer_opts;
	struct value *deserializer_opts;
	struct value *others;
};

static const struct arg_spec serialize_spec[] = {
	ARG(struct serialize_args, name, ARG_PATH, "the file", .required = true),
	ARG(struct serialize_args, dataset, ARG_ANY, "the data"),
	ARG(struct serialize_args, dataset_pillar, ARG_TEXT, "the pillar key that holds it",
	    .roles = ROLE_ASKS_MASTER),
	ARG(struct serialize_args, user, ARG_TEXT, "the file's owner"),
	ARG(struct serialize_args, group, ARG_TEXT, "its group"),
	ARG(struct serialize_args, mode, ARG_ANY, "its mode"),
	ARG(struct serialize_args, backup, ARG_ANY, "minion, to keep the old file in the cache"),
	ARG(struct serialize_args, makedirs, ARG_BOOL, "make missing parent directories"),
	ARG(struct serialize_args, show_changes, ARG_BOOL, "give a diff", .fallback = "True"),
	ARG(struct serialize_args, create, ARG_BOOL, "make it if it is missing",
	    .fallback = "True"),
	ARG(struct serialize_args, merge_if_exists, ARG_BOOL, "merge into the data that it has"),
	ARG(struct serialize_args, encoding, ARG_TEXT, "the text's encoding"),
	ARG(struct serialize_args, encoding_errors, ARG_TEXT, "what to do where that fails"),
	ARG(struct serialize_args, serializer, ARG_TEXT,
	    "yaml, json, python, toml, configparser or keyvalue", .fallback = "yaml",
	    .alias = "formatter"),
	ARG(struct serialize_args, serializer_opts, ARG_LIST, "the serializer's options"),
	ARG(struct serialize_args, deserializer_opts, ARG_LIST, "those for reading the file"),
	ARG(struct serialize_args, others, ARG_KEYWORDS, "ignored, as in Salt"),
	{ 0 },
};

static const char *const passed_to_managed[] = { "user", "group", "mode", "backup", "makedirs",
	"show_changes", "encoding", "encoding_errors" };

#define YAML_DEFAULTS "{\"default_flow_style\": false}"
#define JSON_DEFAULTS "{\"indent\": 2, \"separators\": [\",\", \": \"], \"sort_keys\": true}"

/* Options are written as a list of dicts. */
static int
add_options(struct state *st, const struct value *given, struct value *options)
{
	for (size_t i = 0; i < given->len; i++) {
		if (given->items[i]->kind != VALUE_DICT)
			return err_set(st->err,
			    "the serializer's option %s is not of the form NAME: VALUE",
			    value_repr(st->arena, given->items[i]));
		dict_extend(options, given->items[i]);
	}
	return 0;
}

/* Python's pprint, which is Jinja's filter of that name, of the data as JSON sees it. */
static int
write_python(struct state *st, struct value *data, const struct value *options, struct buf *out)
{
	struct source source = source_of_text(st->arena, STR("{{ dataset | pprint }}"));
	struct value *variables = dict_new(st->arena);
	struct buf json = buf_new(st->arena);

	if (options->len > 0)
		return err_set(st->err, "python takes no options");
	if (json_write(&json, data, (struct json_format){ 0 }, st->err) < 0 ||
	    (data = json_parse(st->arena, buf_str(&json), NULL, st->err)) == NULL)
		return -1;
	dict_set(variables, "dataset", data);
	return source_render(st, &source, "jinja", variables) < 0 ?
	    -1 :
	    source_stream(st, &source, sink_to_buf(out));
}

static int
write_data(struct state *st, const struct serialize_args *a, const char *format, struct value *data,
    struct buf *out)
{
	bool is_yaml = strcmp(format, "yaml") == 0;
	const char *defaults = strcmp(format, "json") == 0 ? JSON_DEFAULTS : "{}";
	struct value *options =
	    json_parse(st->arena, str_of(is_yaml ? YAML_DEFAULTS : defaults), NULL, st->err);

	if (options == NULL)
		return -1;
	if (a->encoding != NULL && is_yaml)
		dict_set_bool(options, "allow_unicode", true);
	if (add_options(st, a->serializer_opts, options) < 0)
		return -1;
	if (strcmp(format, "python") == 0)
		return write_python(st, data, options, out);
	const struct value *text = serializer_write(st->task, format, data, options);

	if (text == NULL)
		return -1;
	value_add_str(out, text);
	return 0;
}

static struct value *
read_data(struct state *st, const struct serialize_args *a, const char *format)
{
	struct value *options = dict_new(st->arena);
	struct edit ed;

	if (add_options(st, a->deserializer_opts, options) < 0 ||
	    edit_open(st->task, a->name, &ed) < 0)
		return NULL;
	struct value *data =
	    serializer_read(st->task, format, value_str(st->arena, ed.old), options);

	return data != NULL ? data : err_null_wrap(st->err, "cannot merge into %s", a->name);
}

/* {key: {old: ..., new: ...}}, nested as the data is. A merge never removes a key. */
static struct value *
data_diff(struct arena *ar, const struct value *old, const struct value *new)
{
	struct value *diff = dict_new(ar);

	for (size_t i = 0; i < new->len; i++) {
		struct value *before = dict_find(old, new->keys[i]);
		struct value *change = dict_new(ar);

		if (value_equal(before, new->items[i]))
			continue;
		if (value_is(before, VALUE_DICT) && value_is(new->items[i], VALUE_DICT)) {
			change = data_diff(ar, before, new->items[i]);
		} else {
			dict_set(
			    change, "old", before != NULL ? before : value_text(ar, ABSENT_MARK));
			dict_set(change, "new", new->items[i]);
		}
		dict_put(diff, new->keys[i], change);
	}
	return diff;
}

/* With no `contents`, only the owner and mode are managed. */
static int
manage(struct state *st, const struct serialize_args *a, struct value *contents)
{
	const struct state_def *managed = state_find("file.managed", NULL);
	struct value *keywords = dict_new(st->arena);

	dict_set_text(keywords, "name", a->name);
	dict_set_bool(keywords, "replace", contents != NULL);
	if (contents != NULL)
		dict_set(keywords, "contents", contents);
	for (size_t i = 0; i < COUNT_OF(passed_to_managed); i++)
		if (value_given(dict_get(st->low, passed_to_managed[i])))
			dict_set(keywords, passed_to_managed[i],
			    dict_get(st->low, passed_to_managed[i]));
	const void *args = args_bind(st->arena, &managed->signature, NULL, keywords, st->err);

	return args != NULL ? managed->run(st, args) : -1;
}

static int
write_file(struct state *st, const struct serialize_args *a, const char *format, struct value *data)
{
	struct buf text = buf_new(st->arena);

	if (write_data(st, a, format, data, &text) < 0)
		return -1;
	buf_add_char(&text, '\n');
	return manage(st, a, value_from_buf(&text));
}

static int
merge_into_file(
    struct state *st, const struct serialize_args *a, const char *format, struct value *data)
{
	struct value *old = read_data(st, a, format);

	if (!value_given(old))
		return old == NULL ? -1 : write_file(st, a, format, data);
	if (old->kind != VALUE_DICT || data->kind != VALUE_DICT)
		return err_set(st->err, "cannot merge a %s into the %s that %s holds",
		    value_type_name(data), value_type_name(old), a->name);
	struct value *merged = value_copy(st->arena, old);

	merge_update(st->arena, merged, data, false);
	if (value_equal(old, merged))
		return manage(st, a, NULL);
	if (write_file(st, a, format, merged) < 0)
		return -1;
	if (a->show_changes && dict_get(st->changes, "diff") != NULL)
		dict_set(st->changes, "diff", data_diff(st->arena, old, merged));
	return 0;
}

static int
file_serialize(struct state *st, const void *args)
{
	const struct serialize_args *a = args;
	const char *format = str_ascii_lower(st->arena, str_of(a->serializer));
	struct value *data = a->dataset;

	if (!a->create && !fs_is_file(a->name))
		return state_ok(st, "File %s is not present, and create is off", a->name);
	if (a->dataset_pillar != NULL && value_truthy(data))
		return err_set(st->err, "only one of dataset and dataset_pillar can be given");
	if (a->dataset_pillar != NULL &&
	    (data = content_pillar(st, a->dataset_pillar, ":")) == NULL)
		return -1;
	if (!value_given(data))
		return err_set(st->err, "one of dataset and dataset_pillar must be given");
	if (!a->merge_if_exists && a->deserializer_opts->len > 0)
		state_warn(st, "deserializer_opts has no effect without merge_if_exists");
	return a->merge_if_exists && fs_is_file(a->name) ? merge_into_file(st, a, format, data) :
							   write_file(st, a, format, data);
}

const struct state_def edit_serialize_states[] = {
	DEFINE("file.serialize", "A file that holds this data, as YAML, JSON or the like.",
	    serialize_spec, struct serialize_args, file_serialize),
	{ .run = NULL },
};
