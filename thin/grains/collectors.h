/*
 * Each of these adds a group of grains to a dict. What cannot be found out is left out. The slow
 * ones may read the agent's quick grains.
 */
#ifndef THINCTL_THIN_GRAINS_COLLECTORS_H
#define THINCTL_THIN_GRAINS_COLLECTORS_H

#include "base/arena.h"
#include "data/value.h"
#include "thin/agent.h"

/* os.c */
void grains_add_os(struct task *, struct value *grains);
void grains_ask_dpkg(struct task *, struct value *grains);

/* machine.c */
void grains_add_kernel(struct task *, struct value *grains);
void grains_add_hardware(struct task *, struct value *grains);
void grains_add_gpus(struct task *, struct value *grains);
/* A string of the firmware's, such as "sys_vendor", or NULL. */
const char *grains_firmware_text(struct arena *, const char *name);

/* virtual.c */
void grains_add_virtual(struct task *, struct value *grains);

/* system.c */
void grains_add_process(struct task *, struct value *grains);
void grains_add_system(struct task *, struct value *grains);
void grains_add_systemd(struct task *, struct value *grains);
void grains_add_storage(struct task *, struct value *grains);

/* network.c */
void grains_add_network(struct task *, struct value *grains);
void grains_add_interfaces(struct task *, struct value *grains);
void grains_add_gateways(struct task *, struct value *grains);
void grains_add_fqdn(struct task *, struct value *grains);
void grains_add_fqdn_addresses(struct task *, struct value *grains);
void grains_add_fqdns(struct task *, struct value *grains);

#endif
