/* The function http.query, and the states that check a URL's answer. */

#include <string.h>

#include "base/clock.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/url.h"
#include "base/utf8.h"
#include "data/args.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "states/network/family.h"
#include "states/network/request.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"
#include "thin/undoable.h"

#define STATUS_FIRST_UNSUCCESSFUL 300
#define STATUS_FIRST_ERROR 400

struct query_args {
	struct request request;
	bool decode;
	const char *decode_type;
	bool decode_body;
	bool status;
	bool headers;
	bool text;
	bool raise_error;
	bool test;
};

static const struct arg_spec query_spec[] = {
	ARG_NAMED("url", struct query_args, request.url, ARG_TEXT, "an http or https URL",
	    .required = true, .roles = ROLE_SERVER),
	ARGS_FROM(struct query_args, request, request_spec),
	ARG(struct query_args, decode, ARG_BOOL, "also return the body as data, under 'dict'"),
	ARG(struct query_args, decode_type, ARG_TEXT, "json, yaml or plain", .fallback = "auto"),
	ARG(struct query_args, decode_body, ARG_BOOL, "return text, not bytes", .fallback = "True"),
	ARG(struct query_args, status, ARG_BOOL, "also return the status"),
	ARG(struct query_args, headers, ARG_BOOL, "also return the headers"),
	ARG(struct query_args, text, ARG_BOOL, "also return the body under 'text'"),
	ARG(struct query_args, raise_error, ARG_BOOL,
	    "return 'error' instead of the body of a failure", .fallback = "True"),
	ARG(struct query_args, test, ARG_BOOL, "send nothing"),
	{ 0 },
};

static const char *
format_of(const struct query_args *a, const struct response *response)
{
	static const char *const formats[] = { "xml", "json", "yaml" };
	const char *type = dict_text(response->headers, "Content-Type");

	if (strcmp(a->decode_type, "auto") != 0)
		return a->decode_type;
	for (size_t i = 0; type != NULL && i < COUNT_OF(formats); i++)
		if (strstr(type, formats[i]) != NULL)
			return formats[i];
	return type != NULL ? "plain" : "json";
}

static int
add_decoded(struct task *t, struct value *answer, const char *format, struct str body)
{
	if (strcmp(format, "plain") == 0) {
		dict_set(answer, "text", dict_get(answer, "body"));
		return 0;
	}
	if (!str_among(format, "json yaml"))
		return err_set(
		    t->err, "http.query decodes json, yaml and plain, but not %s", format);
	struct value *data = strcmp(format, "json") == 0 ?
	    json_parse(t->arena, body, NULL, t->err) :
	    yaml_load(t->arena, body, NULL, t->err);
	if (data == NULL)
		return err_wrap(t->err, "http.query: the answer is not %s", format);
	dict_set(answer, "dict", data);
	return 0;
}

static struct value *
http_query(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct request request = a->request;
	struct value *answer = dict_new(t->arena);
	struct response response;

	request.needs_status = a->status || a->headers || !a->raise_error;
	if (a->test)
		return answer;
	if (request_send(t, &request, &response) < 0)
		return err_null_wrap(t->err, "http.query");
	bool refused = a->raise_error && response.status >= STATUS_FIRST_UNSUCCESSFUL;

	if (response.failure == NULL && !refused)
		dict_set(answer, "body",
		    a->decode_body && utf8_valid(response.body) ?
			value_str(t->arena, response.body) :
			value_bytes(t->arena, response.body));
	if (a->status || refused)
		dict_set_int(answer, "status", response.status);
	if (response.failure != NULL || refused) {
		dict_set_text(answer, "error",
		    refused ?
			str_printf(t->arena, "HTTP %d: %s", response.status, response.reason) :
			response.failure);
		return answer;
	}
	if (a->headers)
		dict_set(answer, "headers", response.headers);
	if (a->decode && add_decoded(t, answer, format_of(a, &response), response.body) < 0)
		return NULL;
	if (a->text)
		dict_set(answer, "text", dict_get(answer, "body"));
	return answer;
}

const struct function_def http_functions[] = {
	DEFINE("http.query", "Send an HTTP request from the host.", query_spec, struct query_args,
	    http_query),
	{ .run = NULL },
};

struct check_args {
	struct request request;
	const char *match;
	const char *match_type;
	struct value *status;
	const char *status_type;
	double wait_for;
	double request_interval;
};

#define URL_ROW \
	ARG_NAMED("name", struct check_args, request.url, ARG_TEXT, "an http or https URL", \
	    .required = true, .roles = ROLE_SERVER)

