#include <unistd.h>

#include "base/str.h"
#include "base/words.h"
#include "data/value.h"
#include "states/lib/source.h"
#include "states/pkg/managers/fetch.h"
#include "states/pkg/managers/manager.h"
#include "thin/agent.h"
#include "thin/scratch_dir.h"
#include "thin/tool.h"

static struct task
task_in_environment(const struct pkg *p)
{
	struct task t = *p->task;

	if (p->options->saltenv != NULL)
		t.saltenv = p->options->saltenv;
	return t;
}

const char *
pkg_fetch_file(struct pkg *p, const char *url, const char *suffix)
{
	struct task t = task_in_environment(p);
	struct source_args args = SOURCE_UNHASHED;
	struct source source;

	args.verify_ssl = p->options->verify_ssl;
	if (source_locate(&t, value_text(p->arena, url), args, NULL, &source) < 0)
		return NULL;
	const char *path = source_path(&t, &source);
	if (path == NULL || str_ends(str_of(path), suffix))
		return path;

	const char *dir = scratch_dir_new(&t);
	if (dir == NULL)
		return NULL;
	const char *copy = str_printf(p->arena, "%s/package%s", dir, suffix);
	return tool_check(
		   &t, (struct tool){ .argv = WORDS("cp", "--", path, copy), .inspects = true }) !=
		NULL ?
	    copy :
	    NULL;
}

int
pkg_fetch(struct pkg *p, const char *url, struct str *contents)
{
	struct task t = task_in_environment(p);

	return source_read_url(&t, url, p->options->verify_ssl, contents);
}

bool
pkg_source_is_fixed(const char *url)
{
	return str_starts(str_of(url), "salt://");
}
