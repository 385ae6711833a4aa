/* slsutil.serialize and slsutil.deserialize, for module.run, conditions and slots. */

#include "data/args.h"
#include "data/formats/serializer.h"
#include "data/value.h"
#include "states/edit/family.h"
#include "thin/agent.h"
#include "thin/function.h"

static struct value *
serialize_function(struct task *t, const void *args)
{
	return serializer_call_write(t->arena, args, t->err);
}

static struct value *
deserialize_function(struct task *t, const void *args)
{
	return serializer_call_read(t->arena, args, t->err);
}

const struct function_def edit_serializer_functions[] = {
	DEFINE("slsutil.serialize", "Write a value as text.", serializer_write_spec,
	    struct serializer_args, serialize_function),
	DEFINE("slsutil.deserialize", "Read a value from text.", serializer_read_spec,
	    struct serializer_args, deserialize_function),
	{ .run = NULL },
};
