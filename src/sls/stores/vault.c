#include <stdlib.h>
#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/curl.h"
#include "base/fs.h"
#include "base/secret.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "sls/stores/backend.h"
#include "sls/stores/vault.h"

#define REQUEST_SECONDS "60"
#define HTTP_OK 200
#define HTTP_NOT_FOUND 404

struct vault {
	struct arena *arena;
	struct err *err;
	const char *url;
	const char *authority; /* a file or folder of certificates, or NULL for the system's */
	const char *namespace;
	const char *token;
};

/* The variable as OpenBao's or Vault's own client names it, or NULL. */
static const char *
from_environment(struct arena *ar, const char *name)
{
	const char *text = getenv(str_printf(ar, "BAO_%s", name));

	if (text == NULL || *text == '\0')
		text = getenv(str_printf(ar, "VAULT_%s", name));
	return text != NULL && *text != '\0' ? text : NULL;
}

/* Since 3007, Salt has these below `server`. */
static struct value *
server_setting(struct arena *ar, const struct value *config, const char *name, const char *variable)
{
	struct value *setting = dict_get(dict_get(config, "server"), name);

	if (!value_given(setting))
		setting = dict_get(config, name);
	return value_given(setting) ? setting : value_text(ar, from_environment(ar, variable));
}

static int
find_server(struct vault *v, const struct value *config)
{
	const struct value *url = server_setting(v->arena, config, "url", "ADDR");
	const struct value *verify = server_setting(v->arena, config, "verify", "CACERT");
	const struct value *namespace = server_setting(v->arena, config, "namespace", "NAMESPACE");

	if (url->kind != VALUE_STR)
		return err_set(v->err, "neither the setting vault nor VAULT_ADDR gives a url");
	if (!str_starts(url->str, "https://") && !str_starts(url->str, "http://"))
		return err_set(v->err, "the url of vault must start with https:// or http://");
	if (value_given(verify) && !value_truthy(verify))
		return err_set(v->err,
		    "verify of vault cannot be turned off; let it name the server's certificate");
	v->url = str_dup(v->arena, str_slice(url->str, 0, url->str.len - str_ends(url->str, "/")));
	if (verify->kind == VALUE_STR && !str_is(verify->str, "default"))
		v->authority = fs_absolute(v->arena, verify->str.ptr);
	if (value_truthy(namespace))
		v->namespace = value_show_text(v->arena, namespace);
	return 0;
}

static const char *
url_of(const struct vault *v, const char *path)
{
	struct buf url = buf_new(v->arena);

	buf_printf(&url, "%s/v1/", v->url);
	for (; *path != '\0'; path++)
		if (strchr(ASCII_ALNUM "_.-~/", *path) != NULL)
			buf_add_char(&url, *path);
		else
			buf_printf(&url, "%%%02X", (unsigned char)*path);
	return buf_text(&url);
}

static void
set_header(struct curl *c, const char *name, const char *value)
{
	if (value != NULL)
		curl_set(c, "header", str_printf(c->config.arena, "%s: %s", name, value));
}

/* With a body it is a POST. Returns 1, or 0 for "not found", or -1. */
static int
request(const struct vault *v, const char *path, const char *body, const struct value **answer)
{
	struct arena *ar = v->arena;
	/* A standby server redirects to the active one, but must not take the token out of TLS. */
	struct curl c = curl_request(ar, url_of(v, path),
	    str_starts(str_of(v->url), "https") ? "https" : "http,https", true);
	struct backend_program curl = { 0 };
	struct str output;
	int64_t status = 0;

	curl_set(&c, "max-redirs", "1");
	curl_set(&c, "max-time", REQUEST_SECONDS);
	curl_set(&c, v->authority != NULL && fs_is_dir(v->authority) ? "capath" : "cacert",
	    v->authority);
	curl_set(&c, "write-out", " %{http_code}");
	curl_set(&c, "data-raw", body);
	set_header(&c, "X-Vault-Request", "true");
	set_header(&c, "X-Vault-Namespace", v->namespace);
	set_header(&c, "X-Vault-Token", v->token);
	if (curl_prepare(&c, &curl.argv, &curl.input, v->err) < 0 ||
	    backend_run(ar, curl, &output, v->err) < 0)
		return -1;
	size_t end = str_find_last(output, STR(" "));

	str_to_int(str_trim(str_from(output, end)), 10, &status);
	*answer = json_parse(ar, str_slice(output, 0, end), NULL, v->err);
	if (!value_is(*answer, VALUE_DICT))
		return err_set(v->err, "its answer, with status %d, is not Vault's", (int)status);
	if (status == HTTP_OK || status == HTTP_NOT_FOUND)
		return status == HTTP_OK;
	struct str errors = value_join(ar, list_of(ar, dict_get(*answer, "errors")), "; ");

	return err_set(v->err, "status %d: %.*s", (int)status, STR_ARG(str_trim(errors)));
}

