#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/process_table.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/janitor/job_file.h"
#include "thin/janitor/ledger.h"
#include "thin/janitor/rollback.h"
#include "thin/janitor/run_lock.h"
#include "thin/janitor/sweep.h"
#include "thin/janitor/thin_dir.h"
#include "thin/register.h"
#include "thin/undo/journal.h"

#define HEX_PAIR "[0-9a-f][0-9a-f]"
#define SIX_HEX HEX_PAIR HEX_PAIR HEX_PAIR
#define DIR_OF_MASTER ".*_" SIX_HEX "_thin"
#define DIR_AT_RANDOM ".*_" SIX_HEX SIX_HEX HEX_PAIR HEX_PAIR "_thin"
#define RECHECK_MS 10
/* A program announces its start a moment after the kernel has noted it. */
#define START_SLACK_SECONDS 2

static const char *
boot_record(struct arena *ar)
{
	const char *id = fs_read_optional(ar, "/proc/sys/kernel/random/boot_id");

	return str_printf(ar, "%c%s", RECORD_BOOT, id != NULL ? id : "");
}

int
sweep_open_journal(struct arena *ar, const char *run_dir)
{
	const char *first = boot_record(ar);
	int fd = open(path_join(ar, run_dir, THIN_DIR_JOURNAL),
	    O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);

	fd_write(fd, (struct str){ first, strlen(first) + 1 });
	return fd;
}

struct own_run {
	const struct agent *agent;
	const struct run_lock *lock;
};

/* Pauses briefly. `lock` may be NULL. */
static void
answer_for_lock(const struct run_lock *lock)
{
	if (poll(&(struct pollfd){ lock != NULL ? lock->fd : -1, POLLIN, 0 }, 1, RECHECK_MS) > 0 &&
	    lock != NULL)
		run_lock_answer(lock);
}

static void
add_tagged_paths(struct ledger *l, const struct value *dirs, const char *tag)
{
	struct err ignored;

	for (size_t i = 0; i < dirs->len; i++) {
		const char *dir = dirs->keys[i]->str.ptr;

		for (char **name = fs_list(l->arena, dir, &ignored); name != NULL && *name != NULL;
		     name++)
			if (fs_name_has_tag(*name, tag))
				set_add(l->paths,
				    value_text(l->arena, path_join(l->arena, dir, *name)));
	}
}

static struct ledger
read_journal(struct arena *ar, const char *run_dir, const char *tag)
{
	struct ledger l = ledger_new(ar);
	struct value *dirs = container_new(ar, VALUE_SET);
	struct str rest = STR("");
	struct process found;
	struct err ignored;

	fs_read(ar, path_join(ar, run_dir, THIN_DIR_JOURNAL), &rest, &ignored);
	bool same_boot = strcmp(rest.ptr, boot_record(ar)) == 0;

	for (size_t len; (len = str_find(rest, STR("\0"))) != STR_NOT_FOUND;
	     rest = str_from(rest, len + 1)) {
		ledger_take(&l, str_slice(rest, 0, len), (const int[]){ -1, -1 });
		if (rest.ptr[0] == RECORD_PATH)
			set_add(dirs, value_text(ar, path_dirname(ar, rest.ptr + 1)));
	}
	add_tagged_paths(&l, dirs, tag);
	/* A process ID may have been reused since the journal was written. */
	for (size_t i = l.len; i-- > 0;)
		if (!same_boot || !process_find(ar, l.programs[i].pid, &found) ||
		    found.session != found.pid ||
		    llabs(found.started - l.programs[i].started) > START_SLACK_SECONDS)
			ledger_drop_program(&l, i);
	return l;
}

/*
 * With `lock`, it waits for programs that are still in their grace time, such as a package manager.
 * Without, it leaves such a run alone, and a later sweep deals with it.
 */
static void
sweep_run(struct arena *ar, const char *run_dir, bool chosen, const struct run_lock *lock,
    struct sweep_rollback rollback)
{
	struct run_name name;
	struct err ignored;
	struct stat journal;

	if (!run_name_parse(ar, path_basename(run_dir), &name))
		return;
	struct ledger l = read_journal(ar, run_dir, name.tag);
	int64_t since = clock_microseconds();

	/* The grace time counts from the last record in the journal. */
	if (lock == NULL && stat(path_join(ar, run_dir, THIN_DIR_JOURNAL), &journal) == 0)
		since -= (int64_t)MAX_OF(time(NULL) - journal.st_mtime, 0) * 1000000;
	for (ledger_end_programs(&l, since, false); l.len > (lock != NULL ? 0 : ledger_graced(&l));
	     ledger_end_programs(&l, since, false))
		answer_for_lock(lock);
	if (l.len == 0)
		ledger_remove_paths(&l, &ignored);
	/* A rollback cannot wait for a later sweep: it would undo what has been confirmed since. */
	if ((!undo_journal_exists(ar, run_dir) || rollback.run(rollback.context, run_dir)) &&
	    l.len == 0)
		thin_dir_leave(ar, run_dir, name.wipe, chosen, &ignored);
}

