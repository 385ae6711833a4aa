#include <string.h>
#include <strings.h>

#include "base/encode.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "states/mount/blkid.h"
#include "thin/agent.h"
#include "thin/tool.h"

/* NAME="value" pairs, in which a backslash protects a quote. */
static struct value *
parse_tags(struct task *t, struct str text)
{
	struct value *tags = dict_new(t->arena);
	struct str name;
	struct str value;

	for (const char **word = shell_split(t->arena, text, t->err); word != NULL && *word != NULL;
	     word++)
		if (str_cut(str_of(*word), "=", &name, &value))
			dict_put(tags, value_str(t->arena, name), value_str(t->arena, value));
	return tags;
}

struct value *
blkid_probe(struct task *t, const char *device)
{
	const char *text = device == NULL || *device != '-' ?
	    tool_output_optional(t, WORDS("blkid", device)) :
	    NULL;
	struct value *devices = dict_new(t->arena);
	struct str line;
	struct str path;
	struct str tags;

	for (struct str rest = str_of(text != NULL ? text : ""); str_next_line(&rest, &line);)
		if (str_cut(line, ": ", &path, &tags))
			dict_put(devices, value_str(t->arena, path), parse_tags(t, tags));
	return devices;
}

bool
blkid_is_tag(const char *spec)
{
	static const char *const prefixes[] = { "UUID=", "LABEL=", "PARTUUID=", "PARTLABEL=" };

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (strncasecmp(spec, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}

static bool
has_tag(const struct value *tags, const char *name, const char *value)
{
	int (*compare)(const char *, const char *) =
	    str_ends(str_of(name), "uuid") ? strcasecmp : strcmp;

	for (size_t i = 0; i < tags->len; i++)
		if (strcasecmp(tags->keys[i]->str.ptr, name) == 0)
			return compare(tags->items[i]->str.ptr, value) == 0;
	return false;
}

/* BusyBox's blkid cannot search. */
struct value *
blkid_search(struct task *t, const char *tag)
{
	struct value *devices = blkid_probe(t, NULL);
	struct str name;
	struct str value;

	str_cut(str_of(tag), "=", &name, &value);
	for (size_t i = devices->len; i-- > 0;)
		if (!has_tag(devices->items[i], str_ascii_lower(t->arena, name),
			str_replace(t->arena, value, "\"", "")))
			container_remove_at(devices, i);
	return devices;
}
