#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/path.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/defects.h"
#include "jinja/jinja.h"
#include "jinja/runtime.h"
#include "sls/files/grant.h"
#include "sls/files/roots.h"
#include "sls/files/seen.h"
#include "sls/filters/filters.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/parse_once.h"
#include "sls/render/objects.h"
#include "sls/render/sealed.h"
#include "sls/render/syntax.h"
#include "sls/render/template.h"

struct parsed {
	const struct jinja_template *template;
	struct jinja_syntax syntax;
	bool final_newline;
	bool has_bom; /* the text had one, whether or not it was dropped */
	bool drops_bom;
};

static const struct value_class parsed_class = { .name = "template" };

static bool
is_sls(const struct sls_source *source)
{
	return source->sls != NULL && *source->sls != '\0';
}

/* The newline of a header goes with it. */
static bool
ends_with_newline(struct str text, const char *header)
{
	if (header != NULL) {
		text = str_from(text, str_find(text, str_of(header)) + strlen(header));
		str_skip(&text, "\r");
		str_skip(&text, "\n");
	}
	return str_ends(text, "\n");
}

static struct parsed *
parse(struct arena *ar, const struct sls_source *source, const struct jinja_env *env,
    const char *name, const char *file, struct str text, struct err *e)
{
	struct parsed *parsed = ARENA_NEW(ar, struct parsed);
	struct jinja_env own = *env;

	/* In a managed template, a byte order mark is meant. */
	parsed->has_bom = utf8_without_bom(text).len < text.len;
	parsed->drops_bom = source->sls != NULL;
	if (parsed->drops_bom)
		text = utf8_without_bom(text);
	own.syntax = parsed->syntax = syntax_of_template(ar, &env->syntax, file, text);
	parsed->final_newline = ends_with_newline(text, own.syntax.header);
	struct template_text template = { &own, syntax_key(ar, &own.syntax),
		str_dup(ar, str_of(name)), str_dup(ar, str_of(file)), text };

	parsed->template = parse_template_once(source->host, ar, &template, e);
	return parsed->template != NULL ? parsed : NULL;
}

static bool
suits(const struct parsed *parsed, const struct sls_source *source)
{
	return !parsed->has_bom || parsed->drops_bom == (source->sls != NULL);
}

static struct parsed *
parse_file(struct arena *ar, const struct sls_source *source, const struct jinja_env *env,
    const char *name, const char *file, bool is_import, struct err *e)
{
	struct sls_host *h = source->host;
	struct seen *seen = sls_source_roots(source)->seen;
	const char *key = str_printf(ar, "%s%d%d%s|%s %s", syntax_key(ar, &env->syntax), is_import,
	    source->caller == CALLER_HOST, name, seen_version(seen, ar, file), file);
	const struct value *known = dict_get(h->render.templates, key);
	struct str text;

	if (known != NULL && suits(known->self, source))
		return known->self;
	if (seen_read(seen, ar, file, &text, e) < 0 ||
	    (is_import && sealed_import(ar, source, file, &text, e) < 0))
		return NULL;
	struct parsed *parsed = parse(h->notes, source, env, name, file, text, e);

	if (parsed != NULL)
		dict_set(h->render.templates, key, value_object(h->notes, &parsed_class, parsed));
	return parsed;
}

static void
set_location(struct arena *ar, struct value *variables, const char *file, const char *dir)
{
	dict_set_text(variables, "tplfile", file);
	dict_set_text(variables, "tpldir", *dir != '\0' ? dir : ".");
	dict_set_text(variables, "tpldot", str_replace(ar, str_of(dir), "/", "."));
}

/*
 * Salt resolves "./x" against the template that it loaded last, whichever that was. Where that
 * finds nothing, the importing template's own directory is what was meant.
 */
