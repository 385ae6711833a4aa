/* The kinds of a tree's Python for which Salt has a state and a function saltutil.sync_KIND. */
#ifndef THINCTL_PYTHON_KINDS_H
#define THINCTL_PYTHON_KINDS_H

#define EACH_SYNCED_KIND(ROW) \
	ROW("beacons"), ROW("clouds"), ROW("engines"), ROW("executors"), ROW("grains"), \
	    ROW("log_handlers"), ROW("matchers"), ROW("modules"), ROW("output"), \
	    ROW("outputters"), ROW("pillar"), ROW("proxymodules"), ROW("renderers"), \
	    ROW("returners"), ROW("sdb"), ROW("serializers"), ROW("states"), ROW("thorium"), \
	    ROW("tops"), ROW("utils"), ROW("wrapper")

#endif
