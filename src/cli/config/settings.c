#include <stdlib.h>
#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/spell.h"
#include "base/str.h"
#include "cli/config/settings.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "sls/host/location.h"

/* Read by the compiler and by states, straight from `opts`. */
#define SHARED_SETTINGS \
	"allow_undefined backup_mode default_top env_order ext_pillar ext_pillar_first failhard " \
	"gpg_decrypt_must_succeed gpg_keydir hash_type jinja_env jinja_lstrip_blocks " \
	"jinja_sls_env " \
	"jinja_trim_blocks mine_functions pillar_includes_override_sls pillar_merge_lists " \
	"pillar_raise_on_missing pillar_source_merging_strategy pillarenv pillarenv_from_saltenv " \
	"renderer saltenv state_auto_order state_top state_top_saltenv test " \
	"features vault x509_signing_policies ca.cert_base_path " \
	"state_aggregate top_file_merging_strategy"
#define SECONDS_MAX 3.2e9

const struct setting *
setting_find(const char *name)
{
	for (const struct setting *s = settings; s->name != NULL; s++)
		if (strcmp(name, s->name) == 0 || (s->alias != NULL && strcmp(name, s->alias) == 0))
			return s;
	return NULL;
}

const struct setting *
settings_pick(struct arena *ar, const char *names, const struct setting *more)
{
	size_t count = 1;

	for (const struct setting *s = settings; s->name != NULL; s++)
		count += str_among(s->name, names);
	for (const struct setting *s = more; s->name != NULL; s++)
		count++;
	struct setting *picked = arena_array(ar, count, sizeof(*picked));

	count = 0;
	for (const struct setting *s = settings; s->name != NULL; s++)
		if (str_among(s->name, names))
			picked[count++] = *s;
	while (more->name != NULL)
		picked[count++] = *more++;
	return picked;
}

const char *
setting_option(struct arena *ar, const struct setting *s)
{
	const char *start = strstr(s->options, "--");

	return str_dup(ar, (struct str){ start, strcspn(start, " ") });
}

const char *
setting_probably_meant(struct arena *ar, const char *name)
{
	struct spelling spelling = spell_start(name);

	if (str_among(name, SHARED_SETTINGS))
		return NULL;
	for (const struct setting *s = settings; s->name != NULL; s++)
		if (!s->command_line_only)
			spell_consider(&spelling, s->name);
	spell_consider_words(ar, &spelling, SHARED_SETTINGS);
	return spelling.best;
}

static struct value *
to_seconds(struct arena *ar, struct str text)
{
	static const char units[] = "smhd";
	static const double factors[] = { 1, 60, 3600, 86400 };
	const char *unit = text.len > 1 ? strchr(units, text.ptr[text.len - 1]) : NULL;
	const struct value *number = yaml_scalar(ar, str_slice(text, 0, text.len - (unit != NULL)));

	if (!value_is_number(number) || number->kind == VALUE_BOOL)
		return NULL;
	double seconds =
	    value_as_float(number) * (unit != NULL && *unit != '\0' ? factors[unit - units] : 1);
	return seconds >= 0 && seconds < SECONDS_MAX ? value_float(ar, seconds) : NULL;
}

static struct value *
to_text(struct arena *ar, const struct setting *s, struct value *v, struct err *e)
{
	const char *text = value_show_text(ar, v);

	if (value_is_container(v))
		return err_null(e, "must be text");
	if (s->is_ref && v->kind == VALUE_FLOAT)
		return err_null(e, "must be text; put it in quotes");
	if (s->may_be_off && v->kind == VALUE_BOOL)
		return v->boolean ? value_none() : v;
	if (s->choices != NULL && !str_among(text, s->choices))
		return err_null(e, "must be one of %s, not '%s'",
		    str_replace(ar, str_of(s->choices), " ", ", "), text);
	/* Salt's own files write an empty text for a value that is not set. */
	if (*text == '\0')
		return value_none();
	return value_text(ar, s->type == SETTING_PATH ? fs_absolute(ar, text) : text);
}

struct value *
setting_convert(struct arena *ar, const struct setting *s, struct value *v, struct err *e)
{
	struct str text = value_is_container(v) ? STR("") : str_trim(value_show(ar, v));
	struct value *converted;
	int64_t count;

	if (!value_given(v))
		return v;
	switch (s->type) {
	case SETTING_FLAG:
		converted = yaml_boolean(ar, v);
		return converted != NULL ? converted : err_null(e, "must be True or False");
	case SETTING_COUNT:
		return str_to_int(text, 10, &count) && count >= 0 ?
		    value_int(ar, count) :
		    err_null(e, "must be a whole number, not %s", value_repr(ar, v));
	case SETTING_SECONDS:
		converted = to_seconds(ar, text);
		return converted != NULL ?
		    converted :
		    err_null(
			e, "must be a time such as 30, 90s, 15m or 2h, not %s", value_repr(ar, v));
	case SETTING_LIST:
		return v->kind != VALUE_DICT || v->len == 0 ?
		    list_of(ar, v->kind != VALUE_DICT ? v : NULL) :
		    err_null(e, "must be a list");
	case SETTING_DICT:
		return v->kind == VALUE_DICT ? v : err_null(e, "must be a mapping");
	case SETTING_INERT:
		return v;
	case SETTING_REFUSED:
		if (s->on_in_salt)
			return value_truthy(v) ? v :
						 err_null(e, "cannot be turned off: %s", s->help);
		return value_truthy(v) ? err_null(e, "is not supported: %s", s->help) : v;
	default:
		return to_text(ar, s, v, e);
	}
}

int
settings_check_for_minion(struct arena *ar, struct value *opts, struct err *e)
{
	for (size_t i = 0; opts != NULL && i < opts->len; i++) {
		const struct setting *s = setting_find(value_show_text(ar, opts->keys[i]));

		if (s == NULL ||
		    !(s->type == SETTING_REFUSED || (s->type == SETTING_COUNT && s->shared)))
			continue;
		struct value *v = setting_convert(ar, s, opts->items[i], e);

		if (v == NULL)
			return err_set(e, "%s: %s %s",
			    location_of_key(ar, opts->keys[i], "minion_opts"), s->name,
			    str_dup(ar, str_of(e->text)));
		container_replace(opts, i, v);
	}
	return 0;
}
