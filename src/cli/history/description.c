#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/words.h"
#include "cli/config/config.h"
#include "cli/config/settings.h"
#include "cli/history/description.h"
#include "cli/output/output.h"
#include "cli/output/tally.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "sls/ansible/ansible_module.h"
#include "sls/pillar/secrets.h"
#include "sls/signatures/signatures.h"
#include "sls/snapshot/files.h"

#define PILLAR_KEYWORD "pillar="
/* Those of state.single that say what a file holds. */
#define CONTENT_KEYWORDS "contents content context dataset defaults repl text"
/* Like a matcher, these change what the words of a command mean. */
#define MEANINGFUL_FLAGS "raw_shell async offline"

struct value *
description_of_configuration(const struct config *c)
{
	struct value *configuration = dict_new(c->arena);

	dict_set_text(configuration, "config_dir", fs_real(c->arena, config_text(c, "config_dir")));
	dict_set_text(
	    configuration, "saltfile", c->saltfile != NULL ? fs_real(c->arena, c->saltfile) : NULL);
	return configuration;
}

/* The options that a repetition needs, which leaves out passwords and those for output. */
static struct value *
kept_options(const struct config *c)
{
	struct value *kept = dict_new(c->arena);
	const struct value *options = c->line->options;

	for (size_t i = 0; i < options->len; i++) {
		const struct setting *s = setting_find(options->keys[i]->str.ptr);

		if (s->type != SETTING_SECRET && !s->for_one_run)
			dict_put(kept, options->keys[i], options->items[i]);
	}
	return kept;
}

static bool
calls_module(const struct job *job, const char *const *words)
{
	bool is_single = strcmp(job->function, "state.single") == 0;

	for (; is_single && *words != NULL; words++)
		if (str_glob("ansible.*", *words) || str_glob("fun=ansible.*", *words))
			return true;
	return strcmp(job->function, ANSIBLE_FUNCTION) == 0;
}

/* The value is written anew, since YAML may have spelled a secret in it with escapes. */
static struct value *
recorded_pillar(struct arena *ar, const struct job *job, const char *word)
{
	struct value *pillar = yaml_argument(ar, str_of(word + strlen(PILLAR_KEYWORD)));
	struct buf text = buf_new(ar);

	pillar_note_secrets(job->opts, pillar);
	if (pillar->kind == VALUE_DICT && !value_holds_secret(ar, pillar))
		return value_text(ar, word);
	buf_add_text(&text, PILLAR_KEYWORD);
	output_json_line(&text,
	    pillar->kind == VALUE_DICT ? value_mask(ar, pillar) : value_text(ar, SECRET_MASK));
	return value_from_buf(&text);
}

/* One module's part of a declaration: `MODULE.FUNCTION: [...]` or `MODULE: [FUNCTION, ...]`. */
static void
note_declared_secrets(struct arena *ar, const char *name, const struct value *items)
{
	struct value *keywords = dict_new(ar);

	for (size_t i = 0; i < items->len; i++)
		if (items->items[i]->kind == VALUE_STR)
			name = str_printf(ar, "%s.%s", name, items->items[i]->str.ptr);
		else if (items->items[i]->kind == VALUE_DICT)
			dict_extend(keywords, items->items[i]);
	signature_note_secrets(signature_of_state(name), NULL, keywords);
}

/* The argument of state.high or state.low, or of state.template_str as far as it is plain YAML. */
static void
note_given_secrets(struct arena *ar, const struct value *data)
{
	struct err ignored;

	if (data->kind == VALUE_STR)
		data = yaml_load(ar, data->str, NULL, &ignored);
	if (dict_text(data, "state") != NULL && dict_text(data, "fun") != NULL)
		signature_note_secrets(signature_of_state(low_function(ar, data)), NULL, data);
	for (size_t i = 0; value_is(data, VALUE_DICT) && i < data->len; i++) {
		const struct value *body = data->items[i];

		for (size_t k = 0; body->kind == VALUE_DICT && k < body->len; k++)
			note_declared_secrets(
			    ar, value_show_text(ar, body->keys[k]), body->items[k]);
	}
}

static void
note_secret_arguments(struct arena *ar, const struct job *job)
{
	const char *state = dict_text(job->keywords, "fun");

	if (str_among(job->function, "state.high state.low state.template_str")) {
		for (size_t i = 0; i < job->positional->len; i++)
			note_given_secrets(ar, job->positional->items[i]);
		for (size_t i = 0; i < job->keywords->len; i++)
			note_given_secrets(ar, job->keywords->items[i]);
	}
	if (strcmp(job->function, "state.single") != 0) {
		signature_note_secrets(
		    signature_of_function(job->function), job->positional, job->keywords);
		return;
	}
	if (job->positional->len > 0 && job->positional->items[0]->kind == VALUE_STR)
		state = job->positional->items[0]->str.ptr;
	if (state != NULL)
		signature_note_secrets(signature_of_state(state), NULL, job->keywords);
}

