#include <string.h>

#include "base/arena.h"
#include "base/digest.h"
#include "base/encode.h"
#include "base/random.h"
#include "base/str.h"
#include "states/account/host_name.h"

#define HASH_MARK "|1|"
#define SHA1_SIZE 20

/* HMAC-SHA1 of the name in lower case, keyed with the salt. */
static const char *
salted_hash(struct arena *ar, struct str salt, const char *name)
{
	struct str lower = str_of(str_ascii_lower(ar, str_of(name)));

	return str_printf(ar, HASH_MARK "%s|%s", base64_encode(ar, salt),
	    base64_encode(ar, digest_hmac(ar, DIGEST_SHA1, salt, lower)));
}

const char *
host_name_hash(struct arena *ar, const char *name)
{
	char salt[SHA1_SIZE];

	random_fill(salt, sizeof(salt));
	return salted_hash(ar, (struct str){ salt, sizeof(salt) }, name);
}

bool
host_name_matches(struct arena *ar, const char *field, const char *name, bool patterns)
{
	struct str rest = str_of(field);
	struct str piece;
	struct err ignored;
	bool matches = false;

	if (str_skip(&rest, HASH_MARK))
		return str_next_field(&rest, "|", &piece) &&
		    base64_decode(ar, piece, &piece, &ignored) == 0 &&
		    strcmp(salted_hash(ar, piece, name), field) == 0;
	name = str_ascii_lower(ar, str_of(name));
	while (str_next_field(&rest, ",", &piece)) {
		bool negated = str_skip(&piece, "!");
		struct str pattern = str_of(str_ascii_lower(ar, piece));

		/* Brackets enclose a name that has a port, and are no wildcards. */
		if (!(patterns ? str_glob(str_replace(ar, pattern, "[", "[[]"), name) :
				 str_is(pattern, name)))
			continue;
		if (negated)
			return false;
		matches = true;
	}
	return matches;
}
