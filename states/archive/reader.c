#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/archive/names.h"
#include "states/archive/reader.h"
#include "states/archive/recipe.h"
#include "thin/agent.h"

#define BLOCK_SIZE (64 * KIB)

static int
reader_failed(const struct reader *r)
{
	const char *cause = archive_error_string(r->archive);

	err_format(r->task->err, "cannot read %s as a %s archive: %s", r->label,
	    r->recipe->format == RECIPE_TAR ? "tar" : "zip",
	    cause != NULL ? cause : "it is damaged");
	/* One wrong password in 256 passes zip's own check, and only yields damaged data. */
	if (r->recipe->password != NULL && strstr(r->task->err->text, "passphrase") == NULL)
		err_append(r->task->err, "; the passphrase may be wrong");
	return -1;
}

/* Only what is named here is linked into the agent. */
static int
start_reading(struct reader *r)
{
	if (r->archive == NULL)
		log_fatal("out of memory");
	names_let_through(r->recipe->format == RECIPE_ZIP);
	if (r->recipe->format == RECIPE_ZIP) {
		archive_read_support_format_zip_seekable(r->archive);
	} else {
		archive_read_support_format_tar(r->archive);
		archive_read_support_filter_gzip(r->archive);
		archive_read_support_filter_bzip2(r->archive);
		archive_read_support_filter_xz(r->archive);
		archive_read_support_filter_lzma(r->archive);
		archive_read_support_filter_zstd(r->archive);
	}
	if (r->recipe->password != NULL)
		archive_read_add_passphrase(r->archive, r->recipe->password);
	return archive_read_open_fd(r->archive, r->fd, BLOCK_SIZE) == ARCHIVE_OK ? 0 :
										   reader_failed(r);
}

/* Returns 1, 0 at the end, or -1. */
static int
next_member(struct reader *r)
{
	int status = archive_read_next_header(r->archive, &r->entry);

	if (status == ARCHIVE_EOF)
		return 0;
	/* A warning is about a name that was not converted, or a header that was not needed. */
	if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) ||
	    archive_entry_pathname(r->entry) == NULL)
		return reader_failed(r);
	struct str name = str_of(archive_entry_pathname(r->entry));

	r->type =
	    archive_entry_hardlink(r->entry) != NULL ? S_IFREG : archive_entry_filetype(r->entry);
	r->name = str_printf(
	    r->task->arena, "%s%s", name.ptr, S_ISDIR(r->type) && !str_ends(name, "/") ? "/" : "");
	r->stripped = recipe_strip(r->recipe, r->name);
	return 1;
}

int
reader_each(struct task *t, const char *path, const char *label, const struct recipe *recipe,
    int (*visit)(struct reader *, void *context), void *context)
{
	struct reader r = {
		.task = t, .recipe = recipe, .label = label, .fd = open(path, O_RDONLY | O_CLOEXEC)
	};

	if (r.fd < 0)
		return err_sys(t->err, "cannot open %s", path);
	r.archive = archive_read_new();
	int rc = start_reading(&r);

	while (rc >= 0 && (rc = next_member(&r)) > 0)
		if (r.stripped[0] != '\0' && recipe_selects(recipe, r.name))
			rc = visit(&r, context);
	archive_read_free(r.archive);
	close(r.fd);
	return rc;
}

int
reader_copy(struct reader *r, int fd)
{
	for (;;) {
		const void *block = NULL;
		size_t size = 0;
		la_int64_t offset = 0;
		int status = archive_read_data_block(r->archive, &block, &size, &offset);

		if (status == ARCHIVE_EOF)
			break;
		if (status != ARCHIVE_OK)
			return reader_failed(r);
		if (fd >= 0 && size > 0 &&
		    (lseek(fd, offset, SEEK_SET) < 0 ||
			fd_write(fd, (struct str){ block, size }) < 0))
			return err_sys(r->task->err, "cannot write %s", r->stripped);
	}
	if (fd >= 0 && archive_entry_size(r->entry) > lseek(fd, 0, SEEK_CUR) &&
	    ftruncate(fd, archive_entry_size(r->entry)) < 0)
		return err_sys(r->task->err, "cannot write %s", r->stripped);
	return 0;
}

const char *
reader_safe_path(struct task *t, const char *name)
{
	struct str rest = str_of(name);
	struct str component;

	while (str_next_field(&rest, "/", &component))
		if (str_is(component, ".."))
			return err_null(t->err,
			    "the archive has the name %s, which could lead out of the destination",
			    name);
	return path_normalize(t->arena, name + strspn(name, "/"));
}

static int
list_member(struct reader *r, void *context)
{
	struct listing *listing = context;
	struct arena *ar = r->task->arena;
	struct str parent = str_of(r->stripped);

	listing->encrypted |= archive_entry_is_encrypted(r->entry) != 0;
	set_add(S_ISDIR(r->type) ? listing->dirs :
		S_ISLNK(r->type) ? listing->links :
				   listing->files,
	    value_text(ar, r->stripped));
	list_add_text(listing->members, r->stripped);
	if (archive_entry_hardlink(r->entry) != NULL)
		list_add_text(
		    listing->linked, recipe_strip(r->recipe, archive_entry_hardlink(r->entry)));
	/* Many zip files have no members for their directories. */
	parent.len -= strlen(path_basename(r->stripped));
	if (r->recipe->format == RECIPE_ZIP && S_ISREG(r->type) && parent.len > 0)
		set_add(listing->dirs, value_str(ar, parent));
	return 0;
}

int
reader_list(struct task *t, const char *path, const char *label, const struct recipe *recipe,
    struct listing *listing)
{
	*listing = (struct listing){ container_new(t->arena, VALUE_SET),
		container_new(t->arena, VALUE_SET), container_new(t->arena, VALUE_SET),
		list_new(t->arena), list_new(t->arena), false };
	if (reader_each(t, path, label, recipe, list_member, listing) < 0)
		return -1;
	listing->dirs = value_sorted_keys(t->arena, listing->dirs);
	listing->files = value_sorted_keys(t->arena, listing->files);
	listing->links = value_sorted_keys(t->arena, listing->links);
	return 0;
}

static struct value *
top_level(struct arena *ar, const struct value *names)
{
	struct value *top = list_new(ar);

	for (size_t i = 0; i < names->len; i++)
		if (strcspn(names->items[i]->str.ptr, "/") + 1 >= names->items[i]->str.len)
			list_add(top, names->items[i]);
	return top;
}

struct value *
listing_describe(struct arena *ar, const struct listing *listing)
{
	const struct value *dirs = listing->dirs;
	struct value *top_dirs = top_level(ar, dirs);
	struct value *all = dict_new(ar);

	/* A directory that holds all others counts even if it is no member itself. */
	if (top_dirs->len == 0 && dirs->len > 0) {
		struct str first = dirs->items[0]->str;
		struct value *top = value_str(ar, str_slice(first, 0, strcspn(first.ptr, "/") + 1));

		if (str_starts(dirs->items[dirs->len - 1]->str, top->str.ptr))
			list_add(top_dirs, top);
	}
	dict_set(all, "dirs", listing->dirs);
	dict_set(all, "files", listing->files);
	dict_set(all, "links", listing->links);
	dict_set(all, "top_level_dirs", top_dirs);
	dict_set(all, "top_level_files", top_level(ar, listing->files));
	dict_set(all, "top_level_links", top_level(ar, listing->links));
	return all;
}
