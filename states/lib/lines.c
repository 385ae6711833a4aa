#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/lines.h"
#include "states/lib/machine.h"
#include "states/lib/perms.h"
#include "states/lib/writer.h"
#include "thin/agent.h"

struct value *
lines_of(struct arena *ar, struct str text)
{
	struct value *lines = list_new(ar);
	struct str line;

	while (text.len > 0) {
		if (!str_cut(text, "\n", &line, &text))
			text = STR("");
		list_add(lines, value_str(ar, line));
	}
	return lines;
}

struct value *
lines_read(struct task *t, const char *path)
{
	struct str text;

	if (fs_read(t->arena, path, &text, t->err) < 0)
		return t->err->sys == ENOENT ? list_new(t->arena) : NULL;
	return lines_of(t->arena, text);
}

int
lines_write(struct task *t, const char *path, const struct value *lines)
{
	struct buf text = buf_new(t->arena);
	struct stat info;

	if (lstat(path, &info) == 0 && S_ISLNK(info.st_mode) && info.st_uid != 0 &&
	    info.st_uid != geteuid())
		return err_set(t->err, "%s is another user's symbolic link", path);
	if (fs_exists(path) && !fs_is_file(path))
		return err_set(t->err, "%s is not a regular file", path);
	for (size_t i = 0; i < lines->len; i++) {
		buf_add(&text, lines->items[i]->str);
		buf_add_char(&text, '\n');
	}
	return writer_replace(t, machine_real_path(t->arena, path), buf_str(&text), PERMS_ANY);
}

static bool
assigns(struct str line, const char *name, struct str *value)
{
	*value = str_trim(line);
	return str_skip(value, name) && str_skip(value, "=");
}

const char *
lines_variable(struct task *t, const char *path, const char *name)
{
	const char *text = fs_read_optional(t->arena, path);
	const char *found = NULL;
	struct str line;
	struct str value;

	for (struct str rest = str_of(text != NULL ? text : ""); str_next_line(&rest, &line);) {
		if (!assigns(line, name, &value))
			continue;
		const char **words = shell_split(t->arena, value, t->err);

		found = words != NULL && words[0] != NULL ? words[0] : "";
	}
	return found;
}

int
lines_set_variable(struct task *t, const char *path, const char *name, const char *value)
{
	struct value *lines = lines_read(t, path);
	struct value *assignment = value_printf(t->arena, "%s=%s", name, value);
	struct str old;

	if (lines == NULL)
		return -1;
	for (size_t i = 0; i < lines->len; i++)
		if (assigns(lines->items[i]->str, name, &old))
			container_replace(lines, i, assignment);
	if (list_find(lines, assignment) == CONTAINER_NOT_FOUND)
		list_add(lines, assignment);
	return lines_write(t, path, lines);
}

int
lines_update_variable(struct task *t, const char *path, const char *name, const char *value)
{
	return lines_variable(t, path, name) != NULL ? lines_set_variable(t, path, name, value) : 0;
}
