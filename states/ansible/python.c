/* Runs an Ansible module in the Python that stays up. warm.py describes the requests. */

#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/proc.h"
#include "base/process_table.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/ansible/interpreter.h"
#include "states/ansible/task.h"
#include "thin/agent.h"
#include "thin/master.h"
#include "thin/python_process.h"
#include "thin/register.h"
#include "thin/store.h"
#include "thin/tool.h"

#define BASIC "ansible.module_utils.basic"

/* The Ansible module and its imports, by import name. */
static struct value *
needed_files(const struct ansible_task *m)
{
	struct value *files = container_clone(m->task->arena, dict_get(m->description, "imports"));

	dict_set(files, dict_text(m->description, "import_name"), dict_get(m->description, "file"));
	return files;
}

/* Whether the interpreter has imported another version of a file, as from another saltenv. */
static bool
conflicts(const struct ansible_task *m, const struct interpreter *python)
{
	const struct value *imports = dict_get(m->description, "imports");

	for (size_t i = 0; i < imports->len; i++) {
		const struct value *had = dict_find(python->has, imports->keys[i]);

		if (value_given(had) && !value_equal(had, dict_get(imports->items[i], "digest")))
			return true;
	}
	return false;
}

static void
announce_source(
    struct arena *ar, struct value *list, const char *name, bool is_package, size_t size)
{
	struct value *entry = list_new(ar);

	list_add_text(entry, name);
	list_add(entry, value_bool(is_package));
	list_add(entry, value_int(ar, (int64_t)size));
	list_add(list, entry);
}

static int
add_source(const struct ansible_task *m, const struct value *description, struct buf *sources)
{
	struct master_file file = master_file_of(description);
	const char *alias = dict_text(description, "alias");

	if (alias != NULL)
		buf_printf(sources,
		    "import importlib, sys\nsys.modules[__name__] = "
		    "importlib.import_module('%s')\n",
		    alias);
	return file.digest != NULL ? master_fetch(m->task, &file, sink_to_buf(sources)) : 0;
}

/* Adds the files that the interpreter lacks to the request. */
static int
add_sources(const struct ansible_task *m, struct interpreter *python, struct value *request,
    struct buf *sources)
{
	struct arena *ar = m->task->arena;
	const struct value *files = needed_files(m);
	struct value *announced = dict_ensure(request, "sources", VALUE_LIST);
	struct value *warm = dict_ensure(request, "warm", VALUE_LIST);
	struct value *missing = dict_new(ar);

	for (size_t i = 0; i < files->len; i++) {
		const struct value *had = dict_find(python->has, files->keys[i]);

		if (had == NULL ||
		    (value_given(had) && !value_equal(had, dict_get(files->items[i], "digest"))))
			dict_put(missing, files->keys[i], files->items[i]);
	}
	if (python->has->len == 0) {
		buf_printf(sources, "__version__ = '%s'\n__author__ = ''\n",
		    dict_text(m->description, "version"));
		announce_source(ar, announced, "ansible", true, sources->len);
		list_add_text(warm, BASIC);
	}
	if (store_fill(m->task, missing) < 0)
		return -1;
	for (size_t i = 0; i < missing->len; i++) {
		const char *name = missing->keys[i]->str.ptr;
		size_t before = sources->len;

		if (add_source(m, missing->items[i], sources) < 0)
			return -1;
		announce_source(ar, announced, name,
		    value_truthy(dict_get(missing->items[i], "package")), sources->len - before);
		dict_set_text(python->has, name, dict_text(missing->items[i], "digest"));
		if (strcmp(name, dict_text(m->description, "import_name")) != 0)
			list_add_text(warm, name);
	}
	return 0;
}

