#include <sys/stat.h>

#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/source.h"
#include "thin/content.h"
#include "thin/master.h"
#include "thin/state.h"

struct source
source_of_text(struct arena *ar, struct str text)
{
	return (struct source){ .kind = SOURCE_MEMORY,
		.digest = digest_of(ar, DIGEST_SHA256, text),
		.size = (int64_t)text.len,
		.mode = ARG_NO_MODE,
		.bytes = text };
}

static void
take_remote(struct source *source, const struct master_file *remote)
{
	source->kind = SOURCE_MASTER;
	source->remote = *remote;
	source->digest = remote->digest;
	source->size = remote->size;
}

/* Returns 1, 0 if there is no file there, or -1. */
static int
try_source(struct state *st, const char *url, struct source *source)
{
	struct str path = str_of(url);
	struct master_file remote;
	struct stat info;

	*source = (struct source){ .kind = SOURCE_LOCAL, .url = url };
	if (str_starts(path, "salt://")) {
		int found = master_describe(st->task, url, &remote);

		if (found <= 0 || remote.is_dir)
			return MIN_OF(found, 0);
		take_remote(source, &remote);
		source->mode = remote.mode;
		return 1;
	}
	str_skip(&path, "file://");
	if (!str_starts(path, "/"))
		return err_set(
		    st->err, "the source '%s' is neither a salt:// URL nor an absolute path", url);
	if (stat(path.ptr, &info) < 0 || !S_ISREG(info.st_mode))
		return 0;
	source->path = path.ptr;
	source->size = info.st_size;
	source->mode = (int)(info.st_mode & 07777);
	source->digest = digest_of_file(st->arena, DIGEST_SHA256, path.ptr, st->err);
	return source->digest != NULL ? 1 : -1;
}

int
source_find(struct state *st, struct value *sources, struct source *source)
{
	const struct value *urls = list_of(st->arena, sources);

	for (size_t i = 0; i < urls->len; i++) {
		int found = try_source(st, value_show_text(st->arena, urls->items[i]), source);

		if (found != 0)
			return found < 0 ? -1 : 0;
	}
	return err_set(st->err, "no source exists in the environment '%s': %s", st->task->saltenv,
	    value_join(st->arena, urls, ", ").ptr);
}

int
source_render(struct state *st, struct source *source, const char *engine, struct value *variables)
{
	struct master_file rendered;
	struct str text;

	if (content_check_engine(st, engine) < 0)
		return -1;
	if (source->kind == SOURCE_MASTER) {
		if (content_render_url(st, source->url, variables, &rendered) < 0)
			return -1;
	} else {
		variables =
		    variables != NULL ? container_clone(st->arena, variables) : dict_new(st->arena);
		if (source->url != NULL)
			dict_set_text(variables, "source", source->url);
		if (source_read(st, source, &text) < 0 ||
		    content_render_text(st, text, variables, &rendered) < 0)
			return -1;
	}
	take_remote(source, &rendered);
	return 0;
}

int
source_stream(struct state *st, const struct source *source, struct sink sink)
{
	if (source->kind == SOURCE_MASTER)
		return content_fetch(st, &source->remote, sink);
	if (source->kind == SOURCE_LOCAL)
		return fs_stream(source->path, sink, st->err);
	return sink.write(sink.context, source->bytes, st->err);
}

int
source_read(struct state *st, const struct source *source, struct str *contents)
{
	struct buf all = buf_new(st->arena);
	int rc = source_stream(st, source, sink_to_buf(&all));

	*contents = buf_str(&all);
	return rc;
}
