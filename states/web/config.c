/* apache.configfile and apache.config: a file of Apache's, written from data as Salt lays it out.
 */

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/fields.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "states/lib/writer.h"
#include "states/web/family.h"
#include "thin/agent.h"
#include "thin/state.h"

struct config_args {
	const char *name;
	struct value *config;
	bool edit;
};

static const struct arg_spec configfile_spec[] = {
	ARG(struct config_args, name, ARG_PATH, "the file", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct config_args, config, ARG_LIST, "directives, and sections with a key `this`",
	    .required = true),
	{ 0 },
};

static const struct arg_spec config_spec[] = {
	ARGS_OF(configfile_spec),
	ARG(struct config_args, edit, ARG_BOOL, "write the file too", .fallback = "True"),
	{ 0 },
};

static int add_entry(struct task *, struct buf *, const char *key, struct value *);

/* Such as "Listen 80". YAML reads On and Off as booleans. */
static int
add_directive(struct task *t, struct buf *out, const char *key, const struct value *v)
{
	struct str text = value_given(v) ? value_show(t->arena, v) : STR("");

	if (value_is(v, VALUE_BOOL))
		text = str_of(v->boolean ? "On" : "Off");
	const char *line = str_printf(t->arena, "%s %.*s", key, STR_ARG(text));
	const char *joined = str_replace(t->arena, str_trim_right(str_of(line)), "\\\n", "");

	buf_add_text(out, line);
	return fields_require_line(t, "a directive", joined);
}

/* `entries` is a list of dicts. */
static int
add_entries(struct task *t, struct buf *out, const struct value *entries)
{
	for (size_t i = 0; i < entries->len; i++) {
		const struct value *dict = entries->items[i];

		if (dict->kind != VALUE_DICT)
			return err_set(t->err, "expected a directive with its value, not %s",
			    value_repr(t->arena, dict));
		for (size_t k = 0; k < dict->len; k++) {
			if (value_is_text(dict->keys[k], "this"))
				continue;
			if (add_entry(t, out, value_show_text(t->arena, dict->keys[k]),
				dict->items[k]) < 0)
				return -1;
			buf_add_char(out, '\n');
		}
	}
	return 0;
}

static int
add_section(struct task *t, struct buf *out, const char *key, const struct value *this,
    const struct value *entries)
{
	buf_add_char(out, '<');
	/* Salt's manual gives both of these for a section without an argument, such as <Else>. */
	if (!value_given(this) || value_is_text(this, "\b"))
		buf_add_text(out, key);
	else if (add_directive(t, out, key, this) < 0)
		return -1;
	buf_add_text(out, ">\n");
	if (add_entries(t, out, entries) < 0)
		return -1;
	buf_printf(out, "</%s>\n", key);
	return 0;
}

static int
add_entry(struct task *t, struct buf *out, const char *key, struct value *v)
{
	if (!value_is_container(v))
		return add_directive(t, out, key, v);
	const struct value *items = list_of(t->arena, v);
	const struct value *this = NULL;
	size_t openings = 0;

	for (size_t i = 0; i < items->len; i++) {
		if (dict_get(items->items[i], "this") != NULL) {
			this = dict_get(items->items[i], "this");
			openings++;
		}
	}
	if (openings == 1)
		return add_section(t, out, key, this, items);
	if (!value_is_sequence(v))
		return err_set(t->err, "the section %s needs a key 'this'", key);
	for (size_t i = 0; i < items->len; i++) {
		if (add_entry(t, out, key, items->items[i]) < 0)
			return -1;
		buf_add_char(out, '\n');
	}
	return 0;
}

/* The file's text, with its last newline. */
static struct value *
render(struct task *t, const struct config_args *a)
{
	struct buf text = buf_new(t->arena);

	return add_entries(t, &text, a->config) < 0 ? NULL : value_from_buf(&text);
}

static int
apache_configfile(struct state *st, const void *args)
{
	const struct config_args *a = args;
	struct value *text = render(st->task, a);
	struct text_file f;

	if (text == NULL || text_file_open(st->task, a->name, NULL, &f) < 0)
		return -1;
	const char *old = str_replace(st->arena, f.old, "\r\n", "\n");

	if (f.exists && str_equal(str_trim(str_of(old)), str_trim(text->str)))
		return state_ok(st, "%s is up to date", a->name);
	state_plan_text(st, "old", old);
	state_plan(st, "new", text);
	if (!state_may_change(st, "write %s", a->name))
		return 0;
	if (writer_replace(st->task, a->name, text->str, PERMS_ANY) < 0)
		return -1;
	return state_done(st, "Wrote %s", a->name);
}

static struct value *
apache_config(struct task *t, const void *args)
{
	const struct config_args *a = args;
	const struct value *text = render(t, a);

	if (text == NULL)
		return NULL;
	const char *marked =
	    str_printf(t->arena, "# This file is managed by Salt.\n%s", text->str.ptr);

	if (a->edit && writer_replace(t, a->name, str_of(marked), PERMS_ANY) < 0)
		return NULL;
	return value_str(t->arena, str_slice(text->str, 0, text->str.len - 1));
}

const struct state_def apache_config_states[] = {
	DEFINE("apache.configfile", "A configuration file of Apache's, from data.", configfile_spec,
	    struct config_args, apache_configfile),
	{ .run = NULL },
};

const struct function_def apache_config_functions[] = {
	DEFINE("apache.config", "Make the text of a configuration file from data.", config_spec,
	    struct config_args, apache_config),
	{ .run = NULL },
};
