#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/secret.h"
#include "base/str.h"
#include "fleet/job/live_output.h"
#include "fleet/session/worker.h"
#include "wire/result.h"

/* A longer line is passed on before its end. */
#define LINE_SIZE_MAX (16 * KIB)
/* Two for each parallel state. It bounds what a host can make the master keep. */
#define FLOWS_MAX 1024

/* One output of one command. */
struct flow {
	struct flow *next;
	int64_t pid;
	bool is_stderr;
	struct secret_flow masking;
	struct buf unmasked; /* what may still turn out to be a secret */
	struct buf masked; /* a line without its end */
};

static void
remove_start(struct buf *b, size_t size)
{
	if (size == 0)
		return;
	memmove(b->ptr, b->ptr + size, b->len - size);
	buf_truncate(b, b->len - size);
}

static size_t
ready_size(struct str text)
{
	size_t end = str_find_last(text, STR("\n")) + 1;

	if (text.len - end <= LINE_SIZE_MAX)
		return end;
	/* The last character may be incomplete, so it waits. */
	for (end = text.len - 1; end > text.len - 4 && (text.ptr[end] & 0xc0) == 0x80;)
		end--;
	return end;
}

static void
pass_on(struct worker *w, struct flow *flow, struct str piece)
{
	bool is_last = piece.len == 0;
	struct err ignored;

	buf_add(&flow->unmasked, piece);
	remove_start(&flow->unmasked,
	    secret_mask_flow(&flow->masked, &flow->masking, buf_str(&flow->unmasked), is_last));
	size_t size = is_last ? flow->masked.len : ready_size(buf_str(&flow->masked));

	if (size == 0)
		return;
	struct arena *ar = arena_new();
	struct command_output lines = { str_slice(buf_str(&flow->masked), 0, size), flow->pid,
		flow->is_stderr };

	worker_tell(w, MESSAGE_STATE, result_encode_output(ar, &lines), &ignored);
	remove_start(&flow->masked, size);
	arena_free(ar);
}

static void
remove_flow(struct live_output *live, struct flow **place)
{
	struct flow *flow = *place;

	*place = flow->next;
	live->count--;
	arena_free(flow->masked.arena);
}

void
live_output_add(struct live_output *live, const struct command_output *piece)
{
	struct flow **place = &live->flows;

	while (*place != NULL &&
	    ((*place)->pid != piece->pid || (*place)->is_stderr != piece->is_stderr))
		place = &(*place)->next;
	if (*place == NULL) {
		if (piece->text.len == 0 || live->count == FLOWS_MAX)
			return;
		struct arena *ar = arena_new();

		*place = ARENA_NEW(ar, struct flow);
		**place = (struct flow){ .pid = piece->pid,
			.is_stderr = piece->is_stderr,
			.unmasked = buf_new(ar),
			.masked = buf_new(ar) };
		live->count++;
	}
	pass_on(live->worker, *place, piece->text);
	if (piece->text.len == 0)
		remove_flow(live, place);
}

void
live_output_free(struct live_output *live)
{
	while (live->flows != NULL)
		remove_flow(live, &live->flows);
}
