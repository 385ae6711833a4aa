#include <stdlib.h>
#include <string.h>

#include "base/encode.h"
#include "base/fs.h"
#include "base/path.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "states/docker/api.h"
#include "states/docker/family.h"
#include "states/docker/fields.h"
#include "states/docker/find.h"
#include "states/docker/registry.h"
#include "states/lib/perms.h"
#include "states/lib/writer.h"
#include "thin/accounts.h"

#define HUB "https://index.docker.io/v1/"

static const char *
config_path(struct task *t)
{
	const char *dir = getenv("DOCKER_CONFIG");

	return path_join(
	    t->arena, dir != NULL ? dir : accounts_expand_home(t, "~/.docker"), "config.json");
}

static struct value *
read_config(struct task *t)
{
	const char *path = config_path(t);
	struct str text;

	if (fs_is_missing(path))
		return dict_new(t->arena);
	if (fs_read_text(t->arena, path, &text, t->err) < 0)
		return NULL;
	struct value *config = json_parse(t->arena, text, path, t->err);

	/* The parser's own message would quote a line, which may hold a password. */
	if (!value_is(config, VALUE_DICT))
		return err_null(t->err, "%s does not hold a JSON object", path);
	return config;
}

/* The key of a login, from a registry's name or URL. */
static const char *
server_key(struct arena *ar, struct str name)
{
	struct str path;

	if (!str_skip(&name, "https://"))
		str_skip(&name, "http://");
	str_cut(name, "/", &name, &path);
	const char *host = str_ascii_lower(ar, name);

	return str_among(host, "hub docker.io index.docker.io") ? HUB : host;
}

static struct value *
login_of(struct arena *ar, const char *server, struct str user, struct str password)
{
	struct value *login = docker_dict(ar, "serveraddress", value_text(ar, server));

	dict_set(login, "username", value_str(ar, user));
	dict_set(login, "password", value_str(ar, password));
	return login;
}

/* Each server's login, in the API's form. */
static struct value *
read_logins(struct task *t)
{
	const struct value *config = read_config(t);
	const struct value *auths = docker_field(config, "auths");
	struct value *logins = dict_new(t->arena);

	for (size_t i = 0; auths->kind == VALUE_DICT && i < auths->len; i++) {
		const char *server = server_key(t->arena, auths->keys[i]->str);
		struct str user = str_of(docker_text(auths->items[i], "auth"));
		struct str password;

		if (base64_decode(t->arena, user, &user, t->err) < 0)
			return err_null(
			    t->err, "%s: the login for %s is not base64", config_path(t), server);
		if (!str_cut(user, ":", &user, &password))
			continue;
		struct value *login = login_of(t->arena, server, user, password);

		docker_put(
		    t->arena, login, "identitytoken", dict_get(auths->items[i], "identitytoken"));
		dict_set(logins, server, login);
	}
	return config != NULL ? logins : NULL;
}

static const char *
header_of(struct task *t, const char *name, const struct value *v)
{
	struct buf json = buf_new(t->arena);

	if (v == NULL || json_write(&json, v, (struct json_format){ 0 }, t->err) < 0)
		return NULL;
	char *encoded = base64_encode(t->arena, buf_str(&json));

	/* Docker wants the alphabet for URLs. */
	for (char *c = encoded; (c = strpbrk(c, "+/")) != NULL;)
		*c = *c == '+' ? '-' : '_';
	return str_printf(t->arena, "X-Registry-%s: %s", name, encoded);
}

const char *
docker_build_logins(struct task *t)
{
	return header_of(t, "Config", read_logins(t));
}

int
docker_pull(struct task *t, const char *image, double patience)
{
	const struct value *logins = read_logins(t);
	size_t first = strcspn(image, "/");
	bool names_server = image[first] == '/' &&
	    (strcspn(image, ".:") < first || str_starts(str_of(image), "localhost/"));
	const char *server = names_server ? server_key(t->arena, str_of(image)) : HUB;

	if (logins == NULL)
		return -1;
	/* Without a tag, Docker would pull them all. */
	struct docker_request request = { "POST",
		docker_path(t, "/images/create?fromImage=%I", docker_image_tagged(t->arena, image)),
		header_of(t, "Auth", dict_get(logins, server)), .patience = patience };

	return docker_follow(t, request) != NULL ? 0 : err_wrap(t->err, "cannot pull %s", image);
}

