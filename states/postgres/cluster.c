/* postgres_cluster.*, for Debian's clusters, and postgres_initdb.present, for a data directory. */

#include <sys/stat.h>

#include "base/err.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "states/lib/fields.h"
#include "states/lib/paths.h"
#include "states/lib/resource.h"
#include "states/lib/scratch.h"
#include "states/lib/source.h"
#include "states/postgres/client.h"
#include "states/postgres/family.h"
#include "states/postgres/object.h"
#include "thin/tool.h"

struct cluster_args {
	const char *version;
	const char *name;
	const char *port;
	const char *locale;
	const char *encoding;
	const char *datadir;
	const char *wal_segsize;
	const char *auth;
	const char *user;
	const char *password;
	const char *waldir;
	const char *runas;
	bool allow_group_access;
	bool checksums;
	bool stop;
	bool verbose;
};

#define LOCALE_ROW ARG(struct cluster_args, locale, ARG_TEXT, "the default locale")
#define ENCODING_ROW(...) \
	ARG(struct cluster_args, encoding, ARG_TEXT, "the default encoding", __VA_ARGS__)
#define CHECKSUMS_ROW(word) \
	ARG_NAMED(word, struct cluster_args, checksums, ARG_BOOL, "use checksums on data pages")
#define DIRECTORY_ROW \
	ARG_NAMED("name", struct cluster_args, datadir, ARG_PATH, "the data directory", \
	    .required = true)

static const struct arg_spec named_spec[] = {
	ARG(struct cluster_args, version, ARG_TEXT, "PostgreSQL's major version", .required = true),
	ARG(struct cluster_args, name, ARG_TEXT, "the cluster", .fallback = "main"),
	{ 0 },
};

static const struct arg_spec create_spec[] = {
	ARGS_OF(named_spec),
	ARG(struct cluster_args, port, ARG_TEXT, "its port"),
	LOCALE_ROW,
	ENCODING_ROW(),
	ARG(struct cluster_args, datadir, ARG_PATH, "the data directory"),
	ARG(struct cluster_args, allow_group_access, ARG_BOOL,
	    "the owner's group may read the data"),
	CHECKSUMS_ROW("data_checksums"),
	ARG(struct cluster_args, wal_segsize, ARG_TEXT, "the size of a WAL segment, in megabytes"),
	{ 0 },
};

static const struct arg_spec remove_spec[] = {
	ARGS_OF(named_spec),
	ARG(struct cluster_args, stop, ARG_BOOL, "stop it if it runs"),
	{ 0 },
};

static const struct arg_spec list_spec[] = {
	ARG(struct cluster_args, verbose, ARG_BOOL, "with the attributes of each"),
	{ 0 },
};

static const struct arg_spec directory_spec[] = {
	DIRECTORY_ROW,
	{ 0 },
};

static const struct arg_spec initdb_spec[] = {
	DIRECTORY_ROW,
	ARG(struct cluster_args, auth, ARG_TEXT, "how local clients log in",
	    .fallback = "password"),
	ARG(struct cluster_args, user, ARG_TEXT, "the superuser's name"),
	ARG(struct cluster_args, password, ARG_TEXT, "the superuser's password",
	    .roles = ROLE_SECRET),
	ENCODING_ROW(.fallback = "UTF8"),
	LOCALE_ROW,
	ARG(struct cluster_args, waldir, ARG_PATH, "a directory for the write-ahead log"),
	CHECKSUMS_ROW("checksums"),
	ARG(struct cluster_args, runas, ARG_TEXT, "the system user to act as",
	    .fallback = PG_SYSTEM_USER),
	{ 0 },
};

static struct value *
read_clusters(struct task *t)
{
	const char *output = tool_check(
	    t, (struct tool){ .argv = WORDS("pg_lsclusters", "--no-header"), .inspects = true });
	struct value *clusters = dict_new(t->arena);
	struct str line;

	if (output == NULL)
		return NULL;
	for (struct str rest = str_of(output); str_next_line(&rest, &line);) {
		struct str words[5];
		size_t count = 0;

		while (count < COUNT_OF(words) && str_next_word(&line, &words[count]))
			count++;
		if (count < COUNT_OF(words))
			continue;
		/* The data directory may have spaces. */
		size_t log = str_find_last(line = str_trim(line), STR(" "));
		struct value *cluster = dict_ensure(clusters,
		    str_printf(t->arena, "%.*s/%.*s", STR_ARG(words[0]), STR_ARG(words[1])),
		    VALUE_DICT);

		dict_set(cluster, "port", yaml_scalar(t->arena, words[2]));
		dict_set(cluster, "status", value_str(t->arena, words[3]));
		dict_set(cluster, "user", value_str(t->arena, words[4]));
		dict_set(
		    cluster, "datadir", value_str(t->arena, str_trim(str_slice(line, 0, log))));
		dict_set(cluster, "log", value_str(t->arena, str_trim(str_from(line, log))));
	}
	return clusters;
}

