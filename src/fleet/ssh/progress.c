#include "fleet/ssh/progress.h"
#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"

/* A traced line is "[debug1: ]FILE:STEP():LINE (pid=N): MESSAGE". */
static bool
is_from(struct str line, const char *tag, struct str *message)
{
	struct str before;

	return str_cut(line, tag, &before, &line) && str_cut(line, "): ", &before, message);
}

bool
progress_has_reached(struct str said, const char *step)
{
	return str_find(said, str_of(step)) != STR_NOT_FOUND;
}

struct progress
progress_take(struct arena *ar, struct buf *said)
{
	struct progress p = { STAGE_NONE, words_new(ar) };
	struct str rest = str_of(str_dup(ar, buf_str(said)));
	struct str line;

	buf_truncate(said, 0);
	while (str_next_line(&rest, &line)) {
		enum stage stage = STAGE_NONE;
		struct str message = line;

		if (is_from(line, ":" PROGRESS_KEYS_STEP "():", &message)) {
			stage = STAGE_AUTHENTICATING;
			if (str_skip(&message, "Offering public key: "))
				words_add(&p.keys, str_dup(ar, str_trim(message)));
		} else if (is_from(line, ":" PROGRESS_GREETING_STEP "():", &message)) {
			stage = str_starts(message, "Remote protocol") ? STAGE_GREETED :
									 STAGE_CONNECTED;
		} else if (is_from(line, ":" PROGRESS_SESSION_STEP "():", &message)) {
			stage = STAGE_GREETED;
		}
		p.stage = MAX_OF(p.stage, stage);
		if (stage == STAGE_NONE || !str_starts(line, "debug"))
			buf_printf(said, "%.*s\n", STR_ARG(message));
	}
	return p;
}
