/* OpenRC, as on Alpine and Gentoo. */

#include <string.h>

#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/service/manager.h"
#include "states/service/sysv.h"
#include "thin/tool.h"

/* Every service, with a sorted list of the runlevels that it is in. */
static struct value *
read_runlevels(const struct service *s)
{
	struct arena *ar = s->task->arena;
	const char *text = tool_check(s->task,
	    (struct tool){ WORDS("rc-update", "-v", "show"), .inspects = true, .once = true });
	struct value *services = dict_new_ordered(ar);
	struct str line;
	struct str name;
	struct str levels;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);)
		if (str_cut(line, "|", &name, &levels))
			dict_put(services, value_str(ar, str_trim(name)),
			    value_sorted(ar, list_split(ar, value_str(ar, levels), " "), NULL,
				false, s->task->err));
	return services;
}

static const struct value *
runlevels_of(const struct service *s)
{
	const struct value *services = read_runlevels(s);

	return services != NULL ? list_of(s->task->arena, dict_get(services, s->name)) : NULL;
}

static int
openrc_running(const struct service *s)
{
	return service_ask(s, WORDS("rc-service", s->name, "status"));
}

static int
openrc_enabled(const struct service *s)
{
	const struct value *levels = runlevels_of(s);

	if (levels == NULL)
		return -1;
	for (size_t i = 0; s->runlevels != NULL && i < s->runlevels->len; i++)
		if (list_find(levels, s->runlevels->items[i]) == CONTAINER_NOT_FOUND)
			return 0;
	return levels->len > 0;
}

/* OpenRC's scripts have no force-reload, which is a reload where there is one or else a restart. */
static int
openrc_control(const struct service *s, const char *action)
{
	if (strcmp(action, "force-reload") != 0)
		return service_run_script(s, WORDS("rc-service", s->name, action));
	return openrc_control(s, "reload") == 0 ? 0 : openrc_control(s, "restart");
}

/* A NULL `level` is the current one. */
static int
update(const struct service *s, const char *verb, const struct value *level)
{
	const char *word = level != NULL ? value_show_text(s->task->arena, level) : NULL;
	struct tool tool = { .argv = WORDS("rc-update", "--", verb, s->name, word),
		.delicate = true };

	return tool_check(s->task, tool) != NULL ? 0 : -1;
}

static int
openrc_set_enabled(const struct service *s, bool on)
{
	const struct value *levels = runlevels_of(s);
	const struct value *named = value_truthy(s->runlevels) ? s->runlevels : NULL;

	if (levels == NULL)
		return -1;
	if (on && named == NULL)
		return update(s, "add", NULL);
	for (size_t i = 0; on && i < named->len; i++)
		if (list_find(levels, named->items[i]) == CONTAINER_NOT_FOUND &&
		    update(s, "add", named->items[i]) < 0)
			return -1;
	for (size_t i = 0; i < levels->len; i++) {
		bool meant =
		    named == NULL || list_find(named, levels->items[i]) != CONTAINER_NOT_FOUND;

		if (meant != on && update(s, "del", levels->items[i]) < 0)
			return -1;
	}
	return 0;
}

static struct value *
openrc_list(const struct service *s, enum service_set set)
{
	struct value *services = read_runlevels(s);

	if (services == NULL || set == SERVICES_ALL)
		return services;
	if (set == SERVICES_RUNNING)
		return service_filter(s, services, openrc_running, true);
	for (size_t i = services->len; i-- > 0;)
		if ((services->items[i]->len > 0) != (set == SERVICES_ENABLED))
			container_remove_at(services, i);
	return set == SERVICES_ENABLED ? services : value_sorted_keys(s->task->arena, services);
}

const struct service_manager service_openrc = {
	.available = sysv_available,
	.running = openrc_running,
	.enabled = openrc_enabled,
	.control = openrc_control,
	.set_enabled = openrc_set_enabled,
	.list = openrc_list,
};
