#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/curl.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/download.h"
#include "states/network/request.h"
#include "thin/agent.h"
#include "thin/scratch_dir.h"
#include "thin/tool.h"

#define CONNECT_SECONDS 20
#define REQUEST_SECONDS 3600
#define REDIRECTIONS_MAX "5"
#define STATUS_OK 200

const struct arg_spec request_spec[] = {
	ARG(struct request, method, ARG_TEXT, "such as POST", .fallback = "GET"),
	ARG(struct request, params, ARG_DICT, "to add to the URL's query"),
	ARG(struct request, data, ARG_ANY, "the body: text, or a dict to send as a form"),
	ARG(struct request, data_file, ARG_PATH, "a file on the host with the body"),
	ARG(struct request, header_dict, ARG_DICT, "headers by name"),
	ARG(struct request, header_list, ARG_LIST, "headers as lines"),
	ARG(struct request, username, ARG_TEXT, "for basic authentication"),
	ARG(struct request, password, ARG_TEXT, "for basic authentication", .fallback = "''",
	    .roles = ROLE_SECRET),
	ARG(struct request, ca_bundle, ARG_PATH, "the certificates to trust"),
	ARG(struct request, verify_ssl, ARG_ANY, "False to accept any certificate"),
	ARG(struct request, cert, ARG_LIST,
	    "the file of a client certificate, and that of its key"),
	ARG(struct request, agent, ARG_TEXT, "the User-Agent"),
	ARG(struct request, opts, ARG_DICT, "http_connect_timeout and http_request_timeout"),
	ARG_WITHOUT_EFFECT("backend", "it is always curl"),
	ARG_WITHOUT_EFFECT("hide_fields", "no request is logged"),
	ARG_REFUSED("auth"),
	ARG_REFUSED("cookies"),
	ARG_REFUSED("data_render"),
	ARG_REFUSED("formdata"),
	ARG_REFUSED("header_file"),
	ARG_REFUSED("persist_session"),
	ARG_REFUSED("stream"),
	{ 0 },
};

static void
add_form_text(struct buf *form, struct str text)
{
	for (size_t i = 0; i < text.len; i++) {
		unsigned char byte = (unsigned char)text.ptr[i];

		if (isalnum(byte) || str_only(str_slice(text, i, i + 1), "-._~"))
			buf_add_char(form, byte);
		else if (byte == ' ')
			buf_add_char(form, '+');
		else
			buf_printf(form, "%%%02X", byte);
	}
}

static struct str
form_of(struct arena *ar, const struct value *fields)
{
	struct buf form = buf_new(ar);

	for (size_t i = 0; i < fields->len; i++) {
		buf_separate(&form, "&");
		add_form_text(&form, value_show(ar, fields->keys[i]));
		buf_add_char(&form, '=');
		add_form_text(&form, value_show(ar, fields->items[i]));
	}
	return buf_str(&form);
}

static const char *
full_url(struct arena *ar, const struct request *r)
{
	if (!value_truthy(r->params))
		return r->url;
	return str_printf(ar, "%s%s%.*s", r->url, strchr(r->url, '?') != NULL ? "&" : "?",
	    STR_ARG(form_of(ar, r->params)));
}

static bool
verifies(const struct request *r)
{
	return !value_given(r->verify_ssl) || value_truthy(r->verify_ssl);
}

static int
set_headers(struct task *t, struct curl *c, const struct request *r)
{
	struct value *lines = container_clone(t->arena, r->header_list);

	for (size_t i = 0; r->header_dict != NULL && i < r->header_dict->len; i++)
		list_add(lines,
		    value_printf(t->arena, "%s: %s",
			value_show_text(t->arena, r->header_dict->keys[i]),
			value_show_text(t->arena, r->header_dict->items[i])));
	for (size_t i = 0; i < lines->len; i++) {
		const char *line = value_show_text(t->arena, lines->items[i]);

		/* curl would take "@name" for a file of headers. The error leaves out what may be
		 * secret. */
		if (value_is_container(lines->items[i]) || *line == '@' ||
		    strchr(line, ':') == NULL)
			return err_set(
			    t->err, "each header must be a text of the form 'Name: value'");
		curl_set(c, "header", line);
	}
	curl_set(c, "user-agent", r->agent);
	return 0;
}

