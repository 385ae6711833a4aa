#include <inttypes.h>
#include <string.h>

#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"
#include "states/ansible/task.h"
#include "states/lib/command.h"
#include "states/lib/scratch.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/master.h"
#include "thin/python_process.h"
#include "thin/store.h"

/* Ansible's own action for these reads `src` on its controller. */
#define NEED_REMOTE_SOURCE "ansible.modules.copy ansible.modules.unarchive ansible.modules.uri"
/* Killing these Ansible modules halfway damages the host, so they get time to finish. */
#define DELICATE "apk apt dnf dnf5 group pacman user yum zypper"
/* These come after those that Ansible looks for. */

const struct arg_spec ansible_options_spec[] = {
	ARG_NAMED(
	    "runas", struct ansible_options, command.runas, ARG_TEXT, "the user to run it as"),
	ARG_NAMED("task_env", struct ansible_options, command.env, ARG_ANY,
	    "variables, as a dict; None unsets one"),
	ARG_NAMED("task_cwd", struct ansible_options, command.cwd, ARG_TEXT,
	    "where to run it; by default the user's home"),
	ARG_NAMED("task_umask", struct ansible_options, command.umask, ARG_MODE, "its umask"),
	ARG_NAMED("task_timeout", struct ansible_options, command.timeout, ARG_NUMBER,
	    "seconds until it is killed"),
	ARG_NAMED("task_tty", struct ansible_options, command.tty, ARG_BOOL,
	    "merge its outputs and end lines with CRLF, as a terminal does"),
	ARG_NAMED("task_private_tmp", struct ansible_options, command.private_tmp, ARG_BOOL,
	    "make its own temporary directory its TMPDIR"),
	ARG(struct ansible_options, no_log, ARG_ANY,
	    "arguments whose values are secret, or True to hide the whole result"),
	ARG(struct ansible_options, arguments, ARG_KEYWORDS,
	    "the Ansible module's. With m_ in front, a name that thinctl would take is the Ansible "
	    "module's too"),
	{ 0 },
};

static const struct value *
describe(const struct ansible_task *m)
{
	struct task *t = m->task;
	const struct value *known =
	    dict_get(t->agent->files, str_printf(t->arena, "%s|module:%s", t->saltenv, m->name));
	struct value *question = dict_new(t->arena);

	dict_set_text(question, "name", m->name);
	if (known == NULL && (known = master_ask(t, "module", question)) == NULL)
		return NULL;
	return dict_text(known, "error") != NULL ?
	    err_null(t->err, "%s", dict_text(known, "error")) :
	    known;
}

/* In Salt's YAML 0644 is the number 644, which an Ansible module would take for decimal. */
static struct value *
as_ansible_reads(struct arena *ar, const char *name, struct value *v)
{
	if (v->kind == VALUE_INT && str_among(name, "mode directory_mode") &&
	    str_only(value_show(ar, v), "01234567"))
		return value_printf(ar, "%04" PRId64, v->integer);
	return v;
}

static int
gather_arguments(struct ansible_task *m)
{
	struct arena *ar = m->task->arena;
	const struct value *given = m->options->arguments;
	struct value *no_log = m->options->no_log;
	const struct value *hidden =
	    list_split(ar, value_is(no_log, VALUE_BOOL) ? NULL : no_log, ",");

	m->arguments = dict_new(ar);
	for (size_t i = 0; i < given->len; i++) {
		struct str name = value_show(ar, given->keys[i]);

		str_skip(&name, "m_");
		if (str_starts(name, "_ansible_"))
			return err_set(m->task->err, "%s is for thinctl to set", name.ptr);
		dict_set(m->arguments, name.ptr, as_ansible_reads(ar, name.ptr, given->items[i]));
	}
	m->secrets = list_new(ar);
	for (size_t i = 0; i < hidden->len; i++) {
		struct value *secret = dict_find(m->arguments, hidden->items[i]);

		if (secret == NULL)
			return err_set(m->task->err,
			    "no_log names %s, which is not an argument here",
			    value_repr(ar, hidden->items[i]));
		list_add(m->secrets, secret);
	}
	return 0;
}

static bool
is_builtin_among(const struct ansible_task *m, const char *import_names)
{
	return !value_truthy(dict_get(m->description, "in_tree")) &&
	    str_among(dict_text(m->description, "import_name"), import_names);
}

static bool
is_yes(struct arena *ar, const struct value *v)
{
	return v != NULL && str_among(str_ascii_lower(ar, value_show(ar, v)), "true yes on y t 1");
}

