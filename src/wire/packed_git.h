/* How a git repository travels in a bundle: as a download, in the format of `git bundle`. */
#ifndef THINCTL_WIRE_PACKED_GIT_H
#define THINCTL_WIRE_PACKED_GIT_H

/*
 * The download's name is this and the URL without its credentials. For a repository that the bundle
 * lacks, the master sends no bytes.
 */
#define PACKED_GIT_PREFIX "git+"
/* That format cannot say which branch is the default, so it is named once more below this. */
#define PACKED_GIT_DEFAULT "refs/default/"

#endif
