/* Talks to a MariaDB or MySQL server through its client. No password or SQL is in an argument. */
#ifndef THINCTL_STATES_MYSQL_CLIENT_H
#define THINCTL_STATES_MYSQL_CLIENT_H

#include <stdbool.h>

#include "base/str.h"
#include "data/args.h"
#include "data/value.h"
#include "states/lib/sql.h"
#include "thin/agent.h"

#define MYSQL_SETTINGS \
	"mysql.charset mysql.db mysql.default_file mysql.default_group mysql.host mysql.pass " \
	"mysql.port mysql.unix_socket mysql.user"
#define MYSQL_DEFINE(...) DEFINE(__VA_ARGS__, .signature.settings = MYSQL_SETTINGS)

enum mysql_option {
	MYSQL_HOST,
	MYSQL_PORT,
	MYSQL_USER,
	MYSQL_PASS,
	MYSQL_SOCKET,
	MYSQL_DB,
	MYSQL_CHARSET,
	MYSQL_DEFAULT_FILE,
	MYSQL_DEFAULT_GROUP,
	MYSQL_OPTION_COUNT,
};

/* Each struct of arguments starts with this, so that the table below fits them all. */
struct mysql_connection {
	const char *options[MYSQL_OPTION_COUNT]; /* what is NULL comes from the settings */
	struct value *others;
};

extern const struct arg_spec mysql_connection_spec[];

/* For a flag that gives access, where the text 'False' must not count as true. */
bool mysql_is_true(struct arena *, const struct value *flag);
struct sql mysql_sql(const struct task *);
/* What the arguments or the settings give; empty if neither does. */
const char *mysql_option(struct task *, const struct mysql_connection *, enum mysql_option);

/*
 * These three stop at the first error. A result is a list of rows, which are dicts of texts and
 * None. mysql_read() gives a list with the result of each statement, and shares it with later
 * states (gate_recall()), so it must not be changed.
 */
struct value *mysql_read(struct task *, const struct mysql_connection *, const char *statements);
int mysql_run(struct task *, const struct mysql_connection *, struct sql *);
/*
 * For the user's SQL, which gets the server's own mode and the connection's character set. As
 * columns can share a name, each row is here a list of pairs of name and value.
 */
struct value *mysql_script(struct task *, const struct mysql_connection *, struct str script);

/* After an error: whether the server has refused the user or the password. */
bool mysql_was_denied(const struct task *);

/* The rows of one statement; and the list of their first values. */
struct value *mysql_rows(struct task *, const struct mysql_connection *, const char *statement);
struct value *mysql_column(struct task *, const struct mysql_connection *, const char *statement);
/* A row's text; empty for NULL, or if there is no such column. */
const char *mysql_text(const struct value *row, const char *column);

#endif