static int
refuse_source_on_master(const struct ansible_task *m)
{
	bool has_content = dict_get(m->arguments, "content") != NULL;

	if (!is_builtin_among(m, NEED_REMOTE_SOURCE) ||
	    (!has_content &&
		(dict_get(m->arguments, "src") == NULL ||
		    is_yes(m->task->arena, dict_get(m->arguments, "remote_src")))))
		return 0;
	return err_set(m->task->err,
	    "%s, %s needs an action plugin of Ansible's controller; "
	    "file.managed and archive.extracted send files",
	    has_content ? "with content" : "without remote_src", m->name);
}

static void
add_own_arguments(struct ansible_task *m)
{
	struct value *a = m->arguments;

	/* The Ansible module knows `cmd` only by this name, which Ansible's controller gives it. */
	if (is_builtin_among(m, "ansible.modules.command") && dict_get(a, "cmd") != NULL)
		dict_set(a, "_raw_params",
		    value_str(m->task->arena, value_show(m->task->arena, dict_take(a, "cmd"))));
	dict_set_bool(a, "_ansible_check_mode", m->check_mode);
	dict_set_bool(a, "_ansible_diff", true);
	/* Otherwise an Ansible module writes its arguments to the host's syslog. */
	dict_set_bool(a, "_ansible_no_log", true);
	dict_set_bool(a, "_ansible_debug", false);
	dict_set_int(a, "_ansible_verbosity", 0);
	dict_set(a, "_ansible_version", dict_get(m->description, "version"));
	dict_set_text(a, "_ansible_module_name", m->name);
	dict_set_text(a, "_ansible_shell_executable", "/bin/sh");
	dict_set_text(a, "_ansible_tmpdir", m->scratch.dir);
	dict_set_text(a, "_ansible_remote_tmp", m->scratch.dir);
}

const char *
ansible_json(const struct ansible_task *m, const struct value *v)
{
	struct buf text = buf_new(m->task->arena);
	struct json_format format = { .ascii = true, .lenient = true };

	return json_write(&text, v, format, m->task->err) < 0 ? NULL : buf_text(&text);
}

const char *
ansible_interpreter(const struct ansible_task *m)
{
	struct task *t = m->task;
	const char *named = dict_text(m->description, "interpreter");
	const char *path = words_getenv(m->spec.env, "PATH");
	const struct value *preferred = list_of(t->arena, dict_get(m->description, "pythons"));
	struct words names = words_new(t->arena);

	if (dict_text(m->description, "fragment") != NULL)
		return dict_text(m->description, "fragment");
	for (size_t i = 0; i < preferred->len; i++)
		words_add(&names, value_show_text(t->arena, preferred->items[i]));
	words_extend(&names, named != NULL ? WORDS(named) : PYTHON_NAMES);
	const char *found = python_process_find(t, names.items, path);

	if (found != NULL)
		return found;
	return err_null(t->err, "the Ansible module %s needs %s, which this host does not have",
	    m->name, named != NULL ? named : "Python 3");
}

static struct value *
skipped(const struct ansible_task *m)
{
	struct value *result = dict_new(m->task->arena);

	dict_set_bool(result, "changed", false);
	dict_set_bool(result, "skipped", true);
	dict_set(result, "msg",
	    value_printf(m->task->arena,
		"The Ansible module %s does not declare support for check mode, so it was not run",
		m->name));
	return result;
}

static struct value *
run_in_scratch(struct ansible_task *m)
{
	struct task *t = m->task;
	const char *last_part = strrchr(dict_text(m->description, "import_name"), '.') + 1;
	struct command command = { .options = m->options->command };
	struct proc_result ended;

	m->delicate =
	    !value_truthy(dict_get(m->description, "in_tree")) && str_among(last_part, DELICATE);
	add_own_arguments(m);
	if (command_prepare(t, &command, m->scratch.dir, &m->spec) < 0)
		return NULL;
	int rc = value_is_text(dict_get(m->description, "style"), "python") ?
	    python_run(m, &ended) :
	    program_run(m, &ended);

	return rc < 0 ? NULL : output_read(m, &ended);
}

struct value *
ansible_run(struct ansible_task *m)
{
	struct task *t = m->task;

	if ((m->description = describe(m)) == NULL || gather_arguments(m) < 0 ||
	    refuse_source_on_master(m) < 0 || command_check(t, &m->options->command) < 0)
		return NULL;
	if (m->check_mode && !value_truthy(dict_get(m->description, "check_mode")))
		return skipped(m);
	if ((!m->check_mode && gate_check(t, m->name) < 0) ||
	    scratch_open_for_task(t, command_user(t, &m->options->command), &m->scratch) < 0)
		return NULL;
	struct value *result = run_in_scratch(m);

	scratch_close(&m->scratch);
	return result;
}
