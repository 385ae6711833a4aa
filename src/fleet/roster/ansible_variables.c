#include <string.h>

#include "base/arena.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/spell.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/roster/ansible_variables.h"
#include "fleet/roster/printed.h"
#include "fleet/roster/roster.h"
#include "sls/host/variables.h"

#define REFERENCES_MAX 20
#define COLLECTIONS \
	WORDS("ansible.builtin.", "ansible.legacy.", "community.general.", "community.docker.", \
	    "containers.podman.")

/* Each variable's names, less "ansible_". A later one wins, as in Ansible. */
static const char *const conversions[][2] = {
	{ "host ssh_host", "host" },
	{ "port ssh_port", "port" },
	{ "user ssh_user", "user" },
	{ "password ssh_pass ssh_password", "passwd" },
	{ "private_key_file ssh_private_key_file", "priv" },
	{ "ssh_executable", "ssh_program" },
	{ "sudo become", "sudo" },
	{ "sudo_user become_user", "sudo_user" },
	{ "become_method", "sudo_method" },
	{ "sudo_pass become_pass become_password", "sudo_passwd" },
};

/* Ansible gives ssh its port and user before the further arguments, and ssh takes the first. */
static bool
is_overruled(struct arena *ar, const char *option, const struct value *keys)
{
	const char *name = str_ascii_lower(ar, (struct str){ option, strcspn(option, "= \t") });

	return str_among(name, "port user") && dict_get(keys, name) != NULL;
}

/* `earlier` has the keys that win over these arguments. */
static int
convert_ssh_arguments(struct arena *ar, const struct value *given, const struct value *earlier,
    struct value *keys, struct err *e)
{
	const char **words =
	    shell_split(ar, value_given(given) ? value_show(ar, given) : STR(""), e);

	for (; words != NULL && *words != NULL; words++) {
		const char *flag = str_dup(ar, str_slice(str_of(*words), 0, 2));

		/* Compression makes no difference to where thinctl logs in, and it has its own. */
		if (strcmp(*words, "-C") == 0)
			continue;
		if (!str_among(flag, "-F -J -o") || (words[0][2] == '\0' && words[1] == NULL))
			return err_set(e,
			    "of ssh's arguments thinctl takes only -C, -F, -J and -o, not '%s'",
			    *words);
		const char *value = words[0][2] != '\0' ? *words + 2 : *++words;

		if (flag[1] == 'F')
			dict_set_text(keys, "ssh_config_file", value);
		else if (!is_overruled(ar, value, earlier))
			list_add(dict_ensure(keys, "ssh_options", VALUE_LIST),
			    value_printf(ar, "%s%s", flag[1] == 'J' ? "ProxyJump=" : "", value));
	}
	return words != NULL ? 0 : -1;
}

/* A plugin may be named with its collection. */
static const char *
plugin_name(struct arena *ar, const struct value *given)
{
	struct str name = str_of(value_show_text(ar, given));

	for (const char *const *collection = COLLECTIONS; *collection != NULL; collection++)
		if (str_skip(&name, *collection))
			break;
	return name.ptr;
}

static int
convert_connection(struct arena *ar, const struct value *given, struct value *keys, struct err *e)
{
	const char *name = value_given(given) ? plugin_name(ar, given) : "ssh";

	if (strcmp(name, "local") == 0)
		dict_set_bool(keys, ROSTER_LOCAL_KEY, true);
	else if (str_among(name, "chroot docker podman incus"))
		dict_set_text(keys, "connection", name);
	else if (!str_among(name, "ssh smart paramiko paramiko_ssh"))
		return err_set(e, "thinctl has no connection '%s'", name);
	return 0;
}

/* Moves the variables for the login into `keys`. */
static int
take_keys(struct arena *ar, struct value *variables, struct value *keys, struct err *e)
{
	struct str name;

	if (convert_connection(ar, dict_take(variables, "ansible_connection"), keys, e) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(conversions); i++) {
		for (struct str rest = str_of(conversions[i][0]); str_next_word(&rest, &name);) {
			struct value *v =
			    dict_take(variables, str_printf(ar, "ansible_%.*s", STR_ARG(name)));

			if (value_is(v, VALUE_STR) && strstr(v->str.ptr, "{{") != NULL)
				return err_set(e,
				    "ansible_%.*s is a template, which thinctl does not fill in",
				    STR_ARG(name));
			/* Programs print "" for what they lack. No other host may stand in, though.
			 */
			if (value_given(v) &&
			    (!value_is_text(v, "") || strcmp(conversions[i][1], "host") == 0))
				dict_set(keys, conversions[i][1], v);
		}
	}
	if (dict_get(keys, "sudo_method") != NULL)
		dict_set_text(keys, "sudo_method", plugin_name(ar, dict_get(keys, "sudo_method")));
	if (convert_ssh_arguments(
		ar, dict_take(variables, "ansible_ssh_args"), dict_new(ar), keys, e) < 0 ||
	    convert_ssh_arguments(
		ar, dict_take(variables, "ansible_ssh_common_args"), keys, keys, e) < 0 ||
	    convert_ssh_arguments(
		ar, dict_take(variables, "ansible_ssh_extra_args"), keys, keys, e) < 0)
		return -1;
	return 0;
}