static const char *
resolve_relative(struct jinja *j, const char *name, const struct jinja_template *from)
{
	const struct sls_source *source = j->context;
	const char *last_dir = dict_text(j->globals, "tpldir");
	const char *path = last_dir != NULL ? path_join(j->arena, last_dir, name) : NULL;

	if (path == NULL ||
	    roots_find(j->arena, sls_source_roots(source), source->env, path) == NULL)
		path = path_join(j->arena, path_dirname(j->arena, from->name), name);
	return path;
}

/*
 * Salt lets a template be named by its full path on the master. Here it must lie within the roots,
 * unless the master renders an orchestration for itself. Returns its path within them and sets
 * `*file`, or returns NULL for any other name.
 */
static const char *
resolve_absolute(struct jinja *j, const char *name, const char **file)
{
	const struct sls_source *source = j->context;

	if (*name != '/' || source->caller == CALLER_HOST)
		return NULL;
	const char *full = path_normalize(j->arena, name);
	const char *path = roots_relative(j->arena, sls_source_roots(source), source->env, full);

	if (path == NULL && source->host->steps.match != NULL)
		path = full + 1;
	if (path == NULL || !roots_may_be(full, ROOTS_FILE))
		return NULL;
	if (source->caller != CALLER_PILLAR)
		source->host->render.absolute_import = str_dup(source->host->notes, str_of(full));
	*file = full;
	return path;
}

static int
load(struct jinja *j, const char *name, const struct jinja_template *from,
    const struct jinja_template **t)
{
	const struct sls_source *source = j->context;
	bool relative = str_starts(str_of(name), "./") || str_starts(str_of(name), "../");
	const char *file = NULL;
	const char *path = resolve_absolute(j, name, &file);

	if (path == NULL)
		path = path_normalize(j->arena,
		    relative ? resolve_relative(j, name, from) : name + strspn(name, "/"));
	struct salt_url url = { path, source->env };

	if (path_escapes(path))
		return err_set(j->err, "the template '%s' would lie outside the roots", name);
	if (source->caller == CALLER_HOST && !grant_covers(source->host->grants, j->arena, &url))
		return err_set(j->err,
		    "a template that came from the host cannot read '%s' on the master", name);
	if (file == NULL)
		file = roots_find(j->arena, sls_source_roots(source), source->env, path);
	if (file == NULL)
		return 0;
	const struct parsed *parsed =
	    parse_file(j->arena, source, j->env, path, file, true, j->err);
	if (parsed == NULL)
		return -1;
	if (relative)
		dict_set_text(j->globals, "tplfile", name);
	else
		set_location(j->arena, j->globals, path, path_dirname(j->arena, path));
	*t = parsed->template;
	return 1;
}

static struct jinja_env
environment(struct arena *ar, const struct sls_source *source)
{
	const struct sls_host *h = source->host;
	bool is_plain = source->own_roots != NULL;

	return (struct jinja_env){
		.syntax = is_plain ? (struct jinja_syntax){ 0 } :
				     syntax_of_settings(ar, h, is_sls(source)),
		.allow_undefined = is_plain || sls_flag(h, "allow_undefined"),
		.filters = salt_filter_tables,
		.tests = salt_test_tables,
		.globals = salt_global_tables,
		.data_formats = "yaml json text",
		.load = load,
	};
}

/*
 * For state.diff, a revision's SLS file seems to be where the working tree has it, or else its
 * checkout would be a difference. Not so a pillar file, which can read its neighbours by that path.
 */
static const char *
full_path(struct arena *ar, const struct sls_source *source)
{
	const struct sls_host *h = source->host;

	if (h->working_files == NULL || source->caller == CALLER_PILLAR || source->path == NULL)
		return source->file;
	const struct value *own = roots_dirs(ar, &h->files, source->env);
	const struct value *working = roots_dirs(ar, h->working_files, source->env);

	for (size_t i = 0; i < MIN_OF(own->len, working->len); i++)
		if (strcmp(path_join(ar, own->items[i]->str.ptr, source->path), source->file) == 0)
			return path_join(ar, working->items[i]->str.ptr, source->path);
	return source->file;
}

