/* Parses the input as a template and renders it, with all of Salt's filters and functions. */

#include <stdlib.h>
#include <string.h>

#include "data/value.h"
#include "jinja/jinja.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/render/template.h"
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sls_host *h = fuzz_host();
	struct sls_source source = { .host = h,
		.caller = CALLER_TEMPLATE,
		.env = "base",
		.sls = "t",
		.path = "t.sls",
		.file = "t.sls" };
	struct str text = { (const char *)data, size };
	struct jinja_output output;
	struct err e = { 0 };

	/* Every failure must say where it is. */
	if (template_render(h->arena, &source, &text, &output, &e) < 0 &&
	    strstr(e.text, "t.sls:") == NULL && strlen(e.text) < sizeof(e.text) - 1)
		abort();
	value_check_walk(&e);
	sls_host_free(h);
	return 0;
}
