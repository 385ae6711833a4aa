#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/sql.h"
#include "states/mysql/client.h"
#include "states/mysql/privileges.h"

#define ON_ROUTINE "EXECUTE,ALTER ROUTINE,SHOW CREATE ROUTINE"
#define ON_TABLE \
	"SELECT,INSERT,UPDATE,DELETE,CREATE,DROP,REFERENCES,INDEX,ALTER,CREATE VIEW,SHOW VIEW," \
	"TRIGGER,DELETE HISTORY"
#define ON_DATABASE ON_TABLE ",CREATE TEMPORARY TABLES,LOCK TABLES,CREATE ROUTINE,EVENT," ON_ROUTINE

enum statement {
	STATEMENT_KNOWN,
	STATEMENT_LITERAL,
	STATEMENT_FOLDS,
	STATEMENT_ACCOUNTS,
	STATEMENT_GRANTS, /* and all after it */
};

#define GRANTS_IN(columns, view) \
	"SELECT grantee AS who, privilege_type AS what, is_grantable AS grantable" columns \
	" FROM information_schema." view "_privileges;"

static const char catalog_query[] =
    "SHOW PRIVILEGES; SHOW VARIABLES LIKE 'partial_revokes';"
    "SHOW VARIABLES LIKE 'lower_case_table_names';"
    "SELECT User AS user, Host AS host, ssl_type, ssl_cipher AS CIPHER, x509_issuer AS ISSUER, "
    "x509_subject AS SUBJECT FROM mysql.user;" GRANTS_IN("", "user")
	GRANTS_IN(", table_schema AS db", "schema")
	    GRANTS_IN(", table_schema AS db, table_name AS name", "table")
		GRANTS_IN(", table_schema AS db, table_name AS name, column_name AS col",
		    "column") "SELECT CONCAT('''', User, '''@''', Host, '''') AS who, Proc_priv AS "
			      "what, Db AS db, "
			      "Routine_name AS name, Routine_type AS routine FROM mysql.procs_priv";

/* MariaDB takes the first of each pair, and shows the second. */
static const char *const aliases[][2] = {
	{ "REPLICATION CLIENT", "BINLOG MONITOR" },
	{ "REPLICATION REPLICA", "REPLICATION SLAVE" },
	{ "REPLICATION REPLICA ADMIN", "REPLICATION SLAVE ADMIN" },
	{ "REPLICA MONITOR", "SLAVE MONITOR" },
	{ "ALL PRIVILEGES", "ALL" },
	{ "GRANT", MYSQL_GRANT_OPTION },
};

/* In capitals, with single spaces, and as the server calls it. */
static const char *
privilege_name(struct arena *ar, const struct value *known, struct str text)
{
	struct buf name = buf_new(ar);
	struct str word;

	while (str_next_word(&text, &word)) {
		buf_separate(&name, " ");
		for (size_t i = 0; i < word.len; i++)
			buf_add_char(&name, toupper((unsigned char)word.ptr[i]));
	}
	for (size_t i = 0; known != NULL && i < COUNT_OF(aliases); i++)
		if (str_is(buf_str(&name), aliases[i][0]) && !list_has_text(known, aliases[i][0]))
			return aliases[i][1];
	return buf_text(&name);
}

static void
add_once(struct value *list, const char *privilege)
{
	if (strcmp(privilege, "USAGE") != 0 && !list_has_text(list, privilege))
		list_add_text(list, privilege);
}

/* The names of columns have no case. */
static const char *
on_column(struct task *t, const char *privilege, const char *column)
{
	struct sql q = mysql_sql(t);

	sql_add(&q, *column != '\0' ? "%s (%I)" : "%s", privilege,
	    str_ascii_lower(t->arena, str_of(column)));
	return buf_text(&q.text);
}

/* A server that lacks the variable gives no row. */
static bool
is_enabled(const struct value *rows)
{
	return rows->len > 0 && !str_among(mysql_text(rows->items[0], "Value"), "0 OFF");
}

