/* What the execution functions of gpg share. */
#ifndef THINCTL_STATES_GPG_CALL_H
#define THINCTL_STATES_GPG_CALL_H

#include <stdbool.h>

#include "base/str.h"
#include "base/words.h"
#include "data/value.h"
#include "states/gpg/keyring.h"

struct call_args {
	struct keyring_args where;
	struct value *keyid;
	struct value *fingerprint;
	struct value *keys;
	struct value *text;
	const char *filename;
	const char *output;
	const char *word; /* the keyserver, the level of trust or the signature's file */
	struct value *sign;
	struct value *signed_by_any;
	struct value *signed_by_all;
	const char *parameters[8];
	bool secret;
	bool use_passphrase;
	bool always_trust;
	bool bare;
};

#define ROW(member, kind, ...) ARG(struct call_args, member, kind, __VA_ARGS__)
#define NAMED_ROW(word, member, kind, ...) \
	ARG_NAMED(word, struct call_args, member, kind, __VA_ARGS__)
#define USER USER_ROW(struct call_args)
#define HOME HOME_ROW(struct call_args)
#define KEYRING KEYRING_ROW(struct call_args)
#define KEYID_ROW ROW(keyid, ARG_ANY, "the key's long ID")
#define TEXT_ROW ROW(text, ARG_ANY, "the input")
#define FILENAME_ROW ROW(filename, ARG_PATH, "a file that has it")
#define OUTPUT_ROW ROW(output, ARG_PATH, "write the result to this file")
#define BARE_ROW ROW(bare, ARG_BOOL, "return the result alone")
#define PASSPHRASE_ROW \
	ROW(use_passphrase, ARG_BOOL, "use the pillar's gpg_passphrase", .roles = ROLE_ASKS_MASTER)

/* The contents of `text` or `filename`. */
int call_input(struct task *, const struct call_args *, struct str *);
/* Runs gpg with the passphrase, if any, before its input. */
struct value *call_run(
    struct task *, const struct call_args *, const char *const *words, struct str input);
/* Writes or returns what call_run() gave, which may be NULL. */
struct value *call_output(struct task *, const struct call_args *, struct value *, bool is_secret);
/* {res: ..., message: ...} */
struct value *call_result(struct task *, bool succeeded, const char *message);

#endif
