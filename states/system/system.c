/* system.*: stopping and restarting the host, and reading its clock and name. */

#include <string.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/show.h"
#include "data/value.h"
#include "states/families.h"
#include "states/lib/fields.h"
#include "states/lib/image.h"
#include "states/lib/variables.h"
#include "states/system/family.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/runner/reboot.h"
#include "thin/tool.h"

struct system_args {
	struct value *at_time;
	const char *text;
};

static const struct arg_spec shutdown_spec[] = {
	ARG(struct system_args, at_time, ARG_ANY,
	    "minutes to wait, or a time as shutdown takes it"),
	{ 0 },
};

static const struct arg_spec init_spec[] = {
	ARG_NAMED("runlevel", struct system_args, text, ARG_TEXT, "such as 3", .required = true),
	{ 0 },
};

static const struct arg_spec clock_spec[] = {
	ARG_NAMED("utc_offset", struct system_args, text, ARG_TEXT,
	    "such as '+0100'; by default local time"),
	{ 0 },
};

static int
check_may_stop_system(const struct task *t)
{
	/* Not even for a template or a condition, whose other functions do run. */
	if (t->agent->options.test)
		return err_set(t->err, "a dry run does not stop or restart a system");
	/* In a chroot, systemctl would say that it ignores the request, and succeed. */
	return image_refuse(t, "stop or restart a system");
}

static struct value *
run(struct task *t, const char *const *argv)
{
	if (check_may_stop_system(t) < 0)
		return NULL;
	const char *said = tool_check(t, (struct tool){ .argv = argv });

	return said != NULL ? value_text(t->arena, said) : NULL;
}

/* BusyBox has no shutdown. `instead` names its program for the same action. */
static struct value *
shut_down(struct task *t, const struct system_args *a, const char *flag, const char *instead)
{
	const char *when = value_truthy(a->at_time) ? value_show_text(t->arena, a->at_time) : "now";

	if (fields_require_word(t, "a time", when, "") < 0)
		return NULL;
	if (strcmp(when, "now") == 0 && !tool_exists(t, "shutdown"))
		return run(t, WORDS(instead));
	return run(t, WORDS("shutdown", flag, when));
}

static struct value *
system_reboot(struct task *t, const void *args)
{
	const struct system_args *a = args;

	if ((value_truthy(a->at_time) && !value_is_text(a->at_time, "now")) || !reboot_can_wait(t))
		return shut_down(t, a, "-r", "reboot");
	if (check_may_stop_system(t) < 0)
		return NULL;
	reboot_request(t, NULL, 0);
	return value_text(t->arena, "");
}

static struct value *
system_shutdown(struct task *t, const void *args)
{
	return shut_down(t, args, "-h", "poweroff");
}

static struct value *
system_halt(struct task *t, UNUSED const void *args)
{
	return run(t, WORDS("halt"));
}

static struct value *
system_poweroff(struct task *t, UNUSED const void *args)
{
	return run(t, WORDS("poweroff"));
}

static struct value *
system_init(struct task *t, const void *args)
{
	const char *level = ((const struct system_args *)args)->text;

	return fields_require_word(t, "a runlevel", level, "") < 0 ? NULL :
								     run(t, WORDS("init", level));
}

static struct value *
read_clock(struct task *t, const struct system_args *a, const char *format)
{
	struct tool date = { .argv = WORDS("date", format), .inspects = true };
	struct words env = words_new(t->arena);

	if (a->text != NULL) {
		struct str digits = str_of(a->text);
		bool west = !str_skip(&digits, "+") && str_skip(&digits, "-");

		if (digits.len != 4 || !str_only(digits, ASCII_DIGITS))
			return err_null(t->err, "'%s' is not an offset such as '+0100'", a->text);
		/* In TZ the sign is reversed: UTC+01:00 is an hour west of Greenwich. */
		words_add(&env,
		    str_printf(
			t->arena, "TZ=UTC%c%.2s:%s", west ? '+' : '-', digits.ptr, digits.ptr + 2));
		date.env = env.items;
	}
	const char *text = tool_check(t, date);
	return text != NULL ? value_text(t->arena, text) : NULL;
}

static struct value *
system_get_system_time(struct task *t, const void *args)
{
	return read_clock(t, args, "+%I:%M:%S %p");
}

static struct value *
system_get_system_date(struct task *t, const void *args)
{
	return read_clock(t, args, "+%a %m/%d/%Y");
}

static struct value *
system_get_system_date_time(struct task *t, const void *args)
{
	return read_clock(t, args, "+%Y-%m-%d %H:%M:%S");
}

static struct value *
system_get_computer_name(struct task *t, UNUSED const void *args)
{
	return value_text(t->arena, fs_read_optional(t->arena, "/proc/sys/kernel/hostname"));
}

static struct value *
system_get_computer_desc(struct task *t, UNUSED const void *args)
{
	const char *description = variables_read(t, "/etc/machine-info", "PRETTY_HOSTNAME");

	if (description == NULL)
		return NULL;
	return *description != '\0' ? value_text(t->arena, description) : value_bool(false);
}

static const struct function_def functions[] = {
	DEFINE_WITHOUT_ARGS("system.get_computer_desc", "The host's pretty name, or False.",
	    system_get_computer_desc),
	DEFINE_WITHOUT_ARGS("system.get_computer_name", "The host name.", system_get_computer_name),
	DEFINE("system.get_system_date", "The date.", clock_spec, struct system_args,
	    system_get_system_date),
	DEFINE("system.get_system_date_time", "The date and time.", clock_spec, struct system_args,
	    system_get_system_date_time),
	DEFINE("system.get_system_time", "The time of day.", clock_spec, struct system_args,
	    system_get_system_time),
	DEFINE_WITHOUT_ARGS("system.halt", "Halt the host.", system_halt),
	DEFINE("system.init", "Change the runlevel.", init_spec, struct system_args, system_init),
	DEFINE_WITHOUT_ARGS("system.poweroff", "Turn the host off.", system_poweroff),
	DEFINE(
	    "system.reboot", "Restart the host.", shutdown_spec, struct system_args, system_reboot),
	DEFINE("system.shutdown", "Shut the host down.", shutdown_spec, struct system_args,
	    system_shutdown),
	{ .run = NULL },
};

const struct family family_system = { STATE_TABLES(system_reboot_states),
	FUNCTION_TABLES(functions) };