int
mysql_catalog_read(struct task *t, const struct mysql_connection *c, struct mysql_catalog *catalog)
{
	const struct value *results = mysql_read(t, c, catalog_query);
	struct value *known = list_new(t->arena);

	if (results == NULL)
		return -1;
	if (results->len <= STATEMENT_GRANTS)
		return err_set(t->err, "the database client gave only part of an answer");
	const struct value *rows = results->items[STATEMENT_KNOWN];

	for (size_t i = 0; i < rows->len; i++)
		add_once(known,
		    privilege_name(
			t->arena, NULL, str_of(mysql_text(rows->items[i], "Privilege"))));
	*catalog = (struct mysql_catalog){ .known = known,
		.accounts = results->items[STATEMENT_ACCOUNTS],
		.results = results,
		.has_wildcards = !is_enabled(results->items[STATEMENT_LITERAL]),
		.ignores_case = is_enabled(results->items[STATEMENT_FOLDS]) };
	return 0;
}

const struct value *
mysql_catalog_account(const struct mysql_catalog *catalog, const char *user, const char *host)
{
	for (size_t i = 0; i < catalog->accounts->len; i++) {
		const struct value *row = catalog->accounts->items[i];

		if (strcmp(mysql_text(row, "user"), user) == 0 &&
		    strcasecmp(mysql_text(row, "host"), host) == 0)
			return row;
	}
	return NULL;
}

static bool
is_on(const struct value *row, struct mysql_level level, bool ignores_case)
{
	int (*compare)(const char *, const char *) = ignores_case ? strcasecmp : strcmp;

	if (compare(mysql_text(row, "db"), level.database) != 0 ||
	    strcmp(mysql_text(row, "routine"), level.routine) != 0)
		return false;
	if (*level.routine != '\0')
		compare = strcasecmp;
	return compare(mysql_text(row, "name"), level.table) == 0;
}

struct value *
mysql_catalog_held(struct task *t, const struct mysql_catalog *catalog, const struct value *account,
    struct mysql_level level)
{
	const char *who = str_printf(
	    t->arena, "'%s'@'%s'", mysql_text(account, "user"), mysql_text(account, "host"));
	struct value *held = list_new(t->arena);

	for (size_t i = STATEMENT_GRANTS; i < catalog->results->len; i++) {
		const struct value *rows = catalog->results->items[i];

		for (size_t k = 0; k < rows->len; k++) {
			const struct value *row = rows->items[k];
			struct str rest = str_of(mysql_text(row, "what"));
			struct str name;

			if (strcmp(mysql_text(row, "who"), who) != 0 ||
			    !is_on(row, level, catalog->ignores_case))
				continue;
			while (rest.len > 0 && str_next_field(&rest, ",", &name))
				add_once(held,
				    on_column(t, privilege_name(t->arena, catalog->known, name),
					mysql_text(row, "col")));
			if (strcmp(mysql_text(row, "grantable"), "YES") == 0)
				add_once(held, MYSQL_GRANT_OPTION);
		}
	}
	return held;
}

/* Takes a name off `*rest`, up to one of `ends` that is not in backticks. */
static const char *
take_name(struct arena *ar, struct str *rest, const char *ends)
{
	struct buf name = buf_new(ar);
	bool quoted = false;

	while (rest->len > 0 && (quoted || strchr(ends, *rest->ptr) == NULL)) {
		char c = *rest->ptr;

		*rest = str_from(*rest, 1);
		if (c == '`' && !(quoted && str_skip(rest, "`")))
			quoted = !quoted;
		else if (quoted || !isspace((unsigned char)c))
			buf_add_char(&name, c);
	}
	return buf_text(&name);
}

static bool
is_in_backticks(const char *name)
{
	return *name == '`' && str_ends(str_of(name + 1), "`");
}

