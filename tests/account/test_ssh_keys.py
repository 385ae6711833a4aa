"""Authorized keys and known hosts."""
from pathlib import Path

import pytest

from box import sh, write

ONE = "AAAAC3NzaC1lZDI1NTE5AAAAID5daiuS30rG1M39kBKFAJaHtz4frP+BlaFJ+QZraKUy"
TWO = "AAAAC3NzaC1lZDI1NTE5AAAAIIydi+79nZYtdz3KpkQONw2uNgO7NAxE6jECtKXiYBpI"
AUTHORIZED = Path("/w/ada/.ssh/authorized_keys")
KNOWN = Path("/w/ada/.ssh/known_hosts")


@pytest.fixture(autouse=True)
def ada(box):
    sh("useradd -d /w/ada ada; install -d -o ada -g ada /w/ada")


def as_ada(script):
    sh(f"cd /w/ada; setpriv --reuid ada --regid ada --clear-groups sh -ec '{script}'")


def modes(*paths):
    return sh("stat -c '%a %U' " + " ".join(map(str, paths))).splitlines()


def known_keys(host):
    found = sh(f"ssh-keygen -F '{host}' -f {KNOWN}", check=False)
    return [line.split()[2] for line in found.splitlines() if not line.startswith("#")]


def test_key_is_added_updated_and_removed(box):
    assert box.converge("ssh_auth.present", ONE, user="ada", enc="ed25519",
                        comment="at home") == {ONE: "New"}
    assert AUTHORIZED.read_text() == f"ssh-ed25519 {ONE} at home\n"
    assert modes(AUTHORIZED.parent, AUTHORIZED) == ["700 ada", "600 ada"]
    as_ada("echo nonsense >>.ssh/authorized_keys")
    line = f'command="ssh-agent \\"a b\\"",no-pty ssh-ed25519 {ONE} job'
    assert box.converge("ssh_auth.present", line, user="ada") == {ONE: "Updated"}
    assert AUTHORIZED.read_text() == f"{line}\nnonsense\n"
    assert box.converge("ssh_auth.absent", ONE, user="ada") == {ONE: "Removed"}
    assert AUTHORIZED.read_text() == "nonsense\n"


def test_keys_from_a_file(box):
    box.tree({"keys": f"# the team\nssh-ed25519 {ONE} a b\nno-pty ssh-ed25519 {TWO} c\n"})
    assert box.converge("ssh_auth.present", "team", user="ada", source="salt://keys",
                        options=["restrict"]) == {"team": "New"}
    assert AUTHORIZED.read_text() == (f"restrict ssh-ed25519 {ONE} a b\n"
                                      f"no-pty ssh-ed25519 {TWO} c\n")
    assert box.call("ssh.check_key_file", "ada", "salt://keys") == {ONE: "update", TWO: "exists"}
    box.converge("ssh_auth.absent", "team", user="ada", source="salt://keys")
    assert AUTHORIZED.read_text() == ""
    box.fails("ssh_auth.present", "team", user="ada", source="salt://nothing", test=True)


def test_managed_keys_in_a_shared_directory(box):
    where = {"user": "ada", "config": "/w/keys/%u"}
    box.converge("ssh_auth.manage", "all", ssh_keys=[f"ssh-ed25519 {ONE} a"], **where)
    assert box.converge("ssh_auth.manage", "all", ssh_keys=[f"ssh-ed25519 {TWO} b"], **where) == {
        ONE: "Key removed", TWO: "New"}
    assert modes("/w/keys", "/w/keys/ada") == ["755 root", "600 ada"]
    box.fails("ssh_auth.manage", "all", ssh_keys=["not a key"], **where)
    assert Path("/w/keys/ada").read_text() == f"ssh-ed25519 {TWO} b\n"


def test_bad_keys_are_refused(box):
    for name, arguments, complaint in [
            (ONE[:-1], {}, "base64"),
            (ONE, {"enc": "rot13"}, "not a type"),
            (ONE, {"comment": f"a\nssh-ed25519 {TWO}"}, "one line"),
            (ONE, {"options": ['from="a']}, "quote"),
            (ONE, {"config": "%x"}, "may follow"),
            (ONE, {"user": "nobody-here"}, "no user"),
            (ONE, {"user": "nobody"}, "does not exist")]:
        assert complaint in box.fails("ssh_auth.present", name, **{"user": "ada", **arguments})
    assert not AUTHORIZED.parent.exists()


