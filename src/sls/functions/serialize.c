/* slsutil.serialize and slsutil.deserialize, for templates and the command line. */

#include "data/args.h"
#include "data/formats/serializer.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"

static struct value *
slsutil_serialize(struct sls_call *c, const void *args)
{
	return serializer_call_write(c->arena, args, c->err);
}

static struct value *
slsutil_deserialize(struct sls_call *c, const void *args)
{
	return serializer_call_read(c->arena, args, c->err);
}

const struct sls_function sls_serialize_functions[] = {
	DEFINE("slsutil.deserialize", "Read a value from text.", serializer_read_spec,
	    struct serializer_args, slsutil_deserialize),
	DEFINE("slsutil.serialize", "Write a value as text.", serializer_write_spec,
	    struct serializer_args, slsutil_serialize),
	{ .run = NULL },
};
