/* SELinux's mode and booleans. Each has a value now, and one for the next boot. */

#include <fcntl.h>
#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "states/lib/fields.h"
#include "states/lib/resource.h"
#include "states/lib/variables.h"
#include "states/selinux/family.h"
#include "states/selinux/policy.h"
#include "thin/gate.h"

#define CONFIG_FILE "/etc/selinux/config"

struct switch_args {
	const char *name;
	const char *value;
	struct value *pairs;
	bool persist;
};

#define MODE_ROW(word) \
	ARG_NAMED(word, struct switch_args, name, ARG_TEXT, "enforcing, permissive or disabled", \
	    .required = true)
#define BOOLEAN_ROW(word) \
	ARG_NAMED(word, struct switch_args, name, ARG_TEXT, "the boolean", .required = true)
#define VALUE_ROW ARG(struct switch_args, value, ARG_TEXT, "on or off", .required = true)
#define PERSIST_ROW ARG(struct switch_args, persist, ARG_BOOL, "keep it after the next boot")

static const struct arg_spec mode_spec[] = { MODE_ROW("name"), { 0 } };
static const struct arg_spec setenforce_spec[] = { MODE_ROW("mode"), { 0 } };
static const struct arg_spec boolean_spec[] = { BOOLEAN_ROW("name"), VALUE_ROW, PERSIST_ROW,
	{ 0 } };
static const struct arg_spec getsebool_spec[] = { BOOLEAN_ROW("boolean"), { 0 } };

static const struct arg_spec setsebool_spec[] = {
	BOOLEAN_ROW("boolean"),
	VALUE_ROW,
	PERSIST_ROW,
	{ 0 },
};

static const struct arg_spec setsebools_spec[] = {
	ARG(struct switch_args, pairs, ARG_DICT, "a value for each boolean", .required = true),
	PERSIST_ROW,
	{ 0 },
};

static const char *
parse_mode(struct task *t, const char *text)
{
	const char *word = str_ascii_lower(t->arena, str_of(text));

	if (str_among(word, "enforcing 1 on true"))
		return "Enforcing";
	if (str_among(word, "permissive 0 off false"))
		return "Permissive";
	if (str_among(word, "disabled"))
		return "Disabled";
	return err_null(t->err, "'%s' is not enforcing, permissive or disabled", text);
}

static struct value *
getenforce(struct task *t, UNUSED const void *args)
{
	struct str flag;

	if (!policy_is_active())
		return value_text(t->arena, "Disabled");
	if (fs_read(t->arena, SELINUX_ENFORCE_FILE, &flag, t->err) < 0)
		return NULL;
	return value_text(t->arena, str_starts(flag, "0") ? "Permissive" : "Enforcing");
}

static struct value *
getconfig(struct task *t, UNUSED const void *args)
{
	const char *mode = variables_read(t, CONFIG_FILE, "SELINUX");

	if (mode == NULL || (*mode != '\0' && (mode = parse_mode(t, mode)) == NULL))
		return NULL;
	return *mode != '\0' ? value_text(t->arena, mode) : value_none();
}

static int
set_mode(struct task *t, const char *mode)
{
	if (!fs_exists(CONFIG_FILE))
		return err_set(t->err, "there is no %s: install a policy first", CONFIG_FILE);
	if (gate_check(t, SELINUX_ENFORCE_FILE) < 0)
		return -1;
	if (policy_is_active()) {
		int fd = open(SELINUX_ENFORCE_FILE, O_WRONLY | O_CLOEXEC);
		int rc = fd >= 0 && fd_write(fd, str_of(*mode == 'E' ? "1" : "0")) == 0 ?
		    0 :
		    err_sys(t->err, "cannot write %s", SELINUX_ENFORCE_FILE);

		fd_close(&fd);
		if (rc < 0)
			return -1;
	}
	return variables_write(t, CONFIG_FILE, "SELINUX", str_ascii_lower(t->arena, str_of(mode)));
}

static struct value *
setenforce(struct task *t, const void *args)
{
	const char *mode = parse_mode(t, ((const struct switch_args *)args)->name);

	return mode != NULL && set_mode(t, mode) == 0 ? getenforce(t, NULL) : NULL;
}

static int
read_mode(const struct resource *r, struct value *found)
{
	struct value *running = getenforce(r->task, NULL);
	struct value *configured = running != NULL ? getconfig(r->task, NULL) : NULL;

	if (configured == NULL)
		return -1;
	dict_set(found, "running", running);
	dict_set(found, "configured", value_given(configured) ? configured : running);
	return 1;
}

static int
update_mode(const struct resource *r)
{
	return set_mode(r->task, dict_text(r->wanted, "configured"));
}

static const struct resource_type mode_type = {
	.noun = "SELinux mode",
	.properties =
	    (const struct property[]){ { .name = "running" }, { .name = "configured" }, { 0 } },
	.read = read_mode,
	.update = update_mode,
};

/* Only a boot turns SELinux on or off. Until then, permissive is as near to off as it gets. */
static int
selinux_mode(struct state *st, const void *args)
{
	const char *mode = parse_mode(st->task, ((const struct switch_args *)args)->name);
	struct resource r = resource_new(st, &mode_type, NULL, NULL);

	if (mode == NULL)
		return -1;
	bool disables = strcmp(mode, "Disabled") == 0;

	dict_set_text(r.wanted, "configured", mode);
	if (policy_is_active())
		dict_set_text(r.wanted, "running", disables ? "Permissive" : mode);
	if (resource_present(&r) < 0)
		return -1;
	if (disables && policy_is_active())
		return state_ok(st, "SELinux is permissive until the next boot");
	if (!disables && !policy_is_active() && st->result != STATE_PENDING)
		return err_set(st->err, "SELinux stays disabled until the next boot");
	return 0;
}

