/* The renderers gpg, age and pass, which replace texts in a file by the secrets that they mean. */
#ifndef THINCTL_SLS_STORES_DECRYPT_H
#define THINCTL_SLS_STORES_DECRYPT_H

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/stores/gpg_agent.h"

struct decryption {
	struct arena *arena;
	struct err *err;
	const struct value *settings;
	struct gpg_agent agent;
};

struct decrypter {
	const char *settings; /* the names of those that it reads, with spaces between them */
	/* Returns what a str stands for, which may be that str. */
	struct value *(*open)(struct decryption *, struct value *text);
	const char *begin; /* how its messages start, if they are armoured */
};

extern const struct decrypter age_decrypter;
extern const struct decrypter gpg_decrypter;
extern const struct decrypter pass_decrypter;

/* Returns a copy of the data in which each str has been opened. */
struct value *decrypt_within(struct arena *, const struct decrypter *, const struct value *settings,
    struct value *data, struct err *);

struct armour {
	const char *begin;
	const char *end;
	/* `message` starts with `begin` and ends with `end`. */
	int (*decrypt)(struct decryption *, struct str message, struct str *plaintext);
};

/* For a decrypter: replaces each armoured message in a str by what it says. */
struct value *decrypt_armoured(struct decryption *, const struct armour *, struct value *text);

#endif
