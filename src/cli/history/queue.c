#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "cli/history/db.h"
#include "cli/history/queue.h"
#include "cli/history/record.h"
#include "cli/history/store.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"

static bool
store_entry(struct db *db, struct queue_reader *q, int64_t run, const struct value *entry)
{
	if (q->offset == 0) {
		if (!store_is_description(entry, run))
			return false;
		store_run(db, run, entry);
	} else if (dict_get(entry, "host") != NULL) {
		q->holds_delivery |= value_truthy(dict_get(entry, "delivered"));
		return store_result(db, run, entry);
	} else if (value_is(entry, VALUE_DICT)) {
		store_note(db, run, entry);
	}
	return value_is(entry, VALUE_DICT);
}

static void
store_lines(struct db *db, struct queue_reader *q, int64_t run, FILE *file)
{
	char *line = NULL;
	size_t size = 0;
	ssize_t len;
	struct err ignored;

	while (db_status(db) == 0 && (len = getline(&line, &size, file)) > 0 &&
	    line[len - 1] == '\n') {
		struct arena *ar = arena_new();

		q->is_damaged |= !store_entry(
		    db, q, run, json_parse(ar, (struct str){ line, (size_t)len }, NULL, &ignored));
		arena_free(ar);
		/* The other lines are about a run that this one was to describe. */
		if (q->is_damaged && q->offset == 0)
			break;
		q->offset += len;
	}
	free(line);
}

int
queue_store_news(struct db *db, struct queue_reader *q)
{
	int64_t run = record_file_time(q->path, RECORD_QUEUE_SUFFIX);
	FILE *file = fopen(q->path, "re");
	struct stat info;

	if (db_status(db) < 0 || (file == NULL && errno == ENOENT))
		goto out;
	if (file == NULL || fstat(fileno(file), &info) < 0 || fseeko(file, q->offset, SEEK_SET) < 0)
		goto unreadable;
	if (info.st_size == q->offset)
		goto out;
	db_begin(db);
	store_lines(db, q, run, file);
	store_updated(db, run, info.st_mtime);
	if (db_commit(db) < 0 || !ferror(file))
		goto out;
unreadable:
	err_format_sys(&db->err, "cannot read %s", q->path);
	db_fail(db);
out:
	if (file != NULL)
		fclose(file);
	return db_status(db);
}

bool
queue_is_locked(const char *path)
{
	struct flock lock = { .l_type = F_RDLCK };
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	bool locked = fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

	fd_close(&fd);
	return locked;
}
