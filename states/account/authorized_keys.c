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
#include "data/container.h"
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

	*keys = (struct authorized_keys){ .file = key_file_of_nobody(t),
		.user = name,
		.removed = container_new(t->arena, VALUE_SET) };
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
authorized_save(struct authorized_keys *keys)
{
	struct task *t = keys->file.text.task;

	if (keys->home == NULL)
		return err_unmet(t->err, "there is no user '%s'", keys->user);
	if (path_within(path_normalize(t->arena, keys->file.text.name), keys->home) &&
	    !fs_is_dir(keys->home))
		return err_unmet(t->err, "the home directory %s does not exist", keys->home);
	const struct value *removed = value_sorted_keys(t->arena, keys->removed);

	for (size_t i = removed->len; i-- > 0;)
		text_file_remove(&keys->file.text, (size_t)removed->items[i]->integer);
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

void
authorized_focus(struct authorized_keys *keys, const struct key_list *list)
{
	if (list->len == 1)
		text_file_focus(&keys->file.text, str_of(list->items[0].blob));
}

/* The list of the numbers of the lines that have the key. */
static struct value *
lines_with(struct authorized_keys *keys, const char *blob)
{
	const struct text_file *f = &keys->file.text;
	struct arena *ar = f->task->arena;
	struct public_key key;

	if (keys->lines == NULL) {
		keys->lines = dict_new(ar);
		for (size_t i = 0; i < text_file_count(f); i++)
			if (public_key_parse(ar, text_file_line(f, i), &key))
				list_add(dict_ensure(keys->lines, key.blob, VALUE_LIST),
				    value_int(ar, (int64_t)i));
	}
	return dict_ensure(keys->lines, blob, VALUE_LIST);
}

int
authorized_put(struct authorized_keys *keys, struct public_key *key)
{
	struct text_file *f = &keys->file.text;
	struct arena *ar = f->task->arena;
	enum key_change change = KEY_UNCHANGED;
	struct public_key found;

	if (check_key(f->task, key) < 0)
		return -1;
	const struct value *line = line_of(ar, key);
	struct value *numbers = lines_with(keys, key->blob);

	if (numbers->len == 0) {
		list_add(numbers, value_int(ar, (int64_t)text_file_count(f)));
		return text_file_append(f, line->str) < 0 ? -1 : KEY_ADDED;
	}
	for (size_t i = 0; i < numbers->len; i++) {
		size_t number = (size_t)numbers->items[i]->integer;

		if (public_key_parse(ar, text_file_line(f, number), &found) &&
		    value_equal(line_of(ar, &found), line))
			continue;
		if (text_file_replace(f, number, line->str) < 0)
			return -1;
		change = KEY_REPLACED;
	}
	return (int)change;
}

bool
authorized_remove(struct authorized_keys *keys, const char *blob)
{
	struct value *numbers = lines_with(keys, blob);
	bool was_there = numbers->len > 0;

	for (size_t i = 0; i < numbers->len; i++)
		set_add(keys->removed, numbers->items[i]);
	container_clear(numbers);
	return was_there;
}

/* Of two mentions of one key, the later counts. */
void
key_list_add(struct arena *ar, struct key_list *list, struct public_key key)
{
	if (list->blobs == NULL)
		list->blobs = container_new(ar, VALUE_SET);
	struct value *blob = value_text(ar, key.blob);

	set_add(list->blobs, blob);
	list->items = arena_reserve(ar, list->items, list->len, &list->capacity, sizeof(key));
	list->items[dict_index(list->blobs, blob)] = key;
	list->len = list->blobs->len;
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
