#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "states/lib/scratch.h"
#include "states/lib/source.h"
#include "states/lib/sql.h"
#include "states/mysql/client.h"
#include "states/mysql/result.h"
#include "thin/accounts.h"
#include "thin/gate.h"
#include "thin/master.h"
#include "thin/tool.h"

#define PREFIX "connection_"
#define OPTION_ROW(word, option, ...) \
	[option] = ARG_NAMED( \
	    PREFIX word, struct mysql_connection, options[option], ARG_TEXT, __VA_ARGS__)
/* So that quoting means what sql.h takes it to mean. */
#define OWN_MODE "SET NAMES utf8mb4; SET sql_mode = '';\n"

const struct arg_spec mysql_connection_spec[] = {
	OPTION_ROW("host", MYSQL_HOST, "the server"),
	OPTION_ROW("port", MYSQL_PORT, "its port"),
	OPTION_ROW("user", MYSQL_USER, "the user to connect as"),
	OPTION_ROW("pass", MYSQL_PASS, "that user's password", .roles = ROLE_SECRET),
	OPTION_ROW("unix_socket", MYSQL_SOCKET, "the server's socket"),
	OPTION_ROW("db", MYSQL_DB, "the database to connect to"),
	OPTION_ROW("charset", MYSQL_CHARSET, "the character set of queries"),
	OPTION_ROW("default_file", MYSQL_DEFAULT_FILE, "an option file, in place of the settings"),
	OPTION_ROW("default_group", MYSQL_DEFAULT_GROUP, "a group in it to read besides [client]"),
	ARG_REFUSED(PREFIX "conv"),
	ARG_NAMED("kwargs", struct mysql_connection, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

/* The client's names for the first options. */
static const char *const client_names[] = { "host", "port", "user", "password", "socket",
	"database" };

bool
mysql_is_true(struct arena *ar, const struct value *flag)
{
	if (value_is(flag, VALUE_STR))
		flag = yaml_scalar(ar, flag->str);
	return value_is_number(flag) && value_truthy(flag);
}

struct sql
mysql_sql(const struct task *t)
{
	return sql_new(t->arena, SQL_MYSQL);
}

const char *
mysql_option(struct task *t, const struct mysql_connection *c, enum mysql_option option)
{
	if (c->options[option] != NULL)
		return c->options[option];
	if (c->options[MYSQL_DEFAULT_FILE] != NULL && option != MYSQL_CHARSET)
		return "";
	const struct value *value = master_setting(t,
	    str_printf(t->arena, "mysql.%s", mysql_connection_spec[option].name + strlen(PREFIX)));

	if (value == NULL)
		return NULL;
	return value_truthy(value) ? value_show_text(t->arena, value) : "";
}

/* The group [mysql] is for people, and may hold options such as `force`, so it is left out. */
static int
add_default_file(struct task *t, struct buf *out, const char *path, const char *group)
{
	struct str rest;
	struct str line;

	if (fs_read_text(t->arena, accounts_expand_home(t, path), &rest, t->err) < 0)
		return -1;
	while (str_next_line(&rest, &line)) {
		struct str name = str_trim(line);
		struct str ignored;

		if (str_skip(&name, "[") && str_cut(name, "]", &name, &ignored)) {
			name = str_trim(name);
			if (str_is(name, group))
				line = STR("[client]");
			else if (!str_starts(name, "client"))
				line = STR("[unused]");
		}
		buf_printf(out, "%.*s\n", STR_ARG(line));
	}
	return 0;
}

static void
add_option(struct buf *out, const char *name, const char *value)
{
	if (*value == '\0')
		return;
	buf_printf(out, "%s=\"", name);
	for (; *value != '\0'; value++) {
		if (strchr("\\\"\n", *value) != NULL)
			buf_add_char(out, '\\');
		buf_add_char(out, *value == '\n' ? 'n' : *value);
	}
	buf_add_text(out, "\"\n");
}

/* The text of the only option file that the client reads. */
static const char *
option_file(struct task *t, const struct mysql_connection *c, bool own)
{
	const char *options[MYSQL_OPTION_COUNT];
	struct buf out = buf_new(t->arena);

	for (enum mysql_option i = 0; i < MYSQL_OPTION_COUNT; i++)
		if ((options[i] = mysql_option(t, c, i)) == NULL)
			return NULL;
	if (*options[MYSQL_DEFAULT_FILE] != '\0' &&
	    add_default_file(t, &out, options[MYSQL_DEFAULT_FILE], options[MYSQL_DEFAULT_GROUP]) <
		0)
		return NULL;
	buf_add_text(&out, "[client]\n");
	for (size_t i = 0; i < COUNT_OF(client_names); i++)
		add_option(&out, client_names[i], options[i]);
	add_option(&out, "default-character-set",
	    own || *options[MYSQL_CHARSET] == '\0' ? "utf8mb4" : options[MYSQL_CHARSET]);
	return buf_text(&out);
}

/* MariaDB's client repeats the statement before its error, and that may hold a password. */
static int
client_failed(struct task *t, const char *client, struct proc_result result)
{
	size_t error = str_find_last(result.err, STR("\nERROR "));

	if (error != STR_NOT_FOUND)
		result.err = str_from(result.err, error);
	result.out = STR("");
	return tool_failed(t, WORDS(client), &result);
}

static struct value *
run_client(struct task *t, const char *options, struct tool tool, enum value_kind row)
{
	const char *client = tool_exists(t, "mariadb") ? "mariadb" : "mysql";
	struct source text = source_of_text(t->arena, str_of(options));
	struct proc_result result;
	struct scratch scratch;

	if (!tool_exists(t, client))
		return err_null(t->err, "neither of the clients mariadb and mysql is installed");
	if (scratch_open_for_task(t, NULL, &scratch) < 0)
		return NULL;
	const char *path = scratch_add(&scratch, "my.cnf", &text);

	/* In binary mode, the client has no commands of its own but DELIMITER. */
	tool.argv =
	    WORDS(client, str_printf(t->arena, "--defaults-file=%s", path != NULL ? path : ""),
		"--batch", "--xml", "--binary-mode", "--skip-force", "--skip-reconnect");
	int rc = path != NULL ? tool_run(t, tool, &result) : -1;

	scratch_close(&scratch);
	if (rc < 0 || (result.status != 0 && client_failed(t, client, result) < 0))
		return NULL;
	return mysql_parse_results(t->arena, result.out, row);
}

static struct value *
run_own(struct task *t, const char *options, const char *statements, bool inspects)
{
	struct tool tool = { .input = str_of(str_printf(t->arena, OWN_MODE "%s", statements)),
		.inspects = inspects };

	return run_client(t, options, tool, VALUE_DICT);
}

struct value *
mysql_read(struct task *t, const struct mysql_connection *c, const char *statements)
{
	const char *options = option_file(t, c, true);

	if (options == NULL)
		return NULL;
	const char *key = str_printf(t->arena, "mysql %s%s", options, statements);
	struct value *results = gate_recall(t, key);

	if (results != NULL || (results = run_own(t, options, statements, true)) == NULL)
		return results;
	if (results->len == 0)
		return err_null(t->err, "the database client gave no answer");
	gate_remember(t, key, results);
	return results;
}

int
mysql_run(struct task *t, const struct mysql_connection *c, struct sql *q)
{
	const char *options = option_file(t, c, true);

	return options != NULL && run_own(t, options, buf_text(&q->text), false) != NULL ? 0 : -1;
}

struct value *
mysql_script(struct task *t, const struct mysql_connection *c, struct str script)
{
	const char *options = option_file(t, c, false);

	return options != NULL ?
	    run_client(t, options, (struct tool){ .input = script }, VALUE_LIST) :
	    NULL;
}

bool
mysql_was_denied(const struct task *t)
{
	return strstr(t->err->text, "(28000)") != NULL;
}

struct value *
mysql_rows(struct task *t, const struct mysql_connection *c, const char *statement)
{
	const struct value *results = mysql_read(t, c, statement);

	return results != NULL ? results->items[0] : NULL;
}

struct value *
mysql_column(struct task *t, const struct mysql_connection *c, const char *statement)
{
	const struct value *rows = mysql_rows(t, c, statement);
	struct value *column = list_new(t->arena);

	if (rows == NULL)
		return NULL;
	for (size_t i = 0; i < rows->len; i++)
		if (rows->items[i]->len > 0)
			list_add(column, value_copy(t->arena, rows->items[i]->items[0]));
	return column;
}

const char *
mysql_text(const struct value *row, const char *column)
{
	const struct value *value = dict_get(row, column);

	return value_is_string(value) ? value->str.ptr : "";
}
