#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"

struct url
url_parse(const char *text)
{
	struct url url = { STR(""), STR(""), STR(""), str_of(text), STR("") };
	struct str rest;
	struct str fragment;

	if (*text == '/' || strstr(text, "://") == NULL)
		return url;
	str_cut(str_of(text), "://", &url.scheme, &rest);
	url.host = str_slice(rest, 0, strcspn(rest.ptr, "/?#"));
	str_cut(str_from(rest, url.host.len), "#", &rest, &fragment);
	str_cut(rest, "?", &url.path, &url.query);

	size_t at = str_find_last(url.host, STR("@"));
	if (at != STR_NOT_FOUND) {
		url.credentials = str_slice(url.host, 0, at);
		url.host = str_from(url.host, at + 1);
	}
	return url;
}

bool
url_is_remote(const char *text)
{
	struct str scheme = url_parse(text).scheme;

	return str_is(scheme, "http") || str_is(scheme, "https") || str_is(scheme, "ftp");
}

bool
url_is_git_server(const char *url)
{
	return url[strcspn(url, ":/")] == ':' && !str_starts(str_of(url), "file:");
}

const char *
url_local_path(const char *text)
{
	struct str path = str_of(text);

	str_skip(&path, "file://");
	return str_starts(path, "/") ? path.ptr : NULL;
}

const char *
url_basename(struct arena *ar, const char *text)
{
	struct url url = url_parse(text);

	return path_basename(str_dup(ar, url.path.len > 0 ? url.path : url.host));
}

const char *
url_without_credentials(struct arena *ar, const char *text)
{
	struct url url = url_parse(text);

	return url.credentials.len == 0 ?
	    text :
	    str_printf(ar, "%.*s://%s", STR_ARG(url.scheme), url.host.ptr);
}

struct str
url_unescape(struct arena *ar, struct str text)
{
	struct buf plain = buf_new(ar);

	for (size_t i = 0; i < text.len; i++) {
		struct str digits = str_slice(text, i + 1, i + 3);
		int64_t byte = (unsigned char)text.ptr[i];

		if (byte == '%' && digits.len == 2 && str_only(digits, ASCII_HEX) &&
		    str_to_int(digits, 16, &byte))
			i += 2;
		buf_add_char(&plain, (int)byte);
	}
	return buf_str(&plain);
}

const char *
url_redacted(struct arena *ar, const char *text)
{
	struct url url = url_parse(text);

	if (url.credentials.len == 0)
		return text;
	return str_printf(ar, "%.*s://<redacted>@%s", STR_ARG(url.scheme), url.host.ptr);
}

const char *
url_redacted_in(struct arena *ar, struct str text)
{
	struct str rest = str_of(str_dup(ar, text));
	struct buf shown = buf_new(ar);
	struct str before;

	while (str_cut(rest, "://", &before, &rest)) {
		size_t at =
		    str_find_last(str_slice(rest, 0, strcspn(rest.ptr, "/ \t\n")), STR("@"));

		buf_printf(
		    &shown, "%.*s://%s", STR_ARG(before), at != STR_NOT_FOUND ? "<redacted>" : "");
		rest = str_from(rest, at != STR_NOT_FOUND ? at : 0);
	}
	buf_add(&shown, before);
	return buf_text(&shown);
}
