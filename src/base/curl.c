#include <string.h>

#include "base/buf.h"
#include "base/curl.h"
#include "base/err.h"
#include "base/proc.h"
#include "base/str.h"

#define CONNECT_SECONDS "60"
#define STATUS_DIGITS 3

void
curl_set(struct curl *c, const char *name, const char *value)
{
	if (value == NULL)
		return;
	if (strpbrk(value, "\r\n") != NULL)
		c->broken = name;
	buf_printf(&c->config, "%s = \"", name);
	for (; *value != '\0'; value++) {
		if (*value == '"' || *value == '\\')
			buf_add_char(&c->config, '\\');
		buf_add_char(&c->config, *value);
	}
	buf_add_text(&c->config, "\"\n");
}

void
curl_set_flag(struct curl *c, const char *name)
{
	buf_printf(&c->config, "%s\n", name);
}

struct curl
curl_request(struct arena *ar, const char *url, const char *protocols, bool verify)
{
	struct curl c = { buf_new(ar), NULL };

	curl_set(&c, "url", str_replace(ar, str_of(url), " ", "%20"));
	curl_set(&c, "proto", str_printf(ar, "=%s", protocols));
	curl_set_flag(&c, "location");
	if (!verify)
		curl_set_flag(&c, "insecure");
	return c;
}

struct curl
curl_download(struct arena *ar, const char *url, bool verify)
{
	struct curl c = curl_request(ar, url, "http,https,ftp", verify);

	curl_set_flag(&c, "fail");
	curl_set(&c, "connect-timeout", CONNECT_SECONDS);
	curl_set(&c, "speed-time", CURL_STALL_SECONDS);
	return c;
}

int
curl_prepare(const struct curl *c, const char *const **argv, struct str *input, struct err *e)
{
	/* -q keeps curl from reading ~/.curlrc, and works only as the first argument. */
	static const char *const arguments[] = { "curl", "-q", "--silent", "--show-error",
		"--globoff", "--config", "-", NULL };

	*argv = arguments;
	*input = buf_str(&c->config);
	return c->broken == NULL ? 0 : err_set(e, "the %s has a line break in it", c->broken);
}

const char *
curl_complaint(struct arena *ar, const struct proc_result *result)
{
	struct str line;

	for (struct str rest = result->err; str_next_line(&rest, &line);)
		if (str_starts(line, "curl: "))
			return str_dup(ar, line);
	return str_printf(ar, "curl: %s", proc_describe(ar, result->status));
}

int
curl_get(struct arena *ar, const char *url, bool verify, struct sink sink, struct err *e)
{
	struct curl c = curl_download(ar, url, verify);
	struct proc_spec spec = { .output = &sink, .die_with_parent = true };
	struct proc_result result;

	if (curl_prepare(&c, &spec.argv, &spec.input, e) < 0 || proc_run(ar, &spec, &result, e) < 0)
		return -1;
	return result.status == 0 ?
	    0 :
	    err_set(e, "the download failed: %s", curl_complaint(ar, &result));
}

struct curl_response
curl_last_response(struct str dump)
{
	struct curl_response last = { 0, STR(""), STR("") };
	struct str line;
	struct str word;
	int64_t status;

	/* Each response starts with a line such as "HTTP/1.1 404 Not Found". */
	while (str_next_line(&dump, &line))
		if (str_next_word(&line, &word) && str_starts(word, "HTTP/") &&
		    str_next_word(&line, &word) && word.len == STATUS_DIGITS &&
		    str_to_int(word, 10, &status))
			last = (struct curl_response){ (int)status, str_trim(line), dump };
	return last;
}

bool
curl_next_header(struct str *rest, struct str *name, struct str *value)
{
	struct str line;

	while (str_next_line(rest, &line)) {
		if (str_cut(str_trim(line), ":", name, value)) {
			*value = str_trim(*value);
			return true;
		}
	}
	return false;
}
