#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/container.h"
#include "states/lib/fields.h"
#include "states/selinux/policy.h"
#include "thin/tool.h"

bool
policy_is_active(void)
{
	return fs_exists(SELINUX_ENFORCE_FILE);
}

const struct value *
policy_list(struct task *t, const char *const *argv)
{
	const char *said = tool_check(t, (struct tool){ argv, .inspects = true, .once = true });
	struct value *lines = list_new(t->arena);
	struct str line;

	if (said == NULL)
		return NULL;
	for (struct str rest = str_of(said); str_next_line(&rest, &line);)
		list_add(lines, fields_split(t->arena, line));
	return lines;
}

int
policy_change(struct task *t, const char *const *argv, const char *const *operands)
{
	struct words all = words_new(t->arena);

	words_extend(&all, argv);
	if (!policy_is_active())
		words_add(&all, "-N");
	words_extend(&all, operands);
	return tool_check(t, (struct tool){ .argv = all.items, .delicate = true }) != NULL ? 0 : -1;
}

void
policy_add_option(struct words *argv, const char *option, const char *value)
{
	if (value != NULL)
		words_add(argv, str_printf(argv->arena, "%s=%s", option, value));
}

int
policy_parse_switch(struct task *t, const char *text)
{
	const char *word = str_ascii_lower(t->arena, str_of(text));

	if (str_among(word, "1 on yes true enabled"))
		return 1;
	return str_among(word, "0 off no false disabled") ?
	    0 :
	    err_set(t->err, "'%s' is neither on nor off", text);
}

struct value *
policy_succeeded(struct arena *ar)
{
	struct value *result = dict_new(ar);

	dict_set_int(result, "retcode", 0);
	return result;
}
