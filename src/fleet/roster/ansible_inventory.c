#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "fleet/roster/ansible_files.h"
#include "fleet/roster/ansible_inventory.h"
#include "sls/host/location.h"

#define HOSTS_PER_PATTERN_MAX 100000
/* In the order of a range. */
#define LETTERS ASCII_LOWER ASCII_UPPER

struct ansible_inventory
ansible_inventory_new(struct ansible_files *f)
{
	return (struct ansible_inventory){ f->arena, f, dict_new(f->arena), dict_new(f->arena) };
}

struct value *
ansible_group(struct ansible_inventory *inv, const char *name)
{
	struct value *group = dict_ensure(inv->groups, name, VALUE_DICT);

	dict_ensure(group, "hosts", VALUE_LIST);
	dict_ensure(group, "children", VALUE_LIST);
	dict_ensure(group, "vars", VALUE_DICT);
	return group;
}

/* [01:10], [a:f], or either with a step. Returns false if it is no range. */
static bool
list_range(struct arena *ar, struct str range, struct value *items)
{
	struct str first;
	struct str last;
	struct str stride;
	int64_t from = 0;
	int64_t to;
	int64_t step = 1;

	if (!str_cut(range, ":", &first, &last) ||
	    (str_cut(last, ":", &last, &stride) && !str_to_int(stride, 10, &step)))
		return false;
	bool letters = first.len == 1 && last.len == 1 && isalpha((unsigned char)*first.ptr) &&
	    isalpha((unsigned char)*last.ptr);

	if (letters) {
		from = (int64_t)str_find(STR(LETTERS), first);
		to = (int64_t)str_find(STR(LETTERS), last);
	} else if ((first.len > 0 && !str_to_int(first, 10, &from)) || !str_to_int(last, 10, &to)) {
		return false;
	}
	if (from < 0 || to < from || step < 1 || step > INT32_MAX ||
	    to - from > HOSTS_PER_PATTERN_MAX || to > INT32_MAX)
		return false;
	for (int64_t n = from; n <= to; n += step)
		list_add(items,
		    letters ? value_printf(ar, "%c", (LETTERS)[n]) :
			      value_printf(ar, "%0*" PRId64,
				  str_starts(first, "0") ? (int)first.len : 1, n));
	return true;
}

static int
expand(struct arena *ar, const char *done, struct str rest, struct value *names, struct err *e)
{
	struct value *items = list_new(ar);
	struct str head;
	struct str range;

	if (names->len > HOSTS_PER_PATTERN_MAX)
		return err_set(e, "a pattern stands for more than %d hosts", HOSTS_PER_PATTERN_MAX);
	if (!str_cut(rest, "[", &head, &rest)) {
		list_add(names, value_printf(ar, "%s%.*s", done, STR_ARG(head)));
		return 0;
	}
	if (!str_cut(rest, "]", &range, &rest) || !list_range(ar, range, items))
		return err_set(e, "[%.*s] is not a range such as [01:10] or [a:f]", STR_ARG(range));
	for (size_t i = 0; i < items->len; i++)
		if (expand(ar,
			str_printf(ar, "%s%.*s%s", done, STR_ARG(head), items->items[i]->str.ptr),
			rest, names, e) < 0)
			return -1;
	return 0;
}

/* Takes ":PORT" off a pattern. The colons of a range and of an IPv6 address are not that. */
static int64_t
take_port(struct arena *ar, struct str *pattern)
{
	size_t bracket = str_find_last(*pattern, STR("]"));
	size_t tail_at = bracket != STR_NOT_FOUND ? bracket : 0;
	struct str before;
	struct str digits;
	int64_t port = 0;

	if (str_cut(str_from(*pattern, tail_at), ":", &before, &digits) &&
	    str_to_int(digits, 10, &port))
		pattern->len = tail_at + before.len;
	struct str inner = str_slice(*pattern, 1, pattern->len - 1);

	/* Before a port, any host may be in brackets. */
	if (str_starts(*pattern, "[") && str_ends(*pattern, "]") &&
	    (str_find(inner, STR("::")) != STR_NOT_FOUND ||
		(port > 0 && !str_glob("*]*[[]*", str_dup(ar, inner)))))
		*pattern = inner;
	return port;
}

static int
add_hosts(struct ansible_inventory *inv, const char *group, struct str pattern,
    const struct origin *origin, const struct value *variables, struct err *e)
{
	struct arena *ar = inv->arena;
	struct value *names = list_new(ar);
	int64_t port = take_port(ar, &pattern);

	if (expand(ar, "", pattern, names, e) < 0)
		return -1;
	for (size_t i = 0; i < names->len; i++) {
		names->items[i]->origin = origin;
		struct value *own = dict_find(inv->hosts, names->items[i]);

		/* A port after the name counts only where the host is first named. */
		if (own == NULL) {
			dict_put(inv->hosts, names->items[i], own = dict_new(ar));
			if (port > 0)
				dict_set_int(own, "ansible_port", port);
		}
		dict_extend(own, variables);
		list_add(dict_get(ansible_group(inv, group), "hosts"), names->items[i]);
	}
	return 0;
}

