#include <sys/stat.h>

#include "base/err.h"
#include "base/macros.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/pkg/manager.h"
#include "thin/agent.h"
#include "thin/tool.h"

static const struct pkg_manager *const managers[] = { &pkg_apt };

const struct pkg_manager *
pkg_manager(struct task *t)
{
	for (size_t i = 0; i < COUNT_OF(managers); i++)
		if (tool_exists(t, managers[i]->program))
			return managers[i];
	return err_null(t->err, "this system has no package manager that thinctl supports");
}

static struct value *
database_stamp(struct task *t, const struct pkg_manager *manager)
{
	struct stat info = { 0 };

	stat(manager->database, &info);
	return value_printf(t->arena, "%ju %jd %jd.%ld", (uintmax_t)info.st_ino,
	    (intmax_t)info.st_size, (intmax_t)info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
}

const struct value *
pkg_installed(struct task *t, const struct pkg_manager *manager)
{
	struct agent *agent = t->agent;
	struct value *stamp = database_stamp(t, manager);

	if (!value_equal(stamp, dict_get(agent->memory, "pkg.stamp"))) {
		struct value *packages = manager->list(t);

		if (packages == NULL)
			return NULL;
		dict_set(agent->memory, "pkg.installed", value_copy(agent->arena, packages));
		dict_set(agent->memory, "pkg.stamp", value_copy(agent->arena, stamp));
	}
	return dict_get(agent->memory, "pkg.installed");
}

int
pkg_refresh_once(struct task *t, const struct pkg_manager *manager)
{
	if (dict_get(t->agent->memory, "pkg.refreshed") != NULL)
		return 0;
	if (manager->refresh(t) < 0)
		return -1;
	dict_set_bool(t->agent->memory, "pkg.refreshed", true);
	return 0;
}
