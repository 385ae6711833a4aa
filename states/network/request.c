#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/download.h"
#include "states/lib/url.h"
#include "states/network/request.h"
#include "thin/agent.h"
#include "thin/scratch_dir.h"
#include "thin/tool.h"

#define CONNECT_SECONDS 20
#define REQUEST_SECONDS 3600
#define STATUS_OK 200

const struct arg_spec request_spec[] = {
	ARG(struct request, method, ARG_TEXT, "such as POST", .fallback = "GET"),
	ARG(struct request, params, ARG_DICT, "to add to the URL's query"),
	ARG(struct request, data, ARG_ANY, "the body: text, or a dict to send as a form"),
	ARG(struct request, data_file, ARG_PATH, "a file on the target with the body"),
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

/* Everything goes into curl's configuration, since other users can read its arguments. */
struct config {
	struct buf text;
	const char *broken; /* an option whose value has a line break */
};

static void
set_option(struct config *c, const char *name, const char *value)
{
	if (value == NULL)
		return;
	buf_printf(&c->text, "%s = \"", name);
	for (; *value != '\0'; value++) {
		if (*value == '\r' || *value == '\n')
			c->broken = name;
		if (*value == '"' || *value == '\\')
			buf_add_char(&c->text, '\\');
		buf_add_char(&c->text, *value);
	}
	buf_add_text(&c->text, "\"\n");
}

static void
set_headers(struct arena *ar, struct config *c, const struct request *r)
{
	for (size_t i = 0; r->header_dict != NULL && i < r->header_dict->len; i++)
		set_option(c, "header",
		    str_printf(ar, "%s: %s", value_show_text(ar, r->header_dict->keys[i]),
			value_show_text(ar, r->header_dict->items[i])));
	for (size_t i = 0; i < r->header_list->len; i++) {
		const char *line = value_show_text(ar, r->header_list->items[i]);

		/* curl would take "@name" for a file of headers. */
		if (*line != '@' && strchr(line, ':') != NULL)
			set_option(c, "header", line);
	}
	set_option(c, "user-agent", r->agent);
}

static void
set_connection(struct arena *ar, struct config *c, const struct request *r)
{
	static const char *const certificate_options[] = { "cert", "key" };
	const struct value *connect = dict_get(r->opts, "http_connect_timeout");
	const struct value *whole = dict_get(r->opts, "http_request_timeout");

	set_option(c, "connect-timeout",
	    value_show_text(ar, connect != NULL ? connect : value_int(ar, CONNECT_SECONDS)));
	set_option(c, "max-time",
	    value_show_text(ar, whole != NULL ? whole : value_int(ar, REQUEST_SECONDS)));
	if (r->username != NULL)
		set_option(c, "user", str_printf(ar, "%s:%s", r->username, r->password));
	set_option(c, "cacert", r->ca_bundle);
	for (size_t i = 0; i < r->cert->len && i < COUNT_OF(certificate_options); i++)
		set_option(c, certificate_options[i], value_show_text(ar, r->cert->items[i]));
	if (!verifies(r))
		buf_add_text(&c->text, "insecure\n");
}

static int
set_body(struct task *t, struct config *c, const struct request *r, const char *scratch)
{
	const char *file = r->data_file;

	if (file == NULL && value_given(r->data)) {
		struct str body =
		    r->data->kind == VALUE_BYTES ? r->data->str : value_show(t->arena, r->data);

		file = path_join(t->arena, scratch, "body");
		if (fs_replace(file,
			r->data->kind == VALUE_DICT ? form_of(t->arena, r->data) : body, 0600,
			t->err) < 0)
			return -1;
	}
	if (file != NULL)
		set_option(c, "data-binary", str_printf(t->arena, "@%s", file));
	/* A method that is named holds for redirections too, so the usual ones are left to curl. */
	if (strcmp(r->method, "HEAD") == 0)
		buf_add_text(&c->text, "head\n");
	else if (strcmp(r->method, file != NULL ? "POST" : "GET") != 0)
		set_option(c, "request", r->method);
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

/* After redirections there are several responses, and the last one counts. */
static void
read_headers(struct arena *ar, struct str text, struct response *out)
{
	struct str line;
	struct str word;
	int64_t status;

	while (str_next_line(&text, &line)) {
		if (str_skip(&line, "HTTP/")) {
			out->headers = dict_new(ar);
			str_cut(line, " ", &word, &line);
			if (str_next_word(&line, &word) && word.len == 3 &&
			    str_to_int(word, 10, &status))
				out->status = (int)status;
			out->reason = str_dup(ar, str_trim(line));
		} else if (str_cut(line, ":", &word, &line)) {
			const char *name = header_name(ar, word);
			const char *before = dict_text(out->headers, name);

			dict_set(out->headers, name,
			    value_printf(ar, "%s%s%.*s", before != NULL ? before : "",
				before != NULL ? "," : "", STR_ARG(str_trim(line))));
		}
	}
}

static int
with_curl(struct task *t, const struct request *r, struct response *out)
{
	const char *scratch = scratch_dir_new(t);
	struct config config = { buf_new(t->arena), NULL };
	struct proc_result result;

	if (scratch == NULL || set_body(t, &config, r, scratch) < 0)
		return -1;
	const char *header_file = path_join(t->arena, scratch, "headers");
	set_option(&config, "url", full_url(t->arena, r));
	set_option(&config, "dump-header", header_file);
	set_headers(t->arena, &config, r);
	set_connection(t->arena, &config, r);
	if (config.broken != NULL)
		return err_set(t->err, "the %s has a line break in it", config.broken);
	struct tool curl = { .argv = WORDS("curl", "-q", "--silent", "--show-error", "--globoff",
				 "--location", "--max-redirs", "5", "--proto", "=http,https",
				 "--config", "-"),
		.input = buf_str(&config.text) };

	if (tool_run(t, curl, &result) < 0)
		return -1;
	if (result.truncated)
		return err_set(t->err, "the answer has more than %zu bytes", PROC_OUTPUT_MAX);
	if (result.status != 0) {
		out->failure =
		    str_dup(t->arena, str_slice(result.err, 0, str_find(result.err, STR("\n"))));
		return 0;
	}
	const char *headers = fs_read_optional(t->arena, header_file);
	read_headers(t->arena, str_of(headers != NULL ? headers : ""), out);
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
		    t->err, "anything but the body of a plain GET needs curl on the target");
	if (download(t, &plain, sink_to_buf(&body)) < 0) {
		out->failure = str_dup(t->arena, str_of(t->err->text));
		return 0;
	}
	out->status = STATUS_OK;
	out->body = buf_str(&body);
	return 0;
}
