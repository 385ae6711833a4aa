#!/bin/sh
# Runs as the login user. Starts shim.sh or raw.sh, as another user if sudo, doas or su is set.

# shellcheck source=shim/common.sh
. ./common.sh

# sudo, doas, su or nothing, and the user to become.
method=$1
user=$2
# For --key-deploy: a public key, or nothing.
key=$3
script=$4
shift 4
set -- "$marker" "$path" "$interval" "$count" "$@" "$(id -u)"

has_key() {
	while read -r line || [ -n "$line" ]; do
		case $line in
		"#"*) ;;
		*"$key"*) return 0 ;;
		esac
	done <"$keys"
	return 1
}

deploy_key() (
	umask 077
	keys=$HOME/.ssh/authorized_keys
	has_key && exit
	mkdir -p "$HOME/.ssh" || exit
	[ -z "$(tail -c 1 "$keys")" ] || echo >>"$keys"
	echo "$key thinctl" >>"$keys" || exit
	restorecon -R "$HOME/.ssh"
	say note "added the key to $keys"
)

[ -z "$key" ] || require mkdir tail
[ -z "$key" ] || deploy_key 2>/dev/null || fail "cannot add the key to $HOME/.ssh/authorized_keys"
[ -n "$method" ] || exec /bin/sh -c "$script" thinctl-shim "$@"
require "$method"
say become

# The master must recognise the password prompt. Only sudo's can be set, so LANGUAGE=C keeps the
# prompts of doas and su in English.
case $method in
sudo) exec sudo -S -p "$marker password:" -u "$user" -- /bin/sh -c "$script" thinctl-shim "$@" ;;
doas) LANGUAGE=C exec doas -u "$user" -- /bin/sh -c "$script" thinctl-shim "$@" ;;
su) LANGUAGE=C exec su -s /bin/sh -- "$user" -c "unset LANGUAGE; $script" thinctl-shim "$@" ;;
esac
