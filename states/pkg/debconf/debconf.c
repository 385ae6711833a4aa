#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/source.h"
#include "states/pkg/debconf/debconf.h"
#include "states/pkg/managers/fetch.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"
#include "thin/tool.h"

#define LISTER "debconf-get-selections"

static int
open_debconf(struct task *t, const char *saltenv, struct pkg *p)
{
	if (pkg_open(t, NULL, p) < 0)
		return -1;
	struct pkg_options *options = ARENA_NEW(t->arena, struct pkg_options);

	*options = *p->options;
	options->saltenv = saltenv;
	p->options = options;
	return p->manager == &pkg_apt ? 0 : pkg_cannot(p, "debconf");
}

/* The answers go through standard input, since some may be passwords. */
static int
load(struct pkg *p, struct str answers)
{
	struct tool tool = {
		.argv = WORDS("debconf-set-selections"), .input = answers, .delicate = true
	};
	struct proc_result result;

	if (pkg_run(p, tool, &result) < 0)
		return -1;
	/* It skips a line with an unknown type or too few words, and only warns of that. */
	if (result.status != 0 || str_find(result.err, STR("skipping line")) != STR_NOT_FOUND)
		return tool_failed(p->task, tool.argv, &result);
	return 0;
}

int
debconf_load_url(struct pkg *p, const char *url)
{
	struct str answers;

	return pkg_fetch(p, url, &answers) < 0 ? -1 : load(p, answers);
}

/* A dict from packages to lists of [question, type, value]. */
static struct value *
parse(struct arena *ar, struct str text, bool with_empty)
{
	struct value *selections = dict_new(ar);
	struct str line;
	struct str package;
	struct str question;
	struct str type;

	while (str_next_line(&text, &line)) {
		if (!str_next_word(&line, &package) || str_starts(package, "#") ||
		    !str_next_word(&line, &question) || !str_next_word(&line, &type) ||
		    (!with_empty && str_trim(line).len == 0))
			continue;
		struct value *answer = list_new(ar);

		list_add(answer, value_str(ar, question));
		list_add(answer, value_str(ar, type));
		list_add(answer, value_str(ar, str_trim(line)));
		list_add(dict_ensure(selections, str_dup(ar, package), VALUE_LIST), answer);
	}
	return selections;
}

static struct value *
current_selections(struct pkg *p, bool with_empty)
{
	if (!tool_exists(p->task, LISTER))
		return err_null(p->err, LISTER " is missing; install debconf-utils");
	const char *text = pkg_query(p, WORDS(LISTER), 0);

	return text != NULL ? parse(p->arena, str_of(text), with_empty) : NULL;
}

/* In a dry run, an earlier state may yet install the program. */
static struct value *
selections_for_state(struct state *st, struct pkg *p)
{
	if (open_debconf(st->task, NULL, p) < 0)
		return NULL;
	return st->test && !tool_exists(st->task, LISTER) ? dict_new(st->arena) :
							    current_selections(p, true);
}

/* The questions whose answers differ from the current ones. */
static struct value *
unanswered(struct arena *ar, const struct value *current, struct str answers)
{
	/* A backslash joins a line to the next. */
	const struct value *wanted = parse(ar, str_of(str_replace(ar, answers, "\\\n", "")), true);
	struct value *questions = list_new(ar);

	for (size_t i = 0; i < wanted->len; i++) {
		const struct value *known = list_of(ar, dict_find(current, wanted->keys[i]));

		for (size_t k = 0; k < wanted->items[i]->len; k++)
			/* The type "seen" sets a flag, which no list of answers shows. */
			if (!value_is_text(wanted->items[i]->items[k]->items[1], "seen") &&
			    list_find(known, wanted->items[i]->items[k]) == CONTAINER_NOT_FOUND)
				list_add(questions, wanted->items[i]->items[k]->items[0]);
	}
	return questions;
}

struct answer {
	const char *package;
	const char *question;
	const char *type;
	const char *value;
	struct value *extra;
};

static const char *
answer_line(struct pkg *p, const struct answer *a)
{
	for (const char *const *word = WORDS(a->package, a->question, a->type); *word != NULL;
	     word++)
		if (**word == '\0' || strpbrk(*word, " \t\r\n") != NULL)
			return err_null(p->err, "'%s' must be a single word", *word);
	if (strpbrk(a->value, "\r\n") != NULL)
		return err_null(p->err, "the answer to %s must be a single line", a->question);
	/* A backslash at the end would join it to the next line. */
	return str_printf(p->arena, "%s %s %s %s%s", a->package, a->question, a->type, a->value,
	    str_ends(str_of(a->value), "\\") ? "" : "\n");
}

