/* The driver command: what a program prints when it is given the key. */

#include <string.h>

#include "base/encode.h"
#include "base/words.h"
#include "data/args.h"
#include "data/show.h"
#include "sls/sdb/driver.h"
#include "sls/stores/backend.h"

struct profile {
	struct value *command;
	bool public;
};

static const struct arg_spec profile_spec[] = {
	ARG(struct profile, command, ARG_ANY, "a line, or a list of words", .required = true),
	ARG(struct profile, public, ARG_BOOL, "its values are no secrets"),
	{ 0 },
};

static const char **
words_of(const struct sdb_query *q, const struct value *command)
{
	struct words words = words_new(q->arena);

	if (command->kind == VALUE_STR)
		return shell_split(q->arena, command->str, q->err);
	for (size_t i = 0; i < command->len; i++)
		words_add(&words, value_show_text(q->arena, command->items[i]));
	return words.items;
}

/* The key takes the place of %s, or else is the last argument. */
static const char **
arguments(const struct sdb_query *q, const struct value *command)
{
	const char **given = words_of(q, command);
	struct words argv = words_new(q->arena);
	bool has_key = false;

	if (given == NULL)
		return NULL;
	if (*given == NULL || command->kind == VALUE_DICT)
		return err_null(q->err, "the profile's command must be a line or a list of words");
	for (; *given != NULL; given++) {
		const char *word = backend_fill_in(q->arena, *given, q->key, q->err);

		if (word == NULL)
			return NULL;
		has_key |= strstr(*given, "%s") != NULL;
		words_add(&argv, word);
	}
	if (has_key)
		return argv.items;
	if (*q->key == '-' || *q->key == '/' || backend_name_escapes(q->key))
		return err_null(
		    q->err, "the key could be taken for an option, or a path elsewhere");
	words_add(&argv, q->key);
	return argv.items;
}

int
sdb_from_command(const struct sdb_query *q, struct value **found)
{
	static const struct signature signature =
	    SIGNATURE("the driver command", "", profile_spec, struct profile);
	const struct profile *p = args_bind(q->arena, &signature, NULL, q->profile, q->err);
	struct backend_program program = { .argv = p != NULL ? arguments(q, p->command) : NULL };
	struct str output;

	if (program.argv == NULL || backend_run(q->arena, program, &output, q->err) < 0)
		return -1;
	*found = backend_text(q->arena, output);
	if ((*found)->str.len == 0)
		return err_set(q->err, "%s has printed nothing", program.argv[0]);
	if (!p->public)
		backend_note(q->arena, *found);
	return 1;
}
