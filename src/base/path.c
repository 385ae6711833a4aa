#include <string.h>

#include "base/buf.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"

char *
path_join(struct arena *ar, const char *dir, const char *name)
{
	if (*name == '/' || *dir == '\0')
		return str_dup(ar, str_of(name));
	struct buf path = buf_new(ar);

	buf_room(&path, strlen(dir) + 1 + strlen(name));
	buf_add_text(&path, dir);
	if (path.ptr[path.len - 1] != '/')
		buf_add_char(&path, '/');
	buf_add_text(&path, name);
	return buf_text(&path);
}

char *
path_dirname(struct arena *ar, const char *path)
{
	struct str dir = { path, (size_t)(path_basename(path) - path) };

	while (!str_only(dir, "/") && str_ends(dir, "/"))
		dir.len--;
	return str_dup(ar, dir);
}

const char *
path_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash == NULL ? path : slash + 1;
}

char *
path_normalize(struct arena *ar, const char *path)
{
	struct buf out = buf_new(ar);
	struct str rest = str_of(path);
	struct str part;
	size_t root = *path == '/';
	size_t removable = 0;

	buf_repeat(&out, STR("/"), root);
	while (str_next_field(&rest, "/", &part)) {
		bool up = str_is(part, "..");

		if (up && removable > 0) {
			size_t slash = str_find_last(buf_str(&out), STR("/"));

			buf_truncate(&out, slash == STR_NOT_FOUND ? 0 : MAX_OF(slash, root));
			removable--;
		} else if (part.len > 0 && !str_is(part, ".") && !(up && root)) {
			if (out.len > root)
				buf_add_char(&out, '/');
			buf_add(&out, part);
			removable += !up;
		}
	}
	if (out.len == 0)
		buf_add_char(&out, '.');
	return buf_text(&out);
}

char *
path_trim(struct arena *ar, const char *path)
{
	struct str rest = str_of(path);

	while (rest.len > 1 && str_ends(rest, "/"))
		rest.len--;
	return str_dup(ar, rest);
}

bool
path_escapes(const char *normalized)
{
	return *normalized == '/' || path_within(normalized, "..");
}

bool
path_within(const char *path, const char *dir)
{
	size_t len = strlen(dir);

	return strncmp(path, dir, len) == 0 &&
	    (path[len] == '\0' || path[len] == '/' || strcmp(dir, "/") == 0);
}
