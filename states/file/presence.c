/* file.absent, file.exists and file.missing. */

#include <sys/stat.h>

#include "base/err.h"
#include "base/path.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/file/family.h"
#include "states/lib/paths.h"
#include "states/lib/remove.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/state.h"

struct presence_args {
	const char *name;
	struct value *others;
};

static const struct arg_spec absent_spec[] = {
	ARG(struct presence_args, name, ARG_PATH, "the file, link or directory", .required = true),
	ARG(struct presence_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec exists_spec[] = {
	ARG(struct presence_args, name, ARG_TEXT, "the path", .required = true),
	ARG(struct presence_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static int
file_absent(struct state *st, const void *args)
{
	const struct presence_args *a = args;
	const char *path = path_trim(st->arena, a->name);
	struct stat info;
	int found = paths_inspect(st->task, path, &info);

	if (found <= 0)
		return found < 0 ? -1 : state_ok(st, "%s is not present", path);
	const char *remark = remove_remark(st->task, path);

	if (remark == NULL)
		return -1;
	state_plan_text(st, "removed", a->name);
	if (!state_may_change(st, "remove %s%s", path, remark))
		return 0;
	return remove_paths(st, list_of(st->arena, value_text(st->arena, path))) < 0 ?
	    -1 :
	    state_done(st, "Removed %s", path);
}

static int
expect_presence(struct state *st, const struct presence_args *a, bool wanted)
{
	const char *path = accounts_expand_home(st->task, a->name);
	struct stat info;
	int found = paths_inspect_target(st->task, path, &info);

	if (found < 0)
		return -1;
	const char *finding = found ? "exists" : "does not exist";

	return found == wanted ? state_ok(st, "%s %s", path, finding) :
				 err_unmet(st->err, "%s %s", path, finding);
}

static int
file_exists(struct state *st, const void *args)
{
	return expect_presence(st, args, true);
}

static int
file_missing(struct state *st, const void *args)
{
	return expect_presence(st, args, false);
}

const struct state_def file_presence_states[] = {
	DEFINE("file.absent", "Nothing at this path; a directory goes with all in it.", absent_spec,
	    struct presence_args, file_absent),
	DEFINE("file.exists", "Fails unless the path exists.", exists_spec, struct presence_args,
	    file_exists),
	DEFINE("file.missing", "Fails if the path exists.", exists_spec, struct presence_args,
	    file_missing),
	{ .run = NULL },
};