static int
read_cluster(const struct resource *r, struct value *found)
{
	const struct value *clusters = read_clusters(r->task);

	if (clusters == NULL)
		return -1;
	dict_extend(found, dict_get(clusters, r->name));
	return found->len > 0;
}

static void
add_option(struct words *argv, const char *option, const char *value)
{
	if (value != NULL && *value != '\0')
		words_add(argv, str_printf(argv->arena, "--%s=%s", option, value));
}

static int
run_delicately(const struct resource *r, const char *const *argv, const char *user)
{
	return tool_check(r->task, (struct tool){ .argv = argv, .user = user, .delicate = true }) !=
		NULL ?
	    0 :
	    -1;
}

static int
create_cluster(const struct resource *r)
{
	const struct cluster_args *a = r->context;
	struct words argv = words_new(r->task->arena);

	if (a->datadir != NULL && paths_check_for_program(r->task, NULL, a->datadir) < 0)
		return -1;
	words_add(&argv, "pg_createcluster");
	add_option(&argv, "port", a->port);
	add_option(&argv, "locale", a->locale);
	add_option(&argv, "encoding", a->encoding);
	add_option(&argv, "datadir", dict_text(r->wanted, "datadir"));
	words_extend(&argv, WORDS(a->version, a->name, "--"));
	add_option(&argv, "wal-segsize", a->wal_segsize);
	if (a->allow_group_access)
		words_add(&argv, "--allow-group-access");
	if (a->checksums)
		words_add(&argv, "--data-checksums");
	return run_delicately(r, argv.items, NULL);
}

static int
remove_cluster(const struct resource *r)
{
	const struct cluster_args *a = r->context;

	return run_delicately(
	    r, WORDS("pg_dropcluster", a->version, a->name, a->stop ? "--stop" : NULL), NULL);
}

static const struct property cluster_properties[] = {
	{ .name = "port", .flags = PROPERTY_FIXED },
	{ .name = "datadir", .flags = PROPERTY_FIXED },
	{ 0 },
};

static const struct resource_type cluster_type = {
	.noun = "cluster",
	.properties = cluster_properties,
	.read = read_cluster,
	.create = create_cluster,
	.remove = remove_cluster,
	.dry_run_omits_changes = true,
	.needs_provider = true,
};

static const char *
full_name(struct arena *ar, const struct cluster_args *a)
{
	return str_printf(ar, "%s/%s", a->version, a->name);
}

static int
ensure_cluster(struct state *st, const struct cluster_args *a, int (*how)(struct resource *))
{
	struct resource r = resource_new(st, &cluster_type, full_name(st->arena, a), a);

	if (fields_require_word(st->task, "a version", a->version, "/") < 0 ||
	    fields_require_word(st->task, "a cluster's name", a->name, "/") < 0 ||
	    fields_require_line(st->task, "a data directory", a->datadir) < 0)
		return -1;
	dict_set_text(r.wanted, "port", a->port);
	if (a->datadir != NULL)
		dict_set_text(r.wanted, "datadir", path_normalize(st->arena, a->datadir));
	return how(&r);
}

static int
cluster_present(struct state *st, const void *args)
{
	return ensure_cluster(st, args, resource_present);
}

static int
cluster_absent(struct state *st, const void *args)
{
	struct cluster_args a = *(const struct cluster_args *)args;

	a.stop = true;
	return ensure_cluster(st, &a, resource_absent);
}

static int
cluster_drop(struct state *st, const void *args)
{
	return ensure_cluster(st, args, resource_absent);
}

/* Its settings may be elsewhere, as on Debian, so postgresql.conf is no sign. */
static int
is_datadir(struct task *t, const char *dir)
{
	struct stat info;

	return paths_inspect_target(t, path_join(t->arena, dir, "PG_VERSION"), &info);
}