struct value *
docker_provide_image(struct state *st, const char *name, double patience)
{
	struct value *image = docker_find(st->task, DOCKER_IMAGE, name);

	if (!value_is(image, VALUE_NONE))
		return image;
	state_plan_text(st, "pulled", name);
	if (!state_may_change(st, "pull the image %s", name))
		return image;
	if (docker_pull(st->task, name, patience) < 0)
		return NULL;
	state_done(st, "Pulled the image %s", name);
	return docker_inspect(st->task, DOCKER_IMAGE, name);
}

/* The setting docker-registries, and every one whose name ends like that. */
static struct value *
configured_registries(struct task *t)
{
	struct value *all = dict_new(t->arena);
	const struct value *sets = function_call(t, "config.option",
	    list_of(t->arena, value_text(t->arena, "*docker-registries")),
	    docker_dict(t->arena, "wildcard", value_bool(true)));

	for (size_t i = 0; sets != NULL && i < sets->len; i++) {
		if (sets->items[i]->kind != VALUE_DICT)
			return err_null(t->err, "docker-registries must be a dict");
		dict_extend(all, sets->items[i]);
	}
	return sets != NULL ? all : NULL;
}

static int
log_in(struct task *t, struct value *config, const char *registry, const struct value *account)
{
	struct arena *ar = t->arena;
	const char *server = server_key(ar, str_of(registry));
	const struct value *user = dict_get(account, "username");
	const struct value *password = dict_get(account, "password");

	if (!value_given(user) || !value_given(password))
		return err_set(t->err, "docker-registries has no username and password for it");
	struct value *login = login_of(ar, server, value_show(ar, user), value_show(ar, password));
	const struct value *answer = docker_post(t, login, "/auth");

	if (answer == NULL)
		return -1;
	struct value *entry = dict_new(ar);
	const char *pair =
	    str_printf(ar, "%s:%s", value_show_text(ar, user), value_show_text(ar, password));

	dict_set_text(entry, "auth", base64_encode(ar, str_of(pair)));
	if (*docker_text(answer, "IdentityToken") != '\0')
		dict_set(entry, "identitytoken", dict_get(answer, "IdentityToken"));
	dict_set(dict_ensure(config, "auths", VALUE_DICT), server, entry);

	struct buf text = buf_new(ar);
	struct perms private = PERMS_ANY;

	private.mode = 0700;
	if (json_write(&text, config, (struct json_format){ .indent = "\t" }, t->err) < 0 ||
	    perms_make_parent(t, &private, config_path(t), true) < 0)
		return -1;
	private.mode = 0600;
	return writer_replace(t, config_path(t), buf_str(&text), private);
}

struct login_args {
	struct value *registries;
};

static const struct arg_spec login_spec[] = {
	ARG(struct login_args, registries, ARG_REST, "keys of docker-registries; by default all"),
	{ 0 },
};

static struct value *
registry_login(struct task *t, const void *args)
{
	const struct value *names = ((const struct login_args *)args)->registries;
	const struct value *accounts = configured_registries(t);
	struct value *config = accounts != NULL ? read_config(t) : NULL;
	struct value *report = dict_new(t->arena);
	struct value *results = dict_ensure(report, "Results", VALUE_DICT);
	struct value *errors = dict_ensure(report, "Errors", VALUE_LIST);

	if (config == NULL)
		return NULL;
	if (names->len == 0)
		names = dict_keys(t->arena, accounts);
	for (size_t i = 0; i < names->len; i++) {
		const char *name = value_show_text(t->arena, names->items[i]);
		int rc = log_in(t, config, name, dict_get(accounts, name));

		dict_set_bool(results, name, rc == 0);
		if (rc < 0)
			list_add(errors, value_printf(t->arena, "%s: %s", name, t->err->text));
	}
	t->retcode = errors->len > 0;
	dict_set_int(report, "retcode", t->retcode);
	return report;
}

const struct function_def docker_registry_functions[] = {
	DOCKER_DEFINE("docker.login", "Log in to registries, for later pulls.", login_spec,
	    struct login_args, registry_login, .signature.needs_master = true),
	{ .run = NULL },
};
