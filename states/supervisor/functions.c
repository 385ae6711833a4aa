/* The execution functions of supervisord. */

#include "base/buf.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "states/supervisor/control.h"

#define NAME_ROW(...) \
	ARG(struct supervisor_args, name, ARG_TEXT, "a process, or a group as GROUP:", __VA_ARGS__)

static const struct arg_spec all_spec[] = {
	NAME_ROW(.fallback = "all"),
	ARGS_OF(supervisor_spec),
	{ 0 },
};

static const struct arg_spec named_spec[] = {
	NAME_ROW(.required = true),
	ARGS_OF(supervisor_spec),
	{ 0 },
};

static const struct arg_spec status_spec[] = {
	NAME_ROW(.required = false),
	ARGS_OF(supervisor_spec),
	{ 0 },
};

static const struct arg_spec status_bool_spec[] = {
	NAME_ROW(.required = true),
	ARG(struct supervisor_args, expected_state, ARG_TEXT, "such as RUNNING; by default any"),
	ARGS_OF(supervisor_spec),
	{ 0 },
};

static const struct arg_spec update_spec[] = {
	ARGS_OF(supervisor_spec),
	NAME_ROW(.required = false),
	{ 0 },
};

static const struct arg_spec custom_spec[] = {
	ARG_NAMED("command", struct supervisor_args, name, ARG_TEXT, "a command of supervisorctl's",
	    .required = true),
	ARGS_OF(supervisor_spec),
	{ 0 },
};

static struct value *
tell(struct task *t, const struct supervisor_args *a, const char *verb, bool whole_group)
{
	const char *name = whole_group ? supervisor_group(t->arena, a->name) : a->name;
	const char *said = supervisor_change(t, a, WORDS(verb, name));

	return said != NULL ? value_text(t->arena, said) : NULL;
}

static struct value *
start(struct task *t, const void *args)
{
	return tell(t, args, "start", false);
}

static struct value *
restart(struct task *t, const void *args)
{
	return tell(t, args, "restart", false);
}

static struct value *
stop(struct task *t, const void *args)
{
	return tell(t, args, "stop", false);
}

static struct value *
add(struct task *t, const void *args)
{
	return tell(t, args, "add", true);
}

static struct value *
remove_group(struct task *t, const void *args)
{
	return tell(t, args, "remove", true);
}

static struct value *
reread(struct task *t, const void *args)
{
	return tell(t, args, "reread", true);
}

static struct value *
update(struct task *t, const void *args)
{
	return tell(t, args, "update", true);
}

static struct value *
custom(struct task *t, const void *args)
{
	struct supervisor_args a = *(const struct supervisor_args *)args;
	const char *command = a.name;

	a.name = NULL;
	return tell(t, &a, command, false);
}

static struct value *
status(struct task *t, const void *args)
{
	return supervisor_status(t, args);
}

static struct value *
status_raw(struct task *t, const void *args)
{
	const struct value *processes = supervisor_status(t, args);
	struct buf text = buf_new(t->arena);

	for (size_t i = 0; processes != NULL && i < processes->len; i++) {
		buf_separate(&text, "\n");
		buf_printf(&text, "%-32s %-9s %s", processes->keys[i]->str.ptr,
		    dict_text(processes->items[i], "state"),
		    dict_text(processes->items[i], "reason"));
	}
	return processes != NULL ? value_from_buf(&text) : NULL;
}

static struct value *
status_bool(struct task *t, const void *args)
{
	const struct supervisor_args *a = args;
	const struct value *processes = supervisor_status(t, a);
	const struct value *state = dict_get(dict_get(processes, a->name), "state");

	if (processes == NULL)
		return NULL;
	return value_bool(
	    a->expected_state != NULL ? value_is_text(state, a->expected_state) : state != NULL);
}

const struct function_def supervisor_functions[] = {
	DEFINE("supervisord.add", "Add a group that has been reread.", named_spec,
	    struct supervisor_args, add),
	DEFINE("supervisord.custom", "Run any command of supervisorctl's.", custom_spec,
	    struct supervisor_args, custom),
	DEFINE("supervisord.remove", "Remove a stopped group.", named_spec, struct supervisor_args,
	    remove_group),
	DEFINE("supervisord.reread", "Read the configuration files again.", supervisor_spec,
	    struct supervisor_args, reread),
	DEFINE(
	    "supervisord.restart", "Restart processes.", all_spec, struct supervisor_args, restart),
	DEFINE("supervisord.start", "Start processes.", all_spec, struct supervisor_args, start),
	DEFINE("supervisord.status", "The state of each process.", status_spec,
	    struct supervisor_args, status),
	DEFINE("supervisord.status_bool", "Whether a process is in a state.", status_bool_spec,
	    struct supervisor_args, status_bool),
	DEFINE("supervisord.status_raw", "The states of the processes, as text.", status_spec,
	    struct supervisor_args, status_raw),
	DEFINE("supervisord.stop", "Stop processes.", all_spec, struct supervisor_args, stop),
	DEFINE("supervisord.update", "Apply changes to the configuration.", update_spec,
	    struct supervisor_args, update),
	{ .run = NULL },
};
