/* archive.zip: packs files without the program zip. */

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/path.h"
#include "base/walk.h"
#include "data/container.h"
#include "data/show.h"
#include "states/archive/family.h"
#include "states/archive/names.h"
#include "states/lib/paths.h"
#include "states/lib/writer.h"

#define BLOCK_SIZE (64 * KIB)

struct zip_args {
	const char *zip_file;
	struct value *sources;
	const char *cwd;
};

static const struct arg_spec zip_spec[] = {
	ARG(struct zip_args, zip_file, ARG_PATH, "the archive to write", .required = true),
	ARG(struct zip_args, sources, ARG_ANY, "paths or patterns: a list, or text with commas",
	    .required = true),
	ARG_REFUSED("template"),
	ARG(struct zip_args, cwd, ARG_PATH, "where relative sources and the members' names start"),
	ARG_REFUSED("runas"),
	ARG_WITHOUT_EFFECT("zip64", "it is used where a size needs it"),
	{ 0 },
};

struct packer {
	struct task *task;
	struct archive *archive;
	const char *top; /* members are named from here, if they lie below it */
	struct stat own[2]; /* the archive that is being written, and the one that it replaces */
	struct value *names; /* a set */
	char *block;
};

static int
packer_failed(const struct packer *p)
{
	const char *cause = archive_error_string(p->archive);

	return err_set(p->task->err, "cannot write the archive: %s", cause != NULL ? cause : "");
}

static int
add_contents(const struct packer *p, const struct walk_entry *entry)
{
	int fd = openat(entry->dir, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	ssize_t got = fd;
	int rc = 0;

	while (rc == 0 && fd >= 0 && (got = read(fd, p->block, BLOCK_SIZE)) > 0)
		if (archive_write_data(p->archive, p->block, (size_t)got) < 0)
			rc = packer_failed(p);
	if (got < 0)
		rc = err_sys(p->task->err, "cannot read %s", entry->path);
	fd_close(&fd);
	return rc;
}

static int
add_header(const struct packer *p, const struct walk_entry *entry, const char *name)
{
	const char *link = NULL;

	if (S_ISLNK(entry->info.st_mode) &&
	    (link = fs_read_link(p->task->arena, entry->path, p->task->err)) == NULL)
		return -1;
	struct archive_entry *member = archive_entry_new();

	if (member == NULL)
		log_fatal("out of memory");
	archive_entry_copy_stat(member, &entry->info);
	archive_entry_copy_pathname(member, name);
	archive_entry_copy_symlink(member, link);
	int rc = archive_write_header(p->archive, member) < ARCHIVE_WARN ? packer_failed(p) : 0;

	archive_entry_free(member);
	return rc;
}

/* A link within a folder is packed as a link, so that it cannot bring in a file from elsewhere. */
static int
add_entry(const struct walk_entry *entry, void *context)
{
	struct packer *p = context;
	struct arena *ar = p->task->arena;
	mode_t mode = entry->info.st_mode;
	const char *name = path_normalize(ar, entry->path);

	if (paths_same_file(&entry->info, &p->own[0]) || paths_same_file(&entry->info, &p->own[1]))
		return 0;
	if (!S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode))
		return err_set(entry->err, "%s is a special file, which zip cannot hold", name);
	name += path_within(name, p->top) ? strlen(p->top) : 0;
	name += strspn(name, "/");
	struct value *member = value_printf(ar, "%s%s", name, S_ISDIR(mode) ? "/" : "");

	if (*name != '\0' && dict_find(p->names, member) == NULL) {
		set_add(p->names, member);
		if (add_header(p, entry, member->str.ptr) < 0 ||
		    (S_ISREG(mode) && add_contents(p, entry) < 0))
			return -1;
	}
	return walk_children(entry, add_entry, p);
}

static int
add_source(struct packer *p, const char *cwd, const char *source)
{
	struct task *t = p->task;

	if (cwd == NULL && *source != '/')
		return err_set(t->err, "the relative path %s needs cwd", source);
	const char *path = path_join(t->arena, p->top, source);
	const struct value *found = str_is_glob(source) ? paths_glob(t, path) : list_new(t->arena);

	if (found == NULL)
		return -1;
	if (found->len == 0)
		return paths_walk(t, path, true, add_entry, p);
	for (size_t i = 0; i < found->len; i++)
		if (paths_walk(t, found->items[i]->str.ptr, true, add_entry, p) < 0)
			return -1;
	return 0;
}

static int
pack(struct packer *p, const struct zip_args *a, int fd)
{
	struct task *t = p->task;
	const struct value *sources = list_split(t->arena, a->sources, ",");

	if (fstat(fd, &p->own[0]) < 0)
		return err_sys(t->err, "cannot examine the new archive");
	if (paths_inspect(t, a->zip_file, &p->own[1]) < 0)
		return -1;
	names_let_through(true);
	if (archive_write_set_format_zip(p->archive) != ARCHIVE_OK ||
	    archive_write_set_format_option(p->archive, "zip", "hdrcharset", "UTF-8") !=
		ARCHIVE_OK ||
	    archive_write_open_fd(p->archive, fd) != ARCHIVE_OK)
		return packer_failed(p);
	for (size_t i = 0; i < sources->len; i++)
		if (add_source(p, a->cwd, value_show_text(t->arena, sources->items[i])) < 0)
			return -1;
	return archive_write_close(p->archive) == ARCHIVE_OK ? 0 : packer_failed(p);
}

static struct value *
zip_function(struct task *t, const void *args)
{
	const struct zip_args *a = args;
	struct packer p = { .task = t,
		.top = path_normalize(t->arena, a->cwd != NULL ? a->cwd : "/"),
		.names = container_new(t->arena, VALUE_SET),
		.block = arena_alloc(t->arena, BLOCK_SIZE) };
	struct writer writer;

	if (writer_open(t, a->zip_file, &writer) < 0)
		return NULL;
	if ((p.archive = archive_write_new()) == NULL)
		log_fatal("out of memory");
	int rc = pack(&p, a, writer.fd);

	archive_write_free(p.archive);
	if (rc == 0)
		rc = writer_commit(&writer, PERMS_ANY);
	writer_abandon(&writer);
	return rc == 0 ? dict_keys(t->arena, p.names) : NULL;
}

const struct function_def archive_zip_functions[] = {
	DEFINE("archive.zip", "Pack files into a zip file, and list its members.", zip_spec,
	    struct zip_args, zip_function),
	{ .run = NULL },
};