@pytest.mark.parametrize("links", [
    "ln -s /w/roots .ssh",
    "ln -s /w/roots/new .ssh",
    "mkdir .ssh; ln -s /w/roots/authorized_keys /w/roots/known_hosts .ssh"])
def test_a_users_link_does_not_lead_root_elsewhere(box, links):
    write("/w/roots/authorized_keys", "old\n")
    as_ada(links)
    assert "not followed" in box.fails("ssh_auth.present", ONE, user="ada")
    assert "not followed" in box.fails("ssh_known_hosts.present", "git", user="ada", key=ONE,
                                       enc="ed25519")
    assert sh("ls /w/roots; cat /w/roots/*") == "authorized_keys\nold"


def test_a_link_among_the_users_own_files_is_followed(box):
    as_ada("mkdir dotfiles; ln -s dotfiles .ssh")
    box.converge("ssh_auth.present", ONE, user="ada")
    assert ONE in Path("/w/ada/dotfiles/authorized_keys").read_text()


def test_only_a_plain_file_is_read(box):
    as_ada("mkdir .ssh; mkfifo .ssh/authorized_keys")
    assert "not a regular file" in box.fails("ssh_auth.present", ONE, user="ada")
    AUTHORIZED.unlink()
    AUTHORIZED.hardlink_to(write("/w/roots", "private\n"))
    assert "hard link" in box.fails("ssh_auth.present", ONE, user="ada")


def test_authorized_key_functions(box):
    assert box.call("ssh.set_auth_key", "ada", ONE, "ed25519", "a", "[no-pty]") == "new"
    assert box.call("ssh.set_auth_key", "ada", ONE, "ed25519", "a", "[no-pty]") == "no change"
    md5 = sh(f"ssh-keygen -l -E md5 -f {AUTHORIZED}").split()[1].removeprefix("MD5:")
    assert box.call("ssh.auth_keys", "fingerprint_hash_type=md5") == {"ada": {ONE: {
        "enc": "ssh-ed25519", "comment": "a", "options": ["no-pty"], "fingerprint": md5}}}
    assert box.call("ssh.rm_auth_key", "ada", ONE) == "Key removed"
    assert box.call("ssh.auth_keys", "ada") == {}


def test_own_keys(box):
    sh("ssh-keygen -q -t ed25519 -N '' -f /w/ssh_host_ed25519_key")
    public = sh("cat /w/ssh_host_ed25519_key.pub")
    write("/w/ada/.ssh/id_ed25519.pub", public + "\n")
    assert box.call("ssh.host_keys", "/w", "private=False") == {"ed25519.pub": public}
    assert box.call("ssh.user_keys", "ada") == {"ada": {"id_ed25519.pub": public}}


def test_known_host_with_a_given_key(box):
    host = {"user": "ada", "enc": "ed25519", "port": 2222}
    box.converge("ssh_known_hosts.present", "Git.example.test", key=ONE, **host)
    assert known_keys("[git.example.test]:2222") == [ONE] and "example" not in KNOWN.read_text()
    changes = box.converge("ssh_known_hosts.present", "git.example.test", key=TWO, **host)
    assert (changes["old"][0]["key"], changes["new"][0]["key"]) == (ONE, TWO)
    assert known_keys("[git.example.test]:2222") == [TWO]
    assert modes(KNOWN.parent, KNOWN) == ["700 ada", "600 ada"]
    assert "enc" in box.fails("ssh_known_hosts.present", "git", key=ONE)


def test_only_the_hosts_own_lines_are_removed(box):
    write(KNOWN, f"gone ssh-ed25519 {ONE}\n")
    sh(f"ssh-keygen -H -f {KNOWN}")
    kept = f"g* ssh-ed25519 {TWO}\n@revoked gone ssh-ed25519 {TWO}\nkept ssh-ed25519 {ONE}\n"
    write(KNOWN, KNOWN.read_text() + kept)
    assert box.converge("ssh_known_hosts.absent", "gone", user="ada")["new"] is None
    assert KNOWN.read_text() == kept


def test_everyone_can_read_the_systems_file(box):
    Path("/etc/ssh/ssh_known_hosts").unlink(missing_ok=True)
    box.converge("ssh_known_hosts.present", "git", key=ONE, enc="ssh-ed25519")
    assert modes("/etc/ssh/ssh_known_hosts") == ["644 root"]


