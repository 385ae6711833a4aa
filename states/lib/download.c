#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "states/lib/download.h"
#include "states/lib/url.h"
#include "thin/agent.h"
#include "thin/master.h"
#include "thin/scratch_dir.h"
#include "thin/tool.h"

#define STALL_SECONDS "300"

static const char *
header_value(struct arena *ar, struct str line, const char *name)
{
	struct str key;
	struct str value;

	if (!str_cut(line, ":", &key, &value) || strcmp(str_ascii_lower(ar, key), name) != 0)
		return NULL;
	return str_dup(ar, str_trim(value));
}

/* Takes the ETag from the last of the responses, and returns whether that is "Not Modified". */
static bool
read_headers(struct arena *ar, struct str headers, struct download *d)
{
	const char *sent = d->etag;
	bool unmodified = false;
	struct str line;

	d->etag = NULL;
	while (str_next_line(&headers, &line)) {
		line = str_trim(line);
		const char *etag = header_value(ar, line, "etag");

		if (str_starts(line, "HTTP/")) {
			unmodified = str_find(line, STR(" 304")) != STR_NOT_FOUND;
			d->etag = NULL;
		} else if (etag != NULL) {
			d->etag = etag;
		}
	}
	return unmodified && sent != NULL;
}

/* The last line of a complaint says what went wrong; those before may repeat the URL. */
static int
complain(struct task *t, const char *program, const struct proc_result *result)
{
	struct str rest = str_trim(result->err);
	struct str said = str_of(proc_describe(t->arena, result->status));
	struct str line;

	while (str_next_line(&rest, &line)) {
		if (line.len > 0 && line.ptr[0] != ' ' && !str_ends(line, ":") &&
		    !str_starts(line, "To connect to"))
			said = line;
		if (str_starts(line, "curl: ("))
			break;
	}
	str_skip(&said, str_printf(t->arena, "%s: ", program));
	return err_set(t->err, "%s: %.*s", program, STR_ARG(said));
}

static void
add_curl_option(struct buf *config, const char *name, const char *value)
{
	const char *escaped = str_replace(config->arena, str_of(value), "\\", "\\\\");

	buf_printf(config, "%s = \"%s\"\n", name,
	    str_replace(config->arena, str_of(escaped), "\"", "\\\""));
}

static int
with_curl(struct task *t, struct download *d, const struct sink *sink)
{
	const char *scratch = scratch_dir_new(t);
	struct buf config = buf_new(t->arena);
	struct proc_result result;

	if (scratch == NULL)
		return -1;
	const char *header_file = path_join(t->arena, scratch, "headers");
	add_curl_option(&config, "url", str_replace(t->arena, str_of(d->url), " ", "%20"));
	add_curl_option(&config, "dump-header", header_file);
	if (d->etag != NULL)
		add_curl_option(
		    &config, "header", str_printf(t->arena, "If-None-Match: %s", d->etag));
	if (!d->verify_ssl)
		buf_add_text(&config, "insecure\n");
	struct tool curl = { .argv = WORDS("curl", "-q", "--silent", "--show-error", "--fail",
				 "--globoff", "--location", "--proto", "=http,https,ftp",
				 "--connect-timeout", "60", "--speed-time", STALL_SECONDS,
				 "--config", "-"),
		.input = buf_str(&config),
		.output = sink,
		.inspects = true };

	if (tool_run(t, curl, &result) < 0)
		return -1;
	if (result.status != 0)
		return complain(t, "curl", &result);
	const char *headers = fs_read_optional(t->arena, header_file);
	return !read_headers(t->arena, str_of(headers != NULL ? headers : ""), d);
}

/* GNU's reads the URL from its input. It must not retry, since a pipe cannot be rewound. */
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
		    WORDS("--no-verbose", "--tries=1", "--timeout", STALL_SECONDS,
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
	if (read_headers(t->arena, result.err, d))
		return 0;
	return result.status == 0 ? 1 : complain(t, "wget", &result);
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
