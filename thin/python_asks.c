/* Answers what a tree's Python asks: __salt__, __states__, __pillar__ and the like. */

#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "python/claims.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/derivation.h"
#include "thin/family.h"
#include "thin/function.h"
#include "thin/master.h"
#include "thin/python.h"
#include "thin/salt_thin.h"
#include "thin/state.h"

struct question {
	struct task *task;
	const struct state *state;
	struct value *body;
	const char *name;
	bool of_states;
};

static struct value *
returned(const struct question *q, struct value *v)
{
	struct value *answer = dict_new(q->task->arena);

	if (v == NULL)
		return NULL;
	dict_set(answer, "return", v);
	dict_set_int(answer, "facts", q->task->agent->facts_version);
	return answer;
}

/* MODULE.mod_watch stands for the watch function of the state `sfun`. */
static const struct state_def *
native_state(const struct question *q, const char *sfun)
{
	struct str module;
	struct str function;

	str_cut(str_of(q->name), ".", &module, &function);
	if (!str_is(function, "mod_watch"))
		return state_find(q->name);
	if (sfun == NULL)
		sfun = str_is(module, "service") ? "running" : "run";
	const struct state_def *def =
	    state_find(str_printf(q->task->arena, "%.*s.%s", STR_ARG(module), sfun));

	return def != NULL && def->watch != NULL ? def : NULL;
}

static struct value *
answer_has(const struct question *q)
{
	if (python_claim(python_description(q->task->agent), q->of_states ? "states" : "modules",
		q->name) == CLAIM_MODULE)
		return value_bool(false);
	if (q->of_states)
		return value_bool(native_state(q, NULL) != NULL);
	const struct value *parameters = function_native_parameters(q->task, q->name);

	return parameters != NULL ? value_bool(value_given(parameters)) : NULL;
}

static struct value *
answer_names(const struct question *q)
{
	struct task *t = q->task;
	struct value *names = q->of_states ? list_new(t->arena) : function_names(t->arena);

	for (const struct family *const *family = agent_families; q->of_states && *family != NULL;
	     family++)
		for (const struct state_def *const *table = (*family)->states;
		     table != NULL && *table != NULL; table++)
			for (const struct state_def *def = *table; def->run != NULL; def++)
				list_add_text(names, def->signature.name);
	if (q->of_states || t->agent->is_detached)
		return names;
	const struct value *manuals = master_ask(t, "manuals", dict_new(t->arena));

	if (manuals == NULL)
		return NULL;
	list_extend(names, dict_keys(t->arena, manuals));
	return names;
}

static struct value *
answer_function(const struct question *q)
{
	struct value *positional = dict_get(q->body, "args");
	struct value *keywords = dict_get(q->body, "kwargs");

	q->task->gate_open = true;
	struct value *result = function_call_native(q->task, q->name, positional, keywords);

	return returned(q, derivation_of_call(q->task, q->name, result, positional, keywords));
}

static int
run_state(const struct question *q, struct state *st)
{
	struct task *t = q->task;
	struct value *keywords = dict_get(q->body, "kwargs");
	const struct value *positional = list_of(t->arena, dict_get(q->body, "args"));
	const struct state_def *def = native_state(q, dict_text(keywords, "sfun"));
	bool only_watch = str_ends(str_of(q->name), ".mod_watch");
	struct str module;
	struct str function;

	if (def == NULL)
		return err_set(t->err, "there is no state function '%s'", q->name);
	dict_take(keywords, "sfun");
	st->test |= value_truthy(dict_take(keywords, "test"));
	st->low = roles_by_name(t->arena, &def->signature, positional, keywords);
	if (dict_get(st->low, "name") == NULL && positional->len > 0)
		dict_set(st->low, "name", positional->items[0]);
	if (dict_get(st->low, "name") == NULL)
		return err_set(t->err, "%s needs the argument 'name'", q->name);
	if (st->plan == NULL &&
	    (value_truthy(dict_get(st->low, "clean")) || strcmp(q->name, "file.accumulated") == 0))
		return err_set(t->err, "%s can do that only in a state run", q->name);
	st->name = value_show_text(t->arena, dict_get(st->low, "name"));
	str_cut(str_of(q->name), ".", &module, &function);
	dict_set(st->low, "state", value_str(t->arena, module));
	dict_set(st->low, "fun", value_str(t->arena, function));
	if (dict_text(st->low, "saltenv") != NULL)
		t->saltenv = dict_text(st->low, "saltenv");
	if (dict_text(st->low, "runas") != NULL)
		t->runas = dict_text(st->low, "runas");
	master_permit(t, &def->signature, st->low);
	const void *args = args_bind(t->arena, &def->signature, NULL,
	    low_keywords(t->arena, &def->signature, st->low), t->err);

	state_note_managed(t, st->name);
	if (args == NULL || (only_watch ? def->watch : def->run)(st, args) < 0)
		return -1;
	return accounts_check(t);
}

