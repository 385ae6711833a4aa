/* The parts of Apache that a2enmod and its relatives switch on: modules, sites and snippets. */

#include <string.h>
#include <sys/stat.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/fields.h"
#include "states/lib/paths.h"
#include "states/lib/resource.h"
#include "states/web/family.h"
#include "thin/agent.h"
#include "thin/grains/grains.h"
#include "thin/state.h"
#include "thin/tool.h"

struct part_args {
	const char *name;
};

#define PART_ROW(word) \
	ARG_NAMED(word, struct part_args, name, ARG_TEXT, "with or without its file's ending", \
	    .required = true)

static const struct arg_spec name_spec[] = { PART_ROW("name"), { 0 } };
static const struct arg_spec mod_spec[] = { PART_ROW("mod"), { 0 } };
static const struct arg_spec site_spec[] = { PART_ROW("site"), { 0 } };
static const struct arg_spec conf_spec[] = { PART_ROW("conf"), { 0 } };

struct part_kind {
	const char *word; /* as in the programs' names */
	const char *label; /* in Salt's results */
	const char *folder;
	const char *ending;
};

static const struct part_kind mod = { "mod", "Mod", "mods-enabled", ".load" };
static const struct part_kind site = { "site", "Site", "sites-enabled", ".conf" };
static const struct part_kind conf = { "conf", "Conf", "conf-enabled", ".conf" };

struct part {
	const struct part_kind *kind;
	const char *name; /* without an ending */
	bool enable;
};

static int
part_init(struct task *t, struct part *p)
{
	struct str name = str_of(p->name);

	/* The programs would take these characters for a pattern. */
	if (fields_require_word(t, "the name", p->name, "/*?[]{}\\\"'") < 0)
		return -1;
	if (str_ends(name, p->kind->ending) || str_ends(name, ".conf"))
		p->name = str_dup(t->arena, str_slice(name, 0, name.len - strlen(".conf")));
	/* Salt lets this name stand for Debian's default site. */
	if (p->kind == &site && strcmp(p->name, "default") == 0 &&
	    fs_is_missing("/etc/apache2/sites-available/default.conf") &&
	    fs_is_missing("/etc/apache2/sites-enabled/default.conf"))
		p->name = "000-default";
	return 0;
}

/* A link that leads nowhere enables nothing, but it stops Apache, so `disabled` removes it. */
static int
is_linked(struct task *t, const struct part *p, const char *name)
{
	const char *path =
	    str_printf(t->arena, "/etc/apache2/%s/%s%s", p->kind->folder, name, p->kind->ending);
	struct stat info;

	return p->enable ? paths_inspect_target(t, path, &info) : paths_inspect(t, path, &info);
}

static int
is_enabled(struct task *t, const struct part *p)
{
	if (p->kind == &mod && grains_family_among(t->agent->grains, "Suse")) {
		const char *enabled = tool_check(
		    t, (struct tool){ .argv = WORDS("a2enmod", "-l"), .inspects = true });

		return enabled != NULL ? str_among(p->name, enabled) : -1;
	}
	if (!tool_exists(t, str_printf(t->arena, "a2en%s", p->kind->word)))
		return err_unmet(t->err, "a2en%s is not installed", p->kind->word);
	int linked = is_linked(t, p, p->name);

	/* With a threaded server, a2enmod takes cgi to mean cgid. */
	if (linked == 0 && p->enable && p->kind == &mod && strcmp(p->name, "cgi") == 0)
		return is_linked(t, p, "cgid");
	return linked;
}

static int
switch_part(struct task *t, const struct part *p)
{
	const char *program =
	    str_printf(t->arena, "a2%s%s", p->enable ? "en" : "dis", p->kind->word);
	const char *const *argv = WORDS(program, p->name);
	struct proc_result ended;

	if (tool_run(t, (struct tool){ .argv = argv }, &ended) < 0)
		return -1;
	/* It asks for a confirmation, and --force would disable other modules too. */
	if (ended.status != 0 && strstr(ended.out.ptr, "essential module") != NULL)
		return err_set(
		    t->err, "%s refuses, since %s is an essential module", program, p->name);
	return ended.status == 0 ? 0 : tool_failed(t, argv, &ended);
}

static int
read_part(const struct resource *r, struct value *found)
{
	int enabled = is_enabled(r->task, r->context);

	dict_set_bool(found, "enabled", enabled > 0);
	return enabled < 0 ? -1 : 1;
}

static int
update_part(const struct resource *r)
{
	return switch_part(r->task, r->context);
}