static struct value *
new_request(const struct ansible_task *m)
{
	struct arena *ar = m->task->arena;
	struct value *request = dict_new(ar);
	struct value *wrapped = dict_new(ar);
	mode_t mask = umask(0);

	umask(mask);
	dict_set(wrapped, "ANSIBLE_MODULE_ARGS", m->arguments);
	const char *arguments = ansible_json(m, wrapped);

	dict_set_text(request, "arguments", arguments);
	dict_set(request, "module", dict_get(m->description, "import_name"));
	dict_set(request, "imports", dict_keys(ar, dict_get(m->description, "imports")));
	dict_set_text(request, "cwd", m->spec.cwd);
	dict_set_text(request, "tmp", m->scratch.dir);
	dict_set_int(request, "umask", m->spec.umask != NULL ? *m->spec.umask : mask);
	dict_set_bool(request, "merge", m->spec.merge_stderr);
	dict_set(request, "env", list_new(ar));
	for (const char *const *entry = m->spec.env; *entry != NULL; entry++)
		list_add_text(dict_get(request, "env"), *entry);
	return arguments != NULL ? request : NULL;
}

static struct value *
submit(const struct ansible_task *m, struct interpreter *python, int64_t deadline)
{
	struct value *request = new_request(m);
	struct buf sources = buf_new(m->task->arena);
	const char *line = request == NULL || add_sources(m, python, request, &sources) < 0 ?
	    NULL :
	    ansible_json(m, request);

	if (line == NULL ||
	    interpreter_send(m, python, str_of(str_printf(m->task->arena, "%s\n", line))) < 0 ||
	    interpreter_send(m, python, buf_str(&sources)) < 0)
		return NULL;
	return interpreter_receive(m, python, deadline);
}

/*
 * The janitor would end the task along with its parent, whatever its stop_grace. So it watches only
 * the task meanwhile; the interpreter leaves by itself when its input ends.
 */
static struct value *
supervise(const struct ansible_task *m, struct interpreter *python, int64_t deadline,
    struct proc_result *ended)
{
	struct task *t = m->task;

	janitor_watch_program(
	    t->agent, &(struct proc){ ended->pid, -1, -1, -1 }, agent_grace(t, m->delicate));
	janitor_forget_program(t->agent, python->process.proc.pid);
	struct value *answer = interpreter_send(m, python, STR("go\n")) < 0 ?
	    NULL :
	    interpreter_receive(m, python, deadline);

	if (!value_given(answer)) {
		process_tree_signal(&(struct process_tree){ { ended->pid }, 1 }, SIGKILL);
		kill(-ended->pid, SIGKILL);
	}
	ended->timed_out = value_is(answer, VALUE_NONE);
	if (ended->timed_out)
		answer = interpreter_receive(m, python, CLOCK_NEVER);
	if (answer != NULL)
		janitor_watch_program(t->agent, &python->process.proc, 0);
	janitor_forget_program(t->agent, ended->pid);
	return answer;
}

/* Returns the task's process. */
static pid_t
start_task(const struct ansible_task *m, struct interpreter **python, int64_t deadline)
{
	for (int attempt = 0; attempt < 3; attempt++) {
		if ((*python = interpreter_for(m)) == NULL)
			return -1;
		const struct value *answer =
		    conflicts(m, *python) ? dict_new(m->task->arena) : submit(m, *python, deadline);

		if (dict_int(answer, "started", 0) > 1)
			return (pid_t)dict_int(answer, "started", 0);
		python_process_end(m->task, &(*python)->process, 0);
		if (answer == NULL)
			return -1;
		if (answer->kind == VALUE_NONE)
			break;
	}
	return err_set(m->task->err, "Python did not start the Ansible module %s", m->name);
}

int
python_run(struct ansible_task *m, struct proc_result *ended)
{
	int64_t deadline = clock_deadline(m->spec.timeout);
	struct interpreter *python;

	*ended = (struct proc_result){ .pid = start_task(m, &python, deadline) };
	if (ended->pid < 0)
		return -1;
	const struct value *answer = supervise(m, python, deadline, ended);

	if (m->task->agent->is_fork)
		python_process_end(m->task, &python->process, 0);
	if (dict_text(answer, "stdout") == NULL || dict_text(answer, "stderr") == NULL)
		return answer == NULL ? -1 : err_set(m->task->err, "Python's answer is malformed");
	ended->status = (int)dict_int(answer, "status", 1);
	ended->truncated = value_truthy(dict_get(answer, "truncated"));
	ended->out = dict_get(answer, "stdout")->str;
	ended->err = dict_get(answer, "stderr")->str;
	list_extend(m->secrets, list_of(m->task->arena, dict_get(answer, "secrets")));
	return 0;
}
