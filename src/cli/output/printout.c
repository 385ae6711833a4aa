#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "cli/config/config.h"
#include "cli/output/by_host.h"
#include "cli/output/check_summary.h"
#include "cli/output/findings.h"
#include "cli/output/grouping/groups.h"
#include "cli/output/output.h"
#include "cli/output/printout.h"
#include "cli/output/rows.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/functions/state.h"

#define INDENT_MAX 16

bool
printout_wants_colour(const struct config *c, int fd)
{
	const char *no_color = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");

	if (config_flag(c, "no_color") || config_flag(c, "cron"))
		return false;
	if (config_flag(c, "force_color"))
		return true;
	return config_flag(c, "color") && isatty(fd) && (no_color == NULL || *no_color == '\0') &&
	    terminal != NULL && strcmp(terminal, "dumb") != 0;
}

static bool
is_for_terminal(const struct config *c, int fd)
{
	return isatty(fd) && config_text(c, "output_file") == NULL && !config_flag(c, "cron");
}

static int
read_style(struct output_style *style, const struct config *c, int fd, struct err *e)
{
	const char *indent = config_text(c, "output_indent");
	bool cron = config_flag(c, "cron");
	int64_t spaces = 0;

	if (indent != NULL && (!str_to_int(str_of(indent), 10, &spaces) || spaces > INDENT_MAX))
		return err_set(e, "%s: the indent must be a whole number, at most %d",
		    config_origin(c, "output_indent"), INDENT_MAX);
	*style = (struct output_style){
		.colour = printout_wants_colour(c, config_text(c, "output_file") == NULL ? fd : -1),
		.state_output = config_text(c, "state_output"),
		.state_verbose = config_flag(c, "state_verbose") && !cron,
		.indent = (int)MAX_OF(spaces, -1),
		.columns = is_for_terminal(c, fd) ? output_terminal_size(fd).ws_col : 0,
		.started = time(NULL),
	};
	if (is_for_terminal(c, fd) || config_is_option(c, "output_lines"))
		style->lines = (size_t)config_count(c, "output_lines");
	/* The mail from cron must say what has changed, and why a state has failed. */
	if (cron && !config_is_option(c, "state_output"))
		style->state_output = "full";
	return 0;
}

/* Whoever has adjusted Salt's outputters wants to see them. */
static bool
has_output_setting(const struct config *c)
{
	static const char *const names[] = { "output", "state_output", "state_verbose",
		"output_indent", "static" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strcmp(config_origin(c, names[i]), "default") != 0)
			return true;
	return false;
}

int
printout_start(struct printout *p, const struct config *c, const char *function, size_t hosts,
    int fd, struct err *e)
{
	function = function != NULL ? function : "";
	bool grouped = hosts > 1 && is_for_terminal(c, fd) && !has_output_setting(c) &&
	    !sls_function_is_orchestration(function);
	/* Salt has no state.diff, so no script expects another format of it. */
	bool is_diff = strcmp(function, "state.diff") == 0 && !has_output_setting(c);

	*p = (struct printout){ .arena = c->arena,
		.outputter = output_choose(
		    grouped || is_diff ? "grouped" : config_text(c, "output"), function, e),
		.held = config_flag(c, "static") ? dict_new(c->arena) : NULL,
		.for_one_host = grouped && !is_diff ? output_choose(NULL, function, e) : NULL,
		.first_host = buf_new(c->arena),
		.groups = groups_new(c->arena),
		.rows = rows_new(c->arena) };
	if (p->outputter == NULL || read_style(&p->style, c, fd, e) < 0)
		return -1;
	p->style.function = function;
	return 0;
}

bool
printout_collects(const struct printout *p)
{
	return p->held != NULL || p->outputter->show_groups != NULL ||
	    p->outputter->show_rows != NULL;
}

static void
hold(struct printout *p, const char *id, struct value *result)
{
	struct buf text = buf_new(arena_new());

	p->outputter->add_host(&text, &p->style, id, result);
	dict_set(p->held, id, value_str(p->arena, buf_str(&text)));
	arena_free(text.arena);
}

static void
add_held(const struct printout *p, struct buf *out)
{
	const struct value *ids = output_hosts_in_order(out->arena, p->held, p->order);

	for (size_t i = 0; i < ids->len; i++) {
		buf_add_text(out, i == 0 ? p->outputter->before : p->outputter->between);
		buf_add(out, dict_find(p->held, ids->items[i])->str);
	}
}

static void
add_host(struct printout *p, struct buf *out, const char *id, struct job_result result)
{
	const struct outputter *o = p->outputter;

	if (!printout_collects(p))
		buf_add_text(out, p->hosts == 0 ? o->before : o->between);
	if (p->hosts++ == 0 && p->for_one_host != NULL)
		p->for_one_host->add_host(&p->first_host, &p->style, id, result.value);
	if (o->show_groups != NULL && strcmp(p->style.function, "state.check") == 0)
		result.value = check_summary_findings(out->arena, result.value);
	if (o->show_groups != NULL)
		findings_add(p->groups, &p->style, id, result);
	else if (o->show_rows != NULL)
		rows_add(p->rows, id, result);
	else if (p->held != NULL)
		hold(p, id, result.value);
	else
		o->add_host(out, &p->style, id, result.value);
}

static enum host_outcome
outcome_of_states(const struct value *run)
{
	for (size_t i = 0; i < run->len; i++) {
		struct state_result state = output_state_at(run, i);

		if (result_has_failed(&state))
			return HOST_FAILED;
	}
	return HOST_SUCCEEDED;
}

void
printout_add(struct printout *p, struct buf *out, const char *id, struct job_result result)
{
	if ((p->outputter->show_groups == NULL && p->outputter->show_rows == NULL) ||
	    !sls_function_is_orchestration(p->style.function) || !value_truthy(result.value) ||
	    !output_is_state_run(result.value)) {
		add_host(p, out, id, result);
		return;
	}
	const struct value *hosts = by_host(out->arena, id, result.value);

	for (size_t i = 0; i < hosts->len; i++)
		add_host(p, out, hosts->keys[i]->str.ptr,
		    (struct job_result){
			outcome_of_states(hosts->items[i]), .value = hosts->items[i] });
}

void
printout_finish(struct printout *p, struct buf *out)
{
	const struct outputter *o = p->outputter;

	p->rows->order = p->order;
	buf_add_text(out, p->hosts == 0 ? o->before : "");
	if (p->hosts == 1 && p->for_one_host != NULL)
		buf_add(out, buf_str(&p->first_host));
	else if (o->show_groups != NULL)
		o->show_groups(out, &p->style, p->groups);
	else if (o->show_rows != NULL)
		o->show_rows(out, &p->style, p->rows);
	else if (p->held != NULL)
		add_held(p, out);
	buf_add_text(out, o->after);
}