/* Returns the variable as it may be used. What is only data is marked, by a tuple around it. */
static struct value *
admit(struct arena *ar, struct value *name, struct value *v, struct err *e)
{
	const char *text = value_show_text(ar, name);
	struct value *alone = dict_new(ar);
	struct value *keys = dict_new(ar);

	if (strcmp(text, ROSTER_FAULT_KEY) == 0)
		return err_null(e, "the name is thinctl's own");
	dict_put(alone, name, v);
	if (printed_check_key(ar, "minion_opts", alone, e) < 0 || take_keys(ar, alone, keys, e) < 0)
		return NULL;
	if (dict_take(keys, ROSTER_LOCAL_KEY) != NULL)
		dict_set_text(keys, "connection", "local");
	for (size_t i = 0; i < keys->len; i++)
		if (printed_check_key(ar, keys->keys[i]->str.ptr, keys->items[i], e) < 0)
			return NULL;
	if (alone->len == 0 || printed_is_setting(text, v) ||
	    strcmp(text, "ansible_group_priority") == 0)
		return v;
	struct value *marked = container_new(ar, VALUE_TUPLE);

	list_add(marked, v);
	return marked;
}

/* The variable that a text of the form "{{ NAME }}" stands for, or NULL. */
static struct value *
referred_to(struct arena *ar, const struct value *variables, const struct value *unsafe,
    const struct value *v)
{
	if (v->kind != VALUE_STR || dict_find(unsafe, v) != NULL)
		return NULL;
	struct str text = v->str;
	struct str name;

	if (!str_skip(&text, "{{") || !str_cut(text, "}}", &name, &text) || text.len > 0)
		return NULL;
	return dict_find(variables, value_str(ar, str_trim(name)));
}

/* That is how Ansible's guide has a readable file name the values of a vault. */
static int
follow_references(
    struct arena *ar, struct value *variables, const struct value *unsafe, struct err *e)
{
	for (size_t i = 0; i < variables->len; i++) {
		const char *name = value_show_text(ar, variables->keys[i]);
		struct value *v = variables->items[i];
		struct value *next;

		/* These may have been printed, and yet have no mark. */
		if (printed_is_setting(name, v))
			continue;
		for (int steps = 0; (next = referred_to(ar, variables, unsafe, v)) != NULL;
		     v = next)
			if (++steps > REFERENCES_MAX)
				return err_set(e,
				    "the references from %s go in a circle, or through more than "
				    "%d variables",
				    name, REFERENCES_MAX);
		if (v != variables->items[i] && v->kind == VALUE_TUPLE &&
		    (v = admit(ar, variables->keys[i], v->items[0], e)) == NULL)
			return err_wrap(e, "%s", name);
		container_replace(variables, i, v);
	}
	return 0;
}

struct value *
ansible_convert(
    struct arena *ar, struct value *variables, const struct value *unsafe, struct err *e)
{
	struct value *keys = dict_new(ar);
	struct value *opts = dict_ensure(keys, "minion_opts", VALUE_DICT);

	if (dict_text(variables, ROSTER_FAULT_KEY) != NULL)
		return err_null(e, "%s", dict_text(variables, ROSTER_FAULT_KEY));
	if (follow_references(ar, variables, unsafe, e) < 0 ||
	    take_keys(ar, variables, keys, e) < 0)
		return NULL;
	for (size_t i = 0; i < variables->len; i++)
		if (variables->items[i]->kind == VALUE_TUPLE)
			dict_put(dict_ensure(opts, SLS_VARIABLES, VALUE_DICT), variables->keys[i],
			    variables->items[i]->items[0]);
		else
			dict_put(opts, variables->keys[i], variables->items[i]);
	return keys;
}

struct value *
ansible_admit(struct arena *ar, const struct value *printed, const struct value *own)
{
	struct value *admitted = dict_new(ar);
	struct err e;

	for (size_t i = 0; i < printed->len; i++) {
		if (value_equal(dict_find(own, printed->keys[i]), printed->items[i]))
			continue;
		struct value *v = admit(ar, printed->keys[i], printed->items[i], &e);

		if (v == NULL)
			return inventory_fault(ar,
			    str_printf(
				ar, "%s: %s", value_show_text(ar, printed->keys[i]), e.text));
		dict_put(admitted, printed->keys[i], v);
	}
	return admitted;
}

void
ansible_warn_of_typos(struct arena *ar, const struct value *left, const char *id)
{
	struct str known;

	for (size_t i = 0; left != NULL && i < left->len; i++) {
		const char *written = value_show_text(ar, left->keys[i]);
		struct str name = str_of(str_ascii_lower(ar, str_of(written)));

		if (!str_skip(&name, "ansible_"))
			continue;
		struct spelling spelling = spell_start(name.ptr);

		for (size_t k = 0; k < COUNT_OF(conversions); k++)
			for (struct str rest = str_of(conversions[k][0]);
			     str_next_word(&rest, &known);)
				if (str_equal(name, known))
					spelling = (struct spelling){ name.ptr, name.ptr, 0 };
				else
					spell_consider(&spelling, str_dup(ar, known));
		if (spelling.best != NULL)
			log_warning("%s: '%s' has no effect; did you mean 'ansible_%s'?", id,
			    written, spelling.best);
	}
}
