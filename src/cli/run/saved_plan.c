#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/log.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/words.h"
#include "cli/approval/plan_file.h"
#include "cli/approval/plan_key.h"
#include "cli/approval/proposal.h"
#include "cli/config/command_line.h"
#include "cli/config/config.h"
#include "cli/history/description.h"
#include "cli/output/output.h"
#include "cli/output/printout.h"
#include "cli/run/report.h"
#include "cli/run/saved_plan.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"

/* Returns 1 for an intact plan of this master's, 0 for another master's, or -1. */
static int
read_plan(
    const struct config *c, const char *path, struct proposal *p, struct str *key, struct err *e)
{
	if (plan_file_read(c->arena, path, p, e) < 0)
		return -1;
	int found = plan_key_read(c, key, e);

	if (found <= 0 || !plan_file_names_key(p, *key))
		return MIN_OF(found, 0);
	return plan_file_is_intact(p, *key) ?
	    1 :
	    err_set(e, "%s has been altered since it was saved", path);
}

int
saved_plan_open(const struct config *c, struct proposal *p, struct str *key, struct err *e)
{
	const char *path = config_text(c, "apply_plan");
	int is_ours = read_plan(c, path, p, key, e);

	if (is_ours == 0)
		return err_set(e,
		    "%s was not made with the key %s, so it cannot be checked here; "
		    "apply it where it was made, or copy that master's key",
		    path, plan_key_path(c));
	return is_ours;
}

/* The words that the plan holds only in masked form are `given` again, in their order. */
static int
fill_in_secrets(struct arena *ar, struct value *words, const char *const *given, struct err *e)
{
	for (size_t i = 0; i < words->len; i++) {
		const char *word = words->items[i]->str.ptr;
		size_t len = args_keyword_length(word);

		if (strstr(word, SECRET_MASK) == NULL)
			continue;
		if (*given == NULL || args_keyword_length(*given) != len ||
		    strncmp(word, *given, len) != 0)
			return err_set(e,
			    "the plan does not hold the secret in %s; give that argument again, "
			    "after the plan's name",
			    words_quote(ar, WORDS(word)));
		container_replace(words, i, value_text(ar, *given++));
	}
	return *given == NULL ?
	    0 :
	    err_set(
		e, "--apply-plan takes the target, the function and the arguments from the plan");
}

int
saved_plan_restore(const struct config *c, struct command_line *line, struct err *e)
{
	struct proposal p;
	struct str key;

	if (saved_plan_open(c, &p, &key, e) < 0)
		return -1;
	const struct value *command = dict_get(p.members, "command");

	if (fill_in_secrets(c->arena, dict_get(command, "words"), line->words.items, e) < 0)
		return -1;
	return description_restore(c->arena, command, line, e) < 0 ?
	    err_wrap(e, "cannot apply %s", config_text(c, "apply_plan")) :
	    0;
}

static int
check_showing(const struct config *c, struct err *e)
{
	for (const char *const *name = WORDS("confirm", "save_plan", "apply_plan", "retry_failed");
	     *name != NULL; name++)
		if (config_is_option(c, *name))
			return err_set(
			    e, "--show-plan does not go with %s", config_origin(c, *name));
	if (c->line->words.len > 0)
		return err_set(e, "--show-plan takes a file, and no other word");
	if (value_is_text(config_value(c, "output"), "events"))
		return err_set(e, "--show-plan has no events to stream");
	return 0;
}

int
saved_plan_show(const struct config *c, struct err *e)
{
	const char *path = config_text(c, "show_plan");
	struct buf text = buf_new(c->arena);
	struct printout printout;
	struct proposal p;
	struct str key;
	int is_ours = check_showing(c, e) < 0 ? -1 : read_plan(c, path, &p, &key, e);

	if (is_ours < 0)
		return -1;
	const struct value *hosts = proposal_hosts(&p);
	const char *function = dict_text(dict_get(p.members, "command"), "function");

	if (printout_start(&printout, c, function, hosts->len,
		config_text(c, "output_file") == NULL ? STDOUT_FILENO : -1, e) < 0)
		return -1;
	if (config_text(c, "output") == NULL)
		printout.outputter = output_choose("grouped", function, e);
	proposal_set_style(&p, &printout.style);
	if (printout.outputter->for_people)
		proposal_add_heading(&text, &p);
	for (size_t i = 0; i < hosts->len; i++)
		proposal_print_host(&p, &printout, &text, hosts->keys[i]->str.ptr);
	printout_finish(&printout, &text);
	if (report_without_run(c, buf_str(&text), e) < 0)
		return -1;
	if (!is_ours)
		log_warning("%s was made with another key, so it may have been altered, and cannot "
			    "be applied here",
		    path);
	return 0;
}