def test_host_is_asked_for_its_key(box):
    box.start_sshd()
    key = sh("cut -d' ' -f2 /run/host_key.pub")
    (entry,) = box.call("ssh.recv_known_host_entries", "127.0.0.1", "hash_known_hosts=False")
    assert (entry["hostname"], entry["key"]) == ("127.0.0.1", key)
    assert entry["fingerprint"] in box.fails("ssh_known_hosts.present", "127.0.0.1", user="ada",
                                             fingerprint="00:11")
    assert not KNOWN.exists()
    # From OpenSSH 9.8, sshd blocks an address that scans it this often. A restart forgets that.
    box.restart_sshd()
    box.converge("ssh_known_hosts.present", "127.0.0.1", user="ada",
                 fingerprint=entry["fingerprint"])
    box.restart_sshd()
    box.converge("ssh_known_hosts.present", "localhost", user="ada", enc="ed25519")
    assert known_keys("127.0.0.1") == known_keys("localhost") == [key]
    assert "no host key" in box.fails("ssh_known_hosts.present", "localhost", user="ada",
                                      config="other", enc="rsa")


def test_a_dry_run_foretells_a_changed_host_key(box):
    box.start_sshd()
    write(KNOWN, f"127.0.0.1 ssh-ed25519 {ONE}\n")
    box.converge("ssh_known_hosts.present", "127.0.0.1", user="ada", enc="ed25519")
    assert known_keys("127.0.0.1") == [sh("cut -d' ' -f2 /run/host_key.pub")]


def test_a_known_key_costs_at_most_one_connection(box):
    def connections(**arguments):
        box.restart_sshd("LogLevel VERBOSE")
        result = box.state("ssh_known_hosts.present", "127.0.0.1", user="ada", **arguments)
        assert result["result"] is True and not result["changes"], result
        return Path("/run/sshd.log").read_text().count("Connection from")

    box.start_sshd()
    write(KNOWN, f"127.0.0.1 ssh-ed25519 {ONE}\n")
    (entry,) = box.state("ssh_known_hosts.present", "127.0.0.1", user="ada")["changes"]["new"]
    assert entry["key"] == sh("cut -d' ' -f2 /run/host_key.pub")
    assert [connections(), connections(test=True),
            connections(fingerprint=entry["fingerprint"])] == [1, 1, 0]


def test_each_name_gets_the_key_and_a_shared_file_keeps_its_owner(box):
    write("/w/shared", f"a ssh-ed25519 {ONE}\n")
    box.converge("ssh_known_hosts.present", "a,b", user="ada", config="/w/shared", key=ONE,
                 enc="ed25519", hash_known_hosts=False)
    assert Path("/w/shared").read_text() == f"a,b ssh-ed25519 {ONE}\n"
    assert modes("/w/shared") == ["644 root"]


def test_further_functions(box):
    box.tree({"keys": f"\ufeffssh-ed25519 {ONE} a\r\n"})
    calls = {
        f"salt['ssh.check_key']('ada', '{ONE}', 'ed25519', 'a', [])": "add",
        "salt['ssh.set_auth_key_from_file']('ada', 'salt://keys')": "new",
        f"salt['ssh.check_key']('ada', '{ONE}', 'ed25519', 'b', [])": "update",
        "salt['ssh.rm_auth_key_from_file']('ada', 'salt://keys')": "Key removed",
        f"salt['ssh.set_known_host']('ada', 'git', key='{ONE}', enc='ed25519', "
        "hash_known_hosts=False).status": "updated",
        "salt['ssh.get_known_host_entries']('ada', 'git')[0].hostname": "git",
        "salt['ssh.hash_known_hosts']('ada').status": "updated",
        "salt['ssh.get_known_host_entries']('ada', 'git')[0].hostname[:3]": "|1|",
        f"salt['ssh.check_known_host']('ada', 'git', '{TWO}')": "update",
        "salt['ssh.rm_known_host']('ada', 'git').status": "removed",
        "salt['ssh.check_known_host']('ada', 'git')": "add",
    }
    answers = box.render("".join(f"{{{{ {call} }}}}\n" for call in calls)).splitlines()
    assert answers == list(calls.values())
    assert AUTHORIZED.read_text() == KNOWN.read_text() == ""
