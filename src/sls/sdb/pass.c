/* The driver pass: an entry of the password store. */

#include "sls/stores/pass.h"
#include "data/args.h"
#include "data/container.h"
#include "sls/sdb/driver.h"

struct profile {
	const char *pass_dir;
	const char *pass_gnupghome;
};

static const struct arg_spec profile_spec[] = {
	ARG(struct profile, pass_dir, ARG_TEXT, "in place of the setting"),
	ARG(struct profile, pass_gnupghome, ARG_TEXT, "in place of the setting"),
	{ 0 },
};

int
sdb_from_pass(const struct sdb_query *q, struct value **found)
{
	static const struct signature signature =
	    SIGNATURE("the driver pass", "", profile_spec, struct profile);

	if (args_bind(q->arena, &signature, NULL, q->profile, q->err) == NULL)
		return -1;
	struct value *settings = sdb_settings(q->sdb, q->arena, pass_decrypter.settings, q->err);
	struct decryption d = { .arena = q->arena, .err = q->err, .settings = settings };

	if (settings == NULL)
		return -1;
	dict_extend(settings, q->profile);
	int exists = pass_read(&d, q->key, found);

	gpg_agent_stop(&d.agent);
	return exists > 0 ? 1 : -1;
}