static bool
keep_answering(void *own)
{
	answer_for_lock(((struct own_run *)own)->lock);
	return true;
}

static bool
roll_back_own_run(void *own, const char *run_dir)
{
	struct err ignored;

	return rollback_run(
		   ((struct own_run *)own)->agent, run_dir, keep_answering, own, &ignored) != NULL;
}

void
sweep_held_run(const struct agent *agent, const struct run_lock *lock)
{
	sweep_run(agent->arena, agent->run_dir, agent->options.thin_dir != NULL, lock,
	    (struct sweep_rollback){ roll_back_own_run, &(struct own_run){ agent, lock } });
}

void
sweep_own_run(const struct agent *agent)
{
	struct run_lock lock = run_lock_new(agent->arena, &agent->options);
	int dir = open(agent->run_dir, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	const char *holder;

	signal(SIGHUP, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	if (agent->options.lock != LOCK_NOT_NEEDED)
		run_lock_try(&lock, agent->arena, &holder);
	/* If the run has a watcher, the login ends only when that is done. */
	if (dir >= 0 &&
	    flock(dir, LOCK_EX | (options_keep_undo(&agent->options) ? 0 : LOCK_NB)) == 0)
		sweep_held_run(agent, &lock);
	fd_close(&dir);
	fd_close(&lock.fd);
}

/*
 * A run is in use while its janitor holds the lock on its directory. Before the janitor has written
 * a journal, it is in use as long as the shim's process lives.
 */
static void
sweep_if_abandoned(
    struct arena *ar, const char *run_dir, pid_t shim, bool chosen, struct sweep_rollback rollback)
{
	int fd = open(run_dir, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat info;

	if (fd >= 0 && fstat(fd, &info) == 0 && info.st_uid == geteuid() &&
	    (faccessat(fd, THIN_DIR_JOURNAL, F_OK, 0) == 0 ||
		(kill(shim, 0) < 0 && errno == ESRCH) ||
		info.st_mtime < time(NULL) - process_uptime()) &&
	    flock(fd, LOCK_EX | LOCK_NB) == 0)
		sweep_run(ar, run_dir, chosen, NULL, rollback);
	fd_close(&fd);
}

static void
sweep_dir(struct arena *ar, const char *dir, const char *own_run, bool chosen,
    struct sweep_rollback rollback)
{
	struct run_name parsed;
	struct err ignored;

	for (char **name = fs_list(ar, dir, &ignored); name != NULL && *name != NULL; name++)
		if (strcmp(*name, own_run) != 0 && run_name_is_ours(ar, *name, &parsed))
			sweep_if_abandoned(
			    ar, path_join(ar, dir, *name), parsed.shim, chosen, rollback);
}

static bool
needs_sweeping(struct arena *ar, const char *dir)
{
	struct run_name parsed;
	struct err ignored;
	char **names = fs_list(ar, dir, &ignored);

	for (size_t i = 0; names != NULL && names[i] != NULL; i++)
		if (run_name_is_ours(ar, names[i], &parsed))
			return true;
	return names != NULL && names[0] == NULL;
}

/*
 * Sweeps another thin directory. It first makes a run directory of its own in there, so that no
 * wipe can remove the thin directory meanwhile and let another user take its path.
 */
static void
sweep_other_thin_dir(struct arena *ar, const struct agent *agent, const char *dir, bool wipe,
    struct sweep_rollback rollback)
{
	const char *own_run = path_basename(agent->run_dir);
	const char *anchor = path_join(ar, dir, own_run);
	int fd = open(dir, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct err ignored;
	struct stat info;

	if (fd >= 0 && fstat(fd, &info) == 0 && info.st_uid == geteuid() &&
	    (info.st_mode & 077) == 0 && (wipe || needs_sweeping(ar, dir)) &&
	    mkdirat(fd, own_run, 0700) == 0) {
		sweep_dir(ar, dir, own_run, false, rollback);
		thin_dir_leave(ar, anchor, wipe, false, &ignored);
	}
	fd_close(&fd);
}

void
sweep_all(const struct agent *agent, const char *parents, struct sweep_rollback rollback)
{
	struct arena *ar = arena_new();
	const char *own_dir = path_dirname(ar, agent->run_dir);
	struct str rest = str_of(parents);
	struct err ignored;
	struct str field;

	sweep_dir(
	    ar, own_dir, path_basename(agent->run_dir), agent->options.thin_dir != NULL, rollback);
	while (str_next_field(&rest, ":", &field)) {
		const char *parent = str_dup(ar, field);

		for (char **name = fs_list(ar, parent, &ignored); name != NULL && *name != NULL;
		     name++) {
			const char *dir = path_join(ar, parent, *name);

			job_file_expire(ar, parent, *name);
			if ((str_glob(DIR_OF_MASTER, *name) || str_glob(DIR_AT_RANDOM, *name)) &&
			    strcmp(dir, own_dir) != 0)
				sweep_other_thin_dir(ar, agent, dir,
				    agent->options.wipe &&
					strcmp(*name, path_basename(own_dir)) == 0,
				    rollback);
		}
	}
	arena_free(ar);
}
