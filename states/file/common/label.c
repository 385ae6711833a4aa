#include <string.h>
#include <sys/xattr.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "states/file/common/label.h"
#include "states/lib/paths.h"
#include "states/lib/undo_paths.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/state.h"
#include "thin/tool.h"

#define LABEL_ATTRIBUTE "security.selinux"
#define LABEL_MAX 4096

static const struct {
	const char *key;
	const char *title;
} label_parts[] = { { "seuser", "User" }, { "serole", "Role" }, { "setype", "Type" },
	{ "serange", "Range" } };

const char *
label_get(struct task *t, const char *path)
{
	char *label = arena_alloc(t->arena, LABEL_MAX + 1);

	if (lgetxattr(path, LABEL_ATTRIBUTE, label, LABEL_MAX) < 0)
		return err_null_sys(t->err, "cannot read the SELinux label of %s", path);
	return label;
}

/* The range, which comes last, has colons of its own. */
static int
read_parts(struct task *t, const char *path, const char *parts[])
{
	const char *label = label_get(t, path);
	struct str part;

	if (label == NULL)
		return -1;
	struct str rest = str_of(label);
	for (size_t i = 0; i < COUNT_OF(label_parts); i++) {
		part = rest;
		if (i + 1 < COUNT_OF(label_parts))
			str_cut(rest, ":", &part, &rest);
		parts[i] = str_dup(t->arena, part);
	}
	return 0;
}

int
label_plan(struct state *st, const char *path, const struct value *wanted)
{
	const char *parts[COUNT_OF(label_parts)];
	struct buf old = buf_new(st->arena);
	struct buf new = buf_new(st->arena);

	if (read_parts(st->task, path, parts) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		const char *part = dict_text(wanted, label_parts[i].key);

		if (part == NULL || strcmp(part, parts[i]) == 0)
			continue;
		buf_separate(&old, " ");
		buf_printf(&old, "%s: %s", label_parts[i].title, parts[i]);
		buf_separate(&new, " ");
		buf_printf(&new, "%s: %s", label_parts[i].title, part);
	}
	if (new.len == 0)
		return 0;
	struct value *change = dict_ensure(st->planned, "selinux", VALUE_DICT);
	dict_set_text(change, "Old", buf_text(&old));
	dict_set_text(change, "New", buf_text(&new));
	return 1;
}

static int
record_label(struct task *t, const char *path, const char *const parts[])
{
	struct words argv = words_new(t->arena);

	words_extend(&argv,
	    WORDS("semanage", "fcontext", "--add", "--seuser", parts[0], "--type", parts[2]));
	if (*parts[3] != '\0')
		words_extend(&argv, WORDS("--range", parts[3]));
	words_add(&argv, str_dup(t->arena, regex_escape(t->arena, str_of(path))));
	if (tool_check(t, (struct tool){ .argv = argv.items, .delicate = true }) != NULL)
		return 0;
	argv.items[2] = "--modify";
	return tool_check(t, (struct tool){ .argv = argv.items, .delicate = true }) != NULL ? 0 :
											      -1;
}

int
label_set(struct task *t, const char *path, const struct value *wanted, bool persist)
{
	const char *parts[COUNT_OF(label_parts)];
	struct buf label = buf_new(t->arena);
	bool differs = false;

	if (read_parts(t, path, parts) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		const char *part = dict_text(wanted, label_parts[i].key);

		if (part != NULL && strcmp(part, parts[i]) != 0) {
			parts[i] = part;
			differs = true;
		}
		if (*parts[i] != '\0')
			buf_printf(&label, "%s%s", i > 0 ? ":" : "", parts[i]);
	}
	if (!differs)
		return 0;
	if (gate_require(t, path) < 0 || paths_check_parent(t, path) < 0)
		return -1;
	if (persist && tool_exists(t, "semanage") && record_label(t, path, parts) < 0)
		return -1;
	if (undo_paths_change(t, path, UNDO_METADATA) < 0)
		return -1;
	if (lsetxattr(path, LABEL_ATTRIBUTE, buf_text(&label), label.len + 1, 0) < 0)
		return err_sys(
		    t->err, "cannot give %s the SELinux label %s", path, buf_text(&label));
	return 0;
}
