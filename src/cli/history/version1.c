#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "cli/history/db.h"
#include "cli/history/queue.h"
#include "cli/history/store.h"
#include "cli/history/version1.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"

/* The first line describes the run and ends with this. Each host then has a line of its own. */
#define HOSTS_OPENING ", \"hosts\": {"

/*
 * Not every release locked its record. But a file that is open for writing cannot be leased. On NFS
 * others cannot either.
 */
bool
version1_is_in_use(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	struct statfs where;

	/* The signal for a broken lease must be one that is ignored. */
	fcntl(fd, F_SETSIG, SIGURG);
	bool is_open = fcntl(fd, F_SETLEASE, F_RDLCK) < 0 && errno == EAGAIN &&
	    fstatfs(fd, &where) == 0 && where.f_type != NFS_SUPER_MAGIC;

	fd_close(&fd);
	return queue_is_locked(path) || is_open;
}

static struct value *
parse_between(struct arena *ar, const char *before, struct str text, const char *after)
{
	struct err ignored;

	if (str_has_nul(text))
		return NULL;
	return json_parse(
	    ar, str_of(str_printf(ar, "%s%.*s%s", before, STR_ARG(text), after)), NULL, &ignored);
}

static bool
store_hosts(struct db *db, int64_t run, const struct value *hosts)
{
	bool is_whole = value_is(hosts, VALUE_DICT);

	for (size_t i = 0; value_is(hosts, VALUE_DICT) && i < hosts->len; i++) {
		if (hosts->items[i]->kind == VALUE_DICT)
			dict_set(hosts->items[i], "host", hosts->keys[i]);
		is_whole &= store_result(db, run, hosts->items[i]);
	}
	return is_whole;
}

static bool
store_description(struct db *db, int64_t run, const struct value *record)
{
	if (dict_int(record, "version", 0) != 1 || !store_is_description(record, run))
		return false;
	store_run(db, run, record);
	return true;
}

/* Line by line, damage costs only the lines that it is in, and a large record little memory. */
static bool
store_lines(struct db *db, int64_t run, struct str rest)
{
	bool is_whole = true;
	bool is_closed = false;
	struct str line;

	while (str_next_line(&rest, &line)) {
		struct arena *ar = arena_new();

		if (str_starts(line, "}")) {
			const struct value *end = parse_between(ar, "{\"hosts\": {", line, "");

			is_closed = end != NULL;
			is_whole &= is_closed;
			store_note(db, run, end);
		} else {
			line.len -= str_ends(line, ",");
			is_whole &= store_hosts(db, run, parse_between(ar, "{", line, "}"));
		}
		arena_free(ar);
	}
	return is_whole && is_closed;
}

bool
version1_store(struct db *db, int64_t run, struct str text)
{
	struct arena *ar = arena_new();
	struct str rest = text;
	struct str first;
	struct err ignored;
	bool is_whole;

	if (str_next_line(&rest, &first) && str_ends(first, HOSTS_OPENING)) {
		is_whole = store_description(db, run, parse_between(ar, "", first, "}}")) &&
		    store_lines(db, run, rest);
	} else {
		const struct value *record = json_parse(ar, text, NULL, &ignored);

		is_whole = store_description(db, run, record) &&
		    store_hosts(db, run, dict_get(record, "hosts"));
	}
	arena_free(ar);
	return is_whole;
}
