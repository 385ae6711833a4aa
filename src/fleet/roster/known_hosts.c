/* The sshknownhosts roster: every name that a known_hosts file spells out. */

#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/roster/printed.h"
#include "fleet/roster/roster.h"

/* ssh writes another port than 22 as [HOST]:PORT. The ID is then HOST:PORT. */
static void
add_name(struct inventory *inv, struct str name)
{
	struct arena *ar = inv->arena;
	struct value *id = value_str(ar, name);
	struct value *keys = dict_new(ar);
	struct str port;
	int64_t number;

	if (strpbrk(id->str.ptr, "*?!") != NULL)
		return;
	if (str_skip(&name, "[") && str_cut(name, "]:", &name, &port) &&
	    str_to_int(port, 10, &number)) {
		id = value_printf(ar, "%.*s:%.*s", STR_ARG(name), STR_ARG(port));
		dict_set_int(keys, "port", number);
	}
	dict_set(keys, "host", value_str(ar, name));
	inventory_add(inv, id, printed_entry(ar, id, keys));
}

int
inventory_read_known_hosts(struct inventory *inv, struct err *e)
{
	size_t hashed = 0;
	struct str text;
	struct str line;

	if (fs_read_text(inv->arena, inv->path, &text, e) < 0)
		return -1;
	for (size_t number = 1; str_next_line(&text, &line); number++) {
		struct str names;
		struct str word;

		/* A line with @cert-authority or @revoked names no host to log in to. */
		if (!str_next_word(&line, &names) || strchr("#@", *names.ptr) != NULL)
			continue;
		if (!str_next_word(&line, &word) || str_trim(line).len == 0)
			return err_set(e,
			    "%s:%zu: a line must have names, a key's type and the key", inv->path,
			    number);
		hashed += str_starts(names, "|");
		while (!str_starts(names, "|") && str_next_field(&names, ",", &word))
			if (word.len > 0)
				add_name(inv, word);
	}
	if (hashed > 0)
		log_warning("%s: the names on %zu line%s are hashed, and cannot be listed",
		    inv->path, hashed, hashed == 1 ? "" : "s");
	return 0;
}
