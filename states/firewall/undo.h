/*
 * Undoing a change to a firewall. The journal has a listing from before the change and one from
 * after it. A rollback takes back only their difference, so rules that others have added stay.
 */
#ifndef THINCTL_STATES_FIREWALL_UNDO_H
#define THINCTL_STATES_FIREWALL_UNDO_H

#include "base/proc.h"
#include "thin/agent.h"
#include "thin/tool.h"

/*
 * tool_run() for nft, ipset, firewall-cmd, or iptables-restore and its like. Only the last needs
 * `table`.
 */
int firewall_run_undoably(struct task *, struct tool, const char *table, struct proc_result *);

#endif
