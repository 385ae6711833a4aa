#!/bin/sh
# For a login that only has to show that it works, and where it has led: prints one file.

# shellcheck source=shim/common.sh
. ./common.sh

say ready
cat "$1" 2>/dev/null
say end