struct set_args {
	const char *name;
	struct value *data;
	struct value *others;
};

static const struct arg_spec set_spec[] = {
	ARG(struct set_args, name, ARG_TEXT, "the package", .required = true),
	ARG(struct set_args, data, ARG_DICT, "for each question, its type and value",
	    .required = true),
	ARG(struct set_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static int
set_answer(struct state *st, struct pkg *p, const struct value *current, struct answer answer,
    const struct value *entry)
{
	const struct value *value = dict_get(entry, "value");

	answer.type = dict_text(entry, "type");
	if (answer.type == NULL || value == NULL)
		return err_set(st->err, "%s needs a type and a value", answer.question);
	answer.value = value_given(value) ? value_show_text(st->arena, value) : "";
	if (strcmp(answer.type, "boolean") == 0)
		answer.value = value_truthy(value) &&
			!str_among(
			    str_ascii_lower(st->arena, str_of(answer.value)), "false no off 0") ?
		    "true" :
		    "false";
	const char *line = answer_line(p, &answer);
	if (line == NULL)
		return -1;
	if (unanswered(st->arena, current, str_of(line))->len == 0)
		return 0;
	const char *shown =
	    strcmp(answer.type, "password") == 0 ? "(password hidden)" : answer.value;

	state_plan(st, answer.question,
	    value_printf(st->arena, "%s%s", st->test ? "New value: " : "", shown));
	if (!state_may_change(st, "answer %s", answer.question))
		return 0;
	return load(p, str_of(line)) < 0 ? -1 : state_done(st, "Answered %s", answer.question);
}

static int
debconf_set(struct state *st, const void *args)
{
	const struct set_args *a = args;
	struct pkg p;
	const struct value *current = selections_for_state(st, &p);

	if (current == NULL)
		return -1;
	for (size_t i = 0; i < a->data->len; i++) {
		struct answer answer = { .package = a->name,
			.question = value_show_text(st->arena, a->data->keys[i]) };

		if (set_answer(st, &p, current, answer, a->data->items[i]) < 0)
			return -1;
	}
	return st->changes->len > 0 ? 0 : state_ok(st, "All specified answers are already set");
}

struct file_args {
	const char *name;
	struct value *source;
	const char *template;
	struct value *context;
	struct value *defaults;
	struct value *others;
};

static const struct arg_spec file_spec[] = {
	ARG(struct file_args, name, ARG_TEXT, "any name", .required = true),
	ARG(struct file_args, source, ARG_ANY, "a file for debconf-set-selections",
	    .required = true, .roles = ROLE_SOURCE),
	ARG(struct file_args, template, ARG_TEXT, "render it with this engine",
	    .roles = ROLE_TEMPLATE),
	ARG(struct file_args, context, ARG_DICT, "variables for the template",
	    .roles = ROLE_TEMPLATE_DATA),
	ARG(struct file_args, defaults, ARG_DICT, "variables that context overrides",
	    .roles = ROLE_TEMPLATE_DATA),
	ARG(struct file_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static int
read_answers(
    struct state *st, const struct file_args *a, struct value *variables, struct str *answers)
{
	struct source source;

	if (source_find(st, a->source, &source) < 0 ||
	    (a->template != NULL && source_render(st, &source, a->template, variables) < 0))
		return -1;
	return source_read(st, &source, answers);
}

static int
debconf_set_file(struct state *st, const void *args)
{
	struct str answers;
	struct pkg p;
	const struct value *current = selections_for_state(st, &p);

	if (current == NULL || read_answers(st, args, NULL, &answers) < 0)
		return -1;
	struct value *questions = unanswered(st->arena, current, answers);

	if (questions->len == 0)
		return state_ok(st, "All answers in the file are already set");
	state_plan(st, "questions", questions);
	if (!state_may_change(st, "set the answers in the file"))
		return 0;
	return load(&p, answers) < 0 ? -1 : state_done(st, "Set the answers in the file");
}

const struct state_def debconf_states[] = {
	DEFINE("debconf.set", "A package's questions that have these answers.", set_spec,
	    struct set_args, debconf_set),
	DEFINE("debconf.set_file", "Questions that have the answers in a file.", file_spec,
	    struct file_args, debconf_set_file),
	{ .run = NULL },
};

struct call_args {
	const char *name;
	const char *saltenv;
	bool fetchempty;
	struct value *others;
};

static const struct arg_spec selections_spec[] = {
	ARG(struct call_args, fetchempty, ARG_BOOL, "include empty answers", .fallback = "True"),
	{ 0 },
};

static struct value *
function_get_selections(struct task *t, const void *args)
{
	const struct call_args *a = args;
	struct pkg p;

	return open_debconf(t, NULL, &p) < 0 ? NULL : current_selections(&p, a->fetchempty);
}

static const struct arg_spec show_spec[] = {
	ARG(struct call_args, name, ARG_TEXT, "the package", .required = true),
	{ 0 },
};

static struct value *
function_show(struct task *t, const void *args)
{
	const struct call_args *a = args;
	const struct value *selections =
	    function_get_selections(t, &(struct call_args){ .fetchempty = true });

	if (selections == NULL)
		return NULL;
	struct value *answers = dict_get(selections, a->name);
	return answers != NULL ? answers : value_none();
}

static const struct arg_spec answer_spec[] = {
	ARG(struct answer, package, ARG_TEXT, "the package", .required = true),
	ARG(struct answer, question, ARG_TEXT, "its question", .required = true),
	ARG(struct answer, type, ARG_TEXT, "such as string, boolean or select", .required = true),
	ARG(struct answer, value, ARG_TEXT, "the answer", .required = true),
	ARG(struct answer, extra, ARG_REST, "further words of the answer"),
	{ 0 },
};

static struct value *
function_set(struct task *t, const void *args)
{
	struct answer a = *(const struct answer *)args;
	struct pkg p;

	if (a.extra->len > 0)
		a.value =
		    str_printf(t->arena, "%s %s", a.value, value_join(t->arena, a.extra, " ").ptr);
	if (strcmp(a.type, "boolean") == 0)
		a.value = str_ascii_lower(t->arena, str_of(a.value));
	const char *line = open_debconf(t, NULL, &p) < 0 ? NULL : answer_line(&p, &a);

	return line == NULL || load(&p, str_of(line)) < 0 ? NULL : value_bool(true);
}

static const struct arg_spec path_spec[] = {
	ARG_NAMED("path", struct call_args, name, ARG_TEXT, "a file for debconf-set-selections",
	    .required = true, .roles = ROLE_SOURCE),
	ARG(struct call_args, saltenv, ARG_TEXT, "the environment of a salt:// file"),
	ARG(struct call_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static struct value *
function_set_file(struct task *t, const void *args)
{
	const struct call_args *a = args;
	struct pkg p;

	return open_debconf(t, a->saltenv, &p) < 0 || debconf_load_url(&p, a->name) < 0 ?
	    NULL :
	    value_bool(true);
}

struct template_args {
	struct file_args file;
	const char *saltenv;
};

static const struct arg_spec template_spec[] = {
	ARG_NAMED("path", struct template_args, file.source, ARG_ANY,
	    "a template of a file for debconf-set-selections", .required = true,
	    .roles = ROLE_SOURCE),
	ARG_NAMED("template", struct template_args, file.template, ARG_TEXT, "its engine",
	    .required = true, .roles = ROLE_TEMPLATE),
	ARG_NAMED("context", struct template_args, file.context, ARG_DICT, "its variables",
	    .roles = ROLE_TEMPLATE_DATA),
	ARG_NAMED("defaults", struct template_args, file.defaults, ARG_DICT,
	    "variables that context overrides", .roles = ROLE_TEMPLATE_DATA),
	ARG(struct template_args, saltenv, ARG_TEXT, "the environment of a salt:// file"),
	ARG_NAMED("others", struct template_args, file.others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static struct value *
function_set_template(struct task *t, const void *args)
{
	const struct template_args *a = args;
	struct value *variables = dict_new(t->arena);
	struct task elsewhere = *t;
	struct str answers;
	struct pkg p;

	if (a->saltenv != NULL)
		elsewhere.saltenv = a->saltenv;
	struct state st = state_for_function(&elsewhere);

	dict_extend(variables, a->file.defaults);
	dict_extend(variables, a->file.context);
	if (open_debconf(t, NULL, &p) < 0 || read_answers(&st, &a->file, variables, &answers) < 0)
		return NULL;
	return load(&p, answers) < 0 ? NULL : value_bool(true);
}

const struct function_def debconf_functions[] = {
	DEFINE("debconf.get_selections", "All answers, by package.", selections_spec,
	    struct call_args, function_get_selections),
	DEFINE("debconf.set", "Answer a question.", answer_spec, struct answer, function_set),
	DEFINE("debconf.set_file", "Load a file of answers.", path_spec, struct call_args,
	    function_set_file),
	DEFINE("debconf.set_template", "Render a file of answers, and load it.", template_spec,
	    struct template_args, function_set_template),
	DEFINE("debconf.show", "A package's answers, or None.", show_spec, struct call_args,
	    function_show),
	{ .run = NULL },
};
