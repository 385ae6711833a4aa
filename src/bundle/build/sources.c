#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/str.h"
#include "bundle/build/plan.h"
#include "bundle/build/repositories.h"
#include "bundle/build/sources.h"
#include "bundle/format/tree.h"
#include "bundle/offline/downloads.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "base/curl.h"
#include "wire/packed_git.h"

/* The URLs that were named with --url, a line each. */
#define EXTRA_LIST "extra-urls"

/* The text of a hash, or of the file that holds it. Sets `*text` to NULL if only the host can tell.
 */
static int
read_hash(const struct bundle_plan *plan, const struct value *download, const char *url_text,
    const char **text, struct err *e)
{
	struct arena *ar = plan->arena;
	struct value *hash = dict_get(dict_get(download, "hashes"), url_text);
	struct roots roots = roots_of_files(ar, plan->opts);
	const char *file = NULL;
	struct salt_url url;
	struct str contents;

	*text = NULL;
	if (hash == NULL || str_starts(hash->str, "/") || str_starts(hash->str, "file://"))
		return 0;
	if (str_find(hash->str, STR("://")) == STR_NOT_FOUND) {
		*text = hash->str.ptr;
		return 0;
	}
	if (!str_starts(hash->str, "salt://"))
		file = downloads_find(ar, dict_text(plan->options, "sources"), list_of(ar, hash));
	else if (salt_url_parse(ar, hash->str.ptr, dict_text(download, "env"), &url, e) == 0)
		file = roots_find(ar, &roots, url.env, url.path);
	if (file == NULL)
		return err_set(
		    e, "its source_hash %s is missing", downloads_shown(ar, list_of(ar, hash)));
	if (roots_read(ar, file, &contents, e) < 0)
		return -1;
	*text = contents.ptr;
	return 0;
}

/* From a list of hashes for several files, the lines that name this file. */
static const char *
lines_for(struct arena *ar, const char *text, const struct value *download, const char *url)
{
	const char *name = dict_text(download, "hash_name") != NULL ?
	    dict_text(download, "hash_name") :
	    path_basename(str_dup(ar, (struct str){ url, strcspn(url, "?#") }));
	struct buf lines = buf_new(ar);
	struct str line;

	for (struct str rest = str_of(text); str_next_line(&rest, &line);) {
		line = str_trim(line);
		if (str_ends(line, name) && line.len > strlen(name) &&
		    strchr(" */", line.ptr[line.len - strlen(name) - 1]) != NULL)
			buf_printf(&lines, "%.*s\n", STR_ARG(line));
	}
	return lines.len > 0 ? buf_text(&lines) : text;
}

/* The URL that a file in the folder was fetched from. */
static const char *
url_of(struct arena *ar, const struct value *download, const char *path)
{
	const struct value *urls = dict_get(download, "urls");
	size_t i = 0;

	while (i + 1 < urls->len &&
	    strcmp(downloads_file_name(ar, urls->items[i]->str.ptr), path_basename(path)) != 0)
		i++;
	return urls->items[i]->str.ptr;
}

static int
check_hash(const struct bundle_plan *plan, const struct value *download, const char *url,
    const char *path, struct err *e)
{
	static const enum digest_kind kinds[] = { DIGEST_SHA256, DIGEST_SHA512, DIGEST_SHA1,
		DIGEST_MD5, DIGEST_SHA384, DIGEST_SHA224 };
	struct arena *ar = plan->arena;
	const char *text;

	if (read_hash(plan, download, url, &text, e) < 0)
		return -1;
	if (text == NULL)
		return 0;
	text = str_ascii_lower(ar, str_of(lines_for(ar, text, download, url)));
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		const char *digest = digest_of_file(ar, kinds[i], path, e);

		if (digest == NULL)
			return -1;
		if (strstr(text, digest) != NULL)
			return 0;
	}
	return err_set(e, "it does not match its source_hash");
}

/* The plan's downloads, and those that --url has named, now or earlier. `extra` gains the latter.
 */
static struct value *
all_downloads(const struct bundle_plan *plan, struct value *extra, struct err *e)
{
	struct arena *ar = plan->arena;
	const char *dir = dict_text(plan->options, "sources");
	const char *list = dir != NULL ? path_join(ar, dir, EXTRA_LIST) : NULL;
	struct str listed = STR("");

	if (list != NULL && roots_may_be(list, ROOTS_FILE) && roots_read(ar, list, &listed, e) < 0)
		return NULL;
	struct value *urls = list_split(ar, value_str(ar, str_trim(listed)), "\n");
	struct value *downloads = container_clone(ar, plan->downloads);

	list_extend(urls, list_of(ar, dict_get(plan->options, "url")));
	for (size_t i = 0; i < urls->len; i++) {
		struct value *download = dict_new(ar);
		struct value *name = urls->items[i];
		struct str git = name->str;

		set_add(extra, name);
		dict_set(download, "given", name);
		if (str_skip(&git, PACKED_GIT_PREFIX)) {
			dict_set_text(download, "git", git.ptr);
			name = value_text(ar, downloads_of_repository(ar, git.ptr));
		}
		dict_set(download, "urls", list_of(ar, name));
		dict_set_text(download, "where", "--url");
		list_add(downloads, download);
	}
	return downloads;
}

