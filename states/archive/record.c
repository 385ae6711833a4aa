#include <string.h>

#include "base/digest.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "states/archive/record.h"
#include "states/lib/cache.h"
#include "states/lib/perms.h"
#include "states/lib/writer.h"
#include "thin/agent.h"
#include "thin/gate.h"

static const char *
salt_record(struct task *t, const char *url)
{
	const char *cache = cache_dir(t);
	const char *local = url_local_path(url);

	if (cache == NULL)
		return NULL;
	if (local != NULL)
		return str_printf(
		    t->arena, "%s/archive_hash/local%s", cache, path_normalize(t->arena, local));
	const char *kept = cache_path(t, url);

	return kept != NULL ?
	    str_printf(t->arena, "%s/archive_hash%s.hash", cache, kept + strlen(cache)) :
	    NULL;
}

static const char *
own_record(struct arena *ar, const char *salts, const char *destination)
{
	return str_printf(ar, "%s.%.16s", salts, digest_of(ar, DIGEST_SHA256, str_of(destination)));
}

const char *
record_read(struct task *t, const char *url, const char *destination)
{
	const char *salts = salt_record(t, url);
	struct str line;

	if (salts == NULL)
		return NULL;
	const char *own = own_record(t->arena, salts, destination);
	const char *text = fs_read_optional(t->arena, fs_exists(own) ? own : salts);

	for (struct str rest = str_of(text != NULL ? text : ""); str_next_line(&rest, &line);)
		if (str_skip(&line, "sha256:"))
			return str_dup(t->arena, line);
	return NULL;
}

int
record_write(struct task *t, const char *url, const char *destination, const char *digest)
{
	struct task own = gate_exempt(t);
	const char *salts = salt_record(t, url);

	if (salts == NULL || cache_make_dirs(&own, path_dirname(t->arena, salts)) < 0)
		return -1;
	return writer_replace(&own, own_record(t->arena, salts, destination),
	    str_of(str_printf(t->arena, "sha256:%s\n", digest)), PERMS_ANY);
}
