#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/secret.h"
#include "base/spell.h"
#include "base/str.h"
#include "base/url.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/git/remote.h"
#include "sls/git/repository.h"
#include "sls/host/location.h"
#include "sls/sdb/sdb.h"

#define FOR_BOTH (GIT_FOR_FILES | GIT_FOR_PILLAR)
#define USUAL_REFSPECS "+refs/heads/*:refs/remotes/origin/* +refs/tags/*:refs/tags/*"

enum kind {
	KIND_TEXT,
	KIND_FOLDER,
	KIND_FLAG,
	KIND_LIST,
	KIND_ENVIRONMENTS,
	KIND_IDLE, /* it tunes Salt's daemon or its libraries */
};

struct parameter {
	const char *name;
	enum kind kind;
	unsigned uses;
	unsigned global; /* the uses for which the master has it too, with a prefix */
};

static const struct parameter parameters[] = {
	{ "all_saltenvs", KIND_TEXT, FOR_BOTH, 0 },
	{ "base", KIND_TEXT, FOR_BOTH, FOR_BOTH },
	{ "branch", KIND_TEXT, 0, GIT_FOR_PILLAR },
	{ "disable_saltenv_mapping", KIND_FLAG, GIT_FOR_FILES, GIT_FOR_FILES },
	{ "env", KIND_TEXT, GIT_FOR_PILLAR, GIT_FOR_PILLAR },
	{ "fallback", KIND_TEXT, FOR_BOTH, FOR_BOTH },
	{ "insecure_auth", KIND_FLAG, FOR_BOTH, FOR_BOTH },
	{ "mountpoint", KIND_FOLDER, FOR_BOTH, GIT_FOR_FILES },
	{ "name", KIND_IDLE, FOR_BOTH, 0 },
	{ "passphrase", KIND_TEXT, FOR_BOTH, FOR_BOTH },
	{ "password", KIND_TEXT, FOR_BOTH, FOR_BOTH },
	{ "privkey", KIND_TEXT, FOR_BOTH, FOR_BOTH },
	{ "pubkey", KIND_IDLE, FOR_BOTH, 0 },
	{ "ref_types", KIND_LIST, GIT_FOR_FILES, GIT_FOR_FILES },
	{ "refspecs", KIND_LIST, FOR_BOTH, FOR_BOTH },
	{ "root", KIND_FOLDER, FOR_BOTH, FOR_BOTH },
	{ "saltenv", KIND_ENVIRONMENTS, GIT_FOR_FILES, GIT_FOR_FILES },
	{ "saltenv_blacklist", KIND_LIST, GIT_FOR_FILES, GIT_FOR_FILES },
	{ "saltenv_whitelist", KIND_LIST, GIT_FOR_FILES, GIT_FOR_FILES },
	{ "ssl_verify", KIND_FLAG, FOR_BOTH, FOR_BOTH },
	{ "update_interval", KIND_IDLE, FOR_BOTH, 0 },
	{ "user", KIND_TEXT, FOR_BOTH, FOR_BOTH },
	{ 0 },
};

static const struct parameter environment_parameters[] = {
	{ "mountpoint", KIND_FOLDER, GIT_FOR_FILES, 0 },
	{ "ref", KIND_TEXT, GIT_FOR_FILES, 0 },
	{ "root", KIND_FOLDER, GIT_FOR_FILES, 0 },
	{ 0 },
};

static struct value *read_parameters(
    struct arena *, const struct parameter *, enum git_use, struct value *given, struct err *);

/* Salt writes a mapping as a list of mappings with one key each. */
static struct value *
as_mapping(struct arena *ar, struct value *given, struct err *e)
{
	const struct value *items = list_of(ar, given);
	struct value *mapping = dict_new(ar);

	for (size_t i = 0; i < items->len; i++) {
		if (items->items[i]->kind != VALUE_DICT)
			return err_null(
			    e, "settings must be a list of lines such as '- root: salt'");
		dict_extend(mapping, items->items[i]);
	}
	return mapping;
}

static struct value *
as_text(struct arena *ar, const struct value *v, struct err *e)
{
	/* YAML would turn the tag 1.10 into 1.1. */
	if (v->kind != VALUE_STR && v->kind != VALUE_INT && v->kind != VALUE_BIGINT)
		return err_null(e, "must be text; put it in quotes");
	return value_str(ar, value_show(ar, v));
}

