/*
 * A program for the build. It prints the signatures of the agent's states and functions as C, in
 * the form that src/sls/signatures/table.h declares. The output is the same on every architecture.
 */

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/fs.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/family.h"

struct printer {
	struct arena *arena;
	struct buf texts;
	int64_t texts_size;
	struct value *text_offsets; /* by text */
	struct buf rows;
	int64_t row_count;
	struct value *first_rows; /* by the lines of a table, which functions often share */
};

static int64_t
add_text(struct printer *p, const char *text)
{
	if (text == NULL)
		return 0;
	if (dict_get(p->text_offsets, text) == NULL) {
		dict_set_int(p->text_offsets, text, p->texts_size);
		p->texts_size += (int64_t)strlen(text) + 1;
		buf_add_text(&p->texts, "\t\"");
		for (const unsigned char *c = (const unsigned char *)text; *c != '\0'; c++) {
			if (*c < ' ' || *c > '~' || strchr("\"\\?", *c) != NULL)
				buf_printf(&p->texts, "\\%03o", *c);
			else
				buf_add_char(&p->texts, *c);
		}
		buf_add_text(&p->texts, "\\0\"\n");
	}
	return dict_int(p->text_offsets, text, 0);
}

static void
print_row(struct printer *p, struct buf *out, const struct arg_spec *row)
{
	const char *const texts[] = { row->name, row->alias, row->fallback, row->setting,
		row->type == ARG_INERT ? row->help : NULL };

	buf_add_text(out, "\t{ ");
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		buf_printf(out, "%" PRId64 ", ", add_text(p, texts[i]));
	buf_printf(out, "%d, %u, %d },\n", (int)row->type, row->roles, row->required);
}

/* `lines` gets the signature's line, under its name. */
static void
add_signature(struct printer *p, struct value *lines, const struct signature *signature)
{
	struct buf rows = buf_new(p->arena);
	int64_t name = add_text(p, signature->name);
	int64_t settings = add_text(p, signature->settings);
	int64_t count = 0;

	for (const struct arg_spec *row = args_rows(signature); row->name != NULL; row++, count++)
		print_row(p, &rows, row);
	if (dict_get(p->first_rows, buf_text(&rows)) == NULL) {
		dict_set_int(p->first_rows, buf_text(&rows), p->row_count);
		buf_add(&p->rows, buf_str(&rows));
		p->row_count += count;
	}
	dict_set(lines, signature->name,
	    value_printf(p->arena,
		"\t{ %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %d, %d },\n", name,
		settings, dict_int(p->first_rows, buf_text(&rows), 0), count,
		signature->needs_master, signature->writes_source));
}

static void
add_family(
    struct printer *p, const struct family *family, struct value *states, struct value *functions)
{
	for (size_t i = 0; family->states != NULL && family->states[i] != NULL; i++)
		for (const struct state_def *def = family->states[i]; def->run != NULL; def++)
			add_signature(p, states, &def->signature);
	for (size_t i = 0; family->functions != NULL && family->functions[i] != NULL; i++)
		for (const struct function_def *def = family->functions[i]; def->run != NULL; def++)
			add_signature(p, functions, &def->signature);
}

static void
print_table(struct buf *out, const char *name, const struct value *lines)
{
	const struct value *names = value_sorted_keys(out->arena, lines);

	buf_printf(out, "\nconst struct packed_signature %s[] = {\n", name);
	for (size_t i = 0; i < names->len; i++)
		buf_add(out, dict_find(lines, names->items[i])->str);
	buf_printf(out, "};\nconst size_t %s_count = %zu;\n", name, names->len);
}

int
main(void)
{
	struct arena *ar = arena_new();
	/* The texts start with an empty one, since the offset 0 stands for NULL. */
	struct printer p = { ar, buf_new(ar), 1, dict_new(ar), buf_new(ar), 0, dict_new(ar) };
	struct value *states = dict_new(ar);
	struct value *functions = dict_new(ar);
	struct buf out = buf_new(ar);

	for (const struct family *const *family = agent_families; *family != NULL; family++)
		add_family(&p, *family, states, functions);
	buf_printf(&out,
	    "/* Written by print-signatures. */\n#include \"sls/signatures/table.h\"\n\n"
	    "const char packed_texts[] = \"\\0\"\n%s;\n\n"
	    "const struct packed_row packed_rows[] = {\n%s};\n",
	    buf_text(&p.texts), buf_text(&p.rows));
	print_table(&out, "packed_states", states);
	print_table(&out, "packed_functions", functions);
	int rc = fd_write(STDOUT_FILENO, buf_str(&out));

	arena_free(ar);
	return rc < 0;
}