static const struct arg_spec expectation_spec[] = {
	ARG(struct check_args, match, ARG_TEXT, "what the body must hold"),
	ARG(struct check_args, match_type, ARG_TEXT, "string or pcre", .fallback = "string"),
	ARG(struct check_args, status, ARG_LIST, "the status that it must have, or a list"),
	ARG(struct check_args, status_type, ARG_TEXT, "string, list or pcre", .fallback = "string"),
	ARG(struct check_args, request_interval, ARG_NUMBER, "seconds between attempts",
	    .fallback = "1"),
	ARGS_FROM(struct check_args, request, request_spec),
	ARG_WITHOUT_EFFECT("raise_error", "an error status fails unless `status` allows it"),
	ARG_REFUSED("test_url"),
	{ 0 },
};

static const struct arg_spec check_spec[] = {
	URL_ROW,
	ARGS_OF(expectation_spec),
	ARG(struct check_args, wait_for, ARG_NUMBER, "seconds to keep trying"),
	{ 0 },
};

static const struct arg_spec wait_spec[] = {
	URL_ROW,
	ARG(struct check_args, wait_for, ARG_NUMBER, "seconds to keep trying", .fallback = "300"),
	ARGS_OF(expectation_spec),
	{ 0 },
};

static int
status_fits(struct state *st, const struct check_args *a, int status)
{
	struct str actual = str_of(str_printf(st->arena, "%d", status));
	int fits = a->status->len == 0;

	for (size_t i = 0; fits == 0 && i < a->status->len; i++) {
		struct str wanted = value_show(st->arena, a->status->items[i]);

		fits = strcmp(a->status_type, "pcre") == 0 ?
		    regex_test(st->arena, wanted, 0, actual, st->err) :
		    str_equal(wanted, actual);
	}
	return fits;
}

static int
body_fits(struct state *st, const struct check_args *a, struct str body)
{
	if (a->match == NULL)
		return 1;
	if (strcmp(a->match_type, "pcre") == 0)
		return regex_test(
		    st->arena, str_of(a->match), 0, utf8_repair(st->arena, body), st->err);
	return str_find(body, str_of(a->match)) != STR_NOT_FOUND;
}

/* Returns 1 if the answer is the expected one, -1, or 0 with the error saying what differs. */
static int
attempt(struct state *st, struct task *sender, const struct check_args *a)
{
	struct request request = a->request;
	struct response response;

	request.needs_status = a->status->len > 0;
	if (request_send(sender, &request, &response) < 0)
		return -1;
	if (response.failure != NULL) {
		err_format(st->err, "%s", response.failure);
		return 0;
	}
	/* An error page may well hold the text, for example the name of the site. */
	if (a->status->len == 0 && response.status >= STATUS_FIRST_ERROR) {
		err_format(st->err, "the status is %d", response.status);
		return 0;
	}
	int fits = status_fits(st, a, response.status);
	if (fits == 0)
		err_format(st->err, "the status is %d, not %s", response.status,
		    value_join(st->arena, a->status, " or ").ptr);
	if (fits <= 0)
		return fits;
	fits = body_fits(st, a, response.body);
	if (fits == 0)
		err_format(st->err, "the answer does not hold '%s'", a->match);
	return fits;
}

static int
http_check(struct state *st, const void *args)
{
	const struct check_args *a = args;
	const char *url = url_redacted(st->arena, a->request.url);
	int64_t deadline = a->wait_for > 0 ? clock_deadline(a->wait_for) : 0;
	int fits;

	if (a->match == NULL && a->status->len == 0)
		return err_set(st->err, "match or status must say what to expect");
	if (!str_among(a->match_type, "string pcre") ||
	    !str_among(a->status_type, "string list pcre"))
		return err_set(
		    st->err, "match_type is string or pcre, and status_type may also be list");
	/* Any request may change what is at the other end, but these two are not meant to. */
	bool only_reads =
	    str_among(str_ascii_lower(st->arena, str_of(a->request.method)), "get head");

	st->was_left_out = st->test && only_reads;
	if (st->was_left_out)
		return state_ok(st, "A dry run does not check %s", url);
	if (!state_may_change(st, "query %s", url))
		return 0;
	struct task sender = only_reads ? undoable_cover(st->task) : *st->task;

	while ((fits = attempt(st, &sender, a)) == 0 && clock_microseconds() < deadline)
		clock_sleep(a->request_interval);
	return fits > 0 ? state_done(st, "%s answers as expected", url) :
			  err_wrap(st->err, "%s", url);
}

const struct state_def http_states[] = {
	DEFINE("http.query", "Fail unless a URL answers as expected.", check_spec,
	    struct check_args, http_check),
	DEFINE("http.wait_for_successful_query", "Wait until a URL answers as expected.", wait_spec,
	    struct check_args, http_check),
	{ .run = NULL },
};
