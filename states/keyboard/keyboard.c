/* keyboard.system: the keyboard layout of the console. */

#include "data/container.h"
#include "states/families.h"
#include "states/lib/fields.h"
#include "states/lib/resource.h"
#include "states/lib/variables.h"
#include "thin/grains/grains.h"
#include "thin/tool.h"

struct keyboard_args {
	const char *name;
};

static const struct arg_spec system_spec[] = {
	ARG(struct keyboard_args, name, ARG_TEXT, "a layout such as de", .required = true),
	{ 0 },
};

struct layout_setting {
	const char *path;
	const char *variable;
};

static const struct layout_setting debian = { "/etc/default/keyboard", "XKBLAYOUT" };
static const struct layout_setting systemd = { "/etc/vconsole.conf", "KEYMAP" };

static int
read_keyboard(const struct resource *r, struct value *found)
{
	const struct layout_setting *setting = r->context;
	const char *layout = variables_read(r->task, setting->path, setting->variable);

	dict_set_text(found, "layout", layout);
	return layout != NULL ? 1 : -1;
}

static int
update_keyboard(const struct resource *r)
{
	const struct layout_setting *setting = r->context;
	const char *quoted = str_printf(r->task->arena, "\"%s\"", dict_text(r->changing, "layout"));

	return variables_write(r->task, setting->path, setting->variable, quoted);
}

static const struct resource_type keyboard_type = {
	.noun = "keyboard",
	.properties = (const struct property[]){ { .name = "layout" }, { 0 } },
	.read = read_keyboard,
	.update = update_keyboard,
	.dry_run_omits_changes = true,
};

static int
keyboard_system(struct state *st, const void *args)
{
	const struct keyboard_args *a = args;
	bool on_debian = grains_family_among(st->task->agent->grains, "Debian");
	struct resource r = resource_new(st, &keyboard_type, NULL, on_debian ? &debian : &systemd);

	if (!on_debian && !tool_exists(st->task, "localectl"))
		return err_set(st->err, "this needs a Debian system or systemd");
	if (fields_require_word(st->task, "a keyboard layout", a->name, "\"$`\\") < 0)
		return -1;
	dict_set_text(r.wanted, "layout", a->name);
	return resource_present(&r);
}

static const struct state_def states[] = {
	DEFINE("keyboard.system", "The console's keyboard layout, from the next boot.", system_spec,
	    struct keyboard_args, keyboard_system),
	{ .run = NULL },
};

const struct family family_keyboard = { STATE_TABLES(states), NULL };
