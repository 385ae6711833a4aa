/* The driver env: a variable of thinctl's environment. */

#include <stdlib.h>

#include "sls/sdb/driver.h"

int
sdb_from_env(const struct sdb_query *q, struct value **found)
{
	*found = value_text(q->arena, getenv(q->key));
	if (!value_given(*found))
		err_format(q->err, "the environment has no variable %s", q->key);
	return value_given(*found);
}