static struct value *
as_folder(struct arena *ar, const struct value *v, struct err *e)
{
	if ((v = as_text(ar, v, e)) == NULL)
		return NULL;
	struct str text = v->str;

	str_skip(&text, "salt://");
	const char *path = path_normalize(ar, text.ptr + strspn(text.ptr, "/"));

	return path_escapes(path) ? err_null(e, "cannot start with ..") : value_text(ar, path);
}

static struct value *
as_environments(struct arena *ar, struct value *v, struct err *e)
{
	const struct value *given = as_mapping(ar, v, e);
	struct value *environments = dict_new(ar);

	for (size_t i = 0; given != NULL && i < given->len; i++) {
		const struct value *name = as_text(ar, given->keys[i], e);
		struct value *own = name != NULL ?
		    read_parameters(ar, environment_parameters, GIT_FOR_FILES, given->items[i], e) :
		    NULL;

		if (own == NULL)
			return err_null_wrap(e, "%s", value_show_text(ar, given->keys[i]));
		dict_set(environments, name->str.ptr, own);
	}
	return given != NULL ? environments : NULL;
}

/* Sets nothing for a value that is None or empty, which is how Salt writes "not set". */
static int
take(
    struct arena *ar, struct value *into, const struct parameter *p, struct value *v, struct err *e)
{
	if (!value_given(v) || p->kind == KIND_IDLE ||
	    (p->kind != KIND_FOLDER && value_is_text(v, "")))
		return 0;
	if (p->kind == KIND_TEXT)
		v = as_text(ar, v, e);
	else if (p->kind == KIND_FOLDER)
		v = as_folder(ar, v, e);
	else if (p->kind == KIND_FLAG)
		v = v->kind == VALUE_BOOL ? v : err_null(e, "must be True or False");
	else if (p->kind == KIND_LIST)
		v = list_split(ar, v, ",");
	else
		v = as_environments(ar, v, e);
	if (v == NULL)
		return -1;
	dict_set(into, p->name, v);
	return 0;
}

static struct value *
read_parameters(struct arena *ar, const struct parameter *table, enum git_use use,
    struct value *list, struct err *e)
{
	const struct value *given = as_mapping(ar, list, e);
	struct value *read = dict_new(ar);

	for (size_t i = 0; given != NULL && i < given->len; i++) {
		const char *name = value_show_text(ar, given->keys[i]);
		struct spelling spelling = spell_start(name);
		const struct parameter *p = table;

		for (; p->name != NULL && !((p->uses & use) && strcmp(p->name, name) == 0); p++)
			if (p->uses & use)
				spell_consider(&spelling, p->name);
		if (p->name == NULL) {
			err_format(e, "there is no setting '%s'", name);
			spell_suggest(&spelling, e);
			return NULL;
		}
		if (take(ar, read, p, given->items[i], e) < 0)
			return err_null_wrap(e, "%s", name);
	}
	return given != NULL ? read : NULL;
}

static struct value *
read_globals(const struct git_remotes *all, enum git_use use, struct err *e)
{
	struct arena *ar = all->arena;
	struct value *globals = dict_new(ar);

	dict_set_text(globals, "root", ".");
	dict_set_text(globals, "mountpoint", ".");
	for (const struct parameter *p = parameters; p->name != NULL; p++) {
		const char *name =
		    str_printf(ar, "%s_%s", use == GIT_FOR_FILES ? "gitfs" : "git_pillar", p->name);
		struct value *v = (p->global & use) ? dict_get(all->sdb->settings, name) : NULL;

		if (v != NULL && (v = sdb_resolve(all->sdb, ar, name, v, e)) == NULL)
			return NULL;
		if (take(ar, globals, p, v, e) < 0)
			return err_null_wrap(e, "%s", name);
	}
	return globals;
}

static int
check_words(struct arena *ar, const struct value *settings, const char *name, const char *allowed,
    struct err *e)
{
	const struct value *words = list_of(ar, dict_get(settings, name));

	for (size_t i = 0; i < words->len; i++)
		if (!str_among(value_show_text(ar, words->items[i]), allowed))
			return err_set(e, "%s: thinctl has only these: %s", name, allowed);
	return 0;
}

