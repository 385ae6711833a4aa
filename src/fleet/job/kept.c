#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/kept.h"
#include "wire/codec.h"

#define KEPT_VERSION 1

/* An ID may have slashes, dots and any length. */
static const char *
path_of(struct arena *ar, const char *dir, const char *kind, const char *id)
{
	return path_join(ar, path_join(ar, dir, kind), digest_of(ar, DIGEST_SHA256, str_of(id)));
}

/* Unlike fs_replace(), it does not wait for the disk. The next run makes up for a lost file. */
static int
replace(struct arena *ar, const char *path, struct str contents, struct err *e)
{
	const char *temporary = fs_name_beside(ar, path);
	int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int rc = 0;

	if (fd < 0)
		return err_sys(e, "cannot write %s", path);
	if (fd_write(fd, contents) < 0 || rename(temporary, path) < 0) {
		rc = err_sys(e, "cannot write %s", path);
		unlink(temporary);
	}
	close(fd);
	return rc;
}

int
kept_write(const char *dir, const char *kind, const char *id, struct value *data, struct err *e)
{
	struct arena *ar = arena_new();
	const char *path = path_of(ar, dir, kind, id);
	struct value *stored = dict_new(ar);
	struct buf bytes = buf_new(ar);

	dict_set_int(stored, "version", KEPT_VERSION);
	dict_set_text(stored, "id", id);
	dict_set_int(stored, "time", time(NULL));
	dict_set(stored, "data", data);
	int rc = codec_encode(&bytes, stored, e) < 0 ||
		fs_make_dirs(path_dirname(ar, path), 0700, e) < 0 ?
	    -1 :
	    replace(ar, path, buf_str(&bytes), e);

	arena_free(ar);
	return rc;
}

int
kept_read(struct arena *ar, const char *dir, const char *kind, const char *id, struct kept *kept,
    struct err *e)
{
	const char *path = path_of(ar, dir, kind, id);
	struct str bytes;

	if (fs_is_missing(path))
		return 0;
	if (fs_read(ar, path, &bytes, e) < 0)
		return -1;
	const struct value *stored = codec_decode(ar, bytes, e);
	int64_t version = dict_int(stored, "version", 0);

	if (version > KEPT_VERSION)
		return err_set(
		    e, "%s has version %jd, and needs a newer thinctl", path, (intmax_t)version);
	*kept = (struct kept){ dict_get(stored, "data"), dict_int(stored, "time", -1) };
	if (version < 1 || !value_is_text(dict_get(stored, "id"), id) || kept->data == NULL ||
	    kept->time < 0)
		return err_set(e, "%s is damaged; a run on the host replaces it", path);
	return 1;
}

const char *
kept_age(struct arena *ar, int64_t then)
{
	static const struct unit {
		const char *name;
		int64_t seconds;
	} units[] = { { "day", 86400 }, { "hour", 3600 }, { "minute", 60 }, { "second", 1 } };
	int64_t age = MAX_OF(time(NULL) - MAX_OF(then, 0), 0);
	const struct unit *unit = units;

	while (unit->seconds > 1 && age < 2 * unit->seconds)
		unit++;
	return str_printf(
	    ar, "%jd %s%s", (intmax_t)(age / unit->seconds), unit->name, age == 1 ? "" : "s");
}
