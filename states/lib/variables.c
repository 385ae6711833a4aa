#include <string.h>

#include "base/encode.h"
#include "base/err.h"
#include "base/str.h"
#include "states/lib/fields.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "states/lib/variables.h"
#include "thin/agent.h"

/* The shell word that `text` starts with, including its quotes. */
static struct str
first_word(struct str text)
{
	char quote = '\0';
	size_t len = 0;

	for (; len < text.len; len++) {
		char c = text.ptr[len];

		if (c == '\\' && quote != '\'')
			len++;
		else if (quote == '\0' && (c == ' ' || c == '\t' || c == ';'))
			break;
		else if (quote == '\0' && (c == '"' || c == '\''))
			quote = c;
		else if (c == quote)
			quote = '\0';
	}
	return str_slice(text, 0, len);
}

static struct str
without_export(struct str text)
{
	text = str_trim(text);
	return str_skip(&text, "export ") || str_skip(&text, "export\t") ? str_trim(text) : text;
}

static bool
assigns(struct str line, const char *name, struct str *value)
{
	struct str rest = without_export(line);

	if (!str_skip(&rest, without_export(str_of(name)).ptr) || !str_skip(&rest, "="))
		return false;
	*value = first_word(rest);
	return true;
}

const char *
variables_read(struct task *t, const char *path, const char *name)
{
	struct str value = STR("");
	struct text_file f;

	if (text_file_open(t, path, NULL, &f) < 0)
		return NULL;
	for (size_t i = text_file_count(&f); i-- > 0;)
		if (assigns(text_file_line(&f, i), name, &value))
			break;
	const char **words = shell_split(t->arena, value, t->err);
	if (words == NULL)
		return err_null_wrap(t->err, "%s: %s", path, name);
	return words[0] != NULL ? words[0] : "";
}

int
variables_set(struct text_file *f, const char *name, const char *value)
{
	struct arena *ar = f->task->arena;
	bool found = false;
	struct str old;

	for (size_t i = 0; i < text_file_count(f); i++) {
		struct str line = text_file_line(f, i);

		if (!assigns(line, name, &old))
			continue;
		if (text_file_replace(f, i, fields_replace(ar, line, old, value)) < 0)
			return -1;
		found = true;
	}
	return found ? 0 : text_file_append(f, str_of(str_printf(ar, "%s=%s", name, value)));
}

int
variables_write(struct task *t, const char *path, const char *name, const char *value)
{
	struct text_file f;

	if (text_file_open(t, path, NULL, &f) < 0 || variables_set(&f, name, value) < 0)
		return -1;
	return text_file_write(&f, PERMS_ANY);
}

int
variables_update(struct task *t, const char *path, const char *name, const char *value)
{
	const char *old = variables_read(t, path, name);

	if (old == NULL)
		return -1;
	return *old != '\0' ? variables_write(t, path, name, value) : 0;
}
