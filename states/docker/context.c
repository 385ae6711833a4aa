#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/pulse.h"
#include "base/regex.h"
#include "base/walk.h"
#include "states/docker/context.h"
#include "states/lib/paths.h"

#define IGNORE_FILE ".dockerignore"

/* The list starts with the file's last line, since the last one that matches decides. */
struct rule {
	struct regex *pattern;
	bool is_exception;
	const struct rule *earlier;
};

struct packer {
	struct task *task;
	struct archive *archive;
	const char *dockerfile;
	const struct rule *rules;
	bool has_exceptions;
};

/* A pattern also matches all that is below what it names. */
static struct str
pattern_as_regex(struct arena *ar, struct str pattern)
{
	struct buf regex = buf_new(ar);

	while (pattern.len > 0) {
		size_t end = str_find(pattern, STR("]"));

		if (str_skip(&pattern, "**/")) {
			buf_add_text(&regex, "(.*/)?");
		} else if (str_skip(&pattern, "**")) {
			buf_add_text(&regex, ".*");
		} else if (str_skip(&pattern, "*")) {
			buf_add_text(&regex, "[^/]*");
		} else if (str_skip(&pattern, "?")) {
			buf_add_text(&regex, "[^/]");
		} else if (str_starts(pattern, "[") && end != STR_NOT_FOUND) {
			buf_add(&regex, str_slice(pattern, 0, end + 1));
			pattern = str_from(pattern, end + 1);
		} else {
			str_skip(&pattern, "\\");
			buf_add(&regex, regex_escape(ar, str_slice(pattern, 0, 1)));
			pattern = str_from(pattern, 1);
		}
	}
	buf_add_text(&regex, "(/|\\Z)");
	return buf_str(&regex);
}

static int
read_rules(struct packer *p, const char *path)
{
	struct arena *ar = p->task->arena;
	struct str text = STR("");
	struct str line;

	if (!fs_is_missing(path) && fs_read_text(ar, path, &text, p->task->err) < 0)
		return -1;
	while (str_next_line(&text, &line)) {
		if (str_starts(line, "#") || (line = str_trim(line)).len == 0)
			continue;
		struct rule *rule = arena_alloc(ar, sizeof(*rule));

		rule->is_exception = str_skip(&line, "!");
		line = str_of(path_normalize(ar, str_dup(ar, str_trim(line))));
		str_skip(&line, "/");
		rule->pattern = regex_compile(ar, pattern_as_regex(ar, line),
		    REGEX_ANCHORED | REGEX_BYTES | REGEX_DOTALL, p->task->err);
		if (rule->pattern == NULL)
			return err_wrap(p->task->err, "%s", path);
		rule->earlier = p->rules;
		p->rules = rule;
		p->has_exceptions |= rule->is_exception;
	}
	return 0;
}

/* Returns 1, 0 or -1. */
static int
is_ignored(const struct packer *p, const char *name)
{
	/* The builder needs these two, and leaves them out of the image if they are named. */
	if (strcmp(name, p->dockerfile) == 0 || strcmp(name, IGNORE_FILE) == 0)
		return 0;
	for (const struct rule *rule = p->rules; rule != NULL; rule = rule->earlier) {
		int matches = regex_search(rule->pattern, str_of(name), 0, p->task->err);

		if (matches != 0)
			return matches < 0 ? -1 : !rule->is_exception;
	}
	return 0;
}

static int
packer_failed(const struct packer *p)
{
	const char *cause = archive_error_string(p->archive);

	return err_set(p->task->err, "cannot pack the folder: %s", cause != NULL ? cause : "");
}

static int
add_member(struct packer *p, const struct walk_entry *entry)
{
	const char *link = NULL;
	struct stat info = entry->info;

	if (S_ISLNK(info.st_mode) &&
	    (link = fs_read_link(p->task->arena, entry->path, entry->err)) == NULL)
		return -1;
	struct archive_entry *member = archive_entry_new();

	if (member == NULL)
		log_fatal("out of memory");
	info.st_uid = 0;
	info.st_gid = 0;
	archive_entry_copy_stat(member, &info);
	archive_entry_copy_pathname(member, entry->relative);
	archive_entry_copy_symlink(member, link);
	int rc = archive_write_header(p->archive, member) < ARCHIVE_WARN ? packer_failed(p) : 0;

	archive_entry_free(member);
	if (rc < 0 || !S_ISREG(info.st_mode))
		return rc;
	/* Through the walk's own descriptor, a link that is swapped in leads nowhere. */
	int fd = openat(entry->dir, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char block[16 * KIB];
	ssize_t got = fd;

	while (rc == 0 && fd >= 0 && (got = read(fd, block, sizeof(block))) > 0)
		rc = archive_write_data(p->archive, block, (size_t)got) < 0 ? packer_failed(p) :
									      pulse(entry->err);
	if (got < 0)
		rc = err_sys(entry->err, "cannot read %s", entry->path);
	fd_close(&fd);
	return rc;
}

static int
add_entry(const struct walk_entry *entry, void *context)
{
	struct packer *p = context;

	if (entry->depth > 0) {
		int ignored = S_ISSOCK(entry->info.st_mode) ? 1 : is_ignored(p, entry->relative);

		if (ignored < 0 || (!ignored && add_member(p, entry) < 0))
			return -1;
		if (ignored && !p->has_exceptions && !path_within(p->dockerfile, entry->relative))
			return 0;
	}
	return walk_children(entry, add_entry, p);
}

int
docker_pack_context(struct task *t, const char *dir, const char *dockerfile, const char *archive)
{
	struct packer p = { t, archive_write_new(), dockerfile, NULL, false };
	int rc = -1;

	if (p.archive == NULL)
		log_fatal("out of memory");
	int fd = open(archive, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		err_format_sys(t->err, "cannot create %s", archive);
	else if (archive_write_set_format_gnutar(p.archive) != ARCHIVE_OK ||
	    archive_write_open_fd(p.archive, fd) != ARCHIVE_OK)
		packer_failed(&p);
	else if (read_rules(&p, path_join(t->arena, dir, IGNORE_FILE)) == 0 &&
	    paths_walk(t, dir, true, add_entry, &p) == 0)
		rc = archive_write_close(p.archive) == ARCHIVE_OK ? 0 : packer_failed(&p);
	archive_write_free(p.archive);
	fd_close(&fd);
	return rc;
}