static int
read_datadir(const struct resource *r, UNUSED struct value *found)
{
	return is_datadir(r->task, r->name);
}

static int
create_datadir(const struct resource *r)
{
	const struct cluster_args *a = r->context;
	const char *initdb = pg_program(r->task, "initdb");
	struct words argv = words_new(r->task->arena);
	struct scratch scratch = { 0 };
	const char *file = "";

	if (initdb == NULL)
		return -1;
	if (a->password != NULL) {
		struct source password = source_of_text(r->task->arena, str_of(a->password));

		if (scratch_open_for_task(r->task, a->runas, &scratch) < 0)
			return -1;
		file = scratch_add(&scratch, "password", &password);
	}
	words_add(&argv, initdb);
	add_option(&argv, "pgdata", a->datadir);
	add_option(&argv, "username", a->user);
	add_option(&argv, "pwfile", file);
	add_option(&argv, "auth", a->auth);
	add_option(&argv, "encoding", a->encoding);
	add_option(&argv, "locale", a->locale);
	add_option(&argv, "waldir", a->waldir);
	if (a->checksums)
		words_add(&argv, "--data-checksums");
	int rc = file != NULL ? run_delicately(r, argv.items, a->runas) : -1;

	scratch_close(&scratch);
	return rc;
}

static const struct resource_type datadir_type = {
	.noun = "data directory",
	.read = read_datadir,
	.create = create_datadir,
	.dry_run_omits_changes = true,
};

static int
initdb_present(struct state *st, const void *args)
{
	const struct cluster_args *a = args;
	struct resource r = resource_new(st, &datadir_type, a->datadir, a);

	if (fields_require_line(st->task, "the password", a->password) < 0)
		return -1;
	return resource_present(&r);
}

static struct value *
cluster_create(struct task *t, const void *args)
{
	return resource_call(t, cluster_present, args);
}

static struct value *
cluster_remove(struct task *t, const void *args)
{
	return resource_call(t, cluster_drop, args);
}

static struct value *
cluster_list(struct task *t, const void *args)
{
	struct value *clusters = read_clusters(t);

	if (clusters == NULL || ((const struct cluster_args *)args)->verbose)
		return clusters;
	return dict_keys(t->arena, clusters);
}

static struct value *
cluster_exists(struct task *t, const void *args)
{
	const struct value *clusters = read_clusters(t);

	return clusters != NULL ?
	    value_bool(dict_get(clusters, full_name(t->arena, args)) != NULL) :
	    NULL;
}

static struct value *
datadir_init(struct task *t, const void *args)
{
	return resource_call(t, initdb_present, args);
}

static struct value *
datadir_exists(struct task *t, const void *args)
{
	int exists = is_datadir(t, ((const struct cluster_args *)args)->datadir);

	return exists >= 0 ? value_bool(exists) : NULL;
}

const struct state_def pg_cluster_states[] = {
	DEFINE("postgres_cluster.absent", "No such cluster, and none of its data.", named_spec,
	    struct cluster_args, cluster_absent),
	DEFINE("postgres_cluster.present", "A cluster, by Debian's pg_createcluster.", create_spec,
	    struct cluster_args, cluster_present),
	PG_DEFINE("postgres_initdb.present", "A data directory, by initdb.", initdb_spec,
	    struct cluster_args, initdb_present),
	{ .run = NULL },
};

const struct function_def pg_cluster_functions[] = {
	DEFINE("postgres.cluster_create", "Create a cluster.", create_spec, struct cluster_args,
	    cluster_create),
	DEFINE("postgres.cluster_exists", "Whether a cluster exists.", named_spec,
	    struct cluster_args, cluster_exists),
	DEFINE("postgres.cluster_list", "Every cluster, as VERSION/NAME.", list_spec,
	    struct cluster_args, cluster_list),
	DEFINE("postgres.cluster_remove", "Remove a cluster and its data.", remove_spec,
	    struct cluster_args, cluster_remove),
	DEFINE("postgres.datadir_exists", "Whether a data directory is initialized.",
	    directory_spec, struct cluster_args, datadir_exists),
	PG_DEFINE("postgres.datadir_init", "Initialize a data directory.", initdb_spec,
	    struct cluster_args, datadir_init),
	{ .run = NULL },
};
