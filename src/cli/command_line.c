#include <getopt.h>
#include <string.h>
#include <strings.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/spell.h"
#include "base/str.h"
#include "base/words.h"
#include "cli/command_line.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"

/* What getopt_long() returns for a word that is no option, and for the first long option. */
#define PLAIN_WORD 1
#define FIRST_OPTION 256

static const struct option_spec {
	char letter;
	const char *name;
	const char *value; /* NULL for a switch */
	const char *help; /* NULL for another spelling of the option before it */
} option_specs[] = {
	{ 'c', "config-dir", "DIR", "holds master and roster (default /etc/salt)" },
	{ 0, "roster-file", "FILE", "the roster (default DIR/roster)" },
	{ 0, "local", NULL, "work on this machine, without ssh and without TARGET" },
	{ 0, "id", "NAME", "this machine's ID, with --local" },
	{ 'w', "wipe", NULL, "remove the thin from the target afterwards" },
	{ 'W', "rand-thin-dir", NULL, "use a random thin directory, and wipe it" },
	{ 't', "regen-thin", NULL, "build the cached thin anew" },
	{ 0, "thin", NULL, NULL },
	{ 0, "test", NULL, "a dry run: the same as test=True" },
	{ 0, "allow-unsupported", NULL,
	    "fail only the states that thinctl lacks, and run the rest" },
	{ 0, "max-procs", "N", "how many hosts at once (default 25)" },
	{ 0, "user", "NAME", "log in as this user" },
	{ 0, "priv", "FILE", "log in with this private key" },
	{ 0, "extra-filerefs", "URLS", "accepted, and never needed: files are found on demand" },
	{ 0, "out", "FORMAT", "highstate, nested or json" },
	{ 0, "output", "FORMAT", NULL },
	{ 'l', "log-level", "LEVEL", "quiet, error, warning (default), info or debug" },
	{ 'h', "help", NULL, "show this text" },
	{ 0, "version", NULL, "show the version" },
};

void
command_line_help(struct buf *out)
{
	buf_add_text(out,
	    "Usage: thinctl [OPTIONS] TARGET FUNCTION [ARG...] [KEY=VALUE...]\n"
	    "       thinctl [OPTIONS] --local FUNCTION [ARG...] [KEY=VALUE...]\n\n"
	    "Runs a Salt function, such as state.apply, on the roster's hosts that match the\n"
	    "glob TARGET. Arguments are read as YAML.\n\n");
	for (const struct option_spec *o = option_specs; o < option_specs + COUNT_OF(option_specs);
	     o++) {
		const char *usage =
		    str_printf(out->arena, "--%s %s", o->name, o->value != NULL ? o->value : "");

		if (o->help != NULL)
			buf_printf(out, "  %-4s%-22s %s\n",
			    o->letter != 0 ? str_printf(out->arena, "-%c,", o->letter) : "", usage,
			    o->help);
	}
	buf_add_text(out,
	    "\nExit status: 0 if every host succeeded, 20 if any did not, 64 for a wrong command\n"
	    "line or configuration, or a target that matches no host.\n");
}

static const struct option_spec *
spec_of(int code)
{
	for (size_t i = 0; i < COUNT_OF(option_specs); i++) {
		if (code != (int)(FIRST_OPTION + i) &&
		    (code == 0 || code != option_specs[i].letter))
			continue;
		while (option_specs[i].help == NULL)
			i--;
		return &option_specs[i];
	}
	return NULL;
}

static int
refuse_option(struct arena *ar, int code, const char *word, struct err *e)
{
	const struct option_spec *spec = spec_of(optopt);

	if (spec != NULL)
		return err_set(
		    e, "--%s %s", spec->name, code == ':' ? "needs a value" : "takes no value");
	if (optopt != 0)
		return err_set(e, "there is no option -%c", optopt);
	struct spelling spelling =
	    spell_start(str_dup(ar, (struct str){ word, strcspn(word, "=") }));
	for (size_t i = 0; i < COUNT_OF(option_specs); i++)
		spell_consider(&spelling, str_printf(ar, "--%s", option_specs[i].name));
	err_format(e, "there is no option %s", spelling.written);
	spell_suggest(&spelling, e);
	return -1;
}

