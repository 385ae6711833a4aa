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
#include "cli/config/command_line.h"
#include "cli/config/settings.h"
#include "data/container.h"
#include "data/value.h"

/* What getopt_long() returns for a word that is no option, and for the first long option. */
#define PLAIN_WORD 1
#define FIRST_OPTION 256
#define SPELLINGS_MAX 3

/* The settings' options, as getopt_long() wants them. */
struct parser {
	const struct setting *table;
	struct option *longs;
	struct buf shorts;
	const struct setting *by_letter[128];
};

static struct parser
make_parser(struct arena *ar, const struct setting *table)
{
	struct parser p = { .table = table, .shorts = buf_new(ar) };
	size_t count = 0;
	struct str word;

	while (table[count].name != NULL)
		count++;
	struct option *next = p.longs =
	    arena_array(ar, count * SPELLINGS_MAX + 1, sizeof(*p.longs));

	buf_add_text(&p.shorts, "-:");
	for (const struct setting *s = table; s->name != NULL; s++) {
		for (struct str rest = str_of(s->options != NULL ? s->options : "");
		     str_next_word(&rest, &word);) {
			if (str_skip(&word, "--")) {
				*next++ = (struct option){ str_dup(ar, word),
					s->metavar != NULL ? required_argument : no_argument, NULL,
					(int)(FIRST_OPTION + (s - table)) };
			} else {
				buf_printf(
				    &p.shorts, "%c%s", word.ptr[1], s->metavar != NULL ? ":" : "");
				p.by_letter[(int)word.ptr[1]] = s;
			}
		}
	}
	return p;
}

static const struct setting *
setting_of(const struct parser *p, int code)
{
	if (code >= FIRST_OPTION)
		return &p->table[code - FIRST_OPTION];
	return code > 0 && code < (int)COUNT_OF(p->by_letter) ? p->by_letter[code] : NULL;
}

static int
refuse_option(struct arena *ar, const struct parser *p, int code, const char *word, struct err *e)
{
	const struct setting *s = setting_of(p, optopt);

	if (s != NULL)
		return err_set(e, "%s %s", setting_option(ar, s),
		    code == ':' ? "needs a value" : "takes no value");
	if (optopt != 0)
		return err_set(e, "there is no option -%c", optopt);
	struct spelling spelling =
	    spell_start(str_dup(ar, (struct str){ word, strcspn(word, "=") }));

	for (const struct option *o = p->longs; o->name != NULL; o++)
		spell_consider(&spelling, str_printf(ar, "--%s", o->name));
	err_format(e, "there is no option %s", spelling.written);
	spell_suggest(&spelling, e);
	return -1;
}

static int
take_option(struct arena *ar, struct command_line *line, const struct setting *s, char *given,
    struct err *e)
{
	const char *spelling = setting_option(ar, s);
	struct value *v = s->metavar != NULL ? value_text(ar, given) : value_bool(!s->negated);

	/* If an option took --test or test=True as its value, a dry run would become a real one. */
	if (s->metavar != NULL &&
	    (strncasecmp(given, "test=", strlen("test=")) == 0 || str_starts(str_of(given), "--")))
		return err_set(e, "%s needs a value, and would take '%s' for it", spelling, given);
	if (s->type == SETTING_SECRET && s->metavar != NULL)
		explicit_bzero(given, strlen(given));
	if ((v = setting_convert(ar, s, v, e)) == NULL)
		return err_set(e, "%s %s", spelling, str_dup(ar, str_of(e->text)));
	if (s->type == SETTING_LIST)
		list_extend(dict_ensure(line->options, s->name, VALUE_LIST), v);
	else
		dict_set(line->options, s->name, v);
	dict_set_text(line->spellings, s->name, spelling);
	return 0;
}

int
command_line_parse(struct arena *ar, const struct setting *table, char **argv,
    struct command_line *line, struct err *e)
{
	struct parser p = make_parser(ar, table);
	int argc = 0;
	int code;

	*line = (struct command_line){ dict_new(ar), dict_new(ar), words_new(ar) };
	while (argv[argc] != NULL)
		argc++;
	for (optind = 0;
	     (code = getopt_long(argc, argv, buf_text(&p.shorts), p.longs, NULL)) != -1;) {
		const struct setting *s = setting_of(&p, code);

		if (code == PLAIN_WORD)
			words_add(&line->words, optarg);
		else if (s == NULL)
			return refuse_option(ar, &p, code, argv[optind - 1], e);
		else if (take_option(ar, line, s, optarg, e) < 0)
			return -1;
	}
	words_extend(&line->words, (const char *const *)argv + optind);
	return 0;
}
