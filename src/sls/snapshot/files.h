/*
 * The files that a state writes or reads, as far as the master can tell. One that it writes is
 * known by its path on the host, and any other by its URL. Each is a dict with some of these:
 *
 *	digest		of its contents; of its template if that could not be rendered
 *	text, path	those contents themselves, or the master's file that has them
 *	is_written	it is a whole file on the host
 *	is_rendered	it is the result of a template
 *	link		the target, if it is copied as a link
 *	is_executable	only if the state keeps the source's mode
 *	unknown		why only the host can tell its contents
 *	error		why the state would fail to make it
 */
#ifndef THINCTL_SLS_SNAPSHOT_FILES_H
#define THINCTL_SLS_SNAPSHOT_FILES_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/host.h"

struct snapshot_reader {
	struct sls_host *host;
	bool is_attempt; /* as in struct content_preview */
	struct value *accumulated; /* by file name, a list of its file.accumulated states */
	const char *only; /* unless NULL, the one path on the host that is wanted */
};

struct snapshot_reader snapshot_reader_new(struct sls_host *, const struct lows *, bool is_attempt);
/* plan_build() must have granted the state's sources. */
struct value *snapshot_files(
    const struct snapshot_reader *, const struct value *low) NONNULL_RESULT;
/* Describes the files of a dict from names to paths on the master. */
struct value *snapshot_plain_files(struct sls_host *, const struct value *paths) NONNULL_RESULT;

/* What two files have in common if they are the same. */
struct value *snapshot_file_identity(struct arena *, const struct value *file) NONNULL_RESULT;
/* Returns 1, 0 if the description has no contents or they are too large to show, or -1. */
int snapshot_file_read(struct arena *, const struct value *file, struct str *, struct err *);
/* Whether the state asks that its files' contents are never shown. */
bool snapshot_contents_are_hidden(const struct value *low);

#endif