/* Outside quotes a comment may start anywhere, even within a word. */
static struct str
without_comment(struct str line)
{
	char quote = 0;

	for (size_t i = 0; i < line.len; i++) {
		char c = line.ptr[i];

		if (quote == 0 && c == '#')
			return str_trim(str_slice(line, 0, i));
		if (c == '\\' && quote != '\'')
			i++;
		else if (c == quote || (quote == 0 && (c == '"' || c == '\'')))
			quote = (char)(c == quote ? 0 : c);
	}
	return line;
}

/*
 * Of Python's literals, those that matter here: whole numbers, constants and quoted text. Only a
 * literal can have a comment after it; any other text is taken whole.
 */
static struct value *
ini_value(struct arena *ar, struct str text)
{
	struct str bare = without_comment(text);
	struct str digits = str_from(bare, str_starts(bare, "-") || str_starts(bare, "+"));
	struct value *number = yaml_scalar(ar, bare);

	if (bare.len >= 2 && (*bare.ptr == '"' || *bare.ptr == '\'') &&
	    bare.ptr[bare.len - 1] == *bare.ptr)
		return value_str(ar, str_slice(bare, 1, bare.len - 1));
	if (str_is(bare, "True") || str_is(bare, "False"))
		return value_bool(str_is(bare, "True"));
	if (str_is(bare, "None"))
		return value_none();
	bool is_decimal =
	    str_is(digits, "0") || (!str_starts(digits, "0") && str_only(digits, ASCII_DIGITS "_"));

	return value_is(number, VALUE_INT) && (is_decimal || str_starts(digits, "0x")) ?
	    number :
	    value_str(ar, text);
}

static int
read_assignment(struct arena *ar, struct str text, struct value *variables, struct err *e)
{
	struct str name;
	struct str value;

	if (!str_cut(text, "=", &name, &value) || str_trim(name).len == 0)
		return err_set(e, "a variable must be written as NAME=VALUE");
	dict_put(variables, value_str(ar, str_trim(name)), ini_value(ar, str_trim(value)));
	return 0;
}

static int
read_host_line(struct ansible_inventory *inv, const char *group, struct str line,
    struct origin origin, struct err *e)
{
	struct arena *ar = inv->arena;
	const char **words = shell_split(ar, without_comment(line), e);
	struct origin *kept = ARENA_NEW(ar, struct origin);
	struct value *variables = dict_new(ar);

	if (words == NULL || words[0] == NULL)
		return words == NULL ? -1 : 0;
	*kept = origin;
	for (const char *const *word = words + 1; *word != NULL; word++)
		if (read_assignment(ar, str_of(*word), variables, e) < 0)
			return -1;
	return add_hosts(inv, group, str_of(words[0]), kept, variables, e);
}

static int
read_ini(struct ansible_inventory *inv, const char *path, struct str text, struct err *e)
{
	struct arena *ar = inv->arena;
	const char *group = "ungrouped";
	struct value *undefined = dict_new(ar); /* groups with only variables so far: the line */
	struct str kind = STR("");
	struct str line;
	int rc = 0;

	for (size_t number = 1; str_next_line(&text, &line); number++) {
		line = str_trim(line);
		struct str bare = without_comment(line);
		struct str name;

		if (bare.len == 0 || str_starts(line, ";"))
			continue;
		if (str_starts(bare, "[") && str_ends(bare, "]") &&
		    str_find(bare, STR("::")) == STR_NOT_FOUND) {
			str_cut(str_slice(bare, 1, bare.len - 1), ":", &name, &kind);
			group = str_dup(ar, str_trim(name));
			if (!str_is(kind, "vars"))
				dict_take(undefined, group);
			else if (dict_get(inv->groups, group) == NULL &&
			    !str_among(group, "all ungrouped"))
				dict_set_int(undefined, group, (int64_t)number);
			ansible_group(inv, group);
			if (kind.len > 0 && !str_is(kind, "vars") && !str_is(kind, "children") &&
			    !str_is(kind, "hosts"))
				rc = err_set(
				    e, "a section is [GROUP], [GROUP:vars] or [GROUP:children]");
		} else if (str_is(kind, "vars")) {
			rc = read_assignment(
			    ar, line, dict_get(ansible_group(inv, group), "vars"), e);
		} else if (str_is(kind, "children")) {
			list_add(
			    dict_get(ansible_group(inv, group), "children"), value_str(ar, bare));
		} else {
			rc = read_host_line(inv, group, line, (struct origin){ path, number }, e);
		}
		if (rc < 0)
			return err_wrap(e, "%s:%zu", path, number);
	}
	if (undefined->len > 0)
		return err_set(e,
		    "%s:%" PRId64 ": the group '%s' has variables, and is not defined", path,
		    undefined->items[0]->integer, undefined->keys[0]->str.ptr);
	return 0;
}

