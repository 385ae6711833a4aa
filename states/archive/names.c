#include <errno.h>
#include <iconv.h>

#include "base/macros.h"
#include "states/archive/names.h"

static bool copies;

void
names_let_through(bool copy)
{
	copies = copy;
}

iconv_t
iconv_open(UNUSED const char *tocode, UNUSED const char *fromcode)
{
	return &copies;
}

size_t
iconv(UNUSED iconv_t cd, char **inbuf, size_t *inbytesleft, char **outbuf, size_t *outbytesleft)
{
	for (; inbuf != NULL && *inbuf != NULL && *inbytesleft > 0; --*inbytesleft) {
		if (*outbytesleft == 0 || (!copies && (unsigned char)**inbuf > 0x7f)) {
			errno = *outbytesleft == 0 ? E2BIG : EILSEQ;
			return (size_t)-1;
		}
		*(*outbuf)++ = *(*inbuf)++;
		--*outbytesleft;
	}
	return 0;
}

int
iconv_close(UNUSED iconv_t cd)
{
	return 0;
}
