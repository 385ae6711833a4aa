#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "base/utf8.h"
#include "data/compare.h"
#include "data/value.h"
#include "states/account/authorized_keys.h"
#include "states/account/key_file.h"
#include "states/account/lookup.h"
#include "states/account/public_key.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "thin/accounts.h"
#include "thin/agent.h"

static const char *
expand(struct task *t, const char *config, const struct user *user)
{
	struct buf path = buf_new(t->arena);

	for (const char *at = config; *at != '\0'; at++) {
		if (*at != '%')
			buf_add_char(&path, *at);
		else if (*++at == '%')
			buf_add_char(&path, '%');
		else if (*at == 'u' || *at == 'h')
			buf_add_text(&path, *at == 'u' ? user->name : user->home);
		else
			return err_null(t->err, "in '%s', only u, h or %% may follow a %%", config);
	}
	return path_join(t->arena, user->home, buf_text(&path));
}

int
authorized_open(struct task *t, const char *name, const char *config, struct authorized_keys *keys)
{
	struct user user;

	*keys = (struct authorized_keys){ .file = key_file_of_nobody(t), .user = name };
	if (!accounts_user(t, name, &user))
		return lookup_check(t, NULL);
	const char *path = expand(t, config, &user);
	if (path == NULL || key_file_read(t, path, &user, &keys->file) < 0)
		return -1;
	keys->home = path_normalize(t->arena, user.home);
	/* A directory such as /etc/ssh/keys, for all users, must not belong to the first one. */
	if (strstr(path_basename(config), "%u") != NULL &&
	    !path_within(path_normalize(t->arena, path), keys->home))
		keys->file.dir_perms = KEY_FILE_PUBLIC_DIR;
	return 0;
}

int
authorized_save(const struct authorized_keys *keys)
{
	struct task *t = keys->file.text.task;

	if (keys->home == NULL)
		return err_unmet(t->err, "there is no user '%s'", keys->user);
	if (path_within(path_normalize(t->arena, keys->file.text.name), keys->home) &&
	    !fs_is_dir(keys->home))
		return err_unmet(t->err, "the home directory %s does not exist", keys->home);
	return key_file_write(&keys->file);
}

/* Without a comment the line ends in a space, as the lines that Salt wrote do. */
static struct value *
line_of(struct arena *ar, const struct public_key *key)
{
	return value_printf(ar, "%s%s%s %s %s", key->prefix, *key->prefix != '\0' ? " " : "",
	    key->type, key->blob, key->comment);
}

/* Completes the key's type, and fails unless the key makes one valid line. */
static int
check_key(struct task *t, struct public_key *key)
{
	struct public_key parsed;

	if ((key->type = public_key_type(t, key->type)) == NULL)
		return -1;
	if (!public_key_is_valid(key->blob))
		return err_set(
		    t->err, "the key is not valid base64; is it whole, and on one line?");
	key->comment = str_dup(t->arena, str_trim(str_of(key->comment)));
	struct str line = line_of(t->arena, key)->str;
	if (strpbrk(line.ptr, "\r\n") != NULL)
		return err_set(t->err, "a key, its options and its comment must be on one line");
	if (!public_key_parse(t->arena, line, &parsed) || strcmp(parsed.blob, key->blob) != 0)
		return err_set(t->err, "these options would hide the key; is a quote missing? %s",
		    key->prefix);
	return 0;
}

static bool
holds(const struct text_file *f, size_t number, const char *blob, struct public_key *found)
{
	struct str line = text_file_line(f, number);

	return str_find(line, str_of(blob)) != STR_NOT_FOUND &&
	    public_key_parse(f->task->arena, line, found) && strcmp(found->blob, blob) == 0;
}

int
authorized_put(struct authorized_keys *keys, struct public_key *key)
{
	struct text_file *f = &keys->file.text;
	enum key_change change = KEY_ADDED;
	struct public_key found;

	if (check_key(f->task, key) < 0)
		return -1;
	const struct value *line = line_of(f->task->arena, key);

	for (size_t i = 0; i < text_file_count(f); i++) {
		if (!holds(f, i, key->blob, &found))
			continue;
		if (change == KEY_ADDED)
			change = KEY_UNCHANGED;
		if (value_equal(line_of(f->task->arena, &found), line))
			continue;
		if (text_file_replace(f, i, line->str) < 0)
			return -1;
		change = KEY_REPLACED;
	}
	return change == KEY_ADDED && text_file_append(f, line->str) < 0 ? -1 : (int)change;
}

bool
authorized_remove(struct authorized_keys *keys, const char *blob)
{
	struct text_file *f = &keys->file.text;
	size_t before = text_file_count(f);
	struct public_key found;

	for (size_t i = before; i-- > 0;)
		if (holds(f, i, blob, &found))
			text_file_remove(f, i);
	return text_file_count(f) < before;
}

/* Of two mentions of one key, the later counts. */
void
key_list_add(struct arena *ar, struct key_list *list, struct public_key key)
{
	size_t at = 0;

	while (at < list->len && strcmp(list->items[at].blob, key.blob) != 0)
		at++;
	list->items = arena_reserve(ar, list->items, at, &list->capacity, sizeof(key));
	list->items[at] = key;
	list->len = MAX_OF(list->len, at + 1);
}

void
key_list_parse(struct arena *ar, struct key_list *list, struct str text)
{
	struct public_key key;
	struct str line;

	for (text = utf8_without_bom(text); str_next_line(&text, &line);)
		if (public_key_parse(ar, line, &key) && public_key_is_valid(key.blob))
			key_list_add(ar, list, key);
}

int
key_list_parse_source(struct task *t, struct key_list *list, struct str text, const char *url)
{
	key_list_parse(t->arena, list, text);
	return list->len > 0 ?
	    0 :
	    err_set(t->err, "%s holds no public key", url_redacted(t->arena, url));
}