static int
read_yaml_hosts(struct ansible_inventory *inv, const char *group, const struct value *hosts,
    const char *path, struct err *e)
{
	for (size_t i = 0; i < hosts->len; i++) {
		const char *location = location_of_key(inv->arena, hosts->keys[i], path);

		if (value_given(hosts->items[i]) && hosts->items[i]->kind != VALUE_DICT)
			return err_set(
			    e, "%s: a host must have a mapping of variables, or nothing", location);
		if (add_hosts(inv, group, value_show(inv->arena, hosts->keys[i]),
			hosts->keys[i]->origin, hosts->items[i], e) < 0)
			return err_wrap(e, "%s", location);
	}
	return 0;
}

static int
read_yaml_groups(struct ansible_inventory *inv, const struct value *groups, struct value *siblings,
    const char *path, struct err *e)
{
	struct arena *ar = inv->arena;

	for (size_t i = 0; i < groups->len; i++) {
		const char *name = value_show_text(ar, groups->keys[i]);
		struct value *group = ansible_group(inv, name);
		const struct value *body = groups->items[i];

		list_add_text(siblings, name);
		if (value_given(body) && body->kind != VALUE_DICT)
			return err_set(e, "%s: a group must have hosts, children or vars",
			    location_of_key(ar, groups->keys[i], path));
		for (size_t k = 0; k < body->len; k++) {
			const char *part = value_show_text(ar, body->keys[k]);
			struct value *v = body->items[k];

			/* A single name may stand for a mapping with that key. */
			if (v->kind == VALUE_STR) {
				v = dict_new(ar);
				dict_put(v, body->items[k], value_none());
			}
			if (!str_among(part, "hosts children vars") ||
			    (value_given(v) && v->kind != VALUE_DICT))
				return err_set(e,
				    "%s: a group has only the mappings hosts, children and vars",
				    location_of_key(ar, body->keys[k], path));
			if (*part == 'v')
				dict_extend(dict_get(group, "vars"), v);
			else if ((*part == 'h' ? read_yaml_hosts(inv, name, v, path, e) :
						 read_yaml_groups(inv, v,
						     dict_get(group, "children"), path, e)) < 0)
				return -1;
		}
	}
	return 0;
}

/* If the file name does not tell the format, the first line that is not a comment does. */
static bool
looks_like_yaml(const char *path, struct str text)
{
	struct str line;
	struct str word;

	if (str_glob("*.y*ml", path) || str_glob("*.json", path))
		return true;
	while (str_next_line(&text, &line)) {
		line = without_comment(str_trim(line));
		if (line.len > 0 && !str_starts(line, ";"))
			return (str_next_word(&line, &word) && str_ends(word, ":")) ||
			    str_starts(word, "---") || str_starts(word, "{");
	}
	return false;
}

int
ansible_inventory_parse(
    struct ansible_inventory *inv, const char *path, struct str text, struct err *e)
{
	if (str_find(text, STR("\n")) == STR_NOT_FOUND)
		text = str_of(str_replace(inv->arena, text, "\r", "\n"));
	if (!looks_like_yaml(path, text))
		return read_ini(inv, path, text, e);
	const struct value *file = ansible_load_yaml(inv->files, path, text, e);

	if (file == NULL)
		return -1;
	if (value_given(file) && file->kind != VALUE_DICT)
		return err_set(e, "%s must map groups to their hosts", path);
	if (dict_text(file, "plugin") != NULL)
		return 1;
	return read_yaml_groups(inv, file, list_new(inv->arena), path, e);
}

void
ansible_inventory_merge(struct ansible_inventory *inv, const struct ansible_inventory *later)
{
	for (size_t i = 0; i < later->hosts->len; i++) {
		if (dict_find(inv->hosts, later->hosts->keys[i]) == NULL)
			dict_put(inv->hosts, later->hosts->keys[i], dict_new(inv->arena));
		dict_extend(dict_find(inv->hosts, later->hosts->keys[i]), later->hosts->items[i]);
	}
	for (size_t i = 0; i < later->groups->len; i++) {
		struct value *group = ansible_group(inv, later->groups->keys[i]->str.ptr);
		const struct value *more = later->groups->items[i];

		list_extend(dict_get(group, "hosts"), dict_get(more, "hosts"));
		list_extend(dict_get(group, "children"), dict_get(more, "children"));
		dict_extend(dict_get(group, "vars"), dict_get(more, "vars"));
	}
}
