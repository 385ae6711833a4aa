#include <ctype.h>
#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "states/account/public_key.h"
#include "thin/agent.h"

#define BASE64_ALPHABET ASCII_ALNUM "+/"
#define TYPE_ALPHABET ASCII_LOWER ASCII_DIGITS "@.-"

static bool
is_type(struct str word)
{
	str_skip(&word, "sk-");
	return (str_skip(&word, "ssh-") || str_skip(&word, "ecdsa-") ||
		   str_skip(&word, "rsa-sha2-")) &&
	    str_only(word, TYPE_ALPHABET);
}

/* The length of the first word, in which quotes may hold white space. */
static size_t
word_length(struct str text)
{
	bool quoted = false;
	size_t at = 0;

	for (; at < text.len && (quoted || !isspace((unsigned char)text.ptr[at])); at++) {
		if (text.ptr[at] == '"' && (at == 0 || text.ptr[at - 1] != '\\'))
			quoted = !quoted;
	}
	return at;
}

bool
public_key_parse(struct arena *ar, struct str line, struct public_key *key)
{
	struct str blob;

	line = str_trim(line);
	if (str_starts(line, "#") || str_has_nul(line))
		return false;
	for (struct str rest = line; rest.len > 0;) {
		struct str word = str_slice(rest, 0, word_length(rest));
		struct str before = str_slice(line, 0, line.len - rest.len);

		rest = str_trim(str_from(rest, word.len));
		struct str after = rest;
		if (!is_type(word) || !str_next_word(&after, &blob) || is_type(blob))
			continue;
		*key = (struct public_key){ str_dup(ar, str_trim(before)), str_dup(ar, word),
			str_dup(ar, blob), str_dup(ar, str_trim(after)) };
		return true;
	}
	return false;
}

bool
public_key_is_valid(const char *blob)
{
	const char *padding = blob + strspn(blob, BASE64_ALPHABET);

	return padding > blob && strlen(blob) % 4 == 0 &&
	    (*padding == '\0' || str_among(padding, "= =="));
}

const char *
public_key_type(struct task *t, const char *name)
{
	static const struct {
		const char *short_names;
		const char *type;
	} types[] = {
		{ "r rsa", "ssh-rsa" },
		{ "d dsa dss", "ssh-dss" },
		{ "e ecdsa", "ecdsa-sha2-nistp256" },
		{ "ed25519", "ssh-ed25519" },
	};

	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (str_among(name, types[i].short_names))
			return types[i].type;
	return is_type(str_of(name)) ? name :
				       err_null(t->err, "'%s' is not a type of SSH key", name);
}

const char *
public_key_fingerprint(struct task *t, const char *blob, const char *digest)
{
	struct buf pairs = buf_new(t->arena);
	enum digest_kind kind;
	struct str bytes;

	if (digest_by_name(str_ascii_lower(t->arena, str_of(digest)), &kind, t->err) < 0 ||
	    base64_decode(t->arena, str_of(blob), &bytes, t->err) < 0)
		return NULL;
	for (const char *hex = digest_of(t->arena, kind, bytes); *hex != '\0'; hex += 2) {
		buf_separate(&pairs, ":");
		buf_add(&pairs, (struct str){ hex, 2 });
	}
	return buf_text(&pairs);
}
