/* The functions of `apache` that ask or signal the server, through apachectl. */

#include "base/err.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/fields.h"
#include "states/web/family.h"
#include "thin/agent.h"
#include "thin/grains/grains.h"
#include "thin/tool.h"

#define SIGNALS "start stop restart graceful graceful-stop"
#define QUESTIONS "configtest status fullstatus"

struct signal_args {
	const char *signal;
};

static const struct arg_spec signal_spec[] = {
	ARG(struct signal_args, signal, ARG_TEXT, "one of " SIGNALS " " QUESTIONS,
	    .required = true),
	{ 0 },
};

static const char *
program(const struct task *t)
{
	return grains_family_among(t->agent->grains, "Debian Suse") ? "apache2ctl" : "apachectl";
}

/* The lines that an option prints, without indentation. */
static struct value *
ask(struct task *t, const char *option)
{
	const char *said =
	    tool_check(t, (struct tool){ .argv = WORDS(program(t), option), .inspects = true });

	return said != NULL ? list_split(t->arena, value_text(t->arena, said), "\n") : NULL;
}

static struct value *
apache_fullversion(struct task *t, UNUSED const void *args)
{
	const struct value *lines = ask(t, "-V");
	struct value *facts = dict_new(t->arena);
	struct value *options = dict_ensure(facts, "compiled_with", VALUE_LIST);
	struct str key;
	struct str text;

	for (size_t i = 0; lines != NULL && i < lines->len; i++) {
		struct str line = lines->items[i]->str;

		if (str_skip(&line, "-D "))
			list_add(options, value_str(t->arena, line));
		else if (str_cut(line, ": ", &key, &text))
			dict_set(facts,
			    str_replace(t->arena, str_of(str_ascii_lower(t->arena, key)), " ", "_"),
			    value_str(t->arena, str_trim(text)));
	}
	return lines != NULL ? facts : NULL;
}

static struct value *
apache_version(struct task *t, UNUSED const void *args)
{
	const struct value *lines = ask(t, "-v");
	struct str label;
	struct str version;

	if (lines == NULL)
		return NULL;
	if (lines->len == 0 || !str_cut(lines->items[0]->str, ": ", &label, &version))
		return err_null(t->err, "%s -v gave no version", program(t));
	return value_str(t->arena, version);
}

static struct value *
apache_modules(struct task *t, UNUSED const void *args)
{
	const struct value *lines = ask(t, "-M");
	struct value *modules = dict_new(t->arena);
	struct value *built_in = dict_ensure(modules, "static", VALUE_LIST);
	struct value *shared = dict_ensure(modules, "shared", VALUE_LIST);
	struct str name;
	struct str kind;

	for (size_t i = 0; lines != NULL && i < lines->len; i++)
		if (str_cut(lines->items[i]->str, " (", &name, &kind))
			list_add(
			    str_is(kind, "static)") ? built_in : shared, value_str(t->arena, name));
	return lines != NULL ? modules : NULL;
}

static struct value *
apache_servermods(struct task *t, UNUSED const void *args)
{
	struct value *lines = ask(t, "-l");

	/* The first is a heading. */
	if (lines != NULL && lines->len > 0)
		container_remove_at(lines, 0);
	return lines;
}

static struct value *
apache_directives(struct task *t, UNUSED const void *args)
{
	const char *said =
	    tool_check(t, (struct tool){ .argv = WORDS(program(t), "-L"), .inspects = true });
	struct value *directives = dict_new(t->arena);
	struct str line;
	struct str name;
	struct str help;

	if (said == NULL)
		return NULL;
	for (struct str rest = str_of(str_replace(t->arena, str_of(said), "\n\t", "\t"));
	     str_next_line(&rest, &line);)
		if (str_cut(line, "\t", &name, &help))
			dict_set_text(directives, str_dup(t->arena, name),
			    str_replace(t->arena, help, "\t", "\n"));
	return directives;
}

/* `place` is such as "(/etc/apache2/sites-enabled/shop.conf:1)". */
static struct value *
add_vhost(
    struct value *address, const char *key, struct value *name, struct str place, struct arena *ar)
{
	struct value *vhost = dict_ensure(address, key, VALUE_DICT);

	dict_set(vhost, "vhost", name);
	dict_set(vhost, "conf", value_str(ar, str_slice(place, 1, place.len - 1)));
	return vhost;
}

static struct value *
apache_vhosts(struct task *t, UNUSED const void *args)
{
	const struct value *lines = ask(t, "-S");
	struct value *addresses = dict_new(t->arena);
	struct value *address = dict_new(t->arena);

	for (size_t i = 0; lines != NULL && i < lines->len; i++) {
		const struct value *fields = fields_split(t->arena, lines->items[i]->str);
		struct value **word = fields->items;

		if (str_ends(lines->items[i]->str, "is a NameVirtualHost"))
			address = dict_ensure(addresses, word[0]->str.ptr, VALUE_DICT);
		else if (fields->len >= 4 && value_is_text(word[0], "default"))
			add_vhost(address, "default", word[2], word[3]->str, t->arena);
		else if (fields->len >= 5 && value_is_text(word[0], "port"))
			dict_set(
			    add_vhost(address, word[3]->str.ptr, word[3], word[4]->str, t->arena),
			    "port", word[1]);
	}
	return lines != NULL ? addresses : NULL;
}

static struct value *
apache_signal(struct task *t, const void *args)
{
	const char *signal = ((const struct signal_args *)args)->signal;
	const char *const *argv = str_among(signal, SIGNALS) ? WORDS(program(t), "-k", signal) :
							       WORDS(program(t), signal);
	struct proc_result ended;

	if (!str_among(signal, SIGNALS " " QUESTIONS))
		return err_null(t->err, "the signal must be one of " SIGNALS " " QUESTIONS);
	if (tool_run(t, (struct tool){ .argv = argv }, &ended) < 0)
		return NULL;
	struct str said = str_trim(ended.err.len > 0 ? ended.err : ended.out);

	t->retcode = ended.status != 0;
	if (said.len == 0 && ended.status == 0)
		return value_printf(t->arena, "Command: \"%s\" completed successfully!",
		    words_quote(t->arena, argv));
	return value_str(t->arena, said);
}

const struct function_def apachectl_functions[] = {
	DEFINE_WITHOUT_ARGS(
	    "apache.directives", "The directives that the server knows.", apache_directives),
	DEFINE_WITHOUT_ARGS("apache.fullversion", "How the server was built.", apache_fullversion),
	DEFINE_WITHOUT_ARGS("apache.modules", "The static and the shared modules.", apache_modules),
	DEFINE_WITHOUT_ARGS(
	    "apache.servermods", "The modules that are compiled in.", apache_servermods),
	DEFINE("apache.signal", "Start, stop or check the server.", signal_spec, struct signal_args,
	    apache_signal),
	DEFINE_WITHOUT_ARGS("apache.version", "The server's version.", apache_version),
	DEFINE_WITHOUT_ARGS(
	    "apache.vhosts", "The virtual hosts that share an address.", apache_vhosts),
	{ .run = NULL },
};