static void
complain(const struct bundle_plan *plan, enum log_level level, const struct value *download,
    const char *reason)
{
	log_say(level, "%s: %s: %s", dict_text(download, "where"),
	    downloads_shown(plan->arena, dict_get(download, "urls")), reason);
}

/*
 * An incomplete download is always called .partial, so the next fetch replaces it and never takes
 * it for a whole file.
 */
static int
fetch_url(const struct bundle_plan *plan, const struct value *download, const char *url,
    struct buf *out, struct err *e)
{
	struct arena *ar = plan->arena;
	const char *dir = dict_text(plan->options, "sources");
	const char *partial = path_join(ar, dir, ".partial");
	const char *path = path_join(ar, dir, downloads_file_name(ar, url));
	int fd = open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);
	int rc = fd < 0 ? err_sys(e, "cannot create %s", partial) :
			  curl_get(ar, url, true, sink_to_fd(&fd), e);

	fd_close(&fd);
	if (rc == 0 && (rc = check_hash(plan, download, url, partial, e)) == 0 &&
	    rename(partial, path) < 0)
		rc = err_sys(e, "cannot write %s", path);
	unlink(partial);
	if (rc == 0)
		buf_printf(out, "%s\n", path);
	return rc;
}

static int
fetch_download(
    const struct bundle_plan *plan, const struct value *download, struct buf *out, struct err *e)
{
	struct arena *ar = plan->arena;
	const struct value *urls = dict_get(download, "urls");
	const char *present = downloads_find(ar, dict_text(plan->options, "sources"), urls);

	if (dict_text(download, "git") != NULL)
		return repositories_fetch(plan, dict_text(download, "git"), out, e);
	int rc = present != NULL ?
	    check_hash(plan, download, url_of(ar, download, present), present, e) :
	    -1;

	for (size_t i = 0; rc < 0 && i < urls->len; i++)
		rc = fetch_url(plan, download, urls->items[i]->str.ptr, out, e);
	return rc;
}

int
bundle_fetch(const struct bundle_plan *plan, struct buf *out, struct err *e)
{
	struct arena *ar = plan->arena;
	const char *dir = dict_text(plan->options, "sources");
	struct value *extra = container_new(ar, VALUE_SET);
	const struct value *downloads = all_downloads(plan, extra, e);
	size_t failures = 0;

	if (downloads == NULL || fs_make_dirs(dir, 0755, e) < 0)
		return -1;
	for (size_t i = 0; i < downloads->len; i++) {
		const struct value *download = downloads->items[i];

		if (fetch_download(plan, download, out, e) < 0) {
			complain(plan, LOG_LEVEL_ERROR, download, e->text);
			if (dict_text(download, "given") != NULL)
				dict_take(extra, dict_text(download, "given"));
			failures++;
		}
	}
	if (extra->len > 0 &&
	    fs_replace(path_join(ar, dir, EXTRA_LIST),
		str_of(str_printf(ar, "%s\n", value_join(ar, extra, "\n").ptr)), 0600, e) < 0)
		return -1;
	if (repositories_fetch_all(plan, out, e) < 0)
		return -1;
	return failures == 0 ? 0 :
			       err_set(e, "%zu of %zu downloads failed", failures, downloads->len);
}

int
bundle_add_sources(const struct bundle_plan *plan, struct value *members, struct err *e)
{
	struct arena *ar = plan->arena;
	const char *dir = dict_text(plan->options, "sources");
	const struct value *downloads = all_downloads(plan, container_new(ar, VALUE_SET), e);
	size_t failures = 0;

	if (downloads == NULL)
		return -1;
	repositories_add(plan, members);
	for (size_t i = 0; i < downloads->len; i++) {
		const struct value *download = downloads->items[i];
		const char *path =
		    dir != NULL ? downloads_find(ar, dir, dict_get(download, "urls")) : NULL;

		if (dir == NULL) {
			complain(plan, LOG_LEVEL_WARNING, download,
			    "without --sources it is not packed, and the bundle will refuse to "
			    "run");
		} else if (path == NULL ||
		    check_hash(plan, download, url_of(ar, download, path), path, e) < 0) {
			complain(plan, LOG_LEVEL_ERROR, download,
			    path == NULL ? "it has not been fetched" : e->text);
			failures++;
		} else {
			dict_set_text(
			    members, path_join(ar, TREE_SOURCES, path_basename(path)), path);
		}
	}
	return failures == 0 ?
	    0 :
	    err_set(e, "%s lacks %zu of the files; \"thin-bundle fetch\" gets them", dir, failures);
}
