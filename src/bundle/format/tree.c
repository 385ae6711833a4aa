#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "bundle/format/payload.h"
#include "bundle/format/tree.h"
#include "data/container.h"
#include "data/value.h"

/* This level is quick enough for gigabytes, and decompressing needs a window of only 2 MiB. */
#define COMPRESSION "zstd:compression-level=6"
#define MEMBER_SIZE_MAX (INT64_MAX >> (5 * LIMIT_SHIFT))

/* An archive, and the source or sink that its libarchive callbacks use. */
struct transfer {
	struct arena *arena;
	struct archive *archive;
	struct err *err;
	bool failed; /* in a callback, so `err` has the cause */
	struct sink sink;
	struct section *section;
	struct value *listing;
	struct digest digest;
};

const char *
tree_root_of(struct arena *ar, const char *env)
{
	return path_join(ar, TREE_ROOTS, str_replace(ar, str_of(env), "/", ":"));
}

static int
archive_failed(const struct transfer *t, const char *doing)
{
	const char *said = archive_error_string(t->archive);

	return t->failed ?
	    -1 :
	    err_set(t->err, "cannot %s: %s", doing, said != NULL ? said : "the archive is damaged");
}

static void
list_file(struct transfer *t, const char *name, int64_t size)
{
	struct value *entry = dict_ensure(t->listing, name, VALUE_DICT);

	dict_set_int(entry, "size", size);
	dict_set_text(entry, "sha256", digest_finish(t->arena, &t->digest));
}

static la_ssize_t
pass_out(UNUSED struct archive *archive, void *context, const void *bytes, size_t size)
{
	struct transfer *t = context;

	t->failed =
	    t->failed || t->sink.write(t->sink.context, (struct str){ bytes, size }, t->err) < 0;
	return t->failed ? -1 : (la_ssize_t)size;
}

static int
add_piece(void *context, struct str piece, UNUSED struct err *e)
{
	struct transfer *t = context;

	digest_add(&t->digest, piece);
	return archive_write_data(t->archive, piece.ptr, piece.len) == (la_ssize_t)piece.len ?
	    0 :
	    archive_failed(t, "pack a file that has grown");
}

static mode_t
permissions_of(const struct value *source, mode_t actual)
{
	return (mode_t)dict_int(
	    source, "mode", S_ISREG(actual) && (actual & S_IXUSR) == 0 ? 0644 : 0755);
}

static int
add_member(struct transfer *t, const char *name, const struct value *source)
{
	const char *link = dict_text(source, "link");
	const char *path = source->kind == VALUE_STR ? source->str.ptr : dict_text(source, "file");
	struct stat info = { .st_mode = S_IFLNK | 0777 };

	if (link == NULL && stat(path, &info) < 0)
		return err_sys(t->err, "cannot read %s", path);
	struct archive_entry *entry = archive_entry_new();
	bool is_file = S_ISREG(info.st_mode);

	archive_entry_copy_pathname(entry, name);
	archive_entry_copy_symlink(entry, link);
	archive_entry_set_mode(
	    entry, (info.st_mode & S_IFMT) | permissions_of(source, info.st_mode));
	archive_entry_set_size(entry, is_file ? info.st_size : 0);
	int rc = archive_write_header(t->archive, entry) == ARCHIVE_OK ?
	    0 :
	    archive_failed(t, "pack the files");

	archive_entry_free(entry);
	if (rc < 0 || !is_file)
		return rc;
	digest_start(&t->digest, DIGEST_SHA256);
	if (fs_stream(path, (struct sink){ add_piece, t }, t->err) < 0)
		return -1;
	struct stat after;

	if (stat(path, &after) < 0 || after.st_size != info.st_size)
		return err_set(t->err, "%s changed while it was being packed", path);
	list_file(t, name, info.st_size);
	return 0;
}

struct value *
tree_pack(struct arena *ar, const struct value *members, struct sink sink, struct err *e)
{
	struct transfer t = { .arena = ar,
		.archive = archive_write_new(),
		.err = e,
		.sink = sink,
		.listing = dict_new(ar) };
	/* GNU's format takes any name as bytes, whatever the locale. */
	bool opened = archive_write_set_format_gnutar(t.archive) == ARCHIVE_OK &&
	    archive_write_add_filter_zstd(t.archive) == ARCHIVE_OK &&
	    archive_write_set_options(t.archive, COMPRESSION) == ARCHIVE_OK &&
	    archive_write_set_bytes_in_last_block(t.archive, 1) == ARCHIVE_OK &&
	    archive_write_open(t.archive, &t, NULL, pass_out, NULL) == ARCHIVE_OK;
	int rc = opened ? 0 : archive_failed(&t, "pack the files");

	for (size_t i = 0; rc == 0 && i < members->len; i++)
		rc = add_member(&t, members->keys[i]->str.ptr, members->items[i]);
	if (rc == 0 && archive_write_close(t.archive) != ARCHIVE_OK)
		rc = archive_failed(&t, "pack the files");
	t.failed = rc < 0;
	archive_write_free(t.archive);
	return rc == 0 ? t.listing : NULL;
}

