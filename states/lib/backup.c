#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/backup.h"
#include "states/lib/cache.h"
#include "states/lib/perms.h"
#include "states/lib/writer.h"
#include "thin/agent.h"

/* Microseconds and the year follow. */
#define STAMP_FORMAT "%a_%b_%d_%H:%M:%S"

/* What the names of a file's backups start with. */
static const char *
backup_prefix(struct task *t, const char *path)
{
	const char *top = cache_dir(t);

	return top != NULL ?
	    str_printf(t->arena, "%s/file_backup%s_", top, path_normalize(t->arena, path)) :
	    NULL;
}

int
backup_file(struct task *t, const char *path)
{
	const char *prefix = backup_prefix(t, path);
	struct timespec now;
	struct stat info;
	struct tm local;
	char stamp[32];

	if (prefix == NULL || cache_make_dirs(t, path_dirname(t->arena, prefix)) < 0)
		return -1;
	if (stat(path, &info) < 0)
		return err_sys(t->err, "cannot back up %s", path);
	clock_gettime(CLOCK_REALTIME, &now);
	strftime(stamp, sizeof(stamp), STAMP_FORMAT, localtime_r(&now.tv_sec, &local));

	struct perms perms = PERMS_ANY;
	perms.mode = (int)(info.st_mode & 07777);
	if (geteuid() == 0) {
		perms.uid = info.st_uid;
		perms.gid = info.st_gid;
	}
	return writer_copy(t,
	    str_printf(
		t->arena, "%s%s_%06ld_%d", prefix, stamp, now.tv_nsec / 1000, local.tm_year + 1900),
	    path, perms);
}

/* Adds the file to `backups`, under a key that sorts by time, if its name ends in a stamp. */
static void
consider(struct arena *ar, const char *path, const char *stamp, struct value *backups)
{
	struct tm when = { 0 };
	const char *rest = strptime(stamp, STAMP_FORMAT "_", &when);
	struct str micro = str_slice(str_of(rest != NULL ? rest : ""), 0, 6);
	struct stat info;
	char key[32];
	char shown[32];

	rest = rest != NULL && str_only(micro, ASCII_DIGITS) ?
	    strptime(rest + micro.len, "_%Y", &when) :
	    NULL;
	if (rest == NULL || *rest != '\0' || stat(path, &info) < 0 || !S_ISREG(info.st_mode))
		return;
	strftime(key, sizeof(key), "%Y%m%d%H%M%S", &when);
	strftime(shown, sizeof(shown), "%a %b %d %Y %H:%M:%S", &when);
	struct value *backup =
	    dict_ensure(backups, str_printf(ar, "%s%.*s", key, STR_ARG(micro)), VALUE_DICT);

	dict_set(backup, "Backup Time", value_printf(ar, "%s.%.*s", shown, STR_ARG(micro)));
	dict_set_int(backup, "Size", info.st_size);
	dict_set_text(backup, "Location", path);
}

struct value *
backup_list(struct task *t, const char *path, int64_t limit)
{
	const char *prefix = backup_prefix(t, path);
	struct value *by_time = dict_new(t->arena);
	struct value *numbered = dict_new(t->arena);

	if (prefix == NULL)
		return NULL;
	const char *dir = path_dirname(t->arena, prefix);
	for (char **name = fs_list(t->arena, dir, t->err); name != NULL && *name != NULL; name++)
		if (str_starts(str_of(*name), path_basename(prefix)))
			consider(t->arena, path_join(t->arena, dir, *name),
			    *name + strlen(path_basename(prefix)), by_time);

	const struct value *keys = value_sorted_keys(t->arena, by_time);
	for (size_t i = 0; i < keys->len && (limit <= 0 || (int64_t)i < limit); i++)
		dict_put(numbered, value_int(t->arena, (int64_t)i),
		    dict_find(by_time, keys->items[keys->len - 1 - i]));
	return numbered;
}
