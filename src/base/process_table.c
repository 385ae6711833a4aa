#include <limits.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/process_table.h"
#include "base/str.h"

/* Fields of /proc/PID/stat, counted from the one after the name. */
#define STATE_FIELD 0
#define PARENT_FIELD 1
#define SESSION_FIELD 3
#define START_FIELD 19

bool
process_find(struct arena *ar, pid_t pid, struct process *found)
{
	const char *line = fs_read_optional(ar, str_printf(ar, "/proc/%d/stat", (int)pid));
	int64_t numbers[START_FIELD + 1] = { 0 };
	struct str field;

	if (line == NULL)
		return false;
	struct str rest = str_from(str_of(line), str_find_last(str_of(line), STR(")")) + 1);
	for (size_t i = 0; i <= START_FIELD; i++) {
		if (!str_next_word(&rest, &field) || (i == STATE_FIELD && str_only(field, "ZX")))
			return false;
		str_to_int(field, 10, &numbers[i]);
	}
	*found = (struct process){ pid, (pid_t)numbers[PARENT_FIELD], (pid_t)numbers[SESSION_FIELD],
		numbers[START_FIELD] / sysconf(_SC_CLK_TCK) };
	return true;
}

struct process *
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

int64_t
process_uptime(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec;
}
