#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/janitor/rollback.h"
#include "thin/janitor/watcher.h"
#include "thin/undo/journal.h"
#include "thin/undo/restore.h"
#include "thin/undo/summary.h"
#include "thin/undoable.h"
#include "wire/codec.h"

/* How often the process is started, if something keeps killing it. */
#define ATTEMPTS 3
/* One service that hangs must not keep the others from their turn. */
#define PROGRAM_SECONDS 120

/* A full disk may keep this out of the journal. The summary has it all the same. */
static void
mark(struct undo_journal *j, struct value *record, const char *key, struct value *member)
{
	dict_set(record, key, member);
	undo_journal_amend(j, dict_int(record, "number", 0), key, member);
}

static void
note_outcome(struct undo_journal *j, struct value *record, int outcome, struct value *error)
{
	if (outcome < 0)
		mark(j, record, "problem", error);
	if (outcome > 0 || dict_get(record, "undone") == NULL)
		mark(j, record, "undone", value_bool(outcome > 0));
}

static void
undo_record(struct task *t, struct undo_journal *j, struct value *record)
{
	const struct undo_kind *kind = undo_kind_of(record);
	int outcome = 0;

	if (dict_get(record, "undone") != NULL)
		return;
	if (dict_text(record, "path") != NULL)
		outcome = undo_restore(j, record);
	else if (kind != NULL)
		outcome = kind->undo(t, record);
	note_outcome(j, record, outcome, value_text(t->arena, outcome < 0 ? t->err->text : NULL));
}

/* In the order in which the run first came to them, since a later one may need an earlier one. */
static void
finish_kind(struct task *t, struct undo_journal *j, const struct value *records,
    const struct undo_kind *kind)
{
	struct value *by_label = dict_new(t->arena);

	for (size_t i = 0; i < records->len; i++)
		if (undo_kind_of(records->items[i]) == kind)
			list_add(dict_ensure(
				     by_label, dict_text(records->items[i], "label"), VALUE_LIST),
			    records->items[i]);
	for (size_t i = 0; i < by_label->len; i++) {
		const struct value *own = by_label->items[i];

		if (dict_get(own->items[0], "finished") != NULL)
			continue;
		int outcome = kind->finish(t, own);
		struct value *error = value_text(t->arena, outcome < 0 ? t->err->text : NULL);

		for (size_t n = 0; n < own->len; n++)
			note_outcome(j, own->items[n], outcome, error);
		mark(j, own->items[0], "finished", value_bool(true));
	}
}

/* Writes the summary to `out`, or else the text of an error. */
_Noreturn static void
work(struct agent agent, const char *run_dir, int out)
{
	struct arena *ar = arena_new();
	const double grace = 0;
	struct err e;
	struct task t = { .arena = ar,
		.err = &e,
		.agent = &agent,
		.stop_grace = &grace,
		.program_timeout = PROGRAM_SECONDS,
		.gate_open = true };
	struct undo_journal j;
	struct buf answer = buf_new(ar);

	watcher_leave_login();
	umask(022);
	agent.run_dir = run_dir;
	agent.memory = dict_new(ar);
	agent.options.test = false;
	agent.janitor = -1;
	agent.journal = -1;
	const struct value *records =
	    undo_journal_open(ar, run_dir, &j, &e) < 0 ? NULL : undo_journal_read(&j);

	for (size_t i = records != NULL ? records->len : 0; i-- > 0;)
		undo_record(&t, &j, records->items[i]);
	for (size_t i = 0; records != NULL && undo_kinds[i] != NULL; i++)
		finish_kind(&t, &j, records, undo_kinds[i]);
	codec_encode(
	    &answer, records != NULL ? undo_summary(ar, records) : value_text(ar, e.text), &e);
	_exit(fd_write(out, buf_str(&answer)) < 0);
}

/* Returns false if the caller has stopped waiting. */
static bool
collect(int fd, struct buf *answer, bool (*wait)(void *), void *context)
{
	for (;;) {
		ssize_t got = read(fd, buf_room(answer, KIB), KIB);

		if (got > 0)
			buf_commit(answer, (size_t)got);
		else if (got == 0 || errno != EAGAIN)
			return true;
		else if (!wait(context))
			return false;
	}
}

struct value *
rollback_run(const struct agent *agent, const char *run_dir, bool (*wait)(void *), void *context,
    struct err *e)
{
	struct arena *ar = agent->arena;

	if (!undo_journal_exists(ar, run_dir))
		return undo_summary(ar, list_new(ar));
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		struct buf bytes = buf_new(ar);
		int ends[2] = { -1, -1 };
		pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();

		if (child == 0) {
			close(ends[0]);
			work(*agent, run_dir, ends[1]);
		}
		fd_close(&ends[1]);
		fcntl(ends[0], F_SETFL, O_NONBLOCK);
		bool has_ended = collect(ends[0], &bytes, wait, context);

		fd_close(&ends[0]);
		if (!has_ended)
			return err_null(e, "the rollback goes on by itself");
		if (child > 0)
			waitpid(child, NULL, 0);
		struct value *answer = codec_decode(ar, buf_str(&bytes), e);

		if (answer != NULL)
			return answer->kind == VALUE_STR ? err_null(e, "%s", answer->str.ptr) :
							   answer;
	}
	return err_null(e, "the process that rolls back could not start, or was killed");
}
