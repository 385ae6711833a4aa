/* mysql_query.*: runs the user's SQL, and keeps what it gives. */

#include <string.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/line.h"
#include "base/path.h"
#include "base/random.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/args.h"
#include "data/container.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/resource.h"
#include "states/lib/source.h"
#include "states/lib/writer.h"
#include "states/mysql/client.h"
#include "states/mysql/database.h"
#include "states/mysql/family.h"

#define DELIMITER_BYTES 6

struct query_args {
	struct mysql_connection connection;
	const char *name;
	const char *database;
	const char *query;
	struct value *file;
	const char *output;
	const char *grain;
	const char *key;
	struct value *client_flags;
	bool overwrite;
	bool check_db_exists;
};

#define NAME_ROW ARG(struct query_args, name, ARG_TEXT, "only a label")
#define DATABASE_ROW \
	ARG(struct query_args, database, ARG_TEXT, "the database to use", .required = true)
#define QUERY_ROW ARG(struct query_args, query, ARG_TEXT, "the SQL", .required = true)
#define FILE_ROW(word) \
	ARG_NAMED(word, struct query_args, file, ARG_ANY, "the path or URL of a file of SQL", \
	    .required = true, .roles = ROLE_SOURCE)

static const struct arg_spec output_spec[] = {
	ARG(struct query_args, output, ARG_TEXT, "a file for the result, or the word grain"),
	ARG(struct query_args, grain, ARG_TEXT, "the grain for the result"),
	ARG(struct query_args, key, ARG_TEXT, "a key in that grain"),
	ARG(struct query_args, overwrite, ARG_BOOL, "run even if the file or grain exists",
	    .fallback = "True"),
	ARG(struct query_args, check_db_exists, ARG_BOOL, "look for the database first",
	    .fallback = "True"),
	ARG(struct query_args, client_flags, ARG_LIST,
	    "only multi_statements and multi_results, which always apply"),
	ARGS_OF(mysql_connection_spec),
	{ 0 },
};

static const struct arg_spec run_spec[] = {
	NAME_ROW,
	DATABASE_ROW,
	QUERY_ROW,
	ARGS_OF(output_spec),
	{ 0 },
};

static const struct arg_spec run_file_spec[] = {
	NAME_ROW,
	DATABASE_ROW,
	FILE_ROW("query_file"),
	ARGS_OF(output_spec),
	{ 0 },
};

static const struct arg_spec query_spec[] = {
	DATABASE_ROW,
	QUERY_ROW,
	ARGS_OF(mysql_connection_spec),
	{ 0 },
};

static const struct arg_spec file_query_spec[] = {
	DATABASE_ROW,
	FILE_ROW("file_name"),
	ARGS_OF(mysql_connection_spec),
	{ 0 },
};

static int
script_of(struct state *st, const struct query_args *a, struct str *script)
{
	struct source source;

	if (a->query != NULL) {
		/* The query reaches the server whole, even one that defines a procedure. */
		const char *end = random_hex(st->arena, DELIMITER_BYTES);

		*script = str_of(str_printf(st->arena,
		    "DELIMITER $%s\n%s\n$%s\nSELECT ROW_COUNT()$%s\n", end, a->query, end, end));
		return 0;
	}
	if (source_find(st, a->file, &source) < 0 || source_read(st, &source, script) < 0)
		return -1;
	source_release(&source);
	*script = utf8_without_bom(*script);
	/* A dump may have a CRLF in its data, so only a file that starts with such lines loses
	 * them. */
	if (strcmp(text_newline(*script), "\r\n") == 0) {
		struct buf lines = buf_new(st->arena);

		text_add_lines(&lines, *script, "\n");
		*script = buf_str(&lines);
	}
	return 0;
}

/* One side of each of a row's pairs. */
static struct value *
halves(struct arena *ar, const struct value *row, size_t side)
{
	struct value *list = list_new(ar);

	for (size_t i = 0; i < row->len; i++)
		list_add(list, row->items[i]->items[side]);
	return list;
}