static int
add_login(struct arena *ar, struct git_address *a, const struct value *settings, struct err *e)
{
	const char *user = dict_text(settings, "user");
	const char *password = dict_text(settings, "password");
	struct str scheme = url_parse(a->url).scheme;

	if (dict_get(settings, "passphrase") != NULL)
		return err_set(e, "passphrase is not supported; add the key to an ssh-agent");
	a->skips_verification = dict_get(settings, "ssl_verify") != NULL &&
	    !value_truthy(dict_get(settings, "ssl_verify"));
	if (dict_text(settings, "privkey") != NULL)
		a->ssh_key = fs_absolute(ar, dict_text(settings, "privkey"));
	if (password != NULL)
		secret_note(str_of(password));
	if (a->user != NULL || (user == NULL && password == NULL) || !str_starts(scheme, "http"))
		return 0;
	if (user == NULL || password == NULL)
		return err_set(e, "user and password must be given together");
	if (str_is(scheme, "http") && !value_truthy(dict_get(settings, "insecure_auth")))
		return err_set(e, "http would show the password to others; see insecure_auth");
	a->user = user;
	a->password = password;
	return 0;
}

static bool
is_same_text(const char *a, const char *b)
{
	return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

static struct git_repository *
repository_at(struct git_remotes *all, const struct git_address *a)
{
	struct git_repository **at = &all->repositories;

	for (; *at != NULL; at = &(*at)->next) {
		const struct git_address *b = &(*at)->address;

		if (is_same_text(a->url, b->url) && is_same_text(a->user, b->user) &&
		    is_same_text(a->password, b->password) &&
		    is_same_text(a->ssh_key, b->ssh_key) &&
		    a->skips_verification == b->skips_verification)
			return *at;
	}
	*at = ARENA_NEW(all->arena, struct git_repository);
	(*at)->address = *a;
	(*at)->pins = container_new(all->arena, VALUE_SET);
	return *at;
}

static void
add_environments(struct git_remote *r, const struct value *environments)
{
	for (size_t i = 0; environments != NULL && i < environments->len; i++)
		dict_extend(
		    dict_ensure(r->environments, environments->keys[i]->str.ptr, VALUE_DICT),
		    environments->items[i]);
}

static struct git_remote *
read_remote(struct git_remotes *all, enum git_use use, const struct value *globals,
    const struct value *entry, struct err *e)
{
	struct arena *ar = all->arena;
	struct git_remote *r = ARENA_NEW(ar, struct git_remote);
	bool has_own = entry->kind == VALUE_DICT && entry->len == 1;
	const struct value *id = has_own ? entry->keys[0] : entry;
	struct git_address address;
	struct str branch;

	r->label = location_of_key(ar, id, use == GIT_FOR_FILES ? "gitfs_remotes" : "ext_pillar");
	r->settings = container_clone(ar, globals);
	r->environments = dict_new(ar);
	if (id->kind != VALUE_STR)
		return err_null(e, "%s: a remote is a URL, with its settings indented below it",
		    entry->kind == VALUE_DICT && entry->len > 0 ?
			location_of_key(ar, entry->keys[0], r->label) :
			r->label);
	struct str rest = id->str;
	struct str url = str_trim(rest);

	if (use == GIT_FOR_PILLAR && str_next_word(&rest, &branch) && str_trim(rest).len > 0) {
		dict_set(r->settings, "branch", value_str(ar, branch));
		url = str_trim(rest);
	}
	if (git_address_parse(ar, str_dup(ar, url), &address, e) < 0)
		return err_null_wrap(e, "%s", r->label);
	r->label = str_printf(ar, "%s: %s", r->label, address.url);
	r->own = read_parameters(ar, parameters, use, has_own ? entry->items[0] : NULL, e);
	dict_extend(r->settings, r->own);
	if (r->own == NULL || check_words(ar, r->settings, "ref_types", GIT_REF_TYPES, e) < 0 ||
	    check_words(ar, r->settings, "refspecs", USUAL_REFSPECS, e) < 0 ||
	    add_login(ar, &address, r->settings, e) < 0)
		return err_null_wrap(e, "%s", r->label);
	add_environments(r, dict_get(globals, "saltenv"));
	add_environments(r, dict_get(r->own, "saltenv"));
	r->repository = repository_at(all, &address);
	return r;
}

int
git_remotes_read(struct git_remotes *all, enum git_use use, struct value *given,
    struct git_remote **next, struct err *e)
{
	*next = NULL;
	if (!value_truthy(given))
		return 0;
	const struct value *entries =
	    sdb_resolve(all->sdb, all->arena, "remotes", list_of(all->arena, given), e);
	const struct value *globals = entries != NULL ? read_globals(all, use, e) : NULL;

	if (globals == NULL)
		return -1;
	for (size_t i = 0; i < entries->len; i++, next = &(*next)->next)
		if ((*next = read_remote(all, use, globals, entries->items[i], e)) == NULL)
			return -1;
	return 0;
}
