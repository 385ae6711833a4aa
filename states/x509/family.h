/* x509.* and tls.*: keys, certificates, signing requests and revocation lists. */
#ifndef THINCTL_STATES_X509_FAMILY_H
#define THINCTL_STATES_X509_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def certificate_states[];
extern const struct state_def pem_states[];
extern const struct state_def private_key_states[];
extern const struct state_def revocation_states[];
extern const struct state_def tls_states[];
extern const struct function_def certificate_functions[];
extern const struct function_def issue_functions[];
extern const struct function_def pem_functions[];
extern const struct function_def private_key_functions[];
extern const struct function_def reading_functions[];
extern const struct function_def revocation_functions[];
extern const struct function_def tls_functions[];

#endif