static int
take_option(struct value *options, const struct option_spec *spec, const char *value, struct err *e)
{
	if (spec->value == NULL) {
		dict_set_bool(options, spec->name, true);
		return 0;
	}
	/* Taking these as the value would turn a dry run into a real one. */
	if (strncasecmp(value, "test=", strlen("test=")) == 0 || str_starts(str_of(value), "--"))
		return err_set(
		    e, "--%s needs a value, and would take '%s' for it", spec->name, value);
	dict_set_text(options, spec->name, value);
	return 0;
}

static int
read_options(
    struct arena *ar, char **argv, struct value *options, struct words *words, struct err *e)
{
	struct option *longs = arena_array(ar, COUNT_OF(option_specs) + 1, sizeof(*longs));
	struct buf shorts = buf_new(ar);
	int argc = 0;
	int code;

	buf_add_text(&shorts, "-:");
	for (size_t i = 0; i < COUNT_OF(option_specs); i++) {
		const struct option_spec *o = &option_specs[i];

		longs[i] =
		    (struct option){ o->name, o->value != NULL ? required_argument : no_argument,
			    NULL, (int)(FIRST_OPTION + i) };
		if (o->letter != 0)
			buf_printf(&shorts, "%c%s", o->letter, o->value != NULL ? ":" : "");
	}
	while (argv[argc] != NULL)
		argc++;
	for (optind = 0; (code = getopt_long(argc, argv, buf_text(&shorts), longs, NULL)) != -1;) {
		const struct option_spec *spec = spec_of(code);

		if (code == PLAIN_WORD)
			words_add(words, optarg);
		else if (spec == NULL)
			return refuse_option(ar, code, argv[optind - 1], e);
		else if (take_option(options, spec, optarg, e) < 0)
			return -1;
	}
	words_extend(words, (const char *const *)argv + optind);
	return 0;
}

static int
refuse_repeated_keywords(const char *const *words, struct err *e)
{
	for (; *words != NULL; words++) {
		size_t len = args_keyword_length(*words);

		for (const char *const *later = words + 1; len > 0 && *later != NULL; later++)
			if (args_keyword_length(*later) == len && strncmp(*words, *later, len) == 0)
				return err_set(e, "%.*s= is given twice", (int)len, *words);
	}
	return 0;
}

int
command_line_parse(struct arena *ar, char **argv, struct command_line *line, struct err *e)
{
	struct words words = words_new(ar);

	*line = (struct command_line){ .options = dict_new(ar) };
	if (read_options(ar, argv, line->options, &words, e) < 0)
		return -1;
	if (dict_get(line->options, "help") != NULL || dict_get(line->options, "version") != NULL)
		return 0;

	bool local = dict_get(line->options, "local") != NULL;
	const char *const *next = words.items;
	if (words.len < (local ? 1U : 2U))
		return err_set(e, "%s needed; see thinctl --help",
		    local ? "a FUNCTION is" : "a TARGET and a FUNCTION are");
	if (!local && dict_get(line->options, "id") != NULL)
		return err_set(e, "--id goes with --local; over ssh the roster gives the IDs");
	line->target = local ? NULL : *next++;
	line->function = *next++;
	if (strchr(line->function, '.') == NULL || strpbrk(line->function, " =/") != NULL)
		return err_set(e, "'%s' is not a function such as state.apply; %s", line->function,
		    local ? "--local takes no target" :
			    "the target comes first, and a glob needs quotes");
	args_from_words(ar, next, &line->positional, &line->keywords);
	return refuse_repeated_keywords(next, e);
}
