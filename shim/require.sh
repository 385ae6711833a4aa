# shellcheck shell=sh
# Fails with the name of the first of these programs that the host lacks.
require() {
	for tool; do
		command -v "$tool" >/dev/null || fail "there is no $tool in $PATH"
	done
}