/* Python can make a state a dry run, but cannot make a dry run real. */
static struct value *
answer_state(const struct question *q)
{
	struct task *t = q->task;
	struct state st = state_for_function(t);
	struct value *result = dict_new(t->arena);

	st.test = t->agent->options.test || value_truthy(dict_get(q->body, "test"));
	if (q->state != NULL) {
		st.test |= q->state->test;
		st.id = q->state->id;
		st.plan = q->state->plan;
		st.number = q->state->number;
	}
	t->gate_open = false;
	if (run_state(q, &st) < 0) {
		state_ok(&st, "%s", t->err->text);
		st.result = STATE_FAILED;
	}
	dict_set_text(result, "name", st.name);
	dict_set(result, "result",
	    st.result == STATE_PENDING ? value_none() : value_bool(st.result == STATE_SUCCEEDED));
	dict_set_text(result, "comment", buf_text(&st.comment));
	dict_set(result, "changes", st.changes);
	if (st.warnings->len > 0)
		dict_set(result, "warnings", st.warnings);
	return returned(q, result);
}

static struct value *
answer_fact(const struct question *q)
{
	struct task *t = q->task;
	struct value *packed = dict_get(dict_get(t->agent->files, "python|facts"), q->name);
	struct value *running = t->agent->python->running;

	if (strcmp(q->name, "running") == 0)
		return running != NULL ? running : dict_new(t->arena);
	return t->agent->is_detached && packed != NULL ? packed : master_ask(t, "fact", q->body);
}

/* The path of the thin of Salt's own Python, or None. */
static struct value *
answer_salt(const struct question *q)
{
	struct task *t = q->task;
	struct value *thin = t->agent->is_detached ? dict_get(t->agent->files, SALT_THIN_KEY) :
						     master_ask(t, "salt", q->body);

	if (!value_given(thin))
		return thin != NULL || t->agent->is_detached ? value_none() : NULL;
	const char *path = salt_thin_obtain(t, thin);

	return path != NULL ? value_text(t->arena, path) : NULL;
}

static struct value *
answer_log(const struct question *q)
{
	const char *text = dict_text(q->body, "text");

	master_log(q->task,
	    value_is_text(dict_get(q->body, "level"), "error") ? "error" : "warning",
	    text != NULL ? text : "");
	return value_none();
}

static struct value *
answer_yaml_load(const struct question *q)
{
	const struct value *text = dict_get(q->body, "text");

	return value_is_string(text) ? yaml_load(q->task->arena, text->str, NULL, q->task->err) :
				       err_null(q->task->err, "YAML must be text");
}

static struct value *
answer_yaml_dump(const struct question *q)
{
	const struct value *flow = dict_get(q->body, "flow");
	const struct value *data = dict_get(q->body, "data");
	struct buf text = buf_new(q->task->arena);
	struct yaml_format format = {
		.layout = value_truthy(flow) ? YAML_LAYOUT_FLOW : YAML_LAYOUT_BLOCK,
		.indent = (int)dict_int(q->body, "indent", 0),
		.width = (int)dict_int(q->body, "width", 0),
		.ascii = value_truthy(dict_get(q->body, "ascii")),
		.keep_order = value_truthy(dict_get(q->body, "keep_order")),
		.explicit_start = value_truthy(dict_get(q->body, "explicit_start")),
	};

	if (!value_given(flow))
		format.layout = YAML_LAYOUT_MIXED;
	if (yaml_dump(&text, data != NULL ? data : value_none(), format, q->task->err) < 0)
		return NULL;
	return value_from_buf(&text);
}

static const struct {
	const char *name;
	struct value *(*answer)(const struct question *);
} questions[] = {
	{ "fact", answer_fact },
	{ "function", answer_function },
	{ "has", answer_has },
	{ "log", answer_log },
	{ "names", answer_names },
	{ "salt", answer_salt },
	{ "state", answer_state },
	{ "yaml_dump", answer_yaml_dump },
	{ "yaml_load", answer_yaml_load },
};

struct value *
python_answer(struct task *t, const struct state *state, struct value *body)
{
	const char *ask = dict_text(body, "ask");
	const char *name = dict_text(body, "name");
	struct question q = { t, state, body, name != NULL ? name : "",
		value_is_text(dict_get(body, "kind"), "states") };

	if (ask == NULL)
		return err_null(t->err, "Python's question is malformed");
	t->from_command_line = false;
	t->may_ask_master = true;
	for (size_t i = 0; i < COUNT_OF(questions); i++)
		if (strcmp(ask, questions[i].name) == 0)
			return questions[i].answer(&q);
	return master_ask(t, ask, body);
}
