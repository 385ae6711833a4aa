#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"
#include "states/ansible/interpreter.h"
#include "states/ansible/task.h"
#include "thin/agent.h"
#include "thin/python_process.h"

#define MEMORY_KEY "ansible.interpreters"
#define PREFIX "\nthinctl "
#define ANSWER_MAX (256 * MIB)
#define SAID_MAX 2000
#define NOT_FOUND_STATUS 127

extern const char warm_program[];

static const struct value_class interpreter_class = { "interpreter", NULL };

/* Tasks share an interpreter if they agree in all that a fork of it cannot change. */
static const char *
identity_of(const struct ansible_task *m, const char *fragment)
{
	const struct proc_identity *who = m->spec.identity;
	struct buf key = buf_new(m->task->arena);

	buf_add_text(&key, fragment);
	if (who != NULL)
		buf_printf(&key, "\n%u %u", (unsigned)who->uid, (unsigned)who->gid);
	for (size_t i = 0; who != NULL && i < who->group_count; i++)
		buf_printf(&key, " %u", (unsigned)who->groups[i]);
	for (const char *const *entry = m->spec.env; *entry != NULL; entry++)
		if (str_starts(str_of(*entry), "PYTHON") || str_starts(str_of(*entry), "LD_"))
			buf_printf(&key, "\n%s", *entry);
	return buf_text(&key);
}

static void *
explain_loss(const struct ansible_task *m, struct interpreter *python, struct str said)
{
	struct task *t = m->task;
	/* Its pipes close a moment before it can be waited for. */
	int status = python_process_end(t, &python->process, 1);

	said = str_trim(str_from(said, said.len > SAID_MAX ? said.len - SAID_MAX : 0));
	if (status == NOT_FOUND_STATUS)
		return err_null(t->err,
		    "the Ansible module %s needs Python 3, which this host does not have: %.*s",
		    m->name, STR_ARG(said));
	return err_null(t->err,
	    "the Python for the Ansible module %s, which must be 3.6 or later, ended with %s%s%.*s",
	    m->name, proc_describe(t->arena, status), said.len > 0 ? ":\n" : "", STR_ARG(said));
}

struct value *
interpreter_receive(const struct ansible_task *m, struct interpreter *python, int64_t deadline)
{
	struct buf text = buf_new(m->task->arena);
	struct str noise;
	struct str line;

	/* Nothing follows an answer until the next request. */
	while (
	    !str_ends(buf_str(&text), "}\n") || !str_cut(buf_str(&text), PREFIX, &noise, &line)) {
		struct pollfd output = { python->process.proc.out, POLLIN, 0 };

		if (poll(&output, 1, clock_poll_timeout(deadline)) == 0)
			return value_none();
		ssize_t got = read(output.fd, buf_room(&text, 16 * KIB), 16 * KIB);

		if (got == 0 || text.len > ANSWER_MAX ||
		    (got < 0 && errno != EAGAIN && errno != EINTR))
			return explain_loss(m, python, buf_str(&text));
		buf_commit(&text, (size_t)MAX_OF(got, 0));
	}
	struct value *answer = json_parse(m->task->arena, line, "Python's answer", m->task->err);

	if (answer == NULL)
		python_process_end(m->task, &python->process, 0);
	return answer;
}

int
interpreter_send(const struct ansible_task *m, struct interpreter *python, struct str bytes)
{
	if (fd_write(python->process.proc.in, bytes) == 0)
		return 0;
	/* The interpreter's output tells why the write failed. */
	if (interpreter_receive(m, python, clock_deadline(1)) != NULL) {
		python_process_end(m->task, &python->process, 0);
		err_format(m->task->err, "the Python for the Ansible module %s takes no requests",
		    m->name);
	}
	return -1;
}

static int
start(const struct ansible_task *m, const char *fragment, struct interpreter *python)
{
	struct task *t = m->task;
	struct str program = str_of(warm_program);
	struct proc_spec spec = {
		.env = m->spec.env, .identity = m->spec.identity, .merge_stderr = true
	};

	if (python_process_start(t, &python->process, spec, fragment, program.len) < 0)
		return -1;
	python->has = dict_new(t->agent->arena);
	const struct value *ready = interpreter_send(m, python, program) < 0 ?
	    NULL :
	    interpreter_receive(m, python, clock_deadline(PYTHON_START_SECONDS));

	if (ready == NULL || value_given(ready))
		return ready != NULL ? 0 : -1;
	python_process_end(t, &python->process, 0);
	return err_set(t->err, "the Python for the Ansible module %s did not start in %d seconds",
	    m->name, PYTHON_START_SECONDS);
}

struct interpreter *
interpreter_for(const struct ansible_task *m)
{
	struct agent *agent = m->task->agent;
	struct value *all = dict_ensure(agent->memory, MEMORY_KEY, VALUE_DICT);
	const char *fragment = ansible_interpreter(m);

	if (fragment == NULL)
		return NULL;
	const char *key = identity_of(m, fragment);

	if (dict_get(all, key) == NULL)
		dict_set(all, key,
		    value_object(agent->arena, &interpreter_class,
			ARENA_NEW(agent->arena, struct interpreter)));
	struct interpreter *python = dict_get(all, key)->self;

	return python_process_is_running(m->task, &python->process) ||
		start(m, fragment, python) == 0 ?
	    python :
	    NULL;
}
