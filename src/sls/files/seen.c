#include <sys/stat.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/file_version.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/files/seen.h"

/* For a larger file, the system calls are a small part of the work. */
#define KEPT_TEXT_MAX (16 * KIB)

struct seen {
	struct arena *arena;
	struct value *files; /* by full path */
};

struct seen_file {
	int exists;
	struct stat info;
	const char *version; /* NULL until it is asked for */
	struct str text; /* without a pointer until the file is read */
};

static const struct value_class file_class = { .name = "file" };

struct seen *
seen_new(void)
{
	struct arena *ar = arena_new();
	struct seen *seen = ARENA_NEW(ar, struct seen);

	*seen = (struct seen){ ar, dict_new(ar) };
	return seen;
}

void
seen_free(struct seen *seen)
{
	if (seen != NULL)
		arena_free(seen->arena);
}

/* NULL if nothing can be kept. The caller then looks for itself, and meets any error. */
static struct seen_file *
look(struct seen *seen, const char *file)
{
	struct seen_file found = { 0 };
	struct err ignored;

	if (seen == NULL)
		return NULL;
	const struct value *known = dict_get(seen->files, file);

	if (known != NULL)
		return known->self;
	if ((found.exists = fs_probe(file, &found.info, &ignored)) < 0)
		return NULL;
	struct seen_file *kept = ARENA_NEW(seen->arena, struct seen_file);

	*kept = found;
	dict_set(seen->files, file, value_object(seen->arena, &file_class, kept));
	return kept;
}

int
seen_probe(struct seen *seen, const char *file, struct stat *info, struct err *e)
{
	const struct seen_file *f = look(seen, file);

	if (f == NULL)
		return fs_probe(file, info, e);
	*info = f->info;
	return f->exists;
}

const char *
seen_version(struct seen *seen, struct arena *ar, const char *file)
{
	struct seen_file *f = look(seen, file);

	if (f == NULL)
		return file_version(ar, file);
	if (f->version == NULL)
		f->version = f->exists ? file_version_of(seen->arena, &f->info) : "";
	return str_dup(ar, str_of(f->version));
}

int
seen_read(
    struct seen *seen, struct arena *ar, const char *file, struct str *contents, struct err *e)
{
	struct seen_file *f = look(seen, file);

	if (f == NULL || (size_t)f->info.st_size > KEPT_TEXT_MAX)
		return roots_read(ar, file, contents, e);
	if (f->text.ptr == NULL) {
		if (roots_read(seen->arena, file, contents, e) < 0)
			return -1;
		f->text = *contents;
	}
	*contents = (struct str){ str_dup(ar, f->text), f->text.len };
	return 0;
}
