#include "states/families.h"
#include "states/x509/family.h"

const struct family family_x509 = {
	STATE_TABLES(
	    certificate_states, pem_states, private_key_states, revocation_states, tls_states),
	FUNCTION_TABLES(certificate_functions, issue_functions, pem_functions,
	    private_key_functions, reading_functions, revocation_functions, tls_functions),
};
