#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/session/thin.h"

#define SETTLED_SECONDS 2

#if MEMORY_IS_SANITIZED
/* This agent is five times as large, and never travels far. */
#define ZSTD_LEVEL "1"
#else
/* zstd takes about a second at this level, once for each agent, and keeps the thin under 1.4 MB. */
#define ZSTD_LEVEL "17"
#endif

static const struct format {
	const char *name;
	const char *suffix;
	int (*add_filter)(struct archive *); /* by number, libarchive would link them all */
	const char *options;
} formats[] = {
	{ "zstd", ".tar.zst", archive_write_add_filter_zstd, "zstd:compression-level=" ZSTD_LEVEL },
	{ "gzip", ".tar.gz", archive_write_add_filter_gzip,
	    "gzip:!timestamp,gzip:compression-level=6" },
	{ "tar", ".tar", archive_write_add_filter_none, "" },
};

/* Each architecture, and the names that uname has for the machines that run it. */
static const struct {
	const char *name;
	const char *machines;
} architectures[] = {
	{ "x86_64", "x86_64 amd64" },
	{ "aarch64", "aarch64 arm64" },
	{ "armhf", "armhf armv7l armv8l" },
};

const char *
thin_arch_of(const char *machine)
{
	for (size_t i = 0; i < COUNT_OF(architectures); i++)
		if (str_among(machine, architectures[i].machines))
			return architectures[i].name;
	return machine;
}

const char *
thin_machines(const char *arch)
{
	for (size_t i = 0; i < COUNT_OF(architectures); i++)
		if (strcmp(arch, architectures[i].name) == 0)
			return architectures[i].machines;
	return arch;
}

const char *
thin_own_arch(struct arena *ar)
{
	struct utsname system;

	uname(&system);
	return thin_arch_of(str_dup(ar, str_of(system.machine)));
}

/* Beside the program in a build tree, or where "make install" puts it, wherever that moved. */
const char *
thin_find_program(struct arena *ar, const char *name, const char *arch, struct err *e)
{
	const char *self = fs_read_link(ar, "/proc/self/exe", e);
	const char *dir = self != NULL ? path_dirname(ar, self) : PKGLIBEXECDIR;
	const char *const directories[] = { dir, path_join(ar, dir, "../libexec/thinctl"),
		PKGLIBEXECDIR };
	const char *suffix =
	    strcmp(arch, thin_own_arch(ar)) == 0 ? "" : str_printf(ar, "-%s", arch);

	/* Agents from different directories may be of different builds, so they are not mixed. */
	for (size_t i = 0; i < COUNT_OF(directories); i++) {
		const char *own = path_join(ar, directories[i], name);
		const char *path = str_printf(ar, "%s%s", own, suffix);

		if (fs_is_file(own))
			return fs_is_file(path) ?
			    path :
			    err_null(e,
				"this thinctl has no %s for %s; contrib/cross-thins builds x86_64, "
				"aarch64 and armhf",
				name, arch);
	}
	return err_null(e, "%s is neither beside thinctl nor in %s", name, PKGLIBEXECDIR);
}

/* Whoever can write to the cache could choose what runs on the hosts. */
static bool
is_private(const struct stat *dir)
{
	return dir->st_uid == geteuid() && (dir->st_mode & 022) == 0;
}

