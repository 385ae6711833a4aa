/* One HTTP request, through the host's curl. */
#ifndef THINCTL_STATES_NETWORK_REQUEST_H
#define THINCTL_STATES_NETWORK_REQUEST_H

#include <stdbool.h>

#include "base/str.h"
#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"

struct request {
	const char *url;
	const char *method;
	struct value *params;
	struct value *data;
	const char *data_file;
	struct value *header_dict;
	struct value *header_list;
	const char *username;
	const char *password;
	const char *ca_bundle;
	struct value *verify_ssl;
	struct value *cert;
	const char *agent;
	struct value *opts;
	bool needs_status; /* or the headers, neither of which a download without curl tells */
};

/* The rows for all of that but `url`. */
extern const struct arg_spec request_spec[];

struct response {
	int status; /* 0 if there was no answer */
	const char *reason; /* the words after the status */
	const char *failure; /* why there was none, or NULL */
	struct value *headers;
	struct str body;
};

/* Neither an error status nor a server that cannot be reached is an error. */
int request_send(struct task *, const struct request *, struct response *);

#endif
