/* locale.*: compiled locales, and the system's default one. */

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/families.h"
#include "states/lib/fields.h"
#include "states/lib/perms.h"
#include "states/lib/resource.h"
#include "states/lib/text_file.h"
#include "states/lib/variables.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/grains/grains.h"
#include "thin/state.h"
#include "thin/tool.h"

#define GENERATED_LIST "/etc/locale.gen"
#define SUPPORTED_LIST "/usr/share/i18n/SUPPORTED"
#define DEFINITIONS "/usr/share/i18n/locales"
#define SYSTEMD_SETTINGS "/etc/locale.conf"

#define NAME_CHARACTERS ASCII_ALNUM "_.@+- "

struct locale_args {
	const char *name;
	bool verbose;
	struct value *others;
};

static const struct arg_spec state_spec[] = {
	ARG(struct locale_args, name, ARG_TEXT, "a locale such as en_GB.UTF-8", .required = true),
	{ 0 },
};

static const struct arg_spec locale_spec[] = {
	ARG_NAMED("locale", struct locale_args, name, ARG_TEXT, "a locale such as en_GB.UTF-8",
	    .required = true),
	{ 0 },
};

static const struct arg_spec generate_spec[] = {
	ARG_NAMED("locale", struct locale_args, name, ARG_TEXT, "a locale such as en_GB.UTF-8",
	    .required = true),
	ARG(struct locale_args, verbose, ARG_BOOL, "return the generator's output"),
	ARG(struct locale_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

/* language_TERRITORY.codeset@modifier charmap */
struct locale_name {
	const char *base;
	const char *codeset; /* each of these may be empty */
	const char *modifier; /* with its @ */
	const char *charmap;
};

/* Takes what follows `separator` off the end of `*text`. */
static const char *
take_suffix(struct arena *ar, struct str *text, const char *separator)
{
	struct str suffix;

	return str_cut(*text, separator, text, &suffix) ? str_dup(ar, suffix) : "";
}

static struct locale_name
parse_name(struct arena *ar, struct str text)
{
	struct locale_name name = { .charmap = take_suffix(ar, &text, " ") };
	const char *modifier = take_suffix(ar, &text, "@");

	name.modifier = *modifier != '\0' ? str_printf(ar, "@%s", modifier) : "";
	name.codeset = take_suffix(ar, &text, ".");
	name.base = str_dup(ar, text);
	return name;
}

static const char *
join_name(struct arena *ar, struct locale_name name)
{
	return str_printf(ar, "%s%s%s%s", name.base, *name.codeset != '\0' ? "." : "", name.codeset,
	    name.modifier);
}

/* As `locale -a` spells it: en_GB.utf8. */
static const char *
normalized(struct arena *ar, struct str text)
{
	struct locale_name name = parse_name(ar, text);

	name.codeset = str_replace(ar, str_of(str_ascii_lower(ar, str_of(name.codeset))), "-", "");
	return join_name(ar, name);
}

static int
check_name(struct task *t, const char *locale)
{
	if (!isalpha((unsigned char)*locale) || !str_only(str_of(locale), NAME_CHARACTERS))
		return err_set(t->err, "%s is not valid as a locale",
		    value_repr(t->arena, value_text(t->arena, locale)));
	return 0;
}

static struct value *
locale_list_avail(struct task *t, UNUSED const void *args)
{
	const char *text =
	    tool_check(t, (struct tool){ WORDS("locale", "-a"), .inspects = true, .once = true });

	return text != NULL ? fields_split(t->arena, str_of(text)) : NULL;
}

/* Returns 1, 0 or -1. */
static int
is_available(struct task *t, const char *locale)
{
	const struct value *names = locale_list_avail(t, NULL);
	const char *wanted = normalized(t->arena, str_of(locale));

	for (size_t i = 0; names != NULL && i < names->len; i++)
		if (strcasecmp(normalized(t->arena, names->items[i]->str), wanted) == 0)
			return 1;
	return names != NULL ? 0 : -1;
}

/* The first line that has `prefix` and then the words of `entry`, or else the number of lines. */
static size_t
find_entry(const struct text_file *f, const char *prefix, const char *entry)
{
	struct arena *ar = f->task->arena;
	const struct value *wanted = fields_split(ar, str_of(entry));
	size_t at = 0;

	for (; at < text_file_count(f); at++) {
		struct str line = str_trim(text_file_line(f, at));

		if (str_skip(&line, prefix) && value_equal(fields_split(ar, line), wanted))
			break;
	}
	return at;
}

static int
check_supported(struct task *t, struct locale_name name, const char *entry)
{
	const char *os = dict_text(t->agent->grains, "os");

	if (os != NULL && str_among(os, "Debian Gentoo")) {
		struct text_file supported;

		if (text_file_read(t, SUPPORTED_LIST, NULL, &supported) < 0)
			return -1;
		if (find_entry(&supported, "", entry) == text_file_count(&supported))
			return err_set(t->err, "'%s' is not a line of " SUPPORTED_LIST, entry);
	} else if (!fs_exists(path_join(t->arena, DEFINITIONS, name.base))) {
		return err_unmet(t->err, "there is no definition of %s in " DEFINITIONS, name.base);
	}
	return 0;
}

/* Lists the locale, if the host has such a list. A line that was commented out is used again. */
static int
enable_entry(struct task *t, const char *entry)
{
	struct text_file f;

	if (text_file_open(t, GENERATED_LIST, NULL, &f) < 0)
		return -1;
	if (!f.exists || find_entry(&f, "", entry) < text_file_count(&f))
		return 0;
	size_t at = find_entry(&f, "#", entry);
	int rc = at < text_file_count(&f) ? text_file_replace(&f, at, str_of(entry)) :
					    text_file_append(&f, str_of(entry));

	return rc < 0 ? -1 : text_file_write(&f, PERMS_ANY);
}

static const char *const *
generator_command(struct task *t, struct locale_name name, const char *entry)
{
	const char *locale = join_name(t->arena, name);
	struct words argv = words_new(t->arena);

	if (!tool_exists(t, "locale-gen"))
		words_extend(&argv,
		    WORDS("localedef", "--force", "--quiet", "-i",
			str_printf(t->arena, "%s%s", name.base, name.modifier), "-f",
			*name.charmap != '\0' ? name.charmap : "UTF-8", locale));
	else if (grains_family_among(t->agent->grains, "Gentoo"))
		words_extend(&argv, WORDS("locale-gen", "--generate", entry));
	else if (value_is_text(dict_get(t->agent->grains, "os"), "Ubuntu"))
		words_extend(&argv, WORDS("locale-gen", locale));
	else if (grains_family_among(t->agent->grains, "Debian"))
		/* Without the option, it deletes every locale that is not in its list. */
		words_extend(&argv, WORDS("locale-gen", "--keep-existing"));
	else
		words_add(&argv, "locale-gen");
	return argv.items;
}

static int
generate(struct task *t, const char *locale, struct proc_result *result)
{
	struct locale_name name = parse_name(t->arena, str_of(locale));

	if (*name.charmap == '\0')
		name.charmap = name.codeset;
	const char *entry = str_printf(t->arena, "%s%s%s", join_name(t->arena, name),
	    *name.charmap != '\0' ? " " : "", name.charmap);
	struct tool tool = { .argv = generator_command(t, name, entry), .delicate = true };

	if (check_name(t, locale) < 0 || check_supported(t, name, entry) < 0)
		return -1;
	if (*name.charmap != '\0' && enable_entry(t, entry) < 0)
		return -1;
	if (tool_run(t, tool, result) < 0)
		return -1;
	/* The generators' status says little: they skip bad entries, and fail on mere warnings. */
	int available = is_available(t, locale);
	if (available == 0 && result->status != 0)
		return tool_failed(t, tool.argv, result);
	if (available == 0)
		return err_set(t->err, "%s did not generate %s", tool.argv[0], locale);
	return available < 0 ? -1 : 0;
}

struct setting {
	const char *path;
	const char *variable;
};

static struct setting
default_setting(const struct task *t)
{
	static const struct {
		const char *family;
		struct setting setting;
	} older_ways[] = {
		{ "RedHat", { "/etc/sysconfig/i18n", "LANG" } },
		{ "Suse", { "/etc/sysconfig/language", "RC_LANG" } },
	};

	if (grains_family_among(t->agent->grains, "Debian"))
		return (struct setting){ "/etc/default/locale", "LANG" };
	if (grains_family_among(t->agent->grains, "Alpine"))
		return (struct setting){ "/etc/profile.d/locale.sh", "export LANG" };
	for (size_t i = 0; !grains_systemd_booted() && i < COUNT_OF(older_ways); i++)
		if (grains_family_among(t->agent->grains, older_ways[i].family) &&
		    (fs_exists(older_ways[i].setting.path) || !fs_exists(SYSTEMD_SETTINGS)))
			return older_ways[i].setting;
	return (struct setting){ SYSTEMD_SETTINGS, "LANG" };
}

/* The variables that systemd has, as an environment. NULL if it cannot be asked. */
static const char *const *
systemd_variables(struct task *t)
{
	const char *status =
	    grains_systemd_booted() ? tool_output_optional(t, WORDS("localectl", "status")) : NULL;
	struct words variables = words_new(t->arena);
	struct str word;

	if (status == NULL)
		return NULL;
	for (struct str rest = str_of(status); str_next_word(&rest, &word);)
		if (str_starts(word, "LANG=") || str_starts(word, "LANGUAGE=") ||
		    str_starts(word, "LC_"))
			words_add(&variables, str_dup(t->arena, word));
	return variables.items;
}

/* It is empty if none is set. */
static const char *
get_default(struct task *t)
{
	const char *const *variables = systemd_variables(t);
	struct setting setting = default_setting(t);

	state_note_managed(t, setting.path);
	if (variables == NULL)
		return variables_read(t, setting.path, setting.variable);
	return words_getenv(variables, "LANG") != NULL ? words_getenv(variables, "LANG") : "";
}

/* Returns 1, -1, or 0 if systemd cannot be used for this on the host. */
static int
set_through_systemd(struct task *t, const char *locale)
{
	const char *const *variables = systemd_variables(t);
	struct words argv = words_new(t->arena);
	struct proc_result result;

	if (variables == NULL)
		return 0;
	words_extend(&argv, WORDS("localectl", "set-locale"));
	words_extend(&argv, variables);
	words_setenv(&argv, "LANG", locale);
	if (tool_run(t, (struct tool){ .argv = argv.items }, &result) < 0)
		return -1;
	/* Newer Debians deny it even to root. */
	if (result.status != 0 && grains_family_among(t->agent->grains, "Debian") &&
	    strstr(result.err.ptr, "Access denied") != NULL)
		return 0;
	return result.status == 0 ? 1 : tool_failed(t, argv.items, &result);
}

static int
set_default(struct task *t, const char *locale)
{
	struct setting setting = default_setting(t);
	struct text_file f;

	if (check_name(t, locale) < 0 || text_file_open(t, setting.path, NULL, &f) < 0 ||
	    variables_set(&f, setting.variable, str_printf(t->arena, "\"%s\"", locale)) < 0)
		return -1;
	int done = set_through_systemd(t, locale);
	if (done < 0)
		return -1;
	/* systemd writes the file anew, without its comments. This puts them back. */
	return done && !f.exists ? 0 : text_file_write(&f, PERMS_ANY);
}

static int
read_compiled(const struct resource *r, UNUSED struct value *found)
{
	state_note_managed(r->task, GENERATED_LIST);
	return is_available(r->task, r->name);
}

static int
create_compiled(const struct resource *r)
{
	struct proc_result result;

	return generate(r->task, r->name, &result);
}

static void
report_compiled(const struct resource *r)
{
	state_plan_text(r->state, "locale", r->name);
}

static const struct resource_type compiled_type = {
	.noun = "locale",
	.read = read_compiled,
	.create = create_compiled,
	.report = report_compiled,
	.dry_run_omits_changes = true,
};

static int
locale_present(struct state *st, const void *args)
{
	const struct locale_args *a = args;
	struct resource r = resource_new(st, &compiled_type, a->name, a);

	return check_name(st->task, a->name) < 0 ? -1 : resource_present(&r);
}

static int
read_default(const struct resource *r, struct value *found)
{
	const char *locale = get_default(r->task);

	dict_set_text(found, "locale", locale);
	return locale != NULL ? 1 : -1;
}

static int
update_default(const struct resource *r)
{
	return set_default(r->task, dict_text(r->changing, "locale"));
}

static const struct resource_type default_type = {
	.noun = "default locale",
	.properties = (const struct property[]){ { .name = "locale" }, { 0 } },
	.read = read_default,
	.update = update_default,
	.report = resource_report_new,
	.dry_run_omits_changes = true,
};

static int
locale_system(struct state *st, const void *args)
{
	const struct locale_args *a = args;
	struct resource r = resource_new(st, &default_type, NULL, a);

	dict_set_text(r.wanted, "locale", a->name);
	return check_name(st->task, a->name) < 0 ? -1 : resource_present(&r);
}

static struct value *
locale_avail(struct task *t, const void *args)
{
	int available = is_available(t, ((const struct locale_args *)args)->name);

	return available < 0 ? NULL : value_bool(available);
}

static struct value *
locale_gen_locale(struct task *t, const void *args)
{
	const struct locale_args *a = args;
	struct value *report = dict_new(t->arena);
	struct proc_result result;

	if (generate(t, a->name, &result) < 0)
		return NULL;
	dict_set_int(report, "pid", result.pid);
	dict_set_int(report, "retcode", result.status);
	dict_set(report, "stdout", value_str(t->arena, str_trim_right(result.out)));
	dict_set(report, "stderr", value_str(t->arena, str_trim_right(result.err)));
	return a->verbose ? report : value_bool(true);
}

static struct value *
locale_get_locale(struct task *t, UNUSED const void *args)
{
	const char *locale = get_default(t);

	return locale != NULL ? value_text(t->arena, locale) : NULL;
}

static struct value *
locale_set_locale(struct task *t, const void *args)
{
	return set_default(t, ((const struct locale_args *)args)->name) < 0 ? NULL :
									      value_bool(true);
}

static const struct state_def states[] = {
	DEFINE(
	    "locale.present", "A compiled locale.", state_spec, struct locale_args, locale_present),
	DEFINE("locale.system", "The system's default locale.", state_spec, struct locale_args,
	    locale_system),
	{ .run = NULL },
};

static const struct function_def functions[] = {
	DEFINE("locale.avail", "Whether a locale is compiled.", locale_spec, struct locale_args,
	    locale_avail),
	DEFINE("locale.gen_locale", "Compile a locale.", generate_spec, struct locale_args,
	    locale_gen_locale),
	DEFINE_WITHOUT_ARGS("locale.get_locale", "The system's default locale.", locale_get_locale),
	DEFINE_WITHOUT_ARGS("locale.list_avail", "The compiled locales.", locale_list_avail),
	DEFINE("locale.set_locale", "Set the system's default locale.", locale_spec,
	    struct locale_args, locale_set_locale),
	{ .run = NULL },
};

const struct family family_locale = { STATE_TABLES(states), FUNCTION_TABLES(functions) };
