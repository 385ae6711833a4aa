/* The parts of a URL, as slices of it. A plain path has only `path`. */
#ifndef THINCTL_BASE_URL_H
#define THINCTL_BASE_URL_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"

struct url {
	struct str scheme;
	struct str credentials;
	struct str host; /* with the port */
	struct str path;
	struct str query;
};

struct url url_parse(const char *);
/* http, https or ftp. */
bool url_is_remote(const char *);
/* Whether git reaches it over the network: a URL other than file://, or HOST:PATH. */
bool url_is_git_server(const char *);
/* The path of a file:// URL, an absolute path as it is, or NULL for anything else. */
const char *url_local_path(const char *);
/* The last name in the path, which may be empty. */
const char *url_basename(struct arena *, const char *) NONNULL_RESULT;
const char *url_without_credentials(struct arena *, const char *) NONNULL_RESULT;
/* Replaces each %XX by its byte. */
struct str url_unescape(struct arena *, struct str);
/* For messages: without the user and password. */
const char *url_redacted(struct arena *, const char *) NONNULL_RESULT;
/* The same for every URL in a text. */
const char *url_redacted_in(struct arena *, struct str text) NONNULL_RESULT;

#endif
