/*
 * The index starts with a line for each entry that names a host: "ID SECTION PLACE SLS...", where
 * PLACE counts the other entries above it. A NUL and the encoding of all other entries follow.
 */

#include <sys/stat.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/file_version.h"
#include "base/macros.h"
#include "base/memo.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/jinja.h"
#include "sls/files/roots.h"
#include "sls/host/host.h"
#include "sls/render/python.h"
#include "sls/render/renderer.h"
#include "sls/render/syntax.h"
#include "sls/render/top_excerpt.h"
#include "wire/codec.h"

/* A smaller file is read about as quickly as its index. */
#define INDEXED_FROM KIB
#define WORD_BYTES ASCII_ALNUM "._-"

static bool
is_word(const struct value *v, const char *bytes)
{
	return v->kind == VALUE_STR && str_only(v->str, bytes);
}

static bool
names_one_host(const struct value *target, const struct value *entries)
{
	if (!is_word(target, WORD_BYTES) || str_among(target->str.ptr, "and or not") ||
	    entries->kind != VALUE_LIST)
		return false;
	for (size_t i = 0; i < entries->len; i++)
		if (!is_word(entries->items[i], WORD_BYTES "/*"))
			return false;
	return true;
}

/* Whether the usual renderers would take the text for nothing but YAML. */
static bool
is_plain(struct str text)
{
	const char *const *sign = WORDS("{{", "{%", "{#", "#!", "#jinja2:", "sops");

	for (; *sign != NULL; sign++)
		if (str_find(text, str_of(*sign)) != STR_NOT_FOUND)
			return false;
	return true;
}

/* The index is empty if the file cannot have one. All hosts get it, so Jinja must not run. */
static int
build_index(struct arena *ar, const void *context, struct str *index, struct err *e)
{
	const struct sls_source *source = context;
	struct value *others = dict_new_ordered(ar);
	struct buf out = buf_new(ar);
	struct str text;
	const struct value *data = roots_read(ar, source->file, &text, e) == 0 && is_plain(text) ?
	    renderer_run(ar, source, &text, "yaml", e) :
	    NULL;

	*index = STR("");
	if (!value_is(data, VALUE_DICT) || dict_get(data, "include") != NULL)
		return 0;
	for (size_t i = 0; i < data->len; i++) {
		const struct value *section = data->items[i];
		struct value *kept = dict_new_ordered(ar);

		if (section->kind != VALUE_DICT)
			return 0;
		dict_put(others, data->keys[i], kept);
		for (size_t k = 0; k < section->len; k++) {
			if (names_one_host(section->keys[k], section->items[k]))
				buf_printf(&out, "\n%s %zu %zu %s", section->keys[k]->str.ptr, i,
				    kept->len, value_join(ar, section->items[k], " ").ptr);
			else
				dict_put(kept, section->keys[k], section->items[k]);
		}
	}
	buf_add_char(&out, '\0');
	if (codec_encode(&out, others, e) == 0)
		*index = buf_str(&out);
	return 0;
}

static size_t
take_number(struct str *line)
{
	int64_t number = 0;
	struct str word;

	str_next_word(line, &word);
	str_to_int(word, 10, &number);
	return (size_t)number;
}

/* `line` is what follows the ID in the index. */
static void
put_back(struct arena *ar, struct value *data, const char *id, struct str line)
{
	size_t number = take_number(&line);
	size_t place = take_number(&line);
	const struct value *others = data->items[number];
	struct value *section = dict_new_ordered(ar);

	for (size_t i = 0; i <= others->len; i++) {
		if (i == place)
			dict_set(section, id, list_split(ar, value_str(ar, line), " "));
		if (i < others->len)
			dict_put(section, others->keys[i], others->items[i]);
	}
	container_replace(data, number, section);
}

/* As in Salt, a top file has the options of `jinja_env`, not those of SLS files. */
static bool
has_usual_syntax(struct arena *ar, const struct sls_host *h)
{
	struct jinja_syntax syntax = syntax_of_settings(ar, h, false);

	return syntax.block_start == NULL && syntax.variable_start == NULL &&
	    syntax.comment_start == NULL && syntax.line_statement_prefix == NULL &&
	    syntax.line_comment_prefix == NULL;
}

static bool
has_usual_renderers(struct arena *ar, const struct sls_source *source)
{
	return str_among(
		   sls_option(source->host, "renderer", "yaml"), "jinja|yaml yaml_jinja yaml") &&
	    has_usual_syntax(ar, source->host) &&
	    !python_may_be_own(source, "renderers", "jinja", true) &&
	    !python_may_be_own(source, "renderers", "yaml", true);
}

struct value *
top_excerpt(struct arena *ar, const struct sls_source *source)
{
	const char *id = source->host->id;
	struct stat info;
	struct str index;
	struct str line;
	struct err ignored;

	if (!sls_flag(source->host, "shortcuts") || stat(source->file, &info) < 0 ||
	    info.st_size < (off_t)INDEXED_FROM || !str_only(str_of(id), WORD_BYTES) ||
	    !has_usual_renderers(ar, source))
		return NULL;
	const char *key = str_printf(ar, "top %s %s", file_version_of(ar, &info), source->file);

	if (memo_ask(ar, (struct memo_question){ str_of(key), build_index, source }, &index,
		&ignored) < 0 ||
	    index.len == 0)
		return NULL;
	struct str rest = str_of(index.ptr);
	struct value *data = codec_decode(ar, str_from(index, rest.len + 1), &ignored);
	const char *start = str_printf(ar, "\n%s ", id);

	while (data != NULL && str_cut(rest, start, &line, &rest))
		put_back(ar, data, id, str_slice(rest, 0, str_find(rest, STR("\n"))));
	return data;
}