static void
set_connection(struct arena *ar, struct curl *c, const struct request *r)
{
	static const char *const certificate_options[] = { "cert", "key" };
	const struct value *connect = dict_get(r->opts, "http_connect_timeout");
	const struct value *whole = dict_get(r->opts, "http_request_timeout");

	curl_set(c, "connect-timeout",
	    value_show_text(ar, connect != NULL ? connect : value_int(ar, CONNECT_SECONDS)));
	curl_set(c, "max-time",
	    value_show_text(ar, whole != NULL ? whole : value_int(ar, REQUEST_SECONDS)));
	if (r->username != NULL)
		curl_set(c, "user", str_printf(ar, "%s:%s", r->username, r->password));
	curl_set(c, "cacert", r->ca_bundle);
	for (size_t i = 0; i < r->cert->len && i < COUNT_OF(certificate_options); i++)
		curl_set(c, certificate_options[i], value_show_text(ar, r->cert->items[i]));
	curl_set(c, "max-redirs", REDIRECTIONS_MAX);
}

static int
set_body(struct task *t, struct curl *c, const struct request *r)
{
	const char *file = r->data_file;

	if (file == NULL && value_given(r->data)) {
		struct str body =
		    r->data->kind == VALUE_BYTES ? r->data->str : value_show(t->arena, r->data);
		const char *scratch = scratch_dir_new(t);

		if (scratch == NULL)
			return -1;
		file = path_join(t->arena, scratch, "body");
		if (fs_replace(file,
			r->data->kind == VALUE_DICT ? form_of(t->arena, r->data) : body, 0600,
			t->err) < 0)
			return -1;
	}
	if (file != NULL)
		curl_set(c, "data-binary", str_printf(t->arena, "@%s", file));
	/* A method that is named holds for redirections too, so the usual ones are left to curl. */
	if (strcmp(r->method, "HEAD") == 0)
		curl_set_flag(c, "head");
	else if (strcmp(r->method, file != NULL ? "POST" : "GET") != 0)
		curl_set(c, "request", r->method);
	return 0;
}

/* "content-type" as "Content-Type". */
static const char *
header_name(struct arena *ar, struct str written)
{
	char *name = str_ascii_lower(ar, written);

	for (char *at = name; *at != '\0'; at++)
		if (at == name || at[-1] == '-')
			*at = (char)toupper((unsigned char)*at);
	return name;
}

/* The values of a header that occurs several times are joined with commas. */
static void
add_headers(struct arena *ar, struct str lines, struct value *headers)
{
	struct str written;
	struct str value;

	while (curl_next_header(&lines, &written, &value)) {
		const char *name = header_name(ar, written);
		const char *before = dict_text(headers, name);

		dict_set(headers, name,
		    value_printf(ar, "%s%s%.*s", before != NULL ? before : "",
			before != NULL ? "," : "", STR_ARG(value)));
	}
}

/* A request may change what is at the other end, so it needs an open gate. */
static int
with_curl(struct task *t, const struct request *r, struct response *out)
{
	struct curl curl = curl_request(t->arena, full_url(t->arena, r), "http,https", verifies(r));
	struct curl_response response;
	struct proc_result result;

	set_connection(t->arena, &curl, r);
	if (set_headers(t, &curl, r) < 0 || set_body(t, &curl, r) < 0 ||
	    download_run_curl(t, &curl, (struct tool){ .inspects = false }, &result, &response) < 0)
		return -1;
	if (result.status != 0) {
		out->failure = curl_complaint(t->arena, &result);
		return 0;
	}
	out->status = response.status;
	out->reason = str_dup(t->arena, response.reason);
	add_headers(t->arena, response.headers, out->headers);
	out->body = strcmp(r->method, "HEAD") == 0 ? STR("") : result.out;
	return 0;
}

static bool
is_plain_download(const struct request *r)
{
	return strcmp(r->method, "GET") == 0 && !r->needs_status && !value_given(r->data) &&
	    r->data_file == NULL && !value_truthy(r->header_dict) && r->header_list->len == 0 &&
	    r->username == NULL && r->ca_bundle == NULL && r->cert->len == 0 && r->agent == NULL &&
	    !value_truthy(r->opts);
}

int
request_send(struct task *t, const struct request *r, struct response *out)
{
	struct download plain = { .url = full_url(t->arena, r), .verify_ssl = verifies(r) };
	struct buf body = buf_new(t->arena);

	*out = (struct response){ .reason = "", .headers = dict_new(t->arena), .body = STR("") };
	if (!str_among(str_ascii_lower(t->arena, url_parse(r->url).scheme), "http https"))
		return err_set(
		    t->err, "%s is not an http or https URL", url_redacted(t->arena, r->url));
	if (tool_exists(t, "curl"))
		return with_curl(t, r, out);
	if (!is_plain_download(r))
		return err_set(
		    t->err, "anything but the body of a plain GET needs curl on the host");
	if (download(t, &plain, sink_to_buf(&body)) < 0) {
		out->failure = str_dup(t->arena, str_of(t->err->text));
		return 0;
	}
	out->status = STATUS_OK;
	out->body = buf_str(&body);
	return 0;
}