void
template_add_sls_variables(
    struct arena *ar, struct value *variables, const struct sls_source *source)
{
	const char *path = source->path != NULL ? source->path : "";
	struct str dir = str_of(is_sls(source) ? path_dirname(ar, path) : "");

	dict_set_text(variables, "sls", source->sls);
	dict_set_text(variables, "tplpath", full_path(ar, source));
	set_location(ar, variables, is_sls(source) ? path : path_basename(path), dir.ptr);
	dict_set_text(variables, "slspath", dir.ptr);
	dict_set_text(variables, "slsdotpath", str_replace(ar, dir, "/", "."));
	dict_set_text(variables, "slscolonpath", str_replace(ar, dir, "/", ":"));
	dict_set_text(variables, "sls_path", str_replace(ar, dir, "/", "_"));
}

static struct value *
variables_of(struct arena *ar, const struct sls_source *source, struct err *e)
{
	struct sls_host *h = source->host;
	struct value *pillar = h->facts.pillar != NULL ? h->facts.pillar : sls_pillar(h, e);
	struct value *variables = dict_new(ar);

	if (pillar == NULL)
		return NULL;
	dict_set(variables, "salt", salt_object(ar));
	dict_set(variables, "grains", grains_object(ar));
	dict_set(variables, "pillar", sls_share(ar, source->caller, pillar));
	dict_set(variables, "opts", opts_object(ar));
	dict_set_text(variables, "saltenv", source->env);
	if (source->sls != NULL) {
		dict_set(variables, "proxy", dict_new(ar));
		template_add_sls_variables(ar, variables, source);
	}
	dict_extend(variables, source->variables);
	return variables;
}

/* Puts the options of its header into `env`, since they hold for what it imports too. */
static const struct parsed *
parse_source(struct arena *ar, const struct sls_source *source, struct jinja_env *env,
    const struct str *text, struct err *e)
{
	const char *name = source->path != NULL ? source->path : "";
	const struct parsed *parsed = text != NULL ?
	    parse(ar, source, env, name, source->file, *text, e) :
	    parse_file(ar, source, env, name, source->file, false, e);

	if (parsed != NULL)
		env->syntax = parsed->syntax;
	return parsed;
}

struct value *
template_defects(
    struct arena *ar, const struct sls_source *source, const struct str *text, struct err *e)
{
	struct jinja_env env = environment(ar, source);
	struct sls_source context = *source;
	const struct parsed *parsed = parse_source(ar, source, &env, text, e);

	return parsed != NULL ? jinja_defects(ar, &env, parsed->template, dict_new(ar), &context) :
				NULL;
}

int
template_render(struct arena *ar, const struct sls_source *source, const struct str *text,
    struct jinja_output *output, struct err *e)
{
	struct sls_host *h = source->host;
	struct jinja_env env = environment(ar, source);
	struct sls_source context = *source;
	const struct parsed *parsed = parse_source(ar, source, &env, text, e);
	const struct value *variables = parsed != NULL ? variables_of(ar, source, e) : NULL;

	if (variables == NULL)
		return -1;
	if (h->render.depth >= RENDER_DEPTH_MAX)
		return err_set(e, "renders are nested more than %d deep", RENDER_DEPTH_MAX);
	size_t unknowns = h->facts.unknowns->len;

	h->render.depth++;
	int rc = jinja_render(ar, &env, parsed->template, variables, &context, output, e);
	h->render.depth--;

	if (rc == 0 && sls_check_unknowns(h, unknowns, e) < 0)
		return err_wrap(e, "%s", source->file);

	/* Jinja drops a template's last newline, and Salt puts one back. */
	if (rc == 0 && parsed->final_newline) {
		struct buf whole = buf_new(ar);

		buf_room(&whole, output->text.len + 1);
		buf_add(&whole, output->text);
		buf_add_char(&whole, '\n');
		output->text = buf_str(&whole);
	}
	return rc;
}