static struct value *
as_dict(struct arena *ar, const struct value *row)
{
	struct value *dict = dict_new(ar);

	for (size_t i = 0; i < row->len; i++)
		dict_put(dict, row->items[i]->items[0], row->items[i]->items[1]);
	return dict;
}

/* For states the rows are dicts, in one list. mysql.file_query has a list for each statement. */
static void
add_rows(
    struct arena *ar, struct value *report, const struct value *rows, bool as_dicts, bool nested)
{
	struct value *columns = rows->len > 0 ? halves(ar, rows->items[0], 0) : list_new(ar);
	struct value *values = list_new(ar);

	for (size_t i = 0; i < rows->len; i++)
		list_add(
		    values, as_dicts ? as_dict(ar, rows->items[i]) : halves(ar, rows->items[i], 1));
	dict_set_int(
	    report, "rows returned", dict_int(report, "rows returned", 0) + (int64_t)rows->len);
	if (nested) {
		list_add(dict_ensure(report, "columns", VALUE_LIST), columns);
		list_add(dict_ensure(report, "results", VALUE_LIST), values);
	} else {
		dict_set(report, "columns", columns);
		list_extend(dict_ensure(report, "results", VALUE_LIST), values);
	}
}

static struct value *
execute(struct task *t, const struct query_args *a, struct str script, bool as_dicts)
{
	struct mysql_connection c = a->connection;
	int64_t started = clock_microseconds();
	struct value *report = dict_new(t->arena);
	int64_t affected;

	c.options[MYSQL_DB] = a->database;
	const struct value *results = mysql_script(t, &c, script);

	if (results == NULL)
		return NULL;
	double seconds = (double)(clock_microseconds() - started) / 1e6;
	struct value *time = dict_ensure(report, "query time", VALUE_DICT);
	size_t count = results->len;

	dict_set(time, "human", value_printf(t->arena, "%.2fs", seconds));
	dict_set(time, "raw", value_printf(t->arena, "%.5f", seconds));
	if (a->query != NULL) {
		const struct value *last = count > 0 ? results->items[--count] : NULL;

		if (last == NULL || last->len != 1 || last->items[0]->len != 1 ||
		    !str_to_int(
			value_show(t->arena, last->items[0]->items[0]->items[1]), 10, &affected))
			return err_null(t->err, "the query has an unclosed quote or comment");
		if (count == 0)
			dict_set_int(report, "rows affected", MAX_OF(affected, 0));
	}
	for (size_t i = 0; i < count; i++)
		add_rows(
		    t->arena, report, results->items[i], as_dicts, !as_dicts && a->query == NULL);
	return report;
}

static bool
wants_grain(const struct query_args *a)
{
	return a->output != NULL && strcmp(a->output, "grain") == 0;
}

/* Returns whether the output is there already, or -1 if it could not be stored. */
static int
has_output(struct task *t, const struct query_args *a)
{
	struct stat info;

	if (a->output == NULL)
		return 0;
	if (!wants_grain(a) && *a->output != '/')
		return err_set(t->err, "the output '%s' is not an absolute path", a->output);
	if (!wants_grain(a))
		return paths_resolve(t, a->output) != NULL ?
		    paths_inspect_target(t, a->output, &info) :
		    -1;
	if (a->grain == NULL)
		return err_set(t->err, "output: grain needs the argument 'grain'");
	const struct value *grain = dict_get(t->agent->grains, a->grain);

	if (a->key != NULL && value_given(grain) && grain->kind != VALUE_DICT)
		return err_set(t->err, "the grain %s is not a mapping", a->grain);
	return (a->key != NULL ? dict_get(grain, a->key) : grain) != NULL;
}

static int
store_grain(struct task *t, const struct query_args *a, struct value *report)
{
	struct value *value = report;

	if (a->key != NULL) {
		const struct value *old = dict_get(t->agent->grains, a->grain);

		value = dict_new(t->arena);
		dict_extend(value, value_given(old) ? old : NULL);
		dict_set(value, a->key, report);
	}
	struct value *arguments = list_of(t->arena, value_text(t->arena, a->grain));

	list_add(arguments, value);
	return function_call(t, "grains.setval", arguments, NULL) != NULL ? 0 : -1;
}

