#include <stddef.h>
#include <string.h>
#include <strings.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/render/syntax.h"

#define HEADER_PREFIX "#jinja2:"
#define AT(member) offsetof(struct jinja_syntax, member)

static const struct option {
	const char *name;
	size_t offset;
	bool is_flag;
} options[] = {
	{ "block_start_string", AT(block_start), false },
	{ "block_end_string", AT(block_end), false },
	{ "variable_start_string", AT(variable_start), false },
	{ "variable_end_string", AT(variable_end), false },
	{ "comment_start_string", AT(comment_start), false },
	{ "comment_end_string", AT(comment_end), false },
	{ "line_statement_prefix", AT(line_statement_prefix), false },
	{ "line_comment_prefix", AT(line_comment_prefix), false },
	{ "newline_sequence", AT(newline_sequence), false },
	{ "trim_blocks", AT(trim_blocks), true },
	{ "lstrip_blocks", AT(lstrip_blocks), true },
	{ "keep_trailing_newline", AT(keep_trailing_newline), true },
};

static const struct option *
find_option(struct arena *ar, const struct value *name)
{
	for (const struct option *o = options; o < options + COUNT_OF(options); o++)
		if (strcasecmp(o->name, value_show_text(ar, name)) == 0)
			return o;
	return NULL;
}

static bool *
flag_of(struct jinja_syntax *syntax, const struct option *o)
{
	return (bool *)((char *)syntax + o->offset);
}

static const char **
text_of(struct jinja_syntax *syntax, const struct option *o)
{
	return (const char **)((char *)syntax + o->offset);
}

static void
take_options(struct arena *ar, struct jinja_syntax *syntax, const struct value *given)
{
	for (size_t i = 0; value_is(given, VALUE_DICT) && i < given->len; i++) {
		const struct option *o = find_option(ar, given->keys[i]);
		const struct value *v = given->items[i];

		if (o != NULL && o->is_flag)
			*flag_of(syntax, o) = value_truthy(v);
		else if (o != NULL)
			*text_of(syntax, o) = v->kind == VALUE_STR ? v->str.ptr : NULL;
	}
}

struct jinja_syntax
syntax_of_settings(struct arena *ar, const struct sls_host *h, bool for_sls)
{
	struct jinja_syntax syntax = { 0 };

	take_options(ar, &syntax, sls_setting(h, for_sls ? "jinja_sls_env" : "jinja_env"));
	syntax.trim_blocks |= sls_flag(h, "jinja_trim_blocks");
	syntax.lstrip_blocks |= sls_flag(h, "jinja_lstrip_blocks");
	return syntax;
}

void
syntax_warn_of_unknown(struct arena *ar, const char *where, const struct value *given)
{
	for (size_t i = 0; value_is(given, VALUE_DICT) && i < given->len; i++)
		if (find_option(ar, given->keys[i]) == NULL)
			log_warning("%s: thinctl's Jinja has no option %s", where,
			    value_repr(ar, given->keys[i]));
}

/* As in Jinja, a line ends with LF, CRLF or CR. */
static struct str
take_line(struct str *rest)
{
	size_t len = 0;

	while (len < rest->len && rest->ptr[len] != '\n' && rest->ptr[len] != '\r')
		len++;
	struct str line = str_slice(*rest, 0, len);

	*rest = str_from(*rest, len);
	str_skip(rest, "\r");
	str_skip(rest, "\n");
	return line;
}

static void
take_header(struct arena *ar, struct jinja_syntax *syntax, const char *file, struct str text)
{
	struct str line = take_line(&text);
	bool is_second = str_starts(line, "#!");
	struct err ignored;

	if (is_second)
		line = take_line(&text);
	struct str json = line;

	if (!str_skip(&json, HEADER_PREFIX) || str_trim(json).len == 0)
		return;
	const char *where = str_printf(ar, "%s:%d", file, 1 + is_second);
	const struct value *given = json_parse(ar, json, file, &ignored);

	/* It may be meant for another program, such as Ansible. */
	if (!value_is(given, VALUE_DICT)) {
		log_warning("%s: no JSON object follows " HEADER_PREFIX
			    ", so the line stays as text",
		    where);
		return;
	}
	syntax_warn_of_unknown(ar, where, given);
	take_options(ar, syntax, given);
	syntax->header = str_dup(ar, line);
}

struct jinja_syntax
syntax_of_template(
    struct arena *ar, const struct jinja_syntax *inherited, const char *file, struct str text)
{
	struct jinja_syntax syntax = *inherited;

	syntax.header = NULL;
	for (const struct option *o = options; o < options + COUNT_OF(options); o++)
		if (!o->is_flag && *text_of(&syntax, o) != NULL)
			*text_of(&syntax, o) = str_dup(ar, str_of(*text_of(&syntax, o)));
	take_header(ar, &syntax, file, utf8_without_bom(text));
	return syntax;
}

const char *
syntax_key(struct arena *ar, const struct jinja_syntax *given)
{
	struct jinja_syntax syntax = *given;
	struct buf key = buf_new(ar);

	for (const struct option *o = options; o < options + COUNT_OF(options); o++) {
		const char *text = o->is_flag ? NULL : *text_of(&syntax, o);

		if (text != NULL)
			buf_printf(&key, "%zu:%s", strlen(text), text);
		else
			buf_add_char(&key, o->is_flag && *flag_of(&syntax, o) ? '+' : '-');
	}
	return buf_text(&key);
}
