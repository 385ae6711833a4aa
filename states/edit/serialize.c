/* file.serialize: writes data as a whole file through file.managed, or merges it into one. */

#include <sys/stat.h>
#include <string.h>
#include <strings.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/formats/rewrite.h"
#include "data/formats/serializer.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/edit/family.h"
#include "states/lib/check_cmd.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "thin/derivation.h"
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
	const char *backup;
	bool makedirs;
	bool show_changes;
	bool create;
	bool merge_if_exists;
	const char *encoding;
	const char *encoding_errors;
	const char *serializer;
	struct value *serializer_opts;
	struct value *deserializer_opts;
	struct check_cmd_args check;
	struct value *others;
};

static const struct arg_spec serialize_spec[] = {
	ARG(struct serialize_args, name, ARG_PATH, "the file", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct serialize_args, dataset, ARG_ANY, "the data"),
	ARG(struct serialize_args, dataset_pillar, ARG_TEXT, "the pillar key that holds it",
	    .roles = ROLE_PILLAR_KEY),
	ARG(struct serialize_args, user, ARG_TEXT, "the file's owner"),
	ARG(struct serialize_args, group, ARG_TEXT, "its group"),
	ARG(struct serialize_args, mode, ARG_ANY, "its mode"),
	ARG(struct serialize_args, backup, ARG_TEXT, "minion, to keep the old file in the cache",
	    .setting = "backup_mode"),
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
	ARGS_FROM(struct serialize_args, check, check_cmd_spec),
	ARG(struct serialize_args, others, ARG_KEYWORDS, "ignored, as in Salt"),
	{ 0 },
};

static const char *const passed_to_managed[] = { "user", "group", "mode", "backup", "makedirs",
	"show_changes", "encoding", "encoding_errors", "check_cmd", "tmp_dir", "tmp_ext" };

static struct value *
write_options_of(struct state *st, const struct serialize_args *a, const char *format)
{
	return serializer_file_options(
	    st->arena, format, a->encoding != NULL, a->serializer_opts, st->err);
}

/* {key: {old: ..., new: ...}}, nested as the data is. A merge never removes a key. */
static struct value *
data_diff(struct arena *ar, const struct value *old, const struct value *new)
{
	struct value *diff = dict_new(ar);

	for (size_t i = 0; i < new->len; i++) {
		struct value *before = dict_find(old, new->keys[i]);
		struct value *change = dict_new(ar);

		if (rewrite_same(before, new->items[i]))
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

static int
manage(struct state *st, const struct serialize_args *a, struct value *contents)
{
	const struct state_def *managed = state_find("file.managed");
	struct value *keywords = dict_new(st->arena);

	dict_set_text(keywords, "name", a->name);
	dict_set(keywords, "contents", contents);
	for (size_t i = 0; i < COUNT_OF(passed_to_managed); i++)
		if (value_given(dict_get(st->low, passed_to_managed[i])))
			dict_set(keywords, passed_to_managed[i],
			    dict_get(st->low, passed_to_managed[i]));
	const void *args = args_bind(st->arena, &managed->signature, NULL, keywords, st->err);

	return args != NULL ? managed->run(st, args) : -1;
}

/* Writes the text byte for byte, whereas file.managed would make every line end in "\n". */
static int
finish_edit(struct state *st, const struct serialize_args *a, struct edit *ed, struct str text)
{
	int mode = ARG_NO_MODE;

	if ((value_given(a->mode) && args_parse_mode(st->arena, a->mode, &mode, st->err) < 0) ||
	    perms_resolve(st, a->user, a->group, mode, &ed->perms) < 0)
		return -1;
	ed->makedirs = a->makedirs;
	ed->check = &a->check;
	ed->hide_diff = !a->show_changes;
	ed->backs_up_to_cache = a->backup != NULL && str_among(a->backup, "minion both");
	text_file_set(&ed->file, text);
	return edit_finish_state(st, ed);
}

static int
write_file(struct state *st, const struct serialize_args *a, const char *format, struct value *data)
{
	struct value *options = write_options_of(st, a, format);
	struct value *text =
	    options != NULL ? serializer_write(st->arena, format, data, options, st->err) : NULL;
	struct edit ed;

	if (text == NULL)
		return -1;
	/* A format may fold a long secret over several lines. */
	derivation_report(st->task, text, data);
	text = value_printf(st->arena, "%s\n", text->str.ptr);
	if (strchr(text->str.ptr, '\r') == NULL)
		return manage(st, a, text);
	return edit_open_or_start(st->task, a->name, a->encoding, &ed) < 0 ?
	    -1 :
	    finish_edit(st, a, &ed, text->str);
}

static int
merge_into_file(
    struct state *st, const struct serialize_args *a, const char *format, struct value *data)
{
	struct merge m = { .format = format };
	struct edit ed;

	if (edit_open_or_start(st->task, a->name, a->encoding, &ed) < 0)
		return -1;
	if (ed.file.bytes.len == 0)
		return write_file(st, a, format, data);
	m.text = ed.file.old;
	if ((m.write_options = write_options_of(st, a, format)) == NULL ||
	    (m.read_options = serializer_options(st->arena, a->deserializer_opts, st->err)) ==
		NULL ||
	    serializer_merge(st->arena, &m, data, st->err) < 0)
		return err_wrap(st->err, "cannot merge into %s", a->name);
	if (finish_edit(st, a, &ed, m.text) < 0)
		return -1;
	if (a->show_changes && dict_get(st->changes, "diff") != NULL)
		dict_set(st->changes, "diff", data_diff(st->arena, m.before, m.after));
	return 0;
}

static int
file_serialize(struct state *st, const void *args)
{
	const struct serialize_args *a = args;
	const char *format = str_ascii_lower(st->arena, str_of(a->serializer));
	struct value *data = a->dataset;
	struct stat info;
	int exists = paths_inspect_target(st->task, a->name, &info);

	if (exists < 0)
		return -1;
	if (!a->create && exists == 0)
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
	return a->merge_if_exists ? merge_into_file(st, a, format, data) :
				    write_file(st, a, format, data);
}

const struct state_def edit_serialize_states[] = {
	DEFINE("file.serialize", "A file that holds this data, as YAML, JSON or the like.",
	    serialize_spec, struct serialize_args, file_serialize),
	{ .run = NULL },
};