/* A line of COLUMN:VALUE for each value. */
static int
store_file(struct task *t, const char *path, struct value *report)
{
	const struct value *rows = dict_get(report, "results");
	struct buf text = buf_new(t->arena);

	if (rows == NULL)
		rows = list_of(t->arena, report);
	for (size_t i = 0; i < rows->len; i++) {
		const struct value *row = rows->items[i];

		for (size_t k = 0; k < row->len; k++)
			buf_printf(&text, "%s:%s\n", value_show_text(t->arena, row->keys[k]),
			    value_show_text(t->arena, row->items[k]));
	}
	return writer_replace(t, path, buf_str(&text), PERMS_ANY);
}

/* Fails before the SQL runs where it would otherwise fail after. */
static int
check_prerequisites(struct state *st, const struct query_args *a, struct str *script)
{
	int exists = a->check_db_exists ?
	    mysql_database_find(st->task, &a->connection, a->database, dict_new(st->arena)) :
	    1;

	if (exists <= 0)
		return exists < 0 ? -1 : err_set(st->err, "there is no database %s", a->database);
	if (a->output != NULL && !wants_grain(a)) {
		const char *parent = path_dirname(st->arena, a->output);

		if (!fs_is_dir(parent))
			return err_unmet(
			    st->err, "there is no directory %s for the output", parent);
		if (fs_is_dir(a->output))
			return err_unmet(st->err, "the output %s is a directory", a->output);
	}
	return script_of(st, a, script);
}

static int
query_run(struct state *st, const void *args)
{
	const struct query_args *a = args;
	int stored = has_output(st->task, a);
	struct str script;

	for (size_t i = 0; i < a->client_flags->len; i++) {
		const char *flag = value_show_text(st->arena, a->client_flags->items[i]);

		if (!str_among(flag, "multi_statements multi_results"))
			return err_set(
			    st->err, "thinctl does not support the client flag '%s'", flag);
	}
	if (stored < 0)
		return -1;
	if (stored && !a->overwrite)
		return state_ok(st, "The query's output exists already");
	if (check_prerequisites(st, a, &script) < 0)
		return resource_unreadable(st);
	if (!state_may_change(st, "run the query in the database %s", a->database))
		return 0;
	struct value *report = execute(st->task, a, script, true);

	if (report == NULL)
		return -1;
	dict_set_text(st->changes, "query", "Executed");
	if (a->output == NULL)
		return state_done(st, "%s", value_repr(st->arena, report));
	if ((wants_grain(a) ? store_grain(st->task, a, report) :
			      store_file(st->task, a->output, report)) < 0)
		return -1;
	return state_done(
	    st, "Ran the query, and put its result into %s", wants_grain(a) ? a->grain : a->output);
}

static struct value *
query_function(struct task *t, const void *args)
{
	struct state st = state_for_function(t);
	struct str script;

	return script_of(&st, args, &script) < 0 ? NULL : execute(t, args, script, false);
}

const struct state_def mysql_query_states[] = {
	DEFINE("mysql_query.run", "Run SQL.", run_spec, struct query_args, query_run,
	    .signature.settings = MYSQL_SETTINGS " " SETTING_GRAINS),
	DEFINE("mysql_query.run_file", "Run a file of SQL.", run_file_spec, struct query_args,
	    query_run, .signature.settings = MYSQL_SETTINGS " " SETTING_GRAINS),
	{ .run = NULL },
};

const struct function_def mysql_query_functions[] = {
	MYSQL_DEFINE("mysql.file_query", "Run a file of SQL.", file_query_spec, struct query_args,
	    query_function),
	MYSQL_DEFINE("mysql.query", "Run SQL, and return its rows as texts.", query_spec,
	    struct query_args, query_function),
	{ .run = NULL },
};
