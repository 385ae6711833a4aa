/*
 * A server fills in defaults and respells what it is given, so its description of a container does
 * not tell what was asked for. A container therefore gets a label with a digest of each argument.
 * One that something else has created is judged by its description alone.
 */

#include <string.h>

#include "base/digest.h"
#include "base/path.h"
#include "base/secret.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "states/docker/endpoint.h"
#include "states/docker/fields.h"
#include "states/docker/input.h"
#include "states/docker/options.h"

#define LABEL "thinctl.arguments"
#define DIGEST_DIGITS 16
/* What podman adds to every container. */
#define STOCK_VARIABLES "container HOME HOSTNAME PATH TERM"
#define STOCK_MOUNT_FLAGS "rw rprivate rbind nosuid nodev"

enum {
	PRESET = 1 << 0, /* a server has a default of its own */
	LIVE =
	    1 << 1, /* the label cannot vouch for it: `docker update` changes it, or it is secret */
};

#define SPEC_ROW(word, other, field, ...) \
	ARG_NAMED(#word, struct docker_options, values[OPTION_##word], ARG_ANY, field, \
	    .alias = (other)),
#define CONVERSION(word, other, field, kind, flags) docker_as_##kind,
#define FLAGS(word, other, field, kind, flags) flags,

/* A row's help is its field. */
static const struct arg_spec rows[] = { EACH_OPTION(SPEC_ROW){ 0 } };
static docker_input *const conversions[] = { EACH_OPTION(CONVERSION) };
static const unsigned char flags[] = { EACH_OPTION(FLAGS) };

const struct arg_spec docker_translation_spec[] = {
	ARG_REFUSED("skip_translate"),
	ARG_REFUSED("ignore_collisions"),
	ARG_WITHOUT_EFFECT("validate_ip_addrs", "Docker checks addresses"),
	{ 0 },
};

const struct arg_spec docker_options_spec[] = {
	ARGS_OF(docker_translation_spec),
	ARG(struct docker_options, client_timeout, ARG_NUMBER,
	    "the seconds for which a pull may be silent", .fallback = "60"),
	ARG(struct docker_options, networks, ARG_ANY, "all of its networks, with their settings"),
	ARGS_OF(rows),
	ARG_WITHOUT_EFFECT("detach", "nothing is attached to a container"),
	ARG_REFUSED("cpu_group"),
	ARG_REFUSED("host_config"),
	ARG_REFUSED("kernel_memory"),
	ARG_REFUSED("lxc_conf"),
	ARG_REFUSED("networking_config"),
	ARG_REFUSED("platform"),
	ARG(struct docker_options, others, ARG_KEYWORDS, "ignored"),
	{ 0 },
};

int
docker_options_convert(struct task *t, const struct docker_options *given, struct docker_options *o)
{
	struct arena *ar = t->arena;
	struct value **v = o->values;

	*o = *given;
	for (size_t i = 0; i < OPTION_COUNT; i++)
		if (!value_given(v[i]))
			v[i] = NULL;
		else if ((v[i] = conversions[i](t, v[i])) == NULL)
			return err_wrap(t->err, "%s", rows[i].name);

	const struct value *bound = v[OPTION_port_bindings];
	const char *test = dict_text(v[OPTION_healthcheck], "Test");

	if (bound != NULL && v[OPTION_ports] == NULL)
		v[OPTION_ports] = dict_new(ar);
	for (size_t i = 0; bound != NULL && i < bound->len; i++)
		dict_put(v[OPTION_ports], bound->keys[i], dict_new(ar));
	if (test != NULL) {
		struct value *words = dict_ensure(v[OPTION_healthcheck], "Test", VALUE_LIST);

		list_add_text(words, "CMD-SHELL");
		list_add_text(words, test);
	}
	if (!value_given(o->networks))
		o->networks = NULL;
	else if ((o->networks = docker_endpoints_convert(t, o->networks)) == NULL)
		return err_wrap(t->err, "networks");
	return 0;
}

