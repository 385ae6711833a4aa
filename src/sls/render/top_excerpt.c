/*
 * The index starts with the digest of the text that Jinja gave, if the file has any, and the size
 * of its lines. It has a line for each entry that is only for IDs with a certain start, in sorted
 * order: "START NUMBER SECTION PLACE TARGET SLS...". NUMBER counts the entries above it that have a
 * line, and PLACE those that have none. The encoding of the latter comes last.
 */

#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/file_version.h"
#include "base/line.h"
#include "base/macros.h"
#include "base/memo.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/jinja.h"
#include "sls/files/roots.h"
#include "sls/host/host.h"
#include "sls/render/python.h"
#include "sls/render/renderer.h"
#include "sls/render/syntax.h"
#include "sls/render/template.h"
#include "sls/render/top_excerpt.h"
#include "wire/codec.h"

/* A smaller file is read about as quickly as its index. */
#define INDEXED_FROM KIB
#define WORD_BYTES ASCII_ALNUM "._-"
/* In place of an index: the text has to go through Jinja first. */
#define NEEDS_JINJA "jinja"

struct top_text {
	const struct sls_source *source;
	struct str text;
	const char *digest;
};

static bool
is_word(const struct value *v, const char *bytes)
{
	return v->kind == VALUE_STR && str_only(v->str, bytes);
}

static bool
is_for_few_hosts(const struct value *target, const struct value *entries)
{
	if (!is_word(target, WORD_BYTES "*?[]") || strspn(target->str.ptr, WORD_BYTES) == 0 ||
	    str_among(target->str.ptr, "and or not") || entries->kind != VALUE_LIST)
		return false;
	for (size_t i = 0; i < entries->len; i++)
		if (!is_word(entries->items[i], WORD_BYTES "/*"))
			return false;
	return true;
}

static bool
has_any(struct str text, const char *const *signs)
{
	for (; *signs != NULL; signs++)
		if (str_find(text, str_of(*signs)) != STR_NOT_FOUND)
			return true;
	return false;
}

/* The index is empty if the YAML cannot have one. */
static int
index_yaml(struct arena *ar, const void *context, struct str *index, struct err *e)
{
	const struct top_text *top = context;
	const struct value *data = renderer_run_native(ar, top->source, top->text, "yaml", e);
	struct value *others = dict_new_ordered(ar);
	struct value *lines = list_new(ar);
	struct buf out = buf_new(ar);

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
			const char *target = section->keys[k]->str.ptr;

			if (is_for_few_hosts(section->keys[k], section->items[k]))
				list_add(lines,
				    value_printf(ar, "%.*s %09zu %zu %zu %s %s\n",
					(int)strspn(target, WORD_BYTES), target, lines->len, i,
					kept->len, target,
					value_join(ar, section->items[k], " ").ptr));
			else
				dict_put(kept, section->keys[k], section->items[k]);
		}
	}
	struct str sorted = value_join(ar, value_sorted(ar, lines, NULL, false, e), "");

	buf_printf(&out, "%s %zu %s", top->digest, sorted.len, sorted.ptr);
	if (codec_encode(&out, others, e) == 0)
		*index = buf_str(&out);
	return 0;
}