static struct value *
recorded_words(struct arena *ar, const struct job *job, const char *const *words)
{
	/* Only an Ansible module knows which of its arguments are no_log. */
	bool hides_keywords =
	    calls_module(job, words) || value_truthy(dict_get(job->keywords, "no_log"));
	bool hides_contents = snapshot_contents_are_hidden(job->keywords);
	struct value *recorded = list_new(ar);

	note_secret_arguments(ar, job);
	for (; *words != NULL; words++) {
		size_t len = args_keyword_length(*words);
		const char *keyword = str_dup(ar, (struct str){ *words, len });

		if (len > 0 &&
		    (hides_keywords || (hides_contents && str_among(keyword, CONTENT_KEYWORDS))))
			list_add(recorded, value_printf(ar, "%s=" SECRET_MASK, keyword));
		else if (str_starts(str_of(*words), PILLAR_KEYWORD))
			list_add(recorded, recorded_pillar(ar, job, *words));
		else
			list_add_text(recorded, *words);
	}
	return value_mask(ar, recorded);
}

static const char *
user_name(struct arena *ar, uid_t uid)
{
	const struct passwd *account = getpwuid(uid);

	return account != NULL ? str_dup(ar, str_of(account->pw_name)) : str_printf(ar, "%u", uid);
}

/* `sudo su -` clears the environment, but the kernel still knows who has logged in. */
static const char *
operator_name(struct arena *ar)
{
	const char *login = fs_read_optional(ar, "/proc/self/loginuid");
	int64_t uid;

	for (const char *const *name = WORDS("SUDO_USER", "DOAS_USER"); *name != NULL; name++) {
		const char *caller = getenv(*name);

		if (caller != NULL && *caller != '\0' && strcmp(caller, "root") != 0)
			return caller;
	}
	if (login == NULL || !str_to_int(str_of(login), 10, &uid) || uid == 0 || uid == (uid_t)-1)
		uid = getuid();
	return user_name(ar, (uid_t)uid);
}

struct value *
description_of_command(const struct config *c, const struct job *job)
{
	struct arena *ar = c->arena;
	struct value *command = dict_new(ar);

	dict_set_text(command, "function", job->function);
	dict_set_bool(command, "test", job->test);
	dict_set_text(command, "directory", fs_absolute(ar, "."));
	dict_set(command, "options", kept_options(c));
	dict_set(command, "words", recorded_words(ar, job, c->line->words.items));
	return command;
}

struct value *
description_of_run(
    const struct config *c, const struct job *job, const struct tally *tally, const char *name)
{
	struct arena *ar = c->arena;
	struct value *run = description_of_command(c, job);
	struct value *selected = dict_ensure(run, "selected", VALUE_LIST);
	struct value *words = dict_get(run, "words");

	/* The states may yet use any of it as a secret, and what is written leaves traces. */
	for (size_t i = 0; i < words->len; i++)
		if (str_starts(words->items[i]->str, PILLAR_KEYWORD))
			container_replace(words, i, value_text(ar, PILLAR_KEYWORD SECRET_MASK));
	dict_set_text(run, "id", name);
	dict_set_int(run, "started", time(NULL));
	dict_set_text(run, "operator", operator_name(ar));
	dict_set_text(run, "user", user_name(ar, geteuid()));
	dict_set(run, "configuration", description_of_configuration(c));
	dict_set_bool(run, "cron", config_flag(c, "cron"));
	for (size_t i = 0; i < tally->len; i++)
		list_add_text(selected, tally->hosts[i].id);
	return run;
}

const char *
description_command(struct arena *ar, const struct value *run)
{
	const struct value *recorded = dict_get(run, "words");
	const struct value *options = dict_get(run, "options");
	struct words words = words_new(ar);

	for (size_t i = 0; value_is(options, VALUE_DICT) && i < options->len; i++) {
		const char *name = value_show_text(ar, options->keys[i]);
		const struct setting *s = setting_find(name);

		if (s != NULL && (str_glob("match_*", name) || str_among(name, MEANINGFUL_FLAGS)))
			words_add(&words, setting_option(ar, s));
	}
	for (size_t i = 0; recorded != NULL && i < recorded->len; i++)
		words_add(&words, value_show_text(ar, recorded->items[i]));
	if (value_truthy(dict_get(options, "confirm")))
		words_add(&words, "--confirm");
	if (dict_text(options, "apply_plan") != NULL)
		words_add(
		    &words, str_printf(ar, "--apply-plan=%s", dict_text(options, "apply_plan")));
	return words_quote(ar, words.items);
}

int
description_restore(
    struct arena *ar, const struct value *run, struct command_line *line, struct err *e)
{
	const struct value *options = dict_get(run, "options");
	const struct value *words = dict_get(run, "words");

	line->words = words_new(ar);
	for (size_t i = 0; i < words->len; i++) {
		words_add(&line->words, value_show_text(ar, words->items[i]));
		if (strstr(line->words.items[i], SECRET_MASK) != NULL)
			return err_set(e, "its command line held a secret, which was not recorded");
	}
	for (size_t i = 0; i < options->len; i++) {
		const struct setting *s = setting_find(options->keys[i]->str.ptr);
		struct value *v = s != NULL ? setting_convert(ar, s, options->items[i], e) : NULL;

		if (v == NULL)
			return err_set(e, "its option %s is not known", options->keys[i]->str.ptr);
		if (dict_get(line->options, s->name) != NULL)
			continue;
		dict_set(line->options, s->name, v);
		dict_set(line->spellings, s->name, value_printf(ar, "the run's %s", s->name));
	}
	/* A dry run stays one, even if the setting that made it one has changed since. */
	if (value_truthy(dict_get(run, "test")))
		dict_set_bool(line->options, "dry_run", true);
	return chdir(dict_text(run, "directory")) < 0 ?
	    err_sys(e, "cannot enter %s", dict_text(run, "directory")) :
	    0;
}