/* The option's entry in the label, or NULL if it asks for nothing. */
static const char *
label_entry(struct task *t, const struct docker_options *o, size_t option)
{
	struct arena *ar = t->arena;
	const struct value *v = o->values[option];
	struct buf json = buf_new(ar);

	if (v == NULL || (!value_truthy(v) && v->kind != VALUE_INT && option != OPTION_entrypoint))
		return NULL;
	/* A label is shown in more places than the environment, and a digest can be guessed at. */
	if (option == OPTION_environment)
		v = value_sorted_keys(ar, v);
	json_write(&json, v, (struct json_format){ .sort_keys = true, .lenient = true }, t->err);
	return str_printf(ar, "%s=%.*s", rows[option].name, DIGEST_DIGITS,
	    digest_of(ar, DIGEST_SHA256, buf_str(&json)));
}

struct value *
docker_options_request(struct task *t, const struct docker_options *o, const char *image)
{
	struct arena *ar = t->arena;
	struct value *all = docker_dict(ar, "HostConfig.NetworkMode", value_text(ar, "default"));
	struct value *request = dict_ensure(all, "Config", VALUE_DICT);
	const struct value *variables = o->values[OPTION_environment];
	struct value *environment = list_new(ar);
	struct buf label = buf_new(ar);

	for (size_t i = 0; i < OPTION_COUNT; i++) {
		const char *entry = label_entry(t, o, i);

		if (o->values[i] != NULL)
			docker_put(ar, all, rows[i].help, value_copy(ar, o->values[i]));
		if (entry != NULL)
			buf_printf(&label, "%s ", entry);
	}
	for (size_t i = 0; variables != NULL && i < variables->len; i++)
		list_add(environment,
		    value_printf(
			ar, "%s=%s", variables->keys[i]->str.ptr, variables->items[i]->str.ptr));
	dict_set(request, "Env", environment);
	dict_set(dict_ensure(request, "Labels", VALUE_DICT), LABEL,
	    value_str(ar, str_trim(buf_str(&label))));
	dict_set_text(request, "Image", image);
	dict_set(request, "HostConfig", dict_get(all, "HostConfig"));
	return request;
}

static struct value *
plain_bind(struct arena *ar, struct str bind)
{
	struct buf plain = buf_new(ar);
	size_t colon = str_find_last(bind, STR(":"));
	struct str flag;

	if (colon == str_find(bind, STR(":")))
		return value_str(ar, bind);
	struct str rest = str_from(bind, colon + 1);
	const char *separator = ":";

	buf_add(&plain, str_slice(bind, 0, colon));
	while (str_next_field(&rest, ",", &flag)) {
		if (str_among(str_dup(ar, flag), STOCK_MOUNT_FLAGS))
			continue;
		buf_printf(&plain, "%s%.*s", separator, STR_ARG(flag));
		separator = ",";
	}
	return value_from_buf(&plain);
}

/* Docker describes the link db:alias as /db:/web/alias. */
static struct value *
plain_link(struct arena *ar, struct str link)
{
	struct str name;
	struct str alias = STR("");

	str_skip(&link, "/");
	str_cut(link, ":", &name, &alias);
	return value_printf(ar, "%.*s:%s", STR_ARG(name), path_basename(str_dup(ar, alias)));
}

/* One spelling for what a state, an image and a container's description say. */
static struct value *
plain(struct arena *ar, size_t option, struct value *v)
{
	struct value *list = list_new(ar);
	struct value *dict = dict_new(ar);
	struct str name;
	struct str rest;

	if (v == NULL)
		return value_none();
	switch (option) {
	case OPTION_binds:
	case OPTION_links:
		for (size_t i = 0; i < v->len; i++)
			list_add(list,
			    (option == OPTION_binds ? plain_bind : plain_link)(
				ar, value_show(ar, v->items[i])));
		return list;
	case OPTION_environment:
		if (v->kind == VALUE_DICT)
			return v;
		for (size_t i = 0; i < v->len; i++)
			if (str_cut(value_show(ar, v->items[i]), "=", &name, &rest))
				dict_put(dict, value_str(ar, name), value_str(ar, rest));
		return dict;
	case OPTION_labels:
		dict_extend(dict, v);
		dict_take(dict, LABEL);
		return dict;
	case OPTION_network_mode:
	case OPTION_pid_mode:
	case OPTION_uts_mode:
		return str_among(value_show_text(ar, v), "default bridge private") ? value_none() :
										     v;
	case OPTION_restart_policy:
		return str_among(docker_text(v, "Name"), "always on-failure unless-stopped") ?
		    v :
		    value_none();
	default:
		return v;
	}
}

