#include <errno.h>
#include <string.h>

#include "base/ascii.h"
#include "base/path.h"
#include "data/container.h"
#include "states/docker/api.h"
#include "states/docker/fields.h"
#include "states/docker/find.h"

static const struct {
	const char *noun;
	const char *path;
} kinds[] = {
	[DOCKER_CONTAINER] = { "container", "/containers/%N/json" },
	[DOCKER_IMAGE] = { "image", "/images/%I/json" },
	[DOCKER_VOLUME] = { "volume", "/volumes/%N" },
	[DOCKER_NETWORK] = { "network", "/networks/%N" },
};

bool
docker_is_id(const char *name)
{
	struct str digits = str_of(name);

	str_skip(&digits, "sha256:");
	return digits.len >= DOCKER_SHORT_ID && str_only(digits, ASCII_HEX_LOWER);
}

const char *
docker_image_tagged(struct arena *ar, const char *image)
{
	if (docker_is_id(image) || strchr(path_basename(image), ':') != NULL)
		return image;
	return str_printf(ar, "%s:latest", image);
}

struct value *
docker_find(struct task *t, enum docker_kind kind, const char *name)
{
	if (kind == DOCKER_IMAGE)
		name = docker_image_tagged(t->arena, name);
	struct value *found = docker_get(t, kinds[kind].path, name);

	if (found == NULL)
		return t->err->sys == ENOENT ? value_none() : NULL;
	/* Docker takes a name such as "db" for the start of another thing's ID too. */
	if (kind != DOCKER_IMAGE && !docker_is_id(name) &&
	    strcmp(path_basename(docker_text(found, "Name")), name) != 0)
		return value_none();
	return found;
}

struct value *
docker_inspect(struct task *t, enum docker_kind kind, const char *name)
{
	struct value *found = docker_find(t, kind, name);

	if (value_is(found, VALUE_NONE))
		return err_null_unmet(t->err, "the %s %s does not exist", kinds[kind].noun, name);
	return found;
}

const char *
docker_listed_name(const struct value *item)
{
	const struct value *names = docker_field(item, "Names");

	/* A container that others link to is also listed as /OTHER/ALIAS. */
	for (size_t i = 0; i < names->len; i++) {
		const struct value *name = names->items[i];

		if (name->kind == VALUE_STR && str_find_last(name->str, STR("/")) == 0)
			return name->str.ptr + 1;
	}
	return docker_text(item, "Id");
}

struct value *
docker_names(struct state *st, const char *plural, struct value *list, const char *name)
{
	if (value_given(dict_get(st->low, plural)))
		return list;
	return list_of(st->arena, value_text(st->arena, name));
}
