#include <archive.h>
#include <openssl/crypto.h>
#include <sqlite3.h>
#include <string.h>
#include <yaml.h>
#include <zstd.h>

#include "base/buf.h"
#include "base/str.h"
#include "cli/config/idle_settings.h"
#include "cli/config/settings.h"
#include "cli/help.h"
#include "data/args.h"
#include "fleet/roster/host_settings.h"

#define HELP_COLUMN 26

void
help_add_usage(struct buf *out)
{
	static const char *const titles[TOPIC_COUNT] = { NULL, "Hosts", "States and settings",
		"The run", "Logging in", "Output" };

	buf_add_text(out,
	    "Usage: thinctl [OPTIONS] TARGET FUNCTION [ARG...] [KEY=VALUE...]\n"
	    "       thinctl [OPTIONS] --local FUNCTION [ARG...] [KEY=VALUE...]\n"
	    "       thinctl [OPTIONS] --orchestrate SLS [KEY=VALUE...]\n\n"
	    "Runs a Salt function, such as state.apply or state.check, over ssh. TARGET is\n"
	    "a glob over the roster, or USER@HOST[:PORT]. Arguments are read as YAML.\n");
	for (size_t topic = TOPIC_NONE + 1; topic < TOPIC_COUNT; topic++) {
		buf_printf(out, "\n%s:\n", titles[topic]);
		for (const struct setting *s = settings; s->name != NULL; s++) {
			if (s->topic != topic)
				continue;
			bool has_letter = s->options[1] != '-';
			const char *usage = str_printf(out->arena, "%.2s%s%s %s",
			    has_letter ? s->options : "", has_letter ? ", " : "",
			    setting_option(out->arena, s), s->metavar != NULL ? s->metavar : "");

			buf_printf(out, "  %-*s%s", HELP_COLUMN - 2, usage, s->help);
			if (s->type == SETTING_COUNT && s->fallback != NULL)
				buf_printf(out, " (default %s)", s->fallback);
			buf_add_char(out, '\n');
		}
	}
	buf_add_text(out,
	    "\nExit status: 0 if every host succeeded, 20 if any did not, 64 for a wrong\n"
	    "command line or configuration. --help-all and thinctl(1) have every option.\n");
}

static bool
help_names_choices(const struct setting *s)
{
	struct str choice;

	for (struct str rest = str_of(s->choices); str_next_word(&rest, &choice);)
		if (str_find(str_of(s->help), choice) == STR_NOT_FOUND)
			return false;
	return true;
}

static void
add_setting(struct buf *out, const struct setting *s)
{
	struct arena *ar = out->arena;

	buf_add_text(out, "- ");
	if (s->options != NULL)
		buf_printf(out, "`%s%s%s`%s", str_replace(ar, str_of(s->options), " ", "`, `"),
		    s->metavar != NULL ? " " : "", s->metavar != NULL ? s->metavar : "",
		    s->command_line_only ? "" : ", ");
	if (!s->command_line_only)
		buf_printf(out, "`%s`", s->name);
	if (s->alias != NULL)
		buf_printf(out, ", `%s`", s->alias);
	buf_printf(out, ": %s", s->help);
	if (s->choices != NULL && !help_names_choices(s))
		buf_printf(out, ". One of: %s", str_replace(ar, str_of(s->choices), " ", ", "));
	if (s->fallback != NULL)
		buf_printf(out, ". Default: `%s`", s->fallback);
	if (s->host_key != NULL)
		buf_printf(out, ". Roster key: `%s`", s->host_key);
	buf_add_char(out, '\n');
}

/* `type` is SETTING_INERT or SETTING_REFUSED for those, and anything else for all the others. */
static void
add_section(struct buf *out, const char *title, enum setting_type type, bool options)
{
	buf_printf(out, "\n## %s\n\n", title);
	for (const struct setting *s = settings; s->name != NULL; s++)
		if (type >= SETTING_INERT ?
			s->type == type :
			s->type < SETTING_INERT && (s->options != NULL) == options)
			add_setting(out, s);
}

void
help_add_reference(struct buf *out)
{
	add_section(out, "Options", SETTING_FLAG, true);
	add_section(out, "Further settings", SETTING_FLAG, false);
	buf_add_text(out, "\n## Roster keys\n\n");
	for (const struct arg_spec *row = host_spec; row->name != NULL; row++)
		if (row->type != ARG_UNSUPPORTED)
			buf_printf(out, "- `%s`: %s%s\n", row->name, row->help,
			    row->fallback != NULL ?
				str_printf(out->arena, ". Default: `%s`", row->fallback) :
				"");
	add_section(out, "Accepted without effect", SETTING_INERT, true);
	for (const struct idle_settings *row = idle_settings; row->names != NULL; row++)
		buf_printf(out, "- `%s`: %s\n",
		    str_replace(out->arena, str_of(row->names), " ", "`, `"), row->reason);
	add_section(out, "Refused", SETTING_REFUSED, true);
}

void
help_add_versions(struct buf *out)
{
	buf_printf(out, "thinctl " PACKAGE_VERSION "\n%s\n%s\nlibyaml %s\nzstd %s\nSQLite %s\n",
	    archive_version_string(), OpenSSL_version(OPENSSL_VERSION), yaml_get_version_string(),
	    ZSTD_versionString(), sqlite3_libversion());
}