/* All hosts get the answer, so Jinja must not run. */
static int
index_file(struct arena *ar, const void *source, struct str *index, struct err *e)
{
	struct top_text top = { .source = source, .digest = "" };

	*index = STR("");
	if (roots_read(ar, top.source->file, &top.text, e) < 0 ||
	    has_any(top.text, WORDS("#!", "#jinja2:", "sops")))
		return 0;
	top.text = utf8_without_bom(top.text);
	if (!has_any(top.text, WORDS("{{", "{%", "{#")))
		return index_yaml(ar, &top, index, e);
	/* With an include there is no excerpt, and the template would run a second time. */
	if (!has_any(top.text, WORDS("include")))
		*index = STR(NEEDS_JINJA);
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

/* Takes off the sorted lines that come before `start`. */
static struct str
lines_from(struct str lines, struct str start)
{
	for (size_t end = lines.len; end > 0;) {
		const char *above = memrchr(lines.ptr, '\n', end / 2);
		size_t middle = above != NULL ? (size_t)(above - lines.ptr) + 1 : 0;
		struct str rest = str_from(lines, middle);
		struct str line;

		text_next_line(&rest, &line);
		if (str_compare(line, start) < 0) {
			lines = rest;
			end -= middle + line.len;
		} else {
			end = middle;
		}
	}
	return lines;
}

/* The lines for each start of the ID, from their NUMBER on and in that order. */
static const struct value *
lines_for(struct arena *ar, struct str lines, const char *id)
{
	struct value *found = list_new(ar);
	struct str line;
	struct err ignored;

	for (int len = 1; id[len - 1] != '\0'; len++) {
		const char *start = str_printf(ar, "%.*s ", len, id);

		lines = lines_from(lines, str_of(start));
		while (str_skip(&lines, start) && str_next_line(&lines, &line))
			list_add(found, value_str(ar, line));
	}
	return value_sorted(ar, found, NULL, false, &ignored);
}

/* Goes on copying the entries of `others`, up to number `end`. */
static void
copy_others(struct value *section, const struct value *others, size_t *next, size_t end)
{
	for (; *next < end; ++*next)
		dict_put(section, others->keys[*next], others->items[*next]);
}

/* `index` is what follows the digest. */
static struct value *
take_excerpt(struct arena *ar, struct str index, const char *id)
{
	size_t size = take_number(&index);
	const struct value *lines = lines_for(ar, str_slice(index, 1, 1 + size), id);
	struct err ignored;
	const struct value *others = codec_decode(ar, str_from(index, 1 + size), &ignored);
	struct value *data = dict_new_ordered(ar);

	if (others == NULL)
		return NULL;
	size_t *next = arena_array(ar, others->len, sizeof(size_t));

	for (size_t i = 0; i < others->len; i++)
		dict_put(data, others->keys[i], dict_new_ordered(ar));
	for (size_t k = 0; k < lines->len; k++) {
		struct str line = lines->items[k]->str;
		struct str target;

		take_number(&line);
		size_t i = take_number(&line);

		copy_others(data->items[i], others->items[i], &next[i], take_number(&line));
		str_next_word(&line, &target);
		dict_put(data->items[i], value_str(ar, target),
		    list_split(ar, value_str(ar, line), " "));
	}
	for (size_t i = 0; i < others->len; i++)
		copy_others(data->items[i], others->items[i], &next[i], others->items[i]->len);
	return data;
}

/* Only the first text of a run is indexed, since each host may get another. */
static struct value *
render_excerpt(struct arena *ar, const struct sls_source *source, const char *key)
{
	struct jinja_output output;
	struct str index;
	struct err ignored;

	if (strcmp(sls_option(source->host, "renderer", ""), "yaml") == 0 ||
	    template_render(ar, source, NULL, &output, &ignored) < 0)
		return NULL;
	struct top_text top = { source, output.text, digest_of(ar, DIGEST_SHA256, output.text) };
	struct memo_question question = { str_of(str_printf(ar, "rendered %s", key)), index_yaml,
		&top };

	if (memo_ask_in_place(ar, question, &index, &ignored) == 0 && str_skip(&index, top.digest))
		return take_excerpt(ar, index, source->host->id);
	struct value *data = renderer_run_native(ar, source, top.text, "yaml", &ignored);

	return dict_get(data, "include") == NULL ? data : NULL;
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
	struct err ignored;

	if (!sls_flag(source->host, "shortcuts") || stat(source->file, &info) < 0 ||
	    info.st_size < (off_t)INDEXED_FROM || !str_only(str_of(id), WORD_BYTES) ||
	    !has_usual_renderers(ar, source))
		return NULL;
	const char *key = str_printf(ar, "top %s %s", file_version_of(ar, &info), source->file);

	if (memo_ask_in_place(ar, (struct memo_question){ str_of(key), index_file, source }, &index,
		&ignored) < 0 ||
	    index.len == 0)
		return NULL;
	return str_is(index, NEEDS_JINJA) ? render_excerpt(ar, source, key) :
					    take_excerpt(ar, index, id);
}
