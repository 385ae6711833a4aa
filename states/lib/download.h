/*
 * Downloads on the host, through its curl or wget, or else through the master. States use
 * source.h, which adds hashes and the cache.
 */
#ifndef THINCTL_STATES_LIB_DOWNLOAD_H
#define THINCTL_STATES_LIB_DOWNLOAD_H

#include <stdbool.h>

#include "base/curl.h"
#include "base/fs.h"
#include "base/proc.h"
#include "thin/agent.h"
#include "thin/tool.h"

struct download {
	const char *url;
	bool verify_ssl;
	/* In: that of a copy at hand, or NULL. Out: that of what was downloaded, or NULL. */
	const char *etag;
};

/* Returns 1, 0 if the copy at hand is current, or -1. */
int download(struct task *, struct download *, struct sink);
/*
 * Runs the host's curl for any request. `tool` has all but the arguments and the input. A status
 * other than 0 is no error, and leaves the response empty.
 */
int download_run_curl(
    struct task *, struct curl *, struct tool, struct proc_result *, struct curl_response *);

#endif
