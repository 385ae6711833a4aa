#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/file_version.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "sls/python/index.h"
#include "sls/python/salt_install.h"
#include "sls/python/salt_thin.h"

/* These work through a minion's event bus, file client or state compiler. */
#define MINION_MODULES \
	"beacon beacons cp event mine minion pillar publish salt saltcheck saltmod saltutil " \
	"schedule state sys sysmod"
/* A file that Salt's loader would load, as its kind and its stem. Those of other systems are not.
 */
#define LOADED \
	"^(?:salt|saltext/\\w+)/((?:modules|states|utils)/(?!_|win_|mac_)\\w+)" \
	"(?:/__init__)?\\.py$"

bool
salt_thin_needs_minion(const char *name)
{
	struct str module;

	for (struct str rest = STR(MINION_MODULES); str_next_word(&rest, &module);)
		if (strcspn(name, ".") == module.len && memcmp(name, module.ptr, module.len) == 0)
			return true;
	return false;
}

static void
index_file(struct arena *ar, struct value *index, const char *path, struct str source)
{
	const struct value *loaded = python_index_search(ar, str_of(path), LOADED);
	struct str kind;
	struct str stem;

	dict_set_bool(dict_ensure(index, "libraries", VALUE_DICT),
	    str_dup(ar, (struct str){ path, strcspn(path, "./") }), true);
	if (loaded->len == 0 || !str_cut(loaded->items[0]->str, "/", &kind, &stem))
		return;
	struct value *modules = dict_ensure(index, str_dup(ar, kind), VALUE_DICT);
	const struct value *names = python_index_modules(ar, stem, source);
	const struct value *functions = python_index_functions(ar, source);

	for (size_t i = 0; i < names->len; i++) {
		if (!str_is(kind, "utils") && salt_thin_needs_minion(names->items[i]->str.ptr))
			continue;
		struct value *module = dict_ensure(modules, names->items[i]->str.ptr, VALUE_DICT);
		struct value *known = dict_ensure(module, "functions", VALUE_LIST);

		list_add_text(dict_ensure(module, "files", VALUE_LIST), path);
		for (size_t k = 0; k < functions->len; k++)
			if (!str_starts(functions->items[k]->str, "_") &&
			    !str_is(functions->items[k]->str, "log"))
				list_add(known, functions->items[k]);
	}
}

static la_ssize_t
collect(UNUSED struct archive *archive, void *out, const void *bytes, size_t size)
{
	buf_add(out, (struct str){ bytes, size });
	return (la_ssize_t)size;
}

static int
archive_failed(struct archive *archive, struct err *e)
{
	return err_set(e, "cannot build the thin: %s", archive_error_string(archive));
}

static int
add_member(struct archive *archive, const char *name, struct str contents, struct err *e)
{
	struct archive_entry *entry = archive_entry_new();

	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, S_IFREG | 0600);
	archive_entry_set_size(entry, (la_int64_t)contents.len);
	bool added = archive_write_header(archive, entry) >= ARCHIVE_WARN &&
	    archive_write_data(archive, contents.ptr, contents.len) == (la_ssize_t)contents.len;

	archive_entry_free(entry);
	return added ? 0 : archive_failed(archive, e);
}

static int
pack(struct buf *zip, struct value *index, const struct value *files, struct err *e)
{
	struct archive *archive = archive_write_new();
	int rc = 0;

	if (archive_write_set_format_zip(archive) != ARCHIVE_OK ||
	    archive_write_set_bytes_in_last_block(archive, 1) != ARCHIVE_OK ||
	    archive_write_open(archive, zip, NULL, collect, NULL) != ARCHIVE_OK)
		rc = archive_failed(archive, e);
	for (size_t i = 0; rc == 0 && i < files->len; i++) {
		struct str source;

		if ((rc = fs_read(zip->arena, files->items[i]->str.ptr, &source, e)) < 0)
			break;
		index_file(zip->arena, index, files->keys[i]->str.ptr, source);
		rc = add_member(archive, files->keys[i]->str.ptr, source, e);
	}
	if (rc == 0 && archive_write_close(archive) != ARCHIVE_OK)
		rc = archive_failed(archive, e);
	archive_write_free(archive);
	return rc;
}

/* It replaces the thins in its folder whose names have the same `prefix`. */
static int
build(struct arena *ar, const struct value *files, const char *path, const char *prefix,
    struct err *e)
{
	const char *dir = path_dirname(ar, path);
	struct value *index = dict_new(ar);
	struct buf zip = buf_new(ar);
	struct buf thin = buf_new(ar);
	char **names = fs_list(ar, dir, e);

