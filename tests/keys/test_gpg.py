"""gpg, against the real program and a keyserver on the loopback address."""
import json
import socket
from pathlib import Path

from box import sh, wait_until, write

MAKER = "gpg --homedir /srv/maker --batch --passphrase ''"


def make_key(name, options="", lifetime="never"):
    sh(f"""mkdir -p -m 700 /srv/maker
           {MAKER} {options} --quick-gen-key {name} ed25519 sign {lifetime} 2>&1""")
    return sh(f"{MAKER} --with-colons -k {name} | grep -m1 ^fpr | cut -d: -f10")


def fingerprints(options):
    return sh(f"gpg {options} --with-colons -k | grep ^fpr | cut -d: -f10").split()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_keys_come_and_go(box):
    ann, bob = make_key("ann"), make_key("bob")
    old = make_key("old", "--faked-system-time 20200101T000000", "1d")
    everyone = sh(f"{MAKER} --armor --export")
    box.tree({"keys.asc": everyone})
    sh("useradd -d /w/eve -m eve")
    where = {"user": "eve", "skip_keyserver": True, "source": ["/w/missing", "salt://keys.asc"]}
    changes = box.converge("gpg.present", ann[-16:], trust="fully", **where)
    assert changes[ann[-16:]] == {"old": None, "new": {"expired": False, "trust": "Fully Trusted"}}
    assert fingerprints("--homedir /w/eve/.gnupg") == [ann]
    assert sh("find /w/eve ! -user eve; stat -c %a /w/eve/.gnupg") == "700"
    for trust in ("marginally", "unknown", "expired"):
        box.converge("gpg.present", ann.lower(), trust=trust, **where)

    ring = {"gnupghome": "/w/home", "keyring": "/w/ring.gpg"}
    box.converge("gpg.present", "both", keys=[ann, bob], text=everyone, **ring)
    assert "has expired" in box.fails("gpg.present", old, text=everyone, **ring)
    sh(f"{MAKER} --quick-set-expire {old} never 2>&1")
    box.converge("gpg.present", old, text=sh(f"{MAKER} --armor --export"), **ring)
    assert "does not have" in box.fails("gpg.present", "A" * 40, text=everyone, **ring)
    assert "16 digits" in box.fails("gpg.present", "--help", text=everyone, **ring)
    box.converge("gpg.absent", bob, keyring_absent_if_empty=True, **ring)
    left = fingerprints("--homedir /w/home --no-default-keyring --keyring /w/ring.gpg")
    assert left == [ann, old]
    box.converge("gpg.absent", "rest", keys=[ann, old], keyring_absent_if_empty=True, **ring)
    assert not Path("/w/ring.gpg").exists()
    assert "secret key" in box.fails("gpg.absent", ann, gnupghome="/srv/maker")

    write("/srv/hkp/pks/lookup", sh(f"{MAKER} --armor --export {bob}") + "\n")
    box.spawn("python3", "-m", "http.server", "-b", "127.0.0.1", "-d", "/srv/hkp", "8371")
    wait_until(lambda: is_listening(8371))
    server = "hkp://127.0.0.1:8371"
    box.converge("gpg.present", bob, keyserver=server, gnupghome="/w/net")
    write("/srv/hkp/pks/lookup", sh(f"{MAKER} --armor --export {ann}") + "\n")
    assert box.call("gpg.receive_keys", server, f"0x{ann}", "gnupghome=/w/net")["res"]
    assert fingerprints("--homedir /w/net") == [bob, ann]
    assert sh("find /w -type s") == ""


def test_functions(box):
    box.pillar("gpg_passphrase: open sesame")
    write("/w/home/gpg-agent.conf", "s2k-count 65536")
    found = json.loads(box.render("""
        {% set g = {'gnupghome': '/w/home'} %}{% set p = dict(g, use_passphrase=True) %}
        {% set other = {'gnupghome': '/w/other'} %}
        {% set id = salt['gpg.create_key'](key_length=2048, name_real='A: b', **p).fingerprint %}
        {% set public = salt['gpg.export_key'](id, bare=True, **g) %}
        {% set signed = salt['gpg.sign'](text='hello', **p) %}
        {% set sealed = salt['gpg.encrypt'](recipients=id, text='hello', bare=True, **g) %}
        {{ [id, salt['gpg.list_keys'](**g), salt['gpg.list_secret_keys'](**g)[0].fingerprint,
            salt['gpg.read_key'](text=public, **other)[0].fingerprint,
            salt['gpg.decrypt'](text=sealed, **p).comment,
            salt['gpg.export_key'](id, secret=True, output='/w/secret', **p).res,
            salt['gpg.import_key'](public, select=id, **other).res,
            salt['gpg.verify'](signed, **other).res,
            salt['gpg.verify'](signed | replace('hello', 'bye'), **other).res,
            salt['gpg.trust_key'](id, trust_level='not_trusted', **other).res,
            salt['gpg.get_key'](id, **other).ownerTrust, salt['gpg.get_secret_key'](id, **other),
            salt['gpg.delete_key'](id, delete_secret=True, **g).res, salt['gpg.list_keys'](**g),
           ] | json }}"""))
    fingerprint, (key,), *rest = found
    assert key["uids"] == ["A: b"] and key["keyid"] == fingerprint[-16:]
    assert rest == [fingerprint, fingerprint, "hello", True, True, True, False, True,
                    "Not Trusted", False, True, []]
    assert sh("stat -c %a /w/secret; find /w -type s") == "600"
    assert "protect" in sh("gpg --list-packets /w/secret")


def test_a_key_that_leaves_one_keyring_keeps_its_trust_in_another(box):
    ann = make_key("ann")
    where = {"text": sh(f"{MAKER} --armor --export"), "gnupghome": "/w/home"}
    box.state("gpg.present", ann, trust="fully", **where)
    box.state("gpg.present", ann, keyring="/w/ring.gpg", **where)
    box.converge("gpg.absent", ann, keyring="/w/ring.gpg", gnupghome="/w/home")
    assert f"{ann}:5:" in sh("gpg --homedir /w/home --export-ownertrust")
