/*
 * The one way to run curl, on the master and on a host. A request is passed as a configuration file
 * on curl's standard input, because a URL or a header may hold a password, and every user can read
 * a process's arguments.
 */
#ifndef THINCTL_BASE_CURL_H
#define THINCTL_BASE_CURL_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/str.h"

/* A download fails once it has made no progress for this long. */
#define CURL_STALL_SECONDS "300"

struct curl {
	struct buf config;
	const char *broken; /* an option whose value has a line break, or NULL */
};

/* A request that follows redirections. `protocols` is a list such as "http,https". */
struct curl curl_request(struct arena *, const char *url, const char *protocols, bool verify);
/* A request for a file over HTTP or FTP. It fails on an error status, or if the transfer stalls. */
struct curl curl_download(struct arena *, const char *url, bool verify);
/* Sets an option by its long name, without the dashes. It does nothing if `value` is NULL. */
void curl_set(struct curl *, const char *name, const char *value);
void curl_set_flag(struct curl *, const char *name);

/* Gives the arguments and the standard input of the process that carries the request out. */
int curl_prepare(const struct curl *, const char *const **argv, struct str *input, struct err *);
/* One line that says why curl exited with a status other than 0. */
const char *curl_complaint(struct arena *, const struct proc_result *) NONNULL_RESULT;
/* Downloads a URL with a child process. An agent uses states/lib/download.h instead. */
int curl_get(struct arena *, const char *url, bool verify, struct sink, struct err *);

struct curl_response {
	int status; /* 0 if there was no HTTP response */
	struct str reason; /* the words after the status */
	struct str headers; /* the header lines */
};

/* The last response, after any redirections, in what --dump-header or wget's -S has written. */
struct curl_response curl_last_response(struct str dump);
/* Takes the next header off `*rest`. */
bool curl_next_header(struct str *rest, struct str *name, struct str *value);

#endif
