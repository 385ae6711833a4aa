#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/deploy/forecast.h"
#include "states/deploy/pip.h"
#include "states/deploy/requirement.h"
#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/state.h"

static enum forecast
forecast_upgrade(
    struct task *t, const struct pip_args *a, const struct requirement *r, const char *version)
{
	/* Further arguments may name another index. */
	const struct value *available =
	    value_truthy(a->extra_args) ? NULL : pip_available(t, a, r->name);

	for (size_t i = 0; available != NULL && i < available->len; i++) {
		const char *other = available->items[i]->str.ptr;

		if (requirement_compare_versions(t->arena, other, version) > 0 &&
		    requirement_allows(t->arena, r, other))
			return FORECAST_INSTALL;
	}
	return available != NULL ? FORECAST_NOTHING : FORECAST_UNKNOWN;
}

static enum forecast
forecast_one(struct task *t, const struct pip_args *a, const struct value *installed,
    const char *text, const struct requirement *r)
{
	if (a->force_reinstall || a->ignore_installed)
		return FORECAST_INSTALL;
	if (r->name == NULL)
		return FORECAST_UNKNOWN;
	const char *version = pip_version_in(t->arena, installed, r->name);

	if (version == NULL || !requirement_allows(t->arena, r, version))
		return r->has_marker ? FORECAST_UNKNOWN : FORECAST_INSTALL;
	if (r->has_extras && a->target == NULL && !pip_is_satisfied(t, a, text))
		return FORECAST_UNKNOWN;
	return a->upgrade ? forecast_upgrade(t, a, r, version) : FORECAST_NOTHING;
}

int
forecast_packages(struct task *t, const struct pip_args *a, const struct value *installed,
    const struct value *packages)
{
	enum forecast all = FORECAST_NOTHING;
	struct requirement r;

	for (size_t i = 0; all != FORECAST_INSTALL && i < packages->len; i++) {
		const char *text = value_show_text(t->arena, packages->items[i]);

		if (requirement_parse(t->arena, text, &r, t->err) < 0)
			return -1;
		enum forecast one = forecast_one(t, a, installed, text, &r);
		all = MAX_OF(all, one);
	}
	return (int)all;
}

/* Returns whether every line is a plain requirement. */
static bool
add_lines(struct task *t, struct str text, struct value *packages)
{
	struct requirement r;
	bool understood = true;
	struct str comment;
	struct str line;

	while (str_next_line(&text, &line)) {
		str_cut(line, " #", &line, &comment);
		line = str_trim(line);
		if (line.len == 0 || str_starts(line, "#"))
			continue;
		if (!str_starts(line, "-") &&
		    requirement_parse(t->arena, str_dup(t->arena, line), &r, t->err) == 0)
			list_add(packages, value_str(t->arena, line));
		else
			understood = false;
	}
	return understood;
}

int
forecast_read_files(struct state *st, const struct pip_args *a, struct value *packages)
{
	const struct value *files = list_split(st->arena, a->requirements, ",");
	bool understood = true;
	struct source source;
	struct str text;

	for (size_t i = 0; i < files->len; i++) {
		const char *url = value_show_text(st->arena, files->items[i]);

		/* A file on the host may be one that an earlier state is yet to write. */
		if (!str_starts(str_of(url), "salt://") && (*url != '/' || !fs_is_file(url)))
			understood = false;
		else if (source_find(st, files->items[i], &source) < 0 ||
		    source_read(st, &source, &text) < 0)
			return -1;
		else
			understood &= add_lines(st->task, text, packages);
	}
	return understood;
}

int
forecast_requirements(struct state *st, const struct pip_args *a, const struct value *installed,
    const struct value *further)
{
	struct value *packages = container_clone(st->arena, further);
	int understood = forecast_read_files(st, a, packages);
	int forecast = understood < 0 ? -1 : forecast_packages(st->task, a, installed, packages);

	return forecast == FORECAST_NOTHING && understood == 0 ? FORECAST_UNKNOWN : forecast;
}