/* Where the agent's digest is cached, or NULL. Hashing the agent would delay every run. */
static const char *
digest_link(struct arena *ar, const struct thin *thin)
{
	struct stat dir;
	struct stat file;

	/* Within one tick of the clock, a file can change and keep its time. */
	if (thin->cache_dir == NULL || stat(thin->cache_dir, &dir) < 0 || !is_private(&dir) ||
	    stat(thin->path, &file) < 0 || file.st_ctime + SETTLED_SECONDS > time(NULL))
		return NULL;
	return str_printf(ar, "%s/agent-%ju-%ju-%jd-%jd.%ld", thin->cache_dir,
	    (uintmax_t)file.st_dev, (uintmax_t)file.st_ino, (intmax_t)file.st_size,
	    (intmax_t)file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

static int
add_thin(struct arena *ar, struct thins *thins, struct thin thin, struct err *e)
{
	const char *link = digest_link(ar, &thin);
	struct stat file;

	if (stat(thin.path, &file) < 0)
		return err_sys(e, "cannot read %s", thin.path);
	thin.agent_size = file.st_size;
	thin.agent_digest = link != NULL ? fs_read_link(ar, link, e) : NULL;
	if (thin.agent_digest == NULL ||
	    strlen(thin.agent_digest) != (size_t)2 * SHA256_DIGEST_LENGTH ||
	    !str_only(str_of(thin.agent_digest), ASCII_HEX_LOWER)) {
		if ((thin.agent_digest = digest_of_file(ar, DIGEST_SHA256, thin.path, e)) == NULL)
			return -1;
		if (link != NULL && symlink(thin.agent_digest, link) < 0)
			log_debug("cannot write %s", link);
	}
	thins->items[thins->len++] = thin;
	return 0;
}

int
thins_open(struct arena *ar, const char *cache_dir, struct thins *thins, struct err *e)
{
	struct thin own = { .arch = thin_own_arch(ar) };

	own.path = thin_find_program(ar, "thinctl-agent", own.arch, e);
	if (cache_dir != NULL)
		own.cache_dir = str_printf(ar, "%s/thin-v%d", cache_dir, THIN_FORMAT_VERSION);
	*thins = (struct thins){ arena_array(ar, COUNT_OF(architectures) + 1, sizeof(own)), 0 };
	if (own.path == NULL || add_thin(ar, thins, own, e) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(architectures); i++) {
		struct thin other = { .arch = architectures[i].name,
			.path = str_printf(ar, "%s-%s", own.path, architectures[i].name),
			.cache_dir = own.cache_dir };

		if (strcmp(other.arch, own.arch) != 0 && fs_is_file(other.path) &&
		    add_thin(ar, thins, other, e) < 0)
			return -1;
	}
	return 0;
}

const struct thin *
thins_choose(const struct thins *thins, const char *system, struct err *e)
{
	struct str machine = str_of(system);
	bool is_linux = str_skip(&machine, "Linux ");

	for (size_t i = 0; is_linux && i < thins->len; i++)
		if (strcmp(thins->items[i].arch, thin_arch_of(machine.ptr)) == 0)
			return &thins->items[i];
	err_format(e, "the host is %.100s, and this thinctl has thins only for Linux on ", system);
	for (size_t i = 0; i < thins->len; i++)
		err_append(e, "%s%s", i > 0 ? ", " : "", thins->items[i].arch);
	return NULL;
}

const char *
thins_digests(struct arena *ar, const struct thins *thins)
{
	struct buf digests = buf_new(ar);

	for (size_t i = 0; i < thins->len; i++) {
		buf_separate(&digests, " ");
		buf_add_text(&digests, thins->items[i].agent_digest);
	}
	return buf_text(&digests);
}

static la_ssize_t
collect(UNUSED struct archive *archive, void *out, const void *bytes, size_t size)
{
	buf_add(out, (struct str){ bytes, size });
	return (la_ssize_t)size;
}

/* Without owner or time, so that the same agent always gives the same bytes. */
static bool
add_member(struct archive *archive, const char *name, mode_t mode, struct str contents)
{
	struct archive_entry *entry = archive_entry_new();

	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, mode);
	archive_entry_set_size(entry, (la_int64_t)contents.len);
	bool added = archive_write_header(archive, entry) == ARCHIVE_OK &&
	    archive_write_data(archive, contents.ptr, contents.len) == (la_ssize_t)contents.len;
	archive_entry_free(entry);
	return added;
}

static int
build(struct arena *ar, const struct thin *thin, const struct format *format,
    struct thin_tarball *tarball, struct err *e)
{
	const char *manifest =
	    str_printf(ar, "format: %d\nthinctl: %s\nsystem: Linux %s\nagent: %s\n",
		THIN_FORMAT_VERSION, PACKAGE_VERSION, thin->arch, thin->agent_digest);
	struct str agent;

	if (fs_read(ar, thin->path, &agent, e) < 0)
		return -1;
	if (strcmp(digest_of(ar, DIGEST_SHA256, agent), thin->agent_digest) != 0)
		return err_set(e, "%s has changed since thinctl started", thin->path);
	struct archive *archive = archive_write_new();
	struct buf out = buf_new(ar);

	bool built = archive_write_set_format_ustar(archive) == ARCHIVE_OK &&
	    format->add_filter(archive) == ARCHIVE_OK &&
	    archive_write_set_options(archive, format->options) == ARCHIVE_OK &&
	    archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
	    archive_write_open(archive, &out, NULL, collect, NULL) == ARCHIVE_OK &&
	    add_member(archive, "thin", S_IFDIR | 0700, STR("")) &&
	    add_member(archive, "thin/manifest", S_IFREG | 0600, str_of(manifest)) &&
	    add_member(archive, "thin/agent", S_IFREG | 0700, agent) &&
	    archive_write_close(archive) == ARCHIVE_OK;

	if (!built)
		err_format(e, "cannot build the thin: %s", archive_error_string(archive));
	archive_write_free(archive);
	tarball->bytes = buf_str(&out);
	tarball->digest = digest_of(ar, DIGEST_SHA256, tarball->bytes);
	return built ? 0 : -1;
}

/*
 * The tarball is named by its own digest. A link that is named by the agent's digest leads to it.
 */
static const char *
link_path(struct arena *ar, const struct thin *thin, const struct format *format)
{
	return str_printf(ar, "%s/for-%s%s", thin->cache_dir, thin->agent_digest, format->suffix);
}

static bool
load(struct arena *ar, const struct thin *thin, const struct format *format,
    struct thin_tarball *tarball)
{
	struct err ignored;
	const char *name = fs_read_link(ar, link_path(ar, thin, format), &ignored);

	if (name == NULL ||
	    fs_read(ar, path_join(ar, thin->cache_dir, name), &tarball->bytes, &ignored) < 0)
		return false;
	tarball->digest = digest_of(ar, DIGEST_SHA256, tarball->bytes);
	return strcmp(name, str_printf(ar, "%s%s", tarball->digest, format->suffix)) == 0;
}

static void
store(struct arena *ar, const struct thin *thin, const struct format *format,
    const struct thin_tarball *tarball)
{
	const char *name = str_printf(ar, "%s%s", tarball->digest, format->suffix);
	const char *link = link_path(ar, thin, format);
	struct err e;

	unlink(link);
	if (fs_replace(path_join(ar, thin->cache_dir, name), tarball->bytes, 0644, &e) < 0 ||
	    (symlink(name, link) < 0 && err_sys(&e, "cannot write %s", link) < 0))
		log_warning("the thin is not cached: %s", e.text);
}

/* Returns -1 for no cache. */
static int
lock_cache(const struct thin *thin)
{
	struct stat info;
	struct err e;
	int fd = -1;

	if (thin->cache_dir == NULL)
		return -1;
	if (fs_make_dirs(thin->cache_dir, 0755, &e) == 0) {
		fd = open(thin->cache_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (fd >= 0 && fstat(fd, &info) == 0 && is_private(&info) &&
		    flock(fd, LOCK_EX) == 0)
			return fd;
		err_format(&e, "%s is another user's, or others can write to it", thin->cache_dir);
	}
	log_warning("the thin is not cached: %s", e.text);
	fd_close(&fd);
	return -1;
}

static int
obtain(struct arena *ar, const struct thin *thin, const struct format *format, bool cached,
    struct thin_tarball *tarball, struct err *e)
{
	tarball->format = format->name;
	if (cached && load(ar, thin, format, tarball))
		return 0;
	if (build(ar, thin, format, tarball, e) < 0)
		return -1;
	if (cached)
		store(ar, thin, format, tarball);
	return 0;
}

int
thin_tarball(struct arena *ar, const struct thin *thin, const char *offered,
    struct thin_tarball *tarball, struct err *e)
{
	const struct value *names = list_split(ar, value_text(ar, offered), ",");
	size_t i = 0;

	while (i + 1 < COUNT_OF(formats) && !list_has_text(names, formats[i].name))
		i++;
	int lock = lock_cache(thin);
	int rc = obtain(ar, thin, &formats[i], lock >= 0, tarball, e);
	fd_close(&lock);
	return rc;
}

int
thins_rebuild(struct arena *ar, const struct thins *thins, struct err *e)
{
	const struct thin *thin = &thins->items[0];
	int lock = lock_cache(thin);
	char **names = lock >= 0 ? fs_list(ar, thin->cache_dir, e) : NULL;
	struct thin_tarball tarball;
	int rc = 0;

	for (; rc == 0 && names != NULL && *names != NULL; names++)
		rc = fs_remove(path_join(ar, thin->cache_dir, *names), e);
	if (rc == 0)
		rc = obtain(ar, thin, &formats[0], lock >= 0, &tarball, e);
	fd_close(&lock);
	return rc;
}
