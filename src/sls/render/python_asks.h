/* Answers a renderer that is running in the master's Python, with the rights of its file. */
#ifndef THINCTL_SLS_RENDER_PYTHON_ASKS_H
#define THINCTL_SLS_RENDER_PYTHON_ASKS_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "sls/host/host.h"

/* Whether an agent's question is one of these. */
bool python_asks_covers(const struct value *question);
/* Only for the agent on the master. A host must never be given these answers. */
struct value *python_asks_answer(
    struct sls_host *, struct arena *, struct value *question, struct err *);

#endif
