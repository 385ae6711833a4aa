#include <stdbool.h>
#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/log.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "cli/complete.h"
#include "cli/config/command_line.h"
#include "cli/config/config.h"
#include "cli/config/derived.h"
#include "cli/config/settings.h"
#include "cli/run/hosts.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/session/thin.h"
#include "sls/files/roots.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/sls.h"

#define SLS_FUNCTIONS \
	"state.apply state.check state.show_low_sls state.show_sls state.sls state.sls_exists " \
	"state.test"

static void
add_words(struct value *found, struct arena *ar, const char *words)
{
	struct str word;

	for (struct str rest = str_of(words != NULL ? words : ""); str_next_word(&rest, &word);)
		list_add(found, value_str(ar, word));
}

static const struct setting *
option_with_value(const char *word)
{
	for (const struct setting *s = settings; s->name != NULL; s++)
		if (s->metavar != NULL && str_among(word, s->options))
			return s;
	return NULL;
}

static void
add_functions(struct value *found, struct arena *ar)
{
	struct proc_result result;
	struct thins thins;
	struct err ignored;

	for (const struct sls_function *const *table = sls_function_tables; *table != NULL; table++)
		for (const struct sls_function *f = *table; f->run != NULL; f++)
			list_add_text(found, f->signature.name);
	if (thins_open(ar, NULL, &thins, &ignored) == 0 &&
	    proc_run(ar, &(struct proc_spec){ .argv = WORDS(thins.items[0].path, "functions") },
		&result, &ignored) == 0)
		add_words(found, ar, result.out.ptr);
}

static void
add_sls_names(struct value *found, struct arena *ar, struct value *opts)
{
	struct sls_host *h = sls_host_new("", opts, NULL);
	struct err ignored;
	struct value *names =
	    roots_list_sls(ar, &h->files, sls_option(h, "saltenv", "base"), &ignored);

	list_extend(found, list_of(ar, names));
	sls_host_free(h);
}

static void
add_plain_candidates(struct value *found, struct arena *ar, char **before)
{
	struct command_line line;
	struct inventory inventory;
	struct config c;
	struct err ignored;

	if (command_line_parse(ar, settings, before, &line, &ignored) < 0 ||
	    config_read(ar, &line, &c, &ignored) < 0)
		return;
	struct value *opts = derived_opts(&c, &ignored);
	size_t position = line.words.len + config_flag(&c, "local");

	if (opts == NULL || (position > 0 && config_flag(&c, "raw_shell")))
		return;
	if (config_flag(&c, "orchestrate") ||
	    (position == 2 && str_among(line.words.items[line.words.len - 1], SLS_FUNCTIONS)))
		add_sls_names(found, ar, opts);
	else if (position == 0 && hosts_read_roster(&c, opts, &inventory, &ignored) == 0)
		list_extend(found,
		    dict_keys(ar,
			config_flag(&c, "match_nodegroup") ?
			    dict_ensure(opts, "nodegroups", VALUE_DICT) :
			    inventory.entries));
	else if (position == 1)
		add_functions(found, ar);
}

bool
complete_words(struct buf *out, char **words)
{
	struct arena *ar = out->arena;
	struct value *found = list_new(ar);
	size_t last = 1;

	if (words[last] == NULL)
		return true;
	while (words[last + 1] != NULL)
		last++;
	struct str partial = str_of(words[last]);
	const struct setting *s = option_with_value(words[last - 1]);
	/* What comes before a comma or "=" stays as it is. */
	size_t cut = str_find_last(partial, str_starts(partial, "--") ? STR("=") : STR(","));
	struct str kept = str_slice(partial, 0, cut != STR_NOT_FOUND ? cut + 1 : 0);

	log_set_level(LOG_LEVEL_QUIET);
	words[last] = NULL;
	if (str_ends(kept, "="))
		s = option_with_value(str_dup(ar, str_slice(kept, 0, kept.len - 1)));
	if (s != NULL && str_among(s->metavar, "FILE DIR PROGRAM"))
		return false;
	if (s != NULL)
		add_words(found, ar, s->choices);
	for (const struct setting *row = settings;
	     s == NULL && str_starts(partial, "-") && row->name != NULL; row++)
		if (row->type != SETTING_INERT && row->type != SETTING_REFUSED)
			add_words(found, ar, row->options);
	if (s == NULL && !str_starts(partial, "-"))
		add_plain_candidates(found, ar, words);
	for (size_t i = 0; i < found->len; i++) {
		struct str name = value_show(ar, found->items[i]);

		if (str_starts(name, str_from(partial, kept.len).ptr) &&
		    strcmp(shell_quote(ar, name), name.ptr) == 0)
			buf_printf(out, "%.*s%s\n", STR_ARG(kept), name.ptr);
	}
	return true;
}