/* What a new container would have, where the image has `inherited`. */
static struct value *
with_inherited(struct arena *ar, size_t option, struct value *wanted, struct value *inherited,
    const struct value *found)
{
	if (inherited->kind != VALUE_DICT)
		return value_given(wanted) ? wanted : inherited;
	struct value *all = container_clone(ar, inherited);

	for (size_t i = 0; option == OPTION_environment && i < found->len; i++)
		if (dict_find(all, found->keys[i]) == NULL &&
		    str_among(found->keys[i]->str.ptr, STOCK_VARIABLES))
			dict_put(all, found->keys[i], found->items[i]);
	dict_extend(all, wanted);
	return all;
}

/* The names of the variables that `other` does not have alike, each with a mask. */
static struct value *
masked_difference(struct arena *ar, const struct value *variables, const struct value *other)
{
	struct value *masked = dict_new(ar);

	for (size_t i = 0; i < variables->len; i++)
		if (!value_equal(variables->items[i], dict_find(other, variables->keys[i])))
			dict_put(masked, variables->keys[i], value_text(ar, SECRET_MASK));
	return masked;
}

static bool
is_described(size_t option, const struct value *found, const struct value *expected)
{
	if (option == OPTION_command || option == OPTION_entrypoint)
		return value_equal(found, expected) || (found->len == 0 && expected->len == 0);
	return docker_same(found, expected);
}

/* Returns {old, new}, or NULL if the container is as wanted. */
static struct value *
compare(struct task *t, const struct docker_options *o, size_t option,
    const struct value *container, const struct value *image)
{
	struct arena *ar = t->arena;
	const char *field = rows[option].help;
	const char *label = dict_text(docker_field(container, "Config.Labels"), LABEL);
	const char *entry = label_entry(t, o, option);
	struct value *found = plain(ar, option, docker_field(container, field));
	struct value *wanted = entry != NULL ? plain(ar, option, o->values[option]) : value_none();
	struct value *expected = with_inherited(
	    ar, option, wanted, plain(ar, option, docker_field(image, field)), found);
	bool is_right = is_described(option, found, expected);

	if (label == NULL && entry == NULL) {
		is_right |= (flags[option] & PRESET) || !value_truthy(found);
	} else if (label == NULL) {
		/* Salt lists the paths of `binds` among the volumes. */
		is_right |= option == OPTION_volumes && docker_covers(found, wanted);
	} else if (entry == NULL) {
		const char *spaced = str_printf(ar, " %s", label);

		is_right = strstr(spaced, str_printf(ar, " %s=", rows[option].name)) == NULL;
	} else if (str_among(entry, label)) {
		is_right = !(flags[option] & LIVE) || docker_covers(found, wanted);
	}
	if (is_right)
		return NULL;
	if (option == OPTION_environment)
		return docker_old_new(ar, masked_difference(ar, found, expected),
		    masked_difference(ar, expected, found));
	return docker_old_new(ar, found, expected);
}

struct value *
docker_options_compare(struct task *t, const struct docker_options *o,
    const struct value *container, const struct value *image)
{
	struct value *differences = dict_new(t->arena);

	for (size_t i = 0; i < OPTION_COUNT; i++)
		docker_put(t->arena, differences, rows[i].help, compare(t, o, i, container, image));
	return differences;
}
