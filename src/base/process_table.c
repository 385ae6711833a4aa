#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/process_table.h"
#include "base/str.h"

/* Fields of /proc/PID/stat, counted from the one after the name. */
#define STATE_FIELD 0
#define PARENT_FIELD 1
#define SESSION_FIELD 3
#define START_FIELD 19
#define STAT_MAX 1024

/* The name may have spaces and parentheses of its own. */
static struct str
fields_of(struct str stat)
{
	return str_from(stat, str_find_last(stat, STR(")")) + 1);
}

struct str
process_start_ticks(struct str stat)
{
	struct str rest = fields_of(stat);
	struct str field;

	for (size_t i = 0; i <= START_FIELD; i++)
		if (!str_next_word(&rest, &field))
			return STR("");
	return field;
}

bool
process_find(struct arena *ar, pid_t pid, struct process *found)
{
	/* Not fs_read(): that fails once the run is told to stop, when this code is needed. */
	int fd = open(str_printf(ar, "/proc/%d/stat", (int)pid), O_RDONLY | O_CLOEXEC);
	char line[STAT_MAX] = "";
	ssize_t got = fd >= 0 ? read(fd, line, sizeof(line) - 1) : -1;
	int64_t numbers[START_FIELD + 1] = { 0 };
	struct str field;

	fd_close(&fd);
	if (got <= 0)
		return false;
	struct str rest = fields_of(str_of(line));
	for (size_t i = 0; i <= START_FIELD; i++) {
		if (!str_next_word(&rest, &field) || (i == STATE_FIELD && str_only(field, "ZX")))
			return false;
		str_to_int(field, 10, &numbers[i]);
	}
	*found = (struct process){ pid, (pid_t)numbers[PARENT_FIELD], (pid_t)numbers[SESSION_FIELD],
		numbers[START_FIELD] / sysconf(_SC_CLK_TCK) };
	return true;
}

/* Sets `*count` to 0 where there is no /proc. */
static struct process *
process_list(struct arena *ar, size_t *count)
{
	struct err ignored;
	struct process *all = NULL;
	size_t capacity = 0;
	int64_t pid;

	*count = 0;
	for (char **name = fs_list(ar, "/proc", &ignored); name != NULL && *name != NULL; name++) {
		all = arena_reserve(ar, all, *count, &capacity, sizeof(*all));
		if (str_to_int(str_of(*name), 10, &pid) && pid <= INT_MAX &&
		    process_find(ar, (pid_t)pid, &all[*count]))
			++*count;
	}
	return all;
}

static bool
has_session(const struct process_tree *tree, pid_t session)
{
	for (size_t i = 0; i < tree->len; i++)
		if (tree->sessions[i] == session)
			return true;
	return false;
}

/* su and sudo run their command in a new session, which still belongs to the same program. */
static void
adopt_sessions(struct process_tree *tree, const struct process *all, size_t count)
{
	for (size_t known = 0; known < tree->len;) {
		known = tree->len;
		for (size_t i = 0; i < count; i++)
			for (size_t k = 0; has_session(tree, all[i].session) && k < count; k++)
				if (all[k].parent == all[i].pid &&
				    !has_session(tree, all[k].session) &&
				    tree->len < COUNT_OF(tree->sessions))
					tree->sessions[tree->len++] = all[k].session;
	}
}

bool
process_tree_signal(struct process_tree *tree, int number)
{
	struct arena *ar = arena_new();
	size_t count;
	const struct process *all = process_list(ar, &count);
	bool alive = count == 0 && kill(-tree->sessions[0], number) == 0;

	adopt_sessions(tree, all, count);
	for (size_t i = 0; i < count; i++) {
		if (has_session(tree, all[i].session)) {
			kill(all[i].pid, number);
			alive = true;
		}
	}
	arena_free(ar);
	return alive;
}

int64_t
process_uptime(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec;
}