	if (names == NULL || pack(&zip, index, files, e) < 0 ||
	    json_write(&thin, index, (struct json_format){ .ascii = true }, e) < 0)
		return -1;
	buf_add_char(&thin, '\n');
	buf_add(&thin, buf_str(&zip));
	for (; *names != NULL; names++)
		if (str_starts(str_of(*names), prefix))
			unlink(path_join(ar, dir, *names));
	return fs_replace(path, buf_str(&thin), 0644, e);
}

/* Hosts run what is in it, so nobody else may be able to write there. */
static int
lock_cache(const char *dir, struct err *e)
{
	struct stat info;

	if (fs_make_dirs(dir, 0755, e) < 0)
		return -1;
	int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &info) < 0 || flock(fd, LOCK_EX) < 0)
		err_format_sys(e, "cannot lock %s", dir);
	else if (info.st_uid != geteuid() || (info.st_mode & 022) != 0)
		err_format(e, "%s is another user's, or others can write to it", dir);
	else
		return fd;
	fd_close(&fd);
	return -1;
}

/* The name tells which files it was made of, in which versions. */
static const char *
cached_thin(struct arena *ar, const struct value *opts, const char *folder, struct err *e)
{
	const struct value *files = salt_install_files(ar, opts, folder, e);
	const char *dir = dict_text(opts, "salt_thin_cache");
	struct buf versions = buf_new(ar);

	if (files == NULL)
		return NULL;
	if (dir == NULL)
		return err_null(e, "there is no cache for the thin");
	buf_add_text(&versions, PACKAGE_VERSION);
	for (size_t i = 0; i < files->len; i++)
		buf_printf(&versions, "\n%s %s", files->keys[i]->str.ptr,
		    file_version(ar, files->items[i]->str.ptr));
	const char *prefix = str_printf(ar, "%.16s-", digest_of(ar, DIGEST_SHA256, str_of(folder)));
	const char *path = str_printf(
	    ar, "%s/%s%.32s", dir, prefix, digest_of(ar, DIGEST_SHA256, buf_str(&versions)));
	int lock = lock_cache(dir, e);
	int rc = lock < 0 ? -1 : 0;

	if (rc == 0 && fs_is_missing(path))
		rc = build(ar, files, path, prefix, e);
	fd_close(&lock);
	return rc == 0 ? path : NULL;
}

static const struct value *
read_index(struct arena *ar, const char *path, struct err *e)
{
	FILE *thin = fopen(path, "re");
	char *line = NULL;
	size_t room = 0;
	const struct value *index = NULL;

	if (thin == NULL) {
		err_format_sys(e, "cannot read %s", path);
		return NULL;
	}
	if (getline(&line, &room, thin) > 0)
		index = json_parse(ar, str_of(str_dup(ar, str_of(line))), path, e);
	free(line);
	fclose(thin);
	return value_is(index, VALUE_DICT) ?
	    index :
	    err_null(e, "%s is neither the folder of Salt's package nor a thin of it", path);
}

int
salt_thin_open(struct arena *ar, const struct value *opts, struct salt_thin *thin, struct err *e)
{
	const char *path = salt_install_find(ar, opts);

	*thin = (struct salt_thin){ 0 };
	if (path == NULL)
		return 0;
	if (!fs_is_file(path)) {
		struct arena *scratch = arena_new();

		path = cached_thin(scratch, opts, path, e);
		path = path != NULL ? str_dup(ar, str_of(path)) : NULL;
		arena_free(scratch);
	}
	if (path == NULL || (thin->index = read_index(ar, path, e)) == NULL)
		return err_wrap(e, "salt_path");
	thin->path = path;
	return 0;
}

bool
salt_thin_has(const struct salt_thin *thin, const char *kind, const char *name)
{
	const struct value *modules = dict_get(thin->index, kind);
	struct str module;
	struct str function;

	if (strcmp(kind, "libraries") == 0)
		return dict_get(modules, name) != NULL;
	if (modules == NULL || !str_cut(str_of(name), ".", &module, &function))
		return false;
	const struct value *functions = dict_get(
	    dict_find(modules, &(struct value){ .kind = VALUE_STR, .str = module }), "functions");

	return value_is(functions, VALUE_LIST) && list_has_text(functions, function.ptr);
}
