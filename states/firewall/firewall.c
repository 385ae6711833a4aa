#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "states/firewall/firewall.h"
#include "states/firewall/undo.h"
#include "states/lib/fields.h"
#include "states/lib/image.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "states/lib/writer.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/state.h"
#include "thin/tool.h"

#define IN_IMAGE "use the firewall; manage the file that its boot loads"

struct value *
firewall_read(struct task *t, const char *const *argv, firewall_parser *parse)
{
	const char *key = words_quote(t->arena, argv);
	struct value *reading = gate_recall(t, key);

	if (reading != NULL)
		return reading;
	if (image_refuse(t, IN_IMAGE) < 0)
		return NULL;
	const char *text = tool_check(t, (struct tool){ .argv = argv, .inspects = true });

	if (text == NULL)
		return NULL;
	reading = parse(t->arena, str_of(text));
	gate_remember(t, key, reading);
	return reading;
}

int
firewall_change(struct task *t, const char *const *argv, const char *table, const char *script)
{
	struct tool tool = { .argv = argv, .input = str_of(script), .delicate = true };
	struct proc_result ended;

	if (image_refuse(t, IN_IMAGE) < 0 || firewall_run_undoably(t, tool, table, &ended) < 0)
		return -1;
	return ended.status == 0 ? 0 : tool_failed(t, argv, &ended);
}

const char *
firewall_rehearse(struct task *t, const char *command, const char *script)
{
	return tool_check(t,
	    (struct tool){ .argv = WORDS("unshare", "-n", "sh", "-c", command),
		.input = str_of(script),
		.inspects = true });
}

struct value *
firewall_version(struct task *t, const char *program)
{
	const struct value *words = firewall_read(t, WORDS(program, "--version"), fields_split);

	if (words != NULL && words->len < 2)
		return err_null(t->err, "%s gave no version", program);
	return words != NULL ? words->items[1] : NULL;
}

void
firewall_report_rule(struct state *st, const char *rule, bool added)
{
	state_plan_old_new(st, "rule", value_text(st->arena, added ? NULL : rule),
	    value_text(st->arena, added ? rule : NULL));
}

int
firewall_write(struct task *t, const char *path, const char *rules)
{
	if (perms_make_parent(t, &PERMS_ANY, path, true) < 0)
		return -1;
	return writer_replace(t, path, str_of(rules), PERMS_ANY);
}

const char *
firewall_essence(struct arena *ar, struct str rules)
{
	struct buf kept = buf_new(ar);
	struct str line;

	while (str_next_line(&rules, &line)) {
		line = str_trim(line);
		if (str_starts(line, ":"))
			line = str_slice(line, 0, str_find_last(line, STR(" [")));
		if (line.len > 0 && !str_starts(line, "#"))
			buf_printf(&kept, "%.*s\n", STR_ARG(line));
	}
	return buf_text(&kept);
}

int
firewall_save(struct state *st, const char *path, const char *rules, const char *own)
{
	struct text_file f;

	if (text_file_open(st->task, path, NULL, &f) < 0)
		return -1;
	if (st->result == STATE_PENDING)
		return state_ok(st, "Would save the rules to %s", path);
	const char *saved = firewall_essence(st->arena, f.old);

	if (f.exists && strcmp(saved, firewall_essence(st->arena, str_of(rules))) == 0)
		return 0;
	bool is_own = st->changes->len > 0 || !f.exists ||
	    (strstr(saved, own) == NULL && strstr(rules, own) != NULL);

	if (st->test && !is_own)
		return state_ok(st, "Would save the rules to %s", path);
	if (!state_may_change(st, "save the rules to %s", path))
		return 0;
	if (firewall_write(st->task, path, rules) < 0)
		return -1;
	if (is_own)
		state_plan_text(st, "saved", path);
	return state_done(st, "Saved the rules to %s", path);
}

int
firewall_run_state(struct task *t, int (*run)(struct state *, const void *), const void *args)
{
	/* A state closes its task's gate when it is done. */
	struct task own = *t;
	struct state st = state_for_function(&own);

	return run(&st, args) < 0 ? -1 : st.changes->len > 0;
}
