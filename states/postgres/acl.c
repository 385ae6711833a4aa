#include <string.h>
#include <strings.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/sql.h"
#include "states/postgres/acl.h"
#include "states/postgres/client.h"

#define RELATIONS \
	"nspname, relname, relacl, relowner FROM pg_class " \
	"JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind "
#define TABLE_KINDS "IN ('r', 'p', 'v', 'm', 'f')"
#define TABLES_WITH_COLUMNS \
	"nspname, relname, coalesce(relacl, acldefault('r', relowner)) || ARRAY(SELECT " \
	"unnest(attacl) FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped), relowner " \
	"FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind " TABLE_KINDS
#define FUNCTION_NAME \
	"concat(quote_ident(proname), substring(p.oid::regprocedure::text, " \
	"'^(?:\"[^\"]*\"|[^\"(])*(.*)'))"

static const struct pg_acl_type types[] = {
	{ "table", "SELECT INSERT UPDATE DELETE TRUNCATE REFERENCES TRIGGER MAINTAIN", "r",
	    RELATIONS TABLE_KINDS, true },
	{ "sequence", "SELECT UPDATE USAGE", "s", RELATIONS "= 'S'", true },
	{ "function", "EXECUTE", "f",
	    "nspname, " FUNCTION_NAME ", proacl, proowner FROM pg_proc p "
	    "JOIN pg_namespace n ON n.oid = pronamespace",
	    true },
	{ "schema", "USAGE CREATE", "n", "'', nspname, nspacl, nspowner FROM pg_namespace", false },
	{ "database", "CONNECT CREATE TEMPORARY", "d",
	    "'', datname, datacl, datdba FROM pg_database", false },
	{ "tablespace", "CREATE", "t", "'', spcname, spcacl, spcowner FROM pg_tablespace", false },
	{ "language", "USAGE", "l", "'', lanname, lanacl, lanowner FROM pg_language", false },
	{ "group", PG_MEMBER, NULL, NULL, false },
};

/* Of the grants of several grantors, the last counts, so one that can be passed on comes last. */
static const char objects_query[] =
    "SELECT space::text AS name, json_object_agg(object, (SELECT json_object_agg(role, held) FROM ("
    "SELECT CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END AS role, "
    "json_object_agg(privilege_type, is_grantable OR grantee = owner ORDER BY is_grantable) AS "
    "held "
    "FROM aclexplode(coalesce(acl, acldefault(%L, owner))) GROUP BY grantee) h)) AS objects, "
    "ARRAY(SELECT privilege_type FROM aclexplode(acldefault(%L, 10)) WHERE grantee = 10) AS every "
    "FROM (SELECT %s) o (space, object, acl, owner) GROUP BY space";

static const char groups_query[] =
    "SELECT '' AS name, json_object_agg(rolname, (SELECT json_object_agg(pg_get_userbyid(member), "
    "json_build_object('" PG_MEMBER "', admin_option) ORDER BY admin_option) FROM pg_auth_members "
    "WHERE roleid = r.oid)) AS objects, ARRAY['" PG_MEMBER "'] AS every FROM pg_roles r";

const struct pg_acl_type *
pg_acl_type(struct task *t, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (strcasecmp(types[i].name, name) == 0)
			return &types[i];
	return err_null(t->err,
	    "the object_type '%s' is none of table, sequence, function, schema, database, "
	    "tablespace, language and group",
	    name);
}

int
pg_acl_read(struct task *t, const struct pg_connection *c, const struct pg_acl_type *type,
    const char *schema, bool columns_too, struct pg_acl *acl)
{
	bool is_table = strcmp(type->name, "table") == 0;
	struct sql q = pg_sql(t);

	sql_add(&q, type->code != NULL ? objects_query : groups_query, type->code, type->code,
	    is_table && columns_too ? TABLES_WITH_COLUMNS : type->objects);
	const struct value *schemas = pg_read(t, c, buf_text(&q.text));

	if (schemas == NULL)
		return -1;
	const struct value *row = dict_get(schemas, type->in_schema ? schema : "");

	acl->all = list_of(t->arena, dict_get(row, "every"));
	acl->objects = row != NULL ? dict_get(row, "objects") : dict_new(t->arena);
	return 0;
}

const char *
pg_acl_function(
    struct task *t, const struct pg_connection *c, const char *schema, const char *spelling)
{
	struct sql q = pg_sql(t);

	sql_add(&q,
	    "SELECT " FUNCTION_NAME " AS name FROM pg_proc p JOIN pg_namespace n ON n.oid = "
	    "pronamespace WHERE nspname = %L AND p.oid = to_regprocedure(CASE WHEN %L ~ "
	    "'^[^(]*[.]' "
	    "THEN '' ELSE quote_ident(%L) || '.' END || %L)",
	    schema, spelling, schema, spelling);
	const struct value *rows = pg_read(t, c, buf_text(&q.text));

	if (rows == NULL)
		return NULL;
	return rows->len > 0 ? rows->keys[0]->str.ptr : "";
}