static la_ssize_t
pass_in(UNUSED struct archive *archive, void *context, const void **bytes)
{
	struct transfer *t = context;
	struct str piece = STR("");

	t->failed = t->failed || section_read(t->section, &piece, t->err) < 0;
	*bytes = piece.ptr;
	return t->failed ? -1 : (la_ssize_t)piece.len;
}

/* If `path` is NULL, the contents are read and discarded. */
static int
extract_file(struct transfer *t, struct archive_entry *entry, const char *name, const char *path)
{
	int fd = path != NULL ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
	int rc = path != NULL && fd < 0 ? err_sys(t->err, "cannot create %s", path) : 0;
	char piece[64 * KIB];
	int64_t size = 0;

	digest_start(&t->digest, DIGEST_SHA256);
	for (la_ssize_t got;
	     rc == 0 && (got = archive_read_data(t->archive, piece, sizeof(piece))) != 0;
	     size += got) {
		if (got < 0 || size > MEMBER_SIZE_MAX)
			rc = archive_failed(t, "unpack the bundle");
		else if (fd < 0)
			digest_add(&t->digest, (struct str){ piece, (size_t)got });
		else if (fd_write(fd, (struct str){ piece, (size_t)got }) < 0)
			rc = err_sys(t->err, "cannot write %s", path);
	}
	if (rc == 0 && fd >= 0 && fchmod(fd, archive_entry_perm(entry) & 07777) < 0)
		rc = err_sys(t->err, "cannot set the mode of %s", path);
	fd_close(&fd);
	if (path == NULL)
		list_file(t, name, size);
	return rc;
}

/* Symbolic links are collected here and created last, so that nothing is written through one. */
static int
extract_member(
    struct transfer *t, struct archive_entry *entry, const char *dir, struct value *links)
{
	struct arena *ar = t->arena;
	const char *given = archive_entry_pathname(entry);
	const char *name = path_normalize(ar, given != NULL ? given : "/");
	const char *path = dir != NULL ? path_join(ar, dir, name) : NULL;
	const char *target = archive_entry_symlink(entry);
	mode_t type = archive_entry_filetype(entry);

	if (path_escapes(name) || archive_entry_hardlink(entry) != NULL ||
	    (type != S_IFREG && type != S_IFDIR && (type != S_IFLNK || target == NULL)) ||
	    (target != NULL &&
		path_escapes(path_normalize(ar, path_join(ar, path_dirname(ar, name), target)))))
		return err_set(t->err, "the bundle holds a file that it must not: %.200s", name);
	if (path != NULL &&
	    fs_make_dirs(type == S_IFDIR ? path : path_dirname(ar, path), 0755, t->err) < 0)
		return -1;
	if (type == S_IFLNK && path != NULL)
		dict_set_text(links, path, target);
	return type == S_IFREG ? extract_file(t, entry, name, path) : 0;
}

struct value *
tree_unpack(struct arena *ar, struct section *section, const char *dir, struct err *e)
{
	struct transfer t = { .arena = ar,
		.archive = archive_read_new(),
		.err = e,
		.section = section,
		.listing = dict_new(ar) };
	struct value *links = dict_new(ar);
	struct archive_entry *entry;
	int status = ARCHIVE_FATAL;
	int rc = 0;

	archive_read_support_filter_zstd(t.archive);
	archive_read_support_format_tar(t.archive);
	if (archive_read_open(t.archive, &t, NULL, pass_in, NULL) == ARCHIVE_OK)
		while (
		    rc == 0 && (status = archive_read_next_header(t.archive, &entry)) == ARCHIVE_OK)
			rc = extract_member(&t, entry, dir, links);
	if (rc == 0 && status != ARCHIVE_EOF)
		rc = archive_failed(&t, "unpack the bundle");
	archive_read_free(t.archive);
	for (size_t i = 0; rc == 0 && i < links->len; i++)
		if (symlink(links->items[i]->str.ptr, links->keys[i]->str.ptr) < 0)
			rc = err_sys(e, "cannot create %s", links->keys[i]->str.ptr);
	return rc == 0 ? t.listing : NULL;
}
