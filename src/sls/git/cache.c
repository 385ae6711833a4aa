#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/pulse.h"
#include "base/random.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/git/cache.h"

/* Another layout gets another folder. */
#define LAYOUT "git/v1"
#define DAY ((time_t)24 * 60 * 60)
#define OFFSET_DIGITS 15
#define DRAFT_NAME_BYTES 16
#define TURN_POLL_SECONDS 0.02

static const struct {
	const char *name;
	time_t keep; /* after the last use */
} shelves[] = {
	[GIT_REPOSITORIES] = { "repositories", 90 * DAY },
	[GIT_CHECKOUTS] = { "checkouts", 2 * DAY },
	[GIT_DRAFTS] = { "drafts", 0 },
};

const char *
git_cache_shelf(struct arena *ar, const char *cache_dir, enum git_shelf shelf)
{
	return str_printf(ar, "%s/" LAYOUT "/%s", fs_absolute(ar, cache_dir), shelves[shelf].name);
}

static int
open_locks(const struct git_cache *c, struct err *e)
{
	const char *path = path_join(c->arena, c->dir, "locks");
	int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	return fd >= 0 ? fd : err_sys(e, "cannot open %s", path);
}

/* Each name has a byte in one file, so that a thousand entries need only one descriptor. */
static int
lock(struct arena *ar, int fd, int command, short type, const char *name)
{
	struct str digest = str_of(digest_of(ar, DIGEST_SHA256, str_of(name)));
	int64_t offset = 0;

	str_to_int(str_slice(digest, 0, OFFSET_DIGITS), 16, &offset);
	return fcntl(fd, command, &(struct flock){ .l_type = type, .l_start = offset, .l_len = 1 });
}

int
git_cache_open(struct arena *ar, const char *cache_dir, struct git_cache *c, struct err *e)
{
	const char *dir = path_dirname(ar, git_cache_shelf(ar, cache_dir, GIT_DRAFTS));
	struct stat info;

	*c = (struct git_cache){ ar, dir, -1, dict_new(ar) };
	if (fs_make_dirs(cache_dir, 0755, e) < 0 || fs_make_dirs(dir, 0700, e) < 0)
		return -1;
	/* Whoever can write here chooses what runs on the hosts, and the pillar is here too. */
	if (stat(dir, &info) < 0 || info.st_uid != geteuid() || (info.st_mode & 077) != 0)
		return err_set(e, "%s must belong to this user, and be closed to all others", dir);
	for (size_t i = 0; i < COUNT_OF(shelves); i++)
		if (fs_make_dirs(path_join(ar, dir, shelves[i].name), 0700, e) < 0)
			return -1;
	return (c->locks = open_locks(c, e)) < 0 ? -1 : 0;
}

static const char *
hold(const struct git_cache *c, enum git_shelf shelf, const char *name, struct err *e)
{
	const char *path = str_printf(c->arena, "%s/%s/%s", c->dir, shelves[shelf].name, name);

	if (lock(c->arena, c->locks, F_OFD_SETLKW, F_RDLCK, name) < 0)
		return err_null_sys(e, "cannot lock %s", path);
	return path;
}

static const char *
hold_new_draft(const struct git_cache *c, struct err *e)
{
	return hold(c, GIT_DRAFTS, random_hex(c->arena, DRAFT_NAME_BYTES), e);
}

const char *
git_cache_hold(
    struct git_cache *c, enum git_shelf shelf, const char *name, const char **draft, struct err *e)
{
	const char *path = hold(c, shelf, name, e);

	*draft = NULL;
	if (path == NULL || dict_get(c->drafts, path) != NULL ||
	    utimensat(AT_FDCWD, path, NULL, 0) == 0)
		return path;
	if (errno != ENOENT)
		return err_null_sys(e, "cannot use %s", path);
	if ((*draft = hold_new_draft(c, e)) == NULL || fs_make_dirs(*draft, 0700, e) < 0)
		return NULL;
	dict_set_text(c->drafts, path, *draft);
	return path;
}

int
git_cache_publish(struct git_cache *c, struct err *e)
{
	/* Or else a power cut could leave an entry with empty files, which hosts would get. */
	if (c->drafts->len > 0 && syncfs(c->locks) < 0)
		return err_sys(e, "cannot write in %s", c->dir);
	for (size_t i = 0; i < c->drafts->len; i++) {
		const char *draft = c->drafts->items[i]->str.ptr;

		if (rename(draft, c->drafts->keys[i]->str.ptr) == 0)
			continue;
		if (errno != ENOTEMPTY && errno != EEXIST)
			return err_sys(e, "cannot create %s", c->drafts->keys[i]->str.ptr);
		/* Another run has made the same. */
		if (fs_remove(draft, e) < 0)
			return -1;
	}
	container_clear(c->drafts);
	return 0;
}

int
git_cache_take_turn(const struct git_cache *c, const char *entry, struct err *e)
{
	const char *name = str_printf(c->arena, "turn %s", path_basename(entry));
	int fd = open_locks(c, e);

	while (fd >= 0 && lock(c->arena, fd, F_OFD_SETLK, F_WRLCK, name) < 0) {
		if (errno != EAGAIN && errno != EACCES)
			err_format_sys(e, "cannot lock %s", entry);
		else if (pulse(e) == 0) {
			clock_sleep(TURN_POLL_SECONDS);
			continue;
		}
		fd_close(&fd);
	}
	return fd;
}

static bool
is_stale(const char *path, enum git_shelf shelf)
{
	struct stat info;

	return lstat(path, &info) == 0 && time(NULL) - info.st_mtime >= shelves[shelf].keep;
}

/* It becomes a draft first, so that an interruption leaves no half of an entry. */
static int
discard(const struct git_cache *c, const char *path, struct err *e)
{
	const char *draft = hold_new_draft(c, e);

	if (draft == NULL)
		return -1;
	return rename(path, draft) < 0 ? err_sys(e, "cannot remove %s", path) : fs_remove(draft, e);
}

static int
sweep_shelf(const struct git_cache *c, int locks, enum git_shelf shelf, struct err *e)
{
	const char *dir = path_join(c->arena, c->dir, shelves[shelf].name);
	char **names = fs_list(c->arena, dir, e);

	for (; names != NULL && *names != NULL; names++) {
		const char *path = path_join(c->arena, dir, *names);

		if (!is_stale(path, shelf) ||
		    lock(c->arena, locks, F_OFD_SETLK, F_WRLCK, *names) < 0)
			continue;
		if (is_stale(path, shelf) && discard(c, path, e) < 0)
			return -1;
		lock(c->arena, locks, F_OFD_SETLK, F_UNLCK, *names);
	}
	return names != NULL ? 0 : -1;
}

void
git_cache_sweep(const struct git_cache *c)
{
	struct err e;
	/* A descriptor of its own, so that what this run holds is in its way too. */
	int locks = open_locks(c, &e);
	int rc = locks < 0 ? -1 : 0;

	for (size_t i = 0; rc == 0 && i < COUNT_OF(shelves); i++)
		rc = sweep_shelf(c, locks, (enum git_shelf)i, &e);
	if (rc < 0)
		log_warning("%s", e.text);
	fd_close(&locks);
}
