#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/process_table.h"
#include "base/str.h"
#include "data/container.h"
#include "thin/agent.h"
#include "thin/register.h"

#define SYNCED_KEY "janitor.synced"

/* `outputs` is NULL, or two descriptors that go along. */
static void
send_record(const struct agent *agent, enum record kind, const char *subject, const int *outputs)
{
	char record[RECORD_MAX];
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(2 * sizeof(int))];
	} control = { 0 };
	int len = snprintf(record, sizeof(record), "%c%s", kind, subject);
	struct iovec piece = { record, (size_t)len + 1 };
	struct msghdr message = { .msg_iov = &piece, .msg_iovlen = 1 };

	if (len < 0 || (size_t)len >= sizeof(record))
		return;
	if (outputs != NULL) {
		control.header.cmsg_len = CMSG_LEN(2 * sizeof(int));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), outputs, 2 * sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	/* A full disk must not stop the run that might free it. */
	fd_write(agent->journal, (struct str){ record, piece.iov_len });
	sendmsg(agent->janitor, &message, MSG_NOSIGNAL);
}

/*
 * A path must be in the journal on disk before it exists, or a power cut could leave it unknown.
 * For the names from fs_name_beside(), one sync for each directory is enough, since the sweep finds
 * the others in that directory by their tag.
 */
static void
sync_journal(const struct agent *agent, const char *path)
{
	struct arena *ar = arena_new();
	struct value *synced = dict_ensure(agent->memory, SYNCED_KEY, VALUE_DICT);
	const char *key =
	    fs_name_has_tag(path_basename(path), agent->run_tag) ? path_dirname(ar, path) : path;

	if (dict_get(synced, key) == NULL)
		fdatasync(agent->journal);
	dict_set_bool(synced, key, true);
	arena_free(ar);
}

int
janitor_watch_path(const struct agent *agent, const char *path, struct err *e)
{
	if (*path != '/' || strlen(path) + 2 > RECORD_MAX)
		return err_set(e, "the temporary path %s is relative or too long", path);
	send_record(agent, RECORD_PATH, path, NULL);
	sync_journal(agent, path);
	return 0;
}

void
janitor_forget_path(const struct agent *agent, const char *path)
{
	send_record(agent, RECORD_FORGET, path, NULL);
}

void
janitor_watch_program(const struct agent *agent, const struct proc *p, double grace)
{
	char subject[80];

	snprintf(subject, sizeof(subject), "%d %" PRId64 " %" PRId64, (int)p->pid, process_uptime(),
	    (int64_t)(MIN_OF(grace, INT32_MAX) * 1000));
	send_record(agent, RECORD_PROGRAM, subject,
	    grace > 0 && p->out >= 0 ? (const int[]){ p->out, p->err } : NULL);
}

void
janitor_forget_program(const struct agent *agent, pid_t pid)
{
	char subject[16];

	snprintf(subject, sizeof(subject), "%d", (int)pid);
	send_record(agent, RECORD_FORGET, subject, NULL);
}
