/*
 * Runs an Ansible module that is a binary or a script. It gets its arguments in a file, or in place
 * of a marker in its own text.
 */

#include "base/ascii.h"
#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/ansible/task.h"
#include "states/lib/scratch.h"
#include "states/lib/source.h"
#include "thin/master.h"
#include "thin/store.h"
#include "thin/tool.h"

#define KEY_BYTES ASCII_ALNUM "_"

/* Many such Ansible modules have their shell read the file. */
static const char *
as_assignments(const struct ansible_task *m)
{
	struct arena *ar = m->task->arena;
	struct buf text = buf_new(ar);

	for (size_t i = 0; i < m->arguments->len; i++) {
		struct str key = m->arguments->keys[i]->str;

		if (!str_only(key, KEY_BYTES))
			return err_null(
			    m->task->err, "'%s' cannot be a key in a key=value file", key.ptr);
		buf_printf(&text, "%s=%s ", key.ptr,
		    shell_quote(ar, value_show(ar, m->arguments->items[i])));
	}
	return buf_text(&text);
}

static const char *
add_text(struct ansible_task *m, const char *name, const char *text)
{
	if (text == NULL)
		return NULL;
	struct source source = source_of_text(m->task->arena, str_of(text));

	return scratch_add(&m->scratch, name, &source);
}

static const char *
filled_in(struct ansible_task *m, const struct master_file *file)
{
	struct arena *ar = m->task->arena;
	const char *json = ansible_json(m, m->arguments);
	struct buf text = buf_new(ar);

	if (json == NULL || master_fetch(m->task, file, sink_to_buf(&text)) < 0)
		return NULL;
	const char *with_version = str_replace(ar, buf_str(&text), "\"<<ANSIBLE_VERSION>>\"",
	    value_repr(ar, dict_get(m->description, "version")));

	return str_replace(ar, str_of(with_version), "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>", json);
}

static int
add_interpreter(const struct ansible_task *m, struct words *argv)
{
	const char *fragment = ansible_interpreter(m);
	const char *argument = dict_text(m->description, "interpreter_argument");

	if (fragment == NULL)
		return -1;
	words_extend(
	    argv, WORDS("/bin/sh", "-c", str_printf(m->task->arena, "%s \"$@\"", fragment), "sh"));
	if (argument != NULL && *argument != '\0')
		words_add(argv, argument);
	return 0;
}

int
program_run(struct ansible_task *m, struct proc_result *ended)
{
	struct task *t = m->task;
	const char *style = dict_text(m->description, "style");
	struct value *description = dict_get(m->description, "file");
	struct master_file file = master_file_of(description);
	struct source source = source_of_master(m->name, &file);
	struct words argv = words_new(t->arena);
	struct value *files = list_new(t->arena);
	bool has_marker = str_among(style, "marker");

	list_add(files, description);
	if ((!str_among(style, "binary") && add_interpreter(m, &argv) < 0) ||
	    store_fill(t, files) < 0)
		return -1;
	const char *program = has_marker ? add_text(m, "module", filled_in(m, &file)) :
					   scratch_add(&m->scratch, "module", &source);

	if (program == NULL)
		return -1;
	words_add(&argv, program);
	if (!has_marker) {
		const char *path = add_text(m, "arguments",
		    str_among(style, "old") ? as_assignments(m) : ansible_json(m, m->arguments));

		if (path == NULL)
			return -1;
		words_add(&argv, path);
	}
	m->spec.argv = argv.items;
	return agent_run(t, m->spec, m->delicate, ended);
}