int
mysql_level_parse(struct task *t, const char *text, bool quoted, struct mysql_level *level)
{
	struct str rest = str_of(text);
	size_t dot = str_find_last(rest, STR("."));

	*level = (struct mysql_level){ "", "", "" };
	if (str_skip(&rest, "FUNCTION "))
		level->routine = "FUNCTION";
	else if (str_skip(&rest, "PROCEDURE "))
		level->routine = "PROCEDURE";
	if (quoted) {
		/* In Salt, this text goes through Python's % operator. */
		rest = str_of(str_replace(t->arena, rest, "%%", "%"));
		level->database = take_name(t->arena, &rest, ".");
		level->table = str_skip(&rest, ".") ? take_name(t->arena, &rest, "") : "";
	} else if (dot != STR_NOT_FOUND) {
		level->database =
		    str_dup(t->arena, str_slice(rest, 0, str_find_last(rest, STR("."))));
		level->table = text + dot + 1;
		/* The grant would succeed, on a database with backticks in its name. */
		if (is_in_backticks(level->database) || is_in_backticks(level->table))
			return err_set(
			    t->err, "'%s' is quoted as in SQL, which needs escape: False", text);
	}
	bool all_databases = strcmp(level->database, "*") == 0;
	bool all_tables = strcmp(level->table, "*") == 0;

	if (*level->database == '\0' || *level->table == '\0' ||
	    (all_tables ? *level->routine != '\0' : all_databases))
		return err_set(t->err,
		    "the database '%s' is not of the form *.*, shop.* or shop.orders", text);
	level->database = all_databases ? "" : level->database;
	level->table = all_tables ? "" : level->table;
	return 0;
}

/* Whether ALL includes the privilege. */
static bool
applies(struct arena *ar, const char *privilege, struct mysql_level level)
{
	const char *names = *level.table == '\0' ? "," ON_DATABASE "," : "," ON_TABLE ",";

	if (*level.database == '\0')
		return strcmp(privilege, "PROXY") != 0 &&
		    strcmp(privilege, MYSQL_GRANT_OPTION) != 0;
	return strstr(*level.routine != '\0' ? "," ON_ROUTINE "," : names,
		   str_printf(ar, ",%s,", privilege)) != NULL;
}

struct value *
mysql_privileges_parse(struct task *t, const struct mysql_catalog *catalog, const char *text,
    struct mysql_level level, bool *all)
{
	const struct value *known = catalog->known;
	struct value *named = list_new(t->arena);
	struct str rest = str_of(text);

	*all = false;
	do {
		size_t end = strcspn(rest.ptr, ",(");
		const char *name = privilege_name(t->arena, known, str_slice(rest, 0, end));

		rest = str_from(rest, end);
		if (strcmp(name, "ALL") == 0) {
			*all = true;
		} else if (!str_among(name, "USAGE") && strcmp(name, MYSQL_GRANT_OPTION) != 0 &&
		    !(list_has_text(known, name) && applies(t->arena, name, level))) {
			return err_null(
			    t->err, "the server has no privilege '%s' at that level", name);
		} else if (!str_skip(&rest, "(")) {
			add_once(named, name);
		} else {
			const char *column;

			do {
				column = take_name(t->arena, &rest, ",)");
				add_once(named, on_column(t, name, column));
			} while (*column != '\0' && str_skip(&rest, ","));
			if (*column == '\0' || !str_skip(&rest, ")"))
				return err_null(t->err, "the columns in '%s' are malformed", text);
			rest = str_from(rest, strspn(rest.ptr, " \t\r\n"));
		}
	} while (str_skip(&rest, ","));
	if (rest.len > 0)
		return err_null(t->err, "the privileges '%s' are malformed", text);
	for (size_t i = 0; *all && i < known->len; i++)
		if (applies(t->arena, known->items[i]->str.ptr, level))
			add_once(named, known->items[i]->str.ptr);
	return named;
}
