/*
 * Ansible's vaults, whole files and single values alike. `vaults` in `struct ansible_files` maps
 * each encrypted text to its plain text, to None until it has been tried, or to False.
 */
#ifndef THINCTL_FLEET_ROSTER_ANSIBLE_VAULT_H
#define THINCTL_FLEET_ROSTER_ANSIBLE_VAULT_H

#include <stdbool.h>

#include "base/err.h"
#include "base/str.h"
#include "fleet/roster/ansible_files.h"

bool ansible_is_vault(struct str text);
/* Replaces a file's text by its plain text. It fails at least until ansible_open_vaults(). */
int ansible_vault_text(struct ansible_files *, const char *path, struct str *text, struct err *);
/* Tries those that are new, with the user's settings for Ansible. Returns whether there were any.
 */
bool ansible_open_vaults(struct ansible_files *);

#endif
