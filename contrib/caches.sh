# shellcheck shell=sh
# Read by the developers' commands, from the top of the tree. It sets up the caches that every
# checkout of this user shares. Each is keyed by content, so any of them can be deleted.

# shellcheck disable=SC2034 # for the script that reads this
cache=${XDG_CACHE_HOME:-$HOME/.cache}/thinctl

# Debian's ccache has a link here for each compiler. With the other two settings, an object from
# one checkout serves another.
PATH=/usr/lib/ccache:$PATH
export CCACHE_BASEDIR="$PWD" CCACHE_NOHASHDIR=1
