#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/memo.h"
#include "base/proc.h"
#include "base/secret.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/mask.h"
#include "data/show.h"
#include "sls/stores/backend.h"

#define PROGRAM_SECONDS 120
#define COMPLAINT_MAX 2000
/* What the memo holds starts with one of these. */
#define SUCCESS "+"
#define FAILURE "-"

/* Apart from the other secrets, since a bundle treats them more strictly. */
static struct secret_set *noted;
static size_t note_count;

static struct str
describe_outcome(struct arena *ar, const char *name, const struct proc_result *result)
{
	struct str complaint = str_slice(str_trim(result->err), 0, COMPLAINT_MAX);
	struct buf outcome = buf_new(ar);

	if (result->timed_out) {
		buf_printf(&outcome, FAILURE "%s took more than %d seconds", name, PROGRAM_SECONDS);
	} else if (result->status != 0) {
		buf_printf(&outcome, FAILURE "%s failed with %s%s%.*s", name,
		    proc_describe(ar, result->status), complaint.len > 0 ? ": " : "",
		    STR_ARG(complaint));
	} else if (result->truncated) {
		buf_printf(
		    &outcome, FAILURE "%s printed more than %zu MiB", name, PROC_OUTPUT_MAX / MIB);
	} else {
		buf_add_text(&outcome, SUCCESS);
		buf_add(&outcome, result->out);
	}
	return buf_str(&outcome);
}

static int
run_program(struct arena *ar, const void *context, struct str *outcome, struct err *e)
{
	const struct backend_program *p = context;
	struct words env = words_environment(ar);
	struct proc_result result;

	for (size_t i = 0; p->variables != NULL && i < p->variables->len; i++)
		words_setenv(&env, p->variables->keys[i]->str.ptr, p->variables->items[i]->str.ptr);
	struct proc_spec spec = { .argv = p->argv,
		.env = env.items,
		.input = p->input,
		.timeout = PROGRAM_SECONDS,
		.die_with_parent = true };

	if ((p->agent != NULL ? gpg_agent_run(ar, p->agent, &spec, &result, e) :
				proc_run(ar, &spec, &result, e)) < 0)
		return -1;
	*outcome = describe_outcome(ar, p->argv[0], &result);
	return 0;
}

int
backend_run(struct arena *ar, struct backend_program p, struct str *output, struct err *e)
{
	struct buf key = buf_new(ar);

	buf_printf(&key, "backend %s %s", words_quote(ar, p.argv),
	    value_repr(ar, p.variables != NULL ? p.variables : value_none()));
	buf_add_char(&key, '\0');
	buf_add(&key, p.input);
	/* The settings and the roster are read before there are workers. */
	memo_share();
	if (memo_ask(ar, (struct memo_question){ buf_str(&key), run_program, &p }, output, e) < 0)
		return -1;
	return str_skip(output, SUCCESS) ? 0 : err_set(e, "%s", output->ptr + strlen(FAILURE));
}

struct value *
backend_text(struct arena *ar, struct str output)
{
	if (!utf8_valid(output))
		return value_bytes(ar, output);
	output = utf8_without_bom(output);
	while (str_ends(output, "\n"))
		output.len -= str_ends(output, "\r\n") ? 2 : 1;
	return value_str(ar, output);
}

bool
backend_name_escapes(const char *name)
{
	struct str part;

	for (const char *c = name; *c != '\0'; c++)
		if ((unsigned char)*c < ' ')
			return true;
	for (struct str rest = str_of(name); str_next_field(&rest, "/", &part);)
		if (str_is(part, ".."))
			return true;
	return false;
}

const char *
backend_fill_in(struct arena *ar, const char *command, const char *word, struct err *e)
{
	if (strstr(command, "%s") == NULL)
		return command;
	if (!str_only(str_of(word), ASCII_ALNUM "_.-@:/") || strchr("-./@", *word) != NULL ||
	    backend_name_escapes(word))
		return err_null(e,
		    "'%s' cannot take the place of %%s, which stands only for letters, digits and "
		    "_ . - @ : / that make no option and no path out of a folder",
		    word);
	return str_replace(ar, str_of(command), "%s", word);
}

void
backend_hide_text(const char *file, const char *problem, struct err *e)
{
	const char *mention = strstr(e->text, file);
	struct str rest = str_of(mention != NULL ? mention + strlen(file) : "");
	int64_t line;

	if (str_skip(&rest, ":") &&
	    str_to_int(str_slice(rest, 0, strspn(rest.ptr, ASCII_DIGITS)), 10, &line))
		err_format(e, "%s %s in line %d", file, problem, (int)line);
	else
		err_format(e, "%s %s", file, problem);
	err_append(e, "; the text is secret, and is not shown");
}

void
backend_note(struct arena *ar, const struct value *v)
{
	if (noted == NULL)
		noted = secret_set_new(arena_new());
	mask_add_secrets(ar, noted, v, SECRET_MIN);
	mask_add_secrets(ar, secret_all(), v, SECRET_MIN);
	note_count++;
}

size_t
backend_note_count(void)
{
	return note_count;
}

bool
backend_secret_found_in(struct str text)
{
	return noted != NULL && secret_set_found_in(noted, text);
}