static int
log_in_by_role(struct vault *v, const struct value *auth)
{
	const char *mount = dict_text(auth, "approle_mount");
	const char *path = str_printf(v->arena, "auth/%s/login", mount != NULL ? mount : "approle");
	struct value *credentials = dict_new(v->arena);
	struct buf body = buf_new(v->arena);
	const struct value *answer = NULL;

	if (dict_text(auth, "role_id") == NULL)
		return err_set(v->err, "the method approle needs a role_id");
	dict_set(credentials, "role_id", dict_get(auth, "role_id"));
	if (value_given(dict_get(auth, "secret_id"))) {
		dict_set(credentials, "secret_id", dict_get(auth, "secret_id"));
		secret_note(value_show(v->arena, dict_get(auth, "secret_id")));
	}
	if (json_write(&body, credentials, (struct json_format){ 0 }, v->err) < 0 ||
	    request(v, path, buf_text(&body), &answer) < 0)
		return err_wrap(v->err, "the login at %s", path);
	v->token = dict_text(dict_get(answer, "auth"), "client_token");
	return v->token != NULL ? 0 : err_set(v->err, "the login at %s gave no token", path);
}

static int
find_token(struct vault *v, const struct value *auth)
{
	const struct value *given = dict_get(auth, "token");

	v->token = value_given(given) ? value_show_text(v->arena, given) :
					from_environment(v->arena, "TOKEN");
	if (v->token == NULL)
		v->token = fs_read_optional(v->arena, fs_absolute(v->arena, "~/.vault-token"));
	if (v->token != NULL)
		v->token = str_dup(v->arena, str_trim(utf8_without_bom(str_of(v->token))));
	if (v->token == NULL || *v->token == '\0')
		return err_set(
		    v->err, "there is no token in vault's auth, VAULT_TOKEN or ~/.vault-token");
	return 0;
}

static int
log_in(struct vault *v, const struct value *auth)
{
	const char *method = dict_text(auth, "method");

	if (method == NULL)
		method = dict_get(auth, "role_id") != NULL ? "approle" : "token";
	if (!str_among(method, "approle token"))
		return err_set(
		    v->err, "the method of auth must be token or approle, not '%s'", method);
	if ((strcmp(method, "approle") == 0 ? log_in_by_role(v, auth) : find_token(v, auth)) < 0)
		return -1;
	secret_note(str_of(v->token));
	return 0;
}

/* Version 2 of the KV engine has its secrets below MOUNT/data/. Returns 1 for it, 0 or -1. */
static int
locate(const struct vault *v, const char **path)
{
	const struct value *answer;

	if (request(v, str_printf(v->arena, "sys/internal/ui/mounts/%s", *path), NULL, &answer) < 0)
		return -1;
	const struct value *mount = dict_get(answer, "data");
	const char *prefix = dict_text(mount, "path");
	struct str rest = str_of(*path);

	if (prefix == NULL || !value_is_text(dict_get(dict_get(mount, "options"), "version"), "2"))
		return 0;
	if (str_skip(&rest, prefix) && !str_starts(rest, "data/"))
		*path = str_printf(v->arena, "%sdata/%s", prefix, rest.ptr);
	return 1;
}

static int
read_secret(const struct vault *v, const char *path, struct vault_secret *secret)
{
	const struct value *answer;
	int is_versioned = locate(v, &path);
	int found = is_versioned < 0 ? -1 : request(v, path, NULL, &answer);

	if (found == 0)
		err_format(v->err, "there is no such secret");
	if (found <= 0)
		return found;
	struct value *data = dict_get(answer, "data");

	secret->data = is_versioned ? dict_get(data, "data") : data;
	secret->metadata = is_versioned ? dict_get(data, "metadata") : NULL;
	return value_is(secret->data, VALUE_DICT) ? 1 : err_set(v->err, "its answer holds no data");
}

static const char *
without_outer_slashes(struct arena *ar, const char *path)
{
	struct str inner = str_of(path + strspn(path, "/"));

	while (str_ends(inner, "/"))
		inner.len--;
	return str_dup(ar, inner);
}

/* Below auth/ and sys/ lie the master's own token and the server's controls. */
static bool
names_a_secret(const char *path)
{
	return *path != '\0' && *path != '.' && !backend_name_escapes(path) &&
	    !str_starts(str_of(path), "auth/") && !str_starts(str_of(path), "sys/");
}

int
vault_read(struct arena *ar, const struct value *config, const char *path,
    struct vault_secret *secret, struct err *e)
{
	struct vault v = { .arena = ar, .err = e };

	path = without_outer_slashes(ar, path);
	if (!names_a_secret(path))
		return err_set(e, "'%s' cannot be the path of a secret in Vault", path);
	if (find_server(&v, config) < 0)
		return -1;
	int found = log_in(&v, dict_get(config, "auth")) < 0 ? -1 : read_secret(&v, path, secret);

	if (found <= 0)
		err_prepend(e, "cannot read %s from %s", path, v.url);
	return found;
}
