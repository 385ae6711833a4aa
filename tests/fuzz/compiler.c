/* Takes the input as an SLS file, all the way to the plan that would go to the agent. */

#include "base/str.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/plan/run.h"
#include "sls/render/renderer.h"
#include "sls/render/template.h"
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sls_host *h = fuzz_host();
	struct sls_source source = { .host = h,
		.caller = CALLER_TEMPLATE,
		.env = "base",
		.sls = "a.t",
		.path = "a/t.sls",
		.file = "t.sls" };
	struct str text = { (const char *)data, size };
	struct high high = high_new(h);
	struct err e;
	struct sls_call call = { .arena = h->arena, .err = &e, .host = h, .saltenv = "base" };
	struct value *declarations = renderer_run(h->arena, &source, &text, "yaml", &e);

	if (value_is(declarations, VALUE_DICT)) {
		high_add(&high, declarations, &source);
		high_resolve(&high);
		if (high.errors->len == 0)
			run_states(&call, high_to_lows(&high), NULL);
	}
	value_check_walk(&e);
	sls_host_free(h);
	return 0;
}