static void
report_part(const struct resource *r)
{
	const struct part *p = r->context;

	state_plan_text(r->state, "old", p->enable ? NULL : r->state->name);
	state_plan_text(r->state, "new", p->enable ? r->state->name : NULL);
}

static const struct resource_type part_type = {
	.noun = "Apache",
	.properties = (const struct property[]){ { .name = "enabled" }, { 0 } },
	.read = read_part,
	.update = update_part,
	.report = report_part,
	.needs_provider = true,
};

static int
part_state(struct state *st, const struct part_kind *kind, const struct part_args *a, bool enable)
{
	struct part p = { kind, a->name, enable };
	struct resource r =
	    resource_new(st, &part_type, str_printf(st->arena, "%s %s", kind->word, a->name), &p);

	dict_set_bool(r.wanted, "enabled", enable);
	return part_init(st->task, &p) < 0 ? -1 : resource_present(&r);
}

static struct value *
part_check(struct task *t, const struct part_kind *kind, const struct part_args *a)
{
	struct part p = { kind, a->name, true };
	int enabled = part_init(t, &p) < 0 ? -1 : is_enabled(t, &p);

	return enabled < 0 ? NULL : value_bool(enabled);
}

static struct value *
part_switch(struct task *t, const struct part_kind *kind, const struct part_args *a, bool enable)
{
	struct part p = { kind, a->name, enable };
	struct value *result = dict_new(t->arena);

	if (part_init(t, &p) < 0 || switch_part(t, &p) < 0)
		return NULL;
	dict_set(result, "Name",
	    value_printf(t->arena, "Apache2 %s %s", enable ? "Enable" : "Disable", kind->label));
	dict_set_text(result, kind->label, a->name);
	dict_set(result, "Status",
	    value_printf(
		t->arena, "%s %s %s", kind->label, a->name, enable ? "enabled" : "disabled"));
	return result;
}

/* The two states and three functions that each kind has. */
#define ENTRY_POINTS(kind) \
	static int kind##_enabled(struct state *st, const void *args) \
	{ \
		return part_state(st, &(kind), args, true); \
	} \
	static int kind##_disabled(struct state *st, const void *args) \
	{ \
		return part_state(st, &(kind), args, false); \
	} \
	static struct value *kind##_check(struct task *t, const void *args) \
	{ \
		return part_check(t, &(kind), args); \
	} \
	static struct value *kind##_enable(struct task *t, const void *args) \
	{ \
		return part_switch(t, &(kind), args, true); \
	} \
	static struct value *kind##_disable(struct task *t, const void *args) \
	{ \
		return part_switch(t, &(kind), args, false); \
	}

ENTRY_POINTS(conf)
ENTRY_POINTS(mod)
ENTRY_POINTS(site)

const struct state_def apache_part_states[] = {
	DEFINE("apache_conf.disabled", "A file of conf-available is not in use.", name_spec,
	    struct part_args, conf_disabled),
	DEFINE("apache_conf.enabled", "A file of conf-available is in use.", name_spec,
	    struct part_args, conf_enabled),
	DEFINE("apache_module.disabled", "A module of Apache is not in use.", name_spec,
	    struct part_args, mod_disabled),
	DEFINE("apache_module.enabled", "A module of Apache is in use.", name_spec,
	    struct part_args, mod_enabled),
	DEFINE("apache_site.disabled", "A file of sites-available is not in use.", name_spec,
	    struct part_args, site_disabled),
	DEFINE("apache_site.enabled", "A file of sites-available is in use.", name_spec,
	    struct part_args, site_enabled),
	{ .run = NULL },
};

const struct function_def apache_part_functions[] = {
	DEFINE("apache.a2disconf", "Disable a file of conf-available.", conf_spec, struct part_args,
	    conf_disable),
	DEFINE("apache.a2dismod", "Disable a module.", mod_spec, struct part_args, mod_disable),
	DEFINE("apache.a2dissite", "Disable a site.", site_spec, struct part_args, site_disable),
	DEFINE("apache.a2enconf", "Enable a file of conf-available.", conf_spec, struct part_args,
	    conf_enable),
	DEFINE("apache.a2enmod", "Enable a module.", mod_spec, struct part_args, mod_enable),
	DEFINE("apache.a2ensite", "Enable a site.", site_spec, struct part_args, site_enable),
	DEFINE("apache.check_conf_enabled", "Whether a file of conf-available is enabled.",
	    conf_spec, struct part_args, conf_check),
	DEFINE("apache.check_mod_enabled", "Whether a module is enabled.", mod_spec,
	    struct part_args, mod_check),
	DEFINE("apache.check_site_enabled", "Whether a site is enabled.", site_spec,
	    struct part_args, site_check),
	{ .run = NULL },
};
