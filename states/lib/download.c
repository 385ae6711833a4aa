#include <string.h>

#include "base/curl.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "states/lib/download.h"
#include "thin/agent.h"
#include "thin/master.h"
#include "thin/scratch_dir.h"
#include "thin/tool.h"

#define STATUS_NOT_MODIFIED 304

/* Takes the ETag from a response, and returns whether it says that the copy at hand is current. */
static bool
is_unmodified(struct arena *ar, struct curl_response response, struct download *d)
{
	bool unmodified = d->etag != NULL && response.status == STATUS_NOT_MODIFIED;
	struct str name;
	struct str value;

	d->etag = NULL;
	while (curl_next_header(&response.headers, &name, &value))
		if (strcmp(str_ascii_lower(ar, name), "etag") == 0)
			d->etag = str_dup(ar, value);
	return unmodified;
}

/* The last line of wget's complaint says what went wrong; those before it may repeat the URL. */
static int
wget_failed(struct task *t, const struct proc_result *result)
{
	struct str rest = str_trim(result->err);
	struct str said = str_of(proc_describe(t->arena, result->status));
	struct str line;

	while (str_next_line(&rest, &line))
		if (line.len > 0 && line.ptr[0] != ' ' && !str_ends(line, ":") &&
		    !str_starts(line, "To connect to"))
			said = line;
	str_skip(&said, "wget: ");
	return err_set(t->err, "wget: %.*s", STR_ARG(said));
}

int
download_run_curl(struct task *t, struct curl *curl, struct tool tool, struct proc_result *result,
    struct curl_response *response)
{
	const char *scratch = scratch_dir_new(t);
	struct str dump = STR("");

	if (scratch == NULL)
		return -1;
	const char *header_file = path_join(t->arena, scratch, "headers");

	curl_set(curl, "dump-header", header_file);
	if (curl_prepare(curl, &tool.argv, &tool.input, t->err) < 0 ||
	    tool_run(t, tool, result) < 0 ||
	    (result->status == 0 && fs_read(t->arena, header_file, &dump, t->err) < 0))
		return -1;
	*response = curl_last_response(dump);
	return 0;
}

static int
with_curl(struct task *t, struct download *d, const struct sink *sink)
{
	struct curl curl = curl_download(t->arena, d->url, d->verify_ssl);
	struct curl_response response;
	struct proc_result result;

	if (d->etag != NULL)
		curl_set(&curl, "header", str_printf(t->arena, "If-None-Match: %s", d->etag));
	if (download_run_curl(t, &curl, (struct tool){ .output = sink, .inspects = true }, &result,
		&response) < 0)
		return -1;
	if (result.status != 0)
		return err_set(t->err, "%s", curl_complaint(t->arena, &result));
	return !is_unmodified(t->arena, response, d);
}

/* GNU wget reads the URL from its input. It must not retry, since a pipe cannot be rewound. */
static int
with_wget(struct task *t, struct download *d, bool gnu, const struct sink *sink)
{
	struct words argv = words_new(t->arena);
	struct proc_result result;

	words_extend(&argv, WORDS("wget", "-S", "-O", "-"));
	if (!d->verify_ssl)
		words_add(&argv, "--no-check-certificate");
	if (d->etag != NULL)
		words_extend(
		    &argv, WORDS("--header", str_printf(t->arena, "If-None-Match: %s", d->etag)));
	/* With one try, a kept connection that the server has closed would fail a redirect. */
	if (gnu)
		words_extend(&argv,
		    WORDS("--no-verbose", "--tries=1", "--timeout", CURL_STALL_SECONDS,
			"--auth-no-challenge", "--no-hsts", "--no-http-keep-alive",
			"--input-file=-"));
	else
		words_extend(
		    &argv, WORDS("-q", "--", str_replace(t->arena, str_of(d->url), " ", "%20")));
	struct tool wget = { .argv = argv.items,
		.input = str_of(gnu ? d->url : ""),
		.output = sink,
		.inspects = true };

	if (tool_run(t, wget, &result) < 0)
		return -1;
	if (is_unmodified(t->arena, curl_last_response(result.err), d))
		return 0;
	return result.status == 0 ? 1 : wget_failed(t, &result);
}

/*
 * BusyBox's wget takes the URL only as an argument, where everyone could read a password or token.
 * Its own TLS checks no certificate; Alpine replaces that by a separate ssl_client that does.
 */
static bool
small_wget_will_do(struct task *t, const struct download *d)
{
	struct url url = url_parse(d->url);
	const char *helper = proc_which(t->arena, "ssl_client", NULL);

	if (url.credentials.len > 0 || url.query.len > 0)
		return false;
	return !d->verify_ssl || !str_is(url.scheme, "https") ||
	    (helper != NULL && fs_exists("/etc/alpine-release"));
}

int
download(struct task *t, struct download *d, struct sink sink)
{
	if (strpbrk(d->url, "\r\n") != NULL)
		return err_set(t->err, "the URL has a line break in it");
	if (!t->agent->options.offline && tool_exists(t, "curl"))
		return with_curl(t, d, &sink);
	if (!t->agent->options.offline && tool_exists(t, "wget")) {
		const char *version = tool_output_optional(t, WORDS("wget", "--version"));
		bool gnu = version != NULL && str_starts(str_of(version), "GNU Wget");

		if (gnu || small_wget_will_do(t, d))
			return with_wget(t, d, gnu, &sink);
	}
	d->etag = NULL;
	return master_download(t, d->url, d->verify_ssl, sink) < 0 ? -1 : 1;
}