/* A line is such as "httpd_can_sendmail (off  ,  on)  Allow httpd to send mail". */
static struct value *
list_sebool(struct task *t, UNUSED const void *args)
{
	const struct value *lines = policy_list(t, WORDS("semanage", "boolean", "-l", "-n"));
	struct value *booleans = dict_new(t->arena);
	struct str name;
	struct str state;
	struct str stored;
	struct str rest;

	for (size_t i = 0; lines != NULL && i < lines->len; i++) {
		if (!str_cut(value_join(t->arena, lines->items[i], " "), " (", &name, &rest) ||
		    !str_cut(rest, ",", &state, &rest) || !str_cut(rest, ")", &stored, &rest))
			continue;
		struct value *boolean = dict_ensure(booleans, str_dup(t->arena, name), VALUE_DICT);

		dict_set(boolean, "State", value_str(t->arena, str_trim(state)));
		dict_set(boolean, "Default", value_str(t->arena, str_trim(stored)));
		dict_set(boolean, "Description", value_str(t->arena, str_trim(rest)));
	}
	return lines != NULL ? booleans : NULL;
}

static struct value *
getsebool(struct task *t, const void *args)
{
	struct value *booleans = list_sebool(t, NULL);

	if (booleans == NULL)
		return NULL;
	return dict_ensure(booleans, ((const struct switch_args *)args)->name, VALUE_DICT);
}

static struct value *
setsebools(struct task *t, const void *args)
{
	const struct switch_args *a = args;
	struct words pairs = words_new(t->arena);

	if (!a->persist && !policy_is_active())
		return err_null(
		    t->err, "SELinux is disabled, so a boolean can be set only with persist");
	for (size_t i = 0; i < a->pairs->len; i++) {
		const char *name = value_show_text(t->arena, a->pairs->keys[i]);
		int on = policy_parse_switch(t, value_show_text(t->arena, a->pairs->items[i]));

		if (on < 0 || fields_require_word(t, "a boolean", name, "=") < 0)
			return NULL;
		words_add(&pairs, str_printf(t->arena, "%s=%d", name, on));
	}
	if (policy_change(t, WORDS("setsebool", a->persist ? "-P" : NULL), pairs.items) < 0)
		return NULL;
	return value_bool(true);
}

static struct value *
setsebool(struct task *t, const void *args)
{
	struct switch_args a = *(const struct switch_args *)args;

	a.pairs = dict_new(t->arena);
	dict_set_text(a.pairs, a.name, a.value);
	return setsebools(t, &a);
}

static int
read_boolean(const struct resource *r, struct value *found)
{
	const struct value *boolean = getsebool(r->task, r->context);

	if (boolean == NULL)
		return -1;
	dict_extend(found, boolean);
	return boolean->len > 0 ? 1 :
				  err_set(r->task->err, "the policy has no boolean %s", r->name);
}

static int
update_boolean(const struct resource *r)
{
	return setsebool(r->task, r->context) != NULL ? 0 : -1;
}

static const struct resource_type boolean_type = {
	.noun = "SELinux boolean",
	.properties =
	    (const struct property[]){ { .name = "State" }, { .name = "Default" }, { 0 } },
	.read = read_boolean,
	.update = update_boolean,
	.needs_provider = true,
};

static int
selinux_boolean(struct state *st, const void *args)
{
	const struct switch_args *a = args;
	struct resource r = resource_new(st, &boolean_type, a->name, a);
	int on = policy_parse_switch(st->task, a->value);

	dict_set_text(r.wanted, "State", on ? "on" : "off");
	if (a->persist)
		dict_set_text(r.wanted, "Default", on ? "on" : "off");
	return on < 0 ? -1 : resource_present(&r);
}

const struct state_def selinux_switch_states[] = {
	DEFINE("selinux.boolean", "The value of an SELinux boolean.", boolean_spec,
	    struct switch_args, selinux_boolean),
	DEFINE("selinux.mode", "SELinux's mode, now and after a boot.", mode_spec,
	    struct switch_args, selinux_mode),
	{ .run = NULL },
};

const struct function_def selinux_switch_functions[] = {
	DEFINE_WITHOUT_ARGS("selinux.getconfig", "The mode after the next boot.", getconfig),
	DEFINE_WITHOUT_ARGS("selinux.getenforce", "The mode now.", getenforce),
	DEFINE("selinux.getsebool", "A boolean's values.", getsebool_spec, struct switch_args,
	    getsebool),
	DEFINE_WITHOUT_ARGS("selinux.list_sebool", "Every boolean's values.", list_sebool),
	DEFINE("selinux.setenforce", "Set the mode, now and after a boot.", setenforce_spec,
	    struct switch_args, setenforce),
	DEFINE(
	    "selinux.setsebool", "Set a boolean.", setsebool_spec, struct switch_args, setsebool),
	DEFINE("selinux.setsebools", "Set several booleans.", setsebools_spec, struct switch_args,
	    setsebools),
	{ .run = NULL },
};
