#include <stdlib.h>

#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/paths.h"
#include "states/lib/sql.h"
#include "states/postgres/client.h"
#include "thin/gate.h"
#include "thin/master.h"
#include "thin/tool.h"

struct sql
pg_sql(const struct task *t)
{
	return sql_new(t->arena, SQL_POSTGRES);
}

/* Empty if there is neither. */
static const char *
given_or_set(struct task *t, const char *given, const char *setting)
{
	if (given != NULL && *given != '\0')
		return given;
	const struct value *value = master_setting(t, setting);

	if (value == NULL)
		return NULL;
	return value_truthy(value) ? value_show_text(t->arena, value) : "";
}

const char *
pg_program(struct task *t, const char *name)
{
	const char *path = proc_which(t->arena, name, NULL);

	if (path != NULL)
		return path;
	const char *dir = given_or_set(t, NULL, "postgres.bins_dir");

	if (dir == NULL)
		return NULL;
	if (*dir == '\0' || (path = proc_which(t->arena, name, dir)) == NULL)
		return err_null(t->err, "%s is neither in PATH nor in postgres.bins_dir", name);
	return path;
}

/*
 * The connection goes through the environment, which other users cannot read, and where a database
 * named "host=x" is not taken for a connection string.
 */
static int
prepare(struct task *t, const struct pg_connection *c, struct tool *psql)
{
	const struct {
		const char *variable;
		const char *given;
		const char *setting;
		const char *fallback;
	} parts[] = {
		{ "PGHOST", c->host, "postgres.host", "" },
		{ "PGPORT", c->port, "postgres.port", "" },
		{ "PGUSER", c->user, "postgres.user", "" },
		{ "PGPASSWORD", c->password, "postgres.pass", "" },
		{ "PGDATABASE", c->database, "postgres.maintenance_db", "postgres" },
	};
	const char *timeout = given_or_set(t, NULL, "postgres.timeout");
	struct words env = words_new(t->arena);

	if (timeout == NULL)
		return -1;
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		const char *value = given_or_set(t, parts[i].given, parts[i].setting);

		if (value == NULL)
			return -1;
		words_setenv(&env, parts[i].variable, *value != '\0' ? value : parts[i].fallback);
	}
	words_add(&env, "PGCLIENTENCODING=UTF8");
	const char *host = words_getenv(env.items, "PGHOST");

	psql->env = env.items;
	psql->timeout = strtod(timeout, NULL);
	psql->user = c->runas != NULL ? c->runas : t->runas;
	if (psql->user == NULL && (*host == '\0' || *host == '/'))
		psql->user = PG_SYSTEM_USER;
	return 0;
}

static int
run_psql(struct task *t, struct tool psql, struct str *output)
{
	struct proc_result result;

	psql.argv = WORDS(pg_program(t, "psql"), "--no-psqlrc", "--no-password", "--quiet",
	    "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1");
	if (psql.argv[0] == NULL || tool_run(t, psql, &result) < 0)
		return -1;
	*output = result.out;
	return result.status != 0 ? tool_failed(t, WORDS("psql"), &result) : 0;
}

static int
run_script(struct task *t, const struct pg_connection *c, struct sql *q, struct str *output)
{
	struct tool psql = { .input = buf_str(&q->text) };

	return prepare(t, c, &psql) < 0 ? -1 : run_psql(t, psql, output);
}

int
pg_run(struct task *t, const struct pg_connection *c, struct sql *q)
{
	struct str ignored;

	return run_script(t, c, q, &ignored);
}

struct value *
pg_read(struct task *t, const struct pg_connection *c, const char *query)
{
	/* With this path, the database's owner cannot have functions of their own called. */
	struct tool psql = { .inspects = true,
		.input = str_of(str_printf(t->arena,
		    "SET search_path = pg_catalog;\n"
		    "SELECT coalesce(json_object_agg(name, q), '{}') FROM (%s) q;",
		    query)) };
	struct str output;

	if (prepare(t, c, &psql) < 0)
		return NULL;
	const char *key = str_printf(t->arena, "psql %s %s %s", psql.user != NULL ? psql.user : "",
	    words_quote(t->arena, psql.env), query);
	struct value *rows = gate_recall(t, key);

	if (rows != NULL)
		return rows;
	if (run_psql(t, psql, &output) < 0 ||
	    (rows = json_parse(t->arena, output, "the answer of psql", t->err)) == NULL)
		return NULL;
	gate_remember(t, key, rows);
	return rows;
}

/* Takes a record off CSV text. */
static struct value *
next_record(struct arena *ar, struct str *rest)
{
	struct value *fields = list_new(ar);
	struct buf field = buf_new(ar);
	bool quoted = false;

	while (rest->len > 0) {
		char c = *rest->ptr;

		*rest = str_from(*rest, 1);
		if (c == '"' && !(quoted && str_skip(rest, "\""))) {
			quoted = !quoted;
		} else if (quoted || (c != ',' && c != '\n')) {
			buf_add_char(&field, c);
		} else {
			list_add(fields, value_str(ar, buf_str(&field)));
			buf_truncate(&field, 0);
			if (c == '\n')
				break;
		}
	}
	return fields;
}

struct value *
pg_query(struct task *t, const struct pg_connection *c, const char *query, bool write)
{
	struct str text = str_trim(str_of(query));
	struct value *rows = list_new(t->arena);
	struct sql q = pg_sql(t);
	struct str rest;

	while (str_ends(text, ";"))
		text = str_trim(str_slice(text, 0, text.len - 1));
	/* As a literal, the query is out of reach of psql's own commands and variables. */
	sql_add(&q, "BEGIN%s; SELECT %L \\gexec\nCOMMIT;", write ? " READ WRITE" : "",
	    str_printf(t->arena, "COPY (%.*s\n) TO STDOUT WITH CSV HEADER", STR_ARG(text)));
	if (run_script(t, c, &q, &rest) < 0)
		return NULL;
	const struct value *columns = next_record(t->arena, &rest);

	while (rest.len > 0) {
		const struct value *fields = next_record(t->arena, &rest);
		struct value *row = dict_new(t->arena);

		for (size_t i = 0; i < MIN_OF(columns->len, fields->len); i++)
			dict_put(row, columns->items[i], fields->items[i]);
		list_add(rows, row);
	}
	return rows;
}
