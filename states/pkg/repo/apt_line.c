#include <string.h>

#include "base/buf.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/pkg/repo/apt_line.h"

static void
read_options(struct arena *ar, struct str options, struct apt_line *line)
{
	struct str option;

	while (str_next_word(&options, &option)) {
		if (str_skip(&option, "arch="))
			list_extend(
			    line->architectures, list_split(ar, value_str(ar, option), ","));
		else if (str_skip(&option, "signed-by="))
			line->signed_by = str_dup(ar, option);
		else
			list_add(line->options, value_str(ar, option));
	}
}

/* A disc's label, in brackets, may have spaces. */
static bool
next_uri(struct str *rest, struct str *uri)
{
	struct str whole = str_trim(*rest);
	size_t label_end = str_starts(whole, "cdrom:[") ? str_find(whole, STR("]")) : 0;

	*rest = str_from(whole, label_end);
	if (!str_next_word(rest, uri))
		return false;
	*uri = str_slice(whole, 0, label_end + uri->len);
	return true;
}

struct apt_line
apt_line_parse(struct arena *ar, const char *file, struct str text)
{
	struct apt_line line = { .file = file,
		.text = text,
		.signed_by = "",
		.architectures = list_new(ar),
		.options = list_new(ar),
		.comps = list_new(ar) };
	struct str rest = str_trim(text);
	struct str word;

	line.disabled = str_skip(&rest, "#");
	str_cut(rest, "#", &rest, &word);
	line.comment = str_dup(ar, str_trim(word));
	if (!str_next_word(&rest, &word) ||
	    !str_among(line.type = str_dup(ar, word), "deb deb-src rpm rpm-src"))
		return line;
	rest = str_trim(rest);
	if (str_skip(&rest, "[") && str_cut(rest, "]", &word, &rest))
		read_options(ar, word, &line);
	if (!next_uri(&rest, &word) || str_find(word, STR(":")) == STR_NOT_FOUND)
		return line;
	line.uri = str_dup(ar, word);
	line.valid = str_next_word(&rest, &word);
	line.dist = str_dup(ar, word);
	line.comps_offset = (size_t)(word.ptr + word.len - text.ptr);
	while (str_next_word(&rest, &word))
		list_add(line.comps, value_str(ar, word));
	return line;
}

void
apt_line_format(struct arena *ar, struct apt_line *line)
{
	struct value *options = list_new(ar);
	struct buf text = buf_new(ar);

	if (line->architectures->len > 0)
		list_add(options,
		    value_printf(ar, "arch=%s", value_join(ar, line->architectures, ",").ptr));
	if (*line->signed_by != '\0')
		list_add(options, value_printf(ar, "signed-by=%s", line->signed_by));
	list_extend(options, line->options);

	buf_printf(&text, "%s%s", line->disabled ? "# " : "", line->type);
	if (options->len > 0)
		buf_printf(&text, " [%s]", value_join(ar, options, " ").ptr);
	buf_printf(&text, " %s %s", line->uri, line->dist);
	line->comps_offset = text.len;
	if (line->comps->len > 0)
		buf_printf(&text, " %s", value_join(ar, line->comps, " ").ptr);
	if (*line->comment != '\0')
		buf_printf(&text, " #%s", line->comment);

	line->text = buf_str(&text);
}

void
apt_line_drop_components(struct arena *ar, struct apt_line *line, const struct value *comps)
{
	struct str rest = str_from(line->text, line->comps_offset);
	struct buf text = buf_new(ar);

	buf_add(&text, str_slice(line->text, 0, line->comps_offset));
	for (size_t i = 0; i < line->comps->len; i++) {
		const struct value *component = line->comps->items[i];
		size_t end = str_find(rest, component->str) + component->str.len;

		if (list_find(comps, component) == CONTAINER_NOT_FOUND)
			buf_add(&text, str_slice(rest, 0, end));
		rest = str_from(rest, end);
	}
	buf_add(&text, rest);
	*line = apt_line_parse(ar, line->file, buf_str(&text));
}

static bool
has_all(const struct value *list, const struct value *items)
{
	for (size_t i = 0; i < items->len; i++)
		if (list_find(list, items->items[i]) == CONTAINER_NOT_FOUND)
			return false;
	return true;
}

static bool
same_members(const struct value *a, const struct value *b)
{
	return has_all(a, b) && has_all(b, a);
}

bool
apt_line_same(const struct apt_line *a, const struct apt_line *b)
{
	return a->disabled == b->disabled && strcmp(a->type, b->type) == 0 &&
	    strcmp(a->uri, b->uri) == 0 && strcmp(a->dist, b->dist) == 0 &&
	    strcmp(a->signed_by, b->signed_by) == 0 && strcmp(a->comment, b->comment) == 0 &&
	    same_members(a->comps, b->comps) && same_members(a->architectures, b->architectures) &&
	    same_members(a->options, b->options);
}

struct value *
apt_line_describe(struct arena *ar, const struct apt_line *line)
{
	struct value *repo = dict_new(ar);

	dict_set_text(repo, "file", line->file);
	dict_set(repo, "comps", line->comps);
	dict_set_bool(repo, "disabled", line->disabled);
	dict_set_bool(repo, "enabled", !line->disabled);
	dict_set_text(repo, "dist", line->dist);
	dict_set_text(repo, "type", line->type);
	dict_set_text(repo, "uri", line->uri);
	dict_set(repo, "line", value_str(ar, str_trim(line->text)));
	dict_set(repo, "architectures", line->architectures);
	dict_set_text(repo, "signedby", line->signed_by);
	return repo;
}
