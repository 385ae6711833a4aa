#include <string.h>
#include <time.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/random.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/account/lookup.h"
#include "states/account/password.h"
#include "states/account/toolset.h"
#include "thin/agent.h"
#include "thin/tool.h"

#define SALT_ALPHABET "./" ASCII_ALNUM
#define SALT_LENGTH 16
/* openssl would silently truncate a longer password. */
#define PASSWORD_MAX 255

static const struct scheme {
	const char *name;
	const char *id;
} schemes[] = { { "md5", "1" }, { "sha256", "5" }, { "sha512", "6" } };

static const char *
random_salt(struct arena *ar)
{
	char *salt = arena_alloc(ar, SALT_LENGTH + 1);

	for (size_t i = 0; i < SALT_LENGTH; i++)
		salt[i] = SALT_ALPHABET[random_below(strlen(SALT_ALPHABET))];
	return salt;
}

/* libcrypt would make the agent a tenth larger, so a program of the host does the hashing. */
static const char *
hash_with(struct task *t, const char *password, const struct scheme *scheme, const char *salt)
{
	const char *prefix = str_printf(t->arena, "$%s$", scheme->id);
	const char *const *commands[] = {
		WORDS("openssl", "passwd", str_printf(t->arena, "-%s", scheme->id), "-salt", salt,
		    "-stdin"),
		WORDS("perl", "-e", "chomp($_ = <STDIN>); print crypt($_, shift)",
		    str_printf(t->arena, "%s%s", prefix, salt)),
		WORDS("mkpasswd", "-P", "0", "-m", scheme->name, "-S", salt),
	};
	struct str input = str_of(str_printf(t->arena, "%s\n", password));

	if (strlen(password) > PASSWORD_MAX || strchr(password, '\n') != NULL)
		return err_null(
		    t->err, "a password must be one line of at most %d bytes", PASSWORD_MAX);
	if (!str_only(str_of(salt), SALT_ALPHABET "=$"))
		return err_null(t->err, "a salt may hold only letters, digits, '.' and '/'");
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		const char *hash = tool_check(
		    t, (struct tool){ .argv = commands[i], .input = input, .inspects = true });

		if (hash != NULL && str_starts(str_of(hash), prefix))
			return hash;
	}
	return err_null(t->err, "hashing a password needs openssl, perl or mkpasswd on the host");
}

const char *
password_hash(struct task *t, const char *password, const char *algorithm, const char *salt)
{
	for (size_t i = 0; i < COUNT_OF(schemes); i++)
		if (strcmp(algorithm, schemes[i].name) == 0)
			return hash_with(
			    t, password, &schemes[i], salt != NULL ? salt : random_salt(t->arena));
	return err_null(
	    t->err, "thinctl hashes with md5, sha256 and sha512, and not with '%s'", algorithm);
}

const char *
password_hash_like(struct task *t, const char *password, const char *old)
{
	for (size_t i = 0; i < COUNT_OF(schemes); i++) {
		struct str rest = str_of(old + (*old == '!'));

		if (!str_skip(&rest, str_printf(t->arena, "$%s$", schemes[i].id)))
			continue;
		size_t end = str_find_last(rest, STR("$"));
		if (end != STR_NOT_FOUND && str_only(str_slice(rest, 0, end), SALT_ALPHABET "=$"))
			return hash_with(
			    t, password, &schemes[i], str_dup(t->arena, str_slice(rest, 0, end)));
	}
	return password_hash(t, password, "sha512", NULL);
}

int
password_set_locked(const struct account_db *db, const char *name, bool locked)
{
	const char *hash = dict_text(lookup_shadow(db->task, db->root, name), "passwd");

	if (hash == NULL)
		return err_set(db->task->err, "'%s' has no entry in the shadow file", name);
	if ((*hash == '!') == locked)
		return 0;
	if (!locked && str_only(str_of(hash), "!"))
		return err_set(
		    db->task->err, "'%s' has no password, so unlocking would let anyone in", name);
	return db->tools->set_locked(db, name, locked);
}

static bool
parse_date(const char *text, int64_t *days)
{
	struct tm date = { 0 };
	const char *end = strptime(text, "%Y-%m-%d", &date);
	int day = date.tm_mday;

	if (end == NULL || *end != '\0')
		return false;
	*days = timegm(&date) / SECONDS_PER_DAY;
	/* timegm() turns the 30th of February into a day of March. */
	return date.tm_mday == day;
}

int
password_parse_days(struct task *t, const struct value *v, int64_t *days)
{
	struct str text = value_show(t->arena, v);

	if ((str_to_int(text, 10, days) || parse_date(text.ptr, days)) && *days >= -1)
		return 0;
	return err_set(t->err, "%s is neither a number of days nor a date such as 2030-01-31",
	    value_repr(t->arena, v));
}
